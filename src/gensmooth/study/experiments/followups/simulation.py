"""The runs of the theorems that are not the original's, in three parts."""

import math
from dataclasses import astuple, replace
from typing import Any

import numpy as np

from gensmooth.attacking.cases import outcome_of, worst_cases
from gensmooth.attacking.evolution import Budget
from gensmooth.attacking.function_class import FunctionClass
from gensmooth.attacking.scoring import BOUND_AT_T, Target, target_of
from gensmooth.attacking.search import Search
from gensmooth.core.smoothness import Ell
from gensmooth.engine.driver import Stop, calls_made
from gensmooth.problems.catalogue import steepest_plane
from gensmooth.problems.hard import Adversary
from gensmooth.study import searches
from gensmooth.study.shards import Shard, json_shard
from gensmooth.theorems.later import tyurin_nonconvex
from gensmooth.theorems.li import convex_gd, lower_bound, nonconvex_gd
from gensmooth.verify.checks import judge
from gensmooth.verify.loading import built_in
from gensmooth.verify.runs import Run, verify
from gensmooth.verify.statement import ORIGINAL, Statement

CLASSES = [{"convex": True, "R": 5.0}, {"convex": False, "Delta": 1.0}]
"""The limits of the search, with one job for each."""
_SIZES = [3.0, 1.0, 0.3, 0.1, 0.03, 0.01]
"""A bracket limits R, or Δ, to the first of these at which the bound is finite."""
_UNSETTLED = "vankov_accelerated"
"""Against its line search, seeds agree to one digit only. So no more are shown, or sought."""
_MU = 0.1
_STEPS_OF_THE_ADVERSARY = 8


def _later() -> list[Statement]:
    return [t for t in built_in() if t.labels["source"] != ORIGINAL and t.kind == "deterministic"]


def attack(
    span: range, seed: int, horizons: list[int], short_horizon: int, generations: int, restarts: int
) -> Shard:
    """Search against the theorems of one of `CLASSES`, with ℓ(u) = 1 + u.

    At `horizons` the search is in one variable. Each claim has a search of its own at the middle
    one, and another in several variables.
    """
    limits: dict[str, Any] = CLASSES[span[0]]
    budget = searches.budget_of(generations, restarts)
    attacks: dict[str, dict[str, Any]] = {}
    for theorem in _later():
        hypotheses = theorem.parts.HYPOTHESES
        if ("convex" in hypotheses) != limits["convex"]:
            continue
        space = FunctionClass(Ell(1, 1, 1), mu=_MU * ("strongly_convex" in hypotheses), **limits)
        shares: list[dict[str, Any]] = []
        for T in horizons:
            target = target_of(theorem, space, T)
            search = Search(target, space, seed, budget, variables=1)
            worst = worst_cases(search, every_claim=horizons[len(horizons) // 2] == T)
            outcome = astuple(outcome_of(worst))
            shares.append({"T": T, "share": worst[BOUND_AT_T].ratio, "outcome": outcome})
        closest = max(shares, key=searches.share_to_four_digits)
        target = target_of(theorem, space, closest["T"])
        tightened = searches.control(target, space, closest["share"], seed, budget, variables=1)
        attacks[theorem.name] = {"limits": limits, "shares": shares, "control": tightened}
        attacks[theorem.name] |= {key: closest[key] for key in ("T", "share")}
        short = target_of(theorem, space, short_horizon)
        attacks[theorem.name] |= {
            "several_variables": searches.every_claim(short, space, seed, budget),
            "bracket": _bracket(theorem, space, short_horizon, seed, budget),
        }
    return json_shard(attacks)


@np.errstate(all="ignore")
def _bracket(
    theorem: Statement, space: FunctionClass, T: int, seed: int, budget: Budget
) -> dict[str, Any] | None:
    """Bracket the share of the bound at the limits, for the class and for the constant ℓ(0).

    It is None if the bound is not yet finite at T.
    """
    limit = "R" if space.convex else "Delta"
    for size in _SIZES:
        space = replace(space, R=size) if space.convex else replace(space, Delta=size)
        target = target_of(theorem, space, T)
        if (bound := searches.bound_at_the_limits(target, space)) < math.inf:
            break
    else:
        return None
    constant = replace(space, ell=Ell(float(space.ell(0.0))))
    on_a_line = searches.in_one_variable(target, space, seed, budget) / bound
    several = _share(target, space, seed, budget)
    return {
        "limit": {limit: size},
        "bound": bound,
        "one_variable": {"lower": searches.round_down(on_a_line), "found": on_a_line},
        "several": several,
        "constant_ell": _share(target_of(theorem, constant, T), constant, seed, budget),
        "control": searches.control(target, space, several["lower"], seed, budget),
    }


def _share(target: Target, space: FunctionClass, seed: int, budget: Budget) -> dict[str, float]:
    """Bracket the worst measure, in units of the bound at the limits."""
    bound = searches.bound_at_the_limits(target, space)
    if target.theorem.name != _UNSETTLED:
        return searches.bracket_row(target, space, seed, budget, bound)
    budget = budget._replace(restarts=math.ceil(budget.restarts / 3))
    ends = searches.bracket_row(target, space, seed, budget, bound)
    return ends | {"lower": searches.round_down(ends["found"], digits=1)}


@np.errstate(all="ignore")
def distance(_: range, eps: float, distances: list[float], max_steps: int) -> Shard:
    """Run each theorem on the steepest function, from ever farther, until the budget ends a run."""
    rows, labels = [], {}
    for theorem in [Statement.of(convex_gd), Statement.of(nonconvex_gd), *_later()]:
        labels[theorem.name] = theorem.labels
        for problem in map(steepest_plane, distances):
            if any(check.failures for check in theorem.hypotheses(problem)):
                break
            aimed = theorem.aimed_at(problem, eps)
            run = verify(aimed, problem, [eps], max_steps)
            method = aimed.method(problem, run.constants)
            calls = calls_made(method, run.trajectory.last).gradient
            head = {"theorem": theorem.name, "R": problem.R, "gradient_calls": calls}
            rows.append(head | _row(run, eps))
            if run.trajectory.stop is not Stop.REACHED:
                break
    return json_shard({"rows": rows, "labels": labels})


@np.errstate(all="ignore")
def hard(_: range, K: list[float], max_steps: int) -> Shard:
    """Run Tyurin's step size on the adversary's answers to several constant step sizes.

    The first is the answer to the best constant step size, which runs beside it.
    """
    rows, theorem = [], Statement.of(tyurin_nonconvex)
    for gap in K:
        adversary = Adversary(L0=16, L2=1, G0=2, F0=gap)
        best = adversary.best_step
        etas = np.geomspace(best, 1 / adversary.L0, _STEPS_OF_THE_ADVERSARY)
        answers = [adversary.against(eta) for eta in etas]
        stop, steps = lower_bound.follow(answers[0], best, max_steps)
        for eta, answer in zip(etas, answers, strict=True):
            run = verify(theorem, answer.problem, [1.0], max_steps)
            constant = steps if stop is Stop.REACHED else math.nan
            rows.append({"K": gap, "against": eta, "best_constant_step": constant} | _row(run, 1.0))
    return json_shard(rows)


def _row(run: Run, eps: float) -> dict[str, Any]:
    return {
        "steps": run.trajectory.hits.get(eps, math.nan),
        "promised": run.theorem.steps_promised(run.problem, run.constants, eps),
        "outcome": astuple(judge("", run.hypotheses.values(), run.checks.values())),
    }
