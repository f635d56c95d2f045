"""The searches for the worst function, for one theorem in each job, and their baselines.

At long horizons the baselines are the classical worst cases: Huber's function and a quadratic.
Their curvature is at most ℓ(0), so they are in the class, and what they reach of a bound says
nothing about ℓ-smoothness. Those of a bracket are the exact worst cases for the constants ℓ(0) and
ℓ(g₀), where g₀ is at its limit.
"""

import math
from dataclasses import astuple, replace
from functools import cache
from typing import Any

import numpy as np
import sympy as sp
from scipy.optimize import minimize_scalar

from gensmooth.attacking.cases import WorstCase, least_breaking_step, outcome_of, worst_cases
from gensmooth.attacking.description import curve_table
from gensmooth.attacking.evolution import Budget
from gensmooth.attacking.function_class import FunctionClass
from gensmooth.attacking.proof.branching import prove
from gensmooth.attacking.proof.recognition import question_of
from gensmooth.attacking.scoring import BOUND_AT_T, Target, target_of
from gensmooth.attacking.search import Search
from gensmooth.core.problem import Problem
from gensmooth.core.records import strict_json
from gensmooth.core.smoothness import Ell
from gensmooth.problems.formula import Formula
from gensmooth.study import searches
from gensmooth.study.shards import Shard, json_shard
from gensmooth.theorems.li import convex_gd, nag, nonconvex_gd, strongly_convex_gd
from gensmooth.verify.runs import verify
from gensmooth.verify.statement import Statement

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
    span: range,
    seed: int,
    rho: list[float],
    horizons: list[int],
    short_horizons: list[int],
    generations: int,
    restarts: int,
) -> Shard:
    """Search against one theorem at each ρ and T, in one variable, and at short horizons in any.

    The latter, the control, the baselines and the larger step sizes take the ρ nearest 1.
    """
    module, limits = list(LIMITS.items())[span[0]]
    theorem, budget = Statement.of(module), searches.budget_of(generations, restarts)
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
    at_usual = [row for row in shares if row["rho"] == usual]
    closest = max(at_usual, key=searches.share_to_four_digits)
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
        "control": searches.control(at_closest, spaces[usual], closest["share"], seed, budget, 1),
        "breaks_at": {
            c: least_breaking_step(short, spaces[usual], c, seed, budget) for c in claims
        },
        "shares": shares,
        "functions": functions,
        **_in_any_dimension(theorem, spaces[usual], short_horizons, seed, budget),
    }
    return json_shard(strict_json(result))


def _in_any_dimension(
    theorem: Statement, space: FunctionClass, horizons: list[int], seed: int, budget: Budget
) -> dict[str, Any]:
    """Return the bracket at each horizon. At the middle one, attack a false bound, and each claim.

    NAG hardly moves at its theorem's step size, so it also takes the step and limits of 4.2.
    """
    targets = [target_of(theorem, space, T) for T in horizons]
    rows = [_bracket(target, space, seed, budget) | {"step_of": theorem.name} for target in targets]
    if theorem.parts is nag:
        of_gd = FunctionClass(space.ell, **LIMITS[convex_gd])
        eta = target_of(Statement.of(convex_gd), of_gd, 1).eta
        for T in horizons:
            longer = replace(target_of(theorem, space, T), eta=eta)
            longer = replace(longer, limits=(of_gd.R, of_gd.g0, of_gd.Delta))
            row = _bracket(longer, of_gd, seed, budget)
            rows.append(row | {"step_of": "convex_gd", "bound": math.nan})
    target, row = targets[middle := (len(horizons) - 1) // 2], rows[middle]
    tightened = searches.control(target, space, row["found"] / row["bound"], seed, budget)
    several = searches.every_claim(target, space, seed, budget) | {"control": tightened}
    return {"brackets": rows, "several_variables": several}


def _bracket(target: Target, space: FunctionClass, seed: int, budget: Budget) -> dict[str, Any]:
    """Return a bracket, with the worst in one variable, both baselines and the bound."""
    return {
        "T": target.steps,
        "eta": target.eta,
        **searches.bracket_row(target, space, seed, budget),
        "one_variable": searches.in_one_variable(target, space, seed, budget),
        "least_ell": at_a_constant_ell(target, space, 0.0),
        "largest_ell": at_a_constant_ell(target, space, space.limits["g0"]),
        "bound": searches.bound_at_the_limits(target, space),
    }


def at_a_constant_ell(target: Target, space: FunctionClass, norm: float) -> float:
    """Return the exact worst measure for the constant ℓ(norm), at the same step size and limits."""
    R, g0, Delta = (space.limits[name] for name in ("R", "g0", "Delta"))
    constant = FunctionClass(Ell(float(space.ell(norm))), space.convex, space.mu, R, g0, Delta)
    question = question_of(target, constant, None, None)
    return math.nan if isinstance(question, str) else prove(question).upper or math.nan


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
