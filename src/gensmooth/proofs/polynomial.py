"""A polynomial of degree n whose leading form has no critical direction, so ρ = (n − 2)/(n − 1).

With x = z/s, F(z, s) = sⁿ f(x) is a polynomial too, and in z it has the gradient sⁿ⁻¹∇f and the
Hessian sⁿ⁻²∇²f. The faces of a cube in (z, s) stand for the whole space, and s = 0 for infinity.
There F is the leading form, so the ratio ‖∇²f‖/‖∇f‖^ρ stays finite, and bisection can bound it.
"""

import math
from collections.abc import Callable, Iterator
from functools import cache

import numpy as np
import sympy as sp

from gensmooth.checking.formula.landscape import DERIVATIVE_WORK
from gensmooth.checking.language.reading import Function
from gensmooth.core.arrays import Array
from gensmooth.problems.formula import Formula
from gensmooth.proofs import intervals as iv
from gensmooth.proofs.argument import Argument
from gensmooth.proofs.bisection import WORK, Maximum, Measure, maximise
from gensmooth.proofs.cover import SLACK, Cover, Power, on_cells, raised
from gensmooth.proofs.enclosure import Bounds, Enclosure
from gensmooth.proofs.intervals import Interval
from gensmooth.proofs.orders import UndecidedError
from gensmooth.proofs.tape import enclose
from gensmooth.proofs.words import say
from gensmooth.symbolic.graph import degree, parts

HIGHEST_DEGREE = 40
_s = sp.Symbol("s", real=True)
_RADII = 2.0 ** np.arange(40)


def is_polynomial(e: sp.Expr) -> bool:
    return all(
        part.is_number or part.is_Symbol or part.is_Add or part.is_Mul
        or (part.is_Pow and part.exp.is_Integer and part.exp > 0)
        for part in parts([e])
    )  # fmt: skip


