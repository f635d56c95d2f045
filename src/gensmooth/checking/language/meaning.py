"""From a syntax tree to a SymPy expression and the conditions under which it is defined.

A root is a power whose exponent is not whole. It is defined where its base is 0. So the domain ends
only where the base turns negative, and goes on where it only touches 0, as cosh x − 1 does.
"""

import math
import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from fractions import Fraction
from typing import Any, NamedTuple

import sympy as sp
from lark import Token, Tree

from gensmooth.checking.language import lists
from gensmooth.checking.language.syntax import ELL, EXTREMES, FUNCTIONS, MistakeError, parse
from gensmooth.core.errors import InputError
from gensmooth.proofs.enclosures import Tape
from gensmooth.proofs.intervals import whole_space
from gensmooth.symbolic.floats import stable
from gensmooth.symbolic.functions import Abs, expm1, in_turn, maximum, minimum
from gensmooth.symbolic.graph import degree, is_whole_power, parts, rebuilt, substituted

MAX_DEPTH = 30
MAX_EXPONENT = 1000
MAX_DIGITS = 1000
CONSTANTS = {"pi": sp.pi, "π": sp.pi, "e": sp.E}
ell_of = sp.Function("ell", positive=True)

_INDEX = re.compile(r"[({]\s*([0-9]+)\s*[)}]")
_NESTING = ("group", "listed", "call", "extreme", "absolute", "power", "root", "sign")
_RECIPROCALS = {"sec": "cos", "csc": "sin", "cot": "sin", "sech": "cosh", "csch": "sinh"}
_MOST_PARTS, _HIGHEST_DEGREE, _MOST_MONOMIALS = 100, 16, 4096
# Each of these has the sign of its argument.
_SIGN_KEEPING = (sp.sinh, sp.tanh, sp.atan, sp.asinh, expm1)


Condition = tuple[sp.Expr, str]
"""An expression, and its relation to 0: >, ≥ or ≠."""


class Meaning(NamedTuple):
    """What a text says: an expression, where it is defined, and the names that it uses."""

    expression: sp.Expr
    conditions: list[Condition]
    """They are taken from the text, since SymPy turns exp(log x) into x."""
    used: set[str]


def plain(name: str) -> str:
    """Return a name in its plain spelling: x1 for x₁."""
    return unicodedata.normalize("NFKC", name.strip())


def read_meaning(
    text: str, symbols: Mapping[str, sp.Symbol], unknown: str, with_ell: bool = False
) -> Meaning:
    """Read a formula in `symbols`. `unknown` ends the message for a name that is not among them.

    The part of a rule that may use t may hold lists too, of which step t takes entry t mod n.
    """
    try:
        reader, with_lists = _Reader(text, symbols, unknown), with_ell and "t" in symbols
        tree = parse(text, with_ell, with_lists)
        if with_lists:
            lists.refuse_slips(tree, text)
        expression = reader.visit(tree)
    except MistakeError as mistake:
        raise mistake.shown_in(text) from None
    conditions = [(_without_cot(e), relation) for e, relation in reader.conditions]
    return Meaning(_without_cot(expression), conditions, reader.used)


def _without_cot(expression: sp.Expr) -> sp.Expr:
    """Rewrite the cot that SymPy makes of tan(π/2 − x) as a quotient."""

    def quotient(e: sp.Expr) -> sp.Expr:
        return sp.cos(*e.args) / sp.sin(*e.args) if isinstance(e, sp.cot) else e

    return rebuilt(expression, quotient)


