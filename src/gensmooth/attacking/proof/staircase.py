"""A staircase above ℓ that never decreases, and enclosures of its integrals.

Every ℓ-smooth function is also smooth for the staircase, so proofs use that in place of ℓ. With it,
q(u) = ∫₀ᵘ dv/ℓ(v), Φ(u) = ∫₀ᵘ v dv/ℓ(v), and H(u) = ∫₀ᵘ q = uq(u) − Φ(u).
"""

from functools import lru_cache

import numpy as np
import sympy as sp

from gensmooth.attacking.proof.programme import Ball
from gensmooth.core.arrays import Array
from gensmooth.core.errors import InputError
from gensmooth.proofs.enclosures import Tape
from gensmooth.proofs.function import u
from gensmooth.proofs.intervals import Interval
from gensmooth.symbolic.floats import stable

NOT_FINITE = "a formula is not a finite number at every step"
_OCTAVES = 2.0 ** np.arange(-200, 201)
_RISE = 2e-4
"""The fraction by which a stair should exceed the one before it."""
_MOST_FINE_STAIRS = 120_000
_ERROR = 1e-9
"""Far above the relative error of a sum of positive floats, with a term for each stair."""


@lru_cache(maxsize=256)
def _tape(formulas: tuple[sp.Expr, ...], symbols: tuple[sp.Symbol, ...]) -> Tape:
    """Return a tape of the formulas, and then of what is under their roots and logarithms."""
    if any(formula.has(sp.zoo, sp.nan, sp.oo, -sp.oo, sp.I) for formula in formulas):
        raise InputError(NOT_FINITE)
    powers = {p.base for formula in formulas for p in formula.atoms(sp.Pow) if not p.exp.is_integer}
    logs = {log.args[0] for formula in formulas for log in formula.atoms(sp.log)}
    in_doubt = sorted((x for x in powers | logs if not x.is_nonnegative), key=sp.default_sort_key)
    return Tape([stable(formula) for formula in (*formulas, *in_doubt)], symbols)


def enclosed(
    formulas: tuple[sp.Expr, ...], symbols: tuple[sp.Symbol, ...], cells: Interval
) -> Interval:
    """Enclose formulas on cells. Where one may be undefined, or NaN, nothing is known of any.

    A tape alone would leave out the points at which the base of a power is negative.
    """
    low, high = _tape(formulas, symbols)(cells)
    count = len(formulas)
    is_defined = np.all(low[:, count:] >= 0, axis=1, keepdims=True)
    low, high = (np.where(is_defined, end[:, :count], np.nan) for end in (low, high))
    return Interval(np.fmax(low, -np.inf), np.fmin(high, np.inf))


def _ell_on(ell: sp.Expr, low: Array, high: Array) -> Interval:
    return enclosed((ell,), (u,), Interval(low[:, None], high[:, None])).pick((..., 0))


class _Integral:
    """The integral from 0 of the reciprocal of a staircase."""

    def __init__(self, knots: Array, heights: Array) -> None:
        self._knots, self._heights = knots, heights
        self._sums = np.append(0.0, np.cumsum(np.diff(knots) / heights[:-1]))

    def __call__(self, x: Array) -> Ball:
        k = np.searchsorted(self._knots, x, "right") - 1
        value = self._sums[k] + (x - self._knots[k]) / self._heights[k]
        return Ball(value, _ERROR * value + 1e-300)

    def inverse(self, values: Array | float) -> Array:
        """Return for each value an x past which the integral exceeds it. That may be ∞."""
        above = np.asarray(values) * (1 + _ERROR)
        k = np.searchsorted(self._sums, above, "right") - 1
        x = self._knots[k] + (above - self._sums[k]) * self._heights[k]
        return np.fmin(x * (1 + _ERROR), np.inf)


class Staircase:
    """The staircase of one ℓ. Unless ℓ is constant, its last stair is infinitely high."""

    @np.errstate(all="ignore")
    def __init__(self, ell: sp.Expr) -> None:
        self.is_constant = not ell.free_symbols
        knots = np.array([0.0]) if self.is_constant else _knots(ell)
        highs = _ell_on(ell, knots, np.append(knots[1:], np.inf)).high
        # The factor covers the floats nearest to the decimals of a power.
        heights = np.where(highs < 1e150, highs * (1 + 1e-12), np.inf)
        if not 1e-40 < heights[0] < 1e40:
            raise InputError("ℓ(0) is not shown to lie between 1e-40 and 1e40")
        self._knots, self._heights = knots, np.maximum.accumulate(heights)
        if not self.is_constant:
            self._heights[-1] = np.inf
        self.q = _Integral(knots, self._heights)
        self.Phi_of_square = _Integral(knots**2, 2 * self._heights)
        """Φ, as a function of u²."""

    def __call__(self, norms: Array) -> Array:
        """Return an upper bound on ℓ up to each gradient norm."""
        return self._heights[np.searchsorted(self._knots, norms, "right") - 1]

    def H(self, norms: Array) -> Ball:
        """Enclose H at each gradient norm."""
        return Ball.exactly(norms) * self.q(norms) - self.Phi_of_square(norms**2)

    @np.errstate(all="ignore")
    def pair_weight(self, a: Array, b: Array) -> Array:
        """Return a lower bound on ∫₀¹ (1 − t)/ℓ((1 − t)a + tb) dt."""
        plain = 0.5 / self(np.maximum(a, b))
        if not self.is_constant:
            # This is exact by Taylor's formula, but it cancels where a is near b.
            remainder = self.H(b) - self.H(a) - self.q(a) * (Ball.exactly(b) - Ball.exactly(a))
            plain = np.fmax(plain, np.where(a == b, 0.0, remainder.ends.low / (b - a) ** 2))
        return plain * (1 - 1e-14)


def _knots(ell: sp.Expr) -> Array:
    """Cut each octave of u into stairs, the more the more ℓ varies on it."""
    low, high = _ell_on(ell, _OCTAVES[:-1], _OCTAVES[1:])
    counts = np.ceil(np.fmax(np.fmin(np.log(high / low) / _RISE, 2**14), 1)).astype(int)
    counts = np.where(np.cumsum(counts) <= _MOST_FINE_STAIRS, counts, np.minimum(counts, 64))
    parts = [start * (1 + np.arange(n) / n) for start, n in zip(_OCTAVES, counts, strict=False)]
    return np.concatenate([[0.0], *parts])


staircase_of = lru_cache(maxsize=4)(Staircase)
