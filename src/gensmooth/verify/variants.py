"""The same problem from other starts and along other axes, the same on every processor."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from gensmooth.core.arrays import Array
from gensmooth.core.problem import Objective, Problem
from gensmooth.engine.jit import allocating
from gensmooth.engine.numba_internals import by_address

GAP_WITHIN = 4
"""The gap at a random start is within this factor of that at the given one."""
_MOST_DRAWS = 200


def random_start(problem: Problem, rng: np.random.Generator) -> Problem:
    """Within half the distance to the solution, or nearer if the domain or the gap demands it."""
    size = len(problem.x0)
    width = float(f"{problem.reach / 4 / size**0.5:.2g}")
    for draw in range(_MOST_DRAWS):
        shift = width / 2 ** (draw // 4) * rng.uniform(-1, 1, size)
        moved = replace(problem, x0=problem.x0 + shift)
        if problem.Delta / GAP_WITHIN <= moved.Delta <= problem.Delta * GAP_WITHIN:
            return moved
    return problem


def random_rotation(size: int, rng: np.random.Generator) -> Array:
    """Uniform over the orthogonal matrices, by Gram–Schmidt: LAPACK's digits vary by processor."""
    rows = rng.standard_normal((size, size))
    for k, row in enumerate(rows):
        for _ in range(2 if k else 0):
            overlaps = (rows[:k] * row).cumsum(axis=1)[:, -1:]
            row -= (overlaps * rows[:k]).cumsum(axis=0)[-1]
        row /= np.sqrt((row * row).cumsum()[-1])
    return rows


def rotated(problem: Problem, Q: Array) -> Problem:
    """z → f(Qz), for an orthogonal Q. It can be run, but not examined."""
    back = np.ascontiguousarray(Q.T)
    points = {name: getattr(problem, name) for name in ("x0", "x_star", "resting_point")}
    turned: dict[str, Any] = {k: _times(Q, x) for k, x in points.items() if x is not None}
    f = problem.objective
    kernels = f.value, f.gradient, problem.parameters
    value, gradient, parameters = by_address(*kernels) if f.compiles else kernels
    objective: Any = _Rotated(f, *_along_other_axes(value, gradient, f.compiles))
    return replace(problem, objective=objective, parameters=(parameters, Q, back), **turned)


@allocating
def _times(transposed: Array, vector: Array) -> Array:
    """The matrix is given transposed, so that each sum is in order and the loop vectorises."""
    product = np.zeros(len(vector))
    for j in range(len(vector)):
        for i in range(len(vector)):
            product[i] += transposed[j, i] * vector[j]
    return product


@dataclass(frozen=True, eq=False)
class _Rotated:
    """Its parameters are those of f, Q and Qᵀ."""

    f: Objective
    value: Any
    gradient: Any

    @property
    def compiles(self) -> bool:
        return self.f.compiles

    @property
    def has_boundary(self) -> bool:
        return self.f.has_boundary


@lru_cache(maxsize=4)
def _along_other_axes(f_value: Any, f_gradient: Any, compiles: bool) -> tuple[Any, Any]:
    def value(z: Array, p: Any) -> float:
        return f_value(_times(p[2], z), p[0])

    def gradient(z: Array, p: Any, g: Array) -> float | None:
        slope = np.empty(len(z))
        found = f_gradient(_times(p[2], z), p[0], slope)
        slope = _times(p[1], slope)
        for i in range(len(z)):
            g[i] = slope[i]
        return found

    return (allocating(value), allocating(gradient)) if compiles else (value, gradient)
