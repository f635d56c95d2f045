"""A run in a comparison. It meets an accuracy only if it then keeps it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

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
