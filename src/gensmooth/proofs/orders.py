"""Orders of growth as t → ∞, such as t³, t/log t and exp(2eᵗ − t).

An order is exp(c₁m₁ + c₂m₂ + …)·(log t)ᵏ, where each mᵢ is itself an order that grows. So tᵃ is the
case m = log t. Of any two orders, one outgrows the other, or they are equal.
"""

from dataclasses import dataclass
from functools import lru_cache

import sympy as sp

t = sp.Symbol("t", positive=True)


class UndecidedError(Exception):
    """A proof does not go through. That says nothing of whether its statement is true."""


@dataclass(frozen=True)
class Order:
    exponent: tuple[tuple["Order", sp.Expr], ...] = ()
    """The pairs (mᵢ, cᵢ), the fastest first. No cᵢ is 0."""
    logs: sp.Expr = sp.S.Zero
    """k"""

    def __mul__(self, other: "Order") -> "Order":
        return _product(self, other)

    def __truediv__(self, other: "Order") -> "Order":
        return self * other**sp.S.NegativeOne

    def __pow__(self, power: sp.Expr) -> "Order":
        return _power(self, power)

    def __lt__(self, other: "Order") -> bool:
        return _sign((self / other).lead[1]) < 0

    @property
    def lead(self) -> tuple["Order", sp.Expr]:
        """The term (m₁, c₁) that decides its growth. For a power of log t alone, it is (1, k)."""
        return self.exponent[0] if self.exponent else (ONE, self.logs)

    @property
    def grows(self) -> bool:
        return _sign(self.lead[1]) > 0

    def formula(self) -> sp.Expr:
        factors = (sp.exp(c * m.formula()) if m != LOG else t**c for m, c in self.exponent)
        return sp.Mul(*factors, sp.log(t) ** self.logs)


ONE = Order()
LOG = Order(logs=sp.S.One)
T = Order(((LOG, sp.S.One),))


def exponential(terms: dict[Order, sp.Expr], logs: sp.Expr = sp.S.Zero) -> Order:
    """exp(Σ c·m)·(log t)^logs, from the c of each m."""
    fastest_first = sorted((m for m, c in terms.items() if c != 0), reverse=True)
    return Order(tuple((m, terms[m]) for m in fastest_first), logs)


@lru_cache(maxsize=2**14)
def _product(a: Order, b: Order) -> Order:
    terms = dict(a.exponent)
    for m, c in b.exponent:
        terms[m] = terms.get(m, 0) + c
    return exponential(terms, a.logs + b.logs)


@lru_cache(maxsize=2**14)
def _power(a: Order, power: sp.Expr) -> Order:
    terms = {m: sp.expand(c * power) for m, c in a.exponent}
    return exponential(terms, sp.expand(a.logs * power))


@lru_cache(maxsize=2**14)
def _sign(number: sp.Expr) -> int:
    if number == 0:
        return 0
    if not (number.is_positive or number.is_negative):
        raise UndecidedError
    return 1 if number.is_positive else -1
