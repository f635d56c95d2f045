"""Run a conjecture, a statement that may well be false, and say what the run shows.

A failure counts only if it is no artefact: of the compiler, of random numbers, or of rounding.

A run *comes to rest* when its measure is far under the last accuracy, or at rounding level. It is
then made again for longer, since a false bound may break late. In that second run, each failure
must be told apart from rounding.
"""

import math
import pickle
import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gensmooth.core.problem import Problem
from gensmooth.core.verdicts import Outcome, Verdict
from gensmooth.engine.driver import Block, Stop, as_meant, drive, needs_comparing
from gensmooth.engine.jit import mentioned
from gensmooth.engine.rule import Method, mentions
from gensmooth.engine.user_code import CodeError, is_a_users
from gensmooth.verify.checks import MEASURES
from gensmooth.verify.runs import Failure, Run, Trajectory, Watch, excesses, rounding_floor, verify
from gensmooth.verify.statement import Constants, Statement

_CHANGE = 0.01
"""A rise or a fall by less than this fraction is none."""
_FEWEST_STEPS = 20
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
_ACCURACIES = {"gap": "the gap", "grad_norm": "the gradient norm", "distance": "the distance to x*"}
_REPEATED_STEPS = 255
# The square of a smaller gradient is near underflow.
_LEAST_GRADIENT = 1e-140


@np.errstate(all="ignore")
def try_out(
    theorem: Statement,
    problem: Problem,
    accuracies: Sequence[float],
    budget: int,
    watch: Watch = iter,
    keep_path: bool = False,
) -> Run:
    """Run a conjecture until its method comes to rest, and then on to `LEAST_STEPS`."""
    goals = [*accuracies, accuracies[-1] * FURTHER ** (1 / theorem.measure.power)]
    rule = as_meant(theorem.method(problem, theorem.constants(problem)), problem, budget, keep_path)
    patience: float = PATIENCE if rule.vectors else 0
    if theorem.measure is MEASURES["mean_gradient_sq"]:
        patience = math.inf  # A mean falls like 1/T at best, however near the run has come.
    run = partial(_confirmed_run, theorem, problem, goals, rule, keep_path=keep_path)
    first = run(budget, patience=patience, watch=watch)
    if is_a_users(rule) and not is_repeatable(theorem, problem, first.trajectory.steps):
        return replace(first, doubt=RANDOM)
    rests = first.trajectory.stop in (Stop.REACHED, Stop.ROUNDING) and not first.failures
    if rests and 0 < first.trajectory.steps < (steps := min(budget, LEAST_STEPS)):
        rounding = _Rounding(first, rule, watch)
        # As plain Python, a rule may raise an error at the 0/0 of a minimiser.
        with suppress(CodeError):
            longer = run(steps, patience=math.inf, watch=rounding.watch, restless=True)
            return _beyond_rounding(first, longer, rounding)
    return first


def _confirmed_run(
    theorem: Statement, problem: Problem, goals: list[float], rule: Method, steps: int, **more: Any
) -> Run:
    """Run a conjecture. A failure of a user's compiled rule stands only if Python repeats it."""

    def run(steps: int, compiles: bool) -> Run:
        method = partial(_fresh_method, theorem, compiles)
        return verify(theorem, problem, goals, steps, method=method, compared=True, **more)

    first = run(steps, rule.compiles)
    if not (first.failures and needs_comparing(rule, problem)):
        return first
    try:
        again = run(max(1, *(failure.t for failure in first.failures.values())), compiles=False)
    except CodeError as error:
        if isinstance(error.__cause__, ArithmeticError):
            return first  # Python stops at an overflow, which the compiled run has shown.
        raise
    return first if again.failures.keys() == first.failures.keys() else run(steps, compiles=False)


def _fresh_method(theorem: Statement, compiles: bool, problem: Problem, c: Constants) -> Method:
    """Make the method anew for each run, since a user's rule may keep values in its closure."""
    return replace(theorem.method(problem, c), compiles=compiles)


@np.errstate(all="ignore")
def is_repeatable(theorem: Statement, problem: Problem, steps: int) -> bool:
    """Return whether the first steps come out the same twice, and draw no random numbers."""
    ends: list[list[float]] = [[], []]
    generators = []
    for end in ends:
        rule = _fresh_method(theorem, False, problem, theorem.constants(problem))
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


