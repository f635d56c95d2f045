"""What the study's searches for the worst function share."""

from dataclasses import replace
from typing import Any

from gensmooth.attacking.evolution import Budget
from gensmooth.attacking.examine import Finding, examine
from gensmooth.attacking.limits import FunctionClass
from gensmooth.attacking.request import only_at
from gensmooth.attacking.search import Search
from gensmooth.attacking.target import Target
from gensmooth.attacking.trials import LAST
from gensmooth.core.arrays import Array
from gensmooth.core.problem import Problem
from gensmooth.verify.statement import Constants

TIGHTENED_TO = 0.9
"""The share of what was found at which the control's bound lies."""


def budget_of(generations: int) -> Budget:
    return Budget(48, 12, generations, patience=8, rounds=1, work=1e7)


def share_to_four_digits(row: dict[str, Any]) -> float:
    """Of horizons with the same share, the shortest is taken, whatever the last digits are."""
    return round(row["share"], 4)


def the_bound_at_T(target: Target, search: Search) -> dict[str, Finding]:
    worst = search.worst(LAST)
    assert worst is not None, "every run of these theorems means something"
    return {LAST: examine(target, LAST, worst)}


def control(
    target: Target, space: FunctionClass, share: float, seed: int, budget: Budget
) -> dict[str, Any]:
    """A new search, with another seed, against a bound that is known to be false at T."""
    stated, factor = target.theorem.parts.bound, TIGHTENED_TO * share

    def bound(problem: Problem, c: Constants, T: Array) -> Array:
        return factor * stated(problem, c, T)

    false = only_at(target.theorem.but(bound=bound, claims=None), target.steps)
    target = replace(target, theorem=false)
    found = the_bound_at_T(target, Search(target, space, seed + 1, budget))[LAST]
    return {"factor": factor, "ratio": found.ratio, "caught": found.counterexample is not None}
