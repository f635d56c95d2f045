"""Callables at sample points. One point is held at a time, so memory is linear in the dimension."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gensmooth.checking.callables.blow_up import BlowUp, Line, blow_up_at, roughest_point
from gensmooth.checking.facts import levels_off
from gensmooth.core.arrays import Array
from gensmooth.core.smoothness import Ell
from gensmooth.problems.callables import Callables, Secant
from gensmooth.problems.differences import length

_PARTS_OF_A_STEP = 8
_HALVINGS = 40


class Worst(NamedTuple):
    value: float
    point: Array | None = None
    secant: Secant | None = None


class Sample(NamedTuple):
    distance: float
    """From the centre of the region. It is 0 for any point that was taken as part of the region."""
    gradient: float
    curvature: float


@dataclass
class Survey:
    """The most telling samples. Each value errs towards the claims by the error of measuring it."""

    f: Callables
    ell: Ell
    is_stated: bool
    """Whether ℓ is the user's. If not, it is the latest fit."""
    ratio: Worst = field(default=Worst(0.0))
    """The largest ‖∇²f‖/ℓ(‖∇f‖)."""
    least: Worst = field(default=Worst(math.inf))
    """The least curvature."""
    lowest: Worst = field(default=Worst(math.inf))
    """The lowest value of f."""
    open_edge: Array | None = None
    """Where f stops being finite without tending to +∞."""
    kink: Array | None = None
    """Where the gradient jumps, if a fitted ℓ failed there."""
    blow_up: BlowUp | None = None
    run_error: float = 0.0
    """The largest rounding error of f along a run."""
    plotted: list[tuple[float, float]] = field(default_factory=list)
    """The gradient norm and the curvature at each point, or NaN if differences cannot tell it."""
    samples: list[Sample] = field(default_factory=list)

    @property
    def is_refuted(self) -> bool:
        return self.is_stated and self.ratio.value > 1

    def value_at(self, x: Array) -> bool:
        """Whether f is finite there."""
        value = self.f.f(x)
        if (
            value < self.lowest.value
            and (value := value + self.f.value_error(x)) < self.lowest.value
        ):
            self.lowest = Worst(value, x) if math.isfinite(value) else self.lowest
        return math.isfinite(value)

    def at(self, x: Array) -> None:
        """Sample x, along the directions of the least and of the largest curvature."""
        f = self.f
        directions = f.extreme_directions(x) if self.value_at(x) else []
        secants = [s for v in directions if (s := f.secant(x, f.width(x) * v, short=True))]
        if not secants:
            return
        for secant in secants:
            self._note(x, secant)
        steepest = max(secants, key=lambda secant: secant.curvature)
        u, curvature = steepest.gradient, steepest.curvature
        # A kink within the step counts as its error, which can leave nothing of the curvature.
        is_resolved = secants[-1].error <= curvature / 4
        if f.has_hvp:
            slope = f.slope(x)
            if math.isfinite(exact := length(f.product(x, directions[-1], slope))):
                u, curvature, is_resolved = length(slope), exact, True
        self.plotted.append((u, curvature if is_resolved else math.nan))
        self.samples.append(Sample(0.0, u, curvature))

    def across(self, lines: Iterable[Line], radius: float) -> None:
        """Search the lines for a point where the curvature blows up, or has a narrow peak."""
        for line in lines:
            x, rungs = roughest_point(self.f, line, radius)
            if found := blow_up_at(self.f, x, rungs):
                self.blow_up = found
                return self._against_ell(x, found.near.as_secant())
            peak = max((rung.as_secant() for rung in rungs if rung.is_level), default=None)
            if peak and peak.curvature > self.ell(peak.gradient):
                self._against_ell(x, peak)
                self.samples.append(Sample(0.0, peak.gradient, peak.curvature))
        return None

    def closely(self, x: Array, v: Array, distance: float) -> Sample | None:
        """The curvature along v. It bears on ℓ alone, as x may be far outside the region."""
        sides = [self.f.narrowing_secants(x, side) for side in (v, -v)]
        for secant in (*sides[0], *sides[1]):
            self._against_ell(x, secant)
        if not all(sides):
            return None
        # A step towards a pole overstates the curvature at x, and the opposite step does not.
        curvature = min(max(secant.curvature for secant in side) for side in sides)
        self.samples.append(Sample(distance, length(self.f.slope(x)), curvature))
        return self.samples[-1]

    def _against_ell(self, x: Array, secant: Secant) -> None:
        if (ratio := secant.curvature / self.ell(secant.gradient)) > self.ratio.value:
            self.ratio = Worst(ratio, x, secant)

    def _note(self, x: Array, secant: Secant) -> None:
        self._against_ell(x, secant)
        # Where the gradient cancels to nothing, its error shows in no difference.
        hidden = 16 * self.f.eps * self.ell(0.0) * self.f.length / secant.width
        if secant.lowest + hidden < self.least.value:
            self.least = Worst(secant.lowest + hidden, x, secant)

    def along(self, iterates: Iterable[Array]) -> None:
        """Between the iterates of a run, and down from each as far as Lemma 3.3 reaches."""
        before = None
        for x in iterates:
            if before is not None and np.isfinite(x).all():
                self._on_segment(before, x)
            before = x if self.is_finite(x) else None
            if before is not None:
                slope = self.f.slope(x)
                self._on_segment(x, x - slope / self.ell(2 * length(slope)))
                self.at(x)
                self.run_error = np.fmax(self.run_error, self.f.value_error(x))

    def _on_segment(self, start: Array, end: Array) -> None:
        """Secants that cover it, so that a narrow flaw cannot slip between samples."""
        if not self.is_finite(end):
            end = self._approach_edge(start, end)
            self.at(end)
        step = (end - start) / _PARTS_OF_A_STEP
        for x in (start + k * step for k in range(_PARTS_OF_A_STEP)):
            if self.value_at(x + step) and (secant := self.f.secant(x, step)):
                self._note(x, secant)
                if not self.is_stated and secant.curvature > self.ell(secant.gradient):
                    self.samples.append(Sample(0.0, secant.gradient, secant.curvature))
                    self._zoom(x, x + step, secant)

    def _zoom(self, a: Array, b: Array, secant: Secant) -> None:
        """A secant gives a mean, and a fit must cover the peak. At a kink there is none."""
        f, v = self.f, (b - a) / length(b - a)
        at_a, at_b = f.slope(a), f.slope(b)
        for _ in range(_HALVINGS):
            middle = a / 2 + b / 2
            here = f.slope(middle)
            if length(here - at_a) > length(at_b - here):
                b, at_b = middle, here
            else:
                a, at_a = middle, here
        if length(at_b - at_a) > secant.curvature * (secant.width / 100 + 100 * f.eps * length(a)):
            self.kink = a
        self.closely(a, v, 0.0)

    def is_finite(self, x: Array) -> bool:
        return math.isfinite(self.f.f(x)) and bool(np.isfinite(self.f.slope(x)).all())

    def _approach_edge(self, inside: Array, outside: Array) -> Array:
        """A point near where the step leaves the domain, after a look at how f behaves there."""
        edge = inside
        for _ in range(60):
            middle = edge / 2 + outside / 2
            edge, outside = (middle, outside) if self.is_finite(middle) else (edge, middle)
        near = [edge + (inside - edge) * share for share in (1e-4, 1e-5, 1e-6)]
        if levels_off(*map(self.f.f, near)):
            self.open_edge = edge
        return near[0]


def scattered(x0: Array, end: Array, radius: float, count: int) -> Iterator[Array]:
    """Between two points and at every scale around them, often along an axis, where ℓ is tight."""
    rng, on_line = np.random.default_rng(0), count // 8
    for share in np.linspace(0, 1, on_line):
        yield x0 + share * (end - x0)
    for k in range(count - on_line):
        if k % 2:
            direction = rng.standard_normal(len(x0))
        else:
            direction = np.zeros(len(x0))
            direction[rng.integers(len(x0))] = rng.choice([-1, 1])
        centre = end if rng.random() < 0.75 else x0
        yield centre + radius * rng.random() ** 3 / length(direction) * direction
