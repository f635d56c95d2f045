"""The facts about a formula's Hessian: its ℓ from above, and convexity and μ from below.

Each is proved on the whole domain if it can be, and otherwise on a box. What the user claims of it
is proved, or refuted at a witness: a point with few digits at which it is proved to be false.
"""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import sympy as sp

from gensmooth.checking import envelope
from gensmooth.checking.envelope import StepSizeCriterion
from gensmooth.checking.facts import (
    Fact,
    GlobalSmoothness,
    Smoothness,
    against_ell,
    apart,
    not_convex,
    round_up,
)
from gensmooth.checking.formula import growth
from gensmooth.checking.formula.sampling import SCALES, Samples, remoteness
from gensmooth.checking.language.reading import TypedProblem, show_ell
from gensmooth.checking.request import CheckRequest
from gensmooth.core.arrays import Array
from gensmooth.core.problem import EVERYWHERE, Box, contains
from gensmooth.core.smoothness import Ell
from gensmooth.proofs.claims import ClaimedEll
from gensmooth.proofs.enclosures import Bounds
from gensmooth.proofs.function import Function, scaled, u
from gensmooth.proofs.no_ell import Kink, find_kink, find_kink_in_domain, gradient_is_continuous
from gensmooth.proofs.whole_domain import Proof
from gensmooth.symbolic.floats import numpy_function, stable
from gensmooth.symbolic.functions import as_printed

# How many times smaller a step size may be for the sake of an ℓ that holds everywhere.
_PRICE_IN_OUR_BOX, _PRICE_IN_A_GIVEN_BOX = 1000, 1.1
_EXCEEDED = "the curvature exceeds it"


def find_ell(
    typed: TypedProblem,
    samples: Samples,
    boxes: list[Array],
    criterion: StepSizeCriterion,
    centre: Array,
) -> tuple[Smoothness, GlobalSmoothness, Proof]:
    """Return the ℓ that the theorems use, what holds on the whole domain, and the proof of that.

    Valleys are followed from `centre`.
    """
    f, box, claimed = typed.f, boxes[0], typed.claimed

    # On the whole domain. A proved kink, in the box or beyond, leaves no ℓ.
    kink = find_kink(f, box)
    far_kink = None if kink else find_kink_in_domain(f, scaled(box, SCALES[-1]))
    proof = Proof(f, kink.point if kink and kink.proved else far_kink)
    whole = envelope.prove_everywhere(proof, samples, criterion)
    if claimed is not None:
        ell = as_ell(claimed)
        whole = whole._replace(claim=_claim_everywhere(proof, claimed, whole.ell))
    if kink:
        return _with_a_kink(f, kink, box), whole, proof

    # For the theorems.
    ends = proof.least_rho_at_ends()
    if len(box) == 1 and not ends:
        ends = growth.measure_rho_at_ends(f, box)
    estimate = growth.GrowthEstimate(f, samples, box, criterion, ends)
    if whole.claim is None:
        used = _our_ell(typed, estimate, boxes, criterion, whole.ell)
    else:
        used = _claimed_ell(typed, samples, boxes, ell, whole.claim)
        used = replace(used, claim=show_ell(claimed))
        if used.status == "refuted" and whole.claim.value is None:
            whole = whole._replace(claim=Fact(used.witness, "refuted", _EXCEEDED))

    # What the samples suggest beyond the box.
    rho = used.ell.rho if used.ell and used.ell.rho < math.inf else estimate.allowed[-1]
    beyond = estimate.growth(centre, rho, whole)
    if far_kink is not None:
        beyond = beyond._replace(kink=f.show_point(far_kink))
    return replace(used, growth=beyond, least_rho_at_ends=ends), whole, proof


def _with_a_kink(f: Function, kink: Kink, box: Array) -> Smoothness:
    note = (
        f"f {'has' if kink.proved else 'appears to have'} a kink at "
        f"{f.show_point(kink.point)}, where its gradient jumps or has no Lipschitz constant. "
        "No ℓ fits a kink; a box that leaves it out can be checked"
    )
    return Smoothness("refuted" if kink.proved else "undecided", None, Box(box), kink.point, note)


def _our_ell(
    typed: TypedProblem,
    estimate: growth.GrowthEstimate,
    boxes: list[Array],
    criterion: StepSizeCriterion,
    everywhere: Ell | None,
) -> Smoothness:
    """Return the ℓ that is proved everywhere, or one on a box if that is far better."""
    # A non-convex function gets a theorem only with ρ < 2, which fits on any box.
    settled = [rho for rho in estimate.settled if rho < 2]
    settled = settled or (estimate.settled[:1] if criterion.Delta is None else [])
    rhos = settled or [rho for rho in estimate.allowed if rho < 2] or estimate.allowed[:1]
    samples, note = estimate.samples, ""
    if everywhere and (everywhere.sub_quadratic or criterion.Delta is None or rhos[0] >= 2):
        near = envelope.choose_ell(samples, boxes[-1], rhos, bool(settled), criterion)
        price = _PRICE_IN_OUR_BOX if typed.box is None else _PRICE_IN_A_GIVEN_BOX
        if criterion.L(everywhere) <= price * criterion.L(near):
            return Smoothness("certified", everywhere, Box(boxes[0]), everywhere=True)
        note = "it allows a longer step than the global ℓ"
    on_box = envelope.certify_on_a_box(typed.f, samples, boxes, rhos, bool(settled), criterion)
    return replace(on_box, note=on_box.note or note)


