"""Bounds over a whole box, by splitting the cells that bound worst."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gensmooth.core.arrays import Array
from gensmooth.proofs.enclosure import Bounds, Enclosure, middles
from gensmooth.proofs.intervals import Interval

BATCH = 512
# A longer one gets smaller batches, since a single batch would take seconds.
_LONG_TAPE = 5000
WORK = 2.5e7
"""Interval operations for one search. It is not a time, so the answer is the same everywhere."""

Measure = Callable[[Bounds], Interval]


@dataclass(frozen=True)
class Maximum:
    upper: float
    """The quantity is at most this on the whole box."""
    lower: float
    """It is at least this at `point`."""
    point: Array
    cells: Interval
    """They cover the box."""
    uppers: Array
    gradient_low: Array
    curvature_high: Array


class _Leaves(NamedTuple):
    low: Array
    high: Array
    upper: Array
    gradient_low: Array
    curvature_high: Array


def maximise(
    enclosure: Enclosure,
    box: Array,
    measure: Measure,
    enough: Callable[[float], float],
    work: float = WORK,
    exempt: Callable[[Interval], Array] | None = None,
) -> Maximum:
    """Split until no cell's bound is above `enough(the largest value seen)`, or work runs out.

    Cells for which `exempt` is true are left out.
    """
    batch = BATCH if enclosure.cost < _LONG_TAPE else BATCH // 8
    cells, lower, point = grid(box, batch), -np.inf, box.mean(axis=1)
    leaves = _Leaves(*cells.pick(slice(0)), *np.empty((3, 0)))
    while True:
        over, centre = enclosure.over(cells)
        with np.errstate(all="ignore"):
            upper, seen = measure(over).high, measure(centre).low
        upper, seen = np.where(np.isnan(upper), np.inf, upper), np.fmax(seen, -np.inf)
        if exempt:
            skipped = exempt(cells)
            upper[skipped] = seen[skipped] = -np.inf
        if seen.max() > lower:
            lower, point = float(seen.max()), middles(cells)[seen.argmax()]
        new = (*cells, upper, over.gradient.low, over.curvature.high)
        leaves = _Leaves(*map(np.concatenate, zip(leaves, new, strict=True)))
        work -= 2 * BATCH * (enclosure.cost + 40 * len(box) + 100)
        worst = np.flatnonzero(leaves.upper > enough(lower))
        if work <= 0 or not len(worst):
            cover = Interval(leaves.low, leaves.high)
            return Maximum(float(leaves.upper.max()), lower, point, cover, *leaves[2:])
        worst = worst[np.argsort(-leaves.upper[worst], kind="stable")[:batch]]
        cells = halves(Interval(leaves.low[worst], leaves.high[worst]), box)
        while len(cells.low) <= batch:
            cells = halves(cells, box)
        leaves = _Leaves(*(np.delete(column, worst, axis=0) for column in leaves))


def suspects(
    may_fail: Callable[[Interval], Array],
    box: Array,
    hopeless: Callable[[Array], bool] = lambda _: False,
    most_rounds: int = 1000,
) -> Array:
    """Points near which a condition cannot be shown. With none, it holds on the whole box.

    The search ends early if `hopeless` is true of the middles of the cells that are left.
    """
    cells, complete = grid(box, 1), True
    for _ in range(min(52 * len(box), most_rounds)):
        left = np.flatnonzero(may_fail(cells))
        if not len(left):
            return middles(cells)[: 0 if complete else 1]
        if hopeless(middles(cells)[left]):
            break
        complete &= len(left) <= 2 * BATCH
        cells = halves(cells.pick(left[: 2 * BATCH if complete else 16]), box)
    return middles(cells)


def grid(box: Array, count: int) -> Interval:
    cells = Interval(box[None, :, 0], box[None, :, 1])
    while len(cells.low) < count:
        cells = halves(cells, box)
    return cells


def halves(cells: Interval, box: Array) -> Interval:
    """Cut each cell across the side that is longest, relative to the box."""
    widths = (cells.high - cells.low) / np.maximum(box[:, 1] - box[:, 0], np.finfo(float).tiny)
    cut, middle = widths.argmax(axis=1)[:, None] == np.arange(len(box)), middles(cells)
    return Interval(
        np.vstack([cells.low, np.where(cut, middle, cells.low)]),
        np.vstack([np.where(cut, middle, cells.high), cells.high]),
    )
