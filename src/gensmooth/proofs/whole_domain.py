"""All that is proved about a formula on its whole domain, by the first argument that fits.

The arguments in this file reduce f to simpler functions, which get arguments of their own: the
terms of a sum, or the g of a change of variables f(x) = g(Bx) or f(x) = g(‖B(x − c)‖).
"""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial, reduce

import numpy as np
import sympy as sp
from scipy.sparse.csgraph import connected_components

from gensmooth.core.arrays import Array
from gensmooth.core.smoothness import Ell
from gensmooth.proofs import intervals as iv
from gensmooth.proofs.claims import is_increasing, lies_above
from gensmooth.proofs.covers import Argument, Cover, Judgement, PowerEll, powers_in
from gensmooth.proofs.enclosures import enclose
from gensmooth.proofs.function import Function, UndecidedError, may_fail, u
from gensmooth.proofs.no_ell import NoEllError, at_a_kink, refuting_curve
from gensmooth.proofs.one_variable import OneVariable
from gensmooth.proofs.several_variables import (
    ConstantEll,
    EnclosedHessian,
    LogSumExp,
    Polynomial,
    Product,
    eigenvalue_range,
)
from gensmooth.proofs.wording import Sentence, listed, say, shown, unused_name
from gensmooth.symbolic.graph import degree, is_polynomial, parts, rebuilt, substituted

_MOST_QUADRATICS, _MOST_MONOMIALS, _LONG_POLYNOMIAL = 3, 500, 100


class Proof:
    """An argument for an ℓ on the whole domain of f, the reason why none exists, or neither."""

    def __init__(self, f: Function, kink: Array | None = None) -> None:
        """Look for either. `kink` is one that is already proved."""
        self.argument: Argument | None = None
        self.refutation = None if kink is None else at_a_kink(f, kink)
        if self.refutation is None:
            try:
                with may_fail():
                    self.argument = _argument_for(f)
            except NoEllError as error:
                self.refutation = error.reason
        if len(f.x0) > 1 and not (self.refutation or self.argument):
            with may_fail():
                self.refutation = refuting_curve(f)

    @property
    def is_closed(self) -> bool:
        """Whether f is proved to tend to +∞ at the boundary of its domain, if there is one."""
        return bool(self.argument and self.argument.closed)

    def least_rho_at_ends(self) -> list[float]:
        """Return the least ρ at each end, in one variable. It is empty unless both are proved."""
        ends = self.argument.ends if isinstance(self.argument, OneVariable) else []
        known = all(end.infimum == 0 or (end.infimum and end.is_sharp) for end in ends)
        return [float(end.infimum or 0) for end in ends] if known else []

    def judge(self, claim: sp.Expr, proved_ell: Ell | None = None) -> Judgement:
        """Judge a claimed ℓ. It also holds if it lies above an ℓ that is already proved."""
        with may_fail():
            if self.argument and is_increasing(claim):
                judgement = self.argument.judge(claim)
                if judgement.proved or (proved_ell and lies_above(claim, proved_ell)):
                    return Judgement(True)
                rhos = [power.rho for power in powers_in(claim)]
                too_slow = bool(rhos and max(rhos) < self.argument.infimum)
                return Judgement(False, judgement.witness, too_slow)
        return Judgement(False)

    def proves_convex(self, mu: sp.Expr) -> bool:
        """Return whether f is proved to be closed, with every eigenvalue of ∇²f at least μ."""
        with may_fail():
            return bool(self.argument and self.is_closed and self.argument.proves_convex(mu))
        return False

    def lower_bound(self, margin: float) -> float:
        """Return a proved lower bound on f, which aims to be within the margin of the best one."""
        with may_fail():
            return self.argument.lower_bound(margin) if self.argument else -math.inf
        return -math.inf


def _argument_for(f: Function, changed: bool = False) -> Argument:
    """Return the first argument that fits. Variables are `changed` linearly at most once."""
    if len(f.symbols) == 1:
        return _first(f, OneVariable, EnclosedHessian)
    cheap = [Separable, BoundedTerms, LogSumExp, EnclosedHessian]
    linear = [] if changed else [partial(Linear, search=partial(_argument_for, changed=True))]
    return _first(f, *cheap, *linear, Radial, Product, Polynomial)


