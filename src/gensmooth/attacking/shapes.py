"""Convex members of the class, from the lengths of their pieces.

The minimiser is 0, and the start is to its right. Each side begins with a steepest piece, and then
flat and steepest pieces take turns. A *gene* is a number in [0, 1] that the search varies. The
first gives the distance of the start, and each of the others a length.
"""

import math
from typing import Any

import numpy as np

from gensmooth.attacking.limits import FunctionClass
from gensmooth.attacking.pieces import (
    PIECE,
    Members,
    integrate,
    level,
    piecewise,
    value_and_slope,
)
from gensmooth.attacking.segments import LARGEST
from gensmooth.core.arrays import Array
from gensmooth.engine.jit import compiled

LENGTHS = 6
"""On each side. The piece after the last has no end."""
_ENDLESS = 0.97
"""From this gene on, a piece has no end."""


def up_to(limit: float, genes: Array) -> Array:
    """From a millionth of the limit, or of 1 if that is less. Half of the genes give the limit."""
    depth = np.maximum(1 - 2 * genes, 0.0)
    return limit * (1e-6 / max(limit, 1.0)) ** (depth * depth)


class Shapes:
    def __init__(self, space: FunctionClass, steps: int) -> None:
        self._space, self._objective = space, piecewise(space.segments)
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
        space, count = self._space, len(genes)
        distances = up_to(self._farthest, genes[:, 0])
        # The odds of a gene, cubed, give short and long pieces their chance at every scale.
        odds = genes[:, 1:] / np.where(genes[:, 1:] < _ENDLESS, 1 - genes[:, 1:], np.nan)
        lengths = np.nan_to_num(distances[:, None] * odds * odds * odds / 4, nan=np.inf)
        sides, sizes = np.zeros((count, 2, LENGTHS + 1), PIECE), np.empty((count, 2), int)
        sides["mu"] = space.mu
        x0, g0, Delta = starts = np.empty((3, count))
        limits = min(space.g0, self._steepest), min(space.Delta, LARGEST), space.highest_level
        _build(lengths, distances, limits, space.segments, sides, sizes, starts)
        tables = [
            (space.segments, sides[k, 0, :left], sides[k, 1, :right])
            for k, (left, right) in enumerate(sizes.tolist())
        ]
        zeros = np.zeros(count)
        return Members(
            self._objective, tables, space.ell, True, space.mu, x0, zeros, g0, Delta, zeros
        )


def slope_and_wall(space: FunctionClass, starts: Array) -> Members:
    """The steepest function, but on the right only until its slope is 1, before the starts."""
    left, right = np.zeros(1, PIECE), np.zeros(2, PIECE)
    left["sign"], right["sign"], right["p"] = 1, [1, 0], [0, space.level(1.0)]
    integrate(right, space.segments)
    flat, zeros = right[1], np.zeros(len(starts))
    return Members(
        piecewise(space.segments), [(space.segments, left, right)] * len(starts), space.ell, True,
        0.0, starts, zeros, zeros + flat["g"], flat["f"] + flat["g"] * (starts - flat["d"]), zeros,
    )  # fmt: skip


@compiled
def _build(
    lengths: Array,
    distances: Array,
    limits: tuple[float, float, float],
    segments: Any,
    sides: Any,
    sizes: Array,
    starts: Array,
) -> None:
    most_g0, most_Delta, highest = limits
    for k in range(len(lengths)):
        for s in range(2):
            side, size = sides[k, s], 1
            side[0].sign = 1.0
            while size <= LENGTHS and lengths[k, 2 * size - 2 + s] < np.inf:
                last, piece, length = side[size - 1], side[size], lengths[k, 2 * size - 2 + s]
                # A steep piece that ends must do so before the domain does.
                room = max(highest - last.p, 0.0)
                piece.p = last.p + (length / (1 + length / room) if room > 0 else 0.0)
                if s == 1 and last.sign == 1 and last.d < distances[k]:
                    piece.p = min(piece.p, _last_level(last, distances[k], most_g0, segments))
                piece.d, piece.sign = last.d + length, 1 - last.sign
                size += 1
                integrate(side[:size], segments)
            sizes[k, s] = size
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
    """Where a steep piece must end, for the flat one after it to keep g₀ within its limit.

    The worst function often has both R and g₀ at their limits. This gives many genes that corner.
    """
    p = level(most_g0, segments)
    for _ in range(8):
        flat = max(start - (steep.d + p - steep.p), 0.0)
        p = level(most_g0 * (1 - 1e-12) - steep.mu * flat, segments)
    return p
