"""The searches for the worst function that `worst_case` and `followups` share.

The *share* is the part of a theorem's bound that a function reaches. A *bracket* encloses the worst
measure at T, over every start within the limits and in any number of variables: its lower end is
reached by a function, and its upper end is proved. A *control* is a search against a false bound.
"""

from dataclasses import astuple, replace
from typing import Any

import numpy as np

from gensmooth.attacking.bracket import bracket
from gensmooth.attacking.cases import outcome_of, worst_cases
from gensmooth.attacking.evolution import Budget
from gensmooth.attacking.function_class import FunctionClass
from gensmooth.attacking.proof.recognition import question_of
from gensmooth.attacking.scoring import BOUND_AT_T, Target, only_at
from gensmooth.attacking.search import Search
from gensmooth.checking.facts import round_up
from gensmooth.core.arrays import Array
from gensmooth.core.problem import Problem
from gensmooth.verify.statement import Constants

TIGHTENED_TO = 0.9
"""The share of what was found at which the control's bound lies."""
WIDTHS = (1.02, 1.5)
"""The ratios of a bracket's ends that are shown. Where branching stops depends on the processor, so
the upper end is the least of these multiples of the lower end that the proof reaches."""


def budget_of(generations: int, restarts: int = 1) -> Budget:
    """Return the budget of one of the study's searches."""
    return Budget(48, 12, generations, patience=8, rounds=1, work=1e7, restarts=restarts)


def share_to_four_digits(row: dict[str, Any]) -> float:
    """Return a row's share, rounded so that the shortest of tied horizons is always taken."""
    return round(row["share"], 4)


def round_down(value: float, digits: int = 3) -> float:
    """Round a lower end down. An exact ½ gives 0.499, whatever its last bit."""
    return -round_up(-value * (1 - 1e-9), digits) + 0.0


def width_of(ratio: float) -> float:
    """Return the least of `WIDTHS` that is at least this ratio, or else NaN."""
    return next((width for width in WIDTHS if ratio <= width), np.nan)


def bound_at_the_limits(target: Target, space: FunctionClass) -> float:
    """Return the theorem's bound at T, for the largest R, g₀ and Δ of the class."""
    start, T = space.stand_in(), np.array([float(target.steps)])
    return float(target.theorem.bound(start, target.constants(start), T)[0])


def bracket_row(
    target: Target, space: FunctionClass, seed: int, budget: Budget, unit: float = 1.0
) -> dict[str, float]:
    """Bracket the worst measure at T, in multiples of `unit`. An end with no proof is NaN.

    `found` and `proved` are the two ends in full, and `lower` and `upper` those that are shown.
    """
    target = replace(target, has_bound=False)
    question = question_of(target, space, None, None)
    _, found, proof = bracket(Search(target, space, seed, budget), question, every_claim=False)
    found, proved = found / unit, (proof.upper or np.nan) / unit
    is_exact = not isinstance(question, str) and question.is_one_programme
    upper = proved if is_exact else found * width_of(proved / found if found else np.nan)
    return {"lower": round_down(found), "upper": round_up(upper), "found": found, "proved": proved}


def in_one_variable(target: Target, space: FunctionClass, seed: int, budget: Budget) -> float:
    """Return the worst measure at T that is found in one variable."""
    search = Search(replace(target, has_bound=False), space, seed, budget, variables=1)
    return worst_cases(search, every_claim=False)[BOUND_AT_T].measured


def every_claim(target: Target, space: FunctionClass, seed: int, budget: Budget) -> dict[str, Any]:
    """Search against each claim in several variables, over the first two steps.

    The budget is small, since a claim that is all but attained uses up whatever it is given.
    """
    restarts, target = min(budget.restarts, 3), replace(target, steps=min(target.steps, 2))
    budget = budget._replace(generations=restarts, work=2e5 * restarts**2, restarts=restarts)
    cases = worst_cases(Search(target, space, seed, budget))
    return {"T": target.steps, "outcome": astuple(outcome_of(cases))}


def control(
    target: Target,
    space: FunctionClass,
    share: float,
    seed: int,
    budget: Budget,
    variables: int | None = None,
) -> dict[str, Any]:
    """Search again, with another seed, until it breaks a bound that is known to be false at T."""
    stated, factor = target.theorem.parts.bound, TIGHTENED_TO * share

    def bound(problem: Problem, c: Constants, T: Array) -> Array:
        return factor * stated(problem, c, T)

    false = only_at(target.theorem.but(bound=bound, claims=None), target.steps)
    target, budget = replace(target, theorem=false), budget._replace(enough=1.01)
    worst = worst_cases(Search(target, space, seed + 1, budget, variables), False)[BOUND_AT_T]
    return {"factor": factor, "caught": worst.counterexample is not None}
