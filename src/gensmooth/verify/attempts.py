"""A run in a comparison, of our methods or L-BFGS. It meets an accuracy only if it keeps it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy

from gensmooth.core.arrays import Array
from gensmooth.core.problem import Box, Problem
from gensmooth.engine.driver import Block, Calls, Stop, calls_made, drive
from gensmooth.engine.rule import Method

SHORTEST_STAY = 100
"""A hit at step t counts if the accuracy stays met for t more steps, and for at least these."""


class Goal(NamedTuple):
    accuracy: str
    """The column of a block that must fall: gap or grad_norm."""
    levels: Sequence[float]
    """Decreasing. The run is over when the last is met."""
    max_steps: int


class Hit(NamedTuple):
    steps: int
    calls: Calls
    thrown: bool
    """Whether one step took the run further out than the problem's reach, and it is still out
    there. Then it was thrown down a flat tail, and the count says little about the method."""


@dataclass
class Attempt:
    problem: Problem
    goal: Goal
    hits: dict[float, Hit] = field(default_factory=dict)
    stop: Stop | None = None
    """None while it goes on."""
    level: float = np.inf
    """The accuracy that it kept through its last block."""
    _since: dict[float, int] = field(default_factory=dict)
    """For each level, the step after the last one that missed it."""
    _candidates: dict[float, Hit] = field(default_factory=dict)
    _longest_jump: float = 0.0

    @property
    def steps(self) -> int:
        """To the goal, if it is met. Until then, the fewest that it can still be."""
        return self._since.get(self.goal.levels[-1], 0)

    def follow(self, method: Method) -> Iterator[None]:
        """One block at a time, so that several attempts can race."""
        count = partial(calls_made, method)
        for block in drive(method, self.problem):
            self.read(block, count)
            yield
            if self.stop:
                return

    def finish(self, method: Method) -> "Attempt":
        for _ in self.follow(method):
            pass
        return self

    @np.errstate(all="ignore")
    def read(self, block: Block, count: Callable[[Mapping[str, float]], Calls]) -> None:
        fault, end = block.fault() or (None, len(block.t) - 1)
        block = block.head(end + 1) if fault else block
        measured = block.columns[self.goal.accuracy]
        self.level, best = measured.max(), np.fmin.reduce(measured)
        jumps = np.diff(block.distance)
        for eps in (eps for eps in self.goal.levels if eps not in self.hits):
            if not best <= eps:
                self._since[eps] = int(block.t[-1]) + 1
                continue
            missed = block.t[~(measured <= eps)]
            firsts = np.r_[self._since.get(eps, 0), missed + 1]
            stays = np.r_[missed - 1, block.t[-1]] - firsts >= np.maximum(firsts, SHORTEST_STAY)
            self._since[eps] = first = int(firsts[stays.argmax() if stays.any() else -1])
            if 0 <= (k := first - int(block.t[0])) < len(block.t):
                jump = jumps[:k].max(initial=self._longest_jump)
                thrown = bool(min(jump, block.distance[k]) > self.problem.reach)
                row = {name: column[k] for name, column in block.columns.items()}
                self._candidates[eps] = Hit(first, count(row), thrown)
            if stays.any() and first <= self.goal.max_steps:
                self.hits[eps] = self._candidates[eps]
        self._longest_jump = np.fmax.reduce(jumps, initial=self._longest_jump)
        if self.goal.levels[-1] in self.hits:
            self.stop = Stop.REACHED
        elif fault or self.steps > self.goal.max_steps:
            self.stop = fault or Stop.BUDGET

    def rests(self) -> None:
        """The method has stopped by itself, so it keeps whatever accuracy it has."""
        self.hits |= {eps: hit for eps, hit in self._candidates.items() if self.level <= eps}
        self.stop = Stop.REACHED if self.goal.levels[-1] in self.hits else Stop.BUDGET


def fate(stop: Stop | None, problem: Problem) -> str:
    """How a run ended, in the words of the tables."""
    if stop in (Stop.NOT_FINITE, Stop.INVALID_STEP):
        if isinstance(problem.region, Box) and np.isfinite(problem.region.sides).all():
            return "leaves the box"
        return "leaves the domain" if problem.objective.has_boundary else "diverges"
    return "arrives" if stop is Stop.REACHED else "unfinished"


MOST_STEPS = 20_000
"""Each goes through Python."""


@np.errstate(all="ignore")
def lbfgs(problem: Problem, goal: Goal) -> Attempt:
    """With its default memory of ten pairs, and none of its own tests for stopping."""
    attempt = Attempt(problem, goal._replace(max_steps=min(goal.max_steps, MOST_STEPS)))
    f, rows = problem.objective, [_row(problem, 0, 0, problem.x0, problem.Delta, problem.g0)]
    calls, norm = 0, np.nan

    def gap_and_gradient(x: Array) -> tuple[float, Array]:
        nonlocal calls, norm
        g = np.empty_like(x)
        f.gradient(x, problem.parameters, g)
        gap = f.value(x, problem.parameters) - problem.f_star
        calls, norm = calls + 1, float(np.linalg.norm(g))
        # Its line search gives up at NaN, but backs away from a high value.
        return (gap, g) if np.isfinite(gap + norm) else (2 * problem.Delta, np.zeros_like(x))

    def read(intermediate_result: Any) -> None:
        at = intermediate_result
        if not np.isfinite(at.x).all():  # Once the gap underflows, its next step can be 0/0.
            raise StopIteration
        rows.append(_row(problem, len(rows), calls, at.x, at.fun, norm))
        attempt.read(_block(rows[-2:]), _calls)
        if attempt.stop:
            raise StopIteration

    limits = {"ftol": 0, "gtol": 0, "maxiter": 3 * MOST_STEPS, "maxfun": 100 * MOST_STEPS}
    scipy.optimize.minimize(
        gap_and_gradient, problem.x0, jac=True, method="L-BFGS-B", callback=read, options=limits
    )
    if not attempt.stop:
        attempt.read(_block(rows[-1:]), _calls)
        attempt.rests()
    return attempt


def _row(problem: Problem, t: int, calls: int, x: Array, gap: float, norm: float) -> dict[str, Any]:
    distance = np.linalg.norm(x - problem.centre)
    return {"t": t, "calls": calls, "gap": gap, "grad_norm": norm, "distance": distance}


def _block(rows: list[dict[str, Any]]) -> Block:
    columns = {name: np.array([row[name] for row in rows], float) for name in rows[0]}
    return Block(columns, np.empty(0), sound=True)


def _calls(row: Mapping[str, float]) -> Calls:
    return Calls(int(row["calls"]), int(row["calls"]))
