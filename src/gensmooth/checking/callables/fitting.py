"""A power ℓ over the samples of callables, and whether it keeps growing with the distance."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from gensmooth.checking.callables.samples import Sample
from gensmooth.checking.envelope import Aim, fit_at
from gensmooth.checking.facts import Growth, Trend, round_up
from gensmooth.checking.formula.beyond import RHOS, SETTLED_RISE
from gensmooth.core.arrays import Array
from gensmooth.core.smoothness import Ell

SLACK = 1.05
"""The runs pass between the samples, and a measured curvature errs on the low side."""
STEEPEST_RHO = RHOS[-1]
_GROWING_RISE = 1.5
_ERROR_OF_RHO = 0.05


class Fit:
    def __init__(self, samples: Sequence[Sample], distances: Sequence[float], aim: Aim) -> None:
        """The first distance is that of the region, which ℓ must cover."""
        self._distances, self._aim = distances, aim
        rows = np.array(samples).reshape(-1, 3)
        self._distance, self._gradient, self._curvature = rows[rows[:, 0] <= distances[-1]].T
        self._near = self._distance <= distances[0]

    def ell(self, small: float) -> Ell:
        """Over the region, and over the points beyond it too if that costs little step."""
        aim = self._aim
        if self._keeps_growing(small):
            fits = [self._cover(self._near, rho) for rho in RHOS if rho < 2]
            best = min(map(aim.L, fits))
            return next(ell for ell in fits if aim.L(ell) <= 2 * best)
        rho = self._least_rho()
        near, wide = self._cover(self._near, rho), self._cover(np.ones_like(self._near), rho)
        return wide if aim.L(wide) <= 2 * aim.L(near) else near

    def growth(self, small: float) -> Growth:
        """At a `small` gradient, where a valley cannot hide."""
        rho = self.ell(small).rho
        constants = self._constants(rho, small)
        trend: Trend = "growing" if self._keeps_growing(small) else "undecided"
        return Growth(trend, rho, self._distances, small, constants)

    def _cover(self, chosen: Array, rho: float) -> Ell:
        gradient, curvature = self._gradient[chosen], self._curvature[chosen]
        ell = self._aim.fit(gradient, curvature, rho)
        # A step that follows the gradient ends near 1/L₀, so the power gets more than its share
        # of the slack, and L₀ is no higher than the points then need.
        Lrho = round_up(min(SLACK**2 * ell.Lrho, 1e305))
        needed = np.fmax.reduce(SLACK * curvature - Lrho * gradient**rho, initial=0.0)
        return Ell(round_up(min(needed or ell.L0, 1e305)), Lrho, rho)

    def _height(self, chosen: Array, rho: float, u: float) -> float:
        """The least ℓ(u) that covers these points."""
        return float(fit_at(self._gradient[chosen], self._curvature[chosen], rho, u)(u))

    def _constants(self, rho: float, u: float) -> list[float]:
        return [self._height(self._distance <= distance, rho, u) for distance in self._distances]

    def _keeps_growing(self, u: float) -> bool:
        """Even for the steepest power, so the curvature rises while the gradient does not.

        It must rise twice in a row, as a single bump does not. The last distance may be an
        exception, since the ascent can lose a valley that has become too narrow.
        """
        constants = self._constants(STEEPEST_RHO, u)[1:]
        rises = [outer > _GROWING_RISE * inner for inner, outer in pairwise(constants)]
        return any(first and second for first, second in pairwise(rises))

    def _least_rho(self) -> float:
        """The least for which the steepest points ask little more of ℓ than the milder ones do."""
        usual = max(self._aim.g0, np.median(self._gradient[self._near]))
        steepest = self._gradient[self._curvature.argmax()]
        middle = max(np.sqrt(usual) * np.sqrt(steepest), 4 * usual)
        allowed = SETTLED_RISE * max(1.0, steepest / middle) ** _ERROR_OF_RHO
        milder, every = self._gradient <= middle, np.ones_like(self._near)
        for rho in RHOS:
            if self._height(every, rho, usual) <= allowed * self._height(milder, rho, usual):
                return rho
        return STEEPEST_RHO
