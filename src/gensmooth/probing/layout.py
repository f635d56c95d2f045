"""A point that is an array, or a tree of them in dicts and lists, as one flat vector and back."""

import math
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from numbers import Number
from typing import Any

import numpy as np

from gensmooth.core.arrays import Array
from gensmooth.core.errors import InputError
from gensmooth.problems.differences import EPS, EPS_32

_EPS_BY_BYTES = {2: 2.0**-7, 4: EPS_32}  # Two bytes may be bfloat16, the coarser kind.


class Layout:
    """The place, the shape and the type of each array of a point.

    Attributes:
        eps: The machine epsilon of the coarsest array that it has flattened.
    """

    def __init__(self, point: Any) -> None:
        self._is_jax, self.eps = holds_jax(point), EPS
        arrays = self._arrays(point, "x")
        self._shapes = {place: array.shape for place, array in arrays.items()}
        self._types = [float if a.dtype.kind in "biu" else a.dtype for a in arrays.values()]
        self._dtype = float if any(np.dtype(t).itemsize > 4 for t in self._types) else np.float32
        self._places = self._map(lambda place, _: place, point)

    def flat(self, tree: Any, name: str) -> Array:
        """Copy a point, or a result of the same form, into one vector."""
        arrays = self._arrays(tree, name)
        shapes = {place: array.shape for place, array in arrays.items()}
        if _essential(shapes) != _essential(self._shapes):
            raise InputError(f"{name} is {_form(shapes)}, and x is {_form(self._shapes)}")
        self.eps = max(self.eps, *(_eps(array) for array in arrays.values()))
        return np.concatenate([arrays[place].ravel() for place in self._shapes], dtype=self._dtype)

    def shaped(self, vector: Array) -> Any:
        """Copy a vector into the form of the point."""
        native = sys.modules["jax.numpy"].asarray if self._is_jax else np.asarray
        ends = np.cumsum([math.prod(shape) for shape in self._shapes.values()])
        parts = zip(self._shapes.items(), np.split(vector, ends[:-1]), self._types, strict=True)
        arrays = {place: native(v.reshape(shape).astype(kind)) for (place, shape), v, kind in parts}
        return self._map(lambda _, place: arrays[place], self._places)

    def _arrays(self, tree: Any, name: str) -> dict[str, Array]:
        arrays: dict[str, Array] = {}
        with suppress(TypeError, ValueError, RuntimeError):
            self._map(lambda place, leaf: arrays.setdefault(place, np.asarray(leaf)), tree)
            are_real = all(np.can_cast(array.dtype, float) for array in arrays.values())
            if are_real and any(array.size for array in arrays.values()):
                return arrays
        raise InputError(f"{name} must be an array of real numbers, or a dict or list of them")

    def _map(self, function: Callable[[str, Any], Any], tree: Any) -> Any:
        """Replace each leaf by function(place, leaf). A list of plain numbers is one leaf."""
        if not self._is_jax:
            return _mapped(function, tree, "")
        trees = sys.modules["jax"].tree_util
        return trees.tree_map_with_path(
            lambda path, leaf: function(trees.keystr(path), leaf), tree, is_leaf=_is_numbers
        )


def holds_jax(tree: Any) -> bool:
    """Say whether a tree holds JAX's arrays. It cannot, unless the user has imported JAX."""
    jax = sys.modules.get("jax")
    return jax is not None and any(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(tree))


def _mapped(function: Callable[[str, Any], Any], tree: Any, place: str) -> Any:
    def children(items: Any) -> Iterator[Any]:
        return (_mapped(function, item, f"{place}[{key!r}]") for key, item in items)

    if isinstance(tree, Mapping):
        return dict(zip(tree, children(tree.items()), strict=True))
    if isinstance(tree, list | tuple) and not _is_numbers(tree):
        return getattr(tree, "_make", type(tree))(children(enumerate(tree)))
    return function(place, tree)


def _is_numbers(tree: Any) -> bool:
    """Say whether this is a list or tuple of plain numbers, or of such lists."""
    return type(tree) in (list, tuple) and all(
        isinstance(x, Number) or _is_numbers(x) for x in tree
    )


def _essential(shapes: dict[str, tuple[int, ...]]) -> dict[str, list[int]]:
    return {place: [size for size in shape if size != 1] for place, shape in shapes.items()}


def _form(shapes: dict[str, tuple[int, ...]]) -> str:
    return ", ".join(f"{place} of shape {shape}".strip() for place, shape in shapes.items())[:300]


def _eps(array: Array) -> float:
    return 0.0 if array.dtype.kind in "biu" else _EPS_BY_BYTES.get(array.itemsize, 0.0)
