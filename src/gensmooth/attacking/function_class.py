"""The class of functions that a search ranges over, and the tables that describe its members.

A *member* is an ℓ-smooth function with f* = 0, and a start x₀. Here it is a *sum* Σ fᵢ(xᵢ) of
members of one variable, which is a member since ℓ does not decrease. Its tables are the *segments*
of ℓ, and the `sides`: for each variable, the *pieces* of fᵢ on the left and on the right.
closed_forms.py defines and evaluates them. The *level* of a slope g is p = ∫₀ᵍ dv/ℓ(|v|).
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from types import SimpleNamespace
from typing import Any

import numpy as np
import sympy as sp

from gensmooth.attacking import closed_forms
from gensmooth.core.arrays import ROUNDING, Array
from gensmooth.core.problem import Problem
from gensmooth.core.smoothness import Ell
from gensmooth.engine.jit import compiled, inlined
from gensmooth.engine.numba_internals import INLINED
from gensmooth.engine.rule import compiled_rule
from gensmooth.proofs.enclosures import Tape
from gensmooth.proofs.function import u
from gensmooth.proofs.intervals import Interval
from gensmooth.symbolic.floats import stable
from gensmooth.symbolic.graph import Derivatives

LARGEST = 1e100
"""The segments follow ℓ up to where it, or u, is this large."""
LOSS = 1e-4
"""The fraction of ℓ that a segment may fall short by near u = 0. It grows with log² ℓ(u)/ℓ(0)."""
_MOST_SEGMENTS = 4000
SEGMENT = np.dtype([(name, float) for name in ("u", "ell", "slope", "square", "p", "Phi")])
PIECE = np.dtype([(name, float) for name in ("d", "sign", "mu", "p", "g", "f", "Phi")])
"""A side may end with unused pieces, whose d and sign are NaN."""
value_and_slope, along, steepest, level = (
    compiled_rule(getattr(closed_forms, name), INLINED)
    for name in ("value_and_slope", "along", "steepest", "level")
)


@dataclass(frozen=True)
class FunctionClass:
    """ℓ-smooth functions, with upper limits on R, g₀ and Δ at the start."""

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
        """The table of ℓ, or of a function just under it."""
        return _segments_of(self.ell, self.formula)

    @property
    def is_constant(self) -> bool:
        """Whether ℓ is constant."""
        [first, *others] = self.segments
        return not (others or first["slope"] or first["square"])

    @np.errstate(all="ignore")
    def level(self, g: float) -> float:
        """Return the level p = ∫₀ᵍ dv/ℓ(|v|) of a slope."""
        return float(closed_forms.level(g, self.segments.view(np.recarray)))

    @np.errstate(all="ignore")
    def steepest(self, p: float) -> tuple[float, float]:
        """Return the height and the slope of the steepest function, at the distance p from x*."""
        if p > self.highest_level:
            return math.inf, math.inf
        Phi, g = closed_forms.steepest(p, self.segments.view(np.recarray))
        return float(Phi), float(g)

    @cached_property
    def highest_level(self) -> float:
        """The level past which the slope is as good as infinite.

        A quadratic ℓ ends the domain there.
        """
        largest = self.segments["u"][-1] or LARGEST
        return self.level(largest) * (1 - 1e-9)

    def level_at_height(self, height: float) -> float:
        """Return the highest level that a function can have where f − f* is at most this."""
        return _last_float(lambda p: self.steepest(p)[0] <= height, self.highest_level)

    @cached_property
    def limits(self) -> dict[str, float]:
        """The limits on R, g₀ and Δ: those that are stated, and those that they imply."""
        R, g0, Delta = self.R, self.g0, self.Delta
        if self.mu > 0:
            R = min(R, g0 / self.mu, math.sqrt(2 * Delta / self.mu))
        if Delta < self.steepest(self.highest_level)[0]:
            g0 = min(g0, self.steepest(self.level_at_height(Delta))[1])
        height, slope = self.steepest(R)
        g0 = min(g0, slope)
        return {"R": R, "g0": g0, "Delta": min(Delta, height, g0 * R if self.convex else math.inf)}

    @cached_property
    def objective(self) -> Kernels:
        """The kernels that evaluate any sum from its tables."""
        return replace(_PIECEWISE, has_boundary=bool(self.segments["square"][0]))

    def convex_members(self, tables: list[Any], x0: Array, g0: Array, Delta: Array) -> Members:
        """Return convex members with these tables and starts, whose minimiser is 0."""
        return Members(
            self.objective, tables, self.ell, True, self.mu, x0, np.zeros_like(x0), g0, Delta,
            f_scale=np.zeros(len(tables)),
        )  # fmt: skip

    def largest_scale(self, f: Problem) -> float:
        """Return the largest s for which s²f(x/s), from sx₀, is within the limits."""
        return float(min(self.R / f.R, self.g0 / f.g0, np.sqrt(self.Delta / f.Delta)))

    def stand_in(self) -> Problem:
        """Return a problem at the limits, with no function, for a theorem's constants."""
        x0, g0, Delta = (np.array([self.limits[name]]) for name in ("R", "g0", "Delta"))
        members = self.convex_members([None], x0[:, None], g0, Delta)
        return replace(members, convex=self.convex).problem(0)


