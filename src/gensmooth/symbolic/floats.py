"""Formulas in float64: their stable forms, and NumPy functions that evaluate them.

The stable form of a formula does not overflow or cancel where its true value is a float:

    log(eᵃ + eᵇ + …)  →  log_add_exp          1/(1 + eᶻ)  →  sigmoid
    log(cosh z)       →  log_cosh             eᶻ − 1      →  expm1
    log(1 + z)        →  log1p

Each is an identity, so what is proved of the stable form holds for the one that was typed.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import sympy as sp
from numba.extending import register_jitable
from sympy.printing.numpy import NumPyPrinter

from gensmooth.symbolic import functions
from gensmooth.symbolic.functions import expm1, log1p, log_add_exp
from gensmooth.symbolic.graph import named_parts, rebuilt

# Past this, log cosh grows as |z| does, to within 1e-17.
_LINEAR_FROM = 20.0
# Python packs the constants of a much longer call into a tuple, where mpmath would not get them.
_MOST_ARGUMENTS = 16


def sigmoid(z: Any) -> Any:
    """Return 1/(1 + e⁻ᶻ)."""
    return np.exp(np.minimum(z, 0.0)) / (1 + np.exp(-np.abs(z)))


def sigmoid_slope(z: Any) -> Any:
    """Return sigmoid(z)·sigmoid(−z)."""
    small = np.exp(-np.abs(z))
    return small / ((1 + small) * (1 + small))


def log_cosh(z: Any) -> Any:
    """Return log cosh z."""
    curved = np.minimum(np.abs(z), _LINEAR_FROM)
    half = np.sinh(curved / 2)
    return np.log1p(2 * half * half) + (np.abs(z) - curved)


FLOAT_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "maximum": np.maximum,
    "minimum": np.minimum,
    "log_add_exp": np.logaddexp,
    "expm1": np.expm1,
    "log1p": np.log1p,
    **{f.__name__: register_jitable(f) for f in (sigmoid, sigmoid_slope, log_cosh)},
}
"""Each of our functions on floats and arrays, by its name."""


@register_jitable
def pick(k: Any, *numbers: Any) -> Any:
    """Return the number at the place k, counted from 0."""
    return numbers[int(k)]


def numpy_function(symbols: Sequence[sp.Symbol], entries: list[sp.Expr]) -> Callable[..., Any]:
    """Return a function from one argument for each symbol to a tuple of the entries' values.

    numba can compile it.
    """
    own = {name: name for name in [*FLOAT_FUNCTIONS, "ell"]}
    settings = {"fully_qualified_modules": False, "order": "none", "user_functions": own}
    return sp.lambdify(
        symbols, entries, [FLOAT_FUNCTIONS | {"pick": pick}, "numpy"], _FloatPrinter(settings),
        use_imps=False, cse=named_parts, docstring_limit=0,
    )  # fmt: skip


def float_literal(number: sp.Expr) -> str:
    """Return Python source for the float that is nearest to a number."""
    return repr(float(number)).replace("inf", "1e999")


class _FloatPrinter(NumPyPrinter):  # type: ignore[misc]
    """A printer of every number as a float. NumPy takes no integer longer than 64 bits."""

    def _print_Rational(self, number: sp.Rational) -> str:
        return float_literal(number)

    _print_Integer = _print_Half = _print_Rational

    def _print_maximum(self, call: sp.Expr) -> str:
        """Print a plain call. SymPy's own form folds over a list, which numba cannot compile."""
        return f"{call.func.__name__}({self.stringify(call.args, ', ')})"

    _print_minimum = _print_maximum

    def _print_in_turn(self, call: functions.in_turn) -> str:
        """Print a search by halves, so that only the entry in use is evaluated."""
        t, *entries = call.args
        k = f"({self._print(t)}) % {len(entries)}.0"

        def among(low: int, high: int) -> str:
            some, middle = entries[low:high], (low + high) // 2
            if len(some) == 1:
                return f"({self._print(some[0])})"
            # A branch for each number would take ten times as long to compile.
            if len(some) <= _MOST_ARGUMENTS and all(entry.is_number for entry in some):
                return f"pick({k} - {low}.0, {self.stringify(some, ', ')})"
            return f"({among(low, middle)} if {k} < {middle}.0 else {among(middle, high)})"

        return among(0, len(entries))


def stable(expression: sp.Expr) -> sp.Expr:
    """Return the stable form. Logarithms come first, while the sums inside are still as typed."""
    return rebuilt(rebuilt(expression, _stable_logarithm), _stable_part)


def over_one_denominator(e: sp.Expr) -> sp.Expr:
    """Rewrite 1 − 1/(1 + eᶻ) as eᶻ/(1 + eᶻ), which does not cancel and is plainly positive."""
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
    """Return whether e is built from an exponential by sums, products and powers."""
    if e.is_number:
        return False
    if isinstance(e, sp.exp | sp.cosh) or (e.is_Pow and e.base.is_number):
        return True
    return (e.is_Add or e.is_Mul or e.is_Pow) and any(map(_is_exponential, e.args))


def _logarithm(e: sp.Expr) -> sp.Expr | None:
    """Return log e without forming e, or None unless every part of e is known to be positive."""
    if not _is_exponential(e):
        return sp.log(e) if e.is_positive else None
    if isinstance(e, sp.exp | sp.cosh):
        return e.args[0] if isinstance(e, sp.exp) else functions.log_cosh(e.args[0])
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
    """List the aᵢ of log Σ exp(aᵢ), which is written as nested calls of `log_add_exp`."""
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
            return constant**e.exp * functions.sigmoid(sp.log(constant) - z) ** -e.exp
    return _with_expm1(_with_cross_entropy(e)) if e.is_Add else e


def _with_cross_entropy(total: sp.Expr) -> sp.Expr:
    """Rewrite log(eᵃ + eᵇ) − a as log(1 + eᵇ⁻ᵃ), which does not cancel and is plainly positive."""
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
