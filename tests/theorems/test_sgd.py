import numpy as np
import pytest
from scipy.stats import binomtest

from gensmooth.engine.seeds import draws, heavy_tailed, seed_keys
from gensmooth.problems.catalogue import double_well
from gensmooth.theorems.li.sgd import Guarantee, Runs, unbiased

GUARANTEE = Guarantee(double_well(), sigma=0.6, delta=0.5)


def trial(runs, failures, grad_max=1.0, mean_square=1.0):
    bad = np.arange(runs) < failures
    return Runs(GUARANTEE, 2.0, np.where(bad, grad_max, 1.0), np.where(bad, mean_square, 1.0))


def test_reference_constants():
    T = GUARANTEE.steps_promised(2.0)
    assert T == 16_582_674
    assert [GUARANTEE.F, *vars(GUARANTEE.constants(T)).values()] == pytest.approx(
        [14.4005, 282.780, 2776.46, 2.17102e-7], rel=1e-5, abs=0
    )


@pytest.mark.parametrize("failures", [0, 7, 100])
def test_the_binomial_bounds_are_scipys(failures):
    exact = binomtest(failures, 100).proportion_ci(0.998, "exact")
    assert trial(100, failures, mean_square=5).failure_rate_bounds == pytest.approx(exact)


@pytest.mark.parametrize(
    ("runs", "verdict"),
    [
        (trial(100, 0), "holds"),
        (trial(100, 20, mean_square=5), "holds"),
        (trial(100, 55, mean_square=5), "inconclusive"),
        (trial(4, 0), "inconclusive"),
        (trial(100, 90, mean_square=5), "violated"),
        (trial(100, 90, grad_max=300), "violated"),
        (trial(100, 90, mean_square=np.nan), "violated"),
    ],
)
def test_the_verdict_weighs_failures_against_delta(runs, verdict):
    assert runs.outcome([]).verdict == verdict


def test_biased_noise_is_noticed():
    noise = draws(heavy_tailed, seed_keys(0, "test", range(64)), 4096)
    assert (unbiased(noise).failures, unbiased(noise + 0.02).failures) == (0, 1)
