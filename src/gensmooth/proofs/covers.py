"""Covers, which prove that ‖∇²f‖ ≤ L₀ + L_ρ‖∇f‖^ρ on a box or on a whole domain.

A cover is a set of cells that fill the region, with two upper bounds on each. What a cell demands
of an ℓ is the factor by which that ℓ must be raised to hold on it. So a cover proves ℓ if no cell
demands more than 1. A box is covered by bisection, and a whole domain by an `Argument`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from decimal import ROUND_CEILING, Context
from typing import NamedTuple

import numpy as np
import sympy as sp

from gensmooth.core.arrays import Array
from gensmooth.core.smoothness import Ell
from gensmooth.proofs import intervals as iv
from gensmooth.proofs.enclosures import Bounds, Quantity, enclose
from gensmooth.proofs.function import Function, UndecidedError, u
from gensmooth.proofs.intervals import Interval
from gensmooth.proofs.no_ell import gradient_is_continuous
from gensmooth.proofs.wording import Sentence

SLACK = 1.02
"""A cell may demand this many times 1, or the largest demand at a point, without being split."""


class PowerEll(NamedTuple):
    """ℓ(u) = L₀ + L_ρu^ρ, with an exact ρ."""

    L0: float
    Lrho: float
    rho: sp.Expr


class Cover(NamedTuple):
    """Two upper bounds on each cell. Either may be ∞, as the first is where ‖∇²f‖ is unbounded."""

    curvature: Array
    """‖∇²f‖"""
    ratio: Array
    """‖∇²f‖/‖∇f‖^ρ"""

    @classmethod
    def of(cls, curvature: Array, ratio: Array) -> "Cover":
        """Return the cover with these bounds, where NaN stands for no bound."""
        return cls(np.fmin(curvature, np.inf), np.fmin(ratio, np.inf))

    @classmethod
    def on_cells(cls, gradient_low: Array, curvature_high: Array, rho: sp.Expr) -> "Cover":
        """Return the cover by cells with these bounds on ‖∇f‖ and on ‖∇²f‖."""
        ratio = upper_quotient(curvature_high, raised(iv.exactly(gradient_low), rho).low)
        return cls.of(curvature_high, ratio)

    @classmethod
    def joined(cls, covers: Iterable["Cover"]) -> "Cover":
        """Return one cover with the cells of all."""
        return cls(*map(np.concatenate, zip(*covers, strict=True)))

    def times(self, *factors: Interval) -> "Cover":
        """Return the cover with each of its two bounds multiplied by an enclosed factor."""
        pairs = zip(self, factors, strict=True)
        return Cover.of(*(iv.multiply(iv.exactly(bound), factor).high for bound, factor in pairs))

    def demand(self, ell: PowerEll) -> Array:
        """Return, for each cell, a proved bound on ‖∇²f‖/ℓ(‖∇f‖).

        The reciprocal of that is L₀/‖∇²f‖ + L_ρ‖∇f‖^ρ/‖∇²f‖ ≥ L₀/curvature + L_ρ/ratio.
        """
        if not ell.Lrho:
            return upper_quotient(self.curvature, np.nextafter(ell.L0, 0))
        constants = np.nextafter([ell.L0, ell.Lrho], 0)  # The printed decimal may be the lower.
        terms = (_quotient(c, bound) for c, bound in zip(constants, self, strict=True))
        return upper_quotient(1.0, np.fmax(iv.add(*terms).low, 0.0))

    def proves(self, ell: PowerEll) -> bool:
        """Return whether ℓ is proved on every cell."""
        return bool(self.demand(ell).max() <= 1)

    def constant_ell(self) -> Ell:
        """Return the least constant ℓ of three digits that is proved on every cell."""
        if not (largest := max(float(self.curvature.max()), 1e-300)) < 1e300:
            raise UndecidedError
        return Ell(float(Context(3, ROUND_CEILING).create_decimal(largest)))

    def least_L0(self, Lrho: float) -> float:
        """Propose the least L₀ that goes with this L_ρ, in floats."""
        left = 1 - Lrho / self.ratio
        return float(np.where(left > 0, self.curvature * left, 0.0).max())


class BoxCover:
    """A cover of a box, fine enough to prove an ℓ near the target if the target is true."""

    def __init__(self, f: Function, box: Array, target: Ell) -> None:
        self.ratio = f.enclosure.maximise(box, ratio_to(target), with_slack)
        """The largest ‖∇²f‖/ℓ(‖∇f‖) for the target, in floats. It only proposes constants."""
        cells = self.ratio.cells
        finite = np.all(cells.curvature_high < 1e300) and np.isfinite(cells.gradient_low).all()
        self.is_usable = bool(finite and gradient_is_continuous(f, box))
        """Whether the bounds are finite and the gradient is continuous, as any proof needs."""

    def proves(self, ell: Ell) -> bool:
        """Return whether a power ℓ is proved on the box, both as it is stored and as printed."""
        cells = self.ratio.cells
        # The fraction that is printed lies between the neighbours of the float ρ.
        for rho in map(sp.Rational, np.nextafter(ell.rho, [0, np.inf]) if ell.rho else [0]):
            cover = Cover.on_cells(cells.gradient_low, cells.curvature_high, rho)
            if not cover.proves(PowerEll(ell.L0, ell.Lrho, rho)):
                return False
        return self.is_usable


class Judgement(NamedTuple):
    """What is proved of a claimed ℓ on the whole domain."""

    proved: bool
    witness: float | None = None
    """In one variable, a point at which it is proved to fail."""
    grows_too_slowly: bool = False
    """Whether its highest power is under a ρ that is proved to be needed."""


class Argument(ABC):
    """A proof that gives covers of the whole domain of f.

    Making one raises `UndecidedError` if it does not fit f, and `NoEllError` if it shows that no ℓ
    exists.
    """

    rho: sp.Expr
    """The least ρ for which it gives a cover. It is ∞ if there is none."""
    infimum: sp.Expr = sp.S.Zero
    """Proved: no smaller ρ will do."""
    closed: bool = True
    """Proved: f tends to +∞ at the boundary of its domain, if there is one."""
    reason: Sentence
    """The argument in words."""

    @abstractmethod
    def cover(self, target: PowerEll) -> Cover:
        """Return a cover fine enough to prove an ℓ near the target, whose ρ is at least `rho`."""

    def proves_convex(self, mu: sp.Expr) -> bool:
        """Return whether every eigenvalue of ∇²f is proved to be at least μ."""
        return False

    def lower_bound(self, margin: float) -> float:
        """Return a proved lower bound on f, which aims to be within the margin of the best one."""
        return -math.inf

    def judge(self, claim: sp.Expr) -> Judgement:
        """Judge a non-decreasing formula in u. It holds if its constant plus one term does."""
        steep_enough = (power for power in powers_in(claim) if power.rho >= self.rho)
        return Judgement(any(self.cover(power).proves(power) for power in steep_enough))


def powers_in(claim: sp.Expr) -> list[PowerEll]:
    """List a claim's constant term with each other term, if it is a sum of positive powers."""
    small = all(abs(power.exp) <= 16 for power in claim.atoms(sp.Pow) if power.exp.is_Integer)
    L0, rest = (sp.expand(claim) if small else claim).as_independent(u, as_Add=True)
    terms = [term.as_coeff_exponent(u) for term in sp.Add.make_args(rest)]
    if not (L0.is_positive and all(c.is_number and c.is_nonnegative for c, _ in terms)):
        return []
    return [PowerEll(float(enclose(L0).low), max(0.0, float(enclose(c).low)), k) for c, k in terms]


