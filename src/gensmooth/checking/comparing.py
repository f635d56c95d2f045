"""The comparison of methods, on a user's function."""

from collections.abc import Iterable
from dataclasses import replace

from gensmooth.checking.basis import problem_for
from gensmooth.checking.facts import Diagnosis
from gensmooth.checking.request import Claims
from gensmooth.verify.attempts import Goal
from gensmooth.verify.comparison import STARTS, Comparison, guaranteed
from gensmooth.verify.hypotheses import NAMES
from gensmooth.verify.statement import Statement
from gensmooth.verify.trajectory import rounding_floor

MOST_VARIABLES = 200
"""A rotation is a dense matrix."""
_SHARE_OF_A_RUN, _SHARE_OF_A_TRIAL = 5, 100
"""Each gets the budget of one run of `check`, divided by this."""


def comparison(
    found: Diagnosis,
    settings: Claims,
    theorems: Iterable[Statement],
    most_steps: tuple[float, float] = (float("inf"), float("inf")),
    starts: int = STARTS,
) -> Comparison | str:
    """Or why there is none. `most_steps` caps the budgets of a run and of a trial."""
    if (problem := problem_for(found, NAMES)) is None:
        return found.obstacle
    problem, eps = replace(problem, name=getattr(settings, "name", "f")), settings.eps
    has_a_gap = problem.convex and problem.x_star is not None and found.f_star_is_exact
    accuracy, at_start = ("gap", problem.Delta) if has_a_gap else ("grad_norm", problem.g0)
    if at_start <= eps:
        return "the start already meets ε"
    if eps < rounding_floor(problem, accuracy):
        return "ε is at rounding level"
    steps, trial_steps = (
        int(min(most, settings.max_steps or 1 + found.affordable_steps // share))
        for most, share in zip(most_steps, (_SHARE_OF_A_RUN, _SHARE_OF_A_TRIAL), strict=True)
    )
    goal = Goal(accuracy, [eps], steps)
    proved = [t for t in theorems if t.kind == "deterministic" and not t.conjecture]
    methods = guaranteed(proved, problem, goal)
    return Comparison(problem, goal, methods, trial_steps, starts, settings.seed)
