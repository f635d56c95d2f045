"""SciPy's L-BFGS as a baseline, read like any other attempt. It is what most people would try."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy

from gensmooth.core.arrays import Array
from gensmooth.core.problem import Problem
from gensmooth.engine.driver import Block, Calls
from gensmooth.verify.attempts import Attempt, Goal

MOST_STEPS = 20_000
"""Each goes through Python."""


@np.errstate(all="ignore")
def lbfgs(problem: Problem, goal: Goal) -> Attempt:
    """With its default memory of ten pairs, and none of its own tests for stopping."""
    attempt = Attempt(problem, goal._replace(max_steps=min(goal.max_steps, MOST_STEPS)))
    f, rows = problem.objective, [_row(problem, 0, 0, problem.x0, problem.Delta, problem.g0)]
    calls, norm = 0, np.nan

    def gap_and_gradient(x: Array) -> tuple[float, Array]:
        nonlocal calls, norm
        g = np.empty_like(x)
        f.gradient(x, problem.parameters, g)
        gap = f.value(x, problem.parameters) - problem.f_star
        calls, norm = calls + 1, float(np.linalg.norm(g))
        # Its line search gives up at NaN, but backs away from a high value.
        return (gap, g) if np.isfinite(gap + norm) else (2 * problem.Delta, np.zeros_like(x))

    def read(intermediate_result: Any) -> None:
        at = intermediate_result
        if not np.isfinite(at.x).all():  # Once the gap underflows, its next step can be 0/0.
            raise StopIteration
        rows.append(_row(problem, len(rows), calls, at.x, at.fun, norm))
        attempt.read(_block(rows[-2:]), _calls)
        if attempt.stop:
            raise StopIteration

    limits = {"ftol": 0, "gtol": 0, "maxiter": 3 * MOST_STEPS, "maxfun": 100 * MOST_STEPS}
    scipy.optimize.minimize(
        gap_and_gradient, problem.x0, jac=True, method="L-BFGS-B", callback=read, options=limits
    )
    if not attempt.stop:
        attempt.read(_block(rows[-1:]), _calls)
        attempt.rests()
    return attempt


def _row(problem: Problem, t: int, calls: int, x: Array, gap: float, norm: float) -> dict[str, Any]:
    distance = np.linalg.norm(x - problem.centre)
    return {"t": t, "calls": calls, "gap": gap, "grad_norm": norm, "distance": distance}


def _block(rows: list[dict[str, Any]]) -> Block:
    columns = {name: np.array([row[name] for row in rows], float) for name in rows[0]}
    return Block(columns, np.empty(0), sound=True)


def _calls(row: Mapping[str, float]) -> Calls:
    return Calls(int(row["calls"]), int(row["calls"]))
