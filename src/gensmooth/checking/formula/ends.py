"""The least ρ in one variable, from how f″ grows with f′ towards each end of the domain.

A box cannot show it: on a compact set every ρ fits. It is measured in high precision, not proved.
"""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from fractions import Fraction
from typing import Any

import mpmath
import numpy as np
import sympy as sp

from gensmooth.checking.formula.landscape import Landscape
from gensmooth.symbolic.graph import named_parts, rebuilt

BITS = 700
LARGEST_FORMULA = 1000
"""Operations in f and its derivatives."""
_OCTAVES = [*np.arange(0, 48, 0.25), *range(48, 200, 4)]


def least_rho(land: Landscape, scale: float) -> list[float]:
    """At the lower and the upper end. ∞ if no power will do, and NaN if it cannot be told."""
    f = land.formula
    if land.enclosure.cost > LARGEST_FORMULA:
        return [math.nan] * 2
    slopes = _precise(f.variables[0], [*f.partials, *f.second_partials])
    with mpmath.workprec(BITS):
        return [growth_exponent(map(slopes, _towards_end(land, side, scale))) for side in (-1, 1)]


def exponent_at_infinity(ell: sp.Expr, u: sp.Symbol) -> float:
    pairs = _precise(u, [u, ell])
    with mpmath.workprec(BITS):
        return growth_exponent(pairs(mpmath.mpf(2) ** k) for k in _OCTAVES)


def growth_exponent(pairs: Iterable[list[Any]]) -> float:
    """The limiting slope of log |second| on log |first|, as a simple fraction if it is near one."""
    rows, signs = [], []
    # A TypeError is the comparison of a complex number, just past an edge.
    with suppress(OverflowError, ZeroDivisionError, TypeError):
        for pair in pairs:
            rows.append([float(mpmath.log(abs(value) + 1e-300)) for value in pair])
            signs.append(pair[0].real > 0)
    if len(rows) < 8:
        return math.nan
    # The largest of each third of the tail, so that an oscillation is measured by its peaks.
    tail = np.array(rows[len(rows) * 5 // 8 :])
    early, middle, late = (part.max(axis=0) for part in np.array_split(tail, 3))
    if late[1] <= max(early[1], middle[1]) + 0.1:
        return 0.0
    before, rho = (
        (b[1] - a[1]) / max(b[0] - a[0], 1e-300) for a, b in ((early, middle), (middle, late))
    )
    returns_to_zero = len(set(signs[-len(tail) :])) > 1
    if returns_to_zero or rho > 1000 or rho > 1.3 * before > 0:
        return math.inf
    # A power law gives ρ to many digits, and a logarithm or an oscillation to about two.
    fractions = (
        (float(Fraction(rho).limit_denominator(n)), e) for n, e in ((1000, 1e-8), (6, 0.03))
    )
    return next((q for q, error in fractions if abs(q - rho) < error), round(float(rho), 2))


def _towards_end(land: Landscape, side: int, scale: float) -> list[Any]:
    """Points ever nearer to that end. There are none if the end cannot be placed exactly."""
    [x0], [x] = land.f.x0, land.f.symbols
    far = x0 + side * 1e15 * (1 + abs(x0))
    edge = land.piece.towards(np.array([[far]])).item()
    if edge == far:
        return [x0 + side * scale * mpmath.mpf(2) ** k for k in _OCTAVES]
    conditions = _precise(x, list(land.formula.domain))

    def margin(point: Any) -> Any:
        """It falls to 0 at the end, and rises beyond it, even where no condition changes sign."""
        with suppress(OverflowError, ZeroDivisionError, TypeError):
            if (least := min(conditions(point))) > 0:
                return least
        return margin_at_start * (1 + abs(point - x0))

    margin_at_start, inner = min(conditions(mpmath.mpf(x0))), mpmath.mpf(edge)
    outer = inner + (inner - x0) / 10**4
    for _ in range(BITS):
        near, further = (2 * inner + outer) / 3, (inner + 2 * outer) / 3
        inner, outer = (inner, further) if margin(near) <= margin(further) else (near, outer)
    points = [inner + (x0 - inner) * mpmath.mpf(2) ** -k for k in _OCTAVES]
    return points if margin(points[-1]) < 1e-10 * margin_at_start else []


def _precise(x: sp.Symbol, entries: list[sp.Expr]) -> Callable[[Any], list[Any]]:
    """mpmath has no overflow, and would work on the exponential of a huge number for ever."""

    def limited(function: Callable[[Any], Any], sizes: Callable[[Any], Any]) -> Any:
        def call(argument: Any) -> Any:
            if sizes(argument) > 1e9:
                raise OverflowError
            return function(argument)

        return call

    guarded = {name: limited(getattr(mpmath, name), abs) for name in ("sinh", "cosh")}
    guarded["exp"] = limited(lambda a: mpmath.exp(max(a.real, -1e9)), lambda a: a.real)
    guarded |= {
        name: limited(getattr(mpmath, name), lambda a: abs(a) / 1e200)
        for name in ("sin", "cos", "tan")
    }
    guarded["tanh"] = lambda a: mpmath.tanh(min(max(a, -1e9), 1e9))
    exp = guarded["exp"]

    def softplus(a: Any) -> Any:
        return max(a, 0) + mpmath.log1p(exp(-abs(a)))

    guarded |= {
        "maximum": max,
        "minimum": min,
        "expm1": limited(lambda a: mpmath.expm1(max(a, -1e9)), lambda a: a),
        "log1p": mpmath.log1p,
        "log_add_exp": lambda a, b: max(a, b) + softplus(-abs(a - b)),
        "log_cosh": lambda a: softplus(2 * a) - a - mpmath.log(2),
        "sigmoid": lambda a: exp(-softplus(-a)),
        "sigmoid_slope": lambda a: exp(-softplus(a) - softplus(-a)),
    }

    def through_exp(e: sp.Expr) -> sp.Expr:
        if e.is_Pow and not e.exp.is_number:
            return sp.Function("exp")(e.exp * sp.log(e.base))
        return e

    entries = [rebuilt(entry, through_exp) for entry in entries]
    evaluate = sp.lambdify(
        x, entries, [guarded, "mpmath"], use_imps=False, cse=named_parts, docstring_limit=0
    )
    return lambda point: [mpmath.mpmathify(value) for value in evaluate(point)]
