"""Expressions as NumPy functions."""

from collections.abc import Callable, Sequence
from typing import Any

import sympy as sp
from sympy.printing.numpy import NumPyPrinter

from gensmooth.problems.symbolic.floats import FLOAT_FUNCTIONS
from gensmooth.problems.symbolic.graph import named_parts


def numpy_function(symbols: Sequence[sp.Symbol], entries: list[sp.Expr]) -> Callable[..., Any]:
    """From one argument for each symbol to a tuple of the entries' values. numba can take it."""
    own = {name: name for name in [*FLOAT_FUNCTIONS, "ell"]}
    settings = {"fully_qualified_modules": False, "order": "none", "user_functions": own}
    return sp.lambdify(
        symbols, entries, [FLOAT_FUNCTIONS, "numpy"], _FloatPrinter(settings),
        use_imps=False, cse=_with_shared_parts, docstring_limit=0,
    )  # fmt: skip


def _with_shared_parts(entries: list[sp.Expr]) -> tuple[Any, tuple[sp.Expr, ...]]:
    shared, results = named_parts(entries)
    return shared, tuple(results)


def float_literal(number: sp.Expr) -> str:
    return repr(float(number)).replace("inf", "1e999")


class _FloatPrinter(NumPyPrinter):  # type: ignore[misc]
    """NumPy cannot take the logarithm of a Python integer that is too long for 64 bits."""

    def _print_Rational(self, number: sp.Rational) -> str:
        return float_literal(number)

    _print_Integer = _print_Half = _print_Rational

    def _print_maximum(self, call: sp.Expr) -> str:
        """SymPy's own form folds over a list, which numba cannot compile."""
        return f"{call.func.__name__}({self.stringify(call.args, ', ')})"

    _print_minimum = _print_maximum
