"""What floats suggest of the least ρ, where no proof gives it. On a box every ρ fits.

Three things are looked at: how the constants of ℓ rise on ever wider boxes; in one variable, how f″
grows with f′ towards each end of the domain; and in several, how it does far along valleys.

Constants that hardly rise guide the choice of ρ. They are no evidence that an ℓ exists, since
log log x hardly rises either. A curvature that keeps rising while the gradient does not is evidence
against.
"""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise
from typing import Any

import mpmath
import numpy as np
import sympy as sp

from gensmooth.checking.envelope import RHOS, SETTLED_RISE, StepSizeCriterion, fit_at
from gensmooth.checking.facts import GlobalSmoothness, Growth, Trend
from gensmooth.checking.formula import sampling
from gensmooth.checking.formula.sampling import SCALES, Samples
from gensmooth.core.arrays import Array
from gensmooth.problems.differences import EPS
from gensmooth.proofs.function import Function, u
from gensmooth.symbolic.graph import named_parts, rebuilt

_BITS = 700
"""The precision of mpmath."""
_LARGEST_FORMULA = 1000
"""Operations in f and its derivatives."""
_OCTAVES = [*np.arange(0, 48, 0.25), *range(48, 200, 4)]
"""An end is approached by the factors 2ᵏ, for these k."""
_DOUBLINGS = 40
_NEWTON_STEPS = 10
_VALLEY_WORK = 1.5e6
# The long ones are for valleys that are flat to a high order, where Newton's step falls short.
_STEP_FACTORS = np.array([0, 1, 2, 3, 5, 1 / 2, 1 / 8, 1 / 64])
# The last doublings that float64 resolves, over which an exponent is measured.
_WINDOW = 6


class GrowthEstimate:
    """The exponents ρ that samples in and around a box support."""

    def __init__(
        self,
        f: Function,
        samples: Samples,
        box: Array,
        criterion: StepSizeCriterion,
        ends: list[float],
    ) -> None:
        """Fit the samples. In one variable, `ends` has the least ρ at each end of the domain."""
        self._f, self._box, self._ends = f, box, ends
        remote = sampling.remoteness(f, samples.points, box)
        self.samples = samples.where(remote <= SCALES[-1])
        self._remoteness = remote[remote <= SCALES[-1]]
        # At the start's gradient, and at a small one, where a valley cannot hide.
        self._small, self._large = min(1.0, 2 * criterion.g0), 2 * criterion.g0
        least = max((rho for rho in ends if rho < math.inf), default=0.0)
        self.allowed = [least, *(rho for rho in RHOS if rho > least + 0.01)]
        """The exponents that the ends leave."""
        self.settled = [] if math.inf in ends else list(filter(self._settles, self.allowed))
        """Those of them whose constants hardly rise as the box grows."""

    def _constants(self, rho: float, u: float) -> list[float]:
        """Return the least ℓ(u) of an ℓ above the samples, in the box at each scale."""
        return [self._least_ell(self._remoteness <= scale, rho, u) for scale in SCALES]

    def _least_ell(self, kept: Array, rho: float, u: float) -> float:
        """Return the least ℓ(u) of an ℓ above the samples for which `kept` is true."""
        return float(fit_at(self.samples.gradient[kept], self.samples.curvature[kept], rho, u)(u))

    def _settles(self, rho: float) -> bool:
        """Return whether the constants for this ρ hardly rise between the two widest scales."""
        for norm in {self._small, self._large}:
            first, _, before, last = self._constants(rho, norm)
            if last > SETTLED_RISE * before or last > max(1e8 * first, 1e30):
                return False
        return not self._rises_until_overflow(rho)

    def _rises_until_overflow(self, rho: float) -> bool:
        """Return whether ℓ(u) levels off only where float64 overflows, as for exp(x²), ρ = 1."""
        steepest = self.samples.gradient.max(initial=0.0)
        if steepest < 1e100:
            return False
        limits = (self.samples.gradient <= top for top in (steepest ** (1 / 3), steepest))
        before, last = (self._least_ell(kept, rho, self._large) for kept in limits)
        return last > SETTLED_RISE * before

    def _rises_at_small_gradients(self) -> bool:
        """Return whether the curvature rises at every scale, and more slowly than on a bump."""
        curvature = np.where(self.samples.gradient <= self._small, self.samples.curvature, 0.0)
        peaks = (curvature[self._remoteness <= scale].max(initial=0.0) for scale in SCALES)
        return all(2 * inner < outer < 1e4 * inner for inner, outer in pairwise(peaks))

    def _needed_rho(self, centre: Array) -> float:
        """Return the ρ that the ends or the valleys need: ∞ if none will do, and NaN if unknown."""
        if self._ends and not np.isnan(self._ends).any():
            return max(self._ends)
        if math.inf in self._ends or (not self.settled and self._rises_at_small_gradients()):
            return math.inf
        needed = math.nan
        if not self._ends:
            needed = _rho_in_valleys(self._f, self._box, centre, self._small)
        return 0.0 if math.isnan(needed) and 0.0 in self.settled else needed

    def growth(self, centre: Array, rho: float, whole: GlobalSmoothness) -> Growth:
        """Return the trend of the constants. Without a proof, valleys are followed from `centre`.

        The constants are for `rho`, or for the least ρ above it at which they hardly rise.
        """
        trend: Trend
        if whole.ell:
            trend, rho = "settles", max(rho, whole.ell.rho)
        elif whole.status == "refuted" or (needed := self._needed_rho(centre)) == math.inf:
            trend = "growing"
        else:
            # A measured exponent is good to about a tenth.
            enough = [settled for settled in self.settled if settled >= needed - 0.1]
            trend, rho = "undecided", max([rho, *enough[:1]])
        return Growth(trend, rho, SCALES, self._small, self._constants(rho, self._small))


