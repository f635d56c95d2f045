"""The envelope ℓ(u) = L₀ + L_ρu^ρ above the curvature, chosen to allow a large step size.

Floats fit it to samples, which gives a target. A cover of a box, or of the whole domain, then
decides how far the target must be raised. Of two envelopes, the better has the smaller L = ℓ(2G),
since the step size is about 1/L.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import sympy as sp
from scipy.optimize import minimize_scalar

from gensmooth.checking.facts import UNDECIDED, GlobalSmoothness, Smoothness, round_up
from gensmooth.checking.formula.sampling import Samples
from gensmooth.core.arrays import Array
from gensmooth.core.problem import Box
from gensmooth.core.smoothness import Ell
from gensmooth.proofs.covers import Argument, BoxCover, Cover, PowerEll
from gensmooth.proofs.function import Function, UndecidedError, may_fail
from gensmooth.proofs.whole_domain import Proof
from gensmooth.proofs.wording import named, say

RHOS = (0.0, 1 / 2, 2 / 3, 4 / 5, 1.0, 5 / 4, 3 / 2, 2.0, 3.0)
"""The exponents that are tried."""
SETTLED_RISE = 1.25
"""A constant has settled if wider samples raise it by at most this factor."""
# The least L₀ at first, as a fraction of L. A smaller one gains a constant step size little, and is
# hard to certify.
_LEAST_L0 = 0.01
# A second certificate lowers L₀. It must gain the first factor if it keeps the constant step size,
# and the second if it lowers that. Each halving of the step size must also gain 2⁴.
_GAIN_AT_NO_LOSS, _GAIN_AT_A_LOSS, _WEIGHT_OF_LOSS = 10, 1000, 4
_NO_LOSS, _SLACK = 1.25, 1.05
_NEAR = 1.1
"""A target that is proved up to this factor is kept."""
_ROUNDS = 3
_TINY_GRADIENT, _LARGEST = 1e-3, 1e300


@dataclass(frozen=True)
class StepSizeCriterion:
    """What makes one ℓ better than another: a larger constant step size, that is a smaller L.

    The step size is that of Theorem 5.2 if Δ is given, and otherwise that of Theorem 4.2.
    """

    g0: float
    Delta: float | None

    def _G(self, ell: Ell) -> float:
        if self.Delta is None or not ell.sub_quadratic:
            return self.g0
        return min(max(self.g0, ell.gradient_bound(self.Delta)), 1e100)

    def L(self, ell: Ell) -> float:
        """Return L = ℓ(2G), where G bounds the gradient norm along the theorem's run."""
        return float(ell(2 * self._G(ell)))

    def fit(self, gradient: Array, curvature: Array, rho: float) -> Ell:
        """Return the envelope above these points, with this ρ, whose L is about the least."""
        ell = fit_at(gradient, curvature, rho, 2 * self.g0)
        for _ in range(0 if self.Delta is None else 3):
            ell = min(ell, fit_at(gradient, curvature, rho, 2 * self._G(ell)), key=self.L)
        return ell


def fit_at(gradient: Array, curvature: Array, rho: float, u: float) -> Ell:
    """Return the envelope above these points, with this ρ, that is lowest at u."""
    if not len(gradient):
        return Ell(1.0, 0.0, rho)
    # Only a point whose curvature h is the highest up to its gradient norm g can touch ℓ.
    order = np.lexsort((-curvature, gradient))
    h = np.clip(curvature[order], 1e-100, 1e300)
    front = h >= np.maximum.accumulate(h)
    g, h = gradient[order][front], h[front]
    if rho == 0:
        return Ell(round_up(h[-1]))
    # Search log L_ρ between these limits. Each value fixes the least L₀.
    least = np.log(_LEAST_L0 * np.interp(u, g, h)) - rho * np.log(u)
    most = np.max(np.log(h) - rho * np.log(np.maximum(g, u)))

    def log_height(log_Lrho: float) -> float:
        L0 = np.max(h - np.exp(log_Lrho + rho * np.log(g)), initial=1e-300)
        return float(np.logaddexp(np.log(L0), log_Lrho + rho * np.log(u)))

    limits = np.clip([least, max(least, most) + 1], -650, 650)
    best = minimize_scalar(log_height, bounds=limits, method="bounded").x
    Lrho = round_up(math.exp(best) * (1 + 1e-4))
    L0 = max(np.max(h - Lrho * g**rho), _LEAST_L0 * Lrho * np.power(u, rho), 1e-300)
    return Ell(round_up(min(L0, 1e305)), Lrho, rho)


