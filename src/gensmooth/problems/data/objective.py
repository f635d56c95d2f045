"""f(w) = mean of loss(aᵢ·w, yᵢ) + (ridge/2)‖w‖², where the ridge term spares an intercept.

The rows are stored in blocks, one row to a vector lane. So the kernels pass over the data once, and
add in an order that no processor changes. The BLAS would not, and a tuned step amplifies that.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from gensmooth.core.arrays import Array
from gensmooth.core.problem import Examined
from gensmooth.engine.jit import allocating, inlined
from gensmooth.problems.data.losses import Loss

LANES = 128
_ROWS_AT_ONCE = 8192


class Rows(NamedTuple):
    """The kernels' parameters. The last block is filled up with rows of weight 0."""

    blocks: Array
    """By block, coefficient and lane."""
    y: Array
    weights: Array
    ridge: float
    spared: int
    """How many coefficients come before those that the ridge term weighs."""


def in_chunks(A: Array) -> list[slice]:
    """For products of the rows that should not copy them all."""
    return [slice(k, k + _ROWS_AT_ONCE) for k in range(0, len(A), _ROWS_AT_ONCE)]


def objective_of(
    A: Array, y: Array, loss: Loss, ridge: float, spared: int
) -> tuple[Examined, Rows]:
    terms = _size_of_terms(y, loss)
    weights = np.full(len(y), 1 / len(y))
    if loss.affine_in_y and len(np.unique(A.sum(axis=1))) < len(y) / 2:
        # Rows that repeat are kept once, with the mean of their targets.
        A, row_of, counts = np.unique(A, axis=0, return_inverse=True, return_counts=True)
        y, weights = np.bincount(row_of.ravel(), y) / counts, counts / len(y)

    def hessian(w: Array) -> Array:
        scales = weights * loss.curvature(A @ w, y)
        total = sum(A[rows].T * scales[rows] @ A[rows] for rows in in_chunks(A))
        return total + ridge * np.diag(np.arange(len(w)) >= spared)

    blocks = np.stack([_in_blocks(feature) for feature in A.T], axis=1)
    rows = Rows(blocks, _in_blocks(y), _in_blocks(weights), float(ridge), spared)
    return Examined(*_kernels(loss.term), hessian, terms), rows


def _size_of_terms(y: Array, loss: Loss) -> float:
    """At the best constant z, which is about their size near the solution."""
    z = loss.link(y.mean())
    if not loss.affine_in_y:
        return float(np.mean(np.abs(z - y) ** (loss.p - 1) * (np.abs(y) + abs(z))))
    return float((1 + abs(z)) * (y.mean() if loss.name == "poisson" else 1))


def _in_blocks(values: Array) -> Array:
    return np.pad(values, (0, -len(values) % LANES)).reshape(-1, LANES)


@cache
def _kernels(term: Callable[[float, float], tuple[float, float]]) -> tuple[Any, Any, Any]:
    # The loops take their length from the arrays. With a constant one they would not vectorise.
    @inlined
    def add_block(w: Array, rows: Rows, b: int, values: Array, slopes: Array) -> None:
        blocks, lanes = rows.blocks, range(len(slopes))
        for lane in lanes:
            slopes[lane] = 0.0
        for j in range(len(w)):
            coefficient = w[j]
            for lane in lanes:
                slopes[lane] += coefficient * blocks[b, j, lane]
        for lane in lanes:
            value, slope = term(slopes[lane], rows.y[b, lane])
            values[lane] += rows.weights[b, lane] * value
            slopes[lane] = rows.weights[b, lane] * slope

    @allocating
    def value(w: Array, rows: Rows) -> float:
        values, slopes = np.zeros(rows.y.shape[1]), np.empty(rows.y.shape[1])
        for b in range(len(rows.blocks)):
            add_block(w, rows, b, values, slopes)
        return _total(values) + _ridge_term(w, rows)

    @allocating
    def gradient(w: Array, rows: Rows, g: Array) -> float:
        blocks, lanes = rows.blocks, rows.y.shape[1]
        values, slopes, totals = np.zeros(lanes), np.empty(lanes), np.zeros((len(w), lanes))
        for b in range(len(blocks)):
            add_block(w, rows, b, values, slopes)
            for j in range(len(w)):
                for lane in range(lanes):
                    totals[j, lane] += slopes[lane] * blocks[b, j, lane]
        for j in range(len(w)):
            g[j] = _total(totals[j]) + (rows.ridge * w[j] if j >= rows.spared else 0.0)
        return _total(values) + _ridge_term(w, rows)

    @allocating
    def lane_gradient(points: Array, rows: Rows, slopes: Array) -> None:
        w, g = np.empty(len(points)), np.empty(len(points))
        for seed in range(points.shape[1]):
            for j in range(len(w)):
                w[j] = points[j, seed]
            gradient(w, rows, g)
            for j in range(len(w)):
                slopes[j, seed] = g[j]

    return value, gradient, lane_gradient


@inlined
def _ridge_term(w: Array, rows: Rows) -> float:
    squares = 0.0
    for j in range(rows.spared, len(w)):
        squares += w[j] * w[j]
    return rows.ridge / 2 * squares


@inlined
def _total(lanes: Array) -> float:
    """In four sums side by side."""
    a = b = c = d = 0.0
    for k in range(0, LANES, 4):
        a, b, c, d = a + lanes[k], b + lanes[k + 1], c + lanes[k + 2], d + lanes[k + 3]
    return (a + b) + (c + d)
