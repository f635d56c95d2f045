"""Follow a deterministic method until it meets its accuracies or has to stop."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from gensmooth.core.arrays import Array
from gensmooth.core.checks import ROUNDING
from gensmooth.core.progress import Progress
from gensmooth.methods.driver import Block, Stop, drive
from gensmooth.methods.rule import Method
from gensmooth.problems.problem import Problem

# Only storage is thinned: 40 iterates per decade of t.
_STORED = np.unique(np.round([0, *10 ** np.arange(0, 15, 1 / 40)]))


@dataclass
class Trajectory:
    """Follows blocks until the last accuracy is met, keeping first hits and a thinned trace."""

    problem: Problem
    accuracy: str
    accuracies: Sequence[float]
    """Decreasing. With none, the run lasts `max_steps`."""
    max_steps: int
    measure: Callable[[Block], Array] | None = None
    """What the trace holds as `measured`, beside the columns of a block."""
    hits: dict[float, int] = field(default_factory=dict)
    stop: Stop = Stop.BUDGET
    steps: int = 0
    largest_gradient: float = 0.0
    nearest: float = np.inf
    """The best accuracy met."""
    _rows: list[Array] = field(default_factory=list)
    _columns: list[str] = field(default_factory=list)

    def follow(self, blocks: Iterable[Block]) -> Iterator[Block]:
        """Pass the blocks on, the last one cut where the run ends."""
        progress = Progress(self.problem.name)
        for whole in blocks:
            end = self._end(whole)
            block = whole if end is None else whole.head(end + 1)
            self._store(block, last=end is not None)
            yield block
            if end is not None:
                return
            reached = getattr(block, self.accuracy)[-1]
            progress.update(f"step %.3g, {self.accuracy} %.2e", self.steps, reached)

    def finish(self, method: Method) -> "Trajectory":
        for _ in self.follow(drive(method, self.problem, self.max_steps)):
            pass
        return self

    @property
    def trace(self) -> pd.DataFrame:
        rows = pd.DataFrame(np.concatenate(self._rows), columns=self._columns)
        return rows.drop_duplicates("t", ignore_index=True).astype({"t": int})

    def _end(self, block: Block) -> int | None:
        """The index at which the run ends, if it is in this block."""
        start, end, usable = int(block.t[0]), None, len(block.t)
        if fault := block.fault():
            self.stop, end = fault
            usable = end if self.stop is Stop.NOT_FINITE else end + 1
        elif block.t[-1] >= self.max_steps:
            end = usable - 1
        measured = getattr(block, self.accuracy)[:usable]
        best = measured.min(initial=np.inf)
        self.nearest = min(self.nearest, best)
        for eps in self.accuracies[len(self.hits) :]:
            if best > max(eps, self._floor):
                break
            first = int(np.argmax(measured <= max(eps, self._floor)))
            if eps < self._floor:
                self.stop = Stop.ROUNDING
                return first
            self.hits[eps] = start + first
            if len(self.hits) == len(self.accuracies):
                self.stop = Stop.REACHED
                return first
        return end

    @property
    def _floor(self) -> float:
        """The accuracy below which a hit would be an accident of rounding."""
        problem = self.problem
        scale = problem.f_scale if self.accuracy == "gap" else problem.gradient_scale
        return ROUNDING * scale

    def _store(self, block: Block, last: bool) -> None:
        self.steps = int(block.t[-1])
        self.largest_gradient = float(
            np.fmax.reduce(block.grad_norm, initial=self.largest_gradient)
        )
        low, high = np.searchsorted(_STORED, (block.t[0], block.t[-1]))
        if high > low or last:
            kept = [*(_STORED[low:high] - block.t[0]).astype(int), *[-1] * last]
            columns = block.columns | ({"measured": self.measure(block)} if self.measure else {})
            self._columns = list(columns)
            self._rows.append(np.transpose([row[kept] for row in columns.values()]))
