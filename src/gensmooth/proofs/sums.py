"""Sums whose terms are settled one by one."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce

import numpy as np
import sympy as sp
from scipy.sparse.csgraph import connected_components

from gensmooth.checking.language.reading import Function
from gensmooth.proofs import intervals as iv
from gensmooth.proofs.argument import Argument, NoEllError, Ruling
from gensmooth.proofs.bounded import Constant
from gensmooth.proofs.changes import eigenvalue_range, linear_forms
from gensmooth.proofs.cover import Cover, Power
from gensmooth.proofs.orders import UndecidedError
from gensmooth.proofs.polynomial import is_polynomial
from gensmooth.proofs.words import listed, say, shown
from gensmooth.render.table import Math
from gensmooth.symbolic.graph import degree

Search = Callable[[Function], Argument]


class _Sum(Argument):
    parts: list[Argument]

    def floor(self, margin: float) -> float:
        floors = (iv.exactly(part.floor(margin / len(self.parts))) for part in self.parts)
        return float(np.fmax(reduce(iv.add, floors).low, -np.inf))


class Separable(_Sum):
    """Parts that share no variable. The Hessian has their blocks, and ‖∇f‖ is at least each's."""

    def __init__(self, f: Function, search: Search) -> None:
        blocks = _blocks(f)
        if len(blocks) == 1:
            raise UndecidedError
        self.parts, undecided = [], False
        for block in blocks:
            try:
                self.parts.append(search(block))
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

    def cover(self, target: Power) -> Cover:
        return Cover.joined(part.cover(target) for part in self.parts)

    def judge(self, claim: sp.Expr) -> Ruling:
        return Ruling(all(part.judge(claim).proved for part in self.parts))

    def curves_by(self, mu: sp.Expr) -> bool:
        return all(part.curves_by(mu) for part in self.parts)


class BoundedTerms(_Sum, Constant):
    """A quadratic, and further terms. If one has curvature at most C, and depends only on Px for a
    projection P, then its Hessian lies between −CP and CP.
    """

    reason = say(
        "Each term of $f$ has bounded curvature, in the directions on which it depends, and these "
        "bounds add up."
    )

    def __init__(self, f: Function, search: Search) -> None:
        terms = _terms(f.expression)
        polynomial = sp.Add(*filter(is_polynomial, terms))
        terms = [term for term in terms if not is_polynomial(term)]
        if f.domain or degree(polynomial) > 2 or not terms or len(terms) + (polynomial != 0) < 2:
            raise UndecidedError
        self.parts = [search(replace(f, expression=polynomial))]
        spread = sp.zeros(len(f.symbols))
        for term in (replace(f, expression=term) for term in terms):
            try:
                self.parts.append(part := search(term))
            except NoEllError:
                raise UndecidedError from None  # Another term may make up for it.
            if part.rho > 0:
                raise UndecidedError
            if not (C := part.cover(Power(1e-100, 0.0, sp.S.Zero)).curvature.max()) < 1e300:
                raise UndecidedError
            forms = linear_forms(term)
            spread += sp.Rational(C) * forms.T * (forms * forms.T).inv() * forms
        centre = sp.hessian(sp.expand(polynomial), f.symbols)
        self.largest = float(max(eigenvalue_range(centre + side * spread)[1] for side in (1, -1)))

    def curves_by(self, mu: sp.Expr) -> bool:
        polynomial, *others = self.parts
        return polynomial.curves_by(mu) and all(part.curves_by(sp.S.Zero) for part in others)


def _terms(e: sp.Expr) -> list[sp.Expr]:
    """With constant factors multiplied in."""
    if e.is_Add:
        return [term for part in e.args for term in _terms(part)]
    factor, rest = e.as_independent(*e.free_symbols, as_Add=False)
    return [factor * term for term in _terms(rest)] if rest.is_Add else [e]


def _blocks(f: Function) -> list[Function]:
    """A constant term goes to the first."""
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


def _variables(f: Function) -> Math:
    return listed(say("${}$", shown(f, x)) for x in f.symbols)