def choose_ell(
    samples: Samples, box: Array, rhos: list[float], settled: bool, criterion: StepSizeCriterion
) -> Ell:
    """Return the target with the least ρ whose step size is near the best on the box.

    If the constants have `settled`, those that hold beyond the box come first.
    """
    inside, fits = samples.inside(box), []
    for rho in rhos:
        near = criterion.fit(inside.gradient, inside.curvature, rho)
        wide = criterion.fit(samples.gradient, samples.curvature, rho) if settled else near
        fits.append(wide if criterion.L(wide) <= 10 * criterion.L(near) else near)
    best = min(map(criterion.L, fits))
    return next(ell for ell in fits if criterion.L(ell) <= 2 * best)


def certify_on_a_box(
    f: Function,
    samples: Samples,
    boxes: list[Array],
    rhos: list[float],
    settled: bool,
    criterion: StepSizeCriterion,
) -> Smoothness:
    """Prove an ℓ on the widest of the boxes that costs little in step size."""
    targets = [choose_ell(samples, box, rhos, settled, criterion) for box in boxes]
    affordable = (30 if settled else 3) * criterion.L(targets[-1])
    first = next(k for k, ell in enumerate(targets) if criterion.L(ell) <= affordable)

    def L(attempt: Smoothness) -> float:
        return criterion.L(attempt.ell) if attempt.ell else math.inf

    # Try that box, the next and the tightest, until one is certified near its target.
    attempts = []
    for k in sorted({first, min(first + 1, len(boxes) - 1), len(boxes) - 1}):
        attempts.append(attempt := _certified(f, boxes[k], targets[k], criterion))
        if attempt.status == "certified" and L(attempt) <= 2 * criterion.L(targets[k]):
            break
    attempts = [attempt for attempt in attempts if attempt.status == "certified"] or attempts
    widest = next(attempt for attempt in attempts if L(attempt) <= 3 * min(map(L, attempts)))

    # A second certificate may lower L₀.
    ell, box = widest.ell, widest.box
    if widest.status != "certified" or ell is None or box is None:
        return widest
    if (target := _with_lower_L0(ell, partial(samples.least_L0, rho=ell.rho), criterion)) == ell:
        return widest
    lower = _certified(f, box, target, criterion)
    gains = lower.status == "certified" and lower.ell and _worth(lower.ell, ell, criterion) > 0
    return lower if gains else widest


def _certified(f: Function, box: Array, target: Ell, criterion: StepSizeCriterion) -> Smoothness:
    """Prove an ℓ near the target on a box, or else raise the target to what was seen."""
    cover = BoxCover(f, box, target)
    upper, lower, _, cells = cover.ratio
    if cover.is_usable:
        if upper <= _NEAR:
            ell = _raised(target, upper * (1 + 1e-9))
        else:
            ell = criterion.fit(cells.gradient_low, cells.curvature_high, target.rho)
        for proposal in (ell, _raised(ell, 1 + 1e-9)):
            if cover.proves(proposal):
                return Smoothness("certified", proposal, Box(box))
    if lower == -math.inf:
        return Smoothness("undecided", None, Box(box), note="the formula overflows on this box")
    ell = _raised(target, 1.02 * lower)
    return Smoothness("sampled", ell, Box(box), note="intervals cannot bound the Hessian here")


def _raised(ell: Ell, factor: float) -> Ell:
    """Multiply both constants by a factor, if that is above 1 and not absurdly large."""
    if not 1 < factor < 1e100:
        return ell
    return Ell(round_up(factor * ell.L0), round_up(factor * ell.Lrho), ell.rho)


def prove_everywhere(
    proof: Proof, samples: Samples, criterion: StepSizeCriterion, rho: sp.Expr | None = None
) -> GlobalSmoothness:
    """Return what is proved of ℓ on the whole domain, at the least ρ unless a larger is given."""
    if proof.refutation:
        return GlobalSmoothness("refuted", proof.refutation)
    if (argument := proof.argument) is None:
        return UNDECIDED
    if argument.infimum == sp.oo:
        no_power = "{} So no power of $u$ bounds the curvature, though a steeper $ℓ$ may."
        return GlobalSmoothness("undecided", say(no_power, argument.reason), least_rho=np.inf)
    rho, reason = argument.rho if rho is None else rho, argument.reason
    with may_fail():
        if argument.rho <= rho < sp.oo:
            ell = _ell_from_covers(argument, rho, samples, criterion)
            if argument.infimum:
                reason = say("{} No $ρ$ under ${}$ will do.", reason, named(argument.infimum, {}))
            return GlobalSmoothness("certified", reason, ell, float(argument.infimum))
    return UNDECIDED


