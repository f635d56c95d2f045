"""Expressions in float64: our functions, and whole formulas as NumPy functions.

None overflows or cancels where its true value is a float.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import sympy as sp
from numba.extending import register_jitable
from sympy.printing.numpy import NumPyPrinter

from gensmooth.symbolic.graph import named_parts

# Past this, log cosh grows as |z| does, to within 1e-17.
_LINEAR_FROM = 20.0


def sigmoid(z: Any) -> Any:
    return np.exp(np.minimum(z, 0.0)) / (1 + np.exp(-np.abs(z)))


def sigmoid_slope(z: Any) -> Any:
    small = np.exp(-np.abs(z))
    return small / ((1 + small) * (1 + small))


def log_cosh(z: Any) -> Any:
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
