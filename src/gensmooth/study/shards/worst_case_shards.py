"""The searches behind the `worst_case` experiment, for one theorem in each job."""

from dataclasses import astuple, replace
from typing import Any

import numpy as np

from gensmooth.attacking.description import curve_table
from gensmooth.attacking.examine import Finding, findings, outcome_of
from gensmooth.attacking.limits import FunctionClass
from gensmooth.attacking.request import target_of
from gensmooth.attacking.search import Search
from gensmooth.attacking.steps import least_breaking_step
from gensmooth.attacking.trials import LAST
from gensmooth.core.arrays import Array
from gensmooth.core.problem import Problem
from gensmooth.core.records import strict_json
from gensmooth.core.smoothness import Ell
from gensmooth.study.analysis.attacks import (
    budget_of,
    control,
    share_to_four_digits,
    the_bound_at_T,
)
from gensmooth.study.analysis.classical import classical_shares
from gensmooth.study.shards.files import as_text
from gensmooth.theorems.li import convex_gd, nag, nonconvex_gd, strongly_convex_gd
from gensmooth.verify.statement import Statement

LIMITS: dict[Any, dict[str, Any]] = {
    convex_gd: {"convex": True, "R": 5.0, "g0": 10.0},
    strongly_convex_gd: {"convex": True, "R": 5.0, "g0": 10.0, "mu": 0.1},
    nag: {"convex": True, "R": 1.0},
    nonconvex_gd: {"convex": False, "Delta": 1.0},
}


def attack(
    span: range, seed: int, rho: list[float], horizons: list[int], generations: int
) -> dict[str, Array]:
    """Search against one theorem. The control, baselines and longer steps take the ρ nearest 1."""
    module, limits = list(LIMITS.items())[span[0]]
    theorem, budget = Statement.of(module), budget_of(generations)
    spaces = {r: FunctionClass(Ell(1, 1, r), **limits) for r in rho}
    if "sub_quadratic" in module.HYPOTHESES:
        spaces = {r: space for r, space in spaces.items() if space.ell.sub_quadratic}
    shares, functions = [], []
    for r, space in spaces.items():
        for T in horizons:
            target = target_of(theorem, space, T)
            search = Search(target, space, seed, budget)
            # `verify` checks every claim on each function. Each claim has a search of its own once.
            found = findings(target, search) if horizons[0] == T else the_bound_at_T(target, search)
            shares.append({"rho": r, "T": T, **_row(found), "functions": search.tried})
            if horizons[0] == T:
                functions += [{"rho": r, **row} for row in _curve(found[LAST].run.problem)]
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
    return as_text(strict_json(result))


def _row(found: dict[str, Finding]) -> dict[str, Any]:
    run = found[LAST].run
    return {
        "share": found[LAST].ratio,
        "eta": run.constants.eta,
        **{name: getattr(run.problem, name) for name in ("R", "g0", "Delta")},
        "gap_closed": 1 - run.trajectory.last["gap"] / run.problem.Delta,
        "outcome": astuple(outcome_of(found)),
    }


def _curve(problem: Problem) -> list[dict[str, float]]:
    """From the minimiser to the start, which is drawn on the right."""
    x0, x_star = problem.x0[0], problem.centre[0]
    curve, side = curve_table(problem, min(x0, x_star), max(x0, x_star)), np.sign(x0 - x_star)
    curve = curve.assign(x=side * (curve["x"] - x_star), gradient=side * curve["gradient"])
    return list(curve[["x", "f", "gradient"]].sort_values("x").to_dict("records"))