def _last_float(holds: Callable[[float], bool], high: float) -> float:
    """Bisect for the largest float up to `high` that passes. Floats are ordered as their bits."""
    low, past = 0, int(np.float64(high).view(np.int64)) + 1
    while past - low > 1:
        middle = (low + past) // 2
        low, past = (middle, past) if holds(float(np.int64(middle).view(float))) else (low, middle)
    return float(np.int64(low).view(float))


@dataclass(frozen=True)
class Members:
    """Members of the class, side by side. Each array has one entry, or one row, for each.

    The attributes are named as those of a `Problem`, so that a typed rule's formulas take either.
    """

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
        """The distance from the start to the minimiser."""
        return norms(self.x0 - self.x_star)

    @property
    def x_scale(self) -> Array:
        """The size of what cancels in x − x*."""
        return norms(self.x_star)

    @property
    def gradient_scale(self) -> Array:
        """The size of what cancels in ∇f near the minimiser."""
        return self.x_scale * self.ell(0.0)

    def put(self, places: Array, others: Members) -> None:
        """Overwrite the members at these places with others."""
        for k, tables in zip(places, others.parameters, strict=True):
            self.parameters[k] = tables
        for name in ("x0", "x_star", "g0", "Delta", "f_scale"):
            getattr(self, name)[places] = getattr(others, name)

    def problem(self, k: int) -> Problem:
        """Return member k as a problem."""
        problem = Problem(
            "the worst function", self.objective, self.x0[k], self.ell, 0.0,
            self.x_star[k], self.convex, self.mu, self.parameters[k],
            f_star_error=ROUNDING * self.f_scale[k], diagnosed=True,
        )  # fmt: skip
        # The problem would work these out again, in more time than a short run takes.
        R, x_scale = norms(self.x0[k] - self.x_star[k]), norms(self.x_star[k])
        vars(problem).update(g0=self.g0[k], Delta=self.Delta[k], R=R, x_scale=x_scale)
        return problem


def norms(vectors: Array) -> Array:
    """Return the norm along the last axis. No square overflows on the way."""
    return np.hypot.reduce(vectors, axis=-1, initial=0.0)


@dataclass(frozen=True)
class Kernels:
    """An `Objective` whose parameters are a member's tables."""

    value: Any
    gradient: Any
    has_boundary: bool = False
    compiles: bool = True
    lane_gradient: Any = None
    has_its_loops: bool = True
    """The search compiles them, so the driver needs no shared one."""
    is_replayed: bool = False
    """Whether it only hands out given answers, so that a theorem can read only the start."""

    def derivatives(self, order: int, points: Array, tables: Any) -> Array:
        """Return f, or for order 1 its gradient, at each row of `points`."""
        slopes = np.empty_like(points)
        values = [self.gradient(x, tables, g) for x, g in zip(points, slopes, strict=True)]
        return slopes if order else np.array(values)


def uncompiled(gradient: Callable[[Array, Any, Array], float]) -> Kernels:
    """Return the objective of a plain `gradient(x, tables, g)`, which also returns f(x)."""
    return Kernels(lambda x, tables: gradient(x, tables, x.copy()), gradient, compiles=False)


def sum_of(term: Any) -> Kernels:
    """Return the objective Σ fᵢ(xᵢ), where the compiled `term(xᵢ, i, *tables)` is (fᵢ, fᵢ′)."""

    def value(x: Array, tables: Any) -> float:
        total = 0.0
        for i in range(len(x)):
            total += term(x[i], i, *tables)[0]
        return total

    def gradient(x: Array, tables: Any, g: Array) -> float:
        total = 0.0
        for i in range(len(x)):
            f, g[i] = term(x[i], i, *tables)
            total += f
        return total

    return Kernels(inlined(value), inlined(gradient))


