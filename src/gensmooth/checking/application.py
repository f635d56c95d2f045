"""One theorem's run on a user's function, and what its end means."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gensmooth.checking.request import Claims
from gensmooth.core.arrays import Array
from gensmooth.core.problem import Box, Problem, contains
from gensmooth.core.verdicts import Outcome, Verdict
from gensmooth.engine.driver import Block, Calls, Stop, as_meant, calls_made, drive
from gensmooth.engine.rule import Method
from gensmooth.engine.seeds import checkpoints, log_spaced, over_seeds, seed_keys
from gensmooth.verify import conjectures
from gensmooth.verify.checks import Check, at_most
from gensmooth.verify.runs import Run, verify
from gensmooth.verify.statement import Constants, Statement
from gensmooth.verify.trajectory import Trajectory

UNCOMPILED_STEPS = 2047
"""Most steps that follow the gradient arrive within these, in less time than a loop compiles in."""
PYTHON_STEPS = 100_000
_TOO_SHORT = Outcome(Verdict.INCONCLUSIVE, "the step is too short for float64, or too long")


class Application(NamedTuple):
    """A theorem on a function. Without `constants`, it does not apply."""

    outcome: Outcome
    constants: Constants | None = None
    steps_promised: float | None = None
    steps_observed: int | None = None
    checks: tuple[Check, ...] = ()
    trace: pd.DataFrame | None = None
    iterates: Callable[[], Iterator[Array]] | None = None
    """If the run broke a claim or went under f*: some of its iterates up to there, in order."""
    findings: Mapping[str, Any] = MappingProxyType({})
    """Of a conjecture: how its run ended, and where its bound first breaks."""
    left_the_box: bool = False
    calls: Calls | None = None
    """Up to ε, if a run of one of our deterministic theorems reaches it."""
    rule: str = ""
    """Of such a theorem: its method, written out with its numbers."""


def default_budget(theorem: Statement, problem: Problem, affordable: int) -> int:
    """The steps of a run. A user's rule that runs as plain Python gets fewer."""
    if not theorem.conjecture:
        return affordable
    rule = theorem.method(problem, theorem.constants(problem))
    has_walls = isinstance(problem.region, Box)
    is_compiled = as_meant(rule, problem, affordable, keep_path=has_walls).compiles
    return affordable if is_compiled else min(affordable, PYTHON_STEPS)


def conjecture(theorem: Statement, problem: Problem, eps: float, budget: int) -> Application:
    """It runs on past the walls of the box: a step that is too long should be seen to fail."""
    box = problem.region if isinstance(problem.region, Box) else None
    free = problem.within(box.widened(np.inf)) if box else problem
    left_at = math.inf

    def watch(blocks: Iterator[Block]) -> Iterator[Block]:
        nonlocal left_at
        for block in blocks:
            if box and block.path is not None:
                left_at = block.t[~contains(box.sides, block.path)].min(initial=left_at)
            yield block

    run = conjectures.try_out(theorem, free, [eps], budget, watch=watch, keep_path=bool(box))
    outcome, c, path = conjectures.outcome(run), run.constants, run.trajectory
    judged_at = min([path.steps, *(failure.t for failure in run.failures.values())])
    if outcome.verdict is Verdict.HOLDS:
        outcome = Outcome(Verdict.HOLDS, conjectures.extent(run))
    if left_the_box := bool(left_at <= judged_at):
        left = f"the run leaves the box at step {left_at:,.0f}, and ℓ is not known beyond it"
        outcome = Outcome(outcome.verdict, "; ".join(filter(None, [outcome.reason, left])))
    return Application(
        outcome, c, theorem.steps_promised(problem, c, eps), path.hits.get(eps),
        tuple(run.checks.values()), run.trace,
        findings=conjectures.findings(run), left_the_box=left_the_box,
    )  # fmt: skip


def deterministic(theorem: Statement, problem: Problem, eps: float, budget: int) -> Application:
    c = theorem.constants(problem)
    if not c.fit_in_floats():
        return Application(_TOO_SHORT, c)
    promised = theorem.steps_promised(problem, c, eps)
    run = verify(theorem, problem, [eps], budget, uncompiled=UNCOMPILED_STEPS)
    path, method = run.trajectory, theorem.method(problem, c)
    stopped_at_box = isinstance(problem.region, Box) and path.stop is Stop.NOT_FINITE
    failed = run.outcome.verdict in (Verdict.VIOLATED, Verdict.NOT_APPLICABLE)
    return Application(
        _outcome(run, promised), c, promised, path.hits.get(eps),
        checks=() if stopped_at_box else tuple(run.checks.values()),
        trace=run.trace,
        iterates=partial(_up_to_failure, run) if failed and not stopped_at_box else None,
        calls=calls_made(method, path.last) if path.hits else None,
        rule=_written_out(method),
    )  # fmt: skip


def _written_out(method: Method) -> str:
    """The rule with its numbers, and without factors of 1."""
    text = method.written.format_map({name: f"{x:.6g}" for name, x in method.numbers.items()})
    return re.sub(r"(?<=[ (])1\*(?!\*)", "", text)


