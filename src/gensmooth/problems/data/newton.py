"""The least value of a loss on data, by Newton's method, and whether any point attains it."""

from typing import NamedTuple

import numpy as np

from gensmooth.core.arrays import Array
from gensmooth.core.problem import Examined, Problem
from gensmooth.problems.data.geometry import Geometry
from gensmooth.problems.data.losses import Loss
from gensmooth.problems.data.objective import in_chunks
from gensmooth.problems.differences import EPS

MOST_STEPS = 300
_FLAT = 1e-13
"""f is flat to rounding once a step would gain under this share of the size of its terms."""
_SHORT_STEP = 1e-4
"""In z. Where f has no minimiser, Newton's steps stay longer than 1."""
_STEP_SHARES = 0.5 ** np.arange(60)


class Fit(NamedTuple):
    point: Array
    f_star: float
    error: float
    attained: bool
    converged: bool
    last_step: Array
    """If no point attains f*, a direction in which f goes on falling."""


def fit(problem: Problem, f: Examined, loss: Loss, data: Geometry, y: Array) -> Fit:
    """Minimise f. The steps stay in the row space, so of many minimisers it finds the shortest."""
    w, ridged = np.zeros(len(problem.x0)), data.ridges.any()
    if not (loss.affine_in_y or ridged):
        w = data.least_squares(y)
    elif data.has_intercept:
        w[0] = loss.link(y.mean())
    basis, slope, gain = data.axes.T / data.values, np.empty_like(w), np.inf
    for _ in range(MOST_STEPS):
        value, curvatures = f.gradient(w, problem.parameters, slope), loss.curvature(data.A @ w, y)
        # Large coefficients that cancel leave an error in z, which f passes on.
        terms, error_in_z = max(f.terms, abs(value)), EPS * data.sizes @ np.abs(w)
        blur = curvatures.mean() * error_in_z**2
        rounding = _FLAT * terms + blur + np.sqrt(blur * terms)
        basis = _whitened(basis, data, curvatures)
        step = -basis @ (slope @ basis)
        gain, before, moves = float(-slope @ step), gain, data.A @ step
        if gain <= rounding and not ridged and _falls_for_ever(loss, moves, y):
            # On the way out f − f* is about the gain, and the logistic loss is never negative.
            lower = max(value - 10 * rounding, 0.0 if loss.name == "logistic" else -np.inf)
            return Fit(w, lower, 0.0, False, True, step)
        settled = gain <= rounding and (not loss.affine_in_y or np.abs(moves).max() < _SHORT_STEP)
        if settled and gain >= 0.9 * before:
            break
        trials = (w + share * step for share in _STEP_SHARES)
        w = next((x for x in trials if f.value(x, problem.parameters) <= value + rounding), w)
    error = float(np.linalg.norm(slope) * np.linalg.norm(w))
    return Fit(w, value, error, bool(settled), bool(settled), step)


def _whitened(basis: Array, data: Geometry, curvatures: Array) -> Array:
    """A basis of the same space in which the Hessian is the identity.

    The last one is nearly that, so nearly dependent features lose no digits here.
    """
    parts = ((data.A[rows] @ basis, curvatures[rows] / len(data.A)) for rows in in_chunks(data.A))
    hessian = sum(B.T * weights @ B for B, weights in parts) + basis.T * data.ridges @ basis
    values, vectors = np.linalg.eigh(hessian)
    if not values[-1] > 0:
        return basis  # A perfect fit under the loss lp.
    return basis @ vectors / np.sqrt(np.maximum(values, EPS * values[-1]))


def _falls_for_ever(loss: Loss, moves: Array, y: Array) -> bool:
    """Whether a step that changes each z by `moves` lowers some terms for ever, and raises none."""
    if loss.name not in ("logistic", "poisson"):
        return False
    # A term falls for ever as z → ∞ if its class is 1, and as z → −∞ if its class or count is 0.
    downhill = np.where(y == 0, -1.0, 1.0 if loss.name == "logistic" else 0.0)
    wrong_way = np.where(downhill == 0, np.abs(moves), -downhill * moves)
    return bool(wrong_way.max() < 1e-8 < 0.1 < (downhill * moves).max())
