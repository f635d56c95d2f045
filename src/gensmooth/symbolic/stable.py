"""The same function, in a form that float64 can evaluate.

    log(eᵃ + eᵇ + …)  →  log_add_exp          1/(1 + eᶻ)  →  sigmoid
    log(cosh z)       →  log_cosh             eᶻ − 1      →  expm1
    log(1 + z)        →  log1p

Each is an identity, so what is proved of the new form holds for the one that was typed.
"""

import sympy as sp

from gensmooth.symbolic import functions
from gensmooth.symbolic.functions import expm1, log1p, log_add_exp, log_cosh, sigmoid
from gensmooth.symbolic.graph import rebuilt


def stable(expression: sp.Expr) -> sp.Expr:
    """Logarithms come first, while the sums inside them are still as typed."""
    return rebuilt(rebuilt(expression, _stable_logarithm), _stable_part)


def over_one_denominator(e: sp.Expr) -> sp.Expr:
    """1 − 1/(1 + eᶻ) as eᶻ/(1 + eᶻ), which does not cancel and is plainly positive."""
    if e.is_Add and len(e.args) == 2:
        constant, fraction = e.as_coeff_Add()
        top, bottom = sp.fraction(fraction)
        if constant != 0 and bottom.is_Add and _is_exponential(bottom):
            return (constant * bottom + top) / bottom
    return e


def _stable_logarithm(e: sp.Expr) -> sp.Expr:
    if not isinstance(e, sp.log) or e.is_number:
        return e
    argument = over_one_denominator(e.args[0])
    if _is_exponential(argument) and (logarithm := _logarithm(argument)) is not None:
        return logarithm
    constant, rest = argument.as_coeff_Add()
    return log1p(rest) if constant == 1 else e


def _is_exponential(e: sp.Expr) -> bool:
    """Whether it is built from an exponential by sums, products and powers."""
    if e.is_number:
        return False
    if isinstance(e, sp.exp | sp.cosh) or (e.is_Pow and e.base.is_number):
        return True
    return (e.is_Add or e.is_Mul or e.is_Pow) and any(map(_is_exponential, e.args))


def _logarithm(e: sp.Expr) -> sp.Expr | None:
    """log e, without forming e. None unless every part of e is known to be positive."""
    if not _is_exponential(e):
        return sp.log(e) if e.is_positive else None
    if isinstance(e, sp.exp | sp.cosh):
        return e.args[0] if isinstance(e, sp.exp) else log_cosh(e.args[0])
    if e.is_Pow:
        base = _logarithm(e.base)
        return None if base is None else e.exp * base
    pieces = [piece for piece in e.args if _is_exponential(piece)]
    if others := [piece for piece in e.args if not _is_exponential(piece)]:
        pieces.append(e.func(*others))
    logarithms = [_logarithm(piece) for piece in pieces]
    if any(logarithm is None for logarithm in logarithms):
        return None
    return sp.Add(*logarithms) if e.is_Mul else _log_sum_exp(logarithms)


def _log_sum_exp(exponents: list[sp.Expr]) -> sp.Expr:
    if len(exponents) == 1:
        return exponents[0]
    half = len(exponents) // 2
    return log_add_exp(_log_sum_exp(exponents[:half]), _log_sum_exp(exponents[half:]))


def exponents_of(e: sp.Expr) -> list[sp.Expr]:
    """The inverse of `_log_sum_exp`."""
    if isinstance(e, log_add_exp):
        return [exponent for side in e.args for exponent in exponents_of(side)]
    return [e]


def _stable_part(e: sp.Expr) -> sp.Expr:
    if e.is_number:
        return e
    if isinstance(e, sp.tanh):
        return functions.tanh(*e.args)
    if e.is_Pow and e.exp.is_negative and e.base.is_Add:
        constant, rest = e.base.as_coeff_Add()
        if constant > 0 and _is_exponential(rest) and (z := _logarithm(rest)) is not None:
            return constant**e.exp * sigmoid(sp.log(constant) - z) ** -e.exp
    return _with_expm1(_with_cross_entropy(e)) if e.is_Add else e


def _with_cross_entropy(total: sp.Expr) -> sp.Expr:
    """log(eᵃ + eᵇ) − a as log(1 + eᵇ⁻ᵃ), which does not cancel and is plainly positive."""
    for term in total.args:
        weight, call = term.as_coeff_Mul()
        if not isinstance(call, log_add_exp):
            continue
        exponents, others = exponents_of(call), set(sp.Add.make_args(total))
        for a in exponents:
            if not a.is_number and others.issuperset(sp.Add.make_args(-weight * a)):
                total += weight * a + weight * _log_sum_exp([b - a for b in exponents]) - term
                break
    return total


def _with_expm1(total: sp.Expr) -> sp.Expr:
    constant, terms = total.as_coeff_add()
    for term in terms:
        weight, call = term.as_coeff_Mul()
        if isinstance(call, sp.exp) and weight == -constant:
            return total - constant - term + weight * expm1(call.args[0])
    return total
