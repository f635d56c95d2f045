"""Convexity and μ of a formula, and what the user says of them."""

import math
from typing import NamedTuple

import numpy as np

from gensmooth.checking.facts import Fact, apart, not_convex, round_up
from gensmooth.checking.formula import kinks
from gensmooth.checking.formula.landscape import SCALES, Cloud, Landscape, simplest
from gensmooth.checking.request import Claims
from gensmooth.core.arrays import Array
from gensmooth.core.problem import Box
from gensmooth.proofs import intervals as iv
from gensmooth.proofs.bisection import WORK, maximise


class LeastCurvature(NamedTuple):
    """Of the least eigenvalue of ∇²f."""

    proved: float
    """It is at least this on the box."""
    in_box: float
    """It is at most this somewhere in the box."""
    seen: float
    """It is at most this at `point`, which may lie beyond the box."""
    point: Array


def least_curvature(land: Landscape, cloud: Cloud, box: Array) -> LeastCurvature:
    if len((concave := cloud.where(cloud.lowest < 0)).points):
        k = np.abs((concave.points - land.f.x0) / np.ptp(box, axis=1)).max(axis=1).argmin()
        return LeastCurvature(-math.inf, math.inf, concave.lowest[k], concave.points[k])
    found = maximise(
        land.enclosure, box, lambda bounds: iv.negative(bounds.lowest),
        lambda seen: math.inf if seen > 0 else 0.97 * seen, WORK / 3,
    )  # fmt: skip
    smooth = np.isfinite(found.curvature_high).all() and kinks.gradient_is_continuous(land, box)
    near = cloud.where(land.remoteness(cloud.points, box) <= SCALES[-1])
    values = np.append(np.nan_to_num(near.lowest, nan=np.inf), -found.lower)
    point = np.vstack([near.points, found.point])[values.argmin()]
    return LeastCurvature(-found.upper if smooth else -math.inf, -found.lower, values.min(), point)


def convexity(
    land: Landscape, cloud: Cloud, box: Array, least: LeastCurvature, claims: Claims
) -> tuple[Fact, Fact]:
    """Whether f is convex, and its μ."""
    if least.seen < 0:
        point, _ = _witness(land, least, under=0.0)
        note = f"the Hessian has a negative eigenvalue at {land.f.at(point)}"
        return not_convex(claims, "certified", note)
    if claims.convex is False:
        return not_convex(claims, "supplied", "")
    if least.seen == math.inf:
        unknown = Fact(None, "undecided", "the Hessian cannot be bounded at any point")
        return unknown, unknown
    convex = (
        Fact(True, "certified", region=Box(box)) if least.proved >= 0 else Fact(True, "sampled")
    )
    return convex, _mu(land, cloud.inside(box), box, least, claims.mu)


def _mu(land: Landscape, cloud: Cloud, box: Array, least: LeastCurvature, mu: float | None) -> Fact:
    proved, seen = least.proved, least.seen
    if mu and mu > seen:
        point, value = _witness(land, least, under=mu)
        shown, claimed = apart(value, mu)
        note = f"the least curvature at {land.f.at(point)} is {shown}, under {claimed}"
        return Fact(0.0, "refuted", note)
    if mu:
        return Fact(mu, "certified", region=Box(box)) if proved >= mu else Fact(mu, "supplied")
    typical = np.median(cloud.curvature) if len(cloud.points) else 0.0
    is_rounding = land.enclosure.at(least.point[None]).lowest.low.item() <= 0
    vanishes = seen < 1e-250 or (proved <= 0 and (is_rounding or seen <= 1e-9 * typical))
    if vanishes or seen < least.in_box / 100 or mu == 0:
        point, value = _witness(land, least, under=1.001 * seen + 1e-300)
        size = "all but 0" if vanishes or seen < 1e-9 * typical else f"{value:.3g}"
        return Fact(0.0, "sampled", f"the least curvature is {size} at {land.f.at(point)}")
    if proved > seen / 4:
        return Fact(-round_up(-min(proved, seen)), "certified", region=Box(box))
    return Fact(-round_up(-0.9 * seen), "sampled")


def _witness(land: Landscape, least: LeastCurvature, under: float) -> tuple[Array, float]:
    """A short point at which the least eigenvalue is proved to be under a limit, and its value."""

    def will_do(points: Array) -> Array:
        values = land.enclosure.at(points).lowest.high
        return (values < (least.seen + under) / 2) & land.piece.joins(least.point[None], points)

    point = simplest(least.point, will_do)
    return point, land.enclosure.at(point[None]).lowest.high.item()
