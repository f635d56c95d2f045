"""Follow a deterministic method until it meets its accuracies or has to stop."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from gensmooth.core.arrays import ROUNDING, Array
from gensmooth.core.problem import Problem
from gensmooth.core.progress import Progress
from gensmooth.engine.driver import Block, Stop, drive
from gensmooth.engine.rule import Method

if TYPE_CHECKING:
    import pandas as pd

# Only storage is thinned: 40 iterates per decade of t.
_STORED = np.unique(np.round([0, *10 ** np.arange(0, 15, 1 / 40)]))


def rounding_floor(problem: Problem, accuracy: str) -> float:
    """The accuracy below which a hit would be an accident of rounding."""
    return ROUNDING * (problem.f_scale if accuracy == "gap" else problem.gradient_scale)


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
    patience: float = 0
    """For how many steps the last accuracy must stay met before the run ends."""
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
    def trace(self) -> "pd.DataFrame":
        import pandas as pd  # Most jobs never ask for a table.

        rows = pd.DataFrame(np.concatenate(self._rows), columns=self._columns)
        return rows.drop_duplicates("t", ignore_index=True).astype({"t": int})

    @property
    def last(self) -> dict[str, float]:
        """The last row of the trace."""
        return dict(zip(self._columns, self._rows[-1][-1], strict=True))

    def _end(self, block: Block) -> int | None:
        """The index at which the run ends, if it is in this block."""
        stop, end = block.fault() or (Stop.BUDGET, len(block.t) - 1)
        measured = getattr(block, self.accuracy)[: end if stop is Stop.NOT_FINITE else end + 1]
        best = measured.min(initial=np.inf)
        self.nearest = min(self.nearest, best)
        for eps in self.accuracies[len(self.hits) :]:
            if eps < self._floor or best > eps:
                break
            self.hits[eps] = int(block.t[np.argmax(measured <= eps)])
        goal = max(self.accuracies[-1], self._floor) if len(self.accuracies) else -np.inf
        if best <= goal and (rest := self._comes_to_rest(measured <= goal, stop)) is not None:
            self.stop = Stop.REACHED if goal == self.accuracies[-1] else Stop.ROUNDING
            return rest
        self.stop = stop
        return None if stop is Stop.BUDGET and block.t[-1] < self.max_steps else end

    def _comes_to_rest(self, met: Array, stop: Stop) -> int | None:
        if not self.patience:
            return int(met.argmax())
        # A step such as Polyak's is 0/0 at a minimiser, which is no fault of the rule.
        cannot_go_on = met[-1] and stop is Stop.INVALID_STEP
        return len(met) - 1 if cannot_go_on or (met.all() and len(met) > self.patience) else None

    @property
    def _floor(self) -> float:
        return rounding_floor(self.problem, self.accuracy)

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
