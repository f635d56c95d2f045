"""How low a formula goes: f* and x*, from a search from many starts and from proved bounds.

f* is the infimum itself or a lower bound on it, and never just the lowest value found.
"""

import math
from dataclasses import dataclass

import numpy as np
import sympy as sp

from gensmooth.checking.facts import AGREES, Fact, apart, round_up
from gensmooth.checking.formula import sampling
from gensmooth.checking.formula.sampling import OUT_OF_SIGHT, distance_from_x0, is_stationary
from gensmooth.core.arrays import ROUNDING, Array
from gensmooth.core.problem import EVERYWHERE, Box
from gensmooth.problems.differences import EPS
from gensmooth.proofs.enclosures import Bounds
from gensmooth.proofs.function import Function, scaled, shortened
from gensmooth.proofs.intervals import Interval, norm, whole_space
from gensmooth.proofs.no_ell import gradient_is_continuous
from gensmooth.proofs.whole_domain import Proof
from gensmooth.symbolic.functions import as_printed
from gensmooth.symbolic.graph import at_point

_START_SCALES = [1, 1, 1, 4, 4, 16, *(100.0**k for k in range(1, 17)), *[2] * 8]
# How many times the box each search for a narrow well covers, and its effort.
_WELL_SEARCHES = [(64, 1 / 8), (64**2, 1 / 16), (64**4, 1 / 16)]
_ROUNDS_TOWARDS_THE_START = 12
# −log x drops by the same amount over each third of the way, in logarithms, and 1/x by next to
# nothing over the last. A last drop of this fraction of the one before counts as the first kind.
_UNDIMINISHED = 0.4
_UNDERFLOW = 1e-280


@dataclass(frozen=True)
class LowestPoint:
    """The lowest point that was found, and what is known of f there and below it."""

    point: Array
    """It is proved to lie in the start's piece of the domain."""
    lower: float
    upper: float
    """These two enclose f at the point."""
    descent: float
    """At most how far f falls from the start to the point."""
    attained: bool
    """Whether the point is stationary, and not a stop on the way to an infimum."""
    unbounded: bool
    """Whether f appears to be unbounded below."""
    global_bound: float
    """Proved: f is at least this everywhere. It is −∞ if nothing could be proved."""
    tolerance: float
    """Values closer than this count as the same."""

    @property
    def value(self) -> float:
        """The shortest decimal that f may be at the point."""
        decimals = (float(f"{self.upper / 2 + self.lower / 2:.{k}g}") for k in range(1, 18))
        return next((v for v in (0.0, *decimals) if self.lower <= v <= self.upper), self.upper)


def find_lowest(f: Function, box: Array, paths: list[Array], is_supplied: bool) -> LowestPoint:
    """Find the lowest point. Of several minimisers it is the nearest to the start.

    With `is_supplied`, the first path comes from the user's x*, and its end is preferred.
    """
    bound = float(np.fmax(f.enclosure.values(whole_space(len(box))).low.item(), -np.inf))
    starts = _starts(f, box)
    ends = sampling.descend(f, starts, 60, 5e5)[-1]
    path_ends = [path[-1] for path in paths]
    points = np.vstack([*path_ends, *paths, starts, ends])
    values = f.values(points).high
    values[np.isnan(values) | ~f.piece.allows(points)] = np.inf
    remote = sampling.remoteness(f, points, box)
    start = f.values(f.x0[None]).high.item()
    tolerance = 1e-13 * min(abs(start), 1) + 1e-12 * abs(values.min()) + 1e-300

    # The first path's end loses only to a point that is proved lower. Of other ties, a stationary
    # end of a descent comes first, and then the least remote point.
    if f.values(points[:1]).low <= values.min() + tolerance and is_stationary(f, points[:1]):
        best, remote[0] = 0, 1.0
    else:
        ties = np.flatnonzero(values <= values.min() + tolerance)
        ties = ties[np.argsort(remote[ties], kind="stable")]
        settled = ties[(ties >= len(points) - len(ends)) & (remote[ties] < 100)]
        best = int(next(iter(settled[is_stationary(f, points[settled])]), ties[0]))

    # If f is unbounded, a simple and deep point shows it. Otherwise the best point is polished.
    unbounded = bound == -np.inf and _keeps_falling(values, remote, best)
    if unbounded and (deep := values < start - 1e6 * (1 + abs(start))).any():
        best = int(np.argmin(np.where(deep, remote, np.inf)))
    in_sight = not unbounded and remote[best] < OUT_OF_SIGHT
    point = sampling.path_from(f, points[best])[-1] if in_sight and best else points[best]
    if unbounded:
        nearly_as_low = values[best] + abs(values[best]) / 10
        point = f.piece.simplest(point, lambda points: f.values(points).high <= nearly_as_low)
    attained = bool(in_sight and is_stationary(f, point[None]))
    if attained and (best or not is_supplied):
        point = _nearest_minimiser(f, point, np.vstack([*path_ends, ends]), tolerance)
    lower, upper = (end.item() for end in f.values(point[None]))
    descent = max(0.0, start - lower)
    return LowestPoint(point, lower, upper, descent, attained, unbounded, bound, float(tolerance))