@inlined
def _in_pieces(x: float, i: int, segments: Any, sides: Any) -> tuple[float, float]:
    return value_and_slope(x, segments, sides[i, 0], sides[i, 1])


_PIECEWISE = sum_of(_in_pieces)


def used(side: Array) -> Array:
    """Return a side without the unused pieces at its end."""
    return side[~np.isnan(side["d"])]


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


Lines = Callable[[Array, Array], tuple[Array, Array]]
"""From the ends of intervals to the first value and the slope of a line under ℓ on each."""


@np.errstate(all="ignore")
def _segments_of(ell: Ell, formula: sp.Expr | None) -> Array:
    """Tabulate ℓ in segments with closed forms: ℓ itself if it has one, or a function under it.

    `formula` is ℓ in the symbol u. Without it, a `function` is only known not to decrease.
    """
    if ell.function is None and (ell.rho in (0, 1, 2) or ell.Lrho == 0):
        slope, square = (ell.Lrho if ell.rho == power else 0.0 for power in (1, 2))
        return np.array([(0.0, ell(0.0), slope, square, 0.0, 0.0)], SEGMENT)
    if ell.function is None:
        formula = sp.Rational(ell.L0) + sp.Rational(ell.Lrho) * u ** sp.Rational(ell.rho)
    knots, values, slopes = _refined(ell, _stairs(ell) if formula is None else _tangents(formula))
    rows = [
        SimpleNamespace(u=knot, ell=value, slope=slope, square=0.0, p=0.0, Phi=0.0)
        for knot, value, slope in zip(knots.tolist(), values.tolist(), slopes.tolist(), strict=True)
    ]
    accumulate(rows, closed_forms.level, closed_forms.steepest)
    return np.array([tuple(vars(row).values()) for row in rows], SEGMENT)


def as_rows(table: Array, number: Callable[[float], Any] = float) -> list[Any]:
    """Return a table as a list of named rows, which plain Python reads faster."""
    names = table.dtype.names or ()
    return [
        SimpleNamespace(**{name: number(x) for name, x in zip(names, row, strict=True)})
        for row in table.tolist()
    ]


def accumulate(rows: Sequence[Any], level: Any, steepest: Any) -> None:
    """Give each segment the level p and the height Φ at which it starts."""
    for before, row in pairwise(rows):
        row.p = level(row.u, [before])
        row.Phi = steepest(row.p, [before])[0]


def _tangents(formula: sp.Expr) -> Lines:
    """Return lines under ℓ by the mean value theorem, with intervals for ℓ and its derivative."""
    value = Tape([stable(formula)], [u])
    derivative = Tape([Derivatives().of(stable(formula), u)], [u])

    def lines(low: Array, high: Array) -> tuple[Array, Array]:
        slopes = derivative(Interval(low[:, None], high[:, None])).low[:, 0]
        return value.at(low[:, None]).low[:, 0], np.where(slopes > 0, slopes, 0.0)

    return lines


def _stairs(ell: Ell) -> Lines:
    """Return level lines under an ℓ that is only known not to decrease."""
    return lambda low, high: (ell(low), np.zeros(len(low)))


def _refined(ell: Ell, lines: Lines) -> tuple[Array, Array, Array]:
    """Return the knots, values and slopes of lines under ℓ, halving each that loses too much.

    The last is level, as ℓ never decreases.
    """
    least = float(ell(0.0))
    knots = np.append(0.0, 16.0 ** np.arange(-30, 84))
    for _ in range(60):
        knots = knots[: np.count_nonzero(ell(knots) < LARGEST * least) + 1]
        values, slopes = lines(knots[:-1], knots[1:])
        values = np.fmax(values, least)
        at_end = ell(knots[1:])
        loss = 1 - (values + slopes * np.diff(knots)) / at_end
        loose = ~(loss <= np.minimum(LOSS * (1 + np.log(values / least)) ** 2, 0.5))
        middles = (knots[:-1] + knots[1:])[loose] / 2
        finer = np.union1d(knots, middles)
        if len(finer) == len(knots) or len(finer) > _MOST_SEGMENTS:
            break
        coarser, knots = knots, finer
    else:
        knots = coarser
    # Near 0, one segment does for all those on which ℓ has not yet moved.
    kept = at_end > least * (1 + LOSS / 16)
    first = max(int(kept.argmax()) if kept.any() else len(kept) - 1, 1)
    slopes[0], slopes[-1] = slopes[:first].min(), 0.0
    chosen = np.r_[0, first : len(values)]
    return knots[chosen], values[chosen], slopes[chosen]
