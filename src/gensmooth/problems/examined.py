"""An objective that is written as kernels, with a Hessian in NumPy to examine it by."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gensmooth.core.arrays import Array
from gensmooth.problems.problem import extreme_eigenvalues


@dataclass(frozen=True, eq=False)
class Examined:
    value: Callable[[Array, Any], float]
    gradient: Callable[[Array, Any, Array], float]
    lane_gradient: Any
    """None if SGD is not run on it."""
    hessian: Callable[[Array], Array]
    """∇²f, or any symmetric matrix with the same extreme eigenvalues."""
    terms: float
    """The size of the terms that are summed in f."""
    has_boundary: bool = False
    compiles = True

    def derivatives(self, order: int, points: Array, p: Any) -> Array:
        points = np.ascontiguousarray(points)
        if order == 0:
            return np.array([self.value(x, p) for x in points])
        slopes = np.empty_like(points)
        for x, g in zip(points, slopes, strict=True):
            self.gradient(x, p, g)
        return slopes

    @np.errstate(all="ignore")
    def spectrum(self, points: Array, p: Any) -> tuple[Array, Array]:
        return extreme_eigenvalues(np.array([self.hessian(x) for x in points]))

    def rounding_scale(self, x: Array, p: Any) -> float:
        return self.terms