class _Reader:
    """A visitor of a syntax tree, with a method for each kind of node."""

    def __init__(self, text: str, symbols: Mapping[str, sp.Symbol], unknown: str) -> None:
        self._text, self._symbols, self._unknown, self._depth = text, symbols, unknown, 0
        self.conditions: list[Condition] = []
        self.used: set[str] = set()

    def visit(self, node: Any) -> sp.Expr:
        nests = node.data in _NESTING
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

    def _product(self, *nodes: Any) -> sp.Expr:
        factors, dividing = [], False
        for before, part in zip([nodes[0], *nodes], nodes, strict=False):
            if isinstance(part, Token):
                dividing = part.type == "OVER"
            elif part.data == "adjacent":
                while before.data in ("adjacent", "sign"):
                    before = before.children[-1]
                _refuse_ambiguity(before, part, dividing)
                self._refuse_index(before, part)
                factors.append(self.visit(part.children[0]))
            else:
                value = self.visit(part)
                factors.append(self._raise(value, sp.S.NegativeOne, before) if dividing else value)
        product = sp.Mul(*factors)
        _limit_digits(product, sp.S.One, nodes[0].meta.start_pos)
        return product

    def _refuse_index(self, before: Any, adjacent: Tree[Token]) -> None:
        """Refuse x(1), which is a coordinate in MATLAB, and nobody's way to write x times 1."""
        name = plain(before.children[0]) if before.data == "name" else None
        index = _INDEX.match(self._text, adjacent.meta.start_pos)
        if name in self._symbols and index:
            message = f"write {name}{index[1]} for a coordinate, or {name}*{index[1]} for a product"
            raise MistakeError(index.start(), f"{name}{index[0]} is ambiguous: {message}")

    def _power(self, base: Tree[Token], operator: Token, exponent: Tree[Token]) -> sp.Expr:
        return self._raise(self.visit(base), self.visit(exponent), operator)

    def _superscript(self, base: Tree[Token], digits: Token) -> sp.Expr:
        lowered = digits.update(value=plain(digits))
        return self._raise(self.visit(base), self._number(lowered), digits)

    def _root(self, operator: Token, operand: Tree[Token]) -> sp.Expr:
        return self._raise(self.visit(operand), sp.S.Half, operator)

    def _raise(self, base: sp.Expr, exponent: sp.Expr, at: Any) -> sp.Expr:
        _limit_digits(base, exponent, at.start_pos)
        if base.is_zero and not exponent.is_positive:
            raise MistakeError(at.start_pos, "this divides by zero")
        if not exponent.is_integer:
            if base.is_number and base.is_negative:
                raise MistakeError(at.start_pos, "a negative number has real powers only if whole")
            base = self._as_a_base(base)
        if not (base.is_positive or _never_negative(exponent)):
            self.conditions.append((base, "≠"))
        power = base**exponent
        if power.is_number:
            _require_a_float(power, at.start_pos)
        for factor in sp.Mul.make_args(power):
            if factor.is_Pow:
                _limit_digits(sp.S.One, factor.exp, at.start_pos)
        return power

    def _as_a_base(self, e: sp.Expr) -> sp.Expr:
        """Require e ≥ 0, and return e with its hidden squares written as squares."""
        e = rebuilt(e, _as_a_square)
        if not _never_negative(e):
            self.conditions.append((e, "≥"))
        return e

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

    def _listed(self, *nodes: Any) -> sp.Expr:
        entries = [self.visit(node) for node in nodes if isinstance(node, Tree)]
        # A factor that all entries share is compiled once.
        numbers, formulas = zip(*(_number_and_formula(entry) for entry in entries), strict=True)
        t = self._symbols["t"]
        if len(set(formulas)) == 1:
            return in_turn(t, *numbers) * formulas[0]
        return in_turn(t, *entries)

    def _absolute(self, _: Token, inside: Tree[Token], __: Token) -> sp.Expr:
        return Abs(self.visit(inside))

    def _extreme(self, function: Token, *terms: Tree[Token]) -> sp.Expr:
        if len(terms) != 2:
            message = f"{function} takes two terms, as in {function}(0, x); decimals take a point"
            raise MistakeError(function.start_pos, message)
        return (maximum if function.lower() == "max" else minimum)(*map(self.visit, terms))

    def _call(self, function: Token, argument: Tree[Token]) -> sp.Expr:
        name, u = function.lower().replace("arc", "a").replace("ln", "log"), self.visit(argument)
        self._require_argument(name, u)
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
        return Abs(u) if name == "abs" else getattr(sp, name)(u)

    def _require_argument(self, name: str, u: sp.Expr) -> None:
        """Add the conditions under which the function of this name is defined at u."""
        if name in ("log", "log2", "log10"):
            self.conditions.append((u, ">"))
        elif name == "atanh":
            self.conditions += [(1 - u, ">"), (1 + u, ">")]
        elif name == "tan":
            self.conditions.append((sp.cos(u), "≠"))
        elif name == "acosh":
            self._as_a_base(u - 1)
        elif name in ("asin", "acos"):
            self._as_a_base(1 - u)
            self._as_a_base(1 + u)


