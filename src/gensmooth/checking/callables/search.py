"""Where callables are sampled, and the ℓ that the samples refute, support or suggest."""

from collections.abc import Iterable
from itertools import islice

import numpy as np

from gensmooth.checking.callables.ascent import Ascent
from gensmooth.checking.callables.blow_up import lines, stationary_point
from gensmooth.checking.callables.descent import gradient_path
from gensmooth.checking.callables.fitting import STEEPEST_RHO, Fit
from gensmooth.checking.callables.samples import Survey, scattered
from gensmooth.checking.envelope import Aim
from gensmooth.checking.facts import Growth, round_up
from gensmooth.core.arrays import Array
from gensmooth.core.smoothness import Ell
from gensmooth.problems.callables import Callables
from gensmooth.problems.differences import length

# Each budget holds up to 1,000 variables, and then falls in proportion, down to its second value.
SAMPLES, PATH, ASCENT, RESTARTS, LINES = (1024, 48), (2048, 32), (50, 4), (1, 0), (21, 2)
SCALES = (1, 4, 16, 64, 256)
"""The growing distances, as multiples of the region's radius."""
FURTHER = (1024, 4096, 16384)
"""A stated ℓ is attacked out to these too, since its constants may be large."""
_AFFORDABLE_RISE = 8
"""How many times shorter a step may be for the sake of the points around the runs."""


def affordable(budget: tuple[int, int], dimension: int) -> int:
    most, fewest = budget
    return int(np.clip(most * 1000 // dimension, fewest, most))


class Search:
    """The region is what lies within `radius` of the start, or of a descent to `centre`."""

    def __init__(
        self, f: Callables, x0: Array, centre: Array, radius: float, stated: Ell | None
    ) -> None:
        self.survey = Survey(f, stated or Ell(1.0), is_stated=stated is not None)
        self.x0, self.centre, self.radius = x0, centre, radius
        self._small = 1.0
        """A gradient norm that is small for this function."""

    @property
    def distances(self) -> list[float]:
        """Out to which the ascent goes."""
        scales = [*SCALES, *FURTHER] if self.survey.is_stated else SCALES
        return [scale * self.radius for scale in scales]

    def attack(self) -> None:
        """Look for a point where the stated ℓ fails."""
        self._scatter(affordable(SAMPLES, len(self.x0)))
        self._explore()
        self._ascent(self.centre).outwards(self.survey.ell, self.x0, self.distances)

    def fit(self) -> None:
        survey, x0 = self.survey, self.x0
        # The survey judges rounding by ℓ(0), so it needs a first ℓ.
        for x in x0, self.centre:
            for v in survey.f.extreme_directions(x):
                survey.closely(x, v, 0.0)
        self._refit()
        self._scatter(affordable(SAMPLES, len(x0)), while_convex=True)
        if survey.least.value < 0:
            self._close_in()
        else:
            self._follow_the_flow()
        self._explore()
        for centre, distances in (self.centre, self.distances), (x0, [self.radius]):
            self._refit()
            self._ascent(centre).outwards(survey.ell, centre, distances)
        self._refit()

    def look_for_a_blow_up(self, end: Array, attained: bool) -> None:
        """Search around the start and the `end` of the descent for a point that no ℓ fits."""
        if attained:
            end = stationary_point(self.survey.f, end, affordable(PATH, len(end)))
        chosen = islice(lines(self.x0, end, self.radius), affordable(LINES, len(end)))
        self.survey.across(chosen, self.radius)
        self._refit()

    def along(self, iterates: Iterable[Array]) -> None:
        """Of a run that failed."""
        self.survey.along(iterates)
        self._refit()

    def growth(self) -> Growth:
        return self._fit().growth(self._small)

    def _scatter(self, count: int, while_convex: bool = False) -> None:
        """With `while_convex`, a negative curvature ends the sampling of all but the values."""
        x0 = self.x0
        for k, x in enumerate(scattered(x0, self.centre, self.radius, count)):
            if while_convex and self.survey.least.value < 0:
                self.survey.value_at(x)
            else:
                self.survey.at(x)
            for scale in (10, 100, 1e4) if k % 16 == 0 else ():
                self.survey.value_at(x0 + scale * (x - x0))

    def _follow_the_flow(self) -> Array:
        """It returns where the flow has got to."""
        for x in gradient_path(self.survey.f, self.x0, affordable(PATH, len(self.x0))):
            self.survey.at(x)
        return x

    def _close_in(self) -> None:
        """Start again on a smaller region, since a non-convex f is often far steeper off its runs.

        L-BFGS may also have gone where they never do, as it does on a network.
        """
        survey, x0 = self.survey, self.x0
        survey.samples, survey.plotted = [], []
        end = self._follow_the_flow()
        on_the_flow, highest = len(survey.samples), self._highest_curvature()
        if length(self.centre - end) > 4 * length(end - x0):
            self.centre = end
        widest = max(length(self.centre - x0), survey.f.length) / 2
        for radius in widest, widest / 4, widest / 16:
            del survey.samples[on_the_flow:], survey.plotted[on_the_flow:]
            self.centre, self.radius = self.centre if radius == widest else end, radius
            self._scatter(affordable(SAMPLES, len(x0)) // 4)
            self._ascent(self.centre).outwards(Ell(1.0), self.centre, [radius])
            if self._highest_curvature() <= _AFFORDABLE_RISE * highest:
                return

    def _highest_curvature(self) -> float:
        return max((sample.curvature for sample in self.survey.samples), default=0.0)

    def _explore(self) -> None:
        """Up the steepest walls, which show ρ, and along the valleys, which show growth."""
        if self.survey.samples:
            _, gradient, curvature = np.median(self.survey.samples, axis=0)
            usual = max(gradient, curvature * self.radius) or 1.0
            self._small = round_up(np.clip(usual, 1e-90, 1e90), 1)
        steep = Ell(1.0, self._small**-STEEPEST_RHO, STEEPEST_RHO)
        ascent = self._ascent(self.centre)
        ascent.outwards(Ell(1.0), self.x0, self.distances[: len(SCALES)])
        ascent.outwards(steep, self.centre, self.distances, floor=self._small)

    def _ascent(self, centre: Array) -> Ascent:
        d = len(centre)
        return Ascent(self.survey, centre, affordable(ASCENT, d), affordable(RESTARTS, d))

    def _refit(self) -> None:
        if self.survey.samples and not self.survey.is_stated:
            self.survey.ell = self._fit().ell(self._small)

    def _fit(self) -> Fit:
        survey, f = self.survey, self.survey.f
        # Theorem 5.2 is the only one that a non-convex function can get, so its step is the aim.
        Delta = max(0.0, f.f(self.x0) - survey.lowest.value) if survey.least.value < 0 else None
        aim = Aim(length(f.slope(self.x0)) or self._small, Delta)
        return Fit(survey.samples, self.distances[: len(SCALES)], aim)
