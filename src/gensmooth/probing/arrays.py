"""The gradient and the Hessian's products of NumPy or JAX functions, at a point that is given."""

import logging
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
from autograd.misc import flatten

from gensmooth.core.arrays import Array
from gensmooth.core.errors import InputError
from gensmooth.probing.tracking import ACCURACY, Derivatives, secant
from gensmooth.problems.differences import VectorField
from gensmooth.problems.lanczos import length

_SAME_GRADIENT = 1e-5
_WIDTHS = 10.0 ** np.array([0, -1, 1, -2, 2, 3, 4, 5, 6, 7])
"""The widths of a difference that are tried in turn, as multiples of the usual one."""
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
        self._farthest = 0.0
        """The largest ‖x‖ so far. It stays a fair scale for rounding as a run converges to 0."""

    def gaussian(self, like: Array, seed: int) -> Array:
        """Draw a vector from a generator of our own."""
        return np.random.default_rng(seed).standard_normal(len(like), dtype=like.dtype)

    @contextmanager
    def at(self, x: Any) -> Iterator[Derivatives | None]:
        """Give the derivatives at x. None if x or the gradient there is not finite."""
        if x is None:
            raise InputError("this probe was given a gradient, so it needs a point: measure(x)")
        with np.errstate(all="ignore"):
            yield self._derivatives(*_flattened(x, "x"))

    def _derivatives(self, x: Array, shaped: Callable[[Array], Any]) -> Derivatives | None:
        def on_vectors(function: Callable[..., Any], name: str) -> Callable[..., Array]:
            def call(*vectors: Array) -> Array:
                # Copies both ways, as a function may change its argument or reuse its result.
                result, _ = _flattened(function(*(shaped(v.copy()) for v in vectors)), name)
                if len(result) != len(x):
                    raise InputError(f"{name} has {len(result):,} numbers, and x has {len(x):,}")
                return result

            return call

        gradient = on_vectors(self._gradient, "gradient(x)")
        last, self._last = self._last, None
        if not (np.isfinite(x).all() and np.isfinite(g := gradient(x)).all()):
            return None
        if not length(gradient(x) - g) <= _SAME_GRADIENT * length(g):
            raise InputError(
                "gradient(x) differs between two calls. It may take a fresh batch, or draw random "
                "numbers as dropout does: give it a batch and a key that stay fixed"
            )
        self._last, self._farthest = x, max(self._farthest, length(x))
        # Both ends are taken now, so the secant is of one function even if the batch has changed.
        is_a_move = last is not None and len(last) == len(x)
        mean_curvature = secant(x, g, last, gradient(last)) if is_a_move else math.nan
        if hvp := self._hvp or _traced_hvp(self._gradient, shaped(x)):
            return Derivatives(g, mean_curvature, partial(on_vectors(hvp, "hvp(x, v)"), x))
        return Derivatives(g, mean_curvature, _Differences(gradient, x, g, self._farthest or 1.0))


class _Differences:
    """Products with the Hessian at x, by central differences of the gradient g.

    The first product chooses the width: one at which a shorter difference gives the same. Rounding
    spoils a width that is too short, and a bend or a kink one that is too long.
    """

    def __init__(self, gradient: VectorField, x: Array, g: Array, scale: float) -> None:
        self._gradient, self._x = gradient, x
        eps = float(max(np.finfo(x.dtype).eps, np.finfo(g.dtype).eps))
        self._usual_width, self._width = math.sqrt(eps) * scale, 0.0

    def __call__(self, v: Array) -> Array:
        self._width = self._width or self._steady_width(v)
        return self._difference(v, self._width) if self._width > 0 else v * math.nan

    def _difference(self, v: Array, width: float) -> Array:
        x = self._x
        return (self._gradient(x + width * v) - self._gradient(x - width * v)) / (2 * width)

    def _steady_width(self, v: Array) -> float:
        """Return the width with the least doubt. It is NaN if every one has too much."""
        doubts, is_flat = {math.nan: ACCURACY}, True
        for width in (self._usual_width * _WIDTHS).tolist():
            with suppress(ArithmeticError, ValueError):  # A long step may leave the domain.
                wide, narrow = (self._difference(v, width * part) for part in (1, 0.37))
                is_flat &= not (wide.any() or narrow.any())
                doubts[width] = length(wide - narrow) / length(wide)
                if doubts[width] < ACCURACY / 20:
                    break
        best = self._usual_width if is_flat else min(doubts, key=doubts.__getitem__)
        if math.isnan(best):
            _log.warning("Differences of the gradient cannot resolve the curvature here. Give hvp.")
        return best


def _flattened(tree: Any, name: str) -> tuple[Array, Callable[[Array], Any]]:
    """Copy the numbers of a point into one vector of floats. Also returns the way back."""
    try:
        if _is_jax(tree):
            from jax.flatten_util import ravel_pytree

            flat, unravel = ravel_pytree(tree)
            vector = np.array(flat, dtype=float if flat.dtype == float else np.float32)
            return vector, lambda v: unravel(v.astype(flat.dtype))
        if isinstance(tree, dict) or (isinstance(tree, list | tuple) and any(map(_is_tree, tree))):
            return flatten(tree)
        array = np.asarray(tree)
        if array.dtype.kind not in "iuf" or not array.size:
            raise TypeError
    except (TypeError, ValueError, RuntimeError):
        raise InputError(f"{name} must be an array of numbers, or a dict or list of them") from None
    vector = array.astype(np.float32 if array.dtype == np.float32 else float).ravel()
    return vector, lambda v: v.astype(vector.dtype, copy=False).reshape(array.shape)


def _is_tree(item: Any) -> bool:
    return isinstance(item, dict | list | tuple | np.ndarray)


def _is_jax(tree: Any) -> bool:
    """Say whether a point holds JAX's arrays. It cannot, unless the user has imported JAX."""
    jax = sys.modules.get("jax")
    return jax is not None and any(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(tree))


def _traced_hvp(gradient: Callable[..., Any], x: Any) -> Callable[..., Any] | None:
    """Return JAX's own derivative of the gradient, if x is JAX's and it can trace the gradient."""
    if not _is_jax(x):
        return None
    import jax

    try:
        _, product = jax.linearize(gradient, x)
    except TypeError:
        return None
    return lambda _, v: product(v)
