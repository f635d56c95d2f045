"""Callables whose curvature is unbounded are not in the class, and smooth ones are not accused."""

import numpy as np
import pandas as pd
import pytest

from gensmooth import check

CENTRE, START = np.array([1.3, -2, 0.7]), [2, 1, -1]
MATRIX = np.random.default_rng(0).standard_normal((6, 3))


def powers(p, centre=0.0, precision=float):
    """Σ|xᵢ − cᵢ|^p, whose curvature is p(p − 1)|xᵢ − cᵢ|^(p − 2)."""

    def both(x):
        z = (x - centre).astype(precision)
        return np.sum(np.abs(z) ** p), p * np.sign(z) * np.abs(z) ** (p - 1)

    return both


def norm(p, smoothing=0.0):
    """100 + (‖A(x − c)‖² + smoothing²)^(p/2)"""

    def both(x):
        z = MATRIX @ (x - CENTRE)
        square = z @ z + smoothing**2 + 1e-300
        return 100 + square ** (p / 2), p * square ** (p / 2 - 1) * MATRIX.T @ z

    return both


def plus_a_parabola(both):
    return lambda x: (both(x)[0] + (x - 1) @ (x - 1), both(x)[1] + 2 * (x - 1))


def huber(x, width=1e-9):
    slope = np.clip(x / width, -1, 1)
    return slope @ (x - width * slope / 2), slope


def softplus_that_cancels(x):
    return np.logaddexp(0, x[0]), (1 + np.tanh(x / 2)) / 2


def answer_for(both, x0, **keys):
    return check(both, x0, gradient=True, max_steps=9, **keys)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("both", "x0", "point", "words"),
    [
        (powers(1.5), [1], [0], "without bound as u falls to 0"),
        (powers(1.9), [1], [0], "without bound as u falls to 0"),
        (powers(1.99, 1e4), [1e4 + 1], [1e4], "without bound as u falls to 0"),
        (powers(1.9, 3, np.float32), [1], [3], "without bound as u falls to 0"),
        (powers(1.9, CENTRE), START, CENTRE, "without bound as u falls to 0"),
        (norm(1.5), START, CENTRE, "without bound as u falls to 0"),
        (plus_a_parabola(powers(1.9)), [3], [0], "without bound while u does not"),
        (plus_a_parabola(powers(1)), [3], [0], "kink"),
    ],
)
def test_an_unbounded_curvature_is_found(both, x0, point, words):
    answer = answer_for(both, x0)
    found = answer.as_json()["smoothness"]
    assert "appears to be in the class" not in str(answer)
    assert (found["status"], answer.ell, answer.recommended) == ("undecided", None, None)
    assert words in found["note"]
    assert found["witness"] == pytest.approx(point, abs=1e-5)


def test_it_refutes_a_generous_ell():
    assert not answer_for(powers(1.9), [1], ell="1000 + u").ok


@pytest.mark.slow
@pytest.mark.parametrize(
    ("both", "x0"),
    [
        (powers(2.1), [1]),
        (powers(4, 3, np.float32), [1]),
        (norm(1.5, smoothing=1e-9), START),
        (huber, [2.5]),
        (softplus_that_cancels, [-8]),
        (lambda x: (x[0] ** -2 + x[0] ** 2, 2 * x - 2 / x**3), [0.5]),
        (lambda x: (x @ x, 2 * ((x + 1e6) - 1e6)), [1]),
    ],
)
def test_a_function_of_the_class_is_not_accused(both, x0):
    assert answer_for(both, x0).as_json()["smoothness"]["status"] == "sampled"


@pytest.mark.slow
def test_the_fit_covers_a_narrow_peak():
    assert 1e9 <= answer_for(huber, [2.5]).ell(0.5) <= 1.2e9
    assert answer_for(huber, [2.5], ell="1.0e9").ok
    assert not answer_for(huber, [2.5], ell="0.9e9").ok


def relu_network(precision):
    """Half the mean squared error of max(XW, 0)·a, with its gradient, its hvp, and a start."""
    rng = np.random.default_rng(2)
    X, y = (rng.standard_normal(shape).astype(precision) for shape in [(200, 3), 200])

    def parts(w):
        return w[:12].reshape(3, 4).astype(precision), w[12:].astype(precision)

    def both(w):
        W, a = parts(w)
        A = np.maximum(X @ W, 0)
        e = (A @ a - y) / len(y)
        return len(y) * e @ e / 2, np.r_[(X.T @ (np.outer(e, a) * (A > 0))).ravel(), A.T @ e]

    def hvp(w, v):
        (W, a), (V, b) = parts(w), parts(v)
        A = np.maximum(X @ W, 0)
        dA = X @ V * (A > 0)
        e, de = (A @ a - y) / len(y), (dA @ a + A @ b) / len(y)
        inner = (np.outer(de, a) + np.outer(e, b)) * (A > 0)
        return np.r_[(X.T @ inner).ravel(), dA.T @ e + A.T @ de]

    return both, hvp, rng.standard_normal(16) / 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("precision", "exact"), [(float, True), (np.float32, True), (np.float32, False)]
)
def test_the_curvatures_of_a_relu_network(precision, exact, tmp_path):
    both, hvp, x0 = relu_network(precision)
    answer = answer_for(both, x0, hvp=hvp if exact else None, f_star=0)
    answer.save(tmp_path)
    table = pd.read_csv(tmp_path / "curvature.csv")
    true = np.linalg.norm([hvp(x0, v) for v in np.eye(16)], 2)
    at_start = (table["gradient"] - np.linalg.norm(both(x0)[1])).abs().argmin()
    assert table["curvature"][at_start] == pytest.approx(true, rel=1e-3 if exact else 0.05)
    assert table["curvature"].min() > 0
    assert answer.ell is None


def test_a_start_on_a_kink_is_no_wrong_gradient():
    answer = answer_for(lambda x: (max(x[0], 0) + (x[0] - 1) ** 2, (x > 0) + 2 * (x - 1)), [0])
    assert "kink" in answer.as_json()["smoothness"]["note"]


@pytest.mark.slow
@pytest.mark.parametrize("weight", [0, 1])
def test_the_kink_of_a_norm_is_found(weight):
    def f(x):
        return weight * (x - 3) @ (x - 3) / 2 + np.linalg.norm(x)

    def gradient(x):
        return weight * (x - 3) + x / np.linalg.norm(x)

    answer = check(f, np.array([1.0, -1.0]), gradient=gradient, max_steps=10)
    assert answer.as_json()["smoothness"]["status"] == "undecided"
