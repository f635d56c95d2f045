"""What every proof about a whole domain provides."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
import sympy as sp

from gensmooth.checking.language.reading import Function, u
from gensmooth.proofs.cover import Cover, Power
from gensmooth.proofs.orders import UndecidedError
from gensmooth.proofs.piece import Piece
from gensmooth.proofs.tape import enclose
from gensmooth.render.table import Math
from gensmooth.symbolic.stable import stable


class NoEllError(Exception):
    """It is proved that no ℓ exists."""

    def __init__(self, reason: Math) -> None:
        self.reason = reason


class Ruling(NamedTuple):
    """On a claimed ℓ."""

    proved: bool
    witness: float | None = None
    """In one variable, a point at which it is proved to fail."""


class Argument(ABC):
    """Making one raises `UndecidedError` if it does not fit f, or `NoEllError`."""

    rho: sp.Expr
    """The least ρ for which it gives a cover. It is ∞ if there is none."""
    infimum: sp.Expr = sp.S.Zero
    """Proved: no smaller ρ will do."""
    closed: bool = True
    """Proved: f tends to +∞ at the boundary of its domain, if there is one."""
    reason: Math

    @abstractmethod
    def cover(self, target: Power) -> Cover:
        """Fine enough to prove about this ℓ, if it is true. Its ρ is at least `rho`."""

    @abstractmethod
    def curves_by(self, mu: sp.Expr) -> bool:
        """Whether every eigenvalue of ∇²f is proved to be at least μ."""

    @abstractmethod
    def floor(self, margin: float) -> float:
        """A lower bound on f, which aims to be within the margin of the best one."""

    def judge(self, claim: sp.Expr) -> Ruling:
        """A non-decreasing formula in u. It is proved if two of its terms are."""
        return Ruling(
            any(
                power.rho >= self.rho and self.cover(power).demand(power).max() <= 1
                for power in powers_in(claim)
            )
        )


def powers_in(claim: sp.Expr) -> list[Power]:
    """If the claim is a sum of positive powers: its constant term with each of the others."""
    small = all(abs(power.exp) <= 16 for power in claim.atoms(sp.Pow) if power.exp.is_Integer)
    L0, rest = (sp.expand(claim) if small else claim).as_independent(u, as_Add=True)
    terms = [term.as_coeff_exponent(u) for term in sp.Add.make_args(rest)]
    if not (L0.is_positive and all(c.is_number and c.is_nonnegative for c, _ in terms)):
        return []
    return [Power(float(enclose(L0).low), max(0.0, float(enclose(c).low)), k) for c, k in terms]


def derived(
    expression: sp.Expr,
    domain: list[sp.Expr],
    start: dict[sp.Symbol, sp.Expr],
    names: list[str],
) -> Function:
    """A function that stands for another. Rounding must not move its start past a pole."""
    symbols, around = list(start), np.array([enclose(x) for x in start.values()])
    x0 = around.mean(axis=1)
    if not Piece(list(map(stable, domain)), symbols, x0).proves(around):
        raise UndecidedError
    return Function(names, symbols, expression, domain, x0)
