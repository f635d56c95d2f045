"""The envelope against an independent solver, and the slope's interval against simulated runs."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter
from scipy.stats import linregress

from gensmooth.checking.language.reading import read_ell
from gensmooth.probing.text import interval, text, written
from gensmooth.probing.trend import Slope, envelope, log_slope

U = np.geomspace(1e3, 1e-3, 40)


def table(u, curvature):
    return pd.DataFrame({"grad_norm": u, "curvature": curvature, "secant": np.nan, "products": 4})


@pytest.mark.parametrize(
    ("L0", "Lrho", "rho"), [(2, 3, 1), (0.5, 7, 0.43), (1, 1e-3, 2), (5, 0, 0)]
)
def test_points_on_an_envelope_give_it_back(L0, Lrho, rho):
    ell = envelope(table(U, L0 + Lrho * U**rho))
    assert (ell.L0, ell.Lrho, ell.rho) == pytest.approx((L0, Lrho, rho), rel=0.011)
    assert read_ell(written(ell))


def test_a_falling_curvature_gets_a_constant():
    assert written(envelope(table(U, 4 - np.log10(U)))) in ("7", "7.01")


magnitudes = st.floats(-60, 60).map(np.exp)


@given(st.lists(st.tuples(magnitudes | st.just(0.0), magnitudes), min_size=1, max_size=12))
def test_the_envelope_covers_every_point_and_touches_one(pairs):
    u, curvature = np.array(pairs).T
    assert 0.98 < (curvature / envelope(table(u, curvature))(u)).max() <= 1


@pytest.mark.parametrize("rho", [None, 1.0])
@pytest.mark.parametrize("seed", range(4))
def test_no_envelope_of_a_fine_grid_is_lower(seed, rho):
    curvature = (1 + U**0.7) * np.exp(np.random.default_rng(seed).standard_normal(len(U)) / 2)
    rhos = np.linspace(0, 3, 151) if rho is None else np.array([rho])
    shapes = 1 + np.geomspace(1e-4, 1e4, 300)[:, None, None] * U ** rhos[:, None]
    heights = np.log((curvature / shapes).max(axis=2)) + np.log(shapes).mean(axis=2)
    found = envelope(table(U, curvature), rho)
    assert np.log(found(U)).mean() == pytest.approx(heights.min(), abs=0.02)
    assert rho in (None, found.rho)


def remembering(memory):
    return lambda rng, n: lfilter([1], [1, -memory], rng.standard_normal(n))


SERIES = {
    "independent": remembering(0),
    "dependent": remembering(0.9),
    "a random walk": remembering(1),
    "a walk in noise": lambda rng, n: remembering(1)(rng, n) + 3 * rng.standard_normal(n),
    "oscillating": remembering(-0.8),
}


def false_findings(gradient, curvature, differs, n=40):
    """How often the slope is said to differ from 0, when the two series have nothing in common."""
    rng = np.random.default_rng(0)
    return np.mean([differs(gradient(rng, n), curvature(rng, n)) for _ in range(200)])


def we_differ(x, y):
    return log_slope(table(np.exp(x), np.exp(y))).differs_from_constant


@pytest.mark.slow
@pytest.mark.parametrize("curvature", SERIES)
@pytest.mark.parametrize("gradient", ["falling", "a random walk", "oscillating"])
def test_the_interval_keeps_its_level_under_dependence(gradient, curvature):
    x = SERIES.get(gradient, lambda rng, n: np.linspace(2, -2, n))
    # 5%, and three standard errors of a rate in 200 runs.
    assert false_findings(x, SERIES[curvature], we_differ) < 0.05 + 3 * (0.05 * 0.95 / 200) ** 0.5


def test_the_textbook_interval_does_not():
    walk = SERIES["a random walk"]
    assert false_findings(walk, walk, lambda x, y: linregress(x, y).pvalue < 0.05) > 0.5


def test_a_true_power_is_found_in_dependent_noise():
    curvature = U**0.5 * np.exp(SERIES["dependent"](np.random.default_rng(0), len(U)) / 10)
    slope = log_slope(table(U, curvature))
    assert slope.value == pytest.approx(linregress(np.log(U), np.log(curvature)).slope)
    assert 0.3 < slope.low < 0.5 < slope.high < 0.7
    assert "differs from a constant: on this run it rises" in " ".join(
        text(table(U, curvature)).split()
    )


@pytest.mark.parametrize(
    "points",
    [
        table(U, 3.0),
        table(U, 3 * np.linspace(0.99, 1, len(U))),  # An estimate that improves along the run.
        table(U[:7], U[:7]),
        table(np.repeat(U[:4], 10), np.repeat(U[:4], 10)),
        table(np.ones(20), np.arange(1.0, 21)),
    ],
)
def test_these_are_not_told_from_a_constant(points):
    printed = " ".join(text(points).split())
    assert "cannot tell the curvature from a constant" in printed
    assert "certified" not in printed


def test_a_printed_limit_is_on_the_same_side_of_zero():
    assert interval(Slope(0.204, 0.004, 0.404)) == "0.20 (95% interval 0.004 to 0.41)"
    assert interval(Slope(-0.001, -0.004, 0.002)) == "0.00 (95% interval -0.01 to 0.01)"
