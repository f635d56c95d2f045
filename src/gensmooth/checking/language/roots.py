"""The base of a root, that is of a power that is not whole: where is it at least 0?

A root is defined where its base is 0. So the domain ends only where the base turns negative, and
goes on where it merely touches 0, as x² − 2x + 1 and cosh x − 1 do.
"""

from contextlib import suppress

import numpy as np
import sympy as sp

from gensmooth.core.errors import InputError
from gensmooth.proofs.intervals import Interval
from gensmooth.proofs.tape import Tape
from gensmooth.symbolic.functions import expm1, maximum
from gensmooth.symbolic.graph import degree, parts, rebuilt, substituted
from gensmooth.symbolic.stable import stable

_MOST_PARTS, _HIGHEST_DEGREE, _MOST_MONOMIALS = 100, 16, 4096
# Each of these has the sign of its argument.
_SIGN_KEEPING = (sp.sinh, sp.tanh, sp.atan, sp.asinh, expm1)


def never_negative(e: sp.Expr) -> bool:
    """Whether e is proved to be at least 0 wherever it is defined."""
    if e.is_extended_nonnegative:
        return True
    factors = sp.Mul.make_args(stable(e))
    same_sign = sp.Mul(*(f.args[0] if isinstance(f, _SIGN_KEEPING) else f for f in factors))
    symbols = sorted(same_sign.free_symbols, key=str)
    far = np.full((1, len(symbols)), np.inf)
    with suppress(InputError):  # A function that has no enclosure, such as ell.
        return bool(Tape([same_sign], symbols)(Interval(-far, far)).low.item() >= 0)
    return False


def with_squares(base: sp.Expr) -> sp.Expr:
    """The same function, with its hidden squares written as squares."""
    return rebuilt(base, _as_a_square)


def sign_changing_factors(base: sp.Expr) -> list[sp.Expr] | None:
    """List the factors of odd power in a quotient of polynomials from `with_squares`.

    Their product has the base's sign. None for any other base, whose factors may share a zero and
    so touch 0 together, as in x sin x.
    """
    if not (base.is_rational_function() and _is_small(base)):
        return None
    powers = [factor.as_base_exp() for factor in sp.Mul.make_args(base)]
    return [factor for factor, exponent in powers if exponent % 2]


def _as_a_square(e: sp.Expr) -> sp.Expr:
    if e.is_number or not (e.is_Add or e.is_Mul) or not _is_small(e):
        return e
    for rewrite in (_half_angle, _positive_part, _repeated_factors, _completed_squares):
        if (rewritten := rewrite(e)) is not None:
            return rewritten
    return e


def _unknowns(e: sp.Expr) -> list[sp.Expr]:
    """The parts in which e is a polynomial."""
    if e.is_Add or e.is_Mul or (e.is_Pow and e.exp.is_Integer and e.exp > 0):
        return list(dict.fromkeys(unknown for part in e.args for unknown in _unknowns(part)))
    return [] if e.is_Rational else [e]


def _is_small(e: sp.Expr) -> bool:
    """Whether multiplying it out is quick."""
    if len(parts([e])) > _MOST_PARTS:
        return False
    names = {unknown: sp.Dummy() for unknown in _unknowns(e)}
    highest = degree(substituted(e, names))
    return highest <= _HIGHEST_DEGREE and highest ** len(names) <= _MOST_MONOMIALS


def _half_angle(e: sp.Expr) -> sp.Expr | None:
    """cosh z − 1 = 2 sinh²(z/2), 1 − cos z = 2 sin²(z/2) and 1 + cos z = 2 cos²(z/2)."""
    constant, rest = e.as_coeff_Add()
    weight, call = rest.as_coeff_Mul()
    if isinstance(call, sp.cosh) and weight == -constant:
        return 2 * weight * sp.sinh(call.args[0] / 2) ** 2
    if isinstance(call, sp.cos) and abs(weight) == abs(constant):
        return 2 * constant * (sp.cos if weight == constant else sp.sin)(call.args[0] / 2) ** 2
    return None


def _positive_part(e: sp.Expr) -> sp.Expr | None:
    """|z| ± z = 2 max(±z, 0)."""
    for term in sp.Add.make_args(e):
        weight, call = term.as_coeff_Mul()
        if isinstance(call, sp.Abs) and (z := (e - term) / weight) in (call.args[0], -call.args[0]):
            return 2 * weight * maximum(z, 0)
    return None


def _repeated_factors(e: sp.Expr) -> sp.Expr | None:
    """x² − 2x + 1 as (x − 1)². Otherwise the typed form stays, which has narrower enclosures."""
    names = {unknown: sp.Dummy(real=True) for unknown in _unknowns(e)}
    polynomial = substituted(e, names)
    constant, factors = sp.Poly(polynomial, *names.values()).sqf_list()

    def repeated_degree(powers: list[tuple[sp.Expr, int]]) -> float:
        return sum(degree(factor) * (count - 1) for factor, count in powers)

    found = [(factor.as_expr(), count) for factor, count in factors]
    typed = [factor.as_base_exp() for factor in sp.Mul.make_args(polynomial)]
    if repeated_degree(found) <= repeated_degree(typed):
        return None
    product = sp.Mul(constant, *(factor**count for factor, count in found))
    return substituted(product, {name: unknown for unknown, name in names.items()})


def _completed_squares(e: sp.Expr) -> sp.Expr | None:
    """x² + xy + y² as (x + y/2)² + ¾y², for a quadratic that is never negative."""
    if not e.is_polynomial() or degree(e) != 2 or e.is_nonnegative:
        return None
    squares, rest = sp.S.Zero, sp.expand(e)
    for x in sorted(e.free_symbols, key=str):
        if (weight := rest.coeff(x, 2)).is_positive:
            square = weight * (x + rest.coeff(x, 1) / (2 * weight)) ** 2
            squares, rest = squares + square, sp.expand(rest - square)
    return squares + rest if rest.is_number and rest.is_nonnegative else None