def ratio_to(ell: Ell) -> Quantity:
    """Return the quantity ‖∇²f‖/ℓ(‖∇f‖), in floats. It only tells which cells to split."""

    def ratio(bounds: Bounds) -> Interval:
        low, high = bounds.gradient
        return Interval(bounds.curvature.low / ell(high), bounds.curvature.high / ell(low))

    return ratio


def with_slack(seen: float) -> float:
    """Return the demand at which splitting stops, given the largest that is seen at a point."""
    return SLACK * max(1.0, seen)


def raised(x: Interval, power: sp.Expr) -> Interval:
    """Enclose an exact power of an x that is at least 0."""
    if power == 0:
        return iv.exactly(np.ones_like(x.low))
    return iv.exp(iv.multiply(enclose(power), iv.log(x)))


def upper_quotient(top: Array | float, bottom: Array | float) -> Array:
    """Return an upper bound, which may be ∞, on the quotient of two numbers that are at least 0."""
    return np.fmin(_quotient(top, bottom).high, np.inf)


def _quotient(top: Array | float, bottom: Array | float) -> Interval:
    """Enclose a quotient whose bottom may be exactly 0, where `iv.reciprocal` finds no value."""
    quotient = np.divide(top, np.abs(bottom))
    return iv.outward(quotient, quotient)
