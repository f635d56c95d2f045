"""The secant estimate along full-batch and mini-batch steps."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits

from gensmooth.problems.networks import network
from gensmooth.study.experiments.curvature import CurvatureSettings, analysis, simulation


def test_a_step_takes_the_next_batch_and_is_measured_on_all_the_samples():
    """Against least squares in matrices."""
    digits = load_digits()
    A, Y = np.c_[digits.data[:50] / 16, np.ones(50)], np.eye(10)[digits.target[:50]]
    net = network("least_squares", 50, np.random.default_rng(0))
    batches = simulation.batches_in_order(50, 32, 2)
    found = pd.DataFrame(simulation.train(net, 0.1, batches, 1))
    W = net.start.reshape(65, 10)
    for step, rows in enumerate([np.r_[:32], np.r_[32:50, :14]]):
        g = A[rows].T @ (A[rows] @ W - Y[rows]) / 32
        assert found["gradient"][step] == pytest.approx(np.linalg.norm(A.T @ (A @ W - Y)) / 50)
        assert found["secant"][step] == pytest.approx(
            np.linalg.norm(A.T @ A @ g) / 50 / np.linalg.norm(g)
        )
        W = W - min(0.1, 0.25 / np.linalg.norm(g)) * g


@pytest.mark.slow
def test_on_a_quadratic_the_secant_grows_along_full_batch_steps_only(monkeypatch, run_with_shards):
    for model in ("mlp", "rnn"):
        monkeypatch.delitem(analysis.STEP_SIZES, model)
    result = run_with_shards("curvature", CurvatureSettings(seeds=1)).result
    arms = {"all": result["models"], **result["mini_batches"]["by_size"]}
    powers = {arm: found["least_squares"]["secant"]["slope"]["max"] for arm, found in arms.items()}
    assert powers == pytest.approx({"all": 1.1, "128": 0, "32": 0.05}, abs=0.05)


def test_lanczos_against_closed_forms():
    design = np.c_[load_digits().data[:100] / 16, np.ones(100)]
    control = network("least_squares", 100, np.random.default_rng(0))
    assert analysis.hessian_norm(*control) == pytest.approx(np.linalg.norm(design, 2) ** 2 / 100)
    saddle = np.array([1.0, -7.0, *np.linspace(0, 2, 20)])
    assert analysis.hessian_norm(lambda w: (saddle * w * w).sum() / 2, saddle) == pytest.approx(7)


def test_a_wrong_hessian_norm_is_noticed(monkeypatch, run_with_shards):
    for model in ("mlp", "rnn"):
        monkeypatch.delitem(analysis.STEP_SIZES, model)
    settings = CurvatureSettings(seeds=1, samples=50, steps=40)
    assert run_with_shards("curvature", settings).result["verdict"] == "holds"
    for module in (analysis, simulation):
        monkeypatch.setattr(module, "hessian_norm", lambda loss, w: loss(w))
    reason = run_with_shards("curvature", settings).result["reason"]
    assert "dense Hessian" in reason
    assert "not constant" in reason
