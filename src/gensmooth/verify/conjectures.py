"""The run of a statement that may well be false, its course, and what it shows.

The last stretch, which is the last nine tenths of the steps, is compared with what came before.
"""

import math
import pickle
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gensmooth.core.problem import Problem
from gensmooth.core.verdicts import Outcome, Verdict
from gensmooth.engine.agreement import needs_comparing
from gensmooth.engine.cache import mentioned
from gensmooth.engine.compiling import mentions
from gensmooth.engine.driver import Block, Stop, drive
from gensmooth.engine.rule import Method
from gensmooth.engine.state import is_a_users
from gensmooth.engine.user_code import CodeError
from gensmooth.verify.measures import MEASURES
from gensmooth.verify.runs import Failure, Run, excesses, verify
from gensmooth.verify.statement import Constants, Statement
from gensmooth.verify.trajectory import Trajectory, rounding_floor

_CHANGE = 0.01
"""A rise or a fall by less than this share is none."""
_FEWEST_STEPS = 20


class Course(NamedTuple):
    name: str
    """converged, diverged, cycled, wandered, stalled or unfinished."""
    words: str


def course(path: Trajectory, eps: float) -> Course:
    """Say what the run did, going by what ε refers to: the gap, or the gradient norm."""
    what = "the gap" if path.accuracy == "gap" else "the gradient norm"
    last = path.last[path.accuracy]
    ends = f"{what} is {last:.3g} after {path.steps:,} steps"
    if path.stop is Stop.NOT_FINITE:
        how = f"it overflows, or leaves the domain, at step {path.steps:,}"
        return Course("diverged", f"the run diverged: {how}")
    trace = path.trace
    recent = trace[trace["t"] > 0.5 * path.steps][path.accuracy]
    has_stayed = (
        path.stop is not Stop.BUDGET
        or last < (1 - _CHANGE) * recent[:-1].min()
        or recent.max() <= eps
    )
    if eps in path.hits and last <= eps and has_stayed:
        how = f"{what} is under ε = {eps:.3g} after {path.hits[eps]:,} steps"
        return Course("converged", f"the run converged: {how}")
    if path.stop is Stop.ROUNDING:
        return Course("converged", f"the run converged to rounding level, which is above ε: {ends}")
    early, late = (
        trace[side] for side in (trace["t"] <= path.steps / 10, trace["t"] > path.steps / 10)
    )
    before, after = early[path.accuracy], late[path.accuracy]
    if path.steps < _FEWEST_STEPS or path.stop is Stop.INVALID_STEP:
        return Course("unfinished", f"the run is too short to judge: {ends}")
    keeps_rising = after.is_monotonic_increasing and last > (1 + _CHANGE) * before.max()
    if keeps_rising or after.max() > 100 * before.max():
        return Course("diverged", f"the run diverged: {ends}, and rising")
    # A run that keeps moving, but gets no further, covers the same ground many times.
    way = np.nanmedian(late["step_size"] * late["grad_norm"]) * path.steps
    goes_round = way > 10 * trace["distance"].max()
    if goes_round and after.round(3 - int(np.log10(after.max()))).nunique() <= len(after) / 4:
        return Course("cycled", f"the run cycled: it repeats its values, and {ends}")
    first_half, second_half = np.array_split(after.to_numpy(), 2)
    if second_half.max() < (1 - _CHANGE) * first_half.max():
        return Course("unfinished", f"the run is unfinished: {ends}, and still falling")
    if goes_round:
        return Course("wandered", f"the run wandered: it keeps moving with no descent, and {ends}")
    return Course("stalled", f"the run stalled: {ends}, and hardly changes")


FURTHER = 1e-12
"""A false bound may break late, so the run goes on until its measure is this much smaller still."""
LEAST_STEPS = 10_000
"""The fewest steps that a conjecture gets, if the budget has them."""
PATIENCE = 100
"""Momentum can carry a run through a minimiser, so it must stay there for this many steps."""
RANDOM = (
    "two runs from the same start differ, so the rule draws random numbers; one run shows nothing"
)
DELTA_IS_LOST = "f(x₀) − f* is so small beside f that rounding hides it"
_REPEATED_STEPS = 255
# The square of a smaller gradient is near underflow.
_LEAST_GRADIENT = 1e-140

Watch = Callable[[Iterator[Block]], Iterator[Block]]


def try_out(
    theorem: Statement,
    problem: Problem,
    accuracies: Sequence[float],
    budget: int,
    watch: Watch = iter,
    keep_path: bool = False,
) -> Run:
    """Run until the method comes to rest, and then on to `LEAST_STEPS`."""
    goals = [*accuracies, accuracies[-1] * FURTHER ** (1 / theorem.measure.power)]
    rule = theorem.method(problem, theorem.constants(problem))
    patience: float = PATIENCE if rule.vectors else 0
    if theorem.measure is MEASURES["mean_gradient_sq"]:
        patience = math.inf  # A mean falls like 1/T at best, however near the run has come.
    run = partial(_confirmed, theorem, problem, goals, keep_path=keep_path)
    first = run(budget, patience=patience, watch=watch)
    if is_a_users(rule) and not is_repeatable(theorem, problem, first.trajectory.steps):
        return replace(first, doubt=RANDOM)
    rests = first.trajectory.stop in (Stop.REACHED, Stop.ROUNDING) and not first.failures
    if rests and 0 < first.trajectory.steps < min(budget, LEAST_STEPS):
        # As plain Python, a rule may raise an error at the 0/0 of a minimiser.
        with suppress(CodeError):
            return _prolonged(first, rule, partial(run, min(budget, LEAST_STEPS)), watch)
    return first


