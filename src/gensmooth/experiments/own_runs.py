"""One theorem's run on a user's function, and what its end means."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gensmooth.arrays import Array
from gensmooth.checks import Check, at_most
from gensmooth.experiments.runs import verify
from gensmooth.experiments.trajectory import Trajectory
from gensmooth.methods.driver import Block, drive
from gensmooth.methods.gd import gd
from gensmooth.methods.noise import seed_keys
from gensmooth.methods.seeds import checkpoints, log_spaced, over_seeds
from gensmooth.problem_settings import Claims
from gensmooth.problems.problem import Problem
from gensmooth.theorems.sgd import Guarantee, Trial
from gensmooth.theorems.statement import Constants
from gensmooth.verdicts import Outcome, Verdict

# Below this, the 1/η² in a potential overflows.
SHORTEST_STEP = 1e-140
_TOO_SHORT = Outcome(Verdict.INCONCLUSIVE, "the step is too short for float64")


class Application(NamedTuple):
    outcome: Outcome
    constants: Constants | None = None
    steps_promised: float | None = None
    steps_observed: int | None = None
    checks: tuple[Check, ...] = ()
    trace: pd.DataFrame | None = None
    iterates: Callable[[], Iterator[Array]] | None = None
    """If the run broke a claim or went under f*: some of its iterates up to there, in order."""


def deterministic(theorem: Any, problem: Problem, eps: float, budget: int) -> Application:
    c = theorem.constants(problem)
    if not c.eta > SHORTEST_STEP:
        return Application(_TOO_SHORT, c)
    promised = theorem.steps_promised(problem, c, eps)
    run = verify(theorem, problem, [eps], budget)
    verdict, path = run.outcome.verdict, run.trajectory
    reason, boxed = run.outcome.reason.replace(f"{problem.name}: ", ""), len(problem.parameters) > 0
    failed = verdict in (Verdict.VIOLATED, Verdict.NOT_APPLICABLE)
    if problem.g0 == 0:
        verdict = Verdict.INCONCLUSIVE
        reason = "the start is already stationary as far as float64 can tell, so no step moves"
    elif path.steps == 0 and path.hits:
        verdict, reason = Verdict.INCONCLUSIVE, "the start already meets ε"
    elif boxed and path.stop == "not finite":
        verdict, failed = Verdict.INCONCLUSIVE, False
        reason = f"the run leaves the box, or overflows, at step {path.steps:,}"
    elif verdict is Verdict.NOT_APPLICABLE:
        verdict, reason = Verdict.INCONCLUSIVE, "rounding takes the run under f*"
    elif boxed and verdict is Verdict.VIOLATED:
        # Lemma 3.3 needs ℓ on a ball around each iterate, which must lie in the box too.
        margin = np.tile([1, -1], len(problem.x0)) * c.G / c.L
        inner = replace(problem, parameters=problem.parameters + margin)
        again = Trajectory(inner, theorem.ACCURACY, [], max(1, path.steps))
        if again.finish(theorem.method(inner, c)).stop == "not finite":
            verdict, reason = Verdict.INCONCLUSIVE, f"{reason}, but it needs ℓ just past the box"
    elif verdict is Verdict.INCONCLUSIVE and path.stop == "budget":
        reason += f", the budget; the theorem promises it within {promised:.3g}"
    trace = run.trace
    gap = theorem.ACCURACY == "gap"
    trace["measured"] = trace["gap"] if gap else trace["grad_sq_sum"] / trace["t"]
    checks = tuple(run.checks.values()) if path.stop != "not finite" or not boxed else ()
    iterates = partial(_up_to_failure, theorem, problem, c, path.steps) if failed else None
    outcome = Outcome(verdict, reason)
    return Application(outcome, c, promised, path.hits.get(eps), checks, trace, iterates)


def _up_to_failure(theorem: Any, problem: Problem, c: Constants, steps: int) -> Iterator[Array]:
    """The methods keep no iterates, so the run is made again for each."""

    def fails(block: Block) -> bool:
        above = at_most("", 0.0, block.gap, problem.f_scale)
        return any(check.failures for check in [above, *theorem.claims(problem, c, block)])

    last, method = steps, theorem.method(problem, c)
    if b := next(filter(fails, drive(method, problem, steps)), None):
        last = int(b.t[bisect_left(range(len(b.t)), True, key=lambda k: fails(b.head(k + 1)))])
    for t in _crowding_towards(last):
        x = problem.x0
        for block in drive(method, problem, t):
            x = block.x
        yield x


def _crowding_towards(last: int) -> list[int]:
    """The start, every halving of the time, and the last steps."""
    return sorted({0, *(last >> k for k in range(8)), max(0, last - 2), max(0, last - 1)})


def stochastic(problem: Problem, s: Claims, budget: int) -> Application:
    if s.sigma is None:
        return Application(Outcome(Verdict.NOT_APPLICABLE, "no noise level sigma is given"))
    sigma, guarantee = s.sigma, Guarantee(problem, s.sigma, s.delta)
    T = guarantee.steps_promised(s.eps)
    c = guarantee.constants(T)
    if not c.eta > SHORTEST_STEP:
        return Application(_TOO_SHORT, c)
    times, keys = (
        np.array([0, *log_spaced(min(T, budget), 400)]),
        seed_keys(s.seed, "own", range(s.seeds)),
    )
    paths = over_seeds(gd(c.eta), problem, sigma, keys, times.tolist())
    met = np.mean(paths.grad_norm <= s.eps, axis=1) >= 0.5
    mean_square = np.nan_to_num(paths.grad_sq_sum[1:] / times[1:, None], nan=np.inf)
    trial = Trial(guarantee, s.eps, paths.grad_max[-1], mean_square[-1])
    outcome = trial.outcome([])
    outcome = replace(outcome, reason=outcome.reason.replace(f"{problem.name}: ", ""))
    left = int(np.count_nonzero(~np.isfinite(mean_square[-1]))) * (len(problem.parameters) > 0)
    if times[-1] < T:
        reason = f"the theorem needs {T:.3g} steps, and the budget is {times[-1]:,}"
        outcome = Outcome(Verdict.INCONCLUSIVE, reason)
    elif left and outcome.verdict is not Verdict.HOLDS:
        outcome = Outcome(Verdict.INCONCLUSIVE, f"{left} of {s.seeds} runs leave the box")

    def worst_run() -> Iterator[Array]:
        k = int(mean_square[-1].argmax())
        lost = ~np.isfinite(paths.grad_norm[:, k])
        last = int(times[lost.argmax() if lost.any() else -1])
        for at in checkpoints(gd(c.eta), problem, sigma, keys[k : k + 1], _crowding_towards(last)):
            yield at.x[:, 0].copy()

    measured = pd.DataFrame({"t": times[1:], "measured": np.median(mean_square, axis=1)})
    trace = pd.concat([measured, pd.DataFrame({"t": [T], "bound": [s.eps**2]})])
    checks = tuple(trial.checks) if times[-1] == T else ()
    observed = int(times[met.argmax()]) if met.any() else None
    iterates = worst_run if outcome.verdict is Verdict.VIOLATED else None
    return Application(outcome, c, T, observed, checks, trace, iterates)
