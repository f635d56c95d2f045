"""Read a problem as it was typed: the formula, its start and domain, a box, an ℓ and a rule."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from gensmooth.checking.language.meaning import CONSTANTS, Meaning, plain, read
from gensmooth.checking.language.roots import sign_changing_factors
from gensmooth.checking.language.syntax import FUNCTIONS
from gensmooth.checking.request import Claims, OwnProblem
from gensmooth.core.arrays import Array
from gensmooth.core.errors import InputError
from gensmooth.proofs.tape import Tape
from gensmooth.symbolic.graph import degree, parts
from gensmooth.symbolic.printing import written
from gensmooth.symbolic.stable import over_one_denominator, stable

RULE_CONSTANTS = sp.symbols("g0 R Delta mu", nonnegative=True)
_STEPS_TAKEN = sp.Symbol("t", nonnegative=True, integer=True)
IN_A_STEP = [*sp.symbols("u gap", nonnegative=True), _STEPS_TAKEN, *RULE_CONSTANTS]
IN_A_BOUND = [sp.Symbol("T", positive=True, integer=True), *RULE_CONSTANTS]
_GREEK = {"Delta": "Δ", "mu": "μ"}


class Rule(NamedTuple):
    step: sp.Expr
    momentum: sp.Expr
    bound: sp.Expr | None

    def uses(self, name: str) -> bool:
        return any(s.name == name for part in self if part is not None for s in part.free_symbols)


def read_rule(claims: Claims) -> Rule | None:
    if claims.step is None:
        return None
    return Rule(
        _formula("step", claims.step, IN_A_STEP),
        _formula("momentum", "0" if claims.momentum is None else claims.momentum, IN_A_STEP),
        None if claims.bound is None else _formula("bound", claims.bound, IN_A_BOUND),
    )


def _formula(what: str, text: str, symbols: list[sp.Symbol]) -> sp.Expr:
    names = {symbol.name: symbol for symbol in symbols}
    unknown = f"is unknown: a {what} may use {', '.join(names)} and ell( )"
    greek = {letter: names[name] for name, letter in _GREEK.items()}
    try:
        return read(text, names | greek, unknown, with_ell=True).expression
    except InputError as error:
        raise InputError(f"{what}: {error}") from None


MAX_VARIABLES = 12
u = sp.Symbol("u", nonnegative=True)

Values = str | float | Mapping[str, Any]
"""A mapping, or text such as "x=1, y=2"."""


@dataclass(frozen=True)
class Function:
    """SymPy sees only the symbols v0, v1 and so on, so no name of a user's reaches any code."""

    names: list[str]
    symbols: list[sp.Symbol]
    expression: sp.Expr
    """As it was typed."""
    domain: list[sp.Expr]
    """These are positive on the domain, which is the connected piece that holds x₀."""
    x0: Array

    @cached_property
    def stable(self) -> sp.Expr:
        """The form to evaluate."""
        return stable(self.expression)

    def show(self, expression: sp.Expr) -> str:
        return written(expression, dict(zip(self.symbols, self.names, strict=True)))

    def at(self, point: Array) -> str:
        """With every digit: a witness that is rounded may no longer be one."""
        shown = (repr(float(x) + 0.0).removesuffix(".0") for x in point)
        return ", ".join(f"{name} = {x}" for name, x in zip(self.names, shown, strict=True))


def read_problem(
    s: OwnProblem, named: bool = False
) -> tuple[Function, Array | None, sp.Expr | None, Array | None]:
    """The function, the box, the claimed ℓ and x*. A slip in a typed rule is raised here too."""
    try:
        f = function(s.formula, s.x0, s.domain)
        read_rule(s)
        return (
            f,
            None if s.box is None else box(s.box, f),
            None if s.ell is None else ell(s.ell),
            None if s.x_star is None else point(s.x_star, f.names, "x_star"),
        )
    except InputError as error:
        raise InputError(f"problem {s.name!r}: {error}" if named else str(error)) from None


