"""Cells that cover a whole domain, and what each demands of ℓ(u) = L₀ + L_ρ u^ρ."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import sympy as sp

from gensmooth.core.arrays import Array
from gensmooth.proofs import intervals as iv
from gensmooth.proofs.intervals import Interval
from gensmooth.proofs.tape import enclose

SLACK = 1.02
"""Cells are split until none demands more than this many times what is asked, or is seen."""


class Power(NamedTuple):
    """L₀ + L_ρ u^ρ, with an exact ρ."""

    L0: float
    Lrho: float
    rho: sp.Expr


class Cover(NamedTuple):
    """Two upper bounds on each cell. On one that reaches an end, only the second may be finite."""

    curvature: Array
    """‖∇²f‖"""
    ratio: Array
    """‖∇²f‖/‖∇f‖^ρ"""

    @classmethod
    def of(cls, curvature: Array, ratio: Array) -> "Cover":
        """NaN is an unknown bound."""
        return cls(np.fmin(curvature, np.inf), np.fmin(ratio, np.inf))

    @classmethod
    def joined(cls, covers: Iterable["Cover"]) -> "Cover":
        return cls(*map(np.concatenate, zip(*covers, strict=True)))

    def times(self, curvature: sp.Expr, ratio: sp.Expr) -> "Cover":
        scaled = zip(self, (curvature, ratio), strict=True)
        return Cover.of(*(iv.multiply(iv.exactly(b), enclose(c)).high for b, c in scaled))

    def demand(self, ell: Power) -> Array:
        """Proved: on each cell, ‖∇²f‖ is at most this many times ℓ(‖∇f‖)."""
        if not ell.Lrho:
            return over(self.curvature, np.nextafter(ell.L0, 0))
        constants = np.nextafter([ell.L0, ell.Lrho], 0)  # The printed decimal may be the lower.
        shares = (_quotient(c, bound) for c, bound in zip(constants, self, strict=True))
        return over(1.0, np.fmax(iv.add(*shares).low, 0.0))

    def least_L0(self, Lrho: float) -> float:
        """In floats."""
        left = 1 - Lrho / self.ratio
        return float(np.where(left > 0, self.curvature * left, 0.0).max())


def over(top: Array | float, bottom: Array | float) -> Array:
    """An upper bound on the quotient of two numbers that are not negative. It may be ∞."""
    return np.fmin(_quotient(top, bottom).high, np.inf)


def _quotient(top: Array | float, bottom: Array | float) -> Interval:
    """A bound may be exactly 0, where `iv.reciprocal` would find no value at all."""
    quotient = np.divide(top, np.abs(bottom))
    return iv.outward(quotient, quotient)


def raised(x: Interval, power: sp.Expr) -> Interval:
    """For an x that is not negative."""
    if power == 0:
        return iv.exactly(np.ones_like(x.low))
    return iv.exp(iv.multiply(enclose(power), iv.log(x)))


def on_cells(gradient_low: Array, curvature_high: Array, rho: sp.Expr) -> Cover:
    return Cover.of(curvature_high, over(curvature_high, raised(iv.exactly(gradient_low), rho).low))
