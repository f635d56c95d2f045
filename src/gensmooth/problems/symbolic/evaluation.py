"""Expressions as NumPy functions."""

from collections.abc import Callable, Sequence
from typing import Any

import sympy as sp
from sympy.printing.numpy import NumPyPrinter

from gensmooth.problems.symbolic.floats import FLOAT_FUNCTIONS
from gensmooth.problems.symbolic.graph import named_parts


def numpy_function(symbols: Sequence[sp.Symbol], entries: list[sp.Expr]) -> Callable[..., Any]:
    """From one argument for each symbol to the list of the entries' values."""
    own = {name: name for name in FLOAT_FUNCTIONS}
    settings = {"fully_qualified_modules": False, "order": "none", "user_functions": own}
    return sp.lambdify(
        symbols, entries, [FLOAT_FUNCTIONS, "numpy"], _FloatPrinter(settings),
        use_imps=False, cse=named_parts, docstring_limit=0,
    )  # fmt: skip


def float_literal(number: sp.Expr) -> str:
    return repr(float(number)).replace("inf", "1e999")


class _FloatPrinter(NumPyPrinter):  # type: ignore[misc]
    """NumPy cannot take the logarithm of a Python integer that is too long for 64 bits."""

    def _print_Rational(self, number: sp.Rational) -> str:
        return float_literal(number)

    _print_Integer = _print_Half = _print_Rational
