"""An objective given as NumPy functions, and the test that its derivatives are its own.

Its curvature comes from differences of gradients, or from `hvp`, the product (x, v) ↦ ∇²f(x)v.
"""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gensmooth.core.arrays import Array
from gensmooth.core.errors import InputError
from gensmooth.problems import differences
from gensmooth.problems.differences import EPS, EPS_32, noise, norm, random_direction
from gensmooth.problems.lanczos import lanczos

PRODUCTS = 10
"""The products with the Hessian that each sample point gets."""
GRADIENT_TOLERANCE, HVP_TOLERANCE = 1e-5, 1e-4
"""The derivatives are checked to these fractions of their lengths, and trusted no further."""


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
    """A user's f, gradient and optional hvp, with the start x₀ at which their scale is measured.

    Each is given copies, as it may change its arguments. Where one raises an arithmetic error, as
    `math.log` does outside its domain, its result is NaN.
    """

    has_boundary = compiles = False

    def __init__(
        self,
        f: Callable[[Array], Any],
        gradient: Callable[[Array], Any],
        x0: Array,
        hvp: Callable[[Array, Array], Any] | None = None,
    ) -> None:
        self._f, self._gradient, self._hvp, self.x0 = f, gradient, hvp, x0.copy()
        self.has_hvp = hvp is not None
        self._rng = np.random.default_rng(0)

    def __call__(self, x: Array) -> float:
        """Return f(x)."""
        try:
            return float(np.asarray(self._f(x.copy())).item())
        except (ArithmeticError, ValueError):
            return np.nan

    def grad(self, x: Array) -> Array:
        """Return ∇f(x)."""
        return _vector_or_nan(self._gradient, x)

    def hvp(self, x: Array, v: Array, g: Array) -> Array:
        """Return ∇²f(x)v for a unit vector v: the user's, or else a difference from g = ∇f(x)."""
        if self._hvp is not None:
            return _vector_or_nan(self._hvp, x, v.copy())
        width = self.width(x)
        return (self.grad(x + width * v) - g) / width

    def is_finite(self, x: Array) -> bool:
        """Say whether f and its gradient are finite at x."""
        return math.isfinite(self(x)) and bool(np.isfinite(self.grad(x)).all())

    # The next four make it an `Objective`, on which the methods can run.

    def value(self, x: Array, _: Array) -> float:
        """Return f(x)."""
        return self(x)

    def gradient(self, x: Array, _: Array, g: Array) -> None:
        """Write ∇f(x) into g."""
        g[:] = self.grad(x)

    def lane_gradient(self, x: Array, _: Array, g: Array) -> None:
        """Write the gradient at each column of x into that column of g."""
        for lane in range(x.shape[1]):
            g[:, lane] = self.grad(x[:, lane])

    @np.errstate(all="ignore")
    def derivatives(self, order: int, points: Array, p: Array) -> Array:
        """Return f (order 0) or ∇f (order 1) at each row of `points`."""
        return np.array([self.grad(x) if order else self(x) for x in points])

    @cached_property
    @np.errstate(all="ignore")
    def scale(self) -> float:
        """The distance from x₀ over which the gradient bends, or for a quadratic falls to 0."""
        x0, g = self.x0, self.grad(self.x0)
        bend, guess = differences.bending_length(self.grad, x0), norm(x0) or 1.0
        if math.isfinite(bend) and bend < 1e6 * guess:
            return max(bend, 1e-9 * norm(x0))  # Rounding must not hide a step of this length.
        change = norm(self.grad(x0 - guess * g / norm(g)) - g)
        to_the_minimum = guess * norm(g) / change if change > 0 else guess
        return float(np.clip(to_the_minimum, 1e-4 * guess, 1e12 * guess))

    @cached_property
    @np.errstate(all="ignore")
    def eps(self) -> float:
        """The gradient's machine epsilon: that of float32 if it is no more precise than that."""
        # In float32 x would not resolve such a scale. Its digits are short because of a shift.
        if self.scale < 10 * EPS_32 * norm(self.x0):
            return EPS
        near = [self.x0 + self.scale * shift for shift in (-0.0123456789, 0.0314159265)]
        return EPS_32 if self._has_short_digits(near) or self._is_noisy(near) else EPS

    def _has_short_digits(self, near: list[Array]) -> bool:
        """Say whether the gradients at these points are all float32 numbers, and not by chance."""
        g = self.grad(self.x0)
        # A constant gradient can be a short number in any precision, so one point is at the bend.
        bend = self.x0 - 0.987654321 * self.scale * g / norm(g)
        gradients = np.array([g for g in map(self.grad, [*near, bend]) if np.isfinite(g).all()])
        return bool(
            np.any(gradients[1:] != gradients[:1])
            and np.array_equal(gradients, gradients.astype(np.float32))
            and not np.array_equal(gradients, gradients.astype(np.float16))
        )

    def _is_noisy(self, near: list[Array]) -> bool:
        """Say whether the gradient has float32's noise, even if a float64 term fills its digits."""
        (a, b), apart = map(self.grad, near), near[1] - near[0]
        size = norm(a) + norm(b) + norm(b - a) * (1 + norm(self.x0) / norm(apart))
        return all(noise(self.grad, x, 1e-4 * apart, EPS) > 1e-9 * size for x in near)

    def width(self, x: Array) -> float:
        """Return the length of the step of a finite difference at x."""
        return max(self.eps ** (1 / 3) * self.scale, 1e3 * self.eps * norm(x))

    def value_error(self, x: Array) -> float:
        """Bound the rounding error of f near x."""
        return noise(self, x, _oblique_step(self.width(x) / 20, len(x)), self.eps)

    def gradient_error(self) -> float:
        """Bound the rounding error of the gradient near x₀."""
        step = _oblique_step(self.width(self.x0), len(self.x0))
        # On two sides, of which a kink can spoil only one.
        return min(noise(self.grad, self.x0 + side * step, step, self.eps) for side in (-5, 5))

    def extreme_directions(self, x: Array) -> list[Array]:
        """Find the directions of the least curvature at x, and of the largest in magnitude.

        They may be one and the same. There is none if a product is not finite.
        """
        g, start = self.grad(x), self._rng.standard_normal(len(x))
        # The least eigenvalue settles after the largest, so the whole budget is spent.
        values, vectors, *_ = lanczos(
            lambda v: self.hvp(x, v, g), start, tolerance=0, most_products=PRODUCTS, room=PRODUCTS
        )
        places = sorted({int(values.argmin()), 0}, reverse=True) if len(values) else []
        return list(vectors[places])

    def secant(self, x: Array, step: Array, short: bool = False) -> Secant | None:
        """Measure the curvature from x to x + step. Returns None if a gradient is not finite.

        The error is measured across a `short` step. Across a long one that would take a kink for
        noise, so it is measured at two points, of which a kink can spoil only one.
        """
        end = x + step
        step, before, after = end - x, self.grad(x), self.grad(end)
        size, change = norm(step), after - before
        if not size > 0:
            return None
        if short:
            error = noise(self.grad, x, step, self.eps)
        else:
            probe = step * min(self.width(x) / size, 1 / 50)
            error = 2 * min(noise(self.grad, x + k * step, probe, self.eps) for k in (0.3, 0.7))
        # The gradient may be that of a neighbouring float, and may have underflowed.
        error = 2 * error + 8 * self.eps * norm(change) * (1 + norm(x) / size) + 1e-290
        secant = Secant(
            curvature=max(0.0, norm(change) - error) / size,
            gradient=min(norm(before), norm(after)) + norm(change) + error,
            lowest=(change @ (step / size) + error) / size,
            width=size,
            error=min(norm(change), error) / size,
        )
        return secant if np.isfinite(secant).all() else None

    def narrowing_secants(self, x: Array, v: Array) -> list[Secant]:
        """Measure the curvature along v with ever shorter steps, until one leaves ‖∇f‖ as it is."""
        widths = {max(self.width(x) / 30**k, 100 * self.eps * norm(x)) for k in range(4)}
        secants, u = [self._tangent(x, v) if self.has_hvp else None], norm(self.grad(x))
        for width in sorted(widths, reverse=True):
            secants.append(secant := self.secant(x, width * v, short=True))
            if secant and secant.gradient < 1.001 * u:
                break
        return [secant for secant in secants if secant]

    def _tangent(self, x: Array, v: Array) -> Secant | None:
        """Measure the curvature at x itself with `hvp`, if differences of the gradient agree.

        Far out they may not: autodiff overflows in a second derivative long before the first.
        """
        width, g = self.width(x), self.grad(x)
        product, step = self.hvp(x, v, g), width * v
        difference = (self.grad(x + step) - self.grad(x - step)) / (2 * width)
        curvature, error = norm(product), noise(self.grad, x, step, self.eps)
        doubt = norm(product - difference)
        if not doubt <= HVP_TOLERANCE * curvature + error / width < math.inf:
            return None
        least = max(0.0, (1 - HVP_TOLERANCE) * curvature - doubt)
        return Secant(least, norm(g) + error, math.inf, width)


