"""The tables of closed_forms.py, and the problems that they stand for."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gensmooth.attacking import closed_forms
from gensmooth.core.arrays import ROUNDING, Array
from gensmooth.core.problem import Problem
from gensmooth.core.smoothness import Ell
from gensmooth.engine.compiling import compiled_rule
from gensmooth.engine.jit import INLINED, compiled, inlined

PIECE = np.dtype([(name, float) for name in ("d", "sign", "mu", "p", "g", "f", "Phi")])
value_and_slope, along, steepest, level = (
    compiled_rule(getattr(closed_forms, name), INLINED)
    for name in ("value_and_slope", "along", "steepest", "level")
)


@compiled
def integrate(side: Any, segments: Any) -> None:
    """Complete a side, whose first piece has its p and f, and whose every piece its sign and μ.

    A flat piece ends at the d of the next, and a steep one at its p. So the slope on a flat piece
    does not depend on the rounding of those before it.
    """
    for k in range(len(side)):
        piece, before = side[k], side[max(k - 1, 0)]
        if k > 0 and before.sign == 0:
            piece.d = max(piece.d, before.d)
            piece.f, piece.g = along(before, piece.d - before.d, segments)
            piece.p = level(piece.g, segments) if before.mu > 0 else before.p
            piece.Phi = steepest(piece.p, segments)[0] if before.mu > 0 else before.Phi
            continue
        if k > 0 and before.sign * (piece.p - before.p) < 0:
            piece.p = before.p
        piece.Phi, piece.g = steepest(piece.p, segments)
        if k > 0:
            piece.d = before.d + abs(piece.p - before.p)
            piece.f = before.f + before.sign * (piece.Phi - before.Phi)


@compiled
def settle(left: Any, right: Any) -> float:
    """Shift f so that its least value is 0, and return where it is taken.

    On a piece of sign 1, f − Φ is constant, and it is the value at which the slope would be 0.
    Nowhere is it under the least value.
    """
    lowest, x_star = np.inf, 0.0
    for side, direction in ((right, 1), (left, -1)):
        for k in range(len(side)):
            piece = side[k]
            if piece.sign == 1 and piece.p <= 0 and piece.f - piece.Phi < lowest:
                lowest, x_star = piece.f - piece.Phi, direction * (piece.d - piece.p)
    for side in (right, left):
        for k in range(len(side)):
            side[k].f -= lowest
    return x_star


@inlined
def _value(x: Array, tables: Any) -> float:
    return value_and_slope(x[0], tables[0], tables[1], tables[2])[0]


@inlined
def _gradient(x: Array, tables: Any, g: Array) -> float:
    f, g[0] = value_and_slope(x[0], tables[0], tables[1], tables[2])
    return f


@dataclass(frozen=True)
class Kernels:
    """An `Objective` in one variable, for the deterministic driver."""

    value: Any
    gradient: Any
    has_boundary: bool = False
    compiles: bool = True
    lane_gradient: Any = None
    has_its_loops: bool = True
    """The search compiles them, so the driver needs no shared one."""

    def derivatives(self, order: int, points: Array, tables: Any) -> Array:
        slopes = np.empty_like(points)
        values = [self.gradient(x, tables, g) for x, g in zip(points, slopes, strict=True)]
        return slopes if order else np.array(values)


def piecewise(segments: Array) -> Kernels:
    return Kernels(_value, _gradient, has_boundary=bool(segments["square"][0]))


@dataclass(frozen=True)
class Members:
    """Functions of the class, side by side. Each has f* = 0, and each array one entry for each."""

    objective: Kernels
    parameters: list[Any]
    ell: Ell
    convex: bool
    mu: float
    x0: Array
    x_star: Array
    g0: Array
    Delta: Array
    f_scale: Array
    """The size of what cancels in f."""

    @property
    def R(self) -> Array:
        return np.abs(self.x0 - self.x_star)

    @property
    def x_scale(self) -> Array:
        return np.abs(self.x_star)

    @property
    def gradient_scale(self) -> Array:
        return self.x_scale * self.ell(0.0)

    def put(self, places: Array, others: "Members") -> None:
        for k, tables in zip(places, others.parameters, strict=True):
            self.parameters[k] = tables
        for name in ("x0", "x_star", "g0", "Delta", "f_scale"):
            getattr(self, name)[places] = getattr(others, name)

    def problem(self, k: int) -> Problem:
        problem = Problem(
            "the worst function", self.objective, self.x0[k : k + 1], self.ell, 0.0,
            self.x_star[k : k + 1], self.convex, self.mu, self.parameters[k],
            f_star_error=ROUNDING * self.f_scale[k], diagnosed=True,
        )  # fmt: skip
        # The problem would work these out again, in more time than a short run takes.
        x_star = self.x_star[k]
        vars(problem).update(
            g0=self.g0[k], Delta=self.Delta[k], R=abs(self.x0[k] - x_star), x_scale=abs(x_star)
        )
        return problem
