"""The ends of a domain in one variable, as exact numbers."""

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np
import sympy as sp

from gensmooth.checking.formula.landscape import Landscape
from gensmooth.symbolic.graph import at_point, degree, parts

_HIGHEST_DEGREE = 16
_FAR = 1e15
_SMALL_CONDITION = 16


def exact_ends(land: Landscape) -> list[sp.Expr]:
    """The nearest zero of a domain condition on each side of the start, or −∞ and ∞.

    A zero may be missed. Then the proof that the conditions hold in between fails.
    """
    [x0], [x] = land.f.x0, land.f.symbols
    zeros = [zero for condition in land.f.domain for zero in _real_roots(condition, x)]
    for edge in land.piece.towards(x0 + _FAR * (1 + abs(x0)) * np.array([[-1], [1]])).ravel():
        simple = [_fraction(edge), sp.pi * _fraction(edge / math.pi)]
        zeros += [
            guess
            for condition in land.f.domain
            for guess in [*simple, *_solved(condition, sp.S.Zero, x, edge)]
            if guess.is_real and abs(float(guess) - edge) <= 1e-5 * abs(edge - x0)
            if at_point(condition, [x], [guess]) == 0
        ]
    return [
        max((zero for zero in zeros if float(zero) < x0), key=float, default=-sp.oo),
        min((zero for zero in zeros if float(zero) > x0), key=float, default=sp.oo),
    ]


def _real_roots(condition: sp.Expr, x: sp.Symbol) -> list[sp.Expr]:
    if degree(condition) > _HIGHEST_DEGREE or not condition.is_rational_function(x):
        return []
    top = sp.Poly(sp.numer(sp.cancel(condition)), x)
    if top.degree() == 1:
        return [-top.TC() / top.LC()]
    return list(top.real_roots()) if top.domain in (sp.ZZ, sp.QQ) else []


def _fraction(value: float) -> sp.Expr:
    return sp.Rational(Fraction(value).limit_denominator(1000))


def _solved(e: sp.Expr, value: sp.Expr, x: sp.Symbol, near: float) -> Iterator[sp.Expr]:
    """Guesses at an x near a float where e takes that value, if x occurs only once in e."""
    if e == x:
        yield value
    inner = [part for part in e.args if part.has(x)]
    if (
        len(inner) != 1
        or not value.is_real
        or abs(near) > _FAR
        or len(parts([e])) > _SMALL_CONDITION
    ):
        return
    [part], others = inner, [part for part in e.args if not part.has(x)]
    if e.is_Add or e.is_Mul:
        values = [value - sp.Add(*others) if e.is_Add else value / sp.Mul(*others)]
    elif e.is_Pow and part == e.base:
        values = [side * abs(value) ** (1 / e.exp) for side in (1, -1)]
    elif isinstance(e, sp.sin | sp.cos):
        angle = sp.acos(value) if isinstance(e, sp.cos) else sp.asin(value)
        turns = sp.pi * sp.floor(part.xreplace({x: near}) / sp.pi + 0.5)
        values = [turns + k * sp.pi + side * angle for k in (-1, 0, 1) for side in (1, -1)]
    elif isinstance(e, sp.exp) or e.is_Pow:
        values = [sp.log(value) / sp.log(e.base)]
    else:
        values = [sp.exp(value)] if isinstance(e, sp.log) else []
    for inner_value in values:
        yield from _solved(part, inner_value, x, near)
