"""How the measured curvature goes with the gradient norm: its envelope, and its slope."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy

from gensmooth.checking.facts import round_up
from gensmooth.core.arrays import Array
from gensmooth.core.errors import InputError
from gensmooth.core.smoothness import Ell
from gensmooth.probing.tracking import ACCURACY
from gensmooth.verify.rates import slope

LARGEST_RHO = 3
CONFIDENCE = 0.95
FEWEST_POINTS = 8
_SLOW_WAVES = 6
_LEAST_L0 = 1e-3
"""As a fraction of the least curvature. Points on a pure power would allow L₀ = 0."""
_GAIN_OF_A_POWER = 0.01
"""A power is taken only if it lies lower than a constant, on average, by this fraction."""


def finite(points: pd.DataFrame) -> pd.DataFrame:
    """Keep the points whose gradient norm and curvature are both finite."""
    return points[np.isfinite(points["grad_norm"]) & np.isfinite(points["curvature"])]


def positive(points: pd.DataFrame) -> pd.DataFrame:
    """Keep the points that have a place on logarithmic axes."""
    return finite(points).query("grad_norm > 0 and curvature > 0")


def envelope(points: pd.DataFrame, rho: float | None = None) -> Ell:
    """Return the ℓ(u) = L₀ + L_ρu^ρ above every point whose mean logarithm at them is the least.

    Without `rho`, the exponent is the best up to 3, to two decimals.
    """
    curved = finite(points).query("curvature > 0")
    if curved.empty:
        raise InputError("no point has a finite and positive curvature, so there is nothing to fit")
    u, curvature = curved["grad_norm"].to_numpy(), curved["curvature"].to_numpy()
    constant = Ell(round_up(curvature.max()))

    def height(ell: Ell) -> float:
        return float(np.log(ell(u)).mean())

    def lowest(rhos: Array) -> Ell:
        fits = [ell for rho in rhos for ell in _touching(u, curvature, float(rho))]
        return min(fits, key=height, default=constant)

    if rho is None:
        coarse = lowest(np.arange(1, 10 * LARGEST_RHO + 1) / 10).rho
        near = np.round(coarse + np.arange(-9, 10) / 100, 2)
        best = lowest(near[(near > 0) & (near <= LARGEST_RHO)])
    else:
        best = lowest(np.array([rho]))
    if height(best) > math.log(curvature.max()) - _GAIN_OF_A_POWER:
        return constant
    return Ell(round_up(best.L0), round_up(best.Lrho), best.rho)


@np.errstate(all="ignore")
def _touching(u: Array, curvature: Array, rho: float) -> list[Ell]:
    """List the rising envelopes with this ρ among which the lowest must be.

    As a function of u^ρ an envelope is a line. A mean of logarithms is concave in its constants, so
    the lowest is an edge of the points' upper hull. The hull is walked from the left, and edges
    whose slopes are within a thousandth are taken as one.
    """
    powers, edges = u**rho, []
    at, level = 0.0, curvature[powers == 0].max(initial=_LEAST_L0 * curvature.min())
    while (ahead := (powers > at) & (curvature > level)).any():
        slopes = (curvature[ahead] - level) / (powers[ahead] - at)
        if not 0 < (steepest := slopes.max()) < math.inf:
            break
        # With a margin for rounding, in which a steep power would otherwise lose L₀.
        L0 = max((curvature - steepest * powers).max(), _LEAST_L0 * curvature.min())
        edges.append(Ell(L0 * (1 + 1e-12), steepest * (1 + 1e-12), rho))
        end = np.where(slopes >= 0.999 * steepest, powers[ahead], 0.0).argmax()
        at, level = powers[ahead][end], curvature[ahead][end]
    return edges


class Slope(NamedTuple):
    """The least-squares slope of log curvature on log gradient norm, with confidence limits."""

    value: float
    low: float
    high: float

    @property
    def differs_from_constant(self) -> bool:
        """Whether the limits leave out 0."""
        return self.low > 0 or self.high < 0


def log_slope(points: pd.DataFrame) -> Slope | None:
    """Fit the slope along a run. None if it has too few points, or one gradient norm at them all.

    Neighbouring points of a run are alike, so they hold less evidence than their number suggests.
    The interval is the widest of three. Two take each residual as a multiple of the last, plus
    noise, with a multiple on either side of the fitted one. The third takes the residuals as a
    random walk, which never forgets, and whose size is read from the slowest waves alone. It is
    then widened by the slope that the error of the estimates could make.
    """
    # A point that was measured twice is no more evidence than once.
    moved = positive(points).drop_duplicates("grad_norm")
    x, y = (np.log(moved[name].to_numpy()) for name in ("grad_norm", "curvature"))
    if len(x) < FEWEST_POINTS or np.ptp(x) == 0:
        return None
    value, x, y = slope(x, y), x - x.mean(), y - y.mean()
    residuals = y - value * x
    fitted, doubt = residuals[1:] @ residuals[:-1] / (residuals @ residuals or 1.0), len(x) ** -0.5
    memories = np.clip([fitted - doubt, fitted + doubt], -1, 1)
    widths = [_half_width(x, y, memory, len(x) - 1) for memory in memories]
    chance = max(*widths, _half_width(x, y, 1.0, _SLOW_WAVES))
    half = chance + float(ACCURACY / 2 * np.abs(x).sum() / (x @ x))
    return Slope(value, value - half, value + half)


def _half_width(x: Array, y: Array, memory: float, waves: int) -> float:
    """Return half the interval on the slope, if residual = memory·(the last residual) + noise.

    In a basis of cosine waves over time such residuals are all but independent, each with a known
    multiple of the noise's size. That size is estimated from the slowest `waves`.
    """
    x_waves, y_waves = (scipy.fft.dct(series, norm="ortho")[1:] for series in (x, y))
    frequency = np.pi * np.arange(1, len(x)) / len(x)
    size = (1 + memory**2 - 2 * memory * np.cos(frequency)) ** -0.5
    a, b = (x_waves / size)[:waves], (y_waves / size)[:waves]
    noise = np.linalg.norm(b - a * (a @ b) / (a @ a or 1.0)) / math.sqrt(waves - 1)
    quantile = scipy.special.stdtrit(waves - 1, (1 + CONFIDENCE) / 2)
    return float(quantile * noise * np.linalg.norm(x_waves * size) / (x @ x))
