"""Two families of members of the class, convex and non-convex, each built from genes.

A *gene* is a number in [0, 1] that the search varies. A family has `members(genes)`, the genes of
its `plainest` member, and `stages`: the genes that each stage of a search varies.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from gensmooth.attacking.function_class import (
    LARGEST,
    PIECE,
    FunctionClass,
    Members,
    integrate,
    kernels_of,
    level,
    settle,
    steepest,
    value_and_slope,
)
from gensmooth.core.arrays import Array
from gensmooth.engine.jit import compiled, inlined

LENGTHS = 6
"""The genes for each side of a convex member. The piece after the last has no end."""
_ENDLESS = 0.97
"""From this gene on, a piece has no end."""
POINT = np.dtype([(name, float) for name in ("x", "p", "g", "f", "Phi")] + [("next", int, 2)])
"""An answer. `next` has its neighbours to the left and to the right, or −1."""
_LOG = np.dtype([("count", int), ("last", int), ("walks", int), ("highest", float)])
LEDGE = 1e-7
"""The fraction of the way to each neighbour on which f′ keeps an answer's value. On the very tip
of a tent, the rounding error of a run would grow with each step."""
FREE = 12
"""The first and the last answers have genes of their own. Those between repeat a pair."""
_WALKS_PER_ANSWER = 32
"""A run that jumps to and fro over its earlier points is cut short, so the time stays linear."""
_ROUNDS, _SLACK = 7, 1e-9


def _up_to(limit: float, genes: Array) -> Array:
    """Map genes to sizes from a millionth of the limit, or of 1 if that is less, to the limit.

    Half of the genes give the limit itself.
    """
    depth = np.maximum(1 - 2 * genes, 0.0)
    return limit * (1e-6 / max(limit, 1.0)) ** (depth * depth)


class ConvexFamily:
    """Convex members, from the lengths of their pieces.

    The minimiser is 0, and the start is to its right. Each side begins with a steepest piece, and
    then flat and steepest pieces take turns. The first gene gives the distance of the start, and
    each of the others a length.
    """

    def __init__(self, space: FunctionClass, steps: int) -> None:
        self._space = space
        self._farthest = space.limits["R"]
        if space.Delta < math.inf:
            # Much further than this, the function is so flat that no run moves on it.
            width = max(
                math.sqrt(steps) * space.level_at_height(space.Delta), space.Delta / space.g0
            )
            self._farthest = min(self._farthest, 1000 * width)
        self._steepest = space.steepest(space.highest_level)[1]
        self.plainest = np.ones(1 + 2 * LENGTHS)
        """The genes of the steepest function, from the farthest start."""
        self.stages = [[0, *range(1, 1 + 2 * count)] for count in (1, 3, LENGTHS)]
        """The genes that each stage of the search varies: more and more pieces."""

    def members(self, genes: Array) -> Members:
        """Return a member for each row of genes."""
        space, count = self._space, len(genes)
        distances = _up_to(self._farthest, genes[:, 0])
        # The odds of a gene, cubed, give short and long pieces their chance at every scale.
        odds = genes[:, 1:] / np.where(genes[:, 1:] < _ENDLESS, 1 - genes[:, 1:], np.nan)
        lengths = np.nan_to_num(distances[:, None] * odds * odds * odds / 4, nan=np.inf)
        sides, sizes = np.zeros((count, 2, LENGTHS + 1), PIECE), np.empty((count, 2), int)
        sides["mu"] = space.mu
        x0, g0, Delta = starts = np.empty((3, count))
        limits = min(space.g0, self._steepest), min(space.Delta, LARGEST), space.highest_level
        _build_convex(lengths, distances, limits, space.segments, sides, sizes, starts)
        return space.convex_members(space.tables(sides, sizes), x0, g0, Delta)


@compiled
def _build_convex(
    lengths: Array,
    distances: Array,
    limits: tuple[float, float, float],
    segments: Any,
    sides: Any,
    sizes: Array,
    starts: Array,
) -> None:
    """Fill in each member's `sides` and their `sizes`, and its x₀, g₀ and Δ in `starts`."""
    most_g0, most_Delta, highest = limits
    for k in range(len(lengths)):
        for way in range(2):
            side, size = sides[k, way], 1
            side[0].sign = 1.0
            while size <= LENGTHS and lengths[k, 2 * size - 2 + way] < np.inf:
                last, piece, length = side[size - 1], side[size], lengths[k, 2 * size - 2 + way]
                # A steep piece that ends must do so before the domain does.
                room = max(highest - last.p, 0.0)
                piece.p = last.p + (length / (1 + length / room) if room > 0 else 0.0)
                if way == 1 and last.sign == 1 and last.d < distances[k]:
                    piece.p = min(piece.p, _last_level(last, distances[k], most_g0, segments))
                piece.d, piece.sign = last.d + length, 1 - last.sign
                size += 1
                integrate(side[:size], segments)
            sizes[k, way] = size
        left, right = sides[k, 0, : sizes[k, 0]], sides[k, 1, : sizes[k, 1]]
        # f and f′ grow with the distance, so the farthest start within the limits is by bisection.
        low, high, x = 0.0, distances[k], distances[k]
        starts[0, k] = starts[1, k] = starts[2, k] = 0.0
        while low < x:
            f, g = value_and_slope(x, segments, left, right)
            if g <= most_g0 and f <= most_Delta:
                low, starts[0, k], starts[1, k], starts[2, k] = x, x, g, f
            else:
                high = x
            x = (low + high) / 2
            if x >= high:
                break


