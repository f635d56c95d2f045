"""A loss on a table as a `Problem`: its objective, its ℓ, and its minimum by Newton's method.

f(w) = mean of term(a·w, y) + (ridge/2)‖w‖², over the rows a of the matrix A. The ridge term spares
an intercept, and runs start from w = 0.

The rows are stored in blocks, one row to a vector lane. So the kernels pass over the data once, and
add in an order that no processor changes. The BLAS would not, and a tuned step size amplifies that.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gensmooth.core.arrays import Array
from gensmooth.core.errors import InputError
from gensmooth.core.problem import Examined, Problem
from gensmooth.core.smoothness import Ell
from gensmooth.engine.jit import allocating, inlined
from gensmooth.engine.numba_internals import LANES, add_product, prefetch, scratch
from gensmooth.problems.data import geometry
from gensmooth.problems.data.design import Design
from gensmooth.problems.data.geometry import Geometry, in_chunks
from gensmooth.problems.data.losses import Loss, loss_named
from gensmooth.problems.differences import EPS

_LARGEST_VALUE = 1e150
_ONE_BLOCK = (0,) * LANES
_NEWTON_STEPS = 300
_FLAT = 1e-13
"""f is flat to rounding once a step would gain under this fraction of the size of its terms."""
_SHORT_STEP = 1e-4
"""A change in z that is small. Where f has no minimiser, Newton's steps stay longer than 1."""
_STEP_SIZES = 0.5 ** np.arange(60)
"""What the line search tries, in order."""


class Rows(NamedTuple):
    """The data as the kernels read it. The last block is filled up with rows of weight 0."""

    blocks: Array
    """The entries of A, by block, coefficient and lane."""
    y: Array
    weights: Array
    ridge: float
    spared: int
    """How many coefficients come before those that the ridge term weighs."""


class Fit(NamedTuple):
    """Where Newton's method ends, and what that shows of the least value."""

    point: Array
    f_star: float
    error: float
    """How far `f_star` may be from the truth."""
    attained: bool
    """Whether `point` is a minimiser."""
    converged: bool
    """Whether `f_star` is the infimum, attained or not."""
    last_step: Array
    """If no point attains f*, a direction in which f goes on falling."""


@dataclass(frozen=True)
class Regression:
    """A loss that has been fitted to a table."""

    problem: Problem
    ell_proof: str | None
    """The proof of the problem's ℓ, in words. With None, that ℓ only holds its place."""
    loss: Loss
    design: Design
    fit: Fit
    has_full_rank: bool


@np.errstate(all="ignore")
def regression(
    table: pd.DataFrame,
    target: str | None,
    loss_name: str,
    p: float | None = None,
    features: Sequence[str] | None = None,
    ridge: float = 0.0,
    as_is: bool = False,
) -> Regression:
    """Fit a loss to the table, and prove its ℓ. With no target named, it is the column y."""
    if len(table) < 2:
        raise InputError(f"a fit needs two or more rows of data, and there are {len(table)}")
    loss = loss_named(loss_name, p)
    design = Design(table, "y" if target is None else target, features, loss, as_is)
    data, y = _without_dependent_columns(design, loss, ridge), design.y
    f, rows = _objective(loss, data, y)
    start = np.zeros(design.A.shape[1])
    if not f.value(start, rows) < _LARGEST_VALUE:
        raise InputError(
            f"the loss overflows at w = 0: rescale {design.target!r}, or take a smaller p"
        )
    ell, proof = loss.ell(data, y) or (Ell(1.0), None)
    fit = _newton(f, rows, loss, data, y)
    problem = Problem(
        "f", f, start, ell, fit.f_star, fit.point if fit.attained else None,
        convex=True, mu=loss.mu(data), parameters=rows, f_star_error=fit.error,
    )  # fmt: skip
    return Regression(problem, proof, loss, design, fit, data.has_full_rank)