def measure_rho_at_ends(f: Function, box: Array) -> list[float]:
    """Measure the least ρ at both ends, in mpmath: ∞ if no power will do, NaN if unknown."""
    if f.enclosure.cost > _LARGEST_FORMULA:
        return [math.nan] * 2
    slopes = _precise(f.symbols[0], [*f.formula.partials, *f.formula.second_partials])
    scale = float(abs(box).max())
    with mpmath.workprec(_BITS):
        return [_growth_exponent(map(slopes, _towards_end(f, side, scale))) for side in (-1, 1)]


def exponent_at_infinity(ell: sp.Expr) -> float:
    """Measure the exponent with which a claimed ℓ grows."""
    pairs = _precise(u, [u, ell])
    with mpmath.workprec(_BITS):
        return _growth_exponent(pairs(mpmath.mpf(2) ** k) for k in _OCTAVES)


def _growth_exponent(pairs: Iterable[list[Any]]) -> float:
    """Return the limiting slope of log |second| on log |first|, as a fraction if it is near one."""
    rows, signs = [], []
    # A TypeError is the comparison of a complex number, just past an edge.
    with suppress(OverflowError, ZeroDivisionError, TypeError):
        for pair in pairs:
            rows.append([float(mpmath.log(abs(value) + 1e-300)) for value in pair])
            signs.append(pair[0].real > 0)
    if len(rows) < 8:
        return math.nan
    # The largest of each third of the tail, so that an oscillation is measured by its peaks.
    tail = np.array(rows[len(rows) * 5 // 8 :])
    early, middle, late = (part.max(axis=0) for part in np.array_split(tail, 3))
    if late[1] <= max(early[1], middle[1]) + 0.1:
        return 0.0
    before, rho = (
        (b[1] - a[1]) / max(b[0] - a[0], 1e-300) for a, b in ((early, middle), (middle, late))
    )
    returns_to_zero = len(set(signs[-len(tail) :])) > 1
    if returns_to_zero or rho > 1000 or rho > 1.3 * before > 0:
        return math.inf
    # A power law gives ρ to many digits, and a logarithm or an oscillation to about two.
    for denominator, error in ((1000, 1e-8), (6, 0.03)):
        if abs((simple := float(Fraction(rho).limit_denominator(denominator))) - rho) < error:
            return simple
    return round(float(rho), 2)


def _towards_end(f: Function, side: int, scale: float) -> list[Any]:
    """List points ever nearer to one end. There are none if the end cannot be placed exactly."""
    [x0], [x] = f.x0, f.symbols
    far = x0 + side * 1e15 * (1 + abs(x0))
    edge = f.piece.towards(np.array([[far]])).item()
    if edge == far:
        return [x0 + side * scale * mpmath.mpf(2) ** k for k in _OCTAVES]
    conditions = _precise(x, list(f.formula.domain))

    def margin(point: Any) -> Any:
        """Return a height that falls to 0 at the end and rises beyond, even if no sign changes."""
        with suppress(OverflowError, ZeroDivisionError, TypeError):
            if (least := min(conditions(point))) > 0:
                return least
        return margin_at_start * (1 + abs(point - x0))

    margin_at_start, inner = min(conditions(mpmath.mpf(x0))), mpmath.mpf(edge)
    outer = inner + (inner - x0) / 10**4
    # A ternary search for the point at which the margin is least.
    for _ in range(_BITS):
        near, further = (2 * inner + outer) / 3, (inner + 2 * outer) / 3
        inner, outer = (inner, further) if margin(near) <= margin(further) else (near, outer)
    points = [inner + (x0 - inner) * mpmath.mpf(2) ** -k for k in _OCTAVES]
    return points if margin(points[-1]) < 1e-10 * margin_at_start else []


def _precise(x: sp.Symbol, entries: list[sp.Expr]) -> Callable[[Any], list[Any]]:
    """Return a function that evaluates the entries in mpmath. It may raise `OverflowError`."""

    def through_exp(e: sp.Expr) -> sp.Expr:
        if e.is_Pow and not e.exp.is_number:
            return sp.Function("exp")(e.exp * sp.log(e.base))
        return e

    entries = [rebuilt(entry, through_exp) for entry in entries]
    evaluate = sp.lambdify(
        x, entries, [_IN_MPMATH, "mpmath"], use_imps=False, cse=named_parts, docstring_limit=0
    )
    return lambda point: [mpmath.mpmathify(value) for value in evaluate(point)]


def _limited(function: Callable[[Any], Any], size: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Make a function overflow at a huge argument, on which mpmath would work for ever."""

    def call(argument: Any) -> Any:
        if size(argument) > 1e9:
            raise OverflowError
        return function(argument)

    return call


_exp = _limited(lambda a: mpmath.exp(max(a.real, -1e9)), lambda a: a.real)


def _softplus(a: Any) -> Any:
    return max(a, 0) + mpmath.log1p(_exp(-abs(a)))


_IN_MPMATH = {
    **{f: _limited(getattr(mpmath, f), abs) for f in ("sinh", "cosh")},
    **{f: _limited(getattr(mpmath, f), lambda a: abs(a) / 1e200) for f in ("sin", "cos", "tan")},
    "exp": _exp,
    "tanh": lambda a: mpmath.tanh(min(max(a, -1e9), 1e9)),
    "maximum": max,
    "minimum": min,
    "expm1": _limited(lambda a: mpmath.expm1(max(a, -1e9)), lambda a: a),
    "log1p": mpmath.log1p,
    "log_add_exp": lambda a, b: max(a, b) + _softplus(-abs(a - b)),
    "log_cosh": lambda a: _softplus(2 * a) - a - mpmath.log(2),
    "sigmoid": lambda a: _exp(-_softplus(-a)),
    "sigmoid_slope": lambda a: _exp(-_softplus(a) - _softplus(-a)),
}


def _rho_in_valleys(f: Function, box: Array, centre: Array, small: float) -> float:
    """Return the largest ρ that a valley needs: ∞ if none will do, and NaN if work is lacking.

    A function with no ℓ usually shows it there, too far away for a random point to land on. A
    gradient counts as resolved if its rounding error is under half of it, or far under `small`.
    """
    steps = _DOUBLINGS * _NEWTON_STEPS
    if sampling.affordable(f, steps, _VALLEY_WORK) < steps:
        return math.nan
    bottoms = _follow_valleys(f, box, centre)
    points = bottoms.reshape(-1, len(box))
    bounds = f.enclosure.at(points)
    last_digit = np.abs(f.derivative(2, points)) @ (EPS * np.abs(points))[:, :, None]
    error = 4 * last_digit.sum(axis=(1, 2)) + bounds.gradient.high - bounds.gradient.low
    resolved = error < np.maximum(bounds.gradient.high / 2, small / 1000)
    resolved &= np.isfinite(bounds.curvature.high) & f.piece.allows(points)
    columns = (bounds.gradient.high, error, bounds.curvature.low, resolved)
    rows = zip(*(column.reshape(bottoms.shape[:2]).T for column in columns), strict=True)
    return max(_rho_in_one_valley(*row) for row in rows)


def _rho_in_one_valley(gradient: Array, error: Array, curvature: Array, resolved: Array) -> float:
    """Return the slope of log curvature on log gradient norm, at the far end of one valley."""
    count = int(np.logical_and.accumulate(resolved).sum())
    if count <= _WINDOW + 2:
        return 0.0
    first, last = count - 1 - _WINDOW, count - 1
    if not np.all(curvature[first + 1 : count] > 1.2 * curvature[first:last]):
        return 0.0
    if gradient[last] <= 1.1 * np.median(gradient[first:last]) + error[last]:
        return math.inf
    rise = np.log(curvature[last] / curvature[first])
    return float(rise / np.log(gradient[last] / gradient[first]))


def _follow_valleys(f: Function, box: Array, centre: Array) -> Array:
    """Move each variable both ways by doubling distances, while the others minimise f."""
    moved = np.vstack([np.eye(len(box)), -np.eye(len(box))])
    x, move = np.tile(centre, (len(moved), 1)), moved * np.ptp(box, axis=1) / 256
    growth, bottoms = np.full(x.shape, 2.0), []
    for _ in range(_DOUBLINGS):
        bottom = _relaxed(f, x + move * growth, free=moved == 0)
        # A power law and a logarithm both change by a steady ratio from one doubling to the next.
        growth = np.clip(np.nan_to_num((bottom - x) / move, nan=2, posinf=2, neginf=2), 0, 16)
        x, move = bottom, bottom - x
        bottoms.append(bottom)
    return np.array(bottoms)


def _relaxed(f: Function, x: Array, free: Array) -> Array:
    """Minimise f in the free variables by Newton's method, each scaled to a curvature of 1."""
    for _ in range(_NEWTON_STEPS):
        hessians = f.derivative(2, x)
        diagonal = np.abs(np.diagonal(hessians, axis1=1, axis2=2))
        units = np.where(free & (diagonal > 0), diagonal**-0.5, 0.0)
        balanced = hessians * units[:, :, None] * units[:, None, :]
        values, vectors, slopes = sampling.in_eigenbasis(balanced, units * f.derivative(1, x))
        step = units * np.einsum("nij,nj->ni", vectors, slopes / (np.abs(values) + 1e-14))
        trials = x - _STEP_FACTORS[:, None, None] * np.nan_to_num(step)
        heights = f.derivative(0, trials.reshape(-1, x.shape[1])).reshape(len(trials), -1)
        heights = np.nan_to_num(heights, nan=np.inf)
        # Where rounding hides the change in f, the plain step is the best.
        plain = heights[1] <= heights.min(axis=0) + 4 * EPS * np.abs(heights[1])
        x, before = trials[np.where(plain, 1, heights.argmin(axis=0)), np.arange(len(x))], x
        if not np.any(np.abs(x - before) > 4 * EPS * np.abs(x)):
            break
    return x