def _starts(f: Function, box: Array) -> Array:
    """Return starts at random at every scale, and where intervals lead: they find narrow wells."""

    def enough(seen: float) -> float:
        return seen + 1e-3 * abs(seen)

    wells = []
    for scale, effort in _WELL_SEARCHES[: sampling.affordable(f, len(_WELL_SEARCHES), 1e4)]:
        wide, outside = scaled(box, scale), f.piece.excludes
        depth = f.enclosure.maximise(wide, Bounds.negated_value, enough, effort, outside)
        wells.append(depth.point)
    starts = np.vstack([sampling.scatter(f, box, _START_SCALES, 16), np.zeros(len(box)), *wells])
    return starts[f.piece.contains(starts)]


def _nearest_minimiser(f: Function, point: Array, others: Array, tolerance: float) -> Array:
    """Find the point nearest to the start that is stationary, and as low as this one.

    The candidates are the others, and descents from between the point and the start. Each round of
    those slides further along a valley or a plateau of minimisers.
    """
    level = f.values(point[None]).high + tolerance
    fractions = np.r_[np.linspace(1 / 16, 15 / 16, 15), 2.0 ** -np.arange(5, 10)][:, None]

    def is_better(points: Array) -> Array:
        limit = (1 - sampling.SAME_DISTANCE) * distance_from_x0(f, point[None])
        is_nearer = distance_from_x0(f, points) < limit
        is_as_low = f.values(points).high <= level
        return is_nearer & is_as_low & f.piece.allows(points) & is_stationary(f, points)

    for _ in range(sampling.affordable(f, _ROUNDS_TOWARDS_THE_START, 1e4)):
        between = point + fractions * (f.x0 - point)
        between = between[f.piece.joins(f.x0[None], between)]
        if len(between):
            others = np.vstack([others, sampling.descend(f, between, 200, 5e5)[-1]])
        if not len(better := others[is_better(others)]):
            break
        nearest = sampling.path_from(f, better[distance_from_x0(f, better).argmin()])[-1:]
        if not is_better(nearest):
            break
        point, others = nearest[0], nearest
    return point


def _keeps_falling(values: Array, remote: Array, best: int) -> bool:
    """Return whether f appears unbounded below. Towards a finite infimum, its drops shrink."""
    near, far = (values[remote <= remote[best] ** k].min() for k in (1 / 3, 2 / 3))
    earlier_drop, last_drop = near - far, far - values[best]
    still_falling = earlier_drop > 0 and last_drop >= _UNDIMINISHED * earlier_drop
    overflows = values[best] < -1e300
    return bool(overflows or (remote[best] >= OUT_OF_SIGHT and still_falling))