@np.errstate(all="ignore")
def as_ell(claim: sp.Expr) -> Ell:
    """Return a claimed formula in u as an `Ell`. One that is no power gets an envelope that is."""
    L0, rest = claim.as_independent(u, as_Add=True)
    Lrho, rho = rest.as_coeff_exponent(u)
    if L0.is_positive and Lrho.is_number and Lrho >= 0 and rho.is_number and rho >= 0:
        return Ell(float(L0), float(Lrho), float(rho))
    evaluate = numpy_function([u], [stable(claim)])
    unbounded = Ell(1.0, 1.0, math.inf, lambda norm: evaluate(norm)[0])
    rho = growth.exponent_at_infinity(claim)
    if not rho < math.inf:
        return unbounded
    norms = np.geomspace(1e-9, 1e300 ** (1 / (rho + 1)), 4000)
    L0 = round_up(2 * unbounded(1e-9))
    Lrho = round_up(1.001 * np.nanmax((unbounded(norms) - L0) / norms**rho, initial=0.0))
    return Ell(L0, Lrho, rho, unbounded.function) if Lrho < math.inf else unbounded


def _claim_everywhere(proof: Proof, claimed: sp.Expr, proved_ell: Ell | None) -> Fact:
    """Return whether a claimed ℓ holds on the whole domain. A witness against it is the value."""
    if proof.refutation:
        return Fact(None, "refuted", "no ℓ exists")
    proved, witness, grows_too_slowly = proof.judge(claimed, proved_ell)
    if proved:
        return Fact(None, "certified", "it holds on the whole domain", EVERYWHERE)
    if witness is not None:
        return Fact(np.array([witness]), "refuted", _EXCEEDED)
    if grows_too_slowly:
        return Fact(None, "refuted", "it grows too slowly")
    return Fact(None, "undecided", "it is neither proved nor refuted on the whole domain")


def _claimed_ell(
    typed: TypedProblem, samples: Samples, boxes: list[Array], ell: Ell, everywhere: Fact
) -> Smoothness:
    """Return the status of the claimed ℓ, given that on the whole domain."""
    box, witness = Box(boxes[0]), everywhere.value
    if everywhere.status == "certified":
        return Smoothness("certified", ell, box, everywhere=True)
    on_box = _claim_on_a_box(typed, samples, boxes, ell)
    if typed.box is None and witness is not None and on_box.status != "refuted":
        note = f"at {typed.f.show_point(witness)}, ‖∇²f‖ exceeds ℓ(‖∇f‖)"
        return Smoothness("refuted", ell, box.holding(witness), witness, note)
    return on_box


def _claim_on_a_box(
    typed: TypedProblem, samples: Samples, boxes: list[Array], ell: Ell
) -> Smoothness:
    """Prove the claimed ℓ on a box, or refute it: there, or beyond if the box is ours."""
    f, beyond, claim = typed.f, typed.box is None, ClaimedEll(typed.f, typed.claimed)

    def excess_at(points: Array) -> Array:
        return claim.excess(f.enclosure.at(points)).low

    def refuted(witness: Array, box: Array) -> Smoothness:
        def will_do(points: Array) -> Array:
            allowed = beyond | contains(box, points)
            return allowed & (excess_at(points) > excess_at(witness[None]) / 2)

        point = f.piece.simplest(witness, will_do)
        at = f.enclosure.at(point[None])
        limit = claim.limit(at.gradient).high[0]
        note = against_ell(f.show_point(point), at.gradient.high[0], at.curvature.low[0], limit)
        return Smoothness("refuted", ell, Box(box).holding(point), point, note)

    samples = samples if beyond else samples.inside(boxes[0])
    against = samples.where(samples.curvature > (1 + 1e-12) * ell(samples.gradient))
    excess = excess_at(against.points) if len(against.points) else np.empty(0)
    if np.any(excess > 0):
        # Of the samples that refute it, take the worst among the nearest.
        nearness = np.ceil(np.log2(remoteness(f, against.points, boxes[0])))
        return refuted(against.points[np.lexsort((-excess, nearness, ~(excess > 0)))[0]], boxes[0])

    if beyond and f.piece.proves(wide := scaled(boxes[0], 16)):
        # A claim that is barely false fails on too small a set for a sample to land in.
        largest = f.enclosure.maximise(wide, claim.excess, effort=1 / 16)
        if largest.lower > 0:
            return refuted(largest.point, boxes[0])

    bounded = False
    for box in boxes[::2]:
        largest = claim.largest_excess(box, samples.points[np.argsort(samples.gradient)[:1]])
        if largest.lower > 0:
            return refuted(largest.point, box)
        if largest.upper <= 0 and gradient_is_continuous(f, box):
            return Smoothness("certified", ell, Box(box))
        bounded |= largest.lower > -math.inf
    if not bounded:
        return Smoothness("undecided", ell, Box(boxes[0]), note="the formula overflows on this box")
    note = (
        "no counterexample was found, but intervals cannot close the gap; a little slack in ℓ helps"
    )
    return Smoothness("sampled", ell, Box(boxes[0]), note=note)


