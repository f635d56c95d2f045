"""Arguments for four kinds of function of several variables.

Three have bounded curvature, so ρ = 0: a log-sum-exp, a function whose Hessian intervals enclose
everywhere, and a product of bounded factors. The fourth is a polynomial, whose leading form is the
sum of its terms of the highest degree.
"""

import math
from collections.abc import Callable, Iterator
from itertools import combinations

import numpy as np
import sympy as sp

from gensmooth.core.arrays import Array
from gensmooth.problems.formula import Formula
from gensmooth.proofs import enclosures
from gensmooth.proofs import intervals as iv
from gensmooth.proofs.covers import Argument, Cover, Judgement, PowerEll, raised, with_slack
from gensmooth.proofs.enclosures import Bounds, Enclosure, Maximum, Quantity, Tape, enclose
from gensmooth.proofs.function import DERIVATIVE_WORK, Function, UndecidedError, u
from gensmooth.proofs.intervals import Interval
from gensmooth.proofs.no_ell import NoEllError, jump_switches
from gensmooth.proofs.one_variable import OneVariable
from gensmooth.proofs.wording import say
from gensmooth.symbolic.floats import exponents_of, stable
from gensmooth.symbolic.functions import log_add_exp
from gensmooth.symbolic.graph import degree, folded, is_polynomial

_HIGHEST_DEGREE = 40
_s = sp.Symbol("s", real=True)
_RADII = 2.0 ** np.arange(40)


class ConstantEll(Argument):
    """An argument that ends in one bound on the curvature, `largest`."""

    rho = sp.S.Zero
    largest: float

    def cover(self, target: PowerEll) -> Cover:
        """Return the whole domain as one cell."""
        return Cover(np.array([self.largest]), np.array([np.inf]))

    def judge(self, claim: sp.Expr) -> Judgement:
        """Judge a non-decreasing claim by its value at u = 0."""
        at_zero = claim.xreplace({u: sp.S.Zero})
        return Judgement(bool(at_zero.is_finite and enclose(stable(at_zero)).low >= self.largest))


class LogSumExp(ConstantEll):
    """The argument for c·log Σ exp(aᵢ·x + bᵢ), whose curvature along v is c·Var(aᵢ·v)."""

    reason = say(
        "The curvature of a log-sum-exp in any direction is a variance of the slopes of its "
        "exponents, and so at most a quarter of the square of their range."
    )

    def __init__(self, f: Function) -> None:
        self._weight, call = f.formula.expression.as_independent(*f.symbols, as_Add=False)
        if f.domain or not isinstance(call, log_add_exp):
            raise UndecidedError
        slopes = [sp.Matrix(Formula(e, f.symbols).partials) for e in exponents_of(call)]
        if any(slope.free_symbols for slope in slopes):
            raise UndecidedError
        ranges = (abs(self._weight) * (a - b).dot(a - b) / 4 for a, b in combinations(slopes, 2))
        self.largest = max(float(enclose(square).high) for square in ranges)

    def proves_convex(self, mu: sp.Expr) -> bool:
        """Return whether μ = 0 and c > 0."""
        return bool(mu == 0 and self._weight.is_positive)


class EnclosedHessian(ConstantEll):
    """The argument that intervals enclose the Hessian on the whole space at once."""

    reason = say("Interval arithmetic encloses the Hessian on the whole space.")

    def __init__(self, f: Function) -> None:
        space = iv.whole_space(len(f.x0))
        self._bounds = f.enclosure.directly(space)
        self.largest, self.closed = self._bounds.curvature.high.item(), not f.domain
        if not self.largest < np.inf:
            raise UndecidedError
        low, high = Tape(jump_switches(f.formula), f.symbols)(space)
        if not np.all((low > 0) | (high < 0)):
            raise UndecidedError

    def proves_convex(self, mu: sp.Expr) -> bool:
        """Return whether that enclosure has no eigenvalue under μ."""
        return bool(self._bounds.lowest.low >= enclose(mu).high)

    def lower_bound(self, margin: float) -> float:
        """Return the lower end of the enclosure of f."""
        return float(np.fmax(self._bounds.value.low.item(), -np.inf))


