"""A member of the class, with its function and its ℓ in mpmath."""

from dataclasses import replace
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np

from gensmooth.attacking import closed_forms, pieces
from gensmooth.attacking.precise import Precise
from gensmooth.attacking.segments import accumulate
from gensmooth.core.arrays import Array
from gensmooth.core.problem import Problem
from gensmooth.core.progress import Progress
from gensmooth.core.smoothness import Ell


def precise_problem(problem: Problem, precise: Precise) -> Problem:
    """The ends of the pieces are taken as exact, and all the rest is worked out again."""
    segments, left, right = tables = [
        [
            SimpleNamespace(**dict(zip(table.dtype.names, precise.numbers(row), strict=True)))
            for row in table.tolist()
        ]
        for table in problem.parameters
    ]
    mu = precise.as_meant(problem.mu)
    for piece in [*left, *right]:
        piece.mu = mu
    for segment in segments:
        for name in ("ell", "slope", "square"):
            setattr(segment, name, precise.as_meant(float(getattr(segment, name))))
    forms = {name: precise.function(getattr(closed_forms, name)) for name in ("level", "steepest")}
    accumulate(segments, **forms)
    for side in (left, right):
        precise.function(pieces.integrate)(side, segments)
    x_star = 0.0 if problem.convex else precise.function(pieces.settle)(left, right)
    evaluate, progress = precise.function(closed_forms.value_and_slope), Progress("mpmath")
    calls = 0

    def gradient(x: Array, _: Any, g: Array) -> Any:
        nonlocal calls
        progress.update("%d gradients", calls := calls + 1)
        f, g[0] = evaluate(x[0], *tables) if precise.mp.isfinite(x[0]) else [precise.mp.nan] * 2
        return f

    kernels = pieces.Kernels(lambda x, _: evaluate(x[0], *tables)[0], gradient, compiles=False)
    x0, x_star = precise.numbers(problem.x0), precise.numbers([x_star])
    ell = _PreciseEll(problem.ell, precise)
    again = replace(problem, objective=kernels, x0=x0, x_star=x_star, ell=ell, mu=mu)
    Delta, slope = evaluate(x0[0], *tables)
    scales = {name: getattr(problem, name) for name in ("x_scale", "gradient_scale")}
    vars(again).update(scales, g0=abs(slope), Delta=Delta, R=abs(x0[0] - x_star[0]))
    return again


class _PreciseEll(Ell):
    """Its `gradient_bound` stays in floats."""

    _ell: Ell
    _precise: Precise

    def __init__(self, ell: Ell, precise: Precise) -> None:
        function = ell.function
        vars(self).update(
            {name: precise.as_meant(getattr(ell, name)) for name in ("L0", "Lrho", "rho")},
            function=precise.function(function) if isinstance(function, FunctionType) else function,
            _ell=ell,
            _precise=precise,
        )

    def __call__(self, u: Any) -> Any:
        u = self._precise.mp.one * u if np.ndim(u) == 0 else self._precise.numbers(u)
        return self.function(u) + 0 * u if self.function else u**self.rho * self.Lrho + self.L0

    def gradient_bound(self, F: float) -> float:
        return self._ell.gradient_bound(float(F))
