"""A search for a point where the curvature of callables is unbounded and the gradient is not.

No ℓ fits such a point: a kink, or 0 for |x|^1.5. Random samples never come near enough to show it.
So the search closes in on the roughest point of a line, and takes ever shorter secants there.
"""

from collections.abc import Iterator
from itertools import pairwise, takewhile
from typing import NamedTuple

import numpy as np
from scipy.optimize import root

from gensmooth.core.arrays import Array
from gensmooth.problems.callables import Callables, Secant
from gensmooth.problems.differences import EPS, length, noise

_INTERVALS = 16
_PIECES = 8
_SMOOTH = 1e-7
"""A gradient is smooth where its third differences are under this share of its first."""
_HALVINGS = 5
"""In a row, over which the curvature must rise and show no sign of levelling off."""


class Line(NamedTuple):
    """The points within `reach` of the centre, along a unit vector."""

    centre: Array
    direction: Array
    reach: float


class Rung(NamedTuple):
    """What the gradient does within one distance of a point."""

    distance: float
    curvature: float
    gradient: float
    change: float
    """Of the mean curvatures, from those at twice the distance."""
    error: float
    """A bound on the part of that change which is rounding."""

    @property
    def is_level(self) -> bool:
        """Whether the curvature has all but stopped changing, as it never does at a jump."""
        return self.change + self.error < self.curvature / 10

    def as_secant(self) -> Secant:
        gradient = self.gradient + self.curvature * self.distance
        return Secant(self.curvature - self.error, gradient, np.inf, self.distance)


class BlowUp(NamedTuple):
    point: Array
    far: Rung
    near: Rung

    @property
    def is_a_kink(self) -> bool:
        """Whether the gradient's change stays, however short the step."""
        return self.near.change * self.near.distance > self.far.change * self.far.distance / 2


def lines(x0: Array, end: Array, radius: float) -> Iterator[Line]:
    """Give the lines to search: through the end of the descent, through 0, and at random."""
    rng = np.random.default_rng(0)

    def random_direction() -> Array:
        v = rng.standard_normal(len(x0))
        return v / length(v)

    for share in (2**-10, 2**-5, 1, 2**-15):
        yield Line(end, random_direction(), share * radius)
    # The kink of a norm is a single point, which no other line meets.
    if length(end) <= 2 * radius:
        yield Line(np.zeros_like(end), random_direction(), 2**-10 * radius)
    # In pieces, since a steep wall at one end would draw the search away from the rest.
    way = (x0 - end) / length(x0 - end) if length(x0 - end) else random_direction()
    for centre, v in (end, way), (x0, random_direction()):
        for place in np.linspace(1, -1, _PIECES):
            yield Line(centre + place * radius * v, v, 1.5 * radius / _PIECES)


def stationary_point(f: Callables, near: Array, evaluations: int) -> Array:
    """Go on from the end of a descent by the gradient alone, as f is flat to rounding there."""
    slope = f.slope(near)
    if not (u := length(slope)) > 0:
        return near
    unit = u * f.width(near) / length(f.slope(near - f.width(near) / u * slope) - slope)
    if not 0 < unit < np.inf:
        return near
    options = {"maxfev": evaluations, "ftol": f.eps}
    found = root(
        lambda z: f.slope(near + unit * z) / u, 0 * near, method="df-sane", options=options
    )
    return near + unit * found.x if length(found.fun) < 1 else near


def roughest_point(f: Callables, line: Line, radius: float) -> tuple[Array, list[Rung]]:
    """Close in on the roughest point of the line, and measure ever nearer to it.

    There is no measurement if the gradient is smooth on a large scale there, or is unbounded.
    """
    (x, v, reach), widest = _closed_in(f, line), f.eps**0.2 * radius
    if reach > widest / 2**_HALVINGS or not np.isfinite(f.f(x)):
        return x, []
    # Rounding takes x this far off the line, where the kink of a norm would look smooth.
    drift = f.eps * line.reach * (len(x) > 1)
    rungs = list(takewhile(lambda rung: rung.distance > 32 * drift, _rungs(f, x, v, widest)))
    return x, rungs if all(rung.gradient <= 2 * rungs[0].gradient for rung in rungs) else []


def blow_up_at(f: Callables, x: Array, rungs: list[Rung]) -> BlowUp | None:
    """Describe the curvature's rise towards x, if it goes on for as long as floats can tell."""
    clear = list(takewhile(lambda rung: rung.error < rung.change < np.inf, rungs))
    if len(last := clear[-1 - _HALVINGS :]) <= _HALVINGS:
        return None
    # A curvature with a limit changes less at each halving. A logarithm changes by the same.
    rises = all(b.curvature > a.curvature and b.change > 0.8 * a.change for a, b in pairwise(last))
    if not (rises and last[-1].change > 0.98 * last[0].change):
        return None
    # A corner, as of Huber's function, passes for an error on one rung, and the limit follows.
    if any(rung.change + rung.error < last[-1].change / 2 for rung in rungs[len(clear) :]):
        return None
    found = BlowUp(x, min(clear, key=lambda rung: rung.curvature), last[-1])
    is_rounding = found.is_a_kink and last[-1].change * last[-1].distance < f.slope_error
    return None if is_rounding else found


def _resolution(f: Callables, x: Array) -> float:
    return f.eps * max(length(x), f.eps * f.length)


def _closed_in(f: Callables, line: Line) -> Line:
    """Narrow the line to the largest third difference of the gradient, until it is smooth."""
    x, v, reach = line
    while reach > _resolution(f, x):
        spacing, recent, roughest = 2 * reach / _INTERVALS, list[Array](), (0.0, 0.0)
        # The grid is off centre, since a gradient may be 0/0 at the very point.
        for place in spacing * (np.arange(_INTERVALS + 1) - _INTERVALS / 2 + 0.1234):
            recent = [*recent[-3:], f.slope(x + place * v)]
            if len(recent) == 4:
                first = recent[2] - recent[1]
                third = length(recent[3] - recent[0] - 3 * first)
                if _SMOOTH * length(first) + 16 * f.eps * length(recent[1]) < third < np.inf:
                    roughest = max(roughest, (third, place - 1.5 * spacing))
        if not roughest[0]:
            break
        x, reach = x + roughest[1] * v, 2 * spacing
    return Line(x, v, reach)


def _rungs(f: Callables, x: Array, v: Array, h: float) -> Iterator[Rung]:
    """Halve the distance h from x, until the curvature is constant or floats run out."""
    before = _mean_curvatures(f, x, 2 * h * v)
    underflow = float(np.finfo(float if f.eps == EPS else np.float32).tiny)
    while h > 32 * _resolution(f, x):
        now, sides = _mean_curvatures(f, x, h * v), (x - h * v, x + h * v)
        curvature, gradient = max(map(length, now)), max(length(f.slope(end)) for end in sides)
        change = length([length(a - b) for a, b in zip(now, before, strict=True)])
        error = min(noise(f.slope, end, h / 64 * v, f.eps) for end in sides) + underflow
        error = 8 * (error + 4 * curvature * _resolution(f, x)) / h
        yield (rung := Rung(h, curvature, gradient, change, error))
        if change <= error and (rung.is_level or not curvature):
            return
        before, h = now, h / 2


def _mean_curvatures(f: Callables, x: Array, step: Array) -> list[Array]:
    """Give ∇²f·v on average over the first quarter, the middle half and the last of x ± step."""
    places = (-1, -0.5, 0.5, 1)
    slopes = pairwise((place, f.slope(x + place * step)) for place in places)
    return [(after - before) / ((b - a) * length(step)) for (a, before), (b, after) in slopes]