def function(formula: str, x0: Values, domain: str | None = None) -> Function:
    start = _pairs(x0, "x0")
    if len(start) > MAX_VARIABLES:
        raise InputError(f"x0 has {len(start)} variables; the limit is {MAX_VARIABLES}")
    symbols, f = _read_function(formula, tuple(start))
    point = np.array([constant(value, f"x0 for {name}") for name, value in start.items()])
    made = Function(list(symbols), list(symbols.values()), f.expression, [], point)
    made.domain.extend(_domain(made, [f, *_inequalities(domain or "", symbols)]))
    return made


@lru_cache(maxsize=32)
def _read_function(formula: str, names: tuple[str, ...]) -> tuple[dict[str, sp.Symbol], Meaning]:
    symbols = {name: sp.Symbol(f"v{i}", real=True) for i, name in enumerate(names)}
    for name in symbols:
        if name in CONSTANTS or name.lower() in FUNCTIONS:
            raise InputError(f"{name} is a constant or a function, so it cannot be a variable")
    f = read(formula, symbols, "is missing from the start x0")
    if not f.expression.free_symbols:
        raise InputError("the function is constant, so there is nothing to minimise")
    if extra := [name for name in symbols if name not in f.used]:
        raise InputError(f"x0 gives {extra[0]}, which is not a variable of the formula")
    return symbols, f


def constant(value: Any, what: str) -> float:
    if value is None:
        raise InputError(f"{what} has no value")
    try:
        number = (
            float(read(value, {}, "is not a finite number").expression)
            if isinstance(value, str)
            else float(value)
        )
    except (InputError, TypeError, OverflowError) as error:
        raise InputError(f"{what}: {error}") from None
    if not math.isfinite(number) or isinstance(value, bool):
        raise InputError(f"{what}: {value} is not a finite number")
    return number


def point(values: Values, names: Sequence[str], what: str) -> Array:
    given = _pairs(values, what)
    if given.keys() != set(names):
        raise InputError(f"{what} must give each of {', '.join(names)}, and nothing else")
    return np.array([constant(given[name], f"{what} for {name}") for name in names])


def box(values: Values, f: Function) -> Array:
    """One row (low, high) per variable, from "x=-5:5,y=0:1", or "-5:5" for all."""
    everywhere = isinstance(values, str) and "=" not in values
    given = dict.fromkeys(f.names, values) if everywhere else _pairs(values, "box")
    if given.keys() != set(f.names):
        raise InputError(f"box must give each of {', '.join(f.names)}, and nothing else")
    rows = []
    for name, start in zip(f.names, f.x0, strict=True):
        side: Any = given[name]
        ends = re.split(r":|\.\.|,", side.strip().strip("[]")) if isinstance(side, str) else side
        if not isinstance(ends, list | tuple | np.ndarray) or len(ends) != 2:
            raise InputError(f"box for {name}: write LOW:HIGH, or [LOW, HIGH] in a file")
        low, high = (constant(end, f"box for {name}") for end in ends)
        if not low < start < high:
            raise InputError(
                f"box for {name}: the start {start:g} is not strictly inside {low:g}:{high:g}"
            )
        if not math.isfinite(high - low):
            raise InputError(f"box for {name}: its width overflows float64")
        rows.append((low, high))
    return np.array(rows)


def ell(text: str) -> sp.Expr:
    return read(text, {"u": u}, "is unknown: ℓ is a formula in u, the gradient norm").expression


def show_ell(expression: sp.Expr) -> str:
    return written(expression, {u: "u"})


