"""Long formulas as a table of operations, which one small compiled loop works through.

A step takes a few times longer than in a kernel of its own, but such a kernel would take a minute
to compile.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import sympy as sp

from gensmooth.core.arrays import Array
from gensmooth.engine.cache import GENERATED
from gensmooth.engine.jit import allocating, compiled
from gensmooth.symbolic.floats import FLOAT_FUNCTIONS
from gensmooth.symbolic.graph import parts

_LIBRARY = [
    "exp",
    "log",
    *(f"{a}{f}{h}" for a in ("", "a") for h in ("", "h") for f in ("sin", "cos", "tan")),
]
# Each operation, as code in its arguments a and b. The commonest come first.
_OPERATIONS = {
    "Mul": "a * b",
    "Add": "a + b",
    "divide": "a / b",
    "Pow": "a**b",
    "Abs": "abs(a)",
    "sign": "np.sign(a)",
    **{name: f"math.{name}(a)" for name in _LIBRARY},
    **{name: f"{name}(a, b)" for name in ("maximum", "minimum", "log_add_exp")},
    **{name: f"{name}(a)" for name in ("expm1", "log1p", "sigmoid", "sigmoid_slope", "log_cosh")},
}


class Interpreted:
    """The three kernels of an `Objective`, like `Kernels`."""

    def __init__(
        self,
        f: sp.Expr,
        variables: Sequence[sp.Symbol],
        parameters: Sequence[sp.Symbol],
        domain: Sequence[sp.Expr],
    ) -> None:
        self._f, self._symbols, self._domain = f, [*variables, *parameters], domain

    def value(self) -> Any:
        fill = self.gradient([self._f])

        def kernel(x: Array, p: Array) -> float:
            result = np.empty(1)
            fill(x, p, result)
            return result[0]

        return allocating(kernel)

    def gradient(self, partials: Sequence[sp.Expr]) -> Any:
        table, constants, outputs = _table([*partials, *self._domain], self._symbols)
        work_through, count = _loop(), len(partials)

        def kernel(x: Array, p: Array, g: Array) -> None:
            values = constants.copy()
            for i in range(len(x) + len(p)):
                values[i] = x[i] if i < len(x) else p[i - len(x)]
            work_through(table, values)
            for i in range(len(outputs)):
                if i < count:
                    g[i] = values[outputs[i]]
                elif not values[outputs[i]] > 0:
                    g[0] = math.nan

        return allocating(kernel)

    def lane_gradient(self, partials: Sequence[sp.Expr]) -> Any:
        fill = self.gradient(partials)

        def kernel(x: Array, p: Array, g: Array) -> None:
            for lane in range(x.shape[1]):
                fill(x[:, lane], p, g[:, lane])

        return allocating(kernel)


def _table(expressions: list[sp.Expr], symbols: list[sp.Symbol]) -> tuple[Array, Array, Array]:
    """Rows of (operation, a, b, result) that index one vector, its constants, and the outputs."""
    places = {e: k for k, e in enumerate([*symbols, sp.S.One])}
    values, rows = [0.0] * len(symbols) + [1.0], []

    def operation(name: str, a: int, b: int) -> int:
        rows.append((list(_OPERATIONS).index(name), a, b, len(values)))
        values.append(0.0)
        return len(values) - 1

    for e in (e for e in parts(expressions) if e not in places):
        if e.is_Atom:
            places[e] = len(values)
            values.append(float(e))
            continue
        first, *others = (places[argument] for argument in e.args)
        if e.is_Pow and e.exp == -1:
            first = operation("divide", places[sp.S.One], first)
        elif e.is_Pow and e.exp == 2:
            first = operation("Mul", first, first)
        else:
            for second in others or [first]:
                first = operation(e.func.__name__, first, second)
        places[e] = first
    table = np.array(rows, dtype=np.uint32).reshape(-1, 4)
    return table, np.array(values), np.array([places[e] for e in expressions])


@cache
def _loop() -> Callable[[Array, Array], None]:
    lines = [
        "def loop(table, values):",
        "    for k in range(len(table)):",
        "        operation, a, b = table[k, 0], values[table[k, 1]], values[table[k, 2]]",
        *(
            f"        {'elif' if k else 'if'} operation == {k}: values[table[k, 3]] = {code}"
            for k, code in enumerate(_OPERATIONS.values())
        ),
    ]
    scope: dict[str, Any] = {"math": math, "np": np, **FLOAT_FUNCTIONS}
    exec(compile("\n".join(lines), GENERATED, "exec"), scope)
    return compiled(scope["loop"])