class Product(ConstantEll):
    """The argument for a product of bounded factors in one variable each, as x·exp(−x² − y²)."""

    reason = say(
        "$f$ is a product of functions of one variable, each bounded along with its first two "
        "derivatives. That bounds every entry of the Hessian."
    )

    def __init__(self, f: Function) -> None:
        factors = _by_variable(f)
        if f.domain or len(factors) < 2:
            raise UndecidedError
        sizes = []
        for x, factor in factors.items():
            k = f.symbols.index(x)
            try:
                alone = OneVariable(Function([f.names[k]], [x], factor, [], f.x0[[k]]))
            except NoEllError:
                raise UndecidedError from None
            if alone.rho > 0 or not np.isfinite(bounds := alone.sizes()).all():
                raise UndecidedError
            sizes.append(list(map(sp.Rational, bounds)))

        def entry(i: int, j: int) -> sp.Expr:
            return sp.Mul(*(size[int(k == i) + int(k == j)] for k, size in enumerate(sizes)))

        self.largest = float(eigenvalue_range(sp.Matrix(len(sizes), len(sizes), entry))[1])


def _by_variable(f: Function) -> dict[sp.Symbol, sp.Expr]:
    """Return the factor of f in each variable. A constant factor goes to the first."""
    factors = [
        sp.exp(term) if isinstance(factor, sp.exp) else term
        for factor in sp.Mul.make_args(f.expression)
        for term in (sp.Add.make_args(factor.exp) if isinstance(factor, sp.exp) else [factor])
    ]
    grouped = {x: sp.S.One for x in f.symbols if x in f.expression.free_symbols}
    if not grouped or any(len(factor.free_symbols) > 1 for factor in factors):
        raise UndecidedError
    for factor in factors:
        grouped[next(iter(factor.free_symbols or grouped))] *= factor
    return grouped


def eigenvalue_range(matrix: sp.Matrix) -> tuple[sp.Rational, sp.Rational]:
    """Return a lower bound on a symmetric matrix's eigenvalues, and an upper bound on its norm."""
    ends = np.array([enclose(entry) for entry in matrix]).T.reshape(2, 1, *matrix.shape)
    norm, lowest = enclosures.spectrum(Interval(*ends))
    if not np.isfinite(norm.high):
        raise UndecidedError
    return sp.Rational(lowest.low.item()), sp.Rational(norm.high.item())


