"""Expressions as graphs: walks and derivatives that visit each distinct part once.

A part is a subexpression. A derivative repeats its parts many times over. SymPy's own walks visit
every repeat, and so can take minutes on the Hessian of a formula that fits on a line.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import TypeVar

import sympy as sp

from gensmooth.symbolic.functions import Abs, in_turn, sign

# `sp.cse` also shares parts of sums and products, but its time is quadratic in their number.
_FEW_PARTS = 400
# Python cannot compile a sum of thousands of terms.
_LONGEST_LINE = 100
# The product rule gives n² factors for n, so a longer product is cut in two first.
_LONGEST_PRODUCT = 4
_HIGHEST_DEGREE = 200

Value = TypeVar("Value")
Assignments = list[tuple[sp.Symbol, sp.Expr]]


def parts(expressions: Iterable[sp.Expr]) -> list[sp.Expr]:
    """List every distinct part of the expressions, each after the parts that it is made of."""
    visited: dict[sp.Expr, None] = {}

    def visit(e: sp.Expr) -> None:
        if e not in visited:
            for argument in e.args:
                visit(argument)
            visited[e] = None

    for expression in expressions:
        visit(expression)
    return list(visited)


def folded(expression: sp.Expr, combine: Callable[[sp.Expr, list[Value]], Value]) -> Value:
    """Return `combine(expression, the values of its arguments)`, working from the innermost out."""
    values: dict[sp.Expr, Value] = {}
    for e in parts([expression]):
        values[e] = combine(e, [values[argument] for argument in e.args])
    return values[expression]


def rebuilt(expression: sp.Expr, change: Callable[[sp.Expr], sp.Expr]) -> sp.Expr:
    """Return the expression with `change` applied to every part, from the innermost out."""
    return folded(expression, lambda e, arguments: change(_with_arguments(e, arguments)))


def _with_arguments(e: sp.Expr, arguments: list[sp.Expr]) -> sp.Expr:
    return e if tuple(arguments) == e.args else e.func(*arguments)


def substituted(expression: sp.Expr, replacements: Mapping[sp.Expr, sp.Expr]) -> sp.Expr:
    """Return the expression with parts replaced. As in `xreplace`, the outermost match wins."""

    @cache
    def visit(e: sp.Expr) -> sp.Expr:
        return replacements[e] if e in replacements else _with_arguments(e, [*map(visit, e.args)])

    return visit(expression)


def degree(expression: sp.Expr) -> float:
    """Return the degree that it would have as a polynomial, with every function left out."""

    def combine(e: sp.Expr, inner: list[float]) -> float:
        if e.is_Pow:
            return inner[0] * abs(float(e.exp)) if e.exp.is_number else math.inf
        return sum(inner) if e.is_Mul else max(inner, default=float(e.is_Symbol))

    return folded(expression, combine)


def is_polynomial(expression: sp.Expr) -> bool:
    """Return whether it is made of numbers and symbols by sums, products and whole powers."""
    others = (e for e in parts([expression]) if not (e.is_number or e.is_Symbol))
    return all(e.is_Add or e.is_Mul or is_whole_power(e) for e in others)


def is_whole_power(e: sp.Expr) -> bool:
    """Return whether e is a power whose exponent is a positive integer."""
    return bool(e.is_Pow and e.exp.is_Integer and e.exp > 0)


def at_point(
    expression: sp.Expr, symbols: Sequence[sp.Symbol], point: Sequence[sp.Expr]
) -> sp.Expr | None:
    """Return the exact value at a point, or None if its digits could outgrow the time for them."""
    if degree(expression) > _HIGHEST_DEGREE:
        return None
    return substituted(expression, dict(zip(symbols, point, strict=True)))


def named_parts(expressions: Sequence[sp.Expr]) -> tuple[Assignments, tuple[sp.Expr, ...]]:
    """Return assignments for what the expressions share, and the expressions in terms of those."""
    every, names = parts(expressions), sp.numbered_symbols("c", real=True)
    if any(isinstance(e, sp.Piecewise | in_turn) for e in every):
        # Hoisting out of a Piecewise or a list would evaluate every branch.
        return [], tuple(expressions)
    if len(every) <= _FEW_PARTS:
        shared, results = sp.cse(expressions, names)
        return shared, tuple(results)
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
    return assignments, tuple(short[e] for e in expressions)


class TooLargeError(Exception):
    """The derivatives of a formula outgrow the work that is allowed for them."""


class Derivatives:
    """A differentiator that works on each distinct part once, and remembers the result."""

    def __init__(self, work: float = math.inf) -> None:
        """Allow `work` terms and factors to be written, before `TooLargeError` is raised."""
        self._work = work
        self._known: dict[tuple[sp.Expr, sp.Expr], sp.Expr] = {}

    def of(self, e: sp.Expr, x: sp.Expr) -> sp.Expr:
        """Return ∂e/∂x, where x is a symbol or any other part of e."""
        if (slope := self._known.get((e, x))) is None:
            slope = self._known[e, x] = sp.S.One if e == x else self._rule(e, x)
        return slope

    def _rule(self, e: sp.Expr, x: sp.Expr) -> sp.Expr:
        if isinstance(e, sp.Piecewise):
            return sp.Piecewise(*((self.of(piece, x), where) for piece, where in e.args))
        slopes = (self.of(part, x) for part in e.args)
        inner = {k: slope for k, slope in enumerate(slopes) if slope is not sp.S.Zero}
        if not inner or isinstance(e, sp.sign):
            return sp.S.Zero
        if e.is_Add:
            return self._sum(list(inner.values()))
        if e.is_Mul:
            return self._product_rule(e.args, inner)
        # log(a/b) becomes log a − log b where both are positive, which has a shorter derivative.
        if isinstance(e, sp.log) and (split := e._eval_expand_log(deep=False)) != e:
            return self.of(split, x)
        return self._sum([self._product(*_outer(e, k), slope) for k, slope in inner.items()])

    def _product_rule(self, factors: tuple[sp.Expr, ...], slopes: dict[int, sp.Expr]) -> sp.Expr:
        if len(slopes) <= _LONGEST_PRODUCT:
            return self._sum(
                [self._product(*factors[:k], s, *factors[k + 1 :]) for k, s in slopes.items()]
            )
        cut = list(slopes)[len(slopes) // 2]
        left = self._product_rule(factors[:cut], {k: s for k, s in slopes.items() if k < cut})
        right = self._product_rule(
            factors[cut:], {k - cut: s for k, s in slopes.items() if k >= cut}
        )
        terms = [self._product(left, *factors[cut:]), self._product(*factors[:cut], right)]
        return self._sum(terms)

    def _sum(self, terms: list[sp.Expr]) -> sp.Expr:
        return self._counted(sp.Add(*terms))

    def _product(self, *factors: sp.Expr) -> sp.Expr:
        return self._counted(_absorb_signs(sp.Mul(*factors)))

    def _counted(self, e: sp.Expr) -> sp.Expr:
        self._work -= len(e.args)
        if self._work < 0:
            raise TooLargeError
        return e


def _outer(e: sp.Expr, k: int) -> list[sp.Expr]:
    """Return the factors of the derivative of a power or a function in its argument k."""
    if e.is_Pow:
        return [e, sp.log(e.base)] if k else [e.exp, e.base ** (e.exp - 1)]
    return [sign(e.args[0]) if isinstance(e, sp.Abs) else e.fdiff(k + 1)]


def _absorb_signs(product: sp.Expr) -> sp.Expr:
    """Simplify a product by sign(u)² = 1, u·sign(u) = |u| and |u|·sign(u) = u.

    The result is cheaper, and continuous as it is written.
    """
    factors = sp.Mul.make_args(product)
    signs = [base for base, _ in map(_as_power, factors) if isinstance(base, sp.sign)]
    if not signs:
        return product
    powers = dict(map(_as_power, factors))
    for sign_of_u in signs:
        powers[sign_of_u] %= 2
        u = sign_of_u.args[0]
        for old, new in ((u, Abs(u)), (Abs(u), u)):
            if powers[sign_of_u] and (powers.get(old, 0) - sp.S.One).is_nonnegative:
                powers |= {sign_of_u: 0, old: powers[old] - 1, new: powers.get(new, 0) + 1}
    return sp.Mul(*(base**exponent for base, exponent in powers.items()))


def _as_power(factor: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    return factor.args if factor.is_Pow else (factor, sp.S.One)