def optimal_value(
    f: Function, low: LowestPoint, box: Array, convex: Fact, proof: Proof, Delta: float
) -> Fact:
    """Return f*, or else a lower bound on it. `Delta` is how far f is seen to fall from x₀."""
    if low.unbounded:
        note = f"f appears unbounded below: it is at most {round_up(low.upper):g} at "
        return Fact(None, "sampled", note + f.show_point(low.point))
    if _reaches_bound(f, low):
        return Fact(low.global_bound + 0.0, "certified", "f is nowhere lower", EVERYWHERE)
    if low.upper - low.global_bound <= low.tolerance:
        value = 0.0 if abs(low.global_bound) < 1e-300 else low.global_bound
        return Fact(value, "certified", f"to within {round_up(2 * low.tolerance, 1):g}", EVERYWHERE)
    is_global = convex.value and low.attained
    # Whether the value there is more than what cancellation has left.
    is_resolved = low.upper - low.lower <= 1e-3 * low.descent + low.tolerance
    if is_global and (is_resolved or np.array_equal(low.point, f.x0)):
        note = "at a stationary point of a convex function"
        return Fact(low.value, "sampled", note, convex.region)
    where = f.show_point(shortened(low.point, 1e-9 * np.abs(low.point)))
    lowest = f"f is about {low.value:.10g} at {where}, the lowest point found"
    if low.global_bound > -math.inf:
        return Fact(low.global_bound, "certified", f"a lower bound only; {lowest}", EVERYWHERE)
    if not (on_box := _lower_bound_on(f, low, box)) > -math.inf:
        return Fact(None, "undecided", f"no lower bound on f is known, so supply f*; {lowest}")
    # A bound on the whole domain is taken if it is hardly lower.
    everywhere = -math.inf if is_global else min(on_box, proof.lower_bound(1e-9 * Delta))
    if everywhere >= on_box - 1e-3 * Delta:
        return Fact(everywhere, "certified", f"a lower bound only; {lowest}", EVERYWHERE)
    note = f"a lower bound that is proved only on the box; {lowest}"
    return Fact(on_box, "sampled", note, Box(box))


def _lower_bound_on(f: Function, low: LowestPoint, box: Array) -> float:
    """Return a lower bound on f that is proved on the box, and lies under the lowest point."""
    if not gradient_is_continuous(f, box):
        return -math.inf
    margin = 1e-9 * low.descent + low.tolerance

    def enough(seen: float) -> float:
        return max(seen, -low.lower) + margin

    depth = f.enclosure.maximise(box, Bounds.negated_value, enough, effort=1 / 3)
    return min(-depth.upper, low.lower - margin)


def _reaches_bound(f: Function, low: LowestPoint) -> bool:
    """Return whether f is exactly its global lower bound at the lowest point, as it is printed."""
    if not low.lower <= low.global_bound:
        return False
    exact = [as_printed(x) for x in low.point]
    return at_point(f.expression, f.symbols, exact) == sp.Rational(low.global_bound)


def supplied_value(f: Function, low: LowestPoint, ours: Fact, convex: Fact, f_star: float) -> Fact:
    """Return f*, given the user's value of it and ours."""
    if f_star > low.upper + AGREES * abs(low.upper) + low.tolerance:
        shown, claimed = apart(low.upper, f_star)
        note = f"f is {shown} at {f.show_point(low.point)}, below the supplied f* = {claimed}"
        return Fact(None, "refuted", note)
    if low.unbounded:
        return ours
    if f_star > low.upper:
        remark = f"the supplied {f_star:.15g} is too high, by no more than rounding to six digits"
    elif f_star < low.lower - AGREES * abs(low.lower) - low.tolerance:
        remark = f"the supplied {f_star:.15g} is under every value found"
    else:
        remark = f"the supplied {f_star:.15g} agrees with the lowest value found"
    if convex.value and low.attained and ours.value is not None:
        return ours._replace(note=f"{ours.note}; {remark}")
    return Fact(min(f_star, low.upper), "supplied", remark)