def _vector_or_nan(function: Callable[..., Any], x: Array, *others: Array) -> Array:
    """Call a user's function that returns a vector like x. An arithmetic error gives NaN."""
    try:
        return np.array(function(x.copy(), *others), dtype=float).reshape(x.shape)
    except (ArithmeticError, ValueError):
        return np.full(x.shape, np.nan)


def _oblique_step(length: float, dimension: int) -> Array:
    """Return a fixed vector of this length, which moves every coordinate by a different amount."""
    direction = np.sin(np.arange(1.0, dimension + 1))
    return length / norm(direction) * direction


@np.errstate(all="ignore")
def check_derivatives(f: Callables) -> None:
    """Refuse a gradient or an hvp that central differences contradict, at x₀ or near it."""
    if not f.is_finite(f.x0):
        raise InputError("f or its gradient is not finite at the start: is x0 in the domain?")
    for x, v in _points_and_directions(f):
        _check_gradient(f, x, v)
    if f.has_hvp and not sum(_check_hvp(f, x, v) for x, v in _points_and_directions(f)):
        raise InputError("hvp is not finite at the start, nor near it")


def _points_and_directions(f: Callables) -> Iterator[tuple[Array, Array]]:
    """Yield sixteen points at x₀ and near it, each with a random unit vector."""
    rng = np.random.default_rng(0)
    for distance in 4 * (0, 1e-3, 0.1, 0.5):
        x = f.x0 + f.scale * random_direction(rng, len(f.x0)) * distance
        yield x, random_direction(rng, len(x))


