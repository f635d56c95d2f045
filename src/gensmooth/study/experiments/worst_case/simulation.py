"""The searches for the worst function, for one theorem in each job, and their baselines.

The baselines are the classical worst cases: Huber's function and a quadratic. Their curvature is at
most ℓ(0), so they are in the class, and what they reach of a bound says nothing about ℓ-smoothness.
"""

import math
from dataclasses import astuple, replace
from functools import cache
from typing import Any

import numpy as np
import sympy as sp
from scipy.optimize import minimize_scalar

from gensmooth.attacking.cases import (
    WorstCase,
    least_breaking_step,
    outcome_of,
    worst_cases,
)
from gensmooth.attacking.description import curve_table
from gensmooth.attacking.evolution import Budget
from gensmooth.attacking.function_class import FunctionClass
from gensmooth.attacking.scoring import BOUND_AT_T, Target, only_at, target_of
from gensmooth.attacking.search import Search
from gensmooth.core.arrays import Array
from gensmooth.core.problem import Problem
from gensmooth.core.records import strict_json
from gensmooth.core.smoothness import Ell
from gensmooth.problems.formula import Formula
from gensmooth.study.shards import Shard, json_shard
from gensmooth.theorems.li import convex_gd, nag, nonconvex_gd, strongly_convex_gd
from gensmooth.verify.runs import verify
from gensmooth.verify.statement import Constants, Statement

TIGHTENED_TO = 0.9
"""The share of what was found at which the control's bound lies."""


LIMITS: dict[Any, dict[str, Any]] = {
    convex_gd: {"convex": True, "R": 5.0, "g0": 10.0},
    strongly_convex_gd: {"convex": True, "R": 5.0, "g0": 10.0, "mu": 0.1},
    nag: {"convex": True, "R": 1.0},
    nonconvex_gd: {"convex": False, "Delta": 1.0},
}
"""The limits on the start in the class of each theorem, with one job for each."""
_KNEES = np.linspace(-6, 0, 13)
"""As powers of ten, in units of the start's distance."""


def attack(
    span: range, seed: int, rho: list[float], horizons: list[int], generations: int
) -> Shard:
    """Search against one theorem at each ρ and T.

    The control, the baselines and the larger step sizes take the ρ nearest 1.
    """
    module, limits = list(LIMITS.items())[span[0]]
    theorem, budget = Statement.of(module), budget_of(generations)
    spaces = {r: FunctionClass(Ell(1, 1, r), **limits) for r in rho}
    if "sub_quadratic" in module.HYPOTHESES:
        spaces = {r: space for r, space in spaces.items() if space.ell.sub_quadratic}
    shares, functions = [], []
    for r, space in spaces.items():
        for T in horizons:
            target = target_of(theorem, space, T)
            search = Search(target, space, seed, budget, variables=1)
            # `verify` checks every claim on each function. Each claim has a search of its own once.
            worst = worst_cases(search, every_claim=horizons[0] == T)
            shares.append({"rho": r, "T": T, **_row(worst), "functions": search.tried})
            if horizons[0] == T:
                functions += [{"rho": r, **row} for row in _curve(worst[BOUND_AT_T].run.problem)]
    usual = min(spaces, key=lambda r: abs(r - 1))
    closest = max((row for row in shares if row["rho"] == usual), key=share_to_four_digits)
    at_closest = target_of(theorem, spaces[usual], closest["T"])
    short = replace(at_closest, steps=horizons[0])
    claims = Search(short, spaces[usual], seed, budget).claims()
    result = {
        "name": theorem.name,
        "theorem": theorem.number,
        "title": theorem.labels["title"],
        "limits": limits,
        **{key: closest[key] for key in ("rho", "T", "share", "eta")},
        "classical": classical_shares(at_closest, spaces[usual]),
        "control": control(at_closest, spaces[usual], closest["share"], seed, budget),
        "breaks_at": {
            c: least_breaking_step(short, spaces[usual], c, seed, budget) for c in claims
        },
        "shares": shares,
        "functions": functions,
    }
    return json_shard(strict_json(result))


def _row(worst: dict[str, WorstCase]) -> dict[str, Any]:
    """Return the share that the worst function reaches, and the facts of its start."""
    run = worst[BOUND_AT_T].run
    return {
        "share": worst[BOUND_AT_T].ratio,
        "eta": run.constants.eta,
        **{name: getattr(run.problem, name) for name in ("R", "g0", "Delta")},
        "gap_closed": 1 - run.trajectory.last["gap"] / run.problem.Delta,
        "outcome": astuple(outcome_of(worst)),
    }


def _curve(problem: Problem) -> list[dict[str, float]]:
    """Return a function's graph from its minimiser to its start, which is put on the right."""
    x0, x_star = problem.x0[0], problem.centre[0]
    curve, side = curve_table(problem, min(x0, x_star), max(x0, x_star)), np.sign(x0 - x_star)
    curve = curve.assign(x=side * (curve["x"] - x_star), gradient=side * curve["gradient"])
    return list(curve[["x", "f", "gradient"]].sort_values("x").to_dict("records"))


def budget_of(generations: int) -> Budget:
    """Return the budget of one of the study's searches."""
    return Budget(48, 12, generations, patience=8, rounds=1, work=1e7, restarts=8)


def share_to_four_digits(row: dict[str, Any]) -> float:
    """Return a row's share, rounded so that the shortest of tied horizons is always taken."""
    return round(row["share"], 4)


def control(
    target: Target, space: FunctionClass, share: float, seed: int, budget: Budget
) -> dict[str, Any]:
    """Search again, with another seed, against a bound that is known to be false at T."""
    stated, factor = target.theorem.parts.bound, TIGHTENED_TO * share

    def bound(problem: Problem, c: Constants, T: Array) -> Array:
        return factor * stated(problem, c, T)

    false = only_at(target.theorem.but(bound=bound, claims=None), target.steps)
    target = replace(target, theorem=false)
    worst = worst_cases(Search(target, space, seed + 1, budget, 1), False)[BOUND_AT_T]
    return {"factor": factor, "ratio": worst.ratio, "caught": worst.counterexample is not None}


@cache
def _formula() -> Formula:
    x, knee, curvature, mu = sp.symbols("x knee curvature mu", real=True)
    corner = sp.Piecewise((x**2 / 2, abs(x) <= knee), (knee * abs(x) - knee**2 / 2, True))
    return Formula(mu * x**2 / 2 + (curvature - mu) * corner, [x], [knee, curvature, mu])


def huber(space: FunctionClass, knee: float) -> Problem:
    """Return Huber's function, whose f″ is ℓ(0) up to `knee` times x₀, and μ beyond.

    The start is the farthest at which the quadratic ℓ(0)x²/2 keeps the limits of the class.
    """
    L = float(space.ell(0.0))
    x0 = min(space.R, space.g0 / L, math.sqrt(2 * space.Delta / L))
    return Problem(
        "huber", _formula(), np.array([x0]), space.ell, 0.0, np.zeros(1),
        convex=True, mu=space.mu, parameters=np.array([knee * x0, L, space.mu]),
    )  # fmt: skip


def classical_shares(target: Target, space: FunctionClass) -> dict[str, float]:
    """Return the share of the bound at T that the worst Huber's function and a quadratic reach."""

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