class _Rounding:
    """A watch over a run that goes on after it has come to rest, where rounding takes over."""

    def __init__(self, first: Run, rule: Method, watch: Watch) -> None:
        self._first, self._inner = first, watch
        rules = filter(None, (rule.update, rule.query))
        self.reads_f = any(mentions(part, name) for part in rules for name in ("gap", "value"))
        """Whether the rule reads values of f, which rounding spoils long before the gradient."""
        self.large: set[str] = set()
        """The claims that fail by more than the rounding errors of the whole run."""
        self._gap_lost_at = self._gradient_lost_at = math.inf
        # Only at the global minimum does the gap show when the changes in f are lost.
        if first.theorem.measure.accuracy != "gap":
            self._gap_lost_at = first.trajectory.steps

    def watch(self, blocks: Iterator[Block]) -> Iterator[Block]:
        """Pass the blocks on, and note the large failures and when digits run out."""
        theorem, problem, c = self._first.theorem, self._first.problem, self._first.constants
        least_gap = rounding_floor(problem, "gap")
        least_gradient = max(rounding_floor(problem, "grad_norm"), _LEAST_GRADIENT)
        noticeable = 1e-9 * max(problem.Delta, problem.g0**2) + LEAST_STEPS * least_gap
        for block in self._inner(blocks):
            no_gap, no_gradient = block.gap <= least_gap, block.grad_norm <= least_gradient
            self._gap_lost_at = block.t[no_gap].min(initial=self._gap_lost_at)
            self._gradient_lost_at = block.t[no_gradient].min(initial=self._gradient_lost_at)
            _, end = block.fault() or (None, len(block.t))
            by_claim = excesses(theorem, problem, c, block.head(max(end, 1)))
            self.large.update(name for name, excess in by_claim.items() if excess > noticeable)
            yield block

    @property
    def claims_until(self) -> float:
        """The step from which the gap or the gradient is lost in rounding, and so any claim."""
        return min(self._gap_lost_at, self._gradient_lost_at)

    @property
    def iterates_until(self) -> float:
        """The step from which what the rule reads is lost in rounding, and so its iterates."""
        return self.claims_until if self.reads_f else self._gradient_lost_at

    def is_sure(self, claim: str, failure: Failure) -> bool:
        """Return whether rounding cannot be the cause of this failure."""
        if claim != "bound":
            return failure.t < self.claims_until and claim in self.large
        return failure.t < self.iterates_until or failure.bound < 0  # No measure is negative.


def _beyond_rounding(first: Run, longer: Run, rounding: _Rounding) -> Run:
    """Choose between a run that came to rest with no failure, and a longer one that repeats it."""
    rest, trajectory = first.trajectory.steps, longer.trajectory
    sure = {name: at for name, at in longer.failures.items() if rounding.is_sure(name, at)}
    unsure = {name: at for name, at in longer.failures.items() if name not in sure}
    # A claim whose failure may be due to rounding is judged on the first run alone.
    checks = longer.checks | {name: first.checks[name] for name in unsure if name in first.checks}
    longer = replace(longer, checks=checks, failures=sure, cut_short=dict.fromkeys(unsure, rest))
    if sure or (trajectory.fault() and trajectory.steps < rounding.iterates_until):
        return longer
    # As f loses its digits, a line search fails, and so may a claim about its steps.
    excused_until = rounding.claims_until + rest + PATIENCE if rounding.reads_f else -math.inf
    for name, failure in unsure.items():
        if name in rounding.large and (name == "bound" or failure.t > excused_until):
            why = f"the claim '{name}' fails at step {failure.t:,}, but rounding may be the cause"
            return replace(first, doubt=why)
    if "bound" in unsure or trajectory.fault():
        return first
    trajectory.stop = first.trajectory.stop
    return replace(longer, hypotheses=first.hypotheses)


