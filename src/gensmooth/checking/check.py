"""`check` from start to finish: a request, its function's facts, the runs, and their record."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gensmooth.checking.callables import diagnosis as callables
from gensmooth.checking.facts import Diagnosis
from gensmooth.checking.formula import diagnosis as formula
from gensmooth.checking.language.reading import read_rule
from gensmooth.checking.noisy_runs import noise_of
from gensmooth.checking.request import CheckRequest, DataRequest, FormulaRequest
from gensmooth.checking.theorem_entry import TheoremRun, trajectories
from gensmooth.checking.theorem_runs import run_theorems
from gensmooth.checking.typed_rule import as_theorem
from gensmooth.core.errors import InputError
from gensmooth.core.records import Record
from gensmooth.core.verdicts import Outcome, Verdict
from gensmooth.verify.comparison import STARTS, Comparison, guaranteed
from gensmooth.verify.hypotheses import HYPOTHESIS_NAMES
from gensmooth.verify.loading import built_in
from gensmooth.verify.runs import rounding_floor
from gensmooth.verify.statement import Statement
from gensmooth.verify.tuning import Goal

AnyRequest = FormulaRequest | DataRequest | callables.CallablesRequest
MOST_COMPARED_VARIABLES = 200
"""A comparison rotates them, by a dense matrix."""
_UPPER_BOUNDS = ("deterministic", "stochastic")
"""The kinds of theorem that can run on any function."""


class CheckResult(NamedTuple):
    """The record of a check, and the diagnosis behind it."""

    record: Record
    diagnosis: Diagnosis


@np.errstate(all="ignore")
def run_check(
    request: AnyRequest,
    conjectures: Sequence[Statement] = (),
    compare: bool = False,
    keep_going: bool = False,
) -> CheckResult:
    """Check a function against our theorems, the user's `conjectures`, and any typed rule.

    `compare` adds the comparison of methods, and `keep_going` is as for `diagnose`.
    """
    rule = read_rule(request)  # First, so that a slip in it is told before the slow part.
    diagnosis = diagnose(request, keep_going)
    if compare:
        require_comparable(len(diagnosis.x0))
    theorems = [theorem for theorem in built_in() if theorem.kind in _UPPER_BOUNDS]
    theorems += conjectures
    if rule:
        # With no bound, any measure can tell whether the run converges.
        needs_another = rule.bound is None and not diagnosis.f_star_is_exact
        theorems.append(as_theorem(rule, "best_gradient_sq" if needs_another else request.measure))
    runs = run_theorems(theorems, diagnosis, request)
    failures = [run.iterates for run in runs if run.iterates]
    if failures and diagnosis.second_look:
        # Our theorems are proved, so a sampled hypothesis is the first suspect.
        diagnosis = diagnosis.second_look(x for iterates in failures for x in iterates())
        runs = run_theorems(theorems, diagnosis, request)
    comparison = compare_methods(diagnosis, request, theorems) if compare else None
    return CheckResult(_record(request, diagnosis, runs, comparison), diagnosis)


def diagnose(request: AnyRequest, keep_going: bool = False) -> Diagnosis:
    """Make the problem and find its facts, in the way that suits its kind of function.

    With `keep_going`, a formula that cannot be examined gets undecided facts in place of an error,
    so that one function in the config does not stop the workflow.
    """
    if isinstance(request, callables.CallablesRequest):
        return callables.diagnose(request)
    if isinstance(request, DataRequest):
        from gensmooth.checking import data  # A formula does not wait for the readers of tables.

        return data.diagnose(request)
    try:
        return formula.diagnose(request)
    except InputError as error:
        if not keep_going:
            raise
        return formula.undiagnosed(request, str(error))


def require_comparable(variables: int) -> None:
    """Refuse to compare the methods on a function of too many variables."""
    if variables > MOST_COMPARED_VARIABLES:
        raise InputError(
            f"compare takes at most {MOST_COMPARED_VARIABLES} variables, as it rotates them"
        )


def compare_methods(
    diagnosis: Diagnosis,
    request: CheckRequest,
    theorems: Iterable[Statement],
    most_steps: tuple[float, float] = (math.inf, math.inf),
    starts: int = STARTS,
) -> Comparison | str:
    """Compare the methods on the function. Returns the reason, as text, if they cannot be run.

    `most_steps` caps the budgets of a run, and of a trial in the tuning.
    """
    if (problem := diagnosis.problem_for(HYPOTHESIS_NAMES, diagnosis.box_is_given)) is None:
        return diagnosis.obstacle
    problem = replace(problem, name=getattr(request, "name", "f"))
    has_a_gap = problem.convex and problem.x_star is not None and diagnosis.f_star_is_exact
    accuracy, at_x0 = ("gap", problem.Delta) if has_a_gap else ("grad_norm", problem.g0)
    if at_x0 <= request.eps:
        return "the start already meets ε"
    if request.eps < rounding_floor(problem, accuracy):
        return "ε is at rounding level"
    steps = min(most_steps[0], request.max_steps or 1 + diagnosis.affordable_steps // 5)
    trial_steps = min(most_steps[1], request.max_steps or 1 + diagnosis.affordable_steps // 100)
    goal = Goal(accuracy, [request.eps], int(steps))
    proved = [t for t in theorems if t.kind == "deterministic" and not t.conjecture]
    methods = guaranteed(proved, problem, goal)
    return Comparison(problem, goal, methods, int(trial_steps), starts, request.seed)


def _record(
    request: CheckRequest,
    diagnosis: Diagnosis,
    runs: Sequence[TheoremRun],
    comparison: Comparison | str | None,
) -> Record:
    """Gather the facts, the runs and any comparison."""
    fields = {
        "formula": diagnosis.formula,
        "variables": diagnosis.variables,
        "x0": diagnosis.x0,
        "smoothness": diagnosis.smoothness.as_json(),
        "hypotheses": {name: fact.as_json() for name, fact in diagnosis.facts._asdict().items()},
        "rests_on_the_box": diagnosis.rests_on_the_box(HYPOTHESIS_NAMES),
        "claim_refuted": diagnosis.claim_refuted,
        "theorems": {run.theorem.name: run.as_json() for run in runs},
        "recommendation": _recommendation(runs),
        "global": diagnosis.global_smoothness.as_json(),
    }
    if diagnosis.problem and (noise := noise_of(diagnosis.problem, request)):
        fields["noise"] = noise.described(diagnosis.problem)
    if diagnosis.data:
        fields["data"] = diagnosis.data
    traces = {run.theorem.name: run.trace for run in runs if run.trace is not None}
    tables = {"curvature": _curvature(diagnosis), "trajectories": trajectories(traces, "theorem")}
    if isinstance(comparison, str):
        fields["comparison"] = {"reason": comparison}
        tables["comparison"] = pd.DataFrame(columns=["method", "calls"])
    elif comparison:
        fields["comparison"] = comparison.summary()
        tables["comparison"] = pd.DataFrame(comparison.rows())
    labels = {run.theorem.name: run.theorem.labels for run in runs}
    return Record.of(request, _outcomes(runs), tables, labels, **fields)


def _curvature(diagnosis: Diagnosis) -> pd.DataFrame:
    """Tabulate ‖∇f‖, ‖∇²f‖ and ℓ(‖∇f‖) at the sample points."""
    table = diagnosis.curvature.sort_values("gradient", kind="stable")
    ell = diagnosis.smoothness.ell
    return table.assign(envelope=ell(table["gradient"].to_numpy()) if ell else np.nan)


def _outcomes(runs: Sequence[TheoremRun]) -> list[Outcome]:
    """Return the outcomes of the theorems that apply, or else that of the one that asks least."""
    outcomes = [run.outcome.about(run.theorem.name) for run in runs if run.applies]
    return outcomes or [min(runs, key=lambda run: len(run.theorem.parts.HYPOTHESES)).outcome]


def _recommendation(runs: Sequence[TheoremRun]) -> dict[str, Any]:
    """Name the method with a guarantee that needed the fewest gradient calls.

    Calls to a gap and to a gradient norm cannot be compared, so the gap is taken if it can be. Of
    equals, the one that needs least comes first, and then the one that is listed first.
    """
    ours = [run.theorem for run in runs if run.applies and not run.theorem.conjecture]
    accuracy = "gap" if any(t.measure.accuracy == "gap" for t in ours) else "grad_norm"
    # Each method's gradient calls, how many of f* and R it needs, and its values of f.
    costs = {
        run.theorem.name: (run.calls.gradient, len(run.theorem.labels["needs"]), run.calls.function)
        for run in runs
        if run.calls
        and run.theorem.measure.accuracy == accuracy
        and run.outcome.verdict is Verdict.HOLDS
    }
    self_contained = [t.name for t in ours if t.name in costs and not t.labels["needs"]]
    return {
        "accuracy": accuracy,
        "best": min(costs, key=costs.__getitem__, default=None),
        "without_f_star_or_R": min(self_contained, key=costs.__getitem__, default=None),
    }
