"""The samples of the curvature of callables, and the ℓ that they refute, support or suggest.

The region is what lies within `radius` of x₀, or of a descent from it to `centre`. A fitted ℓ must
cover the samples of the region. One point is held at a time, so memory is linear in the dimension.
"""

import math
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from gensmooth.checking.callables import searches
from gensmooth.checking.callables.searches import Ascent, BlowUp, budget
from gensmooth.checking.envelope import RHOS, SETTLED_RISE, StepSizeCriterion, fit_at
from gensmooth.checking.facts import Growth, Origin, Trend, levels_off, round_up
from gensmooth.core.arrays import Array
from gensmooth.core.smoothness import Ell
from gensmooth.problems.callables import Callables, Secant
from gensmooth.problems.differences import bisect, norm, sharpest_change

SCALES = (1, 4, 16, 64, 256)
"""The distances out to which the ascent goes, as multiples of the region's radius."""
FURTHER = (1024, 4096, 16384)
"""A claimed ℓ is tested out to these too, since its constants may be large."""
SLACK = 1.05
"""The runs pass between the samples, and a measured curvature errs on the low side."""
_AFFORDABLE_RISE = 8
"""How many times shorter a step size may be for the sake of the points around the runs."""
_PARTS_OF_A_STEP = 8
_GROWING_RISE = 1.5
"""ℓ counts as growing if it must rise by this factor from one distance to the next."""
_ERROR_OF_RHO = 0.05
"""How far the samples' own exponent may exceed the fitted ρ."""


class Witness(NamedTuple):
    """The most extreme value of some quantity so far, and where it was measured."""

    value: float
    point: Array | None = None
    secant: Secant | None = None


class Sample(NamedTuple):
    """A gradient norm and a curvature, and how their point was found."""

    gradient: float
    curvature: float
    origin: Origin
    distance: float = 0.0
    """From the centre. It is 0 for any point that was taken as part of the region."""


