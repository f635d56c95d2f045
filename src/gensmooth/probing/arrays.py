"""The gradient and the Hessian's products of NumPy or JAX functions, at a point that is given."""

import logging
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from gensmooth.core.arrays import Array
from gensmooth.core.errors import InputError
from gensmooth.probing.layout import Layout, holds_jax
from gensmooth.probing.tracking import ACCURACY, Derivatives, secant
from gensmooth.problems.differences import VectorField
from gensmooth.problems.lanczos import length

_SAME_GRADIENT = 1e-5
_log = logging.getLogger("gensmooth")


class ArrayFunctions:
    """A user's gradient and optional hvp, whose points are arrays, or dicts and lists of them.

    Without hvp, JAX differentiates a gradient that it can trace. Otherwise central differences of
    the gradient stand in.
    """

    xp: ModuleType = np

    def __init__(self, gradient: Callable[..., Any], hvp: Callable[..., Any] | None) -> None:
        self._gradient, self._hvp = gradient, hvp
        self._last: Array | None = None
        self._first_size = 0.0
        """‖x‖ at the start. It stays a fair scale for rounding as a run converges to 0."""

    def gaussian(self, like: Array, seed: int) -> Array:
        """Draw a vector from a generator of our own."""
        return np.random.default_rng(seed).standard_normal(len(like), dtype=like.dtype)

    @contextmanager
    def at(self, x: Any) -> Iterator[Derivatives | None]:
        """Give the derivatives at x. None if x or the gradient there is not finite."""
        if x is None:
            raise InputError("this probe was given a gradient, so it needs a point: measure(x)")
        with np.errstate(all="ignore"):
            yield self._derivatives(x, Layout(x))

    def _derivatives(self, point: Any, layout: Layout) -> Derivatives | None:
        def on_vectors(function: Callable[..., Any], name: str) -> Callable[..., Array]:
            return lambda *vectors: layout.flat(function(*map(layout.shaped, vectors)), name)

        x, gradient = layout.flat(point, "x"), on_vectors(self._gradient, "gradient(x)")
        last, self._last = self._last, None
        if not (np.isfinite(x).all() and np.isfinite(g := gradient(x)).all()):
            return None
        again = self._gradient(layout.shaped(x))
        if not length(layout.flat(again, "gradient(x)") - g) <= _SAME_GRADIENT * length(g):
            raise InputError(
                "gradient(x) differs between two calls. It may take a fresh batch, or draw random "
                "numbers as dropout does: give it a batch and a key that stay fixed"
            )
        self._last, self._first_size = x, self._first_size or length(x)
        # Both ends are taken now, so the secant is of one function even if the batch has changed.
        is_a_move = last is not None and len(last) == len(x)
        mean_curvature = secant(x, g, last, gradient(last)) if is_a_move else math.nan
        product: VectorField
        if self._hvp:
            product = partial(on_vectors(self._hvp, "hvp(x, v)"), x)
        elif holds_jax(again) and (traced := _traced_product(self._gradient, layout.shaped(x))):
            product = on_vectors(traced, "the product")
        else:
            product = _Differences(gradient, x, g, max(length(x), self._first_size), layout.eps)
        return Derivatives(g, mean_curvature, product)


def _traced_product(gradient: Callable[..., Any], x: Any) -> Callable[[Any], Any] | None:
    """Return v ↦ ∇²f(x)v by JAX, if it can trace the gradient. The Hessian is its own transpose."""
    import jax

    try:
        _, transposed = jax.vjp(gradient, x)
    except (TypeError, ValueError):
        return None
    return lambda v: transposed(v)[0]


class _Differences:
    """Products with the Hessian at x, by central differences of the gradient g.

    Each is taken at a width at which a shorter difference gives the same. Rounding spoils a width
    that is too short, and a bend or a kink one that is too long. `size` is that of the points, and
    `eps` their machine epsilon.
    """

    def __init__(self, gradient: VectorField, x: Array, g: Array, size: float, eps: float) -> None:
        self._gradient, self._x, self._rounding = gradient, x, eps * length(g)
        self._ratio, unit = eps**-0.1, max(size, 1.0)
        self._usual, self._longest = math.sqrt(eps) * unit, unit / 50
        self._shortest = max(10 * self._ratio * eps * (size or 1.0), 1e-30 * unit)
        self._largest = 0.0
        """The length of the largest product so far, beside which an error is judged."""

    def __call__(self, v: Array) -> Array:
        product, error, is_flat = self._difference(v, self._usual)
        if self._accepts(product, error, ACCURACY / 20):
            return product
        width, least_error = self._shortest, math.inf
        while width < self._longest:
            product, error, vanishes = self._difference(v, width)
            if self._accepts(product, error, ACCURACY):
                return product
            is_flat &= not product.any()
            # Rounding falls with the width, so this is a bend. From afar it would look steady.
            if error > 3 * least_error:
                break
            width, least_error = (
                width * self._ratio,
                math.inf if vanishes else min(least_error, error),
            )
        if is_flat:
            return 0 * v
        _log.warning("Differences of the gradient cannot resolve the curvature here. Give hvp.")
        return v * math.nan

    def _difference(self, v: Array, width: float) -> tuple[Array, float, bool]:
        """Return the product at a width, its error, and whether the shorter difference is 0."""
        try:
            wide, narrow = (
                (self._gradient(self._x + h * v) - self._gradient(self._x - h * v)) / (2 * h)
                for h in (width, width / self._ratio)
            )
        except (ArithmeticError, ValueError):  # The step leaves the domain.
            return v * math.nan, math.inf, False
        return wide, length(wide - narrow) + self._rounding / width, not narrow.any()

    def _accepts(self, product: Array, error: float, fraction: float) -> bool:
        largest = max(self._largest, length(product))
        if is_steady := error < fraction * largest:
            self._largest = largest
        return is_steady