def _pairs(values: Values, what: str) -> dict[str, Any]:
    if isinstance(values, Mapping):
        pairs: list[Sequence[Any]] = list(values.items())
    else:
        items = re.split(r"[,;\s]+(?=[^\W\d]\w*\s*=)", str(values).strip())
        pairs = [item.split("=") for item in items]
    if any(len(pair) != 2 for pair in pairs):
        raise InputError(f"{what} needs a name for each value, as in x=1,y=2 (got {values!r})")
    named = {plain(name): value for name, value in pairs}
    if len(named) < len(pairs):
        raise InputError(f"{what} gives a variable twice")
    return named


def _inequalities(text: str, symbols: Mapping[str, sp.Symbol]) -> list[Meaning]:
    """From "x > 0, 0 < y < 1"."""
    meanings = []
    for chain in filter(str.strip, re.split(r",|\band\b", text)):
        pieces = re.split(r"([<>])", chain)
        if len(pieces) < 3 or set(chain) & set("=≤≥"):
            raise InputError(f"the domain is open: write it with < and >, not as {chain.strip()!r}")
        sides = [read(side, symbols, "is not a variable") for side in pieces[::2]]
        for left, sign, right in zip(sides, pieces[1::2], sides[1:], strict=False):
            margin = (left.expression - right.expression) * (1 if sign == ">" else -1)
            meanings += [left, right, Meaning(margin, [margin], [], [], set())]
    return meanings


def _domain(f: Function, meanings: list[Meaning]) -> list[sp.Expr]:
    """Of the pieces between the poles, the domain is that of the start."""
    positive = [(e, ">") for m in meanings for e in m.positive]
    nonnegative = [(e, "≥") for m in meanings for e in m.nonnegative]
    nonzero = [(e, "≠") for m in meanings for e in m.nonzero]
    conditions = []
    for typed, relation in dict.fromkeys(positive + nonnegative + nonzero):
        expression = over_one_denominator(typed)
        if expression.is_positive:
            continue
        factors = _factors(expression)
        if relation == "≥":
            changing = sign_changing_factors(expression)
            expression = expression if changing is None else sp.Mul(*changing)
            factors = [expression] if changing is None else _factors(expression)
        factors = [factor for factor in factors if not factor.is_positive]
        whole, *signs = _signs_at_start([expression, *factors], f)
        needs = f"the domain, which needs {f.show(typed)} {relation.replace('≥', '>')} 0"
        if relation != "≠" and whole < 0:
            raise InputError(f"the start {f.at(f.x0)} is outside {needs}")
        if not (all(signs) and (whole or relation == "≠")):
            where = "on a pole, outside" if relation == "≠" else "outside"
            raise InputError(
                f"the start {f.at(f.x0)} is {where} {needs}, or too near its edge for float64"
            )
        conditions += [sign * factor for sign, factor in zip(signs, factors, strict=True)]
    return [condition for condition in dict.fromkeys(conditions) if not condition.is_positive]


def _signs_at_start(expressions: list[sp.Expr], f: Function) -> list[int]:
    """1 or −1 where an enclosure proves it, and otherwise 0."""
    [low], [high] = Tape(list(map(stable, expressions)), f.symbols).at(f.x0[None])
    return [int(a > 0) - int(b < 0) for a, b in zip(low, high, strict=True)]


def _factors(expression: sp.Expr) -> list[sp.Expr]:
    """What must keep its sign for the expression to keep away from 0: x for x², which has none."""
    if expression.is_number:
        return []
    if expression.is_Mul:
        return [factor for part in expression.args for factor in _factors(part)]
    if isinstance(expression, sp.Abs) or (expression.is_Pow and expression.exp.is_number):
        return _factors(expression.args[0])
    small = len(parts([expression])) < 40 and degree(expression) <= 16
    if small and len(expression.free_symbols) == 1 and expression.is_polynomial():
        _, factors = sp.factor_list(expression, *expression.free_symbols)
        # Otherwise the typed form stays, since an expanded one has wider enclosures.
        if any(count > 1 for _, count in factors) or all(degree(p) == 1 for p, _ in factors):
            return [factor for factor, _ in factors if not factor.is_number]
    return [expression]
