"""An objective given as NumPy functions. Its curvature comes from differences of gradients."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gensmooth.core.arrays import Array
from gensmooth.problems.differences import EPS, bending_length, length, noise

KRYLOV_VECTORS = 10
HVP_TOLERANCE = 1e-4
"""A Hessian-vector product is checked to this share of its length, and trusted no further."""


class Secant(NamedTuple):
    """What the change of the gradient over one step shows, beyond the gradient's rounding error.

    These are means over the step, so they have no truncation error, however long it is.
    """

    curvature: float
    """At some point of the step, ‖∇²f‖ is at least this, if the gradient is continuous…"""
    gradient: float
    """…and ‖∇f‖ is at most this."""
    lowest: float
    """At some point of the step, the least eigenvalue of ∇²f is at most this."""
    width: float
    error: float = 0.0
    """What was taken off the curvature."""


class Callables:
    has_boundary = compiles = False

    def __init__(
        self,
        f: Callable[[Array], Any],
        gradient: Callable[[Array], Any],
        start: Array,
        hvp: Callable[[Array, Array], Any] | None = None,
    ) -> None:
        self._f, self._gradient, self._hvp, self._start = f, gradient, hvp, start.copy()
        self.has_hvp = hvp is not None
        self._rng = np.random.default_rng(0)

    def f(self, x: Array) -> float:
        """A copy goes in, since a user's function may change its argument."""
        try:
            return float(np.asarray(self._f(x.copy())).item())
        except (ArithmeticError, ValueError):  # As math.log raises outside its domain.
            return np.nan

    def slope(self, x: Array) -> Array:
        try:
            return np.array(self._gradient(x.copy()), dtype=float).reshape(x.shape)
        except (ArithmeticError, ValueError):
            return np.full(x.shape, np.nan)

    def product(self, x: Array, v: Array, slope: Array) -> Array:
        """∇²f(x)v for a unit vector v. Without `hvp`, it is a difference from the `slope` at x."""
        if self._hvp is None:
            width = self.width(x)
            return (self.slope(x + width * v) - slope) / width
        try:
            return np.array(self._hvp(x.copy(), v.copy()), dtype=float).reshape(x.shape)
        except (ArithmeticError, ValueError):
            return np.full(x.shape, np.nan)

    def curvature_along(
        self, x: Array, v: Array, slope: Array, width: float
    ) -> tuple[float, Array]:
        """vᵀ∇²f(x)v and its gradient in x, by central differences. `slope` is that at x."""
        sides = (x + width * v, x - width * v)
        if self.has_hvp:
            ahead, behind = (self.product(side, v, slope) for side in sides)
            return (ahead + behind) @ v / 2, (ahead - behind) / (2 * width)
        ahead, behind = (self.slope(side) - slope for side in sides)
        return (ahead - behind) @ v / (2 * width), (ahead + behind) / width / width

    def value(self, x: Array, _: Array) -> float:
        return self.f(x)

    def gradient(self, x: Array, _: Array, g: Array) -> None:
        g[:] = self.slope(x)

    def lane_gradient(self, x: Array, _: Array, g: Array) -> None:
        for lane in range(x.shape[1]):
            g[:, lane] = self.slope(x[:, lane])

    @np.errstate(all="ignore")
    def derivatives(self, order: int, points: Array, p: Array) -> Array:
        evaluate: Callable[[Array], Any] = (self.f, self.slope)[order]
        return np.array([evaluate(x) for x in points])

    @cached_property
    @np.errstate(all="ignore")
    def length(self) -> float:
        """The function's own scale. A quadratic has none, and takes the distance to its floor."""
        x, slope = self._start, self.slope(self._start)
        bend, steepness = bending_length(self.slope, x), length(slope)
        # Rounding must not hide a step of this length.
        least, guess = 1e-9 * length(x), length(x) or 1.0
        if math.isfinite(bend) and bend < 1e6 * guess:
            return max(bend, least)
        change = length(self.slope(x - guess * slope / steepness) - slope)
        to_the_floor = guess * steepness / change if change > 0 else guess
        return float(np.clip(to_the_floor, 1e-4 * guess, 1e12 * guess))

    @cached_property
    @np.errstate(all="ignore")
    def eps(self) -> float:
        """The gradient's machine epsilon: that of float32 if it is no more precise than that."""
        single = float(np.finfo(np.float32).eps)
        # In float32 x would not resolve such a scale. Its digits are short because of a shift.
        if self.length < 10 * single * length(self._start):
            return EPS
        near = [self._start + self.length * share for share in (-0.0123456789, 0.0314159265)]
        return single if self._has_short_digits(near) or self._is_noisy(near) else EPS

    def _has_short_digits(self, near: list[Array]) -> bool:
        """A constant slope can be a short number in any precision, so one point is at the bend."""
        here = self.slope(self._start)
        bend = self._start - 0.987654321 * self.length * here / length(here)
        slopes = np.array([g for g in map(self.slope, [*near, bend]) if np.isfinite(g).all()])
        return bool(
            np.any(slopes[1:] != slopes[:1])
            and np.array_equal(slopes, slopes.astype(np.float32))
            and not np.array_equal(slopes, slopes.astype(np.float16))
        )

    def _is_noisy(self, near: list[Array]) -> bool:
        """A float64 term added to a float32 model fills the digits, but the noise remains."""
        (a, b), apart = map(self.slope, near), near[1] - near[0]
        size = length(a) + length(b) + length(b - a) * (1 + length(self._start) / length(apart))
        return all(noise(self.slope, x, 1e-4 * apart, EPS) > 1e-9 * size for x in near)

    def width(self, x: Array) -> float:
        """Of a difference at x."""
        return max(self.eps ** (1 / 3) * self.length, 1e3 * self.eps * length(x))

    def value_error(self, x: Array) -> float:
        """A bound on the rounding error of f near x."""
        direction = np.sin(np.arange(1.0, len(x) + 1))
        return noise(self.f, x, self.width(x) / 20 / length(direction) * direction, self.eps)

    @cached_property
    def slope_error(self) -> float:
        """A bound on the rounding error of the gradient near the start."""
        x, direction = self._start, np.sin(np.arange(1.0, len(self._start) + 1))
        step = self.width(x) / length(direction) * direction
        # On two sides, of which a kink can spoil only one.
        return min(noise(self.slope, x + side * step, step, self.eps) for side in (-5, 5))

    def secant(self, x: Array, step: Array, short: bool = False) -> Secant | None:
        """None if the gradient is not finite there.

        The error is measured across a `short` step. Across a long one that would take a kink for
        noise, so it is measured at two points, of which a kink can spoil only one.
        """
        end = x + step
        step, before, after = end - x, self.slope(x), self.slope(end)
        size, change = length(step), after - before
        if not size > 0:
            return None
        if short:
            error = noise(self.slope, x, step, self.eps)
        else:
            probe = step * min(self.width(x) / size, 1 / 50)
            error = 2 * min(noise(self.slope, x + k * step, probe, self.eps) for k in (0.3, 0.7))
        # The gradient may be that of a neighbouring float, and may have underflowed.
        error = 2 * error + 8 * self.eps * length(change) * (1 + length(x) / size) + 1e-290
        secant = Secant(
            max(0.0, length(change) - error) / size,
            min(length(before), length(after)) + length(change) + error,
            (change @ (step / size) + error) / size,
            size,
            min(length(change), error) / size,
        )
        return secant if np.isfinite(secant).all() else None

    def tangent(self, x: Array, v: Array) -> Secant | None:
        """What `hvp` shows at x itself, if differences of the gradient agree with it there.

        Far out they may not: autodiff overflows in a second derivative long before the first.
        """
        width, slope = self.width(x), self.slope(x)
        product, step = self.product(x, v, slope), width * v
        difference = (self.slope(x + step) - self.slope(x - step)) / (2 * width)
        curvature, error = length(product), noise(self.slope, x, step, self.eps)
        doubt = length(product - difference)
        if not doubt <= HVP_TOLERANCE * curvature + error / width < math.inf:
            return None
        least = max(0.0, (1 - HVP_TOLERANCE) * curvature - doubt)
        return Secant(least, length(slope) + error, math.inf, width)

    def narrowing_secants(self, x: Array, v: Array) -> list[Secant]:
        """A step up the wall of a valley raises the gradient, so shorter ones are tried too."""
        widths = {max(self.width(x) / 30**k, 100 * self.eps * length(x)) for k in range(4)}
        found, u = [self.tangent(x, v) if self.has_hvp else None], length(self.slope(x))
        for width in sorted(widths, reverse=True):
            found.append(secant := self.secant(x, width * v, short=True))
            if secant and secant.gradient < 1.001 * u:
                break
        return [secant for secant in found if secant]

    def extreme_directions(self, x: Array) -> list[Array]:
        """The last is that of the largest curvature. There is none if a product is not finite."""
        count, here = min(KRYLOV_VECTORS, len(x)), self.slope(x)
        basis, projected = np.zeros((count, len(x))), np.zeros((count, count))
        v = self._rng.standard_normal(len(x))
        for k in range(count):
            size = length(v)
            for _ in range(2):
                v = v - basis[:k].T @ (basis[:k] @ v)
            if not length(v) > 1e-6 * size:
                basis, projected = basis[:k], projected[:k, :k]
                break
            basis[k] = v / length(v)
            v = self.product(x, basis[k], here)
            projected[k] = basis @ v
        if not np.isfinite(projected).all():
            return []
        values, vectors = np.linalg.eigh(projected, UPLO="L")
        return [vectors[:, k] @ basis for k in sorted({0, int(np.abs(values).argmax())})]