class Polynomial(Argument):
    def __init__(self, f: Function) -> None:
        if not (is_polynomial(f.expression) and degree(f.expression) <= HIGHEST_DEGREE):
            raise UndecidedError
        homogeneous, self._degree = _homogeneous(f.expression)
        n, dimension = self._degree, len(f.symbols)
        if n < 3:
            raise UndecidedError
        F = Formula(homogeneous, [*f.symbols, _s], work=DERIVATIVE_WORK)
        self._enclosure = Enclosure(F, moving=dimension)
        self._cube = np.outer([*[self._radius(dimension)] * dimension, 1.0], [-1, 1])
        if not self._has_no_critical_direction():
            raise UndecidedError
        self.rho, self.closed = sp.Rational(n - 2, n - 1), not f.domain
        self.infimum = sp.S.Zero if f.domain else self.rho
        self.reason = say(
            f"$f$ is a polynomial of degree {n} whose leading form has no critical direction, so "
            "$‖∇f‖$ and $‖∇²f‖$ grow as the powers {} and {} of the distance. Bisection in "
            "homogeneous coordinates covers the whole space.",
            str(n - 1), str(n - 2),
        )  # fmt: skip

    def _radius(self, dimension: int) -> float:
        """From about here on, the leading form rules the gradient. Any value would be sound."""
        z = np.random.default_rng(0).uniform(-1, 1, (32, dimension))
        s = np.repeat([*1 / _RADII, 0.0], len(z))[:, None]
        slopes = self._enclosure.gradients_at(np.hstack([np.tile(z, (len(_RADII) + 1, 1)), s]))
        *finite, leading = slopes.high[:, :dimension].reshape(-1, *z.shape)
        near = np.linalg.norm(finite - leading, axis=(1, 2)) <= np.linalg.norm(leading)
        return float(_RADII[near.argmax()])

    def _faces(self, cube: Array) -> Iterator[Array]:
        """Opposite faces hold the same x. The one around x = 0 comes first."""
        for k in np.flatnonzero(cube[:, 1] > 0)[::-1]:
            yield np.where(np.arange(len(cube))[:, None] == k, cube[:, 1:], cube)

    def _maxima(
        self, measure: Measure, enough: Callable[[float], float], cube: Array
    ) -> Iterator[Maximum]:
        for face in self._faces(cube):
            yield maximise(self._enclosure, face, measure, enough, WORK / len(cube))

    def _has_no_critical_direction(self) -> bool:
        def vanishes(bounds: Bounds) -> Interval:
            """1 where the gradient may be 0. At a point, 1 where it is all but 0."""
            low, high = bounds.gradient
            flat = high <= 1e-9 * bounds.curvature.low * self._cube[0, 1]
            return Interval(1.0 * flat, 1.0 * ~(low > 0))

        at_infinity = np.vstack([self._cube[:-1], [0.0, 0.0]])
        maxima = self._maxima(vanishes, lambda seen: math.inf if seen else 0.0, at_infinity)
        return all(found.upper == 0 for found in maxima)

    def _bounds(self, cells: Interval, gradient: Array, curvature: Array, rho: sp.Expr) -> Cover:
        """From those of F."""
        n, s = self._degree, _size_of_s(cells)
        cover = on_cells(gradient, curvature, rho)
        factors = raised(s, sp.Integer(2 - n)), raised(s, (n - 1) * rho - (n - 2))
        pairs = zip(cover, factors, strict=True)
        return Cover.of(*(iv.multiply(iv.exactly(bound), factor).high for bound, factor in pairs))

    def cover(self, target: Power) -> Cover:
        def demand(bounds: Bounds) -> Interval:
            low, high = bounds.gradient
            cover = self._bounds(bounds.cells, low, bounds.curvature.high, target.rho)
            seen = self._bounds(bounds.cells, high, bounds.curvature.low, target.rho)
            return Interval(seen.demand(target), cover.demand(target))

        return Cover.joined(
            self._bounds(found.cells, found.gradient_low, found.curvature_high, target.rho)
            for found in self._maxima(demand, lambda seen: SLACK * max(1.0, seen), self._cube)
        )

    def curves_by(self, mu: sp.Expr) -> bool:
        def shortfall(bounds: Bounds) -> Interval:
            needed = iv.multiply(enclose(mu), iv.power(_size_of_s(bounds.cells), self._degree - 2))
            return iv.add(needed, iv.negative(bounds.lowest)) if mu else iv.negative(bounds.lowest)

        maxima = self._maxima(shortfall, lambda seen: math.inf if seen > 0 else 0.0, self._cube)
        return self._degree % 2 == 0 and all(found.upper <= 0 for found in maxima)

    def floor(self, margin: float) -> float:
        def depth(bounds: Bounds) -> Interval:
            scale = iv.power(_size_of_s(bounds.cells), -self._degree)
            return iv.negative(iv.multiply(bounds.value, scale))

        if self._degree % 2:
            return -math.inf
        deepest = -math.inf

        def enough(seen: float) -> float:
            return max(seen + margin, deepest)

        for found in self._maxima(depth, enough, self._cube):
            deepest = max(deepest, found.upper)
        return -deepest


def _size_of_s(cells: Interval) -> Interval:
    return iv.absolute(cells.pick((..., -1)))


def _homogeneous(polynomial: sp.Expr) -> tuple[sp.Expr, int]:
    """F and n. The brackets stay, since an expanded form has wider enclosures."""

    @cache
    def visit(e: sp.Expr) -> tuple[sp.Expr, int]:
        if e.is_number or e.is_Symbol:
            return e, int(e.is_Symbol)
        if e.is_Pow:
            base, n = visit(e.base)
            return base**e.exp, n * int(e.exp)
        terms, degrees = zip(*map(visit, e.args), strict=True)
        if e.is_Mul:
            return sp.Mul(*terms), sum(degrees)
        n = max(degrees)
        return sp.Add(*(term * _s ** (n - k) for term, k in zip(terms, degrees, strict=True))), n

    return visit(polynomial)
