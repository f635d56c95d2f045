"""How low a formula goes: a search from many starts, and a proved lower bound."""

from dataclasses import dataclass

import numpy as np
import sympy as sp

from gensmooth.checking.formula.landscape import Landscape, scaled, simplest
from gensmooth.core.arrays import Array
from gensmooth.proofs.bisection import WORK, maximise
from gensmooth.proofs.enclosure import Bounds
from gensmooth.proofs.intervals import Interval, negative, norm
from gensmooth.symbolic.functions import Extreme
from gensmooth.symbolic.graph import at_point, parts

FAR_SCALES = [1, 1, 1, 4, 4, 16, *(100.0**k for k in range(1, 17))]
# A lowest point more remote than this is taken as a sign that there is none.
OUT_OF_SIGHT = 1e10
# How many times the box each search for a narrow well covers, and its work.
_WELL_SEARCHES = [(64, WORK / 8), (64**2, WORK / 16), (64**4, WORK / 16)]
# Under this, a number may be all that underflow has left of it.
_UNDERFLOW = 1e-290
# A descent stops short of a flat minimum, so distances within this share count as the same.
_SAME_DISTANCE = 1e-3
_ROUNDS_TOWARDS_THE_START = 12


@dataclass(frozen=True)
class Lowest:
    point: Array
    """It is proved to lie in the start's piece of the domain."""
    lower: float
    upper: float
    """These two enclose f at the point."""
    attained: bool
    """Whether the point is stationary, and not a stop on the way to an infimum."""
    unbounded: bool
    floor: float
    """Proved: f is at least this everywhere. It is −∞ if nothing could be proved."""
    tolerance: float
    """Values closer than this count as the same."""

    @property
    def value(self) -> float:
        """The shortest decimal that f may be at the point."""
        decimals = (float(f"{self.upper / 2 + self.lower / 2:.{k}g}") for k in range(1, 18))
        return next((v for v in (0.0, *decimals) if self.lower <= v <= self.upper), self.upper)


def descend(land: Landscape, x: Array, iterations: int) -> Array:
    """The paths of damped Newton steps, which at first follow the gradient flow.

    No step crosses a pole, so a path stays in its piece of the domain, but for rounding at an edge.
    """
    sizes, f, g = np.abs(x) + 1e-3, land.derivative(0, x), _gradient_norm(land, x)
    values, vectors, slopes = land.eigen(x)
    damping = 4 * np.abs(values).max(axis=1) + g / np.minimum(
        np.linalg.norm(sizes + 1, axis=1), 16 * land.length
    )
    noise, path = 1e-14 * abs(land.derivative(0, land.f.x0[None])), [x]
    for _ in range(iterations):
        step = np.einsum("nij,nj->ni", vectors, slopes / (np.abs(values) + damping[:, None]))
        if not np.any((np.abs(step) > 1e-16 * sizes).any(axis=1) & (g > 1e-200)):
            break
        f_new, g_new = land.derivative(0, x - step), _gradient_norm(land, x - step)
        # Near a minimiser f is flat to rounding, and only the gradient shows progress.
        better = (f_new < f) | ((f_new <= f + noise + 1e-14 * np.abs(f)) & (g_new < g))
        better &= land.piece.crosses_no_pole(x, x - step)
        x = np.where(better[:, None], x - step, x)
        f, g = np.where(better, f_new, f), np.where(better, g_new, g)
        damping = np.maximum(damping * np.where(better, 0.5, 4), 1e-300)
        values, vectors, slopes = land.eigen(x)
        path.append(x)
    return np.array(path)


def path_from(land: Landscape, start: Array) -> Array:
    """One descent to its end, which is rounded to a simple point if that is as good."""
    path = descend(land, start[None], land.affordable(1000, 2e6))[:, 0]
    path = path[land.piece.allows(path)]
    end = path[-1:]
    height, slope = land.heights(end).high, _gradient_norm(land, end)
    # Another minimiser may be simpler, but it would change R, and with it every bound.
    reach = _SAME_DISTANCE * _distances(land, end) if is_stationary(land, end) else np.inf

    def as_good(points: Array) -> Array:
        no_higher = land.heights(points).high <= height + 1e-15 * np.abs(height)
        no_steeper = (_gradient_norm(land, points) <= slope) | _is_flat(land, points)
        is_near = np.hypot.reduce(points - end, axis=1, initial=0.0) <= reach
        return no_higher & no_steeper & is_near & land.piece.joins(end, points)

    return np.vstack([path, simplest(end[0], as_good)])


