"""From a syntax tree to a SymPy expression and its domain, within the stated limits."""

import math
import re
import unicodedata
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

import sympy as sp
from lark import Token, Tree

from gensmooth.checking.language.roots import never_negative, with_squares
from gensmooth.checking.language.syntax import (
    ELL,
    EXTREMES,
    FUNCTIONS,
    MAX_DEPTH,
    MistakeError,
    parse,
)
from gensmooth.symbolic.functions import Abs, maximum, minimum
from gensmooth.symbolic.graph import rebuilt

MAX_EXPONENT = 1000
MAX_DIGITS = 1000
CONSTANTS = {"pi": sp.pi, "π": sp.pi, "e": sp.E}
ell_of = sp.Function("ell", positive=True)

_INDEX = re.compile(r"[({]\s*([0-9]+)\s*[)}]")
_RECIPROCALS = {"sec": "cos", "csc": "sin", "cot": "sin", "sech": "cosh", "csch": "sinh"}
# What must be positive, and what at least 0, for f(u) to be defined.
_Conditions = dict[str, Callable[[sp.Expr], list[sp.Expr]]]
_POSITIVE: _Conditions = {
    **dict.fromkeys(["log", "log2", "log10"], lambda u: [u]),
    "atanh": lambda u: [1 - u, 1 + u],
}
_NONNEGATIVE: _Conditions = {
    **dict.fromkeys(["asin", "acos"], lambda u: [1 - u, 1 + u]),
    "acosh": lambda u: [u - 1],
}


class Meaning(NamedTuple):
    expression: sp.Expr
    positive: list[sp.Expr]
    """What must be positive. It is taken from the text, since SymPy turns exp(log x) into x."""
    nonnegative: list[sp.Expr]
    nonzero: list[sp.Expr]
    used: set[str]


def plain(name: str) -> str:
    """x₁ is x1."""
    return unicodedata.normalize("NFKC", name.strip())


def read(
    text: str, symbols: Mapping[str, sp.Symbol], unknown: str, with_ell: bool = False
) -> Meaning:
    """`unknown` ends the message for a name that is not in `symbols`."""
    try:
        reader = _Reader(text, symbols, unknown)
        expression = reader.visit(parse(text, with_ell))
    except MistakeError as mistake:
        raise mistake.shown_in(text) from None
    kinds = (reader.positive, reader.nonnegative, reader.nonzero)
    positive, nonnegative, nonzero = (list(map(_basic, kind)) for kind in kinds)
    return Meaning(_basic(expression), positive, nonnegative, nonzero, reader.used)


def _basic(expression: sp.Expr) -> sp.Expr:
    """Without the cot that SymPy makes of tan(π/2 − x)."""

    def quotient(e: sp.Expr) -> sp.Expr:
        return sp.cos(*e.args) / sp.sin(*e.args) if isinstance(e, sp.cot) else e

    return rebuilt(expression, quotient)


