"""What samples beyond the box suggest of a power ℓ.

Constants that hardly rise as the box grows guide the choice of ρ. They are no evidence that an ℓ
exists, since log log x hardly rises either. A curvature that keeps rising while the gradient does
not is evidence against.
"""

import math
from itertools import pairwise

import numpy as np

from gensmooth.checking.envelope import Aim, fit_at
from gensmooth.checking.facts import Global, Growth, Trend
from gensmooth.checking.formula.landscape import SCALES, Cloud, Landscape
from gensmooth.checking.formula.valleys import steepest_exponent
from gensmooth.core.arrays import Array

RHOS = (0.0, 1 / 2, 2 / 3, 4 / 5, 1.0, 5 / 4, 3 / 2, 2.0, 3.0)
SETTLED_RISE = 1.25
"""A constant has settled if wider samples raise it by at most this factor."""


class Beyond:
    def __init__(
        self, land: Landscape, cloud: Cloud, box: Array, aim: Aim, ends: list[float]
    ) -> None:
        """`ends` has the least ρ at each end of the domain, in one variable."""
        self._land, self._box, self._ends = land, box, ends
        remoteness = land.remoteness(cloud.points, box)
        self.cloud = cloud.where(remoteness <= SCALES[-1])
        self._remoteness = remoteness[remoteness <= SCALES[-1]]
        # At the start's gradient, and at a small one, where a valley cannot hide.
        self._small, self._large = min(1.0, 2 * aim.g0), 2 * aim.g0
        least = max((rho for rho in ends if rho < math.inf), default=0.0)
        self.allowed = [least, *(rho for rho in RHOS if rho > least + 0.01)]
        self.settled = [] if math.inf in ends else list(filter(self._settles, self.allowed))

    def _constants(self, rho: float, u: float) -> list[float]:
        """The least ℓ(u) that covers the samples, as the box grows."""
        parts = (self.cloud.where(self._remoteness <= scale) for scale in SCALES)
        return [float(fit_at(part.gradient, part.curvature, rho, u)(u)) for part in parts]

    def _settles(self, rho: float) -> bool:
        for u in {self._small, self._large}:
            first, _, before, last = self._constants(rho, u)
            if last > SETTLED_RISE * before or last > max(1e8 * first, 1e30):
                return False
        return not self._rises_until_overflow(rho)

    def _rises_until_overflow(self, rho: float) -> bool:
        """A constant also levels off where float64 overflows, as that of exp(x²) does for ρ = 1."""
        steepest = self.cloud.gradient.max(initial=0.0)
        if steepest < 1e100:
            return False
        milder = self.cloud.where(self.cloud.gradient <= steepest ** (1 / 3))
        before, last = (
            fit_at(part.gradient, part.curvature, rho, self._large)(self._large)
            for part in (milder, self.cloud)
        )
        return bool(last > SETTLED_RISE * before)

    def _rises_at_small_gradients(self) -> bool:
        """At every scale, and more slowly than on the flank of a distant bump."""
        curvature = np.where(self.cloud.gradient <= self._small, self.cloud.curvature, 0.0)
        peaks = (curvature[self._remoteness <= scale].max(initial=0.0) for scale in SCALES)
        return all(2 * inner < outer < 1e4 * inner for inner, outer in pairwise(peaks))

    def _trend(self, centre: Array) -> Trend:
        if self._ends and not np.isnan(self._ends).any():
            needed = max(self._ends)
        elif math.inf in self._ends or (not self.settled and self._rises_at_small_gradients()):
            needed = math.inf
        elif self._ends:
            needed = math.nan
        else:
            needed = steepest_exponent(self._land, self._box, centre, self._small)
        if math.isnan(needed) and 0.0 in self.settled:
            needed = 0.0
        if needed == math.inf:
            return "growing"
        # A measured exponent is good to about a tenth.
        self.settled = [rho for rho in self.settled if rho >= needed - 0.1]
        return "undecided"

    def growth(self, centre: Array, rho: float, whole: Global) -> Growth:
        """Valleys are followed from `centre`, unless a proof has settled the trend.

        The constants are for `rho`, or for the least ρ above it at which they hardly rise.
        """
        trend: Trend
        if whole.ell:
            trend, self.settled = "settles", [whole.ell.rho]
        else:
            trend = "growing" if whole.status == "refuted" else self._trend(centre)
        if trend != "growing" and self.settled:
            rho = max(rho, self.settled[0])
        return Growth(trend, rho, SCALES, self._small, self._constants(rho, self._small))