def _distances(land: Landscape, points: Array) -> Array:
    return np.hypot.reduce(points - land.f.x0, axis=1, initial=0.0)


def _is_flat(land: Landscape, points: Array) -> Array:
    """Whether the gradient is 0, for all that its enclosure tells."""
    low, high = land.enclosure.gradients_at(points)
    return np.all((low <= 0) & (high >= 0), axis=1)


def is_stationary(land: Landscape, points: Array) -> Array:
    """Newton's step is negligible, and not because rounding hides a slope that goes on."""
    values, vectors, slopes = land.eigen(points)
    gradient = land.enclosure.gradients_at(points)
    blur = np.linalg.norm(gradient.high - gradient.low, axis=1, keepdims=True)
    # Next to a pole an enclosure is wide too, but it does not reach 0.
    steepest = np.abs(slopes) == np.abs(slopes).max(axis=1, keepdims=True)
    resolved = (np.abs(slopes) > 16 * blur) | (steepest & ~_is_flat(land, points)[:, None])
    steps = np.einsum("nij,nj->ni", vectors, np.where(resolved, slopes / values, 0))
    inside = np.all([land.piece.joins(points, points + k * steps) for k in (-10, 10)], axis=0)
    way, size = points - land.f.x0, np.linalg.norm(points, axis=1)
    scale = np.maximum(np.linalg.norm(way, axis=1), np.minimum(land.length, 1 + size))
    small = np.linalg.norm(steps, axis=1) <= 1e-5 * scale + 1e-14 * size
    largest = gradient.magnitude.max(axis=1)
    underflows = (largest > 0) & (np.maximum(largest, np.abs(values).max(axis=1)) < _UNDERFLOW)
    further = points + np.where(way == 0, 0.1 * scale[:, None], way / 2)
    cancels = _is_flat(land, further) & (blur[:, 0] > 0) & (largest > _UNDERFLOW)
    # Next to the 0/0 of sin(x)/x, the rounding error is as large as the slopes elsewhere.
    # It is taken a hair to one side, since on the switch of an abs it covers both branches.
    aside = land.enclosure.gradients_at(points + 1e-15 * (size + scale)[:, None])
    around = (points - way, further, points + scale[:, None] / 10)
    elsewhere = np.fmax.reduce([norm(land.enclosure.gradients_at(x)).high for x in around])
    swamped = np.linalg.norm(aside.high - aside.low, axis=1) > 1e-3 * elsewhere + _UNDERFLOW
    doubtful = underflows | cancels | swamped
    doubtful[doubtful] = ~_is_on_a_plateau(land, points[doubtful])
    return np.isfinite(slopes + blur).all(axis=1) & inside & small & ~doubtful


def _is_on_a_plateau(land: Landscape, points: Array) -> Array:
    """Whether the gradient is exactly 0, as an abs, max or min can make it on a whole region."""
    flat, partials = np.zeros(len(points), dtype=bool), land.formula.partials
    if any(isinstance(e, Extreme | sp.Abs) for e in parts(partials)):
        moderate = np.abs(points).max(axis=1) < OUT_OF_SIGHT
        for k in np.flatnonzero(moderate & _is_flat(land, points))[: land.affordable(32, 2e3)]:
            exact = list(map(sp.Rational, points[k]))
            flat[k] = all(at_point(slope, land.f.symbols, exact) == 0 for slope in partials)
    return flat