class Polynomial(Argument):
    """The argument for a polynomial of degree n whose leading form has no critical direction.

    With x = z/s, F(z, s) = sⁿf(x) is a polynomial too, and in z it has the gradient sⁿ⁻¹∇f and the
    Hessian sⁿ⁻²∇²f. The faces of a cube in (z, s) stand for the whole space, and s = 0 for
    infinity. There F is the leading form, so ‖∇²f‖/‖∇f‖^ρ stays finite for ρ = (n − 2)/(n − 1), and
    bisection can bound it.
    """

    def __init__(self, f: Function) -> None:
        if not (is_polynomial(f.expression) and degree(f.expression) <= _HIGHEST_DEGREE):
            raise UndecidedError
        homogeneous, self._degree = folded(f.expression, _homogeneous)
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
            f"$‖∇f‖$ and $‖∇²f‖$ grow as the powers {n - 1} and {n - 2} of the distance. Bisection "
            "in homogeneous coordinates covers the whole space."
        )

    def _radius(self, dimension: int) -> float:
        """Guess from where on the leading form rules the gradient. Any value would be sound."""
        z = np.random.default_rng(0).uniform(-1, 1, (32, dimension))
        s = np.repeat([*1 / _RADII, 0.0], len(z))[:, None]
        slopes = self._enclosure.gradients.at(np.hstack([np.tile(z, (len(_RADII) + 1, 1)), s]))
        *finite, leading = slopes.high[:, :dimension].reshape(-1, *z.shape)
        near = np.linalg.norm(finite - leading, axis=(1, 2)) <= np.linalg.norm(leading)
        return float(_RADII[near.argmax()])

    def _maxima(
        self, quantity: Quantity, enough: Callable[[float], float], cube: Array
    ) -> Iterator[Maximum]:
        """Maximise on each face, that around x = 0 first. Opposite faces hold the same x."""
        for k in np.flatnonzero(cube[:, 1] > 0)[::-1]:
            face = np.where(np.arange(len(cube))[:, None] == k, cube[:, 1:], cube)
            yield self._enclosure.maximise(face, quantity, enough, effort=1 / len(cube))

    def _has_no_critical_direction(self) -> bool:
        """Return whether the gradient of the leading form is proved to be 0 only at z = 0."""

        def vanishes(bounds: Bounds) -> Interval:
            """Return 1 on a cell where ∇F may be 0, and at a point where it all but is."""
            low, high = bounds.gradient
            flat = high <= 1e-9 * bounds.curvature.low * self._cube[0, 1]
            return Interval(1.0 * flat, 1.0 * ~(low > 0))

        at_infinity = np.vstack([self._cube[:-1], [0.0, 0.0]])
        maxima = self._maxima(vanishes, enclosures.until_positive, at_infinity)
        return all(face.upper == 0 for face in maxima)

    def _cover_of_f(
        self, cells: Interval, gradient: Array, curvature: Array, rho: sp.Expr
    ) -> Cover:
        """Return the cover for f, given bounds on the gradient and the curvature of F."""
        n, s = self._degree, _size_of_s(cells)
        factors = raised(s, sp.Integer(2 - n)), raised(s, (n - 1) * rho - (n - 2))
        return Cover.on_cells(gradient, curvature, rho).times(*factors)

    def cover(self, target: PowerEll) -> Cover:
        """Return the cells of a bisection of each face."""

        def demand(bounds: Bounds) -> Interval:
            low, high = bounds.gradient
            cover = self._cover_of_f(bounds.cells, low, bounds.curvature.high, target.rho)
            seen = self._cover_of_f(bounds.cells, high, bounds.curvature.low, target.rho)
            return Interval(seen.demand(target), cover.demand(target))

        maxima = self._maxima(demand, with_slack, self._cube)
        return Cover.joined(
            self._cover_of_f(Interval(low, high), gradient_low, curvature_high, target.rho)
            for low, high, _, gradient_low, curvature_high in (face.cells for face in maxima)
        )

    def proves_convex(self, mu: sp.Expr) -> bool:
        """Return whether ∇²F ≥ μsⁿ⁻² is proved on each face."""

        def shortfall(bounds: Bounds) -> Interval:
            needed = iv.multiply(enclose(mu), iv.power(_size_of_s(bounds.cells), self._degree - 2))
            return iv.add(needed, bounds.negated_lowest()) if mu else bounds.negated_lowest()

        maxima = self._maxima(shortfall, enclosures.until_positive, self._cube)
        return self._degree % 2 == 0 and all(face.upper <= 0 for face in maxima)

    def lower_bound(self, margin: float) -> float:
        """Return a proved lower bound on f = F/sⁿ, if n is even."""

        def depth(bounds: Bounds) -> Interval:
            scale = iv.power(_size_of_s(bounds.cells), -self._degree)
            return iv.negative(iv.multiply(bounds.value, scale))

        if self._degree % 2:
            return -math.inf
        deepest = -math.inf

        def enough(seen: float) -> float:
            return max(seen + margin, deepest)

        for face in self._maxima(depth, enough, self._cube):
            deepest = max(deepest, face.upper)
        return -deepest


def _size_of_s(cells: Interval) -> Interval:
    return iv.absolute(cells.pick((..., -1)))


def _homogeneous(e: sp.Expr, inner: list[tuple[sp.Expr, int]]) -> tuple[sp.Expr, int]:
    """Return F and n for a part of a polynomial, given those of its arguments.

    The brackets stay, since an expanded form has wider enclosures.
    """
    if e.is_number or e.is_Symbol:
        return e, int(e.is_Symbol)
    terms, degrees = zip(*inner, strict=True)
    if e.is_Pow:
        return terms[0] ** e.exp, degrees[0] * int(e.exp)
    if e.is_Mul:
        return sp.Mul(*terms), sum(degrees)
    n = max(degrees)
    return sp.Add(*(term * _s ** (n - k) for term, k in inner)), n
