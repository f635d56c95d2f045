"""Changes of variables that leave a simpler function: f(x) = g(Bx), and f(x) = φ(‖B(x − c)‖).

If BBᵀ has its eigenvalues between a > 0 and b, then ‖∇²f‖ ≤ b‖∇²g‖ and ‖∇f‖ ≥ √a·‖∇g‖.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np
import sympy as sp

from gensmooth.checking.formula.landscape import Landscape
from gensmooth.checking.language.reading import Function, u
from gensmooth.proofs.argument import Argument, NoEllError, Ruling, derived
from gensmooth.proofs.cover import Cover, Power
from gensmooth.proofs.enclosure import spectrum
from gensmooth.proofs.intervals import Interval
from gensmooth.proofs.one_variable import OneVariable
from gensmooth.proofs.orders import UndecidedError
from gensmooth.proofs.polynomial import is_polynomial
from gensmooth.proofs.tape import enclose
from gensmooth.proofs.words import listed, say, shown, unused_name
from gensmooth.render.table import Math
from gensmooth.symbolic.graph import degree, parts, rebuilt, substituted

_MOST_QUADRATICS, _MOST_MONOMIALS, _LONG_POLYNOMIAL = 3, 500, 100


class _Changed(Argument):
    def __init__(
        self, make: Callable[[], Argument], gram: sp.Matrix, change: Math, is_invertible: bool
    ) -> None:
        """`make` gives the argument for g, and `gram` is BBᵀ."""
        self._least, self._largest = eigenvalue_range(gram)
        if not self._least > 0:
            raise UndecidedError
        try:
            self.inner = inner = make()
        except NoEllError as error:
            raise NoEllError(say("{} {}", change, error.reason)) from None
        self.rho, self.infimum, self.closed = inner.rho, inner.infimum, inner.closed
        self.reason, self._is_invertible = say("{} {}", change, inner.reason), is_invertible

    def cover(self, target: Power) -> Cover:
        factors = self._largest, self._largest / self._least ** (target.rho / 2)
        L0, Lrho = (c / float(k) for c, k in zip(target[:2], factors, strict=True))
        return self.inner.cover(Power(L0, Lrho, target.rho)).times(*factors)

    def judge(self, claim: sp.Expr) -> Ruling:
        inner = claim.xreplace({u: sp.sqrt(self._least) * u}) / self._largest
        return Ruling(self.inner.judge(inner).proved)

    def curves_by(self, mu: sp.Expr) -> bool:
        return (self._is_invertible or mu == 0) and self.inner.curves_by(mu / self._least)

    def floor(self, margin: float) -> float:
        return self.inner.floor(margin)


class Linear(_Changed):
    """f depends on x only through some linear forms, as Powell's function does."""

    def __init__(self, f: Function, search: Callable[[Function], Argument]) -> None:
        B, x = linear_forms(f), sp.Matrix(f.symbols)
        if B.rows == 0 or (B.is_square and len(B.values()) == B.rows):
            raise UndecidedError
        z = sp.symbols(f"z:{B.rows}", real=True)
        back = dict(zip(f.symbols, B.T * (B * B.T).inv() * sp.Matrix(z), strict=True))
        names = [unused_name(f, f"z{k + 1}" if B.rows > 1 else "z") for k in range(B.rows)]
        start = dict(zip(z, B * _exact_start(f), strict=True))
        domain = [substituted(condition, back) for condition in f.domain]
        g = derived(substituted(f.expression, back), domain, start, names)
        forms = (
            say("${} = {}$", shown(g, new), shown(f, form))
            for new, form in zip(z, B * x, strict=True)
        )
        change = say(
            "Take $f$ as a function of {}, which changes $ℓ$ only by constant factors.",
            listed(forms),
        )
        super().__init__(lambda: search(g), B * B.T, change, B.is_square)


class Radial(_Changed):
    """φ(‖x‖) has the eigenvalues φ″(r) and φ′(r)/r. If φ′(0) = 0, an ℓ of φ bounds the second too:
    |φ′| first reaches u = |φ′(r)| at some r₁ ≤ r, and so u ≤ r₁ℓ(u).
    """

    def __init__(self, f: Function) -> None:
        if is_polynomial(f.expression) and len(parts([f.expression])) > _LONG_POLYNOMIAL:
            raise UndecidedError
        r = sp.Symbol("r", real=True)
        square, gram, (expression, *domain) = _as_a_profile(f, r)
        at_start = square.xreplace(dict(zip(f.symbols, _exact_start(f), strict=True)))
        start = {r: sp.Pow(at_start, sp.S.Half, evaluate=False)}
        profile = derived(expression, domain, start, [unused_name(f, "r")])
        change = say(
            "$f$ depends only on the distance ${0}$, where ${0}² = {1}$, so it keeps the $ℓ$ of "
            "that profile, taken as an even function"
             + ("." if gram == sp.eye(gram.rows) else ", up to constant factors."),
            shown(profile, r), shown(f, square),
        )  # fmt: skip
        super().__init__(lambda: _through_the_centre(profile), gram, change, is_invertible=True)


