"""The classical worst cases, as baselines for the search: Huber's function and a quadratic.

Their curvature is at most ℓ(0), so they are in the class and use nothing of its growth. What they
reach of a bound says nothing about ℓ-smoothness.
"""

import math
from functools import cache

import numpy as np
import sympy as sp
from scipy.optimize import minimize_scalar

from gensmooth.attacking.limits import FunctionClass
from gensmooth.attacking.target import Target
from gensmooth.core.problem import Problem
from gensmooth.problems.formula import Formula
from gensmooth.verify.runs import verify

_KNEES = np.linspace(-6, 0, 13)
"""As powers of ten, in units of the start's distance."""


@cache
def _formula() -> Formula:
    x, knee, curvature, mu = sp.symbols("x knee curvature mu", real=True)
    corner = sp.Piecewise((x**2 / 2, abs(x) <= knee), (knee * abs(x) - knee**2 / 2, True))
    return Formula(mu * x**2 / 2 + (curvature - mu) * corner, [x], [knee, curvature, mu])


def huber(space: FunctionClass, knee: float) -> Problem:
    """Huber's function: f″ is ℓ(0) up to `knee` times the start's distance, and μ beyond.

    The start is the farthest at which the quadratic ℓ(0)x²/2 keeps the limits of the class.
    """
    L = float(space.ell(0.0))
    x0 = min(space.R, space.g0 / L, math.sqrt(2 * space.Delta / L))
    return Problem(
        "huber", _formula(), np.array([x0]), space.ell, 0.0, np.zeros(1),
        convex=True, mu=space.mu, parameters=np.array([knee * x0, L, space.mu]),
    )  # fmt: skip


def classical_shares(target: Target, space: FunctionClass) -> dict[str, float]:
    """The share of the bound at T that Huber's function reaches at its worst, and a quadratic."""

    def share(knee: float) -> float:
        problem = huber(space, knee)
        run = verify(target.theorem, problem, [], target.steps, eta=target.eta)
        [bound] = target.theorem.bound(problem, run.constants, np.array([float(target.steps)]))
        return float(run.trajectory.last["measured"] / bound)

    on_grid = [share(10**power) for power in _KNEES]
    best = int(np.argmax(on_grid))
    around = _KNEES[max(best - 1, 0)], _KNEES[min(best + 1, len(_KNEES) - 1)]
    closer = minimize_scalar(lambda power: -share(10**power), bounds=around)
    # No iterate goes as far as twice the start's distance.
    return {"huber": max(on_grid[best], -float(closer.fun)), "quadratic": share(2.0)}
