"""The functions and starts that a search ranges over."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import sympy as sp

from gensmooth.attacking import closed_forms
from gensmooth.attacking.pieces import Members, piecewise
from gensmooth.attacking.segments import LARGEST, segments_of
from gensmooth.core.arrays import Array
from gensmooth.core.problem import Problem
from gensmooth.core.smoothness import Ell


@dataclass(frozen=True)
class FunctionClass:
    """ℓ-smooth functions of one variable, with upper limits on R, g₀ and Δ at the start."""

    ell: Ell
    convex: bool
    mu: float = 0.0
    R: float = math.inf
    g0: float = math.inf
    Delta: float = math.inf
    formula: sp.Expr | None = None
    """Of ℓ, if it is not a power."""

    @cached_property
    def segments(self) -> Array:
        return segments_of(self.ell, self.formula)

    @np.errstate(all="ignore")
    def level(self, g: float) -> float:
        return float(closed_forms.level(g, self.segments.view(np.recarray)))

    @np.errstate(all="ignore")
    def steepest(self, p: float) -> tuple[float, float]:
        """The height and the slope of the steepest function, at the distance p from x*."""
        if p > self.highest_level:
            return math.inf, math.inf
        Phi, g = closed_forms.steepest(p, self.segments.view(np.recarray))
        return float(Phi), float(g)

    @cached_property
    def highest_level(self) -> float:
        """Past it the slope is as good as infinite. A quadratic ℓ ends the domain there."""
        largest = self.segments["u"][-1] or LARGEST
        return self.level(largest) * (1 - 1e-9)

    def level_at_height(self, height: float) -> float:
        """The highest level that a function can have where f − f* is at most this."""
        return _last_float(lambda p: self.steepest(p)[0] <= height, self.highest_level)

    @cached_property
    def limits(self) -> dict[str, float]:
        """On R, g₀ and Δ: those that are stated, and those that they imply."""
        R, g0, Delta = self.R, self.g0, self.Delta
        if self.mu > 0:
            R = min(R, g0 / self.mu, math.sqrt(2 * Delta / self.mu))
        if Delta < self.steepest(self.highest_level)[0]:
            g0 = min(g0, self.steepest(self.level_at_height(Delta))[1])
        height, slope = self.steepest(R)
        g0 = min(g0, slope)
        return {"R": R, "g0": g0, "Delta": min(Delta, height, g0 * R if self.convex else math.inf)}

    def stand_in(self, R: float, g0: float, Delta: float) -> Problem:
        """A problem with no function, for a theorem to work out its constants from."""
        x0, x_star, slope, gap, scale = np.array([[R], [0.0], [g0], [Delta], [0.0]])
        return Members(
            piecewise(self.segments), [None], self.ell, self.convex, self.mu,
            x0, x_star, slope, gap, scale,
        ).problem(0)  # fmt: skip


def _last_float(holds: Callable[[float], bool], high: float) -> float:
    """The largest number up to `high` for which it holds. Floats are in the order of their bits."""
    low, past = 0, int(np.float64(high).view(np.int64)) + 1
    while past - low > 1:
        middle = (low + past) // 2
        low, past = (middle, past) if holds(float(np.int64(middle).view(float))) else (low, middle)
    return float(np.int64(low).view(float))