def _confirmed(
    theorem: Statement, problem: Problem, goals: list[float], steps: int, **options: Any
) -> Run:
    """Run a conjecture. A compiled rule's failure stands only if plain Python repeats it."""
    run = verify(theorem, problem, goals, steps, **options)
    rule = theorem.method(problem, run.constants)
    if not (run.failures and needs_comparing(rule, problem)):
        return run

    def plain(steps: int) -> Run:
        return verify(theorem, problem, goals, steps, None, partial(_in_python, theorem), **options)

    try:
        again = plain(max(1, *(failure.t for failure in run.failures.values())))
    except CodeError as error:
        if isinstance(error.__cause__, ArithmeticError):
            return run  # Python stops at an overflow, which the compiled run has shown.
        raise
    return run if again.failures.keys() == run.failures.keys() else plain(steps)


def _in_python(theorem: Statement, problem: Problem, c: Constants) -> Method:
    return replace(theorem.method(problem, c), compiles=False)


@np.errstate(all="ignore")
def is_repeatable(theorem: Statement, problem: Problem, steps: int) -> bool:
    """Whether the first steps come out the same twice, and leave the generators the same."""
    ends: list[list[float]] = [[], []]
    generators = []
    for end in ends:
        rule = _in_python(theorem, problem, theorem.constants(problem))
        with suppress(CodeError):
            for block in drive(rule, problem, min(steps, _REPEATED_STEPS)):
                end += [*block.grad_norm, *block.distance]
        generators.append(_random_state(rule))
    one, other = ends
    is_alike = len(one) == len(other) and generators[0] == generators[1]
    return is_alike and np.allclose(one, other, rtol=1e-9, atol=0, equal_nan=True)


def _random_state(rule: Method) -> bytes:
    """Save the states of Python's and NumPy's generators, and of those that the rule names."""
    named = mentioned(rule.update).values()
    own = [value for value in named if isinstance(value, np.random.Generator | random.Random)]
    return pickle.dumps([random.getstate(), np.random.get_state(), own])  # noqa: NPY002


def _prolonged(first: Run, rule: Method, run: Callable[..., Run], watch: Watch) -> Run:
    """Repeat the run for longer, and keep what it shows beyond rounding errors.

    A failure is sure until the gap is lost in rounding. That of the bound is sure until the
    gradient is too, unless the rule reads f. A later one leaves the verdict open if it is large.
    """
    theorem, problem, rest = first.theorem, first.problem, first.trajectory.steps
    floors = {key: rounding_floor(problem, key) for key in ("gap", "grad_norm")}
    floors["grad_norm"] = max(floors["grad_norm"], _LEAST_GRADIENT)
    # Only at the global minimum does the gap show when the changes in f are lost.
    lost_at = {
        "gap": math.inf if theorem.measure.accuracy == "gap" else rest,
        "grad_norm": math.inf,
    }
    noticeable = 1e-9 * max(problem.Delta, problem.g0**2) + LEAST_STEPS * floors["gap"]
    large: set[str] = set()

    def observed(blocks: Iterator[Block]) -> Iterator[Block]:
        for block in watch(blocks):
            for key, floor in floors.items():
                lost_at[key] = block.t[block.columns[key] <= floor].min(initial=lost_at[key])
            _, end = block.fault() or (None, len(block.t))
            found = excesses(theorem, problem, first.constants, block.head(max(end, 1)))
            large.update(name for name, excess in found.items() if excess > noticeable)
            yield block

    longer = run(patience=math.inf, watch=observed, restless=True)
    path, parts = longer.trajectory, filter(None, (rule.update, rule.query))
    reads_f = any(mentions(part, name) for part in parts for name in ("gap", "value"))
    claims_until = min(lost_at.values())
    iterates_until = claims_until if reads_f else lost_at["grad_norm"]

    def is_sure(name: str, failure: Failure) -> bool:
        if name != "bound":
            return failure.t < claims_until and name in large
        return failure.t < iterates_until or failure.bound < 0  # No measure is negative.

    sure = {name: failure for name, failure in longer.failures.items() if is_sure(name, failure)}
    unsure = {name: failure for name, failure in longer.failures.items() if name not in sure}
    checks = longer.checks | {name: first.checks[name] for name in unsure if name in first.checks}
    longer = replace(longer, checks=checks, failures=sure, cut_short=dict.fromkeys(unsure, rest))
    if sure or (what_went_wrong(path) and path.steps < iterates_until):
        return longer
    for name, failure in unsure.items():
        # As f loses its digits, a line search fails, and so may a claim about its steps.
        is_expected = reads_f and name != "bound" and failure.t <= claims_until + rest + PATIENCE
        if name in large and not is_expected:
            why = f"the claim '{name}' fails at step {failure.t:,}, but rounding may be the cause"
            return replace(first, doubt=why)
    if "bound" in unsure or what_went_wrong(path):
        return first
    path.stop = first.trajectory.stop
    return replace(longer, hypotheses=first.hypotheses)


