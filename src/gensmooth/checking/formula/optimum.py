"""f* and x* of a formula, and what the user says of them."""

import math

import numpy as np
import sympy as sp

from gensmooth.checking.facts import AGREES, Fact, apart, round_up
from gensmooth.checking.formula import kinks
from gensmooth.checking.formula.landscape import Landscape, shortened
from gensmooth.checking.formula.minimum import Lowest
from gensmooth.core.arrays import Array
from gensmooth.core.problem import EVERYWHERE, Box
from gensmooth.proofs import intervals as iv
from gensmooth.proofs.bisection import WORK, maximise
from gensmooth.symbolic.graph import at_point
from gensmooth.symbolic.printing import as_printed


def optimal_value(land: Landscape, low: Lowest, box: Array, convex: Fact) -> Fact:
    """The value is f* itself or a lower bound on it, and never just the lowest point found."""
    if low.unbounded:
        note = f"f appears unbounded below: it is at most {round_up(low.upper):g} at "
        return Fact(None, "sampled", note + land.f.at(low.point))
    if reaches_floor(land, low):
        return Fact(low.floor + 0.0, "certified", "f is nowhere lower", EVERYWHERE)
    if low.upper - low.floor <= low.tolerance:
        value = 0.0 if abs(low.floor) < 1e-300 else low.floor
        return Fact(value, "certified", f"to within {round_up(2 * low.tolerance, 1):g}", EVERYWHERE)
    if convex.value and low.attained and _is_resolved(land, low):
        return Fact(
            low.value, "sampled", "at a stationary point of a convex function", convex.region
        )
    found = f"f is about {low.value:.10g} at {_where(land, low)}, the lowest point found"
    if low.floor > -math.inf:
        return Fact(low.floor, "certified", f"a lower bound only; {found}", EVERYWHERE)
    if kinks.gradient_is_continuous(land, box):
        margin = 1e-9 * _descent(land, low) + low.tolerance
        bound = -maximise(
            land.enclosure, box, lambda bounds: iv.negative(bounds.value),
            lambda seen: max(seen, -low.lower) + margin, WORK / 3,
        ).upper  # fmt: skip
        if (bound := min(bound, low.lower - margin)) > -math.inf:
            note = f"a lower bound that is proved only on the box; {found}"
            return Fact(bound, "sampled", note, Box(box))
    return Fact(None, "undecided", f"no lower bound on f is known, so supply f*; {found}")


def _descent(land: Landscape, low: Lowest) -> float:
    """How far f falls from the start to the lowest point."""
    return max(0.0, land.heights(land.f.x0[None]).high.item() - low.lower)


def _is_resolved(land: Landscape, low: Lowest) -> bool:
    """Whether f's value at the lowest point is more than what cancellation has left of it."""
    moved = not np.array_equal(low.point, land.f.x0)
    return not moved or low.upper - low.lower <= 1e-3 * _descent(land, low) + low.tolerance


def _where(land: Landscape, low: Lowest) -> str:
    return land.f.at(shortened(low.point, 1e-9 * np.abs(low.point)))


def reaches_floor(land: Landscape, low: Lowest) -> bool:
    """In exact arithmetic, at the point as it is printed."""
    if not low.lower <= low.floor:
        return False
    exact = [as_printed(x) for x in low.point]
    return at_point(land.f.expression, land.f.symbols, exact) == sp.Rational(low.floor)


def supplied_value(land: Landscape, low: Lowest, ours: Fact, convex: Fact, f_star: float) -> Fact:
    if f_star > low.upper + AGREES * abs(low.upper) + low.tolerance:
        shown, claimed = apart(low.upper, f_star)
        note = f"f is {shown} at {land.f.at(low.point)}, below the supplied f* = {claimed}"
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


def comes_down_to(low: Lowest, f_star: Fact) -> bool:
    """Whether the lowest value found is f*, to rounding."""
    return f_star.value is not None and low.lower <= f_star.value + low.tolerance


def attains(low: Lowest, f_star: Fact) -> bool:
    """Whether f is f* at the lowest point, to rounding."""
    return low.attained and comes_down_to(low, f_star)


def _has_a_value(land: Landscape, point: Array) -> bool:
    return bool(np.isfinite(land.heights(point[None]).magnitude))


def minimiser(land: Landscape, low: Lowest, f_star: Fact, supplied: Array | None) -> Fact:
    if supplied is not None:
        least_margin = np.fmin.reduce(land.margins(supplied[None])[0], initial=np.inf)
        # Where the base of a root is 0, f has a value.
        if least_margin < 0 or (least_margin == 0 and not _has_a_value(land, supplied)):
            return Fact(None, "refuted", "the supplied x* is outside the domain")
        if not land.piece.contains(supplied[None]):
            note = "the supplied x* is not proved to lie in the start's piece of the domain"
            return Fact(None, "undecided", note)
        slack = AGREES * _descent(land, low) + low.tolerance
        if land.heights(supplied[None]).low > low.upper + slack:
            note = f"f is lower at {land.f.at(low.point)} than at the supplied x*"
            return Fact(None, "refuted", note)
    if reaches_floor(land, low) and f_star.value == low.floor:
        return Fact(low.point, "certified", "f attains f* there", EVERYWHERE)
    if not low.attained:
        return Fact(None, "sampled", "no minimiser was found: f falls, or is flat to rounding")
    if attains(low, f_star):
        return Fact(low.point, "sampled", "f attains f* there, to rounding")
    return Fact(low.point, "sampled", "the lowest point found, not proved to be a global minimiser")
