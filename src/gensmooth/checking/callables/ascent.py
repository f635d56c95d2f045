"""An ascent on ‖∇²f‖/ℓ(‖∇f‖) for callables, out to growing distances.

Random samples miss the floor of a valley, where the curvature is large and the gradient is not.
The ascent only proposes points: the survey measures them, and allows for rounding.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from scipy.optimize import minimize

from gensmooth.checking.callables.samples import Survey
from gensmooth.core.arrays import Array
from gensmooth.core.smoothness import Ell
from gensmooth.problems.differences import length

Height = Callable[[Array, Array], tuple[float, Array]]
"""What is maximised, and its gradient in x, given x and a unit vector v."""
_HALVINGS = 30


@dataclass
class Ascent:
    survey: Survey
    centre: Array
    evaluations: int
    """In one round of L-BFGS. Each takes about four gradients, or one and three products."""
    restarts: int
    """The random starts at each distance."""
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    def outwards(
        self, ell: Ell, start: Array, distances: Iterable[float], floor: float | None = None
    ) -> None:
        """Within each distance of the centre, from the best point so far and from random ones.

        With `floor`, a climb first follows the valleys where the gradient is about that small.
        """
        best = start
        for distance in distances:
            if self.survey.is_refuted:
                return
            rounds: list[Height] = [partial(self._log_ratio, ell)] * 2
            if floor:
                rounds = [partial(self._tilted, floor * distance)] * 3 + rounds[:1]
            starts = [best, *(self._random_point(distance) for _ in range(self.restarts))]
            climbs = [self._climb(ell, rounds, x, distance) for x in starts]
            _, best = max(climbs, key=lambda climb: climb[0])

    def _random_point(self, distance: float) -> Array:
        """At that distance, or nearer if the domain ends first."""
        offset = self.rng.standard_normal(len(self.centre))
        offset *= distance / length(offset)
        points = (self.centre + offset / 2**k for k in range(_HALVINGS))
        return next(filter(self.survey.is_finite, points), self.centre)

    def _climb(
        self, ell: Ell, rounds: Sequence[Height], x: Array, distance: float
    ) -> tuple[float, Array]:
        """The ratio that the survey confirms at the end of a climb from x, and that end.

        A round moves x for a fixed v, and Lanczos then turns v to the largest curvature again.
        """
        f = self.survey.f
        for height in [*rounds, None]:
            if not (self.survey.is_finite(x) and (directions := f.extreme_directions(x))):
                return 0.0, x
            if height:
                x = self._quasi_newton(height, x, directions[-1], distance)
        sample = self.survey.closely(x, directions[-1], min(length(x - self.centre), distance))
        return (sample.curvature / ell(sample.gradient) if sample else 0.0), x

    def _quasi_newton(self, height: Height, start: Array, v: Array, distance: float) -> Array:
        """L-BFGS in a ball. A point outside it stands for the nearest point inside."""
        unit, level = distance / 16, height(start, v)[0]
        if not math.isfinite(level):
            return start

        def inside(z: Array) -> tuple[Array, float]:
            offset = start - self.centre + unit * z
            shrink = distance / max(length(offset), distance)
            return shrink * offset, shrink

        def loss(z: Array) -> tuple[float, Array]:
            offset, shrink = inside(z)
            value, uphill = height(self.centre + offset, v)
            if not (math.isfinite(value) and np.isfinite(uphill).all()):
                # L-BFGS gives up at a value that is not finite, so it is shown a wall.
                return length(z), np.zeros_like(z)
            if shrink < 1:
                uphill = shrink * (uphill - (uphill @ offset) / distance * offset / distance)
            return level - value, -unit * uphill

        options = {"maxfun": self.evaluations, "maxcor": 20 if len(start) <= 1000 else 3}
        found = minimize(loss, np.zeros_like(start), jac=True, method="L-BFGS-B", options=options)
        return self.centre + inside(found.x)[0]

    def _log_ratio(self, ell: Ell, x: Array, v: Array) -> tuple[float, Array]:
        """log(|vᵀ∇²f v|/ℓ(‖∇f‖))"""
        f = self.survey.f
        if not math.isfinite(f.f(x)):
            return math.nan, x
        slope = f.slope(x)
        value, uphill = self._log_curvature(x, v, slope)
        u = length(slope)
        limit = ell(u)
        if (exponent := np.log(ell(1.001 * u) / limit) / math.log(1.001)) > 0:
            uphill -= exponent / u * f.product(x, slope / u, slope)
        return value - np.log(limit), uphill

    def _tilted(self, unit: float, x: Array, v: Array) -> tuple[float, Array]:
        """log|vᵀ∇²f v| − f/unit.

        A penalty on ‖∇f‖ squares the condition number of a valley, and this one on f does not.
        """
        f = self.survey.f
        slope = f.slope(x)
        value, uphill = self._log_curvature(x, v, slope)
        return value - f.f(x) / unit, uphill - slope / unit

    def _log_curvature(self, x: Array, v: Array, slope: Array) -> tuple[float, Array]:
        f = self.survey.f
        # Far out the gradient is large, and so is the rounding in its second difference.
        width = max(f.width(x), 1e-6 * length(x - self.centre))
        curvature, rise = f.curvature_along(x, v, slope, width)
        return np.log(abs(curvature)), rise / curvature