def extent(run: Run) -> str:
    """Over how many steps a conjecture that holds was put to the test."""
    steps, measure = run.trajectory.steps, run.theorem.measure
    limits = [f"the claim '{name}' after step {t:,}" for name, t in run.cut_short.items()]
    T = np.arange(1.0, min(steps, LEAST_STEPS) + 1)
    floor = max(rounding_floor(run.problem, measure.accuracy) ** measure.power, _LEAST_GRADIENT**2)
    if len(hidden := T[run.theorem.bound(run.problem, run.constants, T) < floor]):
        limits.append(f"the bound from T = {hidden[0]:,.0f} on")
    but = f", in which rounding hides {' and '.join(limits)}" if limits else ""
    return f"in one run of {steps:,} steps{but}"


def outcome(run: Run) -> Outcome:
    """Judge a run from `try_out`. A failure is a violation only if its numbers mean something."""
    path, problem = run.trajectory, run.problem
    eps = path.accuracies[-2]
    in_order = sorted(run.failures.items(), key=lambda pair: pair[1].t)
    breaches = [_breach(run, *pair) for pair in in_order if not math.isnan(pair[1].excess)]
    if run.doubt:
        why = run.doubt
    elif run.hypotheses["f ≥ f*"].failures:
        why = "the run goes under f*, so its gaps mean nothing"
    elif failure := _undefined_bound(run):
        needs = "; R needs the hypothesis minimiser" if problem.x_star is None else ""
        why = f"the bound is not a number at T = {failure.t:,}{needs}"
    elif breaches:
        return Outcome(Verdict.VIOLATED, "; ".join(breaches))
    elif path.stop is Stop.INVALID_STEP:
        why = str(what_went_wrong(path))
    elif path.steps == 0:
        why = "the start is already at rounding level, so no step is taken"
    elif not any(check.points for check in run.checks.values()):
        why = f"there is no finite bound to check; {course(path, eps).words}"
    elif fault := what_went_wrong(path):
        why = f"no claim is seen to fail, but {fault}"
    elif in_order:
        claim, failure = in_order[0]
        why = f"a side of the claim '{claim}' is not a number at step {failure.t:,}"
    elif not problem.resolves_Delta:
        why = DELTA_IS_LOST
    elif idle := [c.name for c in run.checks.values() if c.verdict is Verdict.INCONCLUSIVE]:
        why = f"{idle[0]} has no point above rounding level"
    elif eps not in path.hits:
        missed = "is at rounding level" if path.stop is Stop.ROUNDING else "is not reached"
        why = f"no claim fails, but ε = {eps:.3g} {missed} after {path.steps:,} steps"
    else:
        return Outcome(Verdict.HOLDS)
    return Outcome(Verdict.INCONCLUSIVE, why)


def findings(run: Run) -> dict[str, Any]:
    """For a record: how the run ended, and where its bound first breaks."""
    path, failure = run.trajectory, run.failures.get("bound")
    if outcome(run).verdict is not Verdict.VIOLATED or (failure and math.isnan(failure.excess)):
        failure = None
    return {
        "steps": path.steps,
        "stop": path.stop,
        "course": course(path, path.accuracies[-2]).name,
        "first_failure": failure and failure.t,
        "failure": failure and {"measured": failure.measured, "bound": failure.bound},
    }


def what_went_wrong(path: Trajectory) -> str | None:
    if path.stop is Stop.NOT_FINITE:
        return f"the run overflows, or leaves the domain, at step {path.steps:,}"
    if path.stop is not Stop.INVALID_STEP:
        return None
    size = path.last["step_size"]
    what = "an iterate that is NaN" if 0 <= size < math.inf else f"the step size {size:.6g}"
    return f"the rule gives {what.replace('nan', 'NaN')} at t = {path.steps:,}"


def _undefined_bound(run: Run) -> Failure | None:
    failure = run.failures.get("bound")
    return failure if failure and math.isnan(failure.bound) else None


def _breach(run: Run, claim: str, failure: Failure) -> str:
    T, measured, bound, _ = failure
    if claim != "bound" or measured <= bound:
        return f"the claim '{claim}' first fails at step {T:,}"
    if not math.isfinite(measured):
        return f"the bound breaks at T = {T:,}, where the run overflows or leaves the domain"
    ratio = f" (a factor {measured / bound:.4g})" if measured > 1.001 * bound > 0 else ""
    sizes = f"is {measured:.6g}, which exceeds {bound:.6g} by {measured - bound:.4g}{ratio}"
    return f"the bound breaks at T = {T:,}: {run.theorem.measure.words} {sizes}"