class _Reader:
    def __init__(self, text: str, symbols: Mapping[str, sp.Symbol], unknown: str) -> None:
        self._text, self._symbols, self._unknown, self._depth = text, symbols, unknown, 0
        self.positive: list[sp.Expr] = []
        self.nonnegative: list[sp.Expr] = []
        self.nonzero: list[sp.Expr] = []
        self.used: set[str] = set()

    def visit(self, node: Any) -> sp.Expr:
        nests = node.data in ("group", "call", "extreme", "absolute", "power", "root", "sign")
        self._depth += nests
        if self._depth > MAX_DEPTH:
            raise MistakeError(node.meta.start_pos, f"the limit on nesting is {MAX_DEPTH} levels")
        value = getattr(self, f"_{node.data}")(*node.children)
        self._depth -= nests
        if value.is_number:
            _require_a_float(value, node.meta.start_pos)
        return value

    def _sum(self, first: Tree[Token], *rest: Any) -> sp.Expr:
        return sp.Add(self.visit(first), *map(self._sign, rest[::2], rest[1::2]))

    def _sign(self, sign: Token, operand: Tree[Token]) -> sp.Expr:
        return -self.visit(operand) if sign.type == "MINUS" else self.visit(operand)

    def _product(self, *parts: Any) -> sp.Expr:
        factors, dividing = [], False
        for before, part in zip([None, *parts], parts, strict=False):
            if isinstance(part, Token):
                dividing = part.type == "OVER"
            elif part.data == "adjacent":
                _refuse_ambiguity(before, part, dividing)
                self._refuse_index(before, part)
                factors.append(self.visit(part.children[0]))
            else:
                value = self.visit(part)
                factors.append(self._raise(value, sp.S.NegativeOne, before) if dividing else value)
        product = sp.Mul(*factors)
        _limit_digits(product, sp.S.One, parts[0].meta.start_pos)
        return product

    def _refuse_index(self, before: Any, adjacent: Tree[Token]) -> None:
        """x(1) is a coordinate in MATLAB, and nobody's way to write x times 1."""
        while before.data in ("adjacent", "sign"):
            before = before.children[-1]
        name = plain(before.children[0]) if before.data == "name" else None
        index = _INDEX.match(self._text, adjacent.meta.start_pos)
        if name in self._symbols and index:
            message = f"write {name}{index[1]} for a coordinate, or {name}*{index[1]} for a product"
            raise MistakeError(index.start(), f"{name}{index[0]} is ambiguous: {message}")

    def _power(self, base: Tree[Token], operator: Token, exponent: Tree[Token]) -> sp.Expr:
        return self._raise(self.visit(base), self.visit(exponent), operator)

    def _superscript(self, base: Tree[Token], digits: Token) -> sp.Expr:
        return self._raise(
            self.visit(base), self._number(digits.update(value=plain(digits))), digits
        )

    def _root(self, operator: Token, operand: Tree[Token]) -> sp.Expr:
        return self._raise(self.visit(operand), sp.S.Half, operator)

    def _raise(self, base: sp.Expr, exponent: sp.Expr, at: Any) -> sp.Expr:
        _limit_digits(base, exponent, at.start_pos)
        if base.is_zero and not exponent.is_positive:
            raise MistakeError(at.start_pos, "this divides by zero")
        if not exponent.is_integer:
            if base.is_number and base.is_negative:
                raise MistakeError(at.start_pos, "a negative number has real powers only if whole")
            base = with_squares(base)
            self._require_nonnegative(base)
        if not (base.is_positive or never_negative(exponent)):
            self.nonzero.append(base)
        power = base**exponent
        if power.is_number:
            _require_a_float(power, at.start_pos)
        for factor in sp.Mul.make_args(power):
            if factor.is_Pow:
                _limit_digits(sp.S.One, factor.exp, at.start_pos)
        return power

    def _require_nonnegative(self, base: sp.Expr) -> None:
        if not never_negative(base):
            self.nonnegative.append(base)

    def _number(self, token: Token) -> sp.Expr:
        text = token.replace("−", "-")
        if "E" in text and "E" in self._symbols:
            raise MistakeError(token.start_pos, f"{token} is ambiguous, as E is a variable")
        if not any(digit in text.lower().partition("e")[0] for digit in "123456789"):
            return sp.S.Zero
        if len(text) > MAX_DIGITS or not 0 < abs(float(text)) < math.inf:
            raise MistakeError(token.start_pos, "this number is outside the range of float64")
        return sp.Rational(Fraction(text))

    def _name(self, token: Token) -> sp.Expr:
        name = plain(token)
        if any("<super>" in unicodedata.decomposition(letter) for letter in token):
            raise MistakeError(token.start_pos, "a raised letter is not read: write 2^x")
        if name in CONSTANTS:
            return CONSTANTS[name]
        if name not in self._symbols:
            message = f"{name} {self._unknown}"
            if name.lower() in CONSTANTS:
                message += f"; the constant is {name.lower()}"
            elif len(name) > 1 and set(name) <= {*self._symbols, "e"}:
                message += f"; for a product write {'*'.join(name)}"
            elif len(name) > 1 and self._text[token.end_pos :].startswith("("):
                message = f"{name} is not a function; those are {', '.join(FUNCTIONS + EXTREMES)}"
            raise MistakeError(token.start_pos, message)
        self.used.add(name)
        return self._symbols[name]

    def _group(self, inside: Tree[Token]) -> sp.Expr:
        return self.visit(inside)

    def _absolute(self, _: Token, inside: Tree[Token], __: Token) -> sp.Expr:
        return Abs(self.visit(inside))

    def _extreme(self, function: Token, *terms: Tree[Token]) -> sp.Expr:
        if len(terms) != 2:
            message = f"{function} takes two terms, as in {function}(0, x); decimals take a point"
            raise MistakeError(function.start_pos, message)
        return (maximum if function.lower() == "max" else minimum)(*map(self.visit, terms))

    def _call(self, function: Token, argument: Tree[Token]) -> sp.Expr:
        name, u = function.lower().replace("arc", "a").replace("ln", "log"), self.visit(argument)
        self.positive += _POSITIVE.get(name, lambda _: [])(u)
        for margin in _NONNEGATIVE.get(name, lambda _: [])(u):
            self._require_nonnegative(with_squares(margin))
        if name in ELL:
            return ell_of(u)
        if name == "sqrt":
            return self._raise(u, sp.S.Half, function)
        if name == "exp":
            return self._raise(sp.E, u, function)
        if name in ("log2", "log10"):
            return sp.log(u) / sp.log(int(name[3:]))
        if name == "coth":
            return self._raise(sp.tanh(u), sp.S.NegativeOne, function)
        if name in _RECIPROCALS:
            inverse = self._raise(getattr(sp, _RECIPROCALS[name])(u), sp.S.NegativeOne, function)
            return sp.cos(u) * inverse if name == "cot" else inverse
        if name == "tan":
            self.nonzero.append(sp.cos(u))
        return Abs(u) if name == "abs" else getattr(sp, name)(u)