def outcome(run: Run) -> Outcome:
    """Judge a run from `try_out`. A failure is a violation only if its numbers mean something."""
    trajectory, problem = run.trajectory, run.problem
    eps = trajectory.accuracies[-2]  # The last is the one that `try_out` adds.
    in_order = sorted(run.failures.items(), key=lambda pair: pair[1].t)
    breaches = [_breach(run, *pair) for pair in in_order if not math.isnan(pair[1].excess)]
    if run.doubt:
        why = run.doubt
    elif run.hypotheses["f ≥ f*"].failures:
        why = "the run goes under f*, so its gaps mean nothing"
    elif (failure := run.failures.get("bound")) and math.isnan(failure.bound):
        needs = "; R needs the hypothesis minimiser" if problem.x_star is None else ""
        why = f"the bound is not a number at T = {failure.t:,}{needs}"
    elif breaches and list(run.failures) == ["bound"] and _may_hold_for_another_minimiser(run):
        why = f"{breaches[0]}; but another minimiser, or a more exact x*, may be nearer"
    elif breaches:
        return Outcome(Verdict.VIOLATED, "; ".join(breaches))
    elif trajectory.stop is Stop.INVALID_STEP:
        why = str(trajectory.fault())
    elif trajectory.steps == 0:
        why = "the start is already at rounding level, so no step is taken"
    elif not any(check.points for check in run.checks.values()):
        why = f"there is no finite bound to check; {course(trajectory, eps).words}"
    elif fault := trajectory.fault():
        why = f"no claim is seen to fail, but {fault}"
    elif in_order:
        claim, failure = in_order[0]
        why = f"a side of the claim '{claim}' is not a number at step {failure.t:,}"
    elif not problem.resolves_Delta:
        why = DELTA_IS_LOST
    elif idle := [c.name for c in run.checks.values() if c.verdict is Verdict.INCONCLUSIVE]:
        why = f"{idle[0]} has no point above rounding level"
    elif eps not in trajectory.hits:
        why = f"no claim fails, but {trajectory.shortfall(eps)}"
    else:
        return Outcome(Verdict.HOLDS)
    return Outcome(Verdict.INCONCLUSIVE, why)


@np.errstate(all="ignore")
def _may_hold_for_another_minimiser(run: Run) -> bool:
    """Return whether a broken bound on the distance may be due to the choice of x*, or its error.

    It is not if it fails by more than x* can be off, or if the gradient or the gap shows that every
    minimiser is too far.
    """
    problem, failure = run.problem, run.failures["bound"]
    if run.theorem.measure.accuracy != "distance" or not math.isfinite(failure.measured):
        return False
    u_floor = rounding_floor(problem, "grad_norm")
    if problem.mu > 0:
        off = (np.linalg.norm(problem.gradients(problem.centre[None])) + u_floor) / problem.mu
    else:
        # Of several minimisers, the one that counts is where the run ends.
        off = 2 * run.trajectory.last["distance"]
    if failure.bound < 0 or math.sqrt(failure.measured) - off > math.sqrt(failure.bound):
        return False
    trace = run.trace.query("t > 0")
    u, least = trace["grad_norm"].to_numpy(), trace["distance"] - off
    if not run.theorem.method(problem, run.constants).query:
        # On the way to a minimiser, the gradient falls from u to 0 at a rate of at most ℓ(u).
        least = np.fmax(least, (u - u_floor) / problem.ell(u))
        if problem.convex:
            least = np.fmax(least, (trace["gap"] - rounding_floor(problem, "gap")) / (u + u_floor))
    return not np.any(np.maximum(least, 0) ** 2 > (1 + _CHANGE) * trace["bound"])


def _breach(run: Run, claim: str, failure: Failure) -> str:
    """Say where a claim first fails, and, for the bound, by how much."""
    T, measured, bound, _ = failure
    if claim != "bound" or measured <= bound:
        return f"the claim '{claim}' first fails at step {T:,}"
    if not math.isfinite(measured):
        return f"the bound breaks at T = {T:,}, where the run overflows or leaves the domain"
    ratio = f" (a factor {measured / bound:.4g})" if measured > 1.001 * bound > 0 else ""
    sizes = f"is {measured:.6g}, which exceeds {bound:.6g} by {measured - bound:.4g}{ratio}"
    return f"the bound breaks at T = {T:,}: {run.theorem.measure.words} {sizes}"


