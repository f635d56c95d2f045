"""The smoothness function ℓ of Definition 1: ‖∇²f(x)‖ ≤ ℓ(‖∇f(x)‖)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from gensmooth.core.arrays import ROUNDING, Array
from gensmooth.core.errors import InputError

Norm = TypeVar("Norm", float, Array)

_PROBES = np.concatenate([[0.0], np.geomspace(1e-9, 1e9, 2000)])
_LOWEST_TANGENT = 1000
"""How many times less than at the start the gradient may be where a tangent touches ℓ."""
_LOG_OF_LARGEST_FLOAT = math.log(np.finfo(float).max)


@dataclass(frozen=True)
class Ell:
    """ℓ(u) = L0 + Lrho·u^rho (Definition 3).

    Args:
        L0: The curvature that is allowed where the gradient is 0. It must be positive.
        Lrho: The factor of the power.
        rho: The exponent. It is infinite if `function` outgrows every power.
        function: If given, ℓ is this function instead, and the power is an envelope above it. It
            must be positive, continuous and non-decreasing, and take NumPy arrays.

    Example:
        >>> from gensmooth import Ell
        >>> float(Ell(1, 2, 0.5)(9.0))
        7.0
    """

    L0: float
    Lrho: float = 0.0
    rho: float = 0.0
    function: Callable[[Any], Any] | None = None

    def __post_init__(self) -> None:
        if not (0 < self.L0 < math.inf and 0 <= self.Lrho < math.inf and self.rho >= 0):
            raise InputError(f"ℓ needs finite L0 > 0, Lrho ≥ 0 and rho ≥ 0, not {self}")
        if self.function is not None:
            with np.errstate(all="ignore"):
                values = np.minimum(self(_PROBES), 1e300)
            if not np.isnan(values).any() and not _lies_under(values[:-1], values[1:]):
                raise InputError("ℓ must be non-decreasing, and this one decreases")
            if values[0] == 0:
                raise InputError("ℓ(0) must be positive, and is 0: add a constant, as in 0.001 + u")
            if not np.all(values > 0):
                raise InputError(
                    f"ℓ must be positive, and is not at u = {_PROBES[np.argmin(values > 0)]:.3g}"
                )
            if self.rho < math.inf and not _lies_under(values, self.envelope(_PROBES)):
                raise InputError("ℓ must stay under its envelope L0 + Lrho·u^rho")

    def __call__(self, u: Norm) -> Norm:
        """Evaluate ℓ at a gradient norm, or at an array of them."""
        return (
            self.envelope(u) if self.function is None else self.function(np.float64(1) * u) + 0 * u
        )

    def envelope(self, u: Norm) -> Norm:
        """Evaluate the power L0 + Lrho·u^rho, which is ℓ or lies above it."""
        with np.errstate(over="ignore"):
            return self.L0 + self.Lrho * np.power(u, self.rho, dtype=float)

    def local(self, u: Array, a: Array) -> tuple[Array, Array]:
        """Return the radius of a ball on which ∇f is Lipschitz, and that constant.

        This is Proposition 3.2, around a point where ‖∇f‖ ≤ u, for any a > 0.
        """
        return a / self(u + a), self(u + a)

    @property
    def sub_quadratic(self) -> bool:
        """Whether ℓ(u)/u² → 0, as NAG and the non-convex theorems need."""
        return self.rho < 2 or self.Lrho == 0

    @property
    def at_most_linear(self) -> bool:
        """Whether ℓ lies under some line L₀ + L₁u."""
        return self.rho <= 1 or self.Lrho == 0

    @property
    def is_affine(self) -> bool:
        """Whether ℓ is itself a line L₀ + L₁u."""
        return self.function is None and (self.rho in (0, 1) or self.Lrho == 0)

    def affine(self, g0: float) -> dict[str, float]:
        """Return L0 and L1 with ℓ(u) ≤ L0 + L1·u, for a run from u = g0. ℓ is at most linear.

        For 0 < ρ < 1 any tangent of the envelope will do. Where its two terms are equal, L0 is
        under twice the least possible. That point is kept near g0, or L1 could be huge.
        """
        L0, Lrho, rho = self.L0, self.Lrho, self.rho
        if Lrho == 0 or rho == 0:
            return {"L0": L0 + Lrho, "L1": 0.0}
        if rho >= 1:
            return {"L0": L0, "L1": Lrho}
        with np.errstate(over="ignore"):
            u = min(max(np.power(L0 / Lrho, 1 / rho), g0 / _LOWEST_TANGENT), g0) or 1.0
        return {"L0": L0 + (1 - rho) * Lrho * u**rho, "L1": rho * Lrho * u ** (rho - 1)}

    def gradient_bound(self, F: float) -> float:
        """Compute Γ(F) = sup{u ≥ 0 : u² ≤ 2ℓ(2u)F}.

        By Corollary 3.6 it bounds ‖∇f‖ wherever f − f* ≤ F.
        """
        if not self.sub_quadratic:
            raise InputError(f"Γ(F) needs a sub-quadratic ℓ, and this one has ρ = {self.rho:g}")
        u = self._envelope_root(F)
        if self.function is None or math.isinf(u):
            return u
        # The map increases with u, so from above it descends to the largest root and skips none.
        # Every iterate is an upper bound, so stopping early is safe.
        for _ in range(100_000):
            u, above = min(u, math.sqrt(2 * F * self(2 * u))), u
            if u == above:
                break
        return u

    def _envelope_root(self, F: float) -> float:
        if F == 0 or self.Lrho == 0:
            return math.sqrt(2 * self.L0 * F)
        # With v = log u nothing overflows as ρ nears 2. The excess 2v − log(2Fℓ(2u)) increases and
        # is concave, so Newton's method rises to its one root from below.
        constant = math.log(2 * F) + math.log(self.L0)
        power = math.log(2 * F) + math.log(self.Lrho) + self.rho * math.log(2)
        before, v = -math.inf, max(constant / 2, power / (2 - self.rho))
        while v > before:
            small, large = sorted([constant, growing := power + self.rho * v])
            right = large + math.log1p(math.exp(small - large))
            before, v = v, v - (2 * v - right) / (2 - self.rho * math.exp(growing - right))
        return math.exp(before) if before < _LOG_OF_LARGEST_FLOAT else math.inf


def _lies_under(lower: Array, upper: Array) -> bool:
    return bool(np.all(lower - upper <= ROUNDING * (abs(lower) + abs(upper))))
