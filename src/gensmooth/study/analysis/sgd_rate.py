"""SGD's rate with the step size free: the fewest steps to each ε, their exponent and its spread.

A step size reaches ε when half of its seeds have a gradient norm of at most ε.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from gensmooth.core.arrays import Array
from gensmooth.verify.rates import exponent

POOLED = 9
"""The share of seeds is a mean over this many neighbouring checkpoints, about ±15% of t.

The earliest hit over many step sizes and checkpoints is otherwise a lucky one. That raises the
exponent, and in a resample it does so twice, so that the interval can miss the estimate.
"""


class Runs(NamedTuple):
    """The seeds of one step size."""

    eta: float
    times: Array
    grad_norm: Array
    """One row for each time, and one column for each seed."""


def half_time(times: Array, shares: Array) -> Array:
    """When each row of shares first reaches ½, interpolated in log t; ∞ if it never does."""
    after = np.argmax(shares >= 0.5, axis=1)
    before, rows = np.maximum(after - 1, 0), np.arange(len(shares))
    low, high = shares[rows, before], shares[rows, after]
    part = np.divide(0.5 - low, high - low, out=np.zeros(len(shares)), where=after > 0)
    return np.where(high >= 0.5, times[before] * (times[after] / times[before]) ** part, np.inf)


def hitting_times(grid: Sequence[Runs], eps: float, counts: Array) -> Array:
    """One column for each step size. A row of `counts` is a sample, and counts each seed in it."""
    # Whole numbers, so that the product is exact whatever the BLAS.
    met = (counts @ (runs.grad_norm <= eps).T.astype(float) for runs in grid)
    shares = (uniform_filter1d(m, POOLED, mode="nearest") / counts.shape[1] for m in met)
    return np.column_stack([half_time(r.times, s) for r, s in zip(grid, shares, strict=True)])


class Best(NamedTuple):
    eps: float
    steps: float
    eta: float
    at_edge: bool


def best_steps(grid: Sequence[Runs], accuracies: Sequence[float]) -> list[Best]:
    """For each accuracy that is reached. Of step sizes that tie, the shortest counts."""
    grid = sorted(grid, key=lambda runs: runs.eta)
    every_seed = np.ones((1, grid[0].grad_norm.shape[1]))
    times = np.vstack([hitting_times(grid, eps, every_seed) for eps in accuracies])
    return [
        Best(eps, row[k], grid[k].eta, k in (0, len(grid) - 1))
        for eps, row, k in zip(accuracies, times, times.argmin(axis=1), strict=True)
        if row[k] < np.inf
    ]


def fitted(best: Sequence[Best]) -> float:
    return exponent({point.eps: point.steps for point in best})


def local_slopes(best: Sequence[Best]) -> Array:
    """The exponent between each accuracy and the next."""
    eps, steps = np.log([point.eps for point in best]), np.log([point.steps for point in best])
    return -np.diff(steps) / np.diff(eps)


def bootstrap_interval(
    grid: Sequence[Runs], accuracies: Sequence[float], seed: int, resamples: int = 1000
) -> Array:
    """The middle 95% of the exponents over resampled seeds, each with its own best steps."""
    seeds = grid[0].grad_norm.shape[1]
    counts = np.random.default_rng(seed).multinomial(seeds, [1 / seeds] * seeds, resamples)
    fewest = [hitting_times(grid, eps, counts.astype(float)).min(axis=1) for eps in accuracies]
    exponents = [
        exponent({eps: steps for eps, steps in zip(accuracies, row, strict=True) if steps < np.inf})
        for row in np.transpose(fewest)
    ]
    return np.quantile(exponents, [0.025, 0.975])
