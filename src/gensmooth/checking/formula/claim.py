"""Certify the ℓ that a user claims, or refute it with a point."""

import math

import numpy as np
import sympy as sp

from gensmooth.checking.facts import Smoothness, against_ell, round_up
from gensmooth.checking.formula.ends import exponent_at_infinity
from gensmooth.checking.formula.kinks import gradient_is_continuous
from gensmooth.checking.formula.landscape import Cloud, Landscape, scaled, simplest
from gensmooth.checking.language.reading import u
from gensmooth.core.arrays import Array
from gensmooth.core.problem import Box, contains
from gensmooth.core.smoothness import Ell
from gensmooth.proofs import intervals as iv
from gensmooth.proofs.bisection import WORK, Maximum, maximise
from gensmooth.proofs.enclosure import Bounds, middles
from gensmooth.proofs.tape import Tape
from gensmooth.proofs.touching import proved_stretches
from gensmooth.symbolic.floats import numpy_function
from gensmooth.symbolic.stable import stable


@np.errstate(all="ignore")
def as_ell(claim: sp.Expr) -> Ell:
    """A claim that is not of the form L₀ + L_ρ u^ρ gets an envelope that is."""
    L0, rest = claim.as_independent(u, as_Add=True)
    Lrho, rho = rest.as_coeff_exponent(u)
    if L0.is_positive and Lrho.is_number and Lrho >= 0 and rho.is_number and rho >= 0:
        return Ell(float(L0), float(Lrho), float(rho))
    evaluate = numpy_function([u], [stable(claim)])
    unbounded = Ell(1.0, 1.0, math.inf, lambda norm: evaluate(norm)[0])
    rho = exponent_at_infinity(claim, u)
    if not rho < math.inf:
        return unbounded
    norms = np.geomspace(1e-9, 1e300 ** (1 / (rho + 1)), 4000)
    L0 = round_up(2 * unbounded(1e-9))
    Lrho = round_up(1.001 * np.nanmax((unbounded(norms) - L0) / norms**rho, initial=0.0))
    return Ell(L0, Lrho, rho, unbounded.function) if Lrho < math.inf else unbounded


class Claim:
    """A claimed ℓ, against a formula."""

    def __init__(self, land: Landscape, claim: sp.Expr) -> None:
        self._land, self._claim, self._tape = land, claim, Tape([stable(claim)], [u])

    def limit(self, gradient: iv.Interval) -> iv.Interval:
        return self._tape(gradient.pick((..., None))).pick((..., 0))

    def excess(self, bounds: Bounds) -> iv.Interval:
        """Its sign is exact, and its size is relative to ℓ."""
        allowed = self.limit(bounds.gradient)
        low, high = iv.add(bounds.curvature, iv.negative(allowed))
        size = np.clip(np.nan_to_num(allowed.low), 1e-100, 1e100)
        return iv.Interval(low / size, np.where(high > 0, np.maximum(high / size, 1e-300), high))

    def search(self, box: Array, flattest: Array) -> Maximum:
        """The largest excess. In one variable, ℓ may touch the curvature at `flattest`."""
        land = self._land
        work = WORK / (4 if len(box) == 1 else 1)
        found = maximise(land.enclosure, box, self.excess, _enough, work)
        if not (found.lower <= 0 < found.upper and len(box) == 1):
            return found
        left = np.sort(middles(found.cells)[found.uppers > 0, 0])
        near = np.append(np.quantile(left, np.linspace(0, 1, 5)), flattest)
        stretches = proved_stretches(land.f.expression, sp.Lambda(u, self._claim), near, box)
        ends = np.array([*stretches]).reshape(-1, 2)

        def exempt(cells: iv.Interval) -> Array:
            return np.any((ends[:, 0] <= cells.low) & (cells.high <= ends[:, 1]), axis=1)

        return maximise(land.enclosure, box, self.excess, _enough, exempt=exempt)


def _enough(seen: float) -> float:
    return math.inf if seen > 0 else 0.0


def check(
    land: Landscape, cloud: Cloud, boxes: list[Array], formula: sp.Expr, ell: Ell, beyond: bool
) -> Smoothness:
    """With `beyond`, the box is ours, so a counterexample outside it counts too."""
    claim = Claim(land, formula)

    def shown_at(points: Array) -> Array:
        return claim.excess(land.enclosure.at(points)).low

    def refuted(found: Array, box: Array) -> Smoothness:
        def will_do(points: Array) -> Array:
            allowed = land.piece.joins(found[None], points) & (beyond | contains(box, points))
            return allowed & (shown_at(points) > shown_at(found[None]) / 2)

        point = simplest(found, will_do)
        at = land.enclosure.at(point[None])
        limit = claim.limit(at.gradient).high[0]
        note = against_ell(land.f.at(point), at.gradient.high[0], at.curvature.low[0], limit)
        return Smoothness("refuted", ell, Box(box).holding(point), point, note)

    cloud = cloud if beyond else cloud.inside(boxes[0])
    against = cloud.where(cloud.curvature > (1 + 1e-12) * ell(cloud.gradient))
    shown = shown_at(against.points) if len(against.points) else np.empty(0)
    if np.any(shown > 0):
        nearness = np.ceil(np.log2(land.remoteness(against.points, boxes[0])))
        return refuted(against.points[np.lexsort((-shown, nearness, ~(shown > 0)))[0]], boxes[0])

    if beyond and land.piece.proves(wide := scaled(boxes[0], 16)):
        # A claim that is barely false fails on too small a set for a sample to hit.
        found = maximise(land.enclosure, wide, claim.excess, _enough, WORK / 16)
        if found.lower > 0:
            return refuted(found.point, boxes[0])

    bounded = False
    for box in boxes[::2]:
        found = claim.search(box, cloud.points[np.argsort(cloud.gradient)[:1]])
        if found.lower > 0:
            return refuted(found.point, box)
        if found.upper <= 0 and gradient_is_continuous(land, box):
            return Smoothness("certified", ell, Box(box))
        bounded |= found.lower > -math.inf
    if not bounded:
        return Smoothness("undecided", ell, Box(boxes[0]), note="the formula overflows on this box")
    note = (
        "no counterexample was found, but intervals cannot close the gap; a little slack in ℓ helps"
    )
    return Smoothness("sampled", ell, Box(boxes[0]), note=note)
