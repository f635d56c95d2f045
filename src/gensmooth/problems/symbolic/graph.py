"""Walks that visit each distinct part of an expression once.

A derivative repeats its parts many times over. SymPy's own walks visit every repeat, and so can
take minutes on the Hessian of a formula that fits on a line.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache

import sympy as sp

# `sp.cse` also shares parts of sums and products, but its time is quadratic in their number.
_FEW_PARTS = 400
# Python cannot compile a sum of thousands of terms.
_LONGEST_LINE = 100
_HIGHEST_DEGREE = 200

Assignments = list[tuple[sp.Symbol, sp.Expr]]


def parts(expressions: Iterable[sp.Expr]) -> list[sp.Expr]:
    """Every distinct part, each after the parts that it is made of."""
    found: dict[sp.Expr, None] = {}

    def visit(e: sp.Expr) -> None:
        if e not in found:
            for argument in e.args:
                visit(argument)
            found[e] = None

    for expression in expressions:
        visit(expression)
    return list(found)


def rebuilt(expression: sp.Expr, change: Callable[[sp.Expr], sp.Expr]) -> sp.Expr:
    """With `change` applied to every part, from the innermost outwards."""

    @cache
    def visit(e: sp.Expr) -> sp.Expr:
        arguments = tuple(map(visit, e.args))
        return change(e if arguments == e.args else e.func(*arguments))

    return visit(expression)


def substituted(expression: sp.Expr, replacements: Mapping[sp.Expr, sp.Expr]) -> sp.Expr:
    """SymPy's `xreplace`: the outermost match wins."""

    @cache
    def visit(e: sp.Expr) -> sp.Expr:
        if e in replacements:
            return replacements[e]
        arguments = tuple(map(visit, e.args))
        return e if arguments == e.args else e.func(*arguments)

    return visit(expression)


def degree(expression: sp.Expr) -> float:
    """The degree that it would have as a polynomial, with every function left out."""
    degrees: dict[sp.Expr, float] = {}
    for e in parts([expression]):
        inner = [degrees[argument] for argument in e.args]
        if e.is_Pow:
            degrees[e] = inner[0] * abs(float(e.exp)) if e.exp.is_number else math.inf
        else:
            degrees[e] = sum(inner) if e.is_Mul else max(inner, default=float(e.is_Symbol))
    return degrees[expression]


def at_point(
    expression: sp.Expr, symbols: Sequence[sp.Symbol], point: Sequence[sp.Expr]
) -> sp.Expr | None:
    """The exact value, or None if its digits could outgrow the time for them."""
    if degree(expression) > _HIGHEST_DEGREE:
        return None
    return substituted(expression, dict(zip(symbols, point, strict=True)))


def named_parts(expressions: Sequence[sp.Expr]) -> tuple[Assignments, list[sp.Expr]]:
    """Assignments for what the expressions share, and the expressions in terms of those."""
    every, names = parts(expressions), sp.numbered_symbols("c", real=True)
    if any(isinstance(e, sp.Piecewise) for e in every):
        # Hoisting out of a Piecewise would evaluate every branch.
        return [], list(expressions)
    if len(every) <= _FEW_PARTS:
        return sp.cse(expressions, names)
    uses = Counter(argument for e in every for argument in e.args) + Counter(expressions)
    assignments: Assignments = []
    short: dict[sp.Expr, sp.Expr] = {}

    def named(e: sp.Expr) -> sp.Symbol:
        assignments.append((next(names), e))
        return assignments[-1][0]

    for e in every:
        arguments = [short[argument] for argument in e.args]
        while len(arguments) > _LONGEST_LINE:
            arguments[:_LONGEST_LINE] = [named(e.func(*arguments[:_LONGEST_LINE], evaluate=False))]
        short[e] = e.func(*arguments, evaluate=False) if arguments else e
        if arguments and (uses[e] > 1 or not e.is_Mul):
            short[e] = named(short[e])
    return assignments, [short[e] for e in expressions]