def lowest(land: Landscape, box: Array, paths: list[Array], is_supplied: bool = False) -> Lowest:
    """The lowest point found. Of several minimisers it is the nearest to the start.

    With `is_supplied`, the first path comes from the user's x*, and its end is preferred.
    """
    everywhere = np.full((1, len(box)), np.inf)
    floor = np.fmax(land.enclosure.values(Interval(-everywhere, everywhere)).low.item(), -np.inf)
    starts = _starts(land, box)
    ends = descend(land, starts, land.affordable(60, 5e5))[-1]
    points = np.vstack([*(path[-1] for path in paths), *paths, starts, ends])
    heights = land.heights(points).high
    heights[np.isnan(heights) | ~land.piece.allows(points)] = np.inf
    remoteness = land.remoteness(points, box)
    start = land.heights(land.f.x0[None]).high.item()
    tolerance = 1e-13 * min(abs(start), 1) + 1e-12 * abs(heights.min()) + 1e-300
    # The first end loses only to a point that is proved lower.
    if land.heights(points[:1]).low <= heights.min() + tolerance and is_stationary(
        land, points[:1]
    ):
        best, remoteness[0] = 0, 1.0
    else:
        ties = np.flatnonzero(heights <= heights.min() + tolerance)
        ties = ties[np.argsort(remoteness[ties], kind="stable")]
        settled = ties[(ties >= len(points) - len(ends)) & (remoteness[ties] < 100)]
        best = int(next(iter(settled[is_stationary(land, points[settled])]), ties[0]))

    unbounded = floor == -np.inf and _keeps_falling(heights, remoteness, best)
    if unbounded and (deep := heights < start - 1e6 * (1 + abs(start))).any():
        best = int(np.argmin(np.where(deep, remoteness, np.inf)))
    in_sight = not unbounded and remoteness[best] < OUT_OF_SIGHT
    point = path_from(land, points[best])[-1] if in_sight and best else points[best]
    if unbounded:
        point = _simple_and_deep(land, point, heights[best])
    attained = bool(in_sight and is_stationary(land, point[None]))
    if attained and (best or not is_supplied):
        found = np.vstack([*(path[-1] for path in paths), ends])
        point = _nearest_minimiser(land, point, found, tolerance)
    lower, upper = (end.item() for end in land.heights(point[None]))
    return Lowest(point, lower, upper, attained, bool(unbounded), float(floor), float(tolerance))


def _nearest_minimiser(land: Landscape, point: Array, others: Array, tolerance: float) -> Array:
    """Find the point nearest to the start that is stationary, and as low as this one.

    The candidates are the others, and descents from between the point and the start. Each round of
    those slides further along a valley or a plateau of minimisers.
    """
    x0, level = land.f.x0, land.heights(point[None]).high + tolerance
    shares = np.r_[np.linspace(1 / 16, 15 / 16, 15), 2.0 ** -np.arange(5, 10)][:, None]

    def is_better(points: Array) -> Array:
        is_nearer = _distances(land, points) < (1 - _SAME_DISTANCE) * _distances(land, point[None])
        is_as_low = land.heights(points).high <= level
        return is_nearer & is_as_low & land.piece.allows(points) & is_stationary(land, points)

    for _ in range(land.affordable(_ROUNDS_TOWARDS_THE_START, 1e4)):
        between = point + shares * (x0 - point)
        between = between[land.piece.joins(x0[None], between)]
        if len(between):
            others = np.vstack([others, descend(land, between, land.affordable(200, 5e5))[-1]])
        if not len(better := others[is_better(others)]):
            break
        nearest = path_from(land, better[_distances(land, better).argmin()])[-1:]
        if not is_better(nearest):
            break
        point, others = nearest[0], nearest
    return point


def _simple_and_deep(land: Landscape, point: Array, height: float) -> Array:
    def will_do(points: Array) -> Array:
        deep = land.heights(points).high <= height + abs(height) / 10
        return deep & land.piece.joins(point[None], points)

    return simplest(point, will_do)


# −log x drops by the same amount over each third of the way, in logarithms, and 1/x by next to
# nothing over the last. A last drop of this share of the one before counts as the first kind.
_UNDIMINISHED = 0.4


def _keeps_falling(heights: Array, remoteness: Array, best: int) -> bool:
    """An infimum that is finite is approached by ever smaller drops."""
    near, far = (heights[remoteness <= remoteness[best] ** k].min() for k in (1 / 3, 2 / 3))
    earlier_drop, last_drop = near - far, far - heights[best]
    still_falling = earlier_drop > 0 and last_drop >= _UNDIMINISHED * earlier_drop
    overflows = heights[best] < -1e300
    return bool(overflows or (remoteness[best] >= OUT_OF_SIGHT and still_falling))


def _starts(land: Landscape, box: Array) -> Array:
    """At random at every scale, and where intervals lead: they find a well too narrow to hit."""

    def depth(bounds: Bounds) -> Interval:
        return negative(bounds.value)

    def enough(seen: float) -> float:
        return seen + 1e-3 * abs(seen)

    wells = [
        maximise(land.enclosure, scaled(box, scale), depth, enough, work, land.piece.excludes).point
        for scale, work in _WELL_SEARCHES[: land.affordable(len(_WELL_SEARCHES), 1e4)]
    ]
    scattered = land.scatter(box, [*FAR_SCALES, *[2] * 8], 16)
    starts = np.vstack([scattered, np.zeros(len(box)), *wells])
    return starts[land.piece.contains(starts)]


def _gradient_norm(land: Landscape, points: Array) -> Array:
    return np.hypot.reduce(land.derivative(1, points), axis=1, initial=0.0)
