"""The fit of SGD's rate and its bootstrap, on runs whose exponent is known."""

import numpy as np
import pytest
from scipy.stats import bootstrap

from gensmooth.study.experiments.sgd import analysis
from gensmooth.study.experiments.sgd.analysis import BestStepSize, RunsAtStepSize

ACCURACIES = list(np.geomspace(0.2, 0.02, 8))
TIMES = np.geomspace(1, 1e10, 3000)


def model(power, etas):
    """‖∇f‖ = max{(ηt)^(−½), η^(1/power)}. The best η is ε^power, so T = ε^(−power−2)."""
    norms = (np.maximum((eta * TIMES) ** -0.5, eta ** (1 / power)) for eta in etas)
    return [
        RunsAtStepSize(eta, TIMES, norm[:, None]) for eta, norm in zip(etas, norms, strict=True)
    ]


def test_a_hit_is_interpolated_between_checkpoints():
    shares = np.array([[0.1, 0.25, 0.75], [0.6, 0, 0], [0, 0.2, 0.4]])
    assert analysis.half_time(np.array([1, 10, 1000]), shares) == pytest.approx([100, 1, np.inf])


@pytest.mark.parametrize("power", [1, 2])
def test_the_fit_finds_a_known_exponent(power):
    best = analysis.best_steps(model(power, np.geomspace(1e-4, 1, 200)), ACCURACIES)
    assert analysis.fitted(best) == pytest.approx(power + 2, abs=0.02)
    assert [point.eta for point in best] == pytest.approx(np.power(ACCURACIES, power), rel=0.06)
    assert not any(point.at_edge for point in best)


def test_a_grid_that_is_too_narrow_shows_at_its_edge():
    best = analysis.best_steps(model(2, [1e-3, 2e-3, 4e-3]), ACCURACIES)
    assert best[0].at_edge
    assert len(best) < len(ACCURACIES)


def test_local_slopes_show_a_jump_that_the_fit_hides():
    steps = [1, 2**3, 2**6, 2**13, 2**16]
    best = [BestStepSize(2.0**-k, T, 0, False) for k, T in enumerate(steps)]
    assert analysis.local_slopes(best) == pytest.approx([3, 3, 7, 3])
    assert analysis.fitted(best) == pytest.approx(4.2)


def test_the_bootstrap_against_scipys():
    """Seed k has ‖∇f‖ = t^(−1/p_k), so a sample's exponent is the median of its p."""
    powers = np.random.default_rng(0).normal(4, 0.3, 101)
    runs = RunsAtStepSize(1.0, TIMES, TIMES[:, None] ** (-1 / powers))
    expected = bootstrap([powers], np.median, method="percentile", rng=0).confidence_interval
    low, high = analysis.bootstrap_interval([runs], ACCURACIES, seed=0)
    assert high - low > 0.1
    assert [low, high] == pytest.approx(expected, abs=0.02)


def test_luck_at_one_checkpoint_is_no_hit():
    norms = np.where((TIMES[50] == TIMES) | (TIMES[200] <= TIMES), 0.0, 1.0)[:, None]
    [best] = analysis.best_steps([RunsAtStepSize(1.0, TIMES, norms)], [0.5])
    assert TIMES[199] < best.steps < TIMES[200]
