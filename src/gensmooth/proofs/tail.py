"""Formulas along a curve x(t), for all large t at once.

Intervals alone get nothing from x⁴ − x³ on [X, ∞). Written as x⁴·(1 − 1/x), it is an order of
growth times a factor that they do enclose. A function of a convergent argument gets Taylor's
formula with its remainder, so that leading terms cancel exactly, as they must next to a pole.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, reduce

import numpy as np
import sympy as sp

from gensmooth.proofs import intervals as iv
from gensmooth.proofs.intervals import Interval
from gensmooth.proofs.orders import ONE, Order, T, UndecidedError, exponential, t
from gensmooth.proofs.series import CELLS, Arithmetic, Coefficient, Lead, Series
from gensmooth.proofs.tape import Tape, enclose

Curve = Mapping[sp.Symbol, sp.Expr]
"""Each variable as a formula in t, or in other variables of the curve."""
FEW_TERMS, MANY_TERMS = 4, 10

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


class Tail(Arithmetic):
    def __init__(
        self,
        curve: Curve,
        terms: int = FEW_TERMS,
        cells: Interval = CELLS,
        phases: Mapping[sp.Expr, Interval] | None = None,
    ) -> None:
        """`phases` restricts an argument of sin and cos, modulo 2π, on each cell."""
        super().__init__(cells, terms)
        self.curve, self._phases = curve, phases or {}
        self.valid = np.ones(len(cells.low), dtype=bool)
        """The cells on which every sign that a series has relied on is proved."""
        self.turning: list[sp.Expr] = []
        """The arguments of sin and cos that tend to ±∞."""
        self._known: dict[sp.Expr, Series] = {t: {T: sp.S.One}}

    def of(self, e: sp.Expr) -> Series:
        return self._expanded(e, self._known)

    def lead_of(self, e: sp.Expr) -> Lead:
        return self.lead(self.of(e))

    def sign(self, series: Series) -> int:
        """For all large t, or 0 if none is proved. The valid cells shrink to those that have it."""
        lead = self.lead(series)
        if lead.sign:
            self.valid &= lead.factor.low > 0 if lead.sign > 0 else lead.factor.high < 0
        return lead.sign

    def require_positive(self, expressions: Sequence[sp.Expr]) -> None:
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
        if name in ("exp", "log", "Abs"):
            return {"exp": self._exp, "log": self._log_of, "Abs": self._abs}[name](x)
        if name == "sign" and (sign := self.sign(x)):
            return _constant(sp.Integer(sign))
        lead = self.lead(x)
        if name in ("sin", "cos") and lead.is_unbounded:
            self.turning.append(argument)
            if argument in self._phases:
                return {ONE: iv.FUNCTIONS[name](self._phases[argument])}
        if name == "atan" and lead.is_unbounded:
            rest = self._taylor(-sp.atan(_a), self._power(x, sp.S.NegativeOne))
            return self.sum(_constant(self.sign(x) * sp.pi / 2), rest)
        if name in ("sin", "cos", "atan") and not lead.order.grows:
            return self._taylor(getattr(sp, name)(_a), x)
        return {ONE: iv.FUNCTIONS[name](self.values(x))}

    def _abs(self, x: Series) -> Series:
        if not x or (sign := self.sign(x)):
            return x and self.product(_constant(sp.Integer(sign)), x)
        order, factor = self.lead(x)
        return {order: iv.absolute(factor)}

    def _extreme(self, direction: int, a: Series, b: Series) -> Series:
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
        return self.product({exponential(growing): sp.S.One}, rest)

    def _log_of(self, x: Series) -> Series:
        order, factor = self.lead(x)
        if order.logs or self.sign(x) <= 0:
            raise UndecidedError  # log log t is not an order.
        if isinstance(x[order], Interval):
            return self.sum(dict(order.exponent), {ONE: iv.log(factor)})
        logarithm = self._taylor(sp.log(_a), self._over_its_lead(x))
        return self.sum(dict(order.exponent), _constant(sp.log(x[order])), logarithm)

    def _power(self, x: Series, power: sp.Expr) -> Series:
        if not x:
            if power.is_positive:
                return x
            raise UndecidedError
        order, factor = self.lead(x)
        if isinstance(first := x[order], Interval):
            return {order**power: _on_intervals(_a**power, factor)}
        if power.is_Integer and power > 0:
            half = self._power(x, power // 2) if power > 1 else _constant(sp.S.One)
            return reduce(self.product, [half, half, *[x] * int(power % 2)])
        sign = self.sign(x)
        if sign == 0 or (sign < 0 and not power.is_Integer):
            raise UndecidedError
        rest = self._taylor(_a**power, self._over_its_lead(x))
        return self.product({order**power: first**power}, rest)

    def _over_its_lead(self, x: Series) -> Series:
        """1 + smaller terms. It is positive where x has its final sign."""
        (order, first), *rest = x.items()
        inverse = {ONE / order: sp.S.One / first}
        return self.sum(_constant(sp.S.One), self.product(inverse, dict(rest)))

    def _taylor(self, function: sp.Expr, x: Series) -> Series:
        """A function of `_a`, at an x that does not grow. It must be smooth from x to its limit."""
        limit, small = x.get(ONE, sp.S.Zero), {m: c for m, c in x.items() if m != ONE}
        if isinstance(limit, Interval):
            return {ONE: _on_intervals(function, self.values(x))}
        if not small:
            return _constant(function.xreplace({_a: limit}))
        *coefficients, last = _taylor_coefficients(function, self.terms)
        values, centre = self.values(x), enclose(limit)
        between = Interval(np.minimum(values.low, centre.low), np.maximum(values.high, centre.high))
        series: Series = {ONE: _on_intervals(last, between)}
        for coefficient in reversed(coefficients):
            exact = _constant(coefficient.xreplace({_a: limit}))
            series = self.sum(exact, self.product(small, series))
        return series


def resolved(curve: Curve, expressions: Sequence[sp.Expr]) -> Tail:
    """With enough terms to find the leads of these, if that many can be afforded."""
    tail = Tail(curve)
    try:
        if all(tail.lead_of(e).sign or not tail.of(e) for e in expressions) or tail.turning:
            return tail
    except UndecidedError:
        pass
    return Tail(curve, MANY_TERMS)


def _constant(number: Coefficient) -> dict[Order, Coefficient]:
    return {} if number == 0 else {ONE: number}


@lru_cache(maxsize=256)
def _taylor_coefficients(function: sp.Expr, count: int) -> list[sp.Expr]:
    """The derivatives of order k ≤ `count`, each over k!."""
    coefficients = [function]
    for k in range(1, count + 1):
        coefficients.append(coefficients[-1].diff(_a) / k)
    return coefficients


def _on_intervals(function: sp.Expr, x: Interval) -> Interval:
    return Tape([function], [_a])(x.pick((..., None))).pick((..., 0))