def _number_and_formula(e: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """Split a product into its constant factor and the rest."""
    return (e, sp.S.One) if e.is_number else e.as_independent(*e.free_symbols, as_Add=False)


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
    """Refuse a power that is too large for SymPy, which works out rational powers exactly."""
    # It also turns exp(n log 2) into 2ⁿ.
    logs = [term.as_coeff_Mul()[0] for term in sp.Add.make_args(exponent) if term.has(sp.log)]
    largest = max(map(abs, [exponent.as_coeff_Add()[0], *logs, *[exponent] * exponent.is_number]))
    if largest > MAX_EXPONENT and (base is not sp.E or logs):
        raise MistakeError(position, f"the limit on an exponent is {MAX_EXPONENT}")
    constants = (factor for factor in sp.Mul.make_args(base) if factor.is_number)
    numbers = (n for constant in constants for n in constant.atoms(sp.Rational))
    digits = max((math.log10(max(abs(n.p), n.q)) for n in numbers), default=0)
    if digits * largest > 4 * MAX_DIGITS:
        raise MistakeError(position, f"the limit on an exact constant is {4 * MAX_DIGITS} digits")


def _refuse_ambiguity(before: Any, adjacent: Tree[Token], dividing: bool) -> None:
    """Refuse two factors side by side, if readers would disagree on their meaning."""
    position = adjacent.meta.start_pos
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


def _never_negative(e: sp.Expr) -> bool:
    """Return whether e is proved to be at least 0 wherever it is defined."""
    if e.is_extended_nonnegative:
        return True
    factors = sp.Mul.make_args(stable(e))
    same_sign = sp.Mul(*(f.args[0] if isinstance(f, _SIGN_KEEPING) else f for f in factors))
    symbols = sorted(same_sign.free_symbols, key=str)
    with suppress(InputError):  # A function that has no enclosure, such as ell.
        return bool(Tape([same_sign], symbols)(whole_space(len(symbols))).low.item() >= 0)
    return False


def sign_changing_factors(base: sp.Expr) -> list[sp.Expr] | None:
    """List the factors of odd power in a root's base, if it is a quotient of polynomials.

    Their product has the base's sign. None for any other base, whose factors may share a zero and
    so touch 0 together, as in x sin x.
    """
    if not (base.is_rational_function() and _is_small(base)):
        return None
    powers = [factor.as_base_exp() for factor in sp.Mul.make_args(base)]
    return [factor for factor, exponent in powers if exponent % 2]


def _as_a_square(e: sp.Expr) -> sp.Expr:
    """Rewrite a small sum or product so that it shows its squares, if it has any."""
    if e.is_number or not (e.is_Add or e.is_Mul) or not _is_small(e):
        return e
    for rewrite in (_half_angle, _positive_part, _repeated_factors, _completed_squares):
        if (rewritten := rewrite(e)) is not None:
            return rewritten
    return e


def _unknowns(e: sp.Expr) -> list[sp.Expr]:
    """List the parts in which e is a polynomial."""
    if e.is_Add or e.is_Mul or is_whole_power(e):
        return list(dict.fromkeys(unknown for part in e.args for unknown in _unknowns(part)))
    return [] if e.is_Rational else [e]


def _is_small(e: sp.Expr) -> bool:
    """Return whether multiplying e out is quick."""
    if len(parts([e])) > _MOST_PARTS:
        return False
    names = {unknown: sp.Dummy() for unknown in _unknowns(e)}
    highest = degree(substituted(e, names))
    return highest <= _HIGHEST_DEGREE and highest ** len(names) <= _MOST_MONOMIALS


def _half_angle(e: sp.Expr) -> sp.Expr | None:
    """Use cosh z − 1 = 2 sinh²(z/2), 1 − cos z = 2 sin²(z/2) or 1 + cos z = 2 cos²(z/2)."""
    constant, rest = e.as_coeff_Add()
    weight, call = rest.as_coeff_Mul()
    if isinstance(call, sp.cosh) and weight == -constant:
        return 2 * weight * sp.sinh(call.args[0] / 2) ** 2
    if isinstance(call, sp.cos) and abs(weight) == abs(constant):
        return 2 * constant * (sp.cos if weight == constant else sp.sin)(call.args[0] / 2) ** 2
    return None


def _positive_part(e: sp.Expr) -> sp.Expr | None:
    """Use |z| ± z = 2 max(±z, 0)."""
    for term in sp.Add.make_args(e):
        weight, call = term.as_coeff_Mul()
        if isinstance(call, sp.Abs) and (z := (e - term) / weight) in (call.args[0], -call.args[0]):
            return 2 * weight * maximum(z, 0)
    return None


def _repeated_factors(e: sp.Expr) -> sp.Expr | None:
    """Rewrite x² − 2x + 1 as (x − 1)². Without a new square, the typed form encloses better."""
    names = {unknown: sp.Dummy(real=True) for unknown in _unknowns(e)}
    polynomial = substituted(e, names)
    constant, factors = sp.Poly(polynomial, *names.values()).sqf_list()

    def repeated_degree(powers: list[tuple[sp.Expr, int]]) -> float:
        return sum(degree(factor) * (count - 1) for factor, count in powers)

    square_free = [(factor.as_expr(), count) for factor, count in factors]
    typed = [factor.as_base_exp() for factor in sp.Mul.make_args(polynomial)]
    if repeated_degree(square_free) <= repeated_degree(typed):
        return None
    product = sp.Mul(constant, *(factor**count for factor, count in square_free))
    return substituted(product, {name: unknown for unknown, name in names.items()})


def _completed_squares(e: sp.Expr) -> sp.Expr | None:
    """Rewrite x² + xy + y² as (x + y/2)² + ¾y², for a quadratic that is never negative."""
    if not e.is_polynomial() or degree(e) != 2 or e.is_nonnegative:
        return None
    squares, rest = sp.S.Zero, sp.expand(e)
    for x in sorted(e.free_symbols, key=str):
        if (weight := rest.coeff(x, 2)).is_positive:
            square = weight * (x + rest.coeff(x, 1) / (2 * weight)) ** 2
            squares, rest = squares + square, sp.expand(rest - square)
    return squares + rest if rest.is_number and rest.is_nonnegative else None
