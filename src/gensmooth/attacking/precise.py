"""Code that was written for floats, made to run in mpmath.

A function is copied, and in the copy `math`, NumPy and their functions are mpmath's. So the method,
the claims and the function that are confirmed are the ones that were searched, and no rewrite.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import mpmath
import numpy as np

from gensmooth.core.arrays import Array
from gensmooth.engine.cache import mentioned
from gensmooth.engine.jit import Compiled
from gensmooth.symbolic.floats import FLOAT_FUNCTIONS

_ELEMENTARY = [
    *("sqrt", "cbrt", "log", "log1p", "log10", "floor", "ceil", "fabs", "hypot", "power"),
    *(f"{a}{f}" for a in ("", "a") for f in ("sin", "cos", "tan")),
    *("tanh", "asinh", "acosh", "atanh"),
]
_EXPONENTIAL = ["exp", "expm1", "sinh", "cosh"]
_LARGEST_EXPONENT = 1e300
"""Past this a number counts as infinite, since mpmath would run out of memory."""


class Precise:
    def __init__(self, digits: int) -> None:
        self.mp = mp = mpmath.MPContext()
        mp.dps, mp.trap_complex = digits, True
        _divide_as_floats_do(mp)
        functions = {name: getattr(mp, name) for name in _ELEMENTARY}
        functions |= {name: _bounded(mp, getattr(mp, name)) for name in _EXPONENTIAL}
        functions |= {"log2": lambda x: mp.log(x, 2), "pow": mp.power}
        functions["wrightomega"] = lambda z: mp.lambertw(functions["exp"](z)).real
        functions["logaddexp"] = lambda a, b: max(a, b) + mp.log1p(functions["exp"](-abs(a - b)))
        self._functions = {name: _on_arrays(f) for name, f in functions.items()}
        for name in ("isfinite", "isinf", "isnan"):
            self._functions[name] = _on_arrays(getattr(mp, name), bool)
        self._copies: dict[FunctionType, FunctionType] = {}

    def numbers(self, values: Any) -> Array:
        return np.frompyfunc(self.mp.mpf, 1, 1)(np.asarray(values, dtype=object))

    def as_meant(self, value: float) -> Any:
        """The simple fraction, or else the short decimal, that a float stands for: 1/3 or 0.1."""
        if not math.isfinite(value):
            return self.mp.mpf(value)
        simple = Fraction(value).limit_denominator(10**6)
        exact = simple if float(simple) == value else Fraction(repr(float(value)))
        return self.mp.mpf(exact.numerator) / exact.denominator

    def _code(self, code: CodeType) -> CodeType:
        def constant(value: Any) -> Any:
            if isinstance(value, CodeType):
                return self._code(value)
            return self.as_meant(value) if isinstance(value, float) else value

        return code.replace(co_consts=tuple(map(constant, code.co_consts)))

    def function(self, original: Any) -> Any:
        """With the helpers that it calls: those of its file or its closure, and compiled ones."""
        original = original.py_func if isinstance(original, Compiled) else original
        if original not in self._copies:
            scope, enclosed = dict(original.__globals__), original.__closure__ or ()
            cells = tuple(CellType() for _ in enclosed)
            copy = FunctionType(
                self._code(original.__code__), scope, None, original.__defaults__, cells
            )
            copy.__kwdefaults__, self._copies[original] = original.__kwdefaults__, copy
            for name, value in mentioned(original).items():
                is_near = getattr(value, "__globals__", None) is original.__globals__
                scope[name] = self._value(value, is_near)
            for cell, old in zip(cells, enclosed, strict=True):
                cell.cell_contents = self._value(old.cell_contents, True)
        return self._copies[original]

    def _value(self, value: Any, is_near: bool) -> Any:
        if value is math or value is np:
            return self._module(value)
        if isinstance(value, FunctionType):
            is_helper = is_near or value in FLOAT_FUNCTIONS.values()
            return self.function(value) if is_helper else value
        if isinstance(value, Compiled) or hasattr(value, "py_func"):
            return self.function(value.py_func)
        if isinstance(value, np.ufunc) or getattr(value, "__self__", None) is math:
            return self._functions.get(value.__name__.replace("arc", "a"), value)
        return value

    def _module(self, module: ModuleType) -> ModuleType:
        copy = ModuleType(module.__name__)
        ours = {"pi": +self.mp.pi, "e": +self.mp.e}
        ours |= {
            name: partial(getattr(np, name), dtype=object) for name in ("zeros", "ones", "empty")
        }
        vars(copy).update(ours, __getattr__=lambda name: self._value(getattr(module, name), False))
        return copy


def _on_arrays(function: Callable[..., Any], kind: type = object) -> Callable[..., Any]:
    def each(*arguments: Any) -> Any:
        if not any(isinstance(argument, np.ndarray) for argument in arguments):
            return function(*arguments)
        return np.asarray(np.frompyfunc(function, len(arguments), 1)(*arguments), kind)

    return each


def _bounded(mp: Any, function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda x: function(x if not abs(x) > _LARGEST_EXPONENT else mp.inf * x)


def _divide_as_floats_do(mp: Any) -> None:
    """x/0 is infinite or NaN, and no error. Each context has a class of numbers of its own."""
    divide, power = mp.mpf.__truediv__, mp.mpf.__pow__

    def quotient(x: Any, y: Any) -> Any:
        if isinstance(y, np.ndarray):
            return NotImplemented
        return x * mp.inf if y == 0 else divide(x, y)

    mp.mpf.__truediv__ = quotient
    mp.mpf.__rtruediv__ = lambda y, x: quotient(mp.convert(x), y)
    mp.mpf.__pow__ = lambda x, y: mp.inf if np.ndim(y) == 0 and x == 0 and y < 0 else power(x, y)