def _require_a_float(constant: sp.Expr, position: int) -> None:
    """Refuse a constant that is not real, or is out of float64's range."""
    try:
        # A sum may cancel to 0, but then a power or a function of it has no known value.
        size = constant.evalf(strict=not (constant.is_Add or constant.is_Mul), maxn=MAX_DIGITS)
    except ArithmeticError:
        why = f"a part of this constant is 0 to {MAX_DIGITS:,} digits, so it may divide by zero"
        raise MistakeError(position, why) from None
    if not size.is_extended_real or not math.isfinite(size):
        what = "overflows float64" if size.is_real else "is not a finite real number"
        raise MistakeError(position, f"this constant {what}")


def _limit_digits(base: sp.Expr, exponent: sp.Expr, position: int | None) -> None:
    """SymPy works out rational powers exactly, so their size is bounded before it starts."""
    # It also turns exp(n log 2) into 2ⁿ.
    logs = [term.as_coeff_Mul()[0] for term in sp.Add.make_args(exponent) if term.has(sp.log)]
    largest = max(map(abs, [exponent.as_coeff_Add()[0], *logs, *[exponent] * exponent.is_number]))
    if largest > MAX_EXPONENT and (base is not sp.E or logs):
        raise MistakeError(position, f"the limit on an exponent is {MAX_EXPONENT}")
    numbers = [
        n
        for factor in sp.Mul.make_args(base)
        if factor.is_number
        for n in factor.atoms(sp.Rational)
    ]
    digits = max((math.log10(max(abs(n.p), n.q)) for n in numbers), default=0)
    if digits * largest > 4 * MAX_DIGITS:
        raise MistakeError(position, f"the limit on an exact constant is {4 * MAX_DIGITS} digits")


def _refuse_ambiguity(before: Any, adjacent: Tree[Token], dividing: bool) -> None:
    """Two factors side by side are a product, unless readers would disagree."""
    position = adjacent.meta.start_pos
    while before.data in ("adjacent", "sign"):
        before = before.children[-1]
    first: Any = adjacent.children[0]
    while first.data in ("power", "superscript"):
        first = first.children[0]
    touching = before.meta.end_pos == position
    if first.data == "number":
        raise MistakeError(position, "an operator is missing before this number")
    if dividing:
        raise MistakeError(position, "a/bc is ambiguous: write a/(b*c) or (a/b)*c")
    if before.data == "root":
        raise MistakeError(position, "√ab is ambiguous: write sqrt(a*b) or sqrt(a)*b")
    if before.data == "power" and before.children[2].data not in ("group", "call"):
        exponential = before.children[0].children == ["e"] and before.children[2].data != "name"
        if exponential or (touching and first.data == "name"):
            raise MistakeError(position, "a^bc is ambiguous: write a^(b*c) or a^b*c")
