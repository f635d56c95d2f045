"""Formulas along a curve x(t), for all large t at once.

Intervals alone get nothing from x⁴ − x³ on [X, ∞). Written as x⁴·(1 − 1/x), it is an order of
growth times a factor that they do enclose.

An order is exp(c₁m₁ + c₂m₂ + …)·(log t)ᵏ, where each mᵢ is itself an order that grows, and so tᵃ is
the case m = log t. Of any two orders, one outgrows the other, or they are equal.

A series is a sum of orders with coefficients. A coefficient is an exact number, so that terms can
cancel, or else an interval for each cell of t. Nothing is ever dropped: when a sum gets too long,
its last terms move into one such interval. A function of a convergent argument gets Taylor's
formula with its remainder, so that leading terms cancel exactly, as they must next to a pole.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache, reduce
from typing import NamedTuple, TypeAlias

import numpy as np
import sympy as sp

from gensmooth.proofs import intervals as iv
from gensmooth.proofs.enclosures import enclose, on_intervals
from gensmooth.proofs.function import UndecidedError, t
from gensmooth.proofs.intervals import Interval


@dataclass(frozen=True)
class Order:
    """An order of growth as t → ∞, such as t³, t/log t or exp(2eᵗ − t)."""

    exponent: tuple[tuple["Order", sp.Expr], ...] = ()
    """The pairs (mᵢ, cᵢ), the fastest first. No cᵢ is 0."""
    logs: sp.Expr = sp.S.Zero
    """The power k of log t."""

    @lru_cache(maxsize=2**14)  # noqa: B019
    def __mul__(self, other: "Order") -> "Order":
        terms = dict(self.exponent)
        for m, c in other.exponent:
            terms[m] = terms.get(m, 0) + c
        return _exponential(terms, self.logs + other.logs)

    def __truediv__(self, other: "Order") -> "Order":
        return self * other**sp.S.NegativeOne

    @lru_cache(maxsize=2**14)  # noqa: B019
    def __pow__(self, power: sp.Expr) -> "Order":
        terms = {m: sp.expand(c * power) for m, c in self.exponent}
        return _exponential(terms, sp.expand(self.logs * power))

    def __lt__(self, other: "Order") -> bool:
        return _sign((self / other).lead[1]) < 0

    @property
    def lead(self) -> tuple["Order", sp.Expr]:
        """The term (m₁, c₁) that decides its growth. For a power of log t alone, it is (1, k)."""
        return self.exponent[0] if self.exponent else (_ONE, self.logs)

    @property
    def grows(self) -> bool:
        """Whether it tends to ∞."""
        return _sign(self.lead[1]) > 0

    def formula(self) -> sp.Expr:
        """Return it as a formula in t."""
        factors = (sp.exp(c * m.formula()) if m != _LOG else t**c for m, c in self.exponent)
        return sp.Mul(*factors, sp.log(t) ** self.logs)


_ONE = Order()
_LOG = Order(logs=sp.S.One)
_T = Order(((_LOG, sp.S.One),))


def _exponential(terms: dict[Order, sp.Expr], logs: sp.Expr = sp.S.Zero) -> Order:
    """Return the order exp(Σ c·m)·(log t)^logs, given the c of each m."""
    fastest_first = sorted((m for m, c in terms.items() if c != 0), reverse=True)
    return Order(tuple((m, terms[m]) for m in fastest_first), logs)


@lru_cache(maxsize=2**14)
def _sign(number: sp.Expr) -> int:
    if number == 0:
        return 0
    if not (number.is_positive or number.is_negative):
        raise UndecidedError
    return 1 if number.is_positive else -1


Coefficient: TypeAlias = sp.Expr | Interval
Series: TypeAlias = dict[Order, Coefficient]
"""The fastest order comes first. With no terms, it is exactly 0."""

_EDGES = np.concatenate([np.arange(1, 64, 1 / 4) * math.log(2), np.geomspace(45, 1e6, 46)])
CELLS = Interval(_EDGES, np.append(_EDGES[1:], np.inf))
"""Of log t. They start at about t = 2, and the last has no end."""
_SERIES_WORK = 40_000
"""Operations on coefficients. One on irrational numbers counts as many."""
_IRRATIONAL_WORK, _LONGEST_EXACT_SUM = 10, 3


class Lead(NamedTuple):
    """A whole series, as its fastest order times a factor that is enclosed on each cell."""

    order: Order
    factor: Interval

    @property
    def sign(self) -> int:
        """Its sign for all large t, or 0 if the factor is not proved to keep away from 0."""
        return int(self.factor.low[-1] > 0) - int(self.factor.high[-1] < 0)

    @property
    def is_bounded(self) -> bool:
        """Whether it is proved to stay bounded."""
        return not self.order.grows and bool(np.isfinite(self.factor.magnitude[-1]))

    @property
    def is_unbounded(self) -> bool:
        """Whether its size is proved to tend to ∞."""
        return self.order.grows and self.sign != 0


class _SeriesArithmetic:
    """Sums and products of series of at most `terms` terms, on `cells` of log t."""

    def __init__(self, cells: Interval, terms: int) -> None:
        self.terms, self._log, self._work = terms, cells, _SERIES_WORK
        self._size = cache(self._enclose_order)
        # (log log t)/(log t) is positive and falls, once log t > e.
        ratio = iv.multiply(iv.log(cells), iv.reciprocal(cells))
        first = iv.multiply(iv.log(iv.exactly(cells.low)), iv.reciprocal(iv.exactly(cells.low)))
        falls = cells.low > 3
        self._log_ratio = Interval(ratio.low, np.where(falls, first.high, ratio.high))

    def _enclose_order(self, order: Order) -> Interval:
        """Enclose an order, with its exponent's fastest term as a factor: ∞ must not meet −∞."""
        if order in (_ONE, _LOG):
            return self._log if order == _LOG else self._interval(sp.S.One)
        if not order.exponent:
            return iv.exp(iv.multiply(enclose(order.logs), iv.log(self._log)))
        terms: Series = dict(order.exponent)
        if order.logs:
            logs = iv.multiply(enclose(order.logs), self._log_ratio)
            terms[_LOG] = iv.add(self._interval(terms.get(_LOG, sp.S.Zero)), logs)
        return iv.exp(self.values(terms))

    def _interval(self, c: Coefficient) -> Interval:
        ends = c if isinstance(c, Interval) else enclose(c)
        return Interval(*(np.broadcast_to(end, self._log.low.shape) for end in ends))

    def lead(self, series: Series) -> Lead:
        """Return a series as its fastest order times a factor."""
        (order, first), *rest = series.items() or [(_ONE, sp.S.Zero)]
        self._charge(len(rest))
        smaller = (iv.multiply(self._interval(c), self._size(m / order)) for m, c in rest)
        return Lead(order, reduce(iv.add, smaller, self._interval(first)))

    def values(self, series: Series) -> Interval:
        """Enclose a series on each cell."""
        order, factor = self.lead(series)
        return factor if order == _ONE else iv.multiply(factor, self._size(order))

    def _collected(self, terms: Iterable[tuple[Order, Coefficient]]) -> Series:
        """Add up the terms of each order. Those past the limit move into the last that is kept."""
        sums: Series = {}
        for order, c in terms:
            sums[order] = self._combined(sums[order], c, added=True) if order in sums else c
        nonzero = (m for m, c in sums.items() if isinstance(c, Interval) or c != 0)
        orders = sorted(nonzero, reverse=True)
        series = {m: sums[m] for m in orders[: self.terms]}
        if len(orders) > self.terms:
            last, factor = self.lead({m: sums[m] for m in orders[self.terms - 1 :]})
            series[last] = factor
        return series

    def sum(self, *summands: Series) -> Series:
        """Return the sum of series."""
        return self._collected(term for series in summands for term in series.items())

    def product(self, a: Series, b: Series) -> Series:
        """Return the product of two series."""
        return self._collected(
            (m * n, self._combined(c, d, added=False)) for m, c in a.items() for n, d in b.items()
        )

    def _combined(self, a: Coefficient, b: Coefficient, added: bool) -> Coefficient:
        """Add or multiply two coefficients, exactly while the result stays short."""
        self._charge(1)
        if isinstance(a, Interval) or isinstance(b, Interval):
            return (iv.add if added else iv.multiply)(self._interval(a), self._interval(b))
        if (exact := a + b if added else a * b).is_Rational:
            return exact
        self._charge(_IRRATIONAL_WORK)
        exact = _reduced(sp.expand_mul(exact))
        is_short = len(sp.Add.make_args(exact)) <= _LONGEST_EXACT_SUM
        return exact if is_short else self._interval(exact)

    def _charge(self, work: int) -> None:
        self._work -= work * max(1, len(self._log.low) // 1000)
        if self._work < 0:
            raise UndecidedError


def _reduced(number: sp.Expr) -> sp.Expr:
    """Reduce a polynomial in a root that has no closed form, which SymPy does not see to be 0."""
    for root in number.atoms(sp.CRootOf):
        x = sp.Dummy()
        if (polynomial := number.xreplace({root: x})).is_polynomial(x):
            number = sp.rem(polynomial, root.poly.as_expr(x), x).xreplace({x: root})
    return number


Curve = Mapping[sp.Symbol, sp.Expr]
"""Each variable as a formula in t, or in other variables of the curve."""
_FEW_TERMS, _MANY_TERMS = 4, 10

_a, _b = sp.symbols("a b", real=True)
_IDENTITIES = {
    "tan": sp.sin(_a) / sp.cos(_a),
    "sinh": (sp.exp(_a) - sp.exp(-_a)) / 2,
    "cosh": (sp.exp(_a) + sp.exp(-_a)) / 2,
    "tanh": 1 - 2 / (sp.exp(2 * _a) + 1),
    "asinh": sp.sign(_a) * sp.log(abs(_a) + sp.sqrt(_a**2 + 1)),
    "acosh": sp.log(_a + sp.sqrt(_a**2 - 1)),
    "atanh": (sp.log(1 + _a) - sp.log(1 - _a)) / 2,
    "expm1": sp.exp(_a) - 1,
    "log1p": sp.log(1 + _a),
    "log_add_exp": sp.log(sp.exp(_a) + sp.exp(_b)),
    "log_cosh": sp.log((sp.exp(_a) + sp.exp(-_a)) / 2),
    "sigmoid": 1 / (1 + sp.exp(-_a)),
    "sigmoid_slope": 1 / (sp.exp(_a) + 2 + sp.exp(-_a)),
}


class Tail(_SeriesArithmetic):
    """The series of formulas along one curve."""

    def __init__(
        self,
        curve: Curve,
        terms: int = _FEW_TERMS,
        cells: Interval = CELLS,
        phases: Mapping[sp.Expr, Interval] | None = None,
    ) -> None:
        """Start on a curve. `phases` holds arguments of sin and cos, modulo 2π, on each cell."""
        super().__init__(cells, terms)
        self.curve, self._phases = curve, phases or {}
        self.valid = np.ones(len(cells.low), dtype=bool)
        """The cells on which every sign that a series has relied on is proved."""
        self.turning: list[sp.Expr] = []
        """The arguments of sin and cos that tend to ±∞."""
        self._known: dict[sp.Expr, Series] = {t: {_T: sp.S.One}}

    def of(self, e: sp.Expr) -> Series:
        """Return the series of a formula."""
        return self._expanded(e, self._known)

    def lead_of(self, e: sp.Expr) -> Lead:
        """Return a formula as its fastest order times a factor."""
        return self.lead(self.of(e))

    def sign(self, series: Series) -> int:
        """Return the sign for all large t, or 0 if none is proved. `valid` shrinks to its cells."""
        lead = self.lead(series)
        if lead.sign:
            self.valid &= lead.factor.low > 0 if lead.sign > 0 else lead.factor.high < 0
        return lead.sign

    def require_positive(self, expressions: Sequence[sp.Expr]) -> None:
        """Raise `UndecidedError` unless each formula is proved positive for all large t."""
        if not all(self.sign(self.of(e)) > 0 for e in expressions):
            raise UndecidedError

    def _expanded(self, e: sp.Expr, known: dict[sp.Expr, Series]) -> Series:
        if e not in known:
            known[e] = self._expand(e, lambda part: self._expanded(part, known))
        return known[e]

    def _expand(self, e: sp.Expr, inner: Callable[[sp.Expr], Series]) -> Series:
        if e.is_Symbol:
            return self.of(self.curve[e])
        if e.is_number:
            return _constant(e)
        name, arguments = e.func.__name__, list(map(inner, e.args))
        if e.is_Add:
            return self.sum(*arguments)
        if e.is_Mul:
            return reduce(self.product, arguments)
        if e.is_Pow and e.exp.is_number:
            return self._power(arguments[0], e.exp)
        if e.is_Pow:
            return self._exp(self.product(arguments[1], self._log_of(arguments[0])))
        if name in _IDENTITIES:
            return self._expanded(_IDENTITIES[name], dict(zip((_a, _b), arguments, strict=False)))
        if name in ("maximum", "minimum"):
            return self._extreme(e.direction, *arguments)
        return self._call(name, arguments[0], e.args[0])

    def _call(self, name: str, x: Series, argument: sp.Expr) -> Series:
        """Return the series of a named function, given its argument as a series and a formula."""
        if name in ("exp", "log", "Abs"):
            return {"exp": self._exp, "log": self._log_of, "Abs": self._abs}[name](x)
        if name == "sign" and (sign := self.sign(x)):
            return _constant(sp.Integer(sign))
        lead = self.lead(x)
        if name in ("sin", "cos") and lead.is_unbounded:
            self.turning.append(argument)
            if argument in self._phases:
                return {_ONE: iv.FUNCTIONS[name](self._phases[argument])}
        if name == "atan" and lead.is_unbounded:
            rest = self._taylor(-sp.atan(_a), self._power(x, sp.S.NegativeOne))
            return self.sum(_constant(self.sign(x) * sp.pi / 2), rest)
        if name in ("sin", "cos", "atan") and not lead.order.grows:
            return self._taylor(getattr(sp, name)(_a), x)
        return {_ONE: iv.FUNCTIONS[name](self.values(x))}

    def _abs(self, x: Series) -> Series:
        if not x or (sign := self.sign(x)):
            return x and self.product(_constant(sp.Integer(sign)), x)
        order, factor = self.lead(x)
        return {order: iv.absolute(factor)}

    def _extreme(self, direction: int, a: Series, b: Series) -> Series:
        """Return the series of max(a, b) or min(a, b), which is (a + b ± |a − b|)/2."""
        difference = self.sum(a, self.product(_constant(sp.S.NegativeOne), b))
        if sign := self.sign(difference):
            return a if sign == direction else b
        distance = self.product(_constant(sp.Integer(direction)), self._abs(difference))
        return self.product(_constant(sp.S.Half), self.sum(a, b, distance))

    def _exp(self, x: Series) -> Series:
        growing = {m: c for m, c in x.items() if m.grows}
        if any(isinstance(c, Interval) for c in growing.values()):
            raise UndecidedError
        rest = self._taylor(sp.exp(_a), {m: c for m, c in x.items() if not m.grows})
        return self.product({_exponential(growing): sp.S.One}, rest)

    def _log_of(self, x: Series) -> Series:
        order, factor = self.lead(x)
        if order.logs or self.sign(x) <= 0:
            raise UndecidedError  # log log t is not an order.
        if isinstance(x[order], Interval):
            return self.sum(dict(order.exponent), {_ONE: iv.log(factor)})
        logarithm = self._taylor(sp.log(_a), self._over_its_lead(x))
        return self.sum(dict(order.exponent), _constant(sp.log(x[order])), logarithm)

    def _power(self, x: Series, power: sp.Expr) -> Series:
        if not x:
            if power.is_positive:
                return x
            raise UndecidedError
        order, factor = self.lead(x)
        if isinstance(first := x[order], Interval):
            return {order**power: on_intervals(_a**power, _a, factor)}
        if power.is_Integer and power > 0:
            half = self._power(x, power // 2) if power > 1 else _constant(sp.S.One)
            return reduce(self.product, [half, half, *[x] * int(power % 2)])
        sign = self.sign(x)
        if sign == 0 or (sign < 0 and not power.is_Integer):
            raise UndecidedError
        rest = self._taylor(_a**power, self._over_its_lead(x))
        return self.product({order**power: first**power}, rest)

    def _over_its_lead(self, x: Series) -> Series:
        """Return x over its first term. That is positive where x has its final sign."""
        (order, first), *rest = x.items()
        inverse = {_ONE / order: sp.S.One / first}
        return self.sum(_constant(sp.S.One), self.product(inverse, dict(rest)))

    def _taylor(self, function: sp.Expr, x: Series) -> Series:
        """Expand a function of `_a` at a bounded x. It must be smooth from x to its limit."""
        limit, small = x.get(_ONE, sp.S.Zero), {m: c for m, c in x.items() if m != _ONE}
        if isinstance(limit, Interval):
            return {_ONE: on_intervals(function, _a, self.values(x))}
        if not small:
            return _constant(function.xreplace({_a: limit}))
        *coefficients, last = _taylor_coefficients(function, self.terms)
        values, centre = self.values(x), enclose(limit)
        between = Interval(np.minimum(values.low, centre.low), np.maximum(values.high, centre.high))
        series: Series = {_ONE: on_intervals(last, _a, between)}
        for coefficient in reversed(coefficients):
            exact = _constant(coefficient.xreplace({_a: limit}))
            series = self.sum(exact, self.product(small, series))
        return series


def tail_for(curve: Curve, expressions: Sequence[sp.Expr]) -> Tail:
    """Return a tail with enough terms to find the leads of these formulas, within a limit."""
    tail = Tail(curve)
    with suppress(UndecidedError):
        if all(tail.lead_of(e).sign or not tail.of(e) for e in expressions) or tail.turning:
            return tail
    return Tail(curve, _MANY_TERMS)


def _constant(number: sp.Expr) -> Series:
    return {} if number == 0 else {_ONE: number}


@lru_cache(maxsize=256)
def _taylor_coefficients(function: sp.Expr, count: int) -> list[sp.Expr]:
    """List the derivatives of order k ≤ `count`, each over k!."""
    coefficients = [function]
    for k in range(1, count + 1):
        coefficients.append(coefficients[-1].diff(_a) / k)
    return coefficients
