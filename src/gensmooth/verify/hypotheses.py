"""The usual hypotheses of a theorem, checked on a problem at sample points.

Passing there is not a proof. The *standing* hypotheses are those of every theorem: f is ℓ-smooth
and bounded below by f*, and x₀ is in its domain.
"""

from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from gensmooth.core.arrays import Array
from gensmooth.core.problem import Problem
from gensmooth.verify.checks import Check, at_most, require

HYPOTHESIS_NAMES = ["convex", "minimiser", "strongly_convex", "sub_quadratic", "at_most_linear"]
_SAMPLES = 1024


def _sample_points(problem: Problem) -> Array:
    """Draw points at every scale around x* and x₀, half along the axes, where ℓ is tightest."""
    rng = np.random.default_rng(0)
    count, dimension, reach = _SAMPLES, len(problem.x0), problem.reach
    directions = rng.standard_normal((count, dimension))
    directions[::2] *= rng.integers(dimension, size=(count, 1))[::2] == np.arange(dimension)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    centres = np.where(rng.random((count, 1)) < 0.75, problem.centre, problem.x0)
    return np.vstack([problem.x0, centres + reach * rng.random((count, 1)) ** 3 * directions])


class SamplePoints(NamedTuple):
    """Points in the domain, with f, ‖∇f‖, the least eigenvalue of ∇²f and ‖∇²f‖ at each."""

    points: Array
    values: Array
    gradient: Array
    lowest: Array
    curvature: Array


def _sample(problem: Problem, points: Array) -> SamplePoints:
    points = points[np.isfinite(problem.values(points))]
    norms = np.hypot.reduce(problem.gradients(points), axis=1, initial=0.0)
    return SamplePoints(points, problem.values(points), norms, *problem.spectrum(points))


@lru_cache(maxsize=1)
def usual_samples(problem: Problem) -> SamplePoints:
    """Return the problem's samples. The last are kept, for the next theorem."""
    return _sample(problem, _sample_points(problem))


class Hypotheses:
    """The checks of the usual hypotheses on one problem.

    Each is what the problem states, and, unless the problem is diagnosed, what the samples show.
    """

    def __init__(self, problem: Problem, points: Array | None = None) -> None:
        self._problem, self._points = problem, points

    @cached_property
    def _samples(self) -> SamplePoints:
        problem = self._problem
        return usual_samples(problem) if self._points is None else _sample(problem, self._points)

    def standing(self) -> list[Check]:
        """Check that f is ℓ-smooth and bounded below by f*, and that x₀ is in its domain."""
        problem = self._problem
        start = require("start in the domain", bool(np.isfinite(problem.Delta + problem.g0)))
        if problem.diagnosed:
            return [start]
        at = self._samples
        return [
            start,
            at_most("ℓ-smooth", at.curvature, np.minimum(problem.ell(at.gradient), 1e300)),
            at_most("f ≥ f*", problem.f_star, at.values, problem.f_scale),
        ]

    def named(self, names: Iterable[str]) -> list[Check]:
        """Check the standing hypotheses, and those of `HYPOTHESIS_NAMES` that a theorem lists."""
        return [*self.standing(), *(getattr(self, name)() for name in names)]

    def convex(self) -> Check:
        """Check that ∇²f ⪰ 0."""
        return self._curvature_at_least("convex", 0.0, stated=self._problem.convex)

    def minimiser(self) -> Check:
        """Check that a point x* is known, with f(x*) = f*."""
        problem = self._problem
        if problem.x_star is None or problem.diagnosed:
            return require("minimiser", problem.x_star is not None)
        value = problem.values(problem.x_star[None])
        return at_most("minimiser", value, problem.f_star, problem.f_scale)

    def strongly_convex(self) -> Check:
        """Check that ∇²f ⪰ μI, with μ > 0."""
        mu = self._problem.mu
        return self._curvature_at_least("μ-strongly convex", mu, stated=mu > 0)

    def _curvature_at_least(self, name: str, least: float, stated: bool) -> Check:
        if self._problem.diagnosed:
            return require(name, stated)
        at = self._samples
        return at_most(name, least, at.lowest, at.curvature) + require(name, stated)

    def sub_quadratic(self) -> Check:
        """Check that ℓ(u)/u² tends to 0."""
        return require("sub-quadratic ℓ", self._problem.ell.sub_quadratic)

    def at_most_linear(self) -> Check:
        """Check that ℓ lies under some L₀ + L₁u."""
        return require("at most linear ℓ", self._problem.ell.at_most_linear)