def _check_gradient(f: Callables, x: Array, v: Array) -> None:
    """Refuse the gradient if no width gives its slope along v, and two agree on another."""
    g, widths = f.grad(x), f.scale * 10.0 ** -np.arange(1, 11)

    def quotient(h: float) -> float:
        return (f(x + h * v) - f(x - h * v)) / (2 * h)

    # One width that agrees this well decides the test below, and the middle one usually does.
    if abs(quotient(widths[4]) - g @ v) < GRADIENT_TOLERANCE / 100 * norm(g * v):
        return
    quotients = np.array([quotient(h) for h in widths])
    errors = np.abs(quotients - g @ v)
    rounding = (f.value_error(x) + 4 * f.eps * norm(g * x)) / widths
    wrong = errors > max(GRADIENT_TOLERANCE, 100 * f.eps) * norm(g * v) + rounding
    steady = (np.abs(np.diff(quotients)) < 1e-3 * errors[1:]) & wrong[1:]
    if not steady.any() or np.any(errors < errors[1:][steady][-1] / 100):
        return
    measured, h = float(quotients[1:][steady][-1]), widths[1:][steady][-1]
    # At a kink the difference is the mean of the slopes on its two sides.
    mean = (f.grad(x + h * v) + f.grad(x - h * v)) @ v / 2
    if not abs(mean - measured) < abs(g @ v - measured) / 100:
        raise InputError(
            f"the gradient does not match f: along a random direction near x0 it gives the "
            f"slope {g @ v:.8g}, and differences of f give {measured:.8g}"
        )


def _check_hvp(f: Callables, x: Array, v: Array) -> bool:
    """Refuse hvp if a difference contradicts it beyond its error. Returns whether it is finite."""
    product, step = f.hvp(x, v, f.grad(x)), f.width(x) * v
    if not (np.isfinite(f(x)) and np.isfinite(product).all()):
        return False
    measured = (f.grad(x + step) - f.grad(x - step)) / (2 * norm(step))
    # The noise is a third difference, so it bounds the truncation too, unless a kink is this near.
    error = noise(f.grad, x, step, f.eps) + 8 * f.eps * norm(measured) * norm(x)
    is_resolved = error <= norm(measured) * norm(step)
    # Where the curvature vanishes, the gradient may cancel to nothing and show no noise.
    error += 16 * f.eps * norm(f.grad(x + f.scale * v))
    allowed = HVP_TOLERANCE * norm(measured) + error / norm(step)
    if is_resolved and norm(product - measured) > allowed:
        k = np.abs(product - measured).argmax()
        raise InputError(
            f"hvp does not match the gradient: for a random v near x0, entry {k} of hvp(x, v) "
            f"is {product[k]:.8g}, and differences of the gradient give {measured[k]:.8g}"
        )
    return True