def _outcome(run: Run, promised: float) -> Outcome:
    """The theorem is proved, so a run that says little, or needs ℓ elsewhere, is inconclusive."""
    problem, path, judged = run.problem, run.trajectory, run.judged()
    if problem.g0 == 0:
        why = "the start is already stationary as far as float64 can tell, so no step moves"
    elif path.steps == 0 and path.hits:
        why = "the start already meets ε"
    elif path.stop is Stop.INVALID_STEP and not run.failures:
        why = f"the rule gives an invalid step at t = {path.steps:,}"
    elif isinstance(problem.region, Box) and path.stop is Stop.NOT_FINITE:
        why = f"the run leaves the box, or overflows, at step {path.steps:,}"
    elif judged.verdict is not Verdict.HOLDS and not problem.resolves_Delta:
        why = conjectures.DELTA_IS_LOST
    elif judged.verdict is Verdict.NOT_APPLICABLE:
        why = "rounding takes the run under f*"
    elif judged.verdict is Verdict.VIOLATED and _needs_ell_past_the_box(run):
        why = f"{judged.reason}, but it needs ℓ just past the box"
    elif judged.verdict is Verdict.INCONCLUSIVE and path.stop is Stop.BUDGET:
        why = f"{judged.reason}, the budget; the theorem promises it within {promised:.3g}"
    else:
        return judged
    return Outcome(Verdict.INCONCLUSIVE, why)


def _needs_ell_past_the_box(run: Run) -> bool:
    """The proofs use ℓ on a ball around each iterate, and around x*, which must lie in the box.

    Its radius is G/L in the original's Lemma 3.3, and at most u/ℓ(u) in the later papers.
    """
    problem, c = run.problem, run.constants
    if not isinstance(problem.region, Box):
        return False
    if {"G", "L"} <= vars(c).keys():
        box = problem.region.widened(-c.G / c.L)
    else:
        u = run.trajectory.largest_gradient * np.geomspace(1e-12, 1, 200)
        box = problem.region.widened(-np.max(u / problem.ell(u)))
        if not contains(box.sides, problem.centre):
            return True
    inner = problem.within(box)
    again = Trajectory(inner, "gap", [], max(1, run.trajectory.steps))
    return again.finish(run.theorem.method(inner, c)).stop is Stop.NOT_FINITE


def _up_to_failure(run: Run) -> Iterator[Array]:
    """The drivers keep no iterates, so the run is made again for each."""
    theorem, problem, c, last = run.theorem, run.problem, run.constants, run.trajectory.steps
    method = theorem.method(problem, c)

    def fails(block: Block) -> bool:
        above = at_most("", 0.0, block.gap, problem.f_scale)
        return any(check.failures for check in [above, *theorem.claims(problem, c, block)])

    if block := next(filter(fails, drive(method, problem, last)), None):
        last = int(block.t[block.first(fails)])
    for t in _crowding_towards(last):
        x = problem.x0
        for block in drive(method, problem, t):
            x = block.x
        yield x


def _crowding_towards(last: int) -> list[int]:
    """The start, every halving of the time, and the last steps."""
    return sorted({0, *(last >> k for k in range(8)), max(0, last - 2), max(0, last - 1)})


def stochastic(theorem: Statement, problem: Problem, s: Claims, budget: int) -> Application:
    """The theorem's file gives its `Guarantee`, and how `Runs` of many seeds are judged."""
    if s.sigma is None:
        return Application(Outcome(Verdict.NOT_APPLICABLE, "no noise level sigma is given"))
    sigma, guarantee = s.sigma, theorem.parts.Guarantee(problem, s.sigma, s.delta)
    T = guarantee.steps_promised(s.eps)
    c = guarantee.constants(T)
    if not c.fit_in_floats():
        return Application(_TOO_SHORT, c)
    times = np.array([0, *log_spaced(min(T, budget), 400)])
    method, keys = theorem.method(problem, c), seed_keys(s.seed, "own", range(s.seeds))
    paths = over_seeds(method, problem, sigma, keys, times.tolist())
    met = np.mean(paths.grad_norm <= s.eps, axis=1) >= 0.5
    mean_square = np.nan_to_num(paths.grad_sq_sum[1:] / times[1:, None], nan=np.inf)
    runs = theorem.parts.Runs(guarantee, s.eps, paths.grad_max[-1], mean_square[-1])
    outcome, lost = runs.outcome([]), np.count_nonzero(~np.isfinite(mean_square[-1]))
    if times[-1] < T:
        reason = f"the theorem needs {T:.3g} steps, and the budget is {times[-1]:,}"
        outcome = Outcome(Verdict.INCONCLUSIVE, reason)
    elif lost and isinstance(problem.region, Box) and outcome.verdict is not Verdict.HOLDS:
        outcome = Outcome(Verdict.INCONCLUSIVE, f"{lost} of {s.seeds} runs leave the box")

    def worst_run() -> Iterator[Array]:
        k = int(mean_square[-1].argmax())
        gone = ~np.isfinite(paths.grad_norm[:, k])
        last = int(times[gone.argmax() if gone.any() else -1])
        for at in checkpoints(method, problem, sigma, keys[k : k + 1], _crowding_towards(last)):
            yield at.x[:, 0].copy()

    measured = pd.DataFrame({"t": times[1:], "measured": np.median(mean_square, axis=1)})
    trace = pd.concat([measured, pd.DataFrame({"t": [T], "bound": [s.eps**2]})])
    checks = tuple(runs.checks) if times[-1] == T else ()
    observed = int(times[met.argmax()]) if met.any() else None
    iterates = worst_run if outcome.verdict is Verdict.VIOLATED else None
    return Application(outcome, c, T, observed, checks, trace, iterates)
