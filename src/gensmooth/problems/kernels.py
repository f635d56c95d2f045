"""From SymPy expressions to the compiled functions that a method calls.

A kernel is one of the three functions of an `Objective`: f, ∇f, and ∇f at many points at once. A
short formula becomes source code, which no name of a user's reaches. A long one becomes a table of
operations, which one small loop works through. A step then takes a few times longer, but the source
would take a minute to compile.

A weighted sum Σ wᵢφ(xᵢ) is short however many variables it has, since it compiles to a loop over φ.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from types import ModuleType
from typing import Any

import numpy as np
import sympy as sp
from sympy.printing.pycode import PythonCodePrinter

from gensmooth.core.arrays import Array
from gensmooth.engine.jit import GENERATED, allocating, compiled, inlined
from gensmooth.engine.numba_internals import scratch, whole_power
from gensmooth.problems import elementary
from gensmooth.symbolic.floats import FLOAT_FUNCTIONS, float_literal
from gensmooth.symbolic.graph import named_parts, parts, substituted

_VECTOR_WIDTH = 4
"""The floats in a vector register. A loop over fewer variables would gain nothing."""


@dataclass
class _Expressions:
    """What kernels are made from. Each kernel compiles when a method first calls it."""

    f: sp.Expr
    partials: Sequence[sp.Expr]
    variables: Sequence[sp.Symbol]
    parameters: Sequence[sp.Symbol]
    domain: Sequence[sp.Expr]


class SourceKernels(_Expressions):
    """The kernels of a short formula, as generated source code."""

    def value(self) -> Any:
        """Return the kernel (x, p) → f(x)."""
        if self._weighted_sum is None:
            return _compile("x, p", self._assign({"f": self.f}, "x[{}]"), "f", math)
        # Summing in a loop of its own lets the first loop vectorise without reordering the sum.
        phi, weights = self._weighted_sum
        total = _loop(f"i in range({len(weights)})", ["f += terms[i]"])
        return _compile("x, p", [*self._terms(phi), "f = 0.0", *total], "f", elementary, weights)

    def gradient(self) -> Any:
        """Return the kernel (x, p, g) that writes ∇f(x) into g."""
        if self._weighted_sum is None:
            targets = {f"g[{i}]": partial for i, partial in enumerate(self.partials)}
            return _compile("x, p, g", self._assign(targets, "x[{}]"), "", math)
        _, weights = self._weighted_sum
        # g might overlap x, for all that the compiler knows, so a loop into it would stay scalar.
        copy = _loop(f"i in range({len(weights)})", ["g[i] = terms[i]"])
        return _compile("x, p, g", [*self._terms(self.partials[0]), *copy], "", elementary, weights)

    def lane_gradient(self) -> Any:
        """Return the kernel (x, p, g) that writes ∇f of each column of x into that of g."""
        targets = {f"g[{i}, lane]": partial for i, partial in enumerate(self.partials)}
        lines = _loop("lane in range(x.shape[1])", self._assign(targets, "x[{}, lane]"))
        return _compile("x, p, g", lines, "", elementary)

    @cached_property
    def _weighted_sum(self) -> tuple[sp.Expr, list[float]] | None:
        return None if self.domain else as_weighted_sum(self.f, self.variables)

    def _terms(self, phi: sp.Expr) -> list[str]:
        """Return the lines that set terms[i] to wᵢφ(xᵢ), given φ in the first variable."""
        body = self._statements({"phi": phi}, {self.variables[0]: "x[i]"})
        # Given a constant length, the compiler unrolls a short loop before it can vectorise it.
        head = f"i in range(min(len(x), {len(self.variables)}))"
        return ["terms = scratch(size)", *_loop(head, [*body, "terms[i] = weights[i] * phi"])]

    def _assign(self, targets: dict[str, sp.Expr], place: str) -> list[str]:
        """Return the lines that set the targets, the first of them to NaN outside the domain."""
        first = next(iter(targets))
        conditions = {f"condition{k}": positive for k, positive in enumerate(self.domain)}
        guards = [f"{first} = {first} if {name} > 0 else math.nan" for name in conditions]
        places = {symbol: place.format(i) for i, symbol in enumerate(self.variables)}
        return [*self._statements(targets | conditions, places), *guards]

    def _statements(self, targets: dict[str, sp.Expr], places: dict[sp.Symbol, str]) -> list[str]:
        """Return the lines that read the variables from their places, and compute the targets."""
        places = places | {symbol: f"p[{i}]" for i, symbol in enumerate(self.parameters)}
        names = {symbol: sp.Symbol(f"a{i}", real=True) for i, symbol in enumerate(places)}
        shared, results = named_parts([substituted(e, names) for e in targets.values()])
        assignments = [*shared, *zip(targets, results, strict=True)]
        printer = _Printer({"user_functions": {name: name for name in FLOAT_FUNCTIONS}})
        lines = [f"{names[symbol]} = {place}" for symbol, place in places.items()]
        return lines + [f"{name} = {printer.doprint(value)}" for name, value in assignments]


def as_weighted_sum(
    f: sp.Expr, variables: Sequence[sp.Symbol]
) -> tuple[sp.Expr, list[float]] | None:
    """Return φ in the first variable, and the weights, if f = Σ wᵢφ(xᵢ) in enough variables."""
    if len(variables) < _VECTOR_WIDTH:
        return None
    sums = dict.fromkeys(variables, sp.S.Zero)
    for term in sp.Add.make_args(f):
        used = term.free_symbols & sums.keys()
        if len(used) != 1:
            return None
        [variable] = used
        sums[variable] += term.xreplace({variable: variables[0]})
    sizes, shapes = zip(*(part.primitive() for part in sums.values()), strict=True)
    if len(set(shapes)) > 1:
        return None
    return sums[variables[0]], [float(size / sizes[0]) for size in sizes]


class _Printer(PythonCodePrinter):  # type: ignore[misc]
    """A printer of float64 arithmetic, without the calls to pow that keep a loop scalar."""

    def _print_Rational(self, number: sp.Rational) -> str:
        return float_literal(number)

    _print_Integer = _print_Half = _print_Float = _print_Rational

    def _print_Pow(self, power: sp.Pow, rational: bool = False) -> str:
        base, exponent = f"({self._print(power.base)})", power.exp
        if not (exponent.is_Rational and exponent.q <= 2):
            return f"({base}**({self._print(exponent)}))"
        whole, half = divmod(abs(2 * exponent), 2)
        factors = {f"whole_power({base}, {whole})": whole, f"math.sqrt{base}": half}
        product = "*".join(factor for factor, needed in factors.items() if needed)
        return f"(1/({product}))" if exponent < 0 else f"({product})"

    def _print_sign(self, sign: sp.sign) -> str:
        argument = self._print(sign.args[0])
        return f"(math.copysign(1.0, {argument}) if {argument} != 0 else 0.0)"

    def _print_exp(self, call: sp.Function) -> str:
        return f"library.{call.func.__name__}({self._print(call.args[0])})"

    _print_sinh = _print_cosh = _print_exp


def _loop(head: str, body: list[str]) -> list[str]:
    return [f"for {head}:", *(f"    {line}" for line in body)]


def _compile(
    arguments: str,
    lines: list[str],
    result: str,
    library: ModuleType,
    weights: Sequence[float] = (),
) -> Any:
    """Return the kernel with this body, which takes exp, sinh and cosh from `library`.

    The C library's are the faster ones at a single point, and ours inside a loop.
    """
    scope: dict[str, Any] = {"library": library, "weights": np.array(weights)}
    scope |= {"scratch": scratch, "size": (0,) * len(weights), "whole_power": whole_power}
    return inlined(_defined(arguments, [*lines, f"return {result}"], scope))


def _defined(arguments: str, lines: list[str], scope: dict[str, Any]) -> Any:
    """Return the Python function with this body. It sees `scope`, math and our functions."""
    scope = scope | {"math": math, **FLOAT_FUNCTIONS}
    exec(compile("\n    ".join([f"def kernel({arguments}):", *lines]), GENERATED, "exec"), scope)
    return scope["kernel"]


_ANGULAR = [f"{a}{f}{h}" for a in ("", "a") for h in ("", "h") for f in ("sin", "cos", "tan")]
_BINARY = ("maximum", "minimum", "log_add_exp")
# Each operation, as code in its arguments a and b. The commonest come first.
_OPERATIONS = {
    "Mul": "a * b",
    "Add": "a + b",
    "divide": "a / b",
    "Pow": "a**b",
    "Abs": "abs(a)",
    "sign": "np.sign(a)",
    **{name: f"math.{name}(a)" for name in ("exp", "log", *_ANGULAR)},
    **{name: f"{name}(a, b)" if name in _BINARY else f"{name}(a)" for name in FLOAT_FUNCTIONS},
}


class InterpretedKernels(_Expressions):
    """The kernels of a long formula, which work through a table of operations."""

    def value(self) -> Any:
        """Return the kernel (x, p) → f(x)."""
        fill = self._writing([self.f])

        def kernel(x: Array, p: Array) -> float:
            result = np.empty(1)
            fill(x, p, result)
            return result[0]

        return allocating(kernel)

    def gradient(self) -> Any:
        """Return the kernel (x, p, g) that writes ∇f(x) into g."""
        return self._writing(self.partials)

    def lane_gradient(self) -> Any:
        """Return the kernel (x, p, g) that writes ∇f of each column of x into that of g."""
        fill = self.gradient()

        def kernel(x: Array, p: Array, g: Array) -> None:
            for lane in range(x.shape[1]):
                fill(x[:, lane], p, g[:, lane])

        return allocating(kernel)

    def _writing(self, entries: Sequence[sp.Expr]) -> Any:
        """Return the kernel that writes the entries into g, the first as NaN outside the domain."""
        symbols = [*self.variables, *self.parameters]
        table, constants, outputs = _table([*entries, *self.domain], symbols)
        work_through, count = _interpreter(), len(entries)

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


def _table(expressions: list[sp.Expr], symbols: list[sp.Symbol]) -> tuple[Array, Array, Array]:
    """Return the table, the vector of values with its constants set, and the expressions' places.

    Each row of the table is (operation, a, b, result), and the last three are places in the vector.
    """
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
def _interpreter() -> Callable[[Array, Array], None]:
    """Return the compiled loop that applies each row of a table to the vector of values."""
    body = ["operation, a, b = table[k, 0], values[table[k, 1]], values[table[k, 2]]"]
    for k, code in enumerate(_OPERATIONS.values()):
        body.append(f"{'elif' if k else 'if'} operation == {k}: values[table[k, 3]] = {code}")
    return compiled(_defined("table, values", _loop("k in range(len(table))", body), {"np": np}))
