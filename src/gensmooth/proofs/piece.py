"""Proofs that points and boxes lie in the start's piece of the domain.

The domain's conditions are positive on the piece, but also on pieces beyond a pole. So a point
belongs only if they are proved positive on a whole path from the start.
"""

from collections.abc import Sequence

import numpy as np
import sympy as sp

from gensmooth.core.arrays import Array
from gensmooth.proofs import intervals as iv
from gensmooth.proofs.bisection import suspects
from gensmooth.proofs.enclosure import middles
from gensmooth.proofs.intervals import Interval
from gensmooth.proofs.tape import Tape
from gensmooth.symbolic.graph import Derivatives

LONGEST_WALK = 240
WORK = 1.5e8
"""Interval operations for all walks and boxes together. After that, each proof gets one try."""


class Piece:
    def __init__(
        self, conditions: Sequence[sp.Expr], symbols: Sequence[sp.Symbol], start: Array
    ) -> None:
        derivatives = Derivatives()
        slopes = [[derivatives.of(condition, x) for x in symbols] for condition in conditions]
        self._linear = np.array([all(s.is_number for s in row) for row in slopes], dtype=bool)
        self._tape, self._start, self._work = Tape(conditions, symbols), start, WORK
        self._slopes = Tape([slope for row in slopes for slope in row], symbols)
        # Of `crosses_no_pole`, in operations on floats.
        self.cost = 0 if self._linear.all() else 20 * (2 * len(self._tape) + len(self._slopes))

    @property
    def exhausted(self) -> bool:
        return self._work <= 0

    def _charge(self, cells: int) -> None:
        self._work -= 3 * self._tape.work(cells) + self._slopes.work(cells)

    def margins(self, cells: Interval) -> Interval:
        """The conditions' values, one column for each."""
        return self._tape(cells)

    def allows(self, points: Array) -> Array:
        """Whether the conditions hold at each point, which may still lie in another piece."""
        positive = self.margins(Interval(points, points)).low > 0
        return np.asarray(np.hstack([positive, np.isfinite(points)]).all(axis=1))

    def excludes(self, cells: Interval) -> Array:
        """Whether each cell is proved to hold no point of the domain."""
        outside: Array = np.any(self.margins(cells).high <= 0, axis=1)
        return outside

    def joins(self, inside: Array, points: Array) -> Array:
        """Whether the segment from each point of the piece to its partner is proved to be in it."""
        return self.allows(points) & self.crosses_no_pole(inside, points)

    def crosses_no_pole(self, a: Array, b: Array) -> Array:
        """The same, but for the linear conditions, which hold on a segment if at its ends."""
        if self._linear.all():
            return np.ones(len(b), dtype=bool)
        return self._positive(Interval(np.minimum(a, b), np.maximum(a, b)), skip=self._linear)

    @np.errstate(all="ignore")
    def _positive(self, cells: Interval, skip: Array | bool = False) -> Array:
        """Whether the conditions are proved on each cell, directly or by the mean value theorem."""
        proved = (self.margins(cells).low > 0) | skip
        if len(left := np.flatnonzero(~proved.all(axis=1))) and not self.exhausted:
            cells = cells.pick(left)
            slopes = Interval(
                *(end.reshape(*proved[left].shape, -1) for end in self._slopes(cells))
            )
            middle = middles(cells)
            offset = iv.add(cells, iv.exactly(-middle)).pick((slice(None), None))
            change = iv.total(iv.multiply(slopes, offset))
            proved[left] |= iv.add(self.margins(iv.exactly(middle)), change).low > 0
        return np.asarray(proved.all(axis=1))

    def towards(self, targets: Array) -> Array:
        """The furthest proved point on the line from the start to each target."""
        here = np.tile(self._start, (len(targets), 1))
        share, going = np.ones((len(targets), 1)), np.arange(len(targets))
        for _ in range(LONGEST_WALK):
            x, target = here[going], targets[going]
            trial = np.where(share[going] == 1, target, x + share[going] * (target - x))
            joined = self.joins(x, trial)
            self._charge(len(going))
            here[going[joined]] = trial[joined]
            share[going] = np.minimum(share[going] * np.where(joined, 2, 1 / 4)[:, None], 1)
            going = going[(trial != x).any(axis=1) & (here[going] != target).any(axis=1)]
            if self.exhausted or not len(going):
                break
        return here

    def contains(self, points: Array) -> Array:
        inside = self.allows(points)
        if not self._linear.all():
            inside[inside] = (self.towards(points[inside]) == points[inside]).all(axis=1)
        return inside

    def proves(self, box: Array) -> bool:
        """Whether a box that holds the start is proved to lie in the piece."""

        def may_fail(cells: Interval) -> Array:
            self._charge(len(cells.low))
            return ~self._positive(cells)

        def hopeless(points: Array) -> bool:
            return self.exhausted or all(self._linear) or not all(self.allows(points))

        return not len(suspects(may_fail, box, hopeless))