def extent(run: Run) -> str:
    """Say over how many steps a conjecture that holds was put to the test."""
    steps, measure = run.trajectory.steps, run.theorem.measure
    limits = [f"the claim '{name}' after step {t:,}" for name, t in run.cut_short.items()]
    T = np.arange(1.0, min(steps, LEAST_STEPS) + 1)
    floor = max(rounding_floor(run.problem, measure.accuracy) ** measure.power, _LEAST_GRADIENT**2)
    if len(hidden := T[run.theorem.bound(run.problem, run.constants, T) < floor]):
        limits.append(f"the bound from T = {hidden[0]:,.0f} on")
    but = f", in which rounding hides {' and '.join(limits)}" if limits else ""
    return f"in one run of {steps:,} steps{but}"


def summary(run: Run) -> dict[str, Any]:
    """Return how the run ended, and where its bound first breaks, as a record holds them."""
    trajectory, failure = run.trajectory, run.failures.get("bound")
    if outcome(run).verdict is not Verdict.VIOLATED or (failure and math.isnan(failure.excess)):
        failure = None
    return {
        "steps": trajectory.steps,
        "stop": trajectory.stop,
        "course": course(trajectory, trajectory.accuracies[-2]).name,
        "first_failure": failure and failure.t,
        "failure": failure and {"measured": failure.measured, "bound": failure.bound},
    }


class Course(NamedTuple):
    """The behaviour of a run, in a word and in a sentence."""

    name: str
    """converged, diverged, cycled, wandered, stalled or unfinished."""
    words: str


def course(trajectory: Trajectory, eps: float) -> Course:
    """Say what the run did, going by what ε refers to, such as the gap.

    The last nine tenths of the steps are compared with what came before.
    """
    what = _ACCURACIES[trajectory.accuracy]
    last = trajectory.last[trajectory.accuracy]
    ends = f"{what} is {last:.3g} after {trajectory.steps:,} steps"
    if trajectory.stop is Stop.NOT_FINITE:
        return Course("diverged", f"the run diverged: {trajectory.fault('it')}")
    trace = trajectory.trace
    recent = trace[trace["t"] > 0.5 * trajectory.steps][trajectory.accuracy]
    has_stayed = (
        trajectory.stop is not Stop.BUDGET
        or last < (1 - _CHANGE) * recent[:-1].min()
        or recent.max() <= eps
    )
    if eps in trajectory.hits and last <= eps and has_stayed:
        how = f"{what} is under ε = {eps:.3g} after {trajectory.hits[eps]:,} steps"
        return Course("converged", f"the run converged: {how}")
    if trajectory.stop is Stop.ROUNDING:
        return Course("converged", f"the run converged to rounding level, which is above ε: {ends}")
    is_lowest = trajectory.last["gap"] <= rounding_floor(trajectory.problem, "gap")
    if trajectory.accuracy == "distance" and is_lowest:  # As at another minimiser.
        return Course("converged", f"the gap converged to rounding level, but {ends}")
    is_late = trace["t"] > trajectory.steps / 10
    late = trace[is_late]
    before, after = trace[~is_late][trajectory.accuracy], late[trajectory.accuracy]
    if trajectory.steps < _FEWEST_STEPS or trajectory.stop is Stop.INVALID_STEP:
        return Course("unfinished", f"the run is too short to judge: {ends}")
    keeps_rising = after.is_monotonic_increasing and last > (1 + _CHANGE) * before.max()
    if keeps_rising or after.max() > 100 * before.max():
        return Course("diverged", f"the run diverged: {ends}, and rising")
    # A run that keeps moving, but gets no further, covers the same ground many times.
    travelled = np.nanmedian(late["step_size"] * late["grad_norm"]) * trajectory.steps
    goes_round = travelled > 10 * trace["distance"].max()
    if goes_round and after.round(3 - int(np.log10(after.max()))).nunique() <= len(after) / 4:
        return Course("cycled", f"the run cycled: it repeats its values, and {ends}")
    first_half, second_half = np.array_split(after.to_numpy(), 2)
    if second_half.max() < (1 - _CHANGE) * first_half.max():
        return Course("unfinished", f"the run is unfinished: {ends}, and still falling")
    if goes_round:
        return Course("wandered", f"the run wandered: it keeps moving with no descent, and {ends}")
    return Course("stalled", f"the run stalled: {ends}, and hardly changes")