def _as_a_profile(f: Function, r: sp.Symbol) -> tuple[sp.Expr, sp.Matrix, list[sp.Expr]]:
    """r² in terms of x, its matrix, and f and the domain's conditions in terms of r."""
    for square, gram in _squared_distances(f):
        formulas = [_in_terms_of(e, square, r, f.symbols) for e in [f.expression, *f.domain]]
        if sp.Tuple(*formulas).free_symbols == {r}:
            return square, gram, formulas
    raise UndecidedError


def _through_the_centre(profile: Function) -> Argument:
    """The profile is even, so if it is smooth at 0 then φ′(0) = 0."""
    argument = OneVariable(Landscape(profile))
    if not argument.limits[0].is_extended_negative:
        raise UndecidedError
    return argument


def linear_forms(f: Function) -> sp.Matrix:
    """Independent rows B such that f and its domain depend only on Bx."""
    rows, seen = [], set()

    def visit(e: sp.Expr) -> None:
        if e in seen or e.is_number:
            return
        seen.add(e)
        terms = sp.Add.make_args(e)
        linear = dict(term.as_coeff_Mul()[::-1] for term in terms if _is_linear(term))
        for term in terms:
            for part in () if _is_linear(term) else term.args:
                visit(part)
        if linear:
            largest = max(linear.values(), key=abs)
            rows.append([linear.get(x, 0) / largest for x in f.symbols])

    for e in [f.expression, *f.domain]:
        visit(e)
    forms = sp.Matrix(len(rows), len(f.symbols), lambda i, j: rows[i][j])
    return forms[list(forms.T.rref()[1]), :]


def _is_linear(term: sp.Expr) -> bool:
    return bool(term.as_coeff_Mul()[1].is_Symbol)


def eigenvalue_range(matrix: sp.Matrix) -> tuple[sp.Rational, sp.Rational]:
    """Bounds on the least eigenvalue and on the norm of a symmetric matrix."""
    ends = np.array([enclose(entry) for entry in matrix]).T.reshape(2, 1, *matrix.shape)
    norm, lowest = spectrum(Interval(*ends))
    if not np.isfinite(norm.high):
        raise UndecidedError
    return sp.Rational(lowest.low.item()), sp.Rational(norm.high.item())


def _exact_start(f: Function) -> sp.Matrix:
    return sp.Matrix([sp.Rational(x) for x in f.x0])


def _quadratic_part(e: sp.Expr, symbols: list[sp.Symbol]) -> sp.Expr:
    own = (term for term in sp.Add.make_args(e) if term.free_symbols <= set(symbols))
    return sp.Add(*(term for term in own if is_polynomial(term) and degree(term) <= 2))


def _squared_distances(f: Function) -> Iterator[tuple[sp.Expr, sp.Matrix]]:
    """‖x‖², and each (x − c)ᵀA(x − c) that the formula holds, with its positive definite A."""
    x, sums = sp.Matrix(f.symbols), (e for e in parts([f.expression]) if e.is_Add)
    quadratics = dict.fromkeys(_quadratic_part(e, f.symbols) for e in sums)
    whole = [q for q in quadratics if degree(q) == 2 and q.free_symbols == set(f.symbols)]
    for q in dict.fromkeys([*whole[:_MOST_QUADRATICS], x.dot(x)]):
        hessian = sp.hessian(sp.expand(q), x)
        if hessian[0, 0].is_nonzero and eigenvalue_range(A := hessian / hessian[0, 0])[0] > 0:
            slope = sp.Matrix([q]).jacobian(x).T.xreplace(dict.fromkeys(f.symbols, sp.S.Zero))
            offset = x + hessian.solve(slope)
            pairs = ((i, j) for i in range(len(x)) for j in range(len(x)))
            yield sp.Add(*(sp.Mul(A[i, j], offset[i], offset[j]) for i, j in pairs)), A


def _in_terms_of(e: sp.Expr, square: sp.Expr, r: sp.Symbol, symbols: list[sp.Symbol]) -> sp.Expr:
    """With r² in place of `square`, in every small sum that is a polynomial in it."""

    def replaced(part: sp.Expr) -> sp.Expr:
        if part.is_Mul and len(powers := [k for k in part.args if isinstance(k, sp.exp)]) > 1:
            exponent = replaced(sp.Add(*(power.exp for power in powers)))
            return sp.Mul(*(k for k in part.args if k not in powers), sp.exp(exponent))
        rest, own = part.as_independent(*symbols, as_Add=True)
        if not (own.is_Add and own.free_symbols >= set(symbols) and own.is_polynomial(*symbols)):
            return part
        if math.comb(int(min(degree(own), 99)) + len(symbols), len(symbols)) > _MOST_MONOMIALS:
            return part
        _, remainder = sp.reduced(own, [square - r**2], *symbols)
        return part if remainder.has(*symbols) else rest + remainder

    return rebuilt(e, replaced)
