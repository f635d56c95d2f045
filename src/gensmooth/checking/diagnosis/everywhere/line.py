"""The ends of a domain in one variable, as exact numbers."""

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np
import sympy as sp

from gensmooth.checking.diagnosis.landscape import Landscape
from gensmooth.problems.symbolic.graph import at_point, degree

_HIGHEST_DEGREE = 16
_FAR = 1e15


def exact_ends(land: Landscape) -> list[sp.Expr]:
    """The nearest zero of a domain condition on each side of the start, or −∞ and ∞.

    A zero may be missed. Then the proof that the conditions hold in between fails.
    """
    [x0], [x] = land.f.x0, land.f.symbols
    zeros = [zero for condition in land.f.domain for zero in _real_roots(condition, x)]
    for edge in land.piece.towards(x0 + _FAR * (1 + abs(x0)) * np.array([[-1], [1]])).ravel():
        zeros += [
            guess
            for guess in _simple_numbers_near(edge, 1e-5 * abs(edge - x0))
            if any(at_point(condition, [x], [guess]) == 0 for condition in land.f.domain)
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


def _simple_numbers_near(edge: float, error: float) -> Iterator[sp.Expr]:
    """A fraction q, and πq, log q and exp q."""

    def fraction(value: float) -> sp.Expr:
        return sp.Rational(Fraction(value).limit_denominator(1000))

    guesses = [fraction(edge), sp.pi * fraction(edge / math.pi)]
    if abs(edge) < 5:
        guesses.append(sp.log(fraction(math.exp(edge))))
    if edge > 0:
        guesses.append(sp.exp(fraction(math.log(edge))))
    return (guess for guess in guesses if abs(float(guess) - edge) <= error)
