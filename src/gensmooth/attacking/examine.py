"""Search for each claim's worst function, run it through `verify`, and confirm what fails."""

from typing import NamedTuple

import numpy as np

from gensmooth.attacking.confirm import Counterexample, first_failure, recheck
from gensmooth.attacking.search import Found, Search
from gensmooth.attacking.target import MARGIN, Target, is_undefined
from gensmooth.attacking.trials import LAST
from gensmooth.core.errors import InputError
from gensmooth.core.problem import Problem
from gensmooth.core.verdicts import Outcome, Verdict
from gensmooth.engine.driver import Stop
from gensmooth.verify.checks import judge
from gensmooth.verify.conjectures import what_went_wrong
from gensmooth.verify.runs import Run, verify


class Finding(NamedTuple):
    """The worst function for one goal."""

    run: Run
    measured: float
    """The theorem's measure after the last step. It is infinite if the run is lost before."""
    bound: float
    counterexample: Counterexample | None
    doubt: str
    """Why a failure in float64 is no counterexample."""

    @property
    def ratio(self) -> float:
        with np.errstate(all="ignore"):
            return float(np.float64(self.measured) / self.bound) if self.bound >= 0 else np.nan


@np.errstate(all="ignore")
def findings(target: Target, search: Search) -> dict[str, Finding]:
    """By goal: first the bound at T, and then each claim at every step."""
    if (last := search.worst(LAST)) is None:
        # The bound may break before the rule goes wrong.
        earlier = search.worst("bound") if target.has_bound else None
        if earlier and (finding := examine(target, "bound", earlier)).counterexample:
            return {LAST: finding}
        raise InputError(_why_no_run(target, search.probes[0]))
    found = {LAST: examine(target, LAST, last)}
    settled = found[LAST].counterexample or not (target.has_bound and target.at_every_step)
    for claim in search.claims():
        if not (claim == "bound" and settled) and (worst := search.worst(claim, last)):
            found[claim] = examine(target, claim, worst)
    return found


def examine(target: Target, goal: str, found: Found) -> Finding:
    problem, claim = found.problem, "bound" if goal == LAST else goal
    run = verify(target.theorem, problem, [], target.steps, eta=target.eta)
    is_cut_short = run.trajectory.stop is Stop.INVALID_STEP
    measured = np.nan if is_cut_short else float(run.trajectory.last["measured"])
    [bound] = target.theorem.bound(problem, run.constants, np.array([float(target.steps)]))
    finding = Finding(run, measured, float(bound), None, "")
    if claim not in run.failures:
        return finding
    if goal == LAST:
        steps = target.steps if found.score > 1 + MARGIN else None
    else:
        steps = first_failure(target, problem, claim)
    if steps is None:
        # Otherwise it fails by less than the margin, or where the numbers underflow.
        undefined = None if goal == LAST else first_failure(target, problem, claim, is_undefined)
        doubt = "" if undefined is None else f"a side of it is not a number at step {undefined:,}"
        return finding._replace(doubt=doubt)
    again = recheck(target, problem, claim, steps, last=goal == LAST)
    if goal == LAST and again.measured is not None:
        measured = again.measured
    return Finding(run, measured, float(bound), again.counterexample, again.doubt)


def shown(found: dict[str, Finding]) -> Finding:
    """The first counterexample, or else the worst function for the bound at T."""
    return next((finding for finding in found.values() if finding.counterexample), found[LAST])


def outcome_of(found: dict[str, Finding]) -> Outcome:
    """The attack's verdict. Only what mpmath confirms is a violation, and nothing is proved."""
    unmet = judge("", shown(found).run.hypotheses.values(), [])
    if failure := shown(found).counterexample:
        return Outcome(Verdict.VIOLATED, f"{failure.claim} fails at step {failure.step}")
    if unmet.verdict is Verdict.NOT_APPLICABLE:
        return unmet
    if doubts := [f"{goal}: {finding.doubt}" for goal, finding in found.items() if finding.doubt]:
        return Outcome(Verdict.INCONCLUSIVE, "; ".join(doubts))
    if len(found) == 1 and found[LAST].bound == np.inf:
        return Outcome(Verdict.INCONCLUSIVE, "there is no finite bound to check")
    return Outcome(Verdict.UNBROKEN)


def _why_no_run(target: Target, problem: Problem) -> str:
    """By the example of one function."""
    run = verify(target.theorem, problem, [], target.steps, eta=target.eta)
    why = what_went_wrong(run.trajectory) or "the bound is not a number"
    return f"no run means anything at T = {target.steps:,}. On one function, {why}"
