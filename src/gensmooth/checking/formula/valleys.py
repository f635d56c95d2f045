"""The floors of valleys, followed far out: one variable is moved, and the others minimise f.

A function with no ℓ usually shows it there, and too far away for a random point to land on.
"""

import math

import numpy as np

from gensmooth.checking.formula.landscape import Landscape
from gensmooth.core.arrays import Array, moderated
from gensmooth.problems.differences import EPS

DOUBLINGS = 40
_NEWTON_STEPS = 10
_WORK = 1.5e6
# The long ones are for floors that are flat to a high order, where Newton's step falls short.
_STEP_FACTORS = np.array([0, 1, 2, 3, 5, 1 / 2, 1 / 8, 1 / 64])
# The last doublings that float64 resolves, over which an exponent is measured.
_WINDOW = 6


def steepest_exponent(land: Landscape, box: Array, centre: Array, small: float) -> float:
    """The largest ρ that a valley needs: ∞ if none will do, and NaN if there is no work for it.

    A gradient counts as resolved if its rounding error is under half of it, or far under `small`.
    """
    if land.affordable(DOUBLINGS * _NEWTON_STEPS, _WORK) < DOUBLINGS * _NEWTON_STEPS:
        return math.nan
    floors = _floors(land, box, centre)
    points = floors.reshape(-1, len(box))
    bounds = land.enclosure.at(points)
    last_digit = np.abs(land.derivative(2, points)) @ (EPS * np.abs(points))[:, :, None]
    error = 4 * last_digit.sum(axis=(1, 2)) + bounds.gradient.high - bounds.gradient.low
    resolved = error < np.maximum(bounds.gradient.high / 2, small / 1000)
    resolved &= np.isfinite(bounds.curvature.high) & land.piece.allows(points)
    columns = (bounds.gradient.high, error, bounds.curvature.low, resolved)
    rows = zip(*(column.reshape(floors.shape[:2]).T for column in columns), strict=True)
    return max(_exponent(*row) for row in rows)


def _exponent(gradient: Array, error: Array, curvature: Array, resolved: Array) -> float:
    """The slope of log curvature on log gradient norm, at the far end of one valley."""
    count = int(np.logical_and.accumulate(resolved).sum())
    if count <= _WINDOW + 2:
        return 0.0
    first, last = count - 1 - _WINDOW, count - 1
    if not np.all(curvature[first + 1 : count] > 1.2 * curvature[first:last]):
        return 0.0
    if gradient[last] <= 1.1 * np.median(gradient[first:last]) + error[last]:
        return math.inf
    return float(
        np.log(curvature[last] / curvature[first]) / np.log(gradient[last] / gradient[first])
    )


def _floors(land: Landscape, box: Array, centre: Array) -> Array:
    """For each doubling of the distance, one point for each variable and direction."""
    moved = np.vstack([np.eye(len(box)), -np.eye(len(box))])
    x, move = np.tile(centre, (len(moved), 1)), moved * np.ptp(box, axis=1) / 256
    growth, floors = np.full(x.shape, 2.0), []
    for _ in range(DOUBLINGS):
        floor = _relaxed(land, x + move * growth, free=moved == 0)
        # A power law and a logarithm both change by a steady ratio from one doubling to the next.
        growth = np.clip(np.nan_to_num((floor - x) / move, nan=2, posinf=2, neginf=2), 0, 16)
        x, move = floor, floor - x
        floors.append(floor)
    return np.array(floors)


def _relaxed(land: Landscape, x: Array, free: Array) -> Array:
    """Newton's method on the free variables, which are scaled to a curvature of 1 each."""
    for _ in range(_NEWTON_STEPS):
        hessians = land.derivative(2, x)
        diagonal = np.abs(np.diagonal(hessians, axis1=1, axis2=2))
        units = np.where(free & (diagonal > 0), diagonal**-0.5, 0.0)
        balanced = hessians * units[:, :, None] * units[:, None, :]
        balanced, exponents = moderated(balanced)
        values, vectors = np.linalg.eigh(balanced)
        values = np.ldexp(values, exponents)
        slopes = np.einsum("nij,ni->nj", vectors, units * land.derivative(1, x))
        step = units * np.einsum("nij,nj->ni", vectors, slopes / (np.abs(values) + 1e-14))
        trials = x - _STEP_FACTORS[:, None, None] * np.nan_to_num(step)
        heights = land.derivative(0, trials.reshape(-1, x.shape[1])).reshape(len(trials), -1)
        heights = np.nan_to_num(heights, nan=np.inf)
        # Where rounding hides the change in f, the plain step is the best.
        plain = heights[1] <= heights.min(axis=0) + 4 * EPS * np.abs(heights[1])
        x, before = trials[np.where(plain, 1, heights.argmin(axis=0)), np.arange(len(x))], x
        if not np.any(np.abs(x - before) > 4 * EPS * np.abs(x)):
            break
    return x
