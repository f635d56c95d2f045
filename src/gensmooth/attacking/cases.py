"""The worst case for each goal of a search, and the verdict that they give.

A *case* is the worst function that the search finds for one goal, run through `verify`, and through
mpmath if a claim fails on it.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gensmooth.attacking.confirmation import Counterexample, confirm, first_failure, is_undefined
from gensmooth.attacking.evolution import Budget
from gensmooth.attacking.function_class import FunctionClass
from gensmooth.attacking.interpolation import Answers
from gensmooth.attacking.scoring import BOUND_AT_T, MARGIN, Target
from gensmooth.attacking.search import Search, WorstFunction
from gensmooth.core.errors import InputError
from gensmooth.core.verdicts import Outcome, Verdict
from gensmooth.engine.driver import Stop
from gensmooth.verify.checks import judge
from gensmooth.verify.runs import Run, verify

_STEP_PRECISION = 1e-3
_LONGEST_STEP = 4.0
"""In units of 1/ℓ(0). At half of that, GD no longer converges on a quadratic."""


class WorstCase(NamedTuple):
    """The run on the worst function for one goal, with its counterexample if it has one."""

    run: Run
    measured: float
    """The theorem's measure after the last step. It is infinite if the run overflows before."""
    bound: float
    counterexample: Counterexample | None = None
    doubt: str = ""
    """Why a failure in float64 is no counterexample."""
    restarts: tuple[float, ...] = ()
    """The score that each restart of the search reached."""

    @property
    @np.errstate(all="ignore")
    def ratio(self) -> float:
        """The measure over the bound, after the last step."""
        return float(np.float64(self.measured) / self.bound) if self.bound >= 0 else np.nan


@np.errstate(all="ignore")
def worst_cases(
    search: Search,
    every_claim: bool = True,
    witness: Answers | None = None,
    ceiling: float = np.inf,
) -> dict[str, WorstCase]:
    """Find the worst case for each goal: first the bound at T, then each claim at every step.

    The `witness` and the `ceiling` of a proof go to the first search.
    """
    target = search.target
    if (last := search.worst(BOUND_AT_T, None, witness, ceiling)) is None:
        # The bound may break before the rule goes wrong.
        earlier = search.worst("bound") if target.has_bound else None
        if earlier and (case := run_and_confirm(target, "bound", earlier)).counterexample:
            return {BOUND_AT_T: case}
        example = verify(target.theorem, search.probes[0], [], target.steps, eta=target.eta)
        why = example.trajectory.fault() or "the bound is not a number"
        raise InputError(f"no run means anything at T = {target.steps:,}. On one function, {why}")
    cases = {BOUND_AT_T: run_and_confirm(target, BOUND_AT_T, last)}
    settled = cases[BOUND_AT_T].counterexample or not (target.has_bound and target.at_every_step)
    failures = cases[BOUND_AT_T].run.failures
    for claim in search.claims() if every_claim else []:
        if claim == "bound" and settled:
            continue
        # The worst function for the bound may break this claim too.
        if claim in failures and (case := run_and_confirm(target, claim, last)).counterexample:
            cases[claim] = case
        elif worst := search.worst(claim, last):
            cases[claim] = run_and_confirm(target, claim, worst)
    return cases


def run_and_confirm(target: Target, goal: str, worst: WorstFunction) -> WorstCase:
    """Check every claim on a function that was found, and confirm a failure of the goal."""
    problem, claim, at_T = worst.problem, claim_of(goal), goal == BOUND_AT_T
    run = verify(target.theorem, problem, [], target.steps, eta=target.eta)
    is_cut_short = run.trajectory.stop is Stop.INVALID_STEP
    measured = np.nan if is_cut_short else float(run.trajectory.last["measured"])
    [bound] = target.theorem.bound(problem, run.constants, np.array([float(target.steps)]))
    case = WorstCase(run, measured, float(bound), restarts=worst.restarts)
    # A run that overflows before T breaks a bound that is claimed at T alone.
    fails = claim in run.failures or (at_T and run.trajectory.stop is Stop.NOT_FINITE)
    if not (fails and target.has_bound) or (at_T and not worst.score > 1 + MARGIN):
        return case
    steps = target.steps if at_T else first_failure(target, problem, claim)
    if steps is None:
        # Unless a side is NaN, it fails by less than the margin, or where the numbers underflow.
        if (undefined := first_failure(target, problem, claim, is_undefined)) is None:
            return case
        return case._replace(doubt=f"a side of it is not a number at step {undefined:,}")
    again = confirm(target, problem, claim, steps, last=at_T)
    if at_T and again.measured is not None:
        measured = again.measured
    return case._replace(measured=measured, counterexample=again.counterexample, doubt=again.doubt)


def claim_of(goal: str) -> str:
    """Return the name of the claim that a goal attacks."""
    return "bound" if goal == BOUND_AT_T else goal


def case_to_show(cases: dict[str, WorstCase]) -> WorstCase:
    """Return the first case with a counterexample, or else the worst for the bound at T."""
    return next((case for case in cases.values() if case.counterexample), cases[BOUND_AT_T])


def outcome_of(cases: dict[str, WorstCase], bound_is_proved: bool = False) -> Outcome:
    """Return the verdict. A violation takes mpmath's confirmation, and `holds` takes a proof."""
    shown = case_to_show(cases)
    unmet = judge("", shown.run.hypotheses.values(), [])
    if failure := shown.counterexample:
        return Outcome(Verdict.VIOLATED, f"{failure.claim} fails at step {failure.step}")
    if unmet.verdict is Verdict.NOT_APPLICABLE:
        return unmet
    if bound_is_proved and not hasattr(shown.run.theorem.parts, "claims"):
        return Outcome(Verdict.HOLDS)
    if doubts := [f"{goal}: {case.doubt}" for goal, case in cases.items() if case.doubt]:
        return Outcome(Verdict.INCONCLUSIVE, "; ".join(doubts))
    if len(cases) == 1 and cases[BOUND_AT_T].bound == np.inf:
        return Outcome(Verdict.INCONCLUSIVE, "there is no finite bound to check")
    reason = "the bound is proved, and the other claims are not" if bound_is_proved else ""
    return Outcome(Verdict.UNBROKEN, reason)


def least_breaking_step(
    target: Target, space: FunctionClass, claim: str, seed: int, budget: Budget
) -> float | None:
    """Find the least step size at which a claim breaks in one variable, by bisection.

    mpmath confirms a counterexample at the result. A search can miss one at a shorter step, so the
    true least step size may be shorter.
    """
    assert target.eta is not None
    short, long = target.eta, _LONGEST_STEP / float(space.ell(0.0))
    least: float | None = None
    hint: WorstFunction | None = None
    eta, budget = long, budget._replace(enough=1 + 100 * MARGIN)
    while long > short * (1 + _STEP_PRECISION):
        at_eta = replace(target, eta=eta)
        worst = Search(at_eta, space, seed, budget, variables=1).worst(claim, hint)
        if worst and worst.score > 1 and run_and_confirm(at_eta, claim, worst).counterexample:
            least, long, hint = eta, eta, worst
        else:
            short = eta
        # Rounded, so that the steps tried are the same on every processor.
        eta = float(f"{math.sqrt(short * long):.6g}")
    return least
