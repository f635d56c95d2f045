"""Sums of terms c·m, where m is an order of growth, over cells that cover all large t.

A coefficient c is an exact number, so that terms can cancel, or else an interval for each cell.
Nothing is ever dropped: when a sum gets too long, its last terms move into one such interval.
"""

import math
from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple, TypeAlias

import numpy as np
import sympy as sp

from gensmooth.proofs import intervals as iv
from gensmooth.proofs.intervals import Interval
from gensmooth.proofs.orders import LOG, ONE, Order, UndecidedError
from gensmooth.proofs.tape import enclose

Coefficient: TypeAlias = sp.Expr | Interval
Series: TypeAlias = dict[Order, Coefficient]
"""The fastest order comes first. With no terms, it is exactly 0."""

_EDGES = np.concatenate([np.arange(1, 64, 1 / 4) * math.log(2), np.geomspace(45, 1e6, 46)])
CELLS = Interval(_EDGES, np.append(_EDGES[1:], np.inf))
"""Of log t. They start at about t = 2, and the last has no end."""
WORK = 40_000
"""Operations on coefficients. One on irrational numbers counts as many."""
_IRRATIONAL_WORK, _LONGEST_EXACT_SUM = 10, 3


class Lead(NamedTuple):
    """A whole series, as one order times a factor."""

    order: Order
    factor: Interval

    @property
    def sign(self) -> int:
        """For all large t, or 0 if the factor is not proved to keep away from 0."""
        return int(self.factor.low[-1] > 0) - int(self.factor.high[-1] < 0)

    @property
    def is_bounded(self) -> bool:
        return not self.order.grows and bool(np.isfinite(self.factor.magnitude[-1]))

    @property
    def is_unbounded(self) -> bool:
        """Whether its size tends to ∞."""
        return self.order.grows and self.sign != 0


class Arithmetic:
    def __init__(self, cells: Interval, terms: int) -> None:
        """`cells` are of log t, and a series keeps that many `terms`."""
        self.terms, self._log, self._work = terms, cells, WORK
        self._sizes: dict[Order, Interval] = {}
        # (log log t)/(log t) is positive and falls, once log t > e.
        share = iv.multiply(iv.log(cells), iv.reciprocal(cells))
        first = iv.multiply(iv.log(iv.exactly(cells.low)), iv.reciprocal(iv.exactly(cells.low)))
        falls = cells.low > 3
        self._log_share = Interval(share.low, np.where(falls, first.high, share.high))

    def size(self, order: Order) -> Interval:
        """Its values on each cell."""
        if order not in self._sizes:
            self._sizes[order] = self._size(order)
        return self._sizes[order]

    def _size(self, order: Order) -> Interval:
        """The fastest term of the exponent is taken out as a factor, so that ∞ never meets −∞."""
        if order in (ONE, LOG):
            return self._log if order == LOG else self.interval(sp.S.One)
        if not order.exponent:
            return iv.exp(iv.multiply(enclose(order.logs), iv.log(self._log)))
        terms: Series = dict(order.exponent)
        if order.logs:
            logs = iv.multiply(enclose(order.logs), self._log_share)
            terms[LOG] = iv.add(self.interval(terms.get(LOG, sp.S.Zero)), logs)
        return iv.exp(self.values(terms))

    def interval(self, c: Coefficient) -> Interval:
        ends = c if isinstance(c, Interval) else enclose(c)
        return Interval(*(np.broadcast_to(end, self._log.low.shape) for end in ends))

    def lead(self, series: Series) -> Lead:
        (order, first), *rest = series.items() or [(ONE, sp.S.Zero)]
        self._charge(len(rest))
        smaller = (iv.multiply(self.interval(c), self.size(m / order)) for m, c in rest)
        return Lead(order, reduce(iv.add, smaller, self.interval(first)))

    def values(self, series: Series) -> Interval:
        order, factor = self.lead(series)
        return factor if order == ONE else iv.multiply(factor, self.size(order))

    def total(self, terms: Iterable[tuple[Order, Coefficient]]) -> Series:
        sums: Series = {}
        for order, c in terms:
            sums[order] = self._combined(sums[order], c, added=True) if order in sums else c
        orders = sorted((m for m, c in sums.items() if not _is_zero(c)), reverse=True)
        series = {m: sums[m] for m in orders[: self.terms]}
        if len(orders) > self.terms:
            last, factor = self.lead({m: sums[m] for m in orders[self.terms - 1 :]})
            series[last] = factor
        return series

    def sum(self, *summands: Series) -> Series:
        return self.total(term for series in summands for term in series.items())

    def product(self, a: Series, b: Series) -> Series:
        return self.total(
            (m * n, self._combined(c, d, added=False)) for m, c in a.items() for n, d in b.items()
        )

    def _combined(self, a: Coefficient, b: Coefficient, added: bool) -> Coefficient:
        self._charge(1)
        if isinstance(a, Interval) or isinstance(b, Interval):
            return (iv.add if added else iv.multiply)(self.interval(a), self.interval(b))
        if (exact := a + b if added else a * b).is_Rational:
            return exact
        self._charge(_IRRATIONAL_WORK)
        exact = _reduced(sp.expand_mul(exact))
        return exact if len(sp.Add.make_args(exact)) <= _LONGEST_EXACT_SUM else self.interval(exact)

    def _charge(self, work: int) -> None:
        self._work -= work * max(1, len(self._log.low) // 1000)
        if self._work < 0:
            raise UndecidedError


def _is_zero(c: Coefficient) -> bool:
    return not isinstance(c, Interval) and c == 0


def _reduced(number: sp.Expr) -> sp.Expr:
    """SymPy does not see that a polynomial is 0 at a root which has no closed form."""
    for root in number.atoms(sp.CRootOf):
        x = sp.Dummy()
        if (polynomial := number.xreplace({root: x})).is_polynomial(x):
            number = sp.rem(polynomial, root.poly.as_expr(x), x).xreplace({x: root})
    return number