def comes_down_to(low: LowestPoint, f_star: Fact) -> bool:
    """Return whether the lowest value found is f*, to rounding."""
    return f_star.value is not None and low.lower <= f_star.value + low.tolerance


def minimiser(f: Function, low: LowestPoint, f_star: Fact, supplied: Array | None) -> Fact:
    """Return x*, or refute the one that the user supplied."""
    if supplied is not None:
        least_margin = np.fmin.reduce(f.piece.margins(supplied[None])[0], initial=np.inf)
        # Where the base of a root is 0, f has a value.
        has_a_value = np.isfinite(f.values(supplied[None]).magnitude)
        if least_margin < 0 or (least_margin == 0 and not has_a_value):
            return Fact(None, "refuted", "the supplied x* is outside the domain")
        if not f.piece.contains(supplied[None]):
            note = "the supplied x* is not proved to lie in the start's piece of the domain"
            return Fact(None, "undecided", note)
        slack = AGREES * low.descent + low.tolerance
        if f.values(supplied[None]).low > low.upper + slack:
            note = f"f is lower at {f.show_point(low.point)} than at the supplied x*"
            return Fact(None, "refuted", note)
    if _reaches_bound(f, low) and f_star.value == low.global_bound:
        return Fact(low.point, "certified", "f attains f* there", EVERYWHERE)
    if not low.attained:
        return Fact(None, "sampled", "no minimiser was found: f falls, or is flat to rounding")
    if comes_down_to(low, f_star):
        return Fact(low.point, "sampled", "f attains f* there, to rounding")
    return Fact(low.point, "sampled", "the lowest point found, not proved to be a global minimiser")


def gap_error(f: Function, low: LowestPoint, f_star: Fact, box: Array, points: Array) -> float:
    """Estimate how far a computed f − f* may be from the truth, at the lowest point and these."""
    # A hair to one side: where an abs, max or min switches, an enclosure must cover both branches.
    aside = 4 * EPS * np.abs(box).max(axis=1) * np.linspace(1, 2, len(box))
    rounding = _rounding(f.values(points), f.gradients(points + aside), points - points[0])
    error = 2 * np.fmax.reduce(rounding, initial=0.0)
    if f_star.value == low.global_bound and _reaches_bound(f, low):
        return float(error + _rounding_near_minimiser(f, low))
    error += low.tolerance
    if low.attained:
        slope = norm(f.gradients(low.point[None] + aside)).high.item()
        error += low.upper - low.lower + slope * np.linalg.norm(np.ptp(box, axis=1))
    return float(error)


def _rounding(values: Interval, slopes: Interval, offsets: Array) -> Array:
    """Return the rounding error of f at points, plus that of ∇f times the length of each offset."""
    slope_error = np.linalg.norm(slopes.high - slopes.low, axis=1)
    return values.high - values.low + slope_error * np.linalg.norm(offsets, axis=1)


def _rounding_near_minimiser(f: Function, low: LowestPoint) -> float:
    """Return the rounding error of f around an exact minimiser, beyond what every check allows.

    It is all but 0 for x², so that a bound is tested however small it gets, and not for cosh x − 1.
    """
    way = f.x0 - low.point
    turned = np.random.default_rng(0).standard_normal((3, len(way))) * np.linalg.norm(way)
    directions = np.vstack([way, -way, turned])
    points = low.point + np.vstack(np.geomspace(1, 1e-140, 281)[:, None, None] * directions)
    points = points[f.piece.allows(points)]
    values, slopes, offsets = f.values(points), f.gradients(points), points - low.point
    error = _rounding(values, slopes, offsets)
    reach = np.linalg.norm(low.point) + np.linalg.norm(offsets, axis=1)
    sizes = values.low - low.global_bound + reach * norm(slopes).low
    largest = np.fmax.reduce(error[error > ROUNDING * sizes], initial=0.0)
    return float(min(2 * largest, low.tolerance) + _UNDERFLOW)
