"""Bounded curvature, so ρ = 0."""

from itertools import combinations

import numpy as np
import sympy as sp

from gensmooth.checking.formula.kinks import jump_switches
from gensmooth.checking.formula.landscape import Landscape
from gensmooth.checking.language.reading import Function, u
from gensmooth.proofs.argument import Argument, Ruling
from gensmooth.proofs.cover import Cover, Power
from gensmooth.proofs.intervals import Interval
from gensmooth.proofs.orders import UndecidedError
from gensmooth.proofs.tape import Tape, enclose
from gensmooth.proofs.words import say
from gensmooth.symbolic.functions import log_add_exp
from gensmooth.symbolic.graph import Derivatives
from gensmooth.symbolic.stable import exponents_of, stable


class Constant(Argument):
    """An argument that ends in one bound on the curvature."""

    rho = sp.S.Zero
    largest: float

    def cover(self, target: Power) -> Cover:
        return Cover(np.array([self.largest]), np.array([np.inf]))

    def judge(self, claim: sp.Expr) -> Ruling:
        at_zero = claim.xreplace({u: sp.S.Zero})
        return Ruling(bool(at_zero.is_finite and enclose(stable(at_zero)).low >= self.largest))


class LogSumExp(Constant):
    """c·log Σ exp(aᵢ·x + bᵢ). Its curvature along v is c times a variance of the aᵢ·v."""

    reason = say(
        "The curvature of a log-sum-exp in any direction is a variance of the slopes of its "
        "exponents, and so at most a quarter of the square of their range."
    )

    def __init__(self, f: Function) -> None:
        self._weight, call = f.stable.as_independent(*f.symbols, as_Add=False)
        if f.domain or not isinstance(call, log_add_exp):
            raise UndecidedError
        rule = Derivatives()
        slopes = [sp.Matrix([rule.of(e, x) for x in f.symbols]) for e in exponents_of(call)]
        if any(slope.free_symbols for slope in slopes):
            raise UndecidedError
        ranges = (abs(self._weight) * (a - b).dot(a - b) / 4 for a, b in combinations(slopes, 2))
        self.largest = max(float(enclose(square).high) for square in ranges)

    def curves_by(self, mu: sp.Expr) -> bool:
        return bool(mu == 0 and self._weight.is_positive)

    def floor(self, margin: float) -> float:
        return -np.inf


class Bounded(Constant):
    reason = say("Interval arithmetic encloses the Hessian on the whole space.")

    def __init__(self, land: Landscape) -> None:
        whole = np.full((1, len(land.f.x0)), np.inf)
        space = Interval(-whole, whole)
        self._bounds = land.enclosure.directly(space)
        self.largest, self.closed = self._bounds.curvature.high.item(), not land.f.domain
        if not self.largest < np.inf:
            raise UndecidedError
        low, high = Tape(jump_switches(land.formula), land.f.symbols)(space)
        if not np.all((low > 0) | (high < 0)):
            raise UndecidedError

    def curves_by(self, mu: sp.Expr) -> bool:
        return bool(self._bounds.lowest.low >= enclose(mu).high)

    def floor(self, margin: float) -> float:
        return float(np.fmax(self._bounds.value.low.item(), -np.inf))