class Survey:
    """The most telling samples. Each value errs towards the claims by the error of measuring it.

    Attributes:
        ell: The claimed ℓ, or else the latest fit.
        ratio: The largest ‖∇²f‖/ℓ(‖∇f‖).
        least_curvature: The least eigenvalue of ∇²f.
        lowest: The least value of f.
        open_edge: Where f stops being finite without tending to +∞.
        kink: Where the gradient jumps, if a fitted ℓ failed there.
        run_error: The largest rounding error of f along a run.
        samples: All that were taken, also beyond the region.
        reach: The distance from the centre out to which ℓ is meant to cover them.
        blow_up: Where the curvature seems unbounded, if a search along lines finds that.
        small_gradient: A gradient norm that is small for this function.
    """

    def __init__(self, f: Callables, centre: Array, radius: float, claimed: Ell | None) -> None:
        self.f, self.centre, self.radius = f, centre, radius
        self.ell, self.ell_is_claimed = claimed or Ell(1.0), claimed is not None
        self.ratio = Witness(0.0)
        self.least_curvature = self.lowest = Witness(math.inf)
        self.open_edge: Array | None = None
        self.kink: Array | None = None
        self.blow_up: BlowUp | None = None
        self.run_error = 0.0
        self.samples: list[Sample] = []
        self.reach = math.inf
        self.small_gradient = 1.0

    @property
    def is_refuted(self) -> bool:
        """Whether a sample lies above the claimed ℓ."""
        return self.ell_is_claimed and self.ratio.value > 1

    @property
    def is_non_convex(self) -> bool:
        """Whether a sample has a negative curvature."""
        return self.least_curvature.value < 0

    @property
    def distances(self) -> list[float]:
        """The distances from the centre out to which the ascent goes."""
        scales = [*SCALES, *FURTHER] if self.ell_is_claimed else SCALES
        return [scale * self.radius for scale in scales]

    def shown(self) -> list[Sample]:
        """Return the samples that ℓ is meant to cover, and the one that refutes it, if any."""
        samples = [sample for sample in self.samples if sample.distance <= self.reach]
        if self.is_refuted and (secant := self.ratio.secant):
            samples.append(Sample(secant.gradient, secant.curvature, "refuting"))
        # Samples of these origins are lower bounds, and one of 0 says nothing.
        return [s for s in samples if s.curvature or s.origin not in ("blurred", "search")]

    def try_to_refute(self) -> None:
        """Look for a point where the claimed ℓ fails."""
        self._scatter()
        self._explore()
        self._ascend(Ascent(self.f, self.centre), self.ell, self.f.x0, self.distances)

    def fit_ell(self) -> None:
        """Sample the region and beyond it, and fit ℓ to the samples."""
        # Rounding is judged by ℓ(0), so a first ℓ is needed.
        for x in self.f.x0, self.centre:
            for v in self.f.extreme_directions(x):
                self._measure_along(x, v)
        self._refit()
        self.samples = []  # Half lie along the least curvature. Both points are sampled again.
        self._scatter(while_convex=True)
        if self.is_non_convex:
            self._shrink_region()
        else:
            self._follow_flow()
        self._explore()
        for centre, distances in (self.centre, self.distances), (self.f.x0, [self.radius]):
            self._refit()
            self._ascend(Ascent(self.f, centre), self.ell, centre, distances)
        self._refit()

    def look_for_blow_up(self, end: Array) -> None:
        """Search around x₀ and the end of the descent for a blow-up, or a narrow peak of ‖∇²f‖."""
        for line in islice(searches.lines(self.f.x0, end, self.radius), budget(self.f, 21, 2)):
            x, zooms = searches.roughest_point(self.f, line, self.radius)
            if blow_up := searches.blow_up_at(self.f, x, zooms):
                self.blow_up = blow_up
                self._compare_with_ell(x, blow_up.near.as_secant())
                break
            peak = max((zoom.as_secant() for zoom in zooms if zoom.is_level), default=None)
            if peak and peak.curvature > self.ell(peak.gradient):
                self._compare_with_ell(x, peak)
                self.samples.append(Sample(peak.gradient, peak.curvature, "search"))
        self._refit()

    def follow_run(self, iterates: Iterable[Array]) -> None:
        """Sample between a run's iterates, and down from each as far as Lemma 3.3 reaches."""
        before = None
        for x in iterates:
            if before is not None and np.isfinite(x).all():
                self._measure_segment(before, x)
            before = x if self.f.is_finite(x) else None
            if before is not None:
                g = self.f.grad(x)
                self._measure_segment(x, x - g / self.ell(2 * norm(g)))
                self._measure(x, "run")
                self.run_error = np.fmax(self.run_error, self.f.value_error(x))
        self._refit()

    def _refit(self) -> None:
        """Fit ℓ to the samples so far, unless it is claimed."""
        if self.samples and not self.ell_is_claimed:
            self.ell, self.reach = EllFit(self).ell_and_reach()

    # Where the samples are taken.

    def _scatter(self, thinning: int = 1, while_convex: bool = False) -> None:
        """Sample the region at random. With `while_convex`, only f is sampled once it is not."""
        x0 = self.f.x0
        for k, x in enumerate(self._random_points(budget(self.f, 1024, 48) // thinning)):
            if while_convex and self.is_non_convex:
                self.measure_value(x)
            else:
                self._measure(x, "around")
            for scale in (10, 100, 1e4) if k % 16 == 0 else ():
                self.measure_value(x0 + scale * (x - x0))

    def _random_points(self, count: int) -> Iterator[Array]:
        """Yield points between x₀ and the centre, and at every scale around those two."""
        x0, rng, on_line = self.f.x0, np.random.default_rng(0), count // 8
        for t in np.linspace(0, 1, on_line):
            yield x0 + t * (self.centre - x0)
        for k in range(count - on_line):
            if k % 2:
                direction = rng.standard_normal(len(x0))
            else:  # ℓ is often tight along an axis.
                direction = np.zeros(len(x0))
                direction[rng.integers(len(x0))] = rng.choice([-1, 1])
            around = self.centre if rng.random() < 0.75 else x0
            yield around + self.radius * rng.random() ** 3 / norm(direction) * direction

    def _follow_flow(self) -> Array:
        """Sample the gradient flow from x₀, and return where it has got to."""
        for x in searches.gradient_flow(self.f):
            self._measure(x, "descent")
        return x

    def _shrink_region(self) -> None:
        """Start again on a smaller region, since a non-convex f is often far steeper off its runs.

        L-BFGS may also have gone where they never do, as it does on a network.
        """
        self.samples = []
        x0, end = self.f.x0, self._follow_flow()
        on_the_flow, highest = len(self.samples), self._highest_curvature()
        first = end if norm(self.centre - end) > 4 * norm(end - x0) else self.centre
        widest = max(norm(first - x0), self.f.scale) / 2
        for centre, radius in (first, widest), (end, widest / 4), (end, widest / 16):
            del self.samples[on_the_flow:]
            self.centre, self.radius = centre, radius
            self._scatter(thinning=4)
            self._ascend(Ascent(self.f, centre), Ell(1.0), centre, [radius])
            if self._highest_curvature() <= _AFFORDABLE_RISE * highest:
                return

    def _highest_curvature(self) -> float:
        return max((sample.curvature for sample in self.samples), default=0.0)

    def _explore(self) -> None:
        """Sample up the steepest walls, which show ρ, and along the valleys, which show growth."""
        if self.samples:
            gradient, curvature = np.median([sample[:2] for sample in self.samples], axis=0)
            usual = max(gradient, curvature * self.radius) or 1.0
            self.small_gradient = round_up(np.clip(usual, 1e-90, 1e90), 1)
        ascent, small = Ascent(self.f, self.centre), self.small_gradient
        self._ascend(ascent, Ell(1.0), self.f.x0, self.distances[: len(SCALES)])
        steepest = Ell(1.0, small ** -RHOS[-1], RHOS[-1])
        self._ascend(ascent, steepest, self.centre, self.distances, small)

    def _ascend(
        self, ascent: Ascent, ell: Ell, best: Array, distances: list[float], small: float = 0.0
    ) -> None:
        """Sample where climbs end within each distance, from the best so far and at random."""

        def climb(start: Array, distance: float) -> tuple[float, Array]:
            x, v = ascent.climb(ell, start, distance, small)
            reached = min(norm(x - ascent.centre), distance)
            sample = None if v is None else self._measure_along(x, v, reached)
            return (sample.curvature / ell(sample.gradient) if sample else 0.0), x

        for distance in distances:
            if self.is_refuted:
                return
            starts = [best, *(ascent.random_point(distance) for _ in range(budget(self.f, 1, 0)))]
            _, best = max((climb(x, distance) for x in starts), key=lambda end: end[0])

    # How a sample is taken.

    def measure_value(self, x: Array) -> bool:
        """Note f(x) if it is the lowest beyond rounding, and say whether it is finite."""
        value = self.f(x)
        if value < self.lowest.value:
            value += self.f.value_error(x)
            if -math.inf < value < self.lowest.value:
                self.lowest = Witness(value, x)
        return math.isfinite(value)

    def _measure(self, x: Array, origin: Origin) -> None:
        """Sample x, along the directions of the least and of the largest curvature."""
        f = self.f
        directions = f.extreme_directions(x) if self.measure_value(x) else []
        secants = list(filter(None, (f.secant(x, f.width(x) * v, short=True) for v in directions)))
        if not secants:
            return
        for secant in secants:
            self._note(x, secant)
        curvature, u, *_ = max(secants, key=lambda secant: secant.curvature)
        # A kink within the step counts as its error, which can leave nothing of the curvature.
        is_resolved = secants[-1].error <= curvature / 4
        if f.has_hvp and math.isfinite(exact := norm(f.hvp(x, directions[-1], g := f.grad(x)))):
            u, curvature, is_resolved = norm(g), exact, True
        self.samples.append(Sample(u, curvature, origin if is_resolved else "blurred"))

    def _measure_along(self, x: Array, v: Array, distance: float = 0.0) -> Sample | None:
        """Sample the curvature along v. It bears on ℓ alone, as x may be far outside the region."""
        sides = [self.f.narrowing_secants(x, side) for side in (v, -v)]
        for secant in (*sides[0], *sides[1]):
            self._compare_with_ell(x, secant)
        if not all(sides):
            return None
        # A step towards a pole overstates the curvature at x, and the opposite step does not.
        curvature = min(max(secant.curvature for secant in side) for side in sides)
        self.samples.append(Sample(norm(self.f.grad(x)), curvature, "search", distance))
        return self.samples[-1]

    def _measure_segment(self, start: Array, end: Array) -> None:
        """Cover a segment with secants, so that a narrow flaw cannot slip between samples."""
        if not self.f.is_finite(end):
            edge = bisect(self.f.is_finite, start, end, 60)
            near = [edge + (start - edge) * fraction for fraction in (1e-4, 1e-5, 1e-6)]
            if levels_off(*map(self.f, near)):
                self.open_edge = edge
            self._measure(end := near[0], "run")
        step = (end - start) / _PARTS_OF_A_STEP
        for x in (start + k * step for k in range(_PARTS_OF_A_STEP)):
            if self.measure_value(x + step) and (secant := self.f.secant(x, step)):
                self._note(x, secant)
                if not self.ell_is_claimed and secant.curvature > self.ell(secant.gradient):
                    self._measure_peak(x, x + step, secant)

    def _measure_peak(self, a: Array, b: Array, secant: Secant) -> None:
        """Sample the peak of the curvature from a to b, of which the secant gives only the mean."""
        self.samples.append(Sample(secant.gradient, secant.curvature, "run"))
        peak, jump = sharpest_change(self.f.grad, a, b, halvings=40)
        if jump > secant.curvature * (secant.width / 100 + 100 * self.f.eps * norm(peak)):
            self.kink = peak
        self._measure_along(peak, (b - a) / norm(b - a))

    def _compare_with_ell(self, x: Array, secant: Secant) -> None:
        """Keep the secant if it has the largest ‖∇²f‖/ℓ so far."""
        if (ratio := secant.curvature / self.ell(secant.gradient)) > self.ratio.value:
            self.ratio = Witness(ratio, x, secant)

    def _note(self, x: Array, secant: Secant) -> None:
        """Compare a secant with ℓ, and with the least curvature so far."""
        self._compare_with_ell(x, secant)
        # Where the gradient cancels to nothing, its error shows in no difference.
        hidden = 16 * self.f.eps * self.ell(0.0) * self.f.scale / secant.width
        if secant.lowest + hidden < self.least_curvature.value:
            self.least_curvature = Witness(secant.lowest + hidden, x)


class EllFit:
    """An ℓ(u) = L₀ + L_ρ u^ρ over a survey's samples, and its growth with the distance."""

    def __init__(self, survey: Survey) -> None:
        f, self._small = survey.f, survey.small_gradient
        # Theorem 5.2 is the only one that a non-convex function can get, so its step is the aim.
        Delta = max(0.0, f(f.x0) - survey.lowest.value) if survey.is_non_convex else None
        self._criterion = StepSizeCriterion(norm(f.grad(f.x0)) or self._small, Delta)
        self._distances = survey.distances[: len(SCALES)]
        rows = np.reshape([(s.gradient, s.curvature, s.distance) for s in survey.samples], (-1, 3))
        self._gradient, self._curvature, self._distance = rows[rows[:, 2] <= self._distances[-1]].T
        self._near = self._distance <= survey.radius

    def ell_and_reach(self) -> tuple[Ell, float]:
        """Fit ℓ, and give the distance out to which it covers the samples.

        It covers the region, and the samples beyond it too if that costs little step size.
        """
        L, radius, furthest = self._criterion.L, self._distances[0], self._distances[-1]
        if self._keeps_growing():
            fits = [self._cover(self._near, rho) for rho in RHOS if rho < 2]
            return next(ell for ell in fits if L(ell) <= 2 * min(map(L, fits))), radius
        rho = self._least_rho()
        near, wide = self._cover(self._near, rho), self._cover(np.ones_like(self._near), rho)
        return (wide, furthest) if L(wide) <= 2 * L(near) else (near, radius)

    def growth(self) -> Growth:
        """Give the least ℓ(u) within each distance, at a small u, where a valley cannot hide."""
        rho = self.ell_and_reach()[0].rho
        trend: Trend = "growing" if self._keeps_growing() else "undecided"
        return Growth(trend, rho, self._distances, self._small, self._heights(rho))

    def _cover(self, chosen: Array, rho: float) -> Ell:
        """Fit an ℓ with this exponent above the chosen samples, with some slack."""
        gradient, curvature = self._gradient[chosen], self._curvature[chosen]
        ell = self._criterion.fit(gradient, curvature, rho)
        # A step size that follows the gradient ends near 1/L₀, so the power gets most of the
        # slack, and L₀ is no higher than the points then need.
        Lrho = round_up(min(SLACK**2 * ell.Lrho, 1e305))
        needed = np.fmax.reduce(SLACK * curvature - Lrho * gradient**rho, initial=0.0)
        return Ell(round_up(min(needed or ell.L0, 1e305)), Lrho, rho)

    def _height(self, chosen: Array, rho: float, u: float) -> float:
        """Return the least ℓ(u) that covers the chosen samples."""
        return float(fit_at(self._gradient[chosen], self._curvature[chosen], rho, u)(u))

    def _heights(self, rho: float) -> list[float]:
        """Return the least ℓ at the small gradient, for the samples within each distance."""
        return [self._height(self._distance <= far, rho, self._small) for far in self._distances]

    def _keeps_growing(self) -> bool:
        """Say whether ℓ grows with the distance even for the largest ρ, so that none will do.

        It must rise twice in a row, as a single bump does not. The last distance may be an
        exception, since the ascent can lose a valley that has become too narrow.
        """
        heights = self._heights(RHOS[-1])[1:]
        rises = [outer > _GROWING_RISE * inner for inner, outer in pairwise(heights)]
        return any(first and second for first, second in pairwise(rises))

    def _least_rho(self) -> float:
        """Return the least ρ for which the steepest samples ask little more than the milder."""
        usual = max(self._criterion.g0, np.median(self._gradient[self._near]))
        steepest = self._gradient[self._curvature.argmax()]
        middle = max(np.sqrt(usual) * np.sqrt(steepest), 4 * usual)
        allowed = SETTLED_RISE * max(1.0, steepest / middle) ** _ERROR_OF_RHO
        milder, every = self._gradient <= middle, np.ones_like(self._near)
        for rho in RHOS:
            if self._height(every, rho, usual) <= allowed * self._height(milder, rho, usual):
                return rho
        return RHOS[-1]