def _ell_from_covers(
    argument: Argument, rho: sp.Expr, samples: Samples, criterion: StepSizeCriterion
) -> Ell:
    """Prove an ℓ near what the samples need, or else the best that the covers allow."""
    fit = criterion.fit(samples.gradient, samples.curvature, float(rho))
    best, target = None, _lowered(fit, partial(samples.least_L0, rho=fit.rho), criterion)
    for _ in range(_ROUNDS):
        cover = argument.cover(_exact(target, rho))
        if rho == 0:
            return cover.constant_ell()
        if cover.demand(_exact(target, rho)).max() <= _NEAR:
            return _raised_until_proved(target, rho, cover)
        target = _raised_until_proved(_fitted(cover, target, criterion), rho, cover)
        if best and _NEAR * criterion.L(target) >= criterion.L(best):
            return min(best, target, key=criterion.L)
        best = target
    return target


def _exact(ell: Ell, rho: sp.Expr) -> PowerEll:
    return PowerEll(ell.L0, ell.Lrho, rho)


def _raised_until_proved(ell: Ell, rho: sp.Expr, cover: Cover) -> Ell:
    """Raise both constants until the cover proves the ℓ."""
    for _ in range(3):
        if (demand := float(cover.demand(_exact(ell, rho)).max())) <= 1:
            return ell
        L0, Lrho = (round_up(demand * (1 + 1e-9) * constant) for constant in (ell.L0, ell.Lrho))
        if not L0 + Lrho < _LARGEST:
            break
        ell = Ell(L0, Lrho, ell.rho)
    raise UndecidedError


def _fitted(cover: Cover, like: Ell, criterion: StepSizeCriterion) -> Ell:
    """Propose the best ℓ that a cover allows, with the ρ of `like`."""
    needed = cover.ratio[cover.curvature > _LARGEST].max(initial=like.Lrho / 1000)
    candidates = []
    for Lrho in map(round_up, needed * (1 + np.geomspace(1e-3, 1e9, 200))):
        least = _LEAST_L0 * Lrho * np.power(2 * criterion.g0, like.rho)
        L0 = round_up(max(cover.least_L0(Lrho), min(least, like.L0), 1e-300))
        if math.isfinite(L0 + Lrho):
            candidates.append(Ell(L0, Lrho, like.rho))
    if not candidates:
        raise UndecidedError
    return _lowered(min(candidates, key=criterion.L), cover.least_L0, criterion)


def _lowered(ell: Ell, least_L0: Callable[[float], float], criterion: StepSizeCriterion) -> Ell:
    """Propose a lower L₀, but none under the curvature at a tiny gradient: x⁴ allows any L₀ > 0."""
    tiny = (_TINY_GRADIENT * min(1.0, criterion.g0)) ** ell.rho
    return _with_lower_L0(ell, lambda Lrho: max(least_L0(Lrho), Lrho * tiny), criterion)


def _with_lower_L0(
    ell: Ell, least_L0: Callable[[float], float], criterion: StepSizeCriterion
) -> Ell:
    """Propose a far lower L₀, at the price of a larger L_ρ. `least_L0` takes L_ρ.

    A step size that follows the gradient ends near 1/L₀, so from a steep start it needs a true L₀.
    """

    def with_power_times(factor: float) -> Ell:
        Lrho = round_up(min(_SLACK * factor * ell.Lrho, 1e305))
        L0 = _SLACK * least_L0(Lrho)
        return Ell(round_up(L0), Lrho, ell.rho) if 0 < L0 < ell.L0 else ell

    others = (with_power_times(2.0**k) for k in range(30 if ell.Lrho else 0))
    return max([ell, *others], key=lambda other: _worth(other, ell, criterion))


def _worth(other: Ell, ell: Ell, criterion: StepSizeCriterion) -> float:
    """Return a score that is positive if the other's L₀ gains enough for what its L loses."""
    gain, loss = ell.L0 / other.L0, criterion.L(other) / criterion.L(ell)
    if gain < (_GAIN_AT_NO_LOSS if loss < _NO_LOSS else _GAIN_AT_A_LOSS):
        return 0.0
    return math.log(gain) - _WEIGHT_OF_LOSS * math.log(loss)