def _argument_for_a_term(term: Function) -> Argument:
    """Return an argument for one term. There may be a hundred, so the cheapest comes first."""
    if _linear_forms(term).rows == 1 < len(term.symbols):
        return Linear(term, lambda g: _first(g, EnclosedHessian, _argument_for))
    return _first(term, LogSumExp, EnclosedHessian, _argument_for)


def _first(f: Function, *attempts: Callable[[Function], Argument]) -> Argument:
    """Return the first argument that gives a ρ, or else the first that fits at all."""
    fitting = []
    for attempt in attempts:
        with suppress(UndecidedError):
            fitting.append(attempt(f))
            if fitting[-1].rho < sp.oo:
                return fitting[-1]
    if not fitting:
        raise UndecidedError
    return fitting[0]


class _Sum(Argument):
    """An argument for a sum, with one for each of its parts."""

    parts: list[Argument]

    def lower_bound(self, margin: float) -> float:
        """Return the sum of the parts' lower bounds."""
        bounds = (iv.exactly(part.lower_bound(margin / len(self.parts))) for part in self.parts)
        return float(np.fmax(reduce(iv.add, bounds).low, -np.inf))


class Separable(_Sum):
    """The argument for parts that share no variable.

    The Hessian has their blocks, and ‖∇f‖ is at least each part's.
    """

    def __init__(self, f: Function) -> None:
        blocks = _blocks(f)
        if len(blocks) == 1:
            raise UndecidedError
        self.parts, undecided = [], False
        for block in blocks:
            try:
                self.parts.append(_argument_for(block))
            except UndecidedError:
                undecided = True  # Another part may still refute.
            except NoEllError as error:
                reason = say("Let only {} vary. {}", _variables(block), error.reason)
                raise NoEllError(reason) from None
        if undecided:
            raise UndecidedError
        self.rho = max(part.rho for part in self.parts)
        self.infimum = max(part.infimum for part in self.parts)
        self.closed = all(part.closed for part in self.parts)
        block, steepest = max(zip(blocks, self.parts, strict=True), key=lambda pair: pair[1].rho)
        self.reason = say(
            "$f$ is a sum of parts that share no variable, so an $ℓ$ of all parts is one of $f$. "
            "They are bounded one by one, and none needs a larger $ρ$ than the part in {}, for "
            "which $f$ stands from here on. {}",
            _variables(block), steepest.reason,
        )  # fmt: skip

    def cover(self, target: PowerEll) -> Cover:
        """Return the covers of all parts."""
        return Cover.joined(part.cover(target) for part in self.parts)

    def judge(self, claim: sp.Expr) -> Judgement:
        """Judge a claim, which holds if it does for each part."""
        return Judgement(all(part.judge(claim).proved for part in self.parts))

    def proves_convex(self, mu: sp.Expr) -> bool:
        """Return whether each part is proved to have this μ."""
        return all(part.proves_convex(mu) for part in self.parts)


class BoundedTerms(_Sum, ConstantEll):
    """The argument for a quadratic plus terms of bounded curvature.

    If a term has curvature at most C, and depends only on Px for a projection P, then its Hessian
    lies between −CP and CP.
    """

    reason = say(
        "Each term of $f$ has bounded curvature, in the directions on which it depends, and these "
        "bounds add up."
    )

    def __init__(self, f: Function) -> None:
        terms = _terms(f.expression)
        polynomial = sp.Add(*filter(is_polynomial, terms))
        terms = [term for term in terms if not is_polynomial(term)]
        if f.domain or degree(polynomial) > 2 or not terms or len(terms) + (polynomial != 0) < 2:
            raise UndecidedError
        self.parts = [_argument_for_a_term(replace(f, expression=polynomial))]
        spread = sp.zeros(len(f.symbols))
        for term in (replace(f, expression=term) for term in terms):
            try:
                self.parts.append(part := _argument_for_a_term(term))
            except NoEllError:
                raise UndecidedError from None  # Another term may make up for it.
            if part.rho > 0:
                raise UndecidedError
            if not (C := part.cover(PowerEll(1e-100, 0.0, sp.S.Zero)).curvature.max()) < 1e300:
                raise UndecidedError
            forms = _linear_forms(term)
            spread += sp.Rational(C) * forms.T * (forms * forms.T).inv() * forms
        centre = sp.hessian(sp.expand(polynomial), f.symbols)
        self.largest = float(max(eigenvalue_range(centre + side * spread)[1] for side in (1, -1)))

    def proves_convex(self, mu: sp.Expr) -> bool:
        """Return whether the quadratic is proved to have this μ, and each term to be convex."""
        polynomial, *others = self.parts
        are_convex = (part.proves_convex(sp.S.Zero) for part in others)
        return polynomial.proves_convex(mu) and all(are_convex)