def convexity(f: Function, samples: Samples, box: Array, claims: CheckRequest) -> tuple[Fact, Fact]:
    """Return whether f is convex on the box, and its μ there."""
    least = _least_curvature(f, samples, box)
    if least.seen < 0:
        point, _ = _witness(f, least, under=0.0)
        note = f"the Hessian has a negative eigenvalue at {f.show_point(point)}"
        return not_convex(claims, "certified", note)
    if claims.convex is False:
        return not_convex(claims, "supplied", "")
    if least.seen == math.inf:
        unknown = Fact(None, "undecided", "the Hessian cannot be bounded at any point")
        return unknown, unknown
    mu = _mu(f, samples.inside(box), box, least, claims.mu)
    if least.proved >= 0:
        return Fact(True, "certified", region=Box(box)), mu
    return Fact(True, "sampled"), mu


def convexity_everywhere(proof: Proof, convex: Fact, mu: Fact) -> tuple[Fact, Fact]:
    """Extend convexity and μ from the box to the whole domain, each if it is proved there."""
    everywhere = partial(Fact, status="certified", region=EVERYWHERE)
    if convex.value and mu.value and proof.proves_convex(as_printed(mu.value)):
        return everywhere(True), everywhere(mu.value)
    if convex.value and proof.proves_convex(sp.S.Zero):
        return everywhere(True), mu
    return convex, mu


class _LeastCurvature(NamedTuple):
    """Bounds on the least eigenvalue of ∇²f."""

    proved: float
    """It is at least this on the box."""
    in_box: float
    """It is at most this somewhere in the box."""
    seen: float
    """It is at most this at `point`, which may lie beyond the box."""
    point: Array


def _least_curvature(f: Function, samples: Samples, box: Array) -> _LeastCurvature:
    """Bound the least eigenvalue by bisection, unless a sample shows that it is negative."""
    if len((concave := samples.where(samples.lowest < 0)).points):
        k = np.abs((concave.points - f.x0) / np.ptp(box, axis=1)).max(axis=1).argmin()
        return _LeastCurvature(-math.inf, math.inf, concave.lowest[k], concave.points[k])

    def enough(seen: float) -> float:
        return math.inf if seen > 0 else 0.97 * seen

    negated = f.enclosure.maximise(box, Bounds.negated_lowest, enough, effort=1 / 3)
    smooth = np.isfinite(negated.cells.curvature_high).all() and gradient_is_continuous(f, box)
    near = samples.where(remoteness(f, samples.points, box) <= SCALES[-1])
    values = np.append(np.nan_to_num(near.lowest, nan=np.inf), -negated.lower)
    point = np.vstack([near.points, negated.point])[values.argmin()]
    proved = -negated.upper if smooth else -math.inf
    return _LeastCurvature(proved, -negated.lower, values.min(), point)


def _mu(
    f: Function, samples: Samples, box: Array, least: _LeastCurvature, mu: float | None
) -> Fact:
    """Return the μ of a convex function, or judge the one that the user claims."""
    proved, seen = least.proved, least.seen
    if mu and mu > seen:
        point, value = _witness(f, least, under=mu)
        shown, claimed = apart(value, mu)
        note = f"the least curvature at {f.show_point(point)} is {shown}, under {claimed}"
        return Fact(0.0, "refuted", note)
    if mu:
        return Fact(mu, "certified", region=Box(box)) if proved >= mu else Fact(mu, "supplied")
    typical = np.median(samples.curvature) if len(samples.points) else 0.0
    is_rounding = f.enclosure.at(least.point[None]).lowest.low.item() <= 0
    vanishes = seen < 1e-250 or (proved <= 0 and (is_rounding or seen <= 1e-9 * typical))
    if vanishes or seen < least.in_box / 100 or mu == 0:
        point, value = _witness(f, least, under=1.001 * seen + 1e-300)
        size = "all but 0" if vanishes or seen < 1e-9 * typical else f"{value:.3g}"
        return Fact(0.0, "sampled", f"the least curvature is {size} at {f.show_point(point)}")
    if proved > seen / 4:
        return Fact(-round_up(-min(proved, seen)), "certified", region=Box(box))
    return Fact(-round_up(-0.9 * seen), "sampled")


def _witness(f: Function, least: _LeastCurvature, under: float) -> tuple[Array, float]:
    """Return a short point at which the least eigenvalue is proved under a limit, and its bound."""
    limit = (least.seen + under) / 2
    point = f.piece.simplest(least.point, lambda points: f.enclosure.at(points).lowest.high < limit)
    return point, f.enclosure.at(point[None]).lowest.high.item()
