"""Read a problem as it was typed: the formula, its start and domain, a box, an ℓ and a rule."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from gensmooth.checking.language import meaning
from gensmooth.checking.language.meaning import Condition, Meaning, read_meaning
from gensmooth.checking.language.syntax import FUNCTIONS
from gensmooth.checking.request import CheckRequest, FormulaRequest
from gensmooth.core.arrays import Array
from gensmooth.core.errors import InputError
from gensmooth.proofs.enclosures import Tape
from gensmooth.proofs.function import Function, u
from gensmooth.symbolic.floats import over_one_denominator, stable
from gensmooth.symbolic.functions import written
from gensmooth.symbolic.graph import degree, parts

MAX_VARIABLES = 12
RULE_CONSTANTS = sp.symbols("g0 R Delta mu", nonnegative=True)
_STEPS_TAKEN = sp.Symbol("t", nonnegative=True, integer=True)
_HORIZON = sp.Symbol("T", positive=True, integer=True)
_OF_THE_NOISE = sp.symbols("sigma delta", nonnegative=True)
IN_A_STEP = [*sp.symbols("u gap", nonnegative=True), _STEPS_TAKEN, *RULE_CONSTANTS]
IN_A_BOUND = [_HORIZON, *RULE_CONSTANTS]
IN_A_NOISY_STEP = [*IN_A_STEP, *_OF_THE_NOISE, _HORIZON]
IN_A_NOISY_BOUND = [*IN_A_BOUND, *_OF_THE_NOISE]
_GREEK = {"Delta": "Δ", "mu": "μ", "sigma": "σ", "delta": "δ"}

Values = str | float | Mapping[str, Any]
"""A mapping, or text such as "x=1, y=2"."""


class Rule(NamedTuple):
    """A typed update rule: its step size, its momentum, and the bound that is claimed for it."""

    step: sp.Expr
    momentum: sp.Expr
    bound: sp.Expr | None
    is_stochastic: bool = False
    in_expectation: bool = False

    def uses(self, name: str) -> bool:
        """Return whether any part of the rule holds the symbol of this name."""
        formulas = [part for part in (self.step, self.momentum, self.bound) if part is not None]
        return any(symbol.name == name for part in formulas for symbol in part.free_symbols)


class TypedProblem(NamedTuple):
    """A function, and what the user gave with it."""

    f: Function
    box: Array | None
    claimed: sp.Expr | None
    """The claimed ℓ, as a formula in u."""
    x_star: Array | None


def read_problem(settings: FormulaRequest, named: bool = False) -> TypedProblem:
    """Read a problem, and raise a mistake in its rule too. `named` puts its name in the message."""
    try:
        f = read_function(settings.formula, settings.x0, settings.domain)
        read_rule(settings)
        box = None if settings.box is None else _read_box(settings.box, f)
        claimed = None if settings.ell is None else read_ell(settings.ell)
        x_star = None if settings.x_star is None else _read_x_star(settings.x_star, f)
    except InputError as error:
        raise InputError(f"problem {settings.name!r}: {error}" if named else str(error)) from None
    return TypedProblem(f, box, claimed, x_star)


def read_function(formula: str, x0: Values, domain: str | None = None) -> Function:
    """Read a formula and its start. Its domain is where it is defined and `domain` holds."""
    start = _pairs(x0, "x0")
    if len(start) > MAX_VARIABLES:
        raise InputError(f"x0 has {len(start)} variables; the limit is {MAX_VARIABLES}")
    symbols, (expression, conditions, _) = _read_in_variables(formula, tuple(start))
    point = np.array([_read_number(value, f"x0 for {name}") for name, value in start.items()])
    f = Function(list(symbols), list(symbols.values()), expression, [], point)
    conditions = [*conditions, *_read_inequalities(domain or "", symbols)]
    return replace(f, domain=_domain(f, conditions))


@lru_cache(maxsize=32)
def _read_in_variables(
    formula: str, names: tuple[str, ...]
) -> tuple[dict[str, sp.Symbol], Meaning]:
    """Read a formula in exactly these variables. Return their symbols too."""
    symbols = {name: sp.Symbol(f"v{i}", real=True) for i, name in enumerate(names)}
    for name in symbols:
        if name in meaning.CONSTANTS or name.lower() in FUNCTIONS:
            raise InputError(f"{name} is a constant or a function, so it cannot be a variable")
    read = read_meaning(formula, symbols, "is missing from the start x0")
    if not read.expression.free_symbols:
        raise InputError("the function is constant, so there is nothing to minimise")
    if extra := [name for name in symbols if name not in read.used]:
        raise InputError(f"x0 gives {extra[0]}, which is not a variable of the formula")
    return symbols, read


def read_ell(text: str) -> sp.Expr:
    """Read a claimed ℓ, as a formula in u."""
    unknown = "is unknown: ℓ is a formula in u, the gradient norm"
    return read_meaning(text, {"u": u}, unknown).expression


def show_ell(expression: sp.Expr) -> str:
    """Return a claimed ℓ as text."""
    return written(expression, {u: "u"})


def read_rule(claims: CheckRequest) -> Rule | None:
    """Read the typed rule, or return None if no step size is given."""
    if claims.step is None:
        return None
    momentum = "0" if claims.momentum is None else claims.momentum
    of_the_noise = _OF_THE_NOISE if claims.has_noise else ()
    # A step knows T only if the horizon is fixed.
    in_a_step = [*IN_A_STEP, *of_the_noise, *([_HORIZON] if claims.horizon else [])]
    in_a_bound = [*IN_A_BOUND, *of_the_noise]
    rule = Rule(
        _read_part_of_rule("step", claims.step, in_a_step),
        _read_part_of_rule("momentum", momentum, in_a_step),
        None if claims.bound is None else _read_part_of_rule("bound", claims.bound, in_a_bound),
    )
    if rule.uses("delta") and claims.in_expectation:
        raise InputError("the rule uses delta, but a bound in expectation has no δ")
    is_stochastic = claims.rule_is_stochastic or rule.uses("sigma") or rule.uses("delta")
    if is_stochastic and rule.uses("gap"):
        raise InputError("with noise or a horizon, a step sees only the gradient, and not the gap")
    return rule._replace(is_stochastic=is_stochastic, in_expectation=claims.in_expectation)


def _read_part_of_rule(what: str, text: str, symbols: list[sp.Symbol]) -> sp.Expr:
    names = {symbol.name: symbol for symbol in symbols}
    unknown = f"is unknown: a {what} may use {', '.join(names)} and ell( )"
    unknown += ", T only with a horizon (in attack, with sigma)" * ("T" not in names)
    unknown += ", and sigma and delta only under noise" * ("sigma" not in names)
    greek = {letter: names[name] for name, letter in _GREEK.items() if name in names}
    try:
        return read_meaning(text, names | greek, unknown, with_ell=True).expression
    except InputError as error:
        raise InputError(f"{what}: {error}") from None


def _read_number(value: Any, what: str) -> float:
    """Read a finite number, which may be a formula without variables."""
    if value is None:
        raise InputError(f"{what} has no value")
    try:
        is_text = isinstance(value, str)
        number = float(
            read_meaning(value, {}, "is not a finite number").expression if is_text else value
        )
    except (InputError, TypeError, OverflowError) as error:
        raise InputError(f"{what}: {error}") from None
    if not math.isfinite(number) or isinstance(value, bool):
        raise InputError(f"{what}: {value} is not a finite number")
    return number


def _read_x_star(values: Values, f: Function) -> Array:
    typed = _for_each_variable(values, f, "x_star")
    return np.array([_read_number(typed[name], f"x_star for {name}") for name in f.names])


def _for_each_variable(values: Values, f: Function, what: str) -> dict[str, Any]:
    """Return the value of each name, once the names are seen to be the variables of f."""
    if (typed := _pairs(values, what)).keys() != set(f.names):
        raise InputError(f"{what} must give each of {', '.join(f.names)}, and nothing else")
    return typed


def _read_box(values: Values, f: Function) -> Array:
    """Read one row (low, high) for each variable, from "x=-5:5,y=0:1", or "-5:5" for all."""
    if isinstance(values, str) and "=" not in values:
        values = dict.fromkeys(f.names, values)
    sides, rows = _for_each_variable(values, f, "box"), []
    for name, start in zip(f.names, f.x0, strict=True):
        side = sides[name]
        ends = re.split(r":|\.\.|,", side.strip().strip("[]")) if isinstance(side, str) else side
        if not isinstance(ends, list | tuple | np.ndarray) or len(ends) != 2:
            raise InputError(f"box for {name}: write LOW:HIGH, or [LOW, HIGH] in a file")
        low, high = (_read_number(end, f"box for {name}") for end in ends)
        if not low < start < high:
            raise InputError(
                f"box for {name}: the start {start:g} is not strictly inside {low:g}:{high:g}"
            )
        if not math.isfinite(high - low):
            raise InputError(f"box for {name}: its width overflows float64")
        rows.append((low, high))
    return np.array(rows)


def _pairs(values: Values, what: str) -> dict[str, Any]:
    """Return the value of each name, from a mapping or from text such as "x=1, y=2"."""
    if isinstance(values, Mapping):
        pairs: list[Sequence[Any]] = list(values.items())
    else:
        items = re.split(r"[,;\s]+(?=[^\W\d]\w*\s*=)", str(values).strip())
        pairs = [item.split("=") for item in items]
    if any(len(pair) != 2 for pair in pairs):
        raise InputError(f"{what} needs a name for each value, as in x=1,y=2 (got {values!r})")
    named = {meaning.plain(name): value for name, value in pairs}
    if len(named) < len(pairs):
        raise InputError(f"{what} gives a variable twice")
    return named


def _read_inequalities(text: str, symbols: Mapping[str, sp.Symbol]) -> list[Condition]:
    """Read the conditions of a domain such as "x > 0, 0 < y < 1"."""
    conditions = []
    for chain in filter(str.strip, re.split(r",|\band\b", text)):
        pieces = re.split(r"([<>])", chain)
        if len(pieces) < 3 or set(chain) & set("=≤≥"):
            raise InputError(f"the domain is open: write it with < and >, not as {chain.strip()!r}")
        sides = [read_meaning(side, symbols, "is not a variable") for side in pieces[::2]]
        for left, sign, right in zip(sides, pieces[1::2], sides[1:], strict=False):
            margin = (left.expression - right.expression) * (1 if sign == ">" else -1)
            conditions += [*left.conditions, *right.conditions, (margin, ">")]
    return conditions


def _domain(f: Function, conditions: list[Condition]) -> list[sp.Expr]:
    """List what is positive on the start's piece of the domain, once the start is seen inside."""
    domain, start = [], f"the start {f.show_point(f.x0)}"
    # The order of the relations decides which mistake is reported first.
    for typed, relation in sorted(dict.fromkeys(conditions), key=lambda c: ">≥≠".index(c[1])):
        expression = over_one_denominator(typed)
        if expression.is_positive:
            continue
        factors = _factors(expression)
        if relation == "≥":
            changing = meaning.sign_changing_factors(expression)
            expression = expression if changing is None else sp.Mul(*changing)
            factors = [expression] if changing is None else _factors(expression)
        factors = [factor for factor in factors if not factor.is_positive]
        whole, *signs = _signs_at_start([expression, *factors], f)
        needs = f"the domain, which needs {f.show(typed)} {'≠' if relation == '≠' else '>'} 0"
        if relation != "≠" and whole < 0:
            raise InputError(f"{start} is outside {needs}")
        if not (all(signs) and (whole or relation == "≠")):
            where = "on a pole, outside" if relation == "≠" else "outside"
            raise InputError(f"{start} is {where} {needs}, or too near its edge for float64")
        domain += [sign * factor for sign, factor in zip(signs, factors, strict=True)]
    return [condition for condition in dict.fromkeys(domain) if not condition.is_positive]


def _signs_at_start(expressions: list[sp.Expr], f: Function) -> list[int]:
    """Return 1 or −1 for each expression whose sign at x₀ is proved, and 0 for the others."""
    [low], [high] = Tape(list(map(stable, expressions)), f.symbols).at(f.x0[None])
    return [int(a > 0) - int(b < 0) for a, b in zip(low, high, strict=True)]


def _factors(expression: sp.Expr) -> list[sp.Expr]:
    """List what must keep its sign for the expression to keep away from 0, such as x for x²."""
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