@compiled
def _last_level(steep: Any, start: float, most_g0: float, segments: Any) -> float:
    """Return where a steep piece must end, for the flat one after it to keep g₀ in its limit.

    The worst function often has both R and g₀ at their limits. This gives many genes that corner.
    """
    p = level(most_g0, segments)
    for _ in range(8):
        flat = max(start - (steep.d + p - steep.p), 0.0)
        p = level(most_g0 * (1 - 1e-12) - steep.mu * flat, segments)
    return p


def slope_and_wall(space: FunctionClass, starts: Array) -> Members:
    """Return, from each start, the steepest function cut off at the slope 1 on the right.

    Its left side is the wall. The starts lie on the straight part, and μ must be 0.
    """
    left, right = np.zeros(1, PIECE), np.zeros(2, PIECE)
    left["sign"], right["sign"], right["p"] = 1, [1, 0], [0, space.level(1.0)]
    integrate(right, space.segments)
    flat, tables = right[1], [(space.segments, left, right)] * len(starts)
    Delta = flat["f"] + flat["g"] * (starts - flat["d"])
    return space.convex_members(tables, starts, np.full(len(starts), flat["g"]), Delta)


class NonconvexFamily:
    """Non-convex members, from the answers that they give to the method.

    Each time the method asks for a gradient, a gene picks the level from the range that the earlier
    answers leave. Afterwards the answers are joined by *tents*, on which the level rises and falls
    as steeply as the class allows. That makes f as high as it can be on both sides of the start,
    and so Δ least.
    """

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
        """Return a member for each row of genes. One that is outside the limits has Δ = NaN.

        The first gene asks for a Δ. The secant method finds the first level that gives it.
        """
        space, count = self._space, len(genes)
        wanted = _up_to(space.Delta, genes[:, 0]) * (1 - 2 * _SLACK)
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
        """Return where each answer lies in its range, from 0 to 1."""
        centred = 2 * genes[:, 1:] - 1
        # Cubed, since in a long run a slight lean adds up. A third of the genes still give an end
        # of the range, where short counterexamples lie.
        leans = centred * centred * centred
        picks = leans[:, np.arange(self._queries) % 2]
        picks[:, 1 : 1 + self._free] += leans[:, 2::2]
        picks[:, : -1 - self._free : -1] += leans[:, 3::2]
        return np.ascontiguousarray(np.clip(0.5 + 2 * picks, 0.0, 1.0))

    def _answering(self, first: Array, picks: Array, wanted: Array) -> Members:
        """Run the method on made-up answers from these first levels, and join the answers."""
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
        _join_answers(points, self._highest, segments, sides, sizes, facts)
        tables, (x_star, Delta, tallest) = space.tables(sides, sizes), facts
        return Members(
            space.objective, tables, space.ell, False, 0.0, zeros, x_star, g0, Delta, tallest
        )


@compiled
def _begin(points: Any, logs: Any, first: Array, Delta: Array, segments: Any) -> None:
    """Write each run's first answer. The start is 0, and f falls to its right."""
    for k in range(len(first)):
        start = points[k, 0]
        start.x, start.p, start.f = 0.0, -first[k], Delta[k]
        start.Phi, start.g = steepest(start.p, segments)
        start.next[0] = start.next[1] = -1
        logs[k, 0].count = 1


@compiled
def _answer(x: float, segments: Any, points: Any, picks: Array, logs: Any) -> tuple[float, float]:
    """Return f(x) and f′(x): an earlier answer, or a new one that agrees with its neighbours."""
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
    """Return the level of a tent's tip, and the length of its top if `highest` cuts it off."""
    tip = (first + last + width) / 2
    return min(tip, highest), 2 * max(tip - highest, 0.0)


ANSWERING = kernels_of(_answer)
"""The objective that makes up its answers as the method asks."""


@compiled
def _join_answers(
    points: Any, highest: float, segments: Any, sides: Any, sizes: Array, facts: Array
) -> None:
    """Fill in each member's `sides` and their `sizes`, and its x*, Δ and scale in `facts`."""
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
    """Append a piece. `integrate` reads its d if it follows a flat one, and otherwise its p."""
    piece = side[size]
    piece.sign, piece.d, piece.p, piece.mu, piece.f = sign, d, p, 0.0, 0.0
    return size + 1
