"""Non-convex members of the class, from the answers that they give to the method.

Each time the method asks for a gradient, a gene picks the level from the range that the earlier
answers leave. Afterwards the answers are joined by tents, which rise and fall as steeply as the
class allows. That makes f as high as it can be on both sides of the start, and so Δ least.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from gensmooth.attacking.limits import FunctionClass
from gensmooth.attacking.pieces import (
    PIECE,
    Kernels,
    Members,
    integrate,
    piecewise,
    settle,
    steepest,
)
from gensmooth.attacking.shapes import up_to
from gensmooth.core.arrays import Array
from gensmooth.engine.jit import compiled, inlined

POINT = np.dtype([(name, float) for name in ("x", "p", "g", "f", "Phi")] + [("next", int, 2)])
"""An answer. `next` has its neighbours to the left and to the right, or −1."""
_LOG = np.dtype([("count", int), ("last", int), ("walks", int), ("highest", float)])
LEDGE = 1e-7
"""The share of the way to each neighbour on which f′ keeps an answer's value. On the very tip of a
tent, the rounding error of a run would grow with each step."""
FREE = 12
"""The first and the last answers have genes of their own. Those between repeat a pair."""
_WALKS_PER_ANSWER = 32
"""A run that jumps to and fro over its earlier points is cut short, so the time stays linear."""
_ROUNDS, _SLACK = 7, 1e-9


class Answers:
    def __init__(
        self, space: FunctionClass, queries: int, run: Callable[[Members], object]
    ) -> None:
        """`run` runs the method on each member. It is expected to ask at `queries` points."""
        self._space, self._queries, self._run = space, queries, run
        self._steepest_start = min(space.level(space.limits["g0"]), space.highest_level)
        self._highest = space.level_at_height(1e6 * space.Delta)
        self._free = min(FREE, math.ceil(queries / 2))
        self.plainest = np.r_[1.0, np.full(2 + 2 * self._free, 0.5)]
        """The genes with which the slope is the same at every iterate, and Δ at its limit."""
        self.stages = [list(range(3 + 2 * count)) for count in sorted({0, 1, self._free})]

    def members(self, genes: Array) -> Members:
        """The first gene asks for a Δ. The secant method finds the first level that gives it."""
        space, count = self._space, len(genes)
        wanted = up_to(space.Delta, genes[:, 0]) * (1 - 2 * _SLACK)
        picks = self._picks(genes)
        first = self._steepest_start * np.sqrt(wanted / space.Delta / self._queries)
        members = self._answering(first, picks, wanted)
        miss, power = np.log(wanted / members.Delta), np.full(count, 2.0)
        for _ in range(_ROUNDS):
            is_capped = (first == self._steepest_start) & (miss > 0)
            if not len(k := np.flatnonzero((np.abs(miss) > _SLACK) & ~is_capped)):
                break
            moved = np.minimum(first[k] * np.exp(miss[k] / power[k]), self._steepest_start)
            members.put(k, self._answering(moved, picks[k], wanted[k]))
            missed = np.log(wanted[k] / members.Delta[k])
            secant = (miss[k] - missed) / np.log(moved / first[k])
            power[k] = np.where(np.isfinite(secant), np.clip(secant, 0.5, 50), 2.0)
            first[k], miss[k] = moved, missed
        within = (members.Delta <= space.Delta) & (members.R <= space.R) & (members.g0 <= space.g0)
        return replace(members, Delta=np.where(within, members.Delta, np.nan))

    def _picks(self, genes: Array) -> Array:
        """For each answer, where it lies in its range, from 0 to 1."""
        centred = 2 * genes[:, 1:] - 1
        # Cubed, since in a long run a slight lean adds up. A third of the genes still give an end
        # of the range, where short counterexamples lie.
        leans = centred * centred * centred
        picks = leans[:, np.arange(self._queries) % 2]
        picks[:, 1 : 1 + self._free] += leans[:, 2::2]
        picks[:, : -1 - self._free : -1] += leans[:, 3::2]
        return np.ascontiguousarray(np.clip(0.5 + 2 * picks, 0.0, 1.0))

    def _answering(self, first: Array, picks: Array, wanted: Array) -> Members:
        space, count, segments = self._space, len(first), self._space.segments
        # A line search asks more often.
        room = self._queries + min(8 * self._queries, 1000)
        points, logs = np.empty((count, room), POINT), np.zeros((count, 1), _LOG)
        logs["highest"], logs["walks"] = self._highest, _WALKS_PER_ANSWER * room
        _begin(points, logs, first, wanted, segments)
        zeros, g0 = np.zeros(count), -points["g"][:, 0]
        # R is not known until the run is over, so a rule that reads it gets a guess.
        R = np.minimum(wanted / g0, space.R)
        asked = [(segments, points[k], picks[k], logs[k]) for k in range(count)]
        self._run(Members(ANSWERING, asked, space.ell, False, 0.0, zeros, R, g0, wanted, zeros))
        sides = np.empty((count, 2, 4 * int(logs["count"].max()) + 2), PIECE)
        sizes, facts = np.empty((count, 2), int), np.empty((3, count))
        _build(points, self._highest, segments, sides, sizes, facts)
        tables = [
            (segments, sides[k, 0, :left], sides[k, 1, :right])
            for k, (left, right) in enumerate(sizes.tolist())
        ]
        x_star, Delta, tallest = facts
        return Members(
            piecewise(segments), tables, space.ell, False, 0.0, zeros, x_star, g0, Delta, tallest
        )


@compiled
def _begin(points: Any, logs: Any, first: Array, Delta: Array, segments: Any) -> None:
    """The start is 0, and f falls to its right."""
    for k in range(len(first)):
        start = points[k, 0]
        start.x, start.p, start.f = 0.0, -first[k], Delta[k]
        start.Phi, start.g = steepest(start.p, segments)
        start.next[0] = start.next[1] = -1
        logs[k, 0].count = 1


@compiled
def _answer(x: float, asked: Any) -> tuple[float, float]:
    segments, points, picks, logs = asked
    log = logs[0]
    k = log.last
    way = 1 if x > points[k].x else 0
    direction = 2 * way - 1
    while points[k].next[way] >= 0 and direction * (x - points[points[k].next[way]].x) >= 0:
        k, log.walks = points[k].next[way], log.walks - 1
    log.last, near = k, points[k]
    if x == near.x:
        return near.f, near.g
    if log.count == len(points) or log.walks < 0 or not abs(x) < 1e100:
        log.walks = -1
        return math.nan, math.nan
    past, low, high = near.next[way], -log.highest, log.highest
    for j in (k, past):
        if j >= 0:
            reach = (1 - 2 * LEDGE) * abs(x - points[j].x)
            low, high = max(low, points[j].p - reach), min(high, points[j].p + reach)
    new = points[log.count]
    new.x, new.p = x, low + picks[log.count % len(picks)] * (high - low)
    new.Phi, new.g = steepest(new.p, segments)
    # The value that the tent from the neighbour towards the start will give it.
    inner, outward = (near if x * direction > 0 else points[past]), math.copysign(1.0, x)
    tip, top = _tent(outward * inner.p, outward * new.p, abs(x - inner.x), log.highest)
    Phi, g = steepest(tip, segments)
    new.f = max(inner.f + 2 * Phi - inner.Phi - new.Phi + g * top, new.Phi)
    new.next[1 - way], new.next[way], near.next[way] = k, past, log.count
    if past >= 0:
        points[past].next[1 - way] = log.count
    log.last, log.count = log.count, log.count + 1
    return new.f, new.g


@inlined
def _tent(first: float, last: float, width: float, highest: float) -> tuple[float, float]:
    """The level of its tip, and the length of its flat top if it is cut off at `highest`."""
    tip = (first + last + width) / 2
    return min(tip, highest), 2 * max(tip - highest, 0.0)


@inlined
def _value(x: Array, asked: Any) -> float:
    return _answer(x[0], asked)[0]


@inlined
def _gradient(x: Array, asked: Any, g: Array) -> float:
    f, g[0] = _answer(x[0], asked)
    return f


ANSWERING = Kernels(_value, _gradient)


@compiled
def _build(
    points: Any, highest: float, segments: Any, sides: Any, sizes: Array, facts: Array
) -> None:
    for k in range(len(points)):
        tallest = 0.0
        for way in range(2):
            side, outward, here = sides[k, way], 2.0 * way - 1, points[k, 0]
            size, ledge = _add(side, 0, 0.0, 0.0, outward * here.p), 0.0
            while here.next[way] >= 0:
                there = points[k, here.next[way]]
                width = abs(there.x - here.x)
                ledge, end = LEDGE * width, outward * there.p
                tip, top = _tent(outward * here.p, end, width - 2 * ledge, highest)
                size = _add(side, size, 1.0, abs(here.x) + ledge, 0.0)
                if top > 0:
                    size = _add(side, size, 0.0, 0.0, tip)
                size = _add(side, size, -1.0, abs(there.x) - ledge - (tip - end), tip)
                size, here = _add(side, size, 0.0, 0.0, end), there
            sizes[k, way] = size = _add(side, size, 1.0, abs(here.x) + ledge, 0.0)
            integrate(side[:size], segments)
            for j in range(size):
                tallest = max(tallest, abs(side[j].f))
        facts[0, k] = settle(sides[k, 0, : sizes[k, 0]], sides[k, 1, : sizes[k, 1]])
        facts[1, k] = Delta = sides[k, 1, 0].f
        facts[2, k] = tallest + Delta


@compiled
def _add(side: Any, size: int, sign: float, d: float, p: float) -> int:
    """`integrate` reads the d of a piece that follows a flat one, and otherwise its p."""
    piece = side[size]
    piece.sign, piece.d, piece.p, piece.mu, piece.f = sign, d, p, 0.0, 0.0
    return size + 1