def _without_dependent_columns(design: Design, loss: Loss, ridge: float) -> Geometry:
    """Leave out of the design each column that only rounding tells from those before it.

    Such a column hides a direction in which f is neither flat nor within the solver's reach.
    """
    triangle, has_intercept = geometry.triangular_factor(design.A), not design.as_is
    if loss.needs_full_rank or not (ridge or design.as_is):
        kept = geometry.independent_columns(triangle, [c.noise for c in design.coefficients])
    else:
        # Fewer columns would be another objective.
        whole = Geometry(design.A, triangle, has_intercept, ridge)
        columns = range(len(design.names))
        kept = [j for j in columns if j in whole.independent or whole.is_exactly_dependent(j)]
    # The last digits of whole numbers, such as times in milliseconds, are no rounding.
    for j in geometry.independent_columns(triangle, precision=1e-13) if design.as_is else []:
        if j not in kept and not (design.A[:, j] % 1).any():
            raise InputError(
                f"column {design.names[j]!r} differs from a combination of the others only in "
                "digits that the fit cannot resolve. Centre the columns, or leave out as_is"
            )
    design.keep_only(kept)
    return Geometry(design.A, triangle[:, kept], has_intercept, ridge)


def _newton(f: Examined, rows: Rows, loss: Loss, data: Geometry, y: Array) -> Fit:
    """Minimise f. The steps stay in the row space, so of many minimisers it finds the shortest.

    The gain of a step is −∇f·step, which is twice the fall of f that Newton's model predicts.
    """
    w = np.zeros(data.A.shape[1])
    has_ridge = data.ridges.any()
    if not (loss.is_affine_in_y or has_ridge):
        w = data.least_squares(y)
    elif data.has_intercept:
        w[0] = loss.link(y.mean())
    basis, slope, gain = data.axes.T / data.singular_values, np.empty_like(w), np.inf
    for _ in range(_NEWTON_STEPS):
        value, curvatures = f.gradient(w, rows, slope), loss.curvature(data.A @ w, y)
        # Large coefficients that cancel leave an error in z, which f passes on.
        terms, error_in_z = max(f.terms, abs(value)), EPS * data.sizes @ np.abs(w)
        blur = curvatures.mean() * error_in_z**2
        rounding = _FLAT * terms + blur + np.sqrt(blur * terms)
        basis = _whitened(basis, data, curvatures)
        step = -basis @ (slope @ basis)
        gain, last_gain, moves = float(-slope @ step), gain, data.A @ step
        is_flat = gain <= rounding
        if is_flat and not has_ridge and _falls_for_ever(moves, loss.falling_direction(y)):
            # On the way out, f − f* is about the gain.
            return Fit(w, max(value - 10 * rounding, loss.lower_bound), 0.0, False, True, step)
        settled = is_flat and (not loss.is_affine_in_y or np.abs(moves).max() < _SHORT_STEP)
        if settled and gain >= 0.9 * last_gain:
            break
        trials = (w + step_size * step for step_size in _STEP_SIZES)
        w = next((x for x in trials if f.value(x, rows) <= value + rounding), w)
    error = float(np.linalg.norm(slope) * np.linalg.norm(w))
    return Fit(w, value, error, bool(settled), bool(settled), step)


def _whitened(basis: Array, data: Geometry, curvatures: Array) -> Array:
    """Return a basis of the same space in which the Hessian is the identity.

    The last one is nearly that, so nearly dependent features lose no digits here.
    """
    parts = ((data.A[rows] @ basis, curvatures[rows] / len(data.A)) for rows in in_chunks(data.A))
    hessian = sum(B.T * weights @ B for B, weights in parts) + basis.T * data.ridges @ basis
    values, vectors = np.linalg.eigh(hessian)
    if not values[-1] > 0:
        return basis  # No term is curved, as at a perfect fit with p > 2.
    return basis @ vectors / np.sqrt(np.maximum(values, EPS * values[-1]))


def _falls_for_ever(moves: Array, downhill: Array) -> bool:
    """Return whether to change each z by `moves` lowers some terms for ever, and raises none."""
    wrong_way = np.where(downhill == 0, np.abs(moves), -downhill * moves)
    return bool(wrong_way.max() < 1e-8 < 0.1 < (downhill * moves).max())