def _terms(e: sp.Expr) -> list[sp.Expr]:
    """List the terms of a sum, with constant factors multiplied in."""
    if e.is_Add:
        return [term for part in e.args for term in _terms(part)]
    factor, rest = e.as_independent(*e.free_symbols, as_Add=False)
    return [factor * term for term in _terms(rest)] if rest.is_Add else [e]


def _blocks(f: Function) -> list[Function]:
    """Split f into parts that share no variable. A constant term goes to the first."""
    terms = _terms(f.expression)
    uses = np.array([[x in e.free_symbols for x in f.symbols] for e in [*terms, *f.domain]])
    count, block_of = connected_components(uses.T @ uses)
    homes = block_of[uses.argmax(axis=1)]
    blocks = []
    for block in range(count):
        own = np.flatnonzero(block_of == block)
        here = [e for e, home in zip(terms, homes, strict=False) if home == block]
        domain = [e for e, home in zip(f.domain, homes[len(terms) :], strict=True) if home == block]
        names, symbols = ([column[k] for k in own] for column in (f.names, f.symbols))
        blocks.append(Function(names, symbols, sp.Add(*here), domain, f.x0[own]))
    return blocks


def _variables(f: Function) -> Sentence:
    return listed(say("${}$", shown(f, x)) for x in f.symbols)


class _Changed(Argument):
    """An argument for f from one for g, after a change of variables with the matrix B.

    If BBᵀ has its eigenvalues between a > 0 and b, then ‖∇²f‖ ≤ b‖∇²g‖ and ‖∇f‖ ≥ √a·‖∇g‖.
    """

    def __init__(
        self, make: Callable[[], Argument], gram: sp.Matrix, change: Sentence, is_invertible: bool
    ) -> None:
        """Get the argument for g from `make`. `gram` is BBᵀ, and `change` words the change."""
        self._least, self._largest = eigenvalue_range(gram)
        if not self._least > 0:
            raise UndecidedError
        try:
            self._inner = inner = make()
        except NoEllError as error:
            raise NoEllError(say("{} {}", change, error.reason)) from None
        self.rho, self.infimum, self.closed = inner.rho, inner.infimum, inner.closed
        self.reason, self._is_invertible = say("{} {}", change, inner.reason), is_invertible

    def cover(self, target: PowerEll) -> Cover:
        factors = self._largest, self._largest / self._least ** (target.rho / 2)
        L0, Lrho = (c / float(k) for c, k in zip(target[:2], factors, strict=True))
        return self._inner.cover(PowerEll(L0, Lrho, target.rho)).times(*map(enclose, factors))

    def judge(self, claim: sp.Expr) -> Judgement:
        inner = claim.xreplace({u: sp.sqrt(self._least) * u}) / self._largest
        return Judgement(self._inner.judge(inner).proved)

    def proves_convex(self, mu: sp.Expr) -> bool:
        return (self._is_invertible or mu == 0) and self._inner.proves_convex(mu / self._least)

    def lower_bound(self, margin: float) -> float:
        return self._inner.lower_bound(margin)


