"""From SymPy expressions to compiled functions. No name from a formula reaches the source."""

import math
from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any

import numpy as np
import sympy as sp
from sympy.printing.pycode import PythonCodePrinter

from gensmooth.engine.cache import GENERATED
from gensmooth.engine.jit import inlined, scratch, whole_power
from gensmooth.problems import elementary
from gensmooth.symbolic.floats import FLOAT_FUNCTIONS, float_literal
from gensmooth.symbolic.graph import named_parts, substituted

_VECTOR_WIDTH = 4


class Kernels:
    """The three kernels of an `Objective`. Each compiles when a method first calls it."""

    def __init__(
        self,
        f: sp.Expr,
        variables: Sequence[sp.Symbol],
        parameters: Sequence[sp.Symbol],
        domain: Sequence[sp.Expr],
    ) -> None:
        self._f, self._variables = f, variables
        self._parameters = {symbol: f"p[{i}]" for i, symbol in enumerate(parameters)}
        self._ladder = None if domain else as_ladder(f, variables)
        self._conditions = {f"condition{k}": positive for k, positive in enumerate(domain)}

    def value(self) -> Any:
        if self._ladder is None:
            return _compile("x, p", self._assign_inside({"f": self._f}, "x[{}]"), "f", math)
        # Summing in a loop of its own lets the first loop vectorise without reordering the sum.
        rung, weights = self._ladder
        lines = [
            *self._over_rungs(rung),
            "f = 0.0",
            *_loop(f"i in range({len(weights)})", ["f += terms[i]"]),
        ]
        return _compile("x, p", lines, "f", elementary, weights)

    def gradient(self, partials: Sequence[sp.Expr]) -> Any:
        if self._ladder is None:
            targets = {f"g[{i}]": partial for i, partial in enumerate(partials)}
            return _compile("x, p, g", self._assign_inside(targets, "x[{}]"), "", math)
        weights = self._ladder[1]
        # g might overlap x, for all that the compiler knows, so a loop into it would stay scalar.
        copy = _loop(f"i in range({len(weights)})", ["g[i] = terms[i]"])
        return _compile("x, p, g", [*self._over_rungs(partials[0]), *copy], "", elementary, weights)

    def lane_gradient(self, partials: Sequence[sp.Expr]) -> Any:
        targets = {f"g[{i}, lane]": partial for i, partial in enumerate(partials)}
        lines = _loop("lane in range(x.shape[1])", self._assign_inside(targets, "x[{}, lane]"))
        return _compile("x, p, g", lines, "", elementary)

    def _over_rungs(self, first: sp.Expr) -> list[str]:
        places = {self._variables[0]: "x[i]", **self._parameters}
        body = [*_statements({"rung": first}, places), "terms[i] = weights[i] * rung"]
        # Given a constant length, the compiler unrolls a short loop before it can vectorise it.
        loop = _loop(f"i in range(min(len(x), {len(self._variables)}))", body)
        return ["terms = scratch(size)", *loop]

    def _assign_inside(self, targets: dict[str, sp.Expr], place: str) -> list[str]:
        """Outside the domain the first target is NaN, even if the formula is finite there."""
        first = next(iter(targets))
        guards = [f"{first} = {first} if {name} > 0 else math.nan" for name in self._conditions]
        return [*self._assign(targets | self._conditions, place), *guards]

    def _assign(self, targets: Mapping[str, sp.Expr], place: str) -> list[str]:
        places = {symbol: place.format(i) for i, symbol in enumerate(self._variables)}
        return _statements(targets, places | self._parameters)


def as_ladder(f: sp.Expr, variables: Sequence[sp.Symbol]) -> tuple[sp.Expr, list[float]] | None:
    """φ(x₀) and the weights, if f = Σ wᵢφ(xᵢ) over enough variables to fill a vector."""
    if len(variables) < _VECTOR_WIDTH:
        return None
    parts = dict.fromkeys(variables, sp.S.Zero)
    for term in sp.Add.make_args(f):
        used = term.free_symbols & parts.keys()
        if len(used) != 1:
            return None
        [variable] = used
        parts[variable] += term.xreplace({variable: variables[0]})
    sizes, shapes = zip(*(part.primitive() for part in parts.values()), strict=True)
    if len(set(shapes)) > 1:
        return None
    return parts[variables[0]], [float(size / sizes[0]) for size in sizes]


class _Printer(PythonCodePrinter):  # type: ignore[misc]
    """Prints float64 arithmetic without the calls to pow that would keep a loop scalar."""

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


def _statements(targets: Mapping[str, sp.Expr], places: Mapping[sp.Symbol, str]) -> list[str]:
    names = {symbol: sp.Symbol(f"a{i}", real=True) for i, symbol in enumerate(places)}
    results = [substituted(result, names) for result in targets.values()]
    shared, results = named_parts(results)
    assignments = [*shared, *zip(targets, results, strict=True)]
    printer = _Printer({"user_functions": {name: name for name in FLOAT_FUNCTIONS}})
    return [
        *(f"{names[symbol]} = {place}" for symbol, place in places.items()),
        *(f"{name} = {printer.doprint(value)}" for name, value in assignments),
    ]


def _loop(head: str, body: list[str]) -> list[str]:
    return [f"for {head}:", *(f"    {line}" for line in body)]


def _compile(
    arguments: str,
    lines: list[str],
    result: str,
    library: ModuleType,
    weights: Sequence[float] = (),
) -> Any:
    """The C library's exp is the faster one at a single point, and ours inside a loop."""
    scope: dict[str, Any] = {"math": math, "library": library, "weights": np.array(weights)}
    scope |= {"scratch": scratch, "size": (0,) * len(weights), "whole_power": whole_power}
    scope |= FLOAT_FUNCTIONS
    source = "\n    ".join([f"def kernel({arguments}):", *lines, f"return {result}"])
    exec(compile(source, GENERATED, "exec"), scope)
    return inlined(scope["kernel"])
