"""Find ℓ(u) = L₀ + L_ρ u^ρ with a large step, and certify it on a box."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.optimize import minimize_scalar

from gensmooth.checking.facts import Smoothness, round_up
from gensmooth.checking.formula.kinks import gradient_is_continuous
from gensmooth.checking.formula.landscape import Cloud, Landscape
from gensmooth.core.arrays import Array
from gensmooth.core.problem import Box
from gensmooth.core.smoothness import Ell
from gensmooth.proofs import intervals as iv
from gensmooth.proofs.bisection import Measure, maximise
from gensmooth.proofs.enclosure import Bounds

# The least L₀ at first, as a share of L. A smaller one gains a constant step little, and is hard to
# certify.
LEAST_L0 = 0.01
# A second certificate lowers L₀. It must gain the first factor if it keeps the constant step, and
# the second if it shortens that. Each halving of the step must also gain 2⁴.
_GAIN_AT_NO_LOSS, _GAIN_AT_A_LOSS, _WEIGHT_OF_LOSS = 10, 1000, 4
_NO_LOSS, _SLACK = 1.25, 1.05


@dataclass(frozen=True)
class Aim:
    """The step to make large: that of Theorem 5.2 if Δ is given, or else of Theorem 4.2."""

    g0: float
    Delta: float | None

    def G(self, ell: Ell) -> float:
        if self.Delta is None or not ell.sub_quadratic:
            return self.g0
        return min(max(self.g0, ell.gradient_bound(self.Delta)), 1e100)

    def L(self, ell: Ell) -> float:
        return float(ell(2 * self.G(ell)))

    def fit(self, gradient: Array, curvature: Array, rho: float) -> Ell:
        ell = fit_at(gradient, curvature, rho, 2 * self.g0)
        for _ in range(0 if self.Delta is None else 3):
            ell = min(ell, fit_at(gradient, curvature, rho, 2 * self.G(ell)), key=self.L)
        return ell


def fit_at(gradient: Array, curvature: Array, rho: float, u: float) -> Ell:
    """The envelope over these points that is lowest at u."""
    if not len(gradient):
        return Ell(1.0, 0.0, rho)
    order = np.lexsort((-curvature, gradient))
    h = np.clip(curvature[order], 1e-100, 1e300)
    front = h >= np.maximum.accumulate(h)
    g, h = gradient[order][front], h[front]
    if rho == 0:
        return Ell(round_up(h[-1]))
    least = np.log(LEAST_L0 * np.interp(u, g, h)) - rho * np.log(u)
    most = np.max(np.log(h) - rho * np.log(np.maximum(g, u)))

    def log_height(log_Lrho: float) -> float:
        L0 = np.max(h - np.exp(log_Lrho + rho * np.log(g)), initial=1e-300)
        return float(np.logaddexp(np.log(L0), log_Lrho + rho * np.log(u)))

    limits = np.clip([least, max(least, most) + 1], -650, 650)
    best = minimize_scalar(log_height, bounds=limits, method="bounded").x
    Lrho = round_up(math.exp(best) * (1 + 1e-4))
    L0 = np.max(h - Lrho * g**rho)
    return Ell(round_up(min(max(L0, LEAST_L0 * Lrho * np.power(u, rho), 1e-300), 1e305)), Lrho, rho)


def choose(cloud: Cloud, box: Array, rhos: list[float], settled: bool, aim: Aim) -> Ell:
    """The least ρ whose step is near the best. Constants that hold beyond the box come first."""
    near = cloud.inside(box)
    fits = [aim.fit(near.gradient, near.curvature, rho) for rho in rhos]
    if settled:
        wide = [aim.fit(cloud.gradient, cloud.curvature, rho) for rho in rhos]
        fits = [w if aim.L(w) <= 10 * aim.L(f) else f for f, w in zip(fits, wide, strict=True)]
    best = min(map(aim.L, fits))
    return next(ell for ell in fits if aim.L(ell) <= 2 * best)


def share_of(ell: Ell) -> Measure:
    """‖∇²f‖/ℓ(‖∇f‖), in floats. It only tells which cells to split."""

    def share(bounds: Bounds) -> iv.Interval:
        low, high = bounds.gradient
        return iv.Interval(bounds.curvature.low / ell(high), bounds.curvature.high / ell(low))

    return share


def certify(land: Landscape, box: Array, target: Ell, aim: Aim) -> Smoothness:
    """Split the cells that stand above the target, then cover them all."""
    found = maximise(land.enclosure, box, share_of(target), lambda seen: 1.02 * max(1.0, seen))
    finite = np.all(found.curvature_high < 1e300) and np.isfinite(found.gradient_low).all()
    if finite and gradient_is_continuous(land, box):
        if found.upper <= 1.1:
            ell = _raised(target, found.upper * (1 + 1e-9))
        else:
            ell = aim.fit(found.gradient_low, found.curvature_high, target.rho)
        for proposal in (ell, _raised(ell, 1 + 1e-9)):
            if covers(proposal, found.gradient_low, found.curvature_high):
                return Smoothness("certified", proposal, Box(box))
    if found.lower == -math.inf:
        return Smoothness("undecided", None, Box(box), note="the formula overflows on this box")
    ell = _raised(target, 1.02 * found.lower)
    return Smoothness("sampled", ell, Box(box), note="intervals cannot bound the Hessian here")


def covers(ell: Ell, gradient: Array, curvature: Array) -> bool:
    """Proved: each curvature is at most ℓ of its gradient, for ℓ as stored and as printed."""
    L0, Lrho = (iv.exactly(np.nextafter(value, 0)) for value in (ell.L0, ell.Lrho))
    exponents = np.nextafter(ell.rho, [0, np.inf]) if ell.rho else [0.0]
    powers = np.min([iv.power(iv.exactly(gradient), float(rho)).low for rho in exponents], axis=0)
    return bool(np.all(curvature <= iv.add(L0, iv.multiply(Lrho, iv.exactly(powers))).low))


def _raised(ell: Ell, factor: float) -> Ell:
    if not 1 < factor < 1e100:
        return ell
    return Ell(round_up(factor * ell.L0), round_up(factor * ell.Lrho), ell.rho)


def find(
    land: Landscape, cloud: Cloud, boxes: list[Array], rhos: list[float], settled: bool, aim: Aim
) -> Smoothness:
    """On the widest box that costs little step."""
    targets = [choose(cloud, box, rhos, settled, aim) for box in boxes]
    affordable = (30 if settled else 3) * aim.L(targets[-1])
    first = next(k for k, ell in enumerate(targets) if aim.L(ell) <= affordable)

    tried = []
    for k in sorted({first, min(first + 1, len(boxes) - 1), len(boxes) - 1}):
        found = certify(land, boxes[k], targets[k], aim)
        L = aim.L(found.ell) if found.ell else math.inf
        tried.append((found.status != "certified", L, k, found))
        if found.status == "certified" and 2 * aim.L(targets[k]) >= L:
            break
    weak, least, *_ = min(tried)
    found = next(found for sampled, L, _, found in tried if sampled == weak and 3 * least >= L)
    return _with_lower_L0(land, cloud, found, aim)


def _with_lower_L0(land: Landscape, cloud: Cloud, found: Smoothness, aim: Aim) -> Smoothness:
    ell, box = found.ell, found.box
    if found.status != "certified" or ell is None or box is None:
        return found
    if (target := with_lower_L0(ell, partial(cloud.least_L0, rho=ell.rho), aim)) == ell:
        return found
    lower = certify(land, box, target, aim)
    gains = lower.status == "certified" and lower.ell and _worth(lower.ell, ell, aim) > 0
    return lower if gains else found


def with_lower_L0(ell: Ell, least_L0: Callable[[float], float], aim: Aim) -> Ell:
    """A step that follows the gradient ends near 1/L₀, so from a steep start it needs a true L₀.

    `least_L0` takes L_ρ. What comes back is a proposal.
    """

    def with_power_times(factor: float) -> Ell:
        Lrho = round_up(min(_SLACK * factor * ell.Lrho, 1e305))
        L0 = _SLACK * least_L0(Lrho)
        return Ell(round_up(L0), Lrho, ell.rho) if 0 < L0 < ell.L0 else ell

    others = (with_power_times(2.0**k) for k in range(30 if ell.Lrho else 0))
    return max([ell, *others], key=lambda other: _worth(other, ell, aim))


def _worth(other: Ell, ell: Ell, aim: Aim) -> float:
    """Positive if the other's L₀ gains enough for what the constant step loses."""
    gain, loss = ell.L0 / other.L0, aim.L(other) / aim.L(ell)
    if gain < (_GAIN_AT_NO_LOSS if loss < _NO_LOSS else _GAIN_AT_A_LOSS):
        return 0.0
    return math.log(gain) - _WEIGHT_OF_LOSS * math.log(loss)