class Linear(_Changed):
    """The argument for f(x) = g(Bx), such as Powell's function. `search` finds that for g."""

    def __init__(self, f: Function, search: Callable[[Function], Argument]) -> None:
        B, x = _linear_forms(f), sp.Matrix(f.symbols)
        if B.rows == 0 or (B.is_square and len(B.values()) == B.rows):
            raise UndecidedError
        z = sp.symbols(f"z:{B.rows}", real=True)
        back = dict(zip(f.symbols, B.T * (B * B.T).inv() * sp.Matrix(z), strict=True))
        names = [unused_name(f, f"z{k + 1}" if B.rows > 1 else "z") for k in range(B.rows)]
        start = dict(zip(z, B * _exact_start(f), strict=True))
        g = _derived(names, start, [substituted(e, back) for e in [f.expression, *f.domain]])
        pairs = zip(z, B * x, strict=True)
        forms = listed(say("${} = {}$", shown(g, new), shown(f, form)) for new, form in pairs)
        change = "Take $f$ as a function of {}, which changes $ℓ$ only by constant factors."
        super().__init__(lambda: search(g), B * B.T, say(change, forms), B.is_square)


class Radial(_Changed):
    """The argument for f(x) = φ(‖B(x − c)‖), where φ is called the profile.

    The Hessian of φ(‖x‖) has the eigenvalues φ″(r) and φ′(r)/r. If φ′(0) = 0, an ℓ of φ bounds the
    second too: |φ′| first reaches u = |φ′(r)| at some r₁ ≤ r, and so u ≤ r₁ℓ(u).
    """

    def __init__(self, f: Function) -> None:
        if is_polynomial(f.expression) and len(parts([f.expression])) > _LONG_POLYNOMIAL:
            raise UndecidedError
        r = sp.Symbol("r", real=True)
        square, gram, formulas = _as_a_profile(f, r)
        at_start = square.xreplace(dict(zip(f.symbols, _exact_start(f), strict=True)))
        start = {r: sp.Pow(at_start, sp.S.Half, evaluate=False)}
        profile = _derived([unused_name(f, "r")], start, formulas)
        change = say(
            "$f$ depends only on the distance ${0}$, where ${0}² = {1}$, so it keeps the $ℓ$ of "
            "that profile, taken as an even function"
             + ("." if gram == sp.eye(gram.rows) else ", up to constant factors."),
            shown(profile, r), shown(f, square),
        )  # fmt: skip
        super().__init__(lambda: _through_the_centre(profile), gram, change, is_invertible=True)


def _as_a_profile(f: Function, r: sp.Symbol) -> tuple[sp.Expr, sp.Matrix, list[sp.Expr]]:
    """Return r² in terms of x, its matrix, and f and the domain's conditions in terms of r."""
    for square, gram in _squared_distances(f):
        formulas = [_in_terms_of(e, square, r, f.symbols) for e in [f.expression, *f.domain]]
        if sp.Tuple(*formulas).free_symbols == {r}:
            return square, gram, formulas
    raise UndecidedError


def _through_the_centre(profile: Function) -> Argument:
    """Return the argument for a profile that is smooth at 0. It is even, so φ′(0) = 0."""
    argument = OneVariable(profile)
    if not argument.ends[0].limit.is_extended_negative:
        raise UndecidedError
    return argument


def _derived(
    names: list[str], start: dict[sp.Symbol, sp.Expr], formulas: list[sp.Expr]
) -> Function:
    """Return the g of a change of variables, given its formula and then its conditions.

    Rounding must not move its exact start past a pole.
    """
    around = np.array([enclose(x) for x in start.values()])
    g = Function(names, list(start), formulas[0], formulas[1:], around.mean(axis=1))
    if not g.piece.proves(around):
        raise UndecidedError
    return g


def _linear_forms(f: Function) -> sp.Matrix:
    """Return independent rows B such that f and its domain depend only on Bx."""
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


def _exact_start(f: Function) -> sp.Matrix:
    return sp.Matrix([sp.Rational(x) for x in f.x0])


def _quadratic_part(e: sp.Expr, symbols: list[sp.Symbol]) -> sp.Expr:
    own = (term for term in sp.Add.make_args(e) if term.free_symbols <= set(symbols))
    return sp.Add(*(term for term in own if is_polynomial(term) and degree(term) <= 2))


def _squared_distances(f: Function) -> Iterator[tuple[sp.Expr, sp.Matrix]]:
    """Yield each (x − c)ᵀA(x − c) in the formula with its positive definite A, and then ‖x‖²."""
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
    """Return e with r² in place of `square`, in every small sum that is a polynomial in it."""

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
