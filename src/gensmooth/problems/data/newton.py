"""The least value of a loss on data, by Newton's method, and whether any point attains it.

Take the logistic or the Poisson loss, and a Newton step δ with every |aᵢ·δ| < 1. The rows' slopes,
each moved by its curvature times aᵢ·δ, sum to a zero gradient, and keep their signs in the rows
whose term has no minimum. That rules out a direction in which f falls for ever. So the steps stay
long if there is no minimiser, and they shrink to 0 if there is one.
"""

from typing import NamedTuple

import numpy as np

from gensmooth.core.arrays import Array
from gensmooth.problems.data.bounds import Geometry
from gensmooth.problems.data.losses import Loss
from gensmooth.problems.examined import Examined
from gensmooth.problems.problem import Problem

MOST_STEPS = 300
_FLAT = 1e-13
"""The solver is done once a step would gain under this share of the size of f's terms."""
_SHORT_STEP = 0.1
_STEP_SHARES = 0.5 ** np.arange(60)


class Fit(NamedTuple):
    point: Array
    f_star: float
    error: float
    attained: bool
    converged: bool
    last_step: Array
    """If no point attains f*, a direction in which f goes on falling."""


def fit(problem: Problem, f: Examined, loss: Loss, data: Geometry, y: Array, ridge: float) -> Fit:
    """It stays in the row space, so of all the minimisers it finds the shortest."""
    basis = data.axes.T / np.hypot(data.values, ridge**0.5)
    w = np.eye(len(problem.x0))[0] * loss.link(y.mean())
    if not (loss.affine_in_y or ridge):
        w = data.least_squares(y)
    slope, polished = np.empty_like(w), 0
    for _ in range(MOST_STEPS):
        value = f.gradient(w, problem.parameters, slope)
        step = -basis @ _solved(basis.T @ f.hessian(w) @ basis, basis.T @ slope)
        gain = abs(slope @ step)
        size = f.terms if loss.affine_in_y else value + _FLAT * f.terms
        polished += gain <= _FLAT * size
        if polished == 3:
            break
        # Near the end f is flat to rounding, and the full step is the best.
        trials = (w + share * step for share in _STEP_SHARES)
        limit = value + _FLAT * size
        w = next((x for x in trials if f.value(x, problem.parameters) <= limit), w)
    may_run_off = loss.name in ("logistic", "poisson") and not ridge
    attained = not (may_run_off and np.abs(data.A @ step).max() > _SHORT_STEP)
    converged = polished == 3
    if attained:
        error = float(np.linalg.norm(slope) * np.linalg.norm(w))
        return Fit(w, value, error, converged, converged, step)
    # On the way out f − f* is about the gain, and the logistic loss is never negative.
    lower = value - 10 * _FLAT * f.terms
    return Fit(
        w, max(lower, 0.0) if loss.name == "logistic" else lower, 0.0, False, converged, step
    )


def _solved(hessian: Array, slope: Array) -> Array:
    """A curvature that rounding has lost counts as the least that it could have kept."""
    values, vectors = np.linalg.eigh(hessian)
    least = max(np.finfo(float).eps * values[-1], np.finfo(float).tiny)
    return vectors @ (slope @ vectors / np.maximum(values, least))