def _objective(loss: Loss, data: Geometry, y: Array) -> tuple[Examined, Rows]:
    """Return f with its derivatives, and the parameters that its kernels take."""
    A, weights, terms = data.A, np.full(len(y), 1 / len(y)), loss.size_of_terms(y)
    if loss.is_affine_in_y and len(np.unique(A.sum(axis=1))) < len(y) / 2:
        # Rows that repeat are kept once, with the mean of their targets.
        A, row_of, counts = np.unique(A, axis=0, return_inverse=True, return_counts=True)
        y, weights = np.bincount(row_of.ravel(), y) / counts, counts / len(y)
    ridge_hessian = np.diag(data.ridges)

    def hessian(w: Array) -> Array:
        scales = weights * loss.curvature(A @ w, y)
        return sum(A[rows].T * scales[rows] @ A[rows] for rows in in_chunks(A)) + ridge_hessian

    features = [_in_blocks(feature) for feature in A.T]
    room = _aligned_zeros(len(features[0]) * len(features)).reshape(-1, len(features), LANES)
    blocks = np.stack(features, axis=1, out=room)
    ridge, spared = float(data.ridge), int(data.has_intercept)
    rows = Rows(blocks, _in_blocks(y), _in_blocks(weights), ridge, spared)
    return Examined(*_kernels(loss), hessian, terms), rows


def _in_blocks(values: Array) -> Array:
    """Arrange one value for each row by block and lane, and fill the last block with 0."""
    return np.pad(values, (0, -len(values) % LANES)).reshape(-1, LANES)


@cache
def _kernels(loss: Loss) -> tuple[Any, Any, Any]:
    """Return the kernels for f, for f with its gradient, and for the gradient at many points."""
    term = loss.term

    @inlined
    def one_pass(w: Array, rows: Rows, totals: Array | None) -> float:
        """Return f, and add to each row of `totals` the lanes of one partial derivative."""
        blocks, last = rows.blocks, len(rows.blocks) - 1
        z, values, slopes = scratch(_ONE_BLOCK), scratch(_ONE_BLOCK), scratch(_ONE_BLOCK)
        # With a constant length the loops over the lanes would not vectorise.
        lanes = range(rows.y.shape[1])
        for lane in lanes:
            z[lane] = values[lane] = 0.0
        for b in range(len(blocks)):
            for j in range(len(w)):
                add_product(z, w[j], blocks[b, j])
            for lane in lanes:
                value, slope = term(z[lane], rows.y[b, lane])
                values[lane] += rows.weights[b, lane] * value
                z[lane], slopes[lane] = 0.0, rows.weights[b, lane] * slope
            if totals is not None:
                for j in range(len(w)):
                    add_product(totals[j], slopes, blocks[b, j])
                    # This block is in the cache, so memory would stand idle.
                    prefetch(blocks[min(b + 2, last), j])
        return _total(values) + _ridge_term(w, rows)

    @inlined
    def value(w: Array, rows: Rows) -> float:
        return one_pass(w, rows, None)

    @allocating
    def gradient(w: Array, rows: Rows, g: Array) -> float:
        totals = _aligned_zeros(len(w))
        f = one_pass(w, rows, totals)
        for j in range(len(w)):
            g[j] = _total(totals[j]) + (rows.ridge * w[j] if j >= rows.spared else 0.0)
        return f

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


@allocating
def _aligned_zeros(count: int) -> Array:
    """Return so many rows of zeros, one in each lane. Each starts with a line of the cache."""
    room = np.zeros(count * LANES + 7)
    first = -np.int64(room.ctypes.data) // 8 % 8
    return room[first : first + count * LANES].reshape(count, LANES)


@inlined
def _ridge_term(w: Array, rows: Rows) -> float:
    squares = 0.0
    for j in range(rows.spared, len(w)):
        squares += w[j] * w[j]
    return rows.ridge / 2 * squares


@inlined
def _total(lanes: Array) -> float:
    """Add up the lanes, in four sums side by side."""
    a = b = c = d = 0.0
    for k in range(0, LANES, 4):
        a, b, c, d = a + lanes[k], b + lanes[k + 1], c + lanes[k + 2], d + lanes[k + 3]
    return (a + b) + (c + d)
