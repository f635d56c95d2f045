"""Inequalities checked in floating point under one tolerance rule, and the usual hypotheses.

A theorem's *claims* are its conclusions, each an inequality lhs ≤ rhs at many points. Its
*hypotheses* are checked in the same way, at sample points, where passing is not a proof.
"""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from gensmooth.core.arrays import ROUNDING, Array
from gensmooth.core.problem import Problem
from gensmooth.core.verdicts import Outcome, Verdict, combine, labelled
from gensmooth.engine.jit import compiled, inlined

TINY = 1e-280
"""Underflow sets in not far below this."""
# The square of a number over this overflows, so ∞ may stand for a smaller one.
_NEAR_OVERFLOW = 1e150
_LOWEST = -(2**63)


@dataclass(frozen=True)
class Check:
    """The tally of one inequality over many points."""

    name: str
    points: int
    failures: int
    worst_ratio: float | None = None
    above_rounding: bool = True

    def __add__(self, other: "Check") -> "Check":
        ratios = [r for r in (self.worst_ratio, other.worst_ratio) if r is not None]
        return Check(
            self.name,
            points=self.points + other.points,
            failures=self.failures + other.failures,
            worst_ratio=max(ratios, default=None),
            above_rounding=self.above_rounding or other.above_rounding,
        )

    @property
    def verdict(self) -> Verdict:
        """The verdict: violated if any point fails, inconclusive if rounding hides them all."""
        if self.failures:
            return Verdict.VIOLATED
        return Verdict.HOLDS if self.above_rounding else Verdict.INCONCLUSIVE

    def as_json(self) -> dict[str, Any]:
        """Return the tally as a record holds it."""
        return {
            "verdict": self.verdict,
            "points": self.points,
            "failures": self.failures,
            "worst_ratio": self.worst_ratio,
        }


class Sides(NamedTuple):
    """The arguments of one call of `at_most`, as they were given."""

    name: str
    lhs: Any
    rhs: Any
    scale: Any

    def largest_difference(self, overflowed: bool) -> float:
        """Return the largest lhs − rhs, or NaN if float64 cannot compare the sides.

        A run that has `overflowed`, or left the domain, exceeds any right side that is not huge.
        """
        lhs, rhs = np.broadcast_arrays(np.asarray(self.lhs, float), np.asarray(self.rhs, float))
        if overflowed:
            lhs = np.where(np.isnan(lhs), np.inf, lhs)
        differences = np.where((lhs == np.inf) & (rhs > _NEAR_OVERFLOW), np.nan, lhs - rhs)
        return float(differences.max(initial=-np.inf))

    def relative_excess(self) -> Array:
        """Return (lhs − rhs − the allowance for rounding)/(|lhs| + |rhs|) at each point.

        It is at most 1, and negative where the claim holds. The sides may be in mpmath.
        """
        lhs, rhs, scale = map(np.asarray, (self.lhs, self.rhs, self.scale))
        size = np.abs(lhs) + np.abs(rhs) + TINY
        # Against a side that is 0, every failure would be the whole of the other side.
        unit = size + np.where((lhs == 0) | (rhs == 0), 1e-3 * scale, 0.0)
        excess = (lhs - rhs - ROUNDING * (size + scale) - TINY) / unit
        excess = np.where((lhs == np.inf) & (np.abs(rhs) < np.inf), 1.0, excess)
        excess = np.where((np.abs(lhs) < np.inf) & (rhs == np.inf), -1.0, excess)
        return np.array(excess, float, ndmin=1)


_kept: ContextVar[list[Sides] | None] = ContextVar("kept", default=None)


@contextmanager
def keeping_sides() -> Iterator[list[Sides]]:
    """Make `at_most` collect its arguments in the list that is yielded, and tally nothing.

    A tally says only whether a claim fails. A search needs to know how nearly, and mpmath where.
    """
    kept: list[Sides] = []
    token = _kept.set(kept)
    try:
        yield kept
    finally:
        _kept.reset(token)


def at_most(name: str, lhs: Array | float, rhs: Array | float, scale: Array | float = 0.0) -> Check:
    """Check lhs ≤ rhs at every point, allowing for rounding. NaN or an infinite lhs fails.

    Args:
        name: Of the claim, as the answer will give it.
        lhs: A number or an array.
        rhs: Likewise.
        scale: The size of the terms that cancel inside the two sides, which widens the allowance.

    Example:
        >>> from gensmooth import at_most
        >>> check = at_most("under two", [1, 0.1 * 3 / 0.15, 3], 2)
        >>> check.points, check.failures
        (3, 1)
    """
    terms = [np.asarray(term, dtype=float) for term in (lhs, rhs, scale)]
    shape = np.broadcast(*terms).shape
    points = math.prod(shape)
    if (kept := _kept.get()) is not None:
        kept.append(Sides(name, lhs, rhs, scale))
        return Check(name, points, failures=0)
    passed, above, ratio = _tally(*(_flat(term, shape) for term in terms))
    return Check(name, points, points - passed, ratio if math.isfinite(ratio) else None, above > 0)


def _flat(term: Array, shape: tuple[int, ...]) -> Array:
    """Return a flat, writeable array, as the tally would compile again for any other kind."""
    is_ready = term.shape == shape and term.flags.writeable
    return term.ravel() if is_ready else np.full(shape, term).ravel()


@compiled
def _tally(lhs: Array, rhs: Array, scale: Array) -> tuple[int, int, float]:
    """Count the points that pass and those above rounding, and find the largest lhs/rhs.

    It takes one pass, since every iterate of every run goes through it.
    """
    passed, above, worst, points = 0, 0, _LOWEST, len(lhs)
    for i in range(points):
        left, right = lhs[i], rhs[i]
        size = abs(left) + abs(right)
        slack = ROUNDING * (size + scale[i])
        within_slack = (left - right <= slack) & (abs(slack) < np.inf)
        passed += within_slack | ((left <= right) & (abs(left) < np.inf))
        above += size > slack
        # Closer to rounding level, even the leading digits of a ratio would be noise.
        ratio = left / right if right > 1e4 * slack else -np.inf
        worst = max(worst, _ordered(np.float64(ratio).view(np.int64)))
    return passed, above, np.int64(_ordered(worst)).view(np.float64) if points else -np.inf


@inlined
def _ordered(bits: Any) -> Any:
    """Map a float's bits to an integer of the same order, whose maximum vectorises, and back."""
    return bits ^ ((bits >> 63) & ~_LOWEST)


def require(name: str, met: bool) -> Check:
    """Return the check of a condition that is true or false, with no ratio."""
    return Check(name, points=1, failures=int(not met))


def merge(checks: Iterable[Check]) -> dict[str, Check]:
    """Add up the tallies that share a name."""
    merged: dict[str, Check] = {}
    for check in checks:
        merged[check.name] = merged[check.name] + check if check.name in merged else check
    return merged


def judge(label: str, hypotheses: Iterable[Check], claims: Iterable[Check]) -> Outcome:
    """Return the verdict on some claims. A failure is a violation only if the hypotheses passed."""
    if unmet := dict.fromkeys(check.name for check in hypotheses if check.failures):
        reason = f"hypothesis fails: {', '.join(unmet)}"
        return Outcome(Verdict.NOT_APPLICABLE, labelled(label, reason))
    return combine(_outcome(label, claim) for claim in claims)


def _outcome(label: str, claim: Check) -> Outcome:
    if claim.verdict is Verdict.HOLDS:
        return Outcome(Verdict.HOLDS)
    fails = f"fails at {claim.failures} of {claim.points} points"
    why = fails if claim.failures else "has no point above rounding level"
    return Outcome(claim.verdict, labelled(label, f"{claim.name} {why}"))


def tallies(checks: Iterable[Check]) -> dict[str, Any]:
    """Return the checks by name, as a record holds them."""
    return {name: check.as_json() for name, check in merge(checks).items()}


HYPOTHESIS_NAMES = ["convex", "minimiser", "strongly_convex", "sub_quadratic", "at_most_linear"]
_SAMPLES = 1024


def _sample_points(problem: Problem) -> Array:
    """Draw points at every scale around x* and x₀, half along the axes, where ℓ is tightest."""
    rng = np.random.default_rng(0)
    count, dimension, reach = _SAMPLES, len(problem.x0), problem.reach
    directions = rng.standard_normal((count, dimension))
    directions[::2] *= rng.integers(dimension, size=(count, 1))[::2] == np.arange(dimension)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    centres = np.where(rng.random((count, 1)) < 0.75, problem.centre, problem.x0)
    return np.vstack([problem.x0, centres + reach * rng.random((count, 1)) ** 3 * directions])


class SamplePoints(NamedTuple):
    """Points in the domain, with f, ‖∇f‖, the least eigenvalue of ∇²f and ‖∇²f‖ at each."""

    points: Array
    values: Array
    gradient: Array
    lowest: Array
    curvature: Array


def _sample(problem: Problem, points: Array) -> SamplePoints:
    points = points[np.isfinite(problem.values(points))]
    norms = np.hypot.reduce(problem.gradients(points), axis=1, initial=0.0)
    return SamplePoints(points, problem.values(points), norms, *problem.spectrum(points))


@lru_cache(maxsize=1)
def usual_samples(problem: Problem) -> SamplePoints:
    """Return the problem's samples. The last are kept, for the next theorem."""
    return _sample(problem, _sample_points(problem))


class Hypotheses:
    """The checks of the usual hypotheses on one problem.

    Each is what the problem states, and, unless the problem is diagnosed, what the samples show.
    """

    def __init__(self, problem: Problem, points: Array | None = None) -> None:
        self._problem, self._points = problem, points

    @cached_property
    def _samples(self) -> SamplePoints:
        problem = self._problem
        return usual_samples(problem) if self._points is None else _sample(problem, self._points)

    def standing(self) -> list[Check]:
        """Check that f is ℓ-smooth and bounded below by f*, and that x₀ is in its domain."""
        problem = self._problem
        start = require("start in the domain", bool(np.isfinite(problem.Delta + problem.g0)))
        if problem.diagnosed:
            return [start]
        at = self._samples
        return [
            start,
            at_most("ℓ-smooth", at.curvature, np.minimum(problem.ell(at.gradient), 1e300)),
            at_most("f ≥ f*", problem.f_star, at.values, problem.f_scale),
        ]

    def named(self, names: Iterable[str]) -> list[Check]:
        """Check the standing hypotheses, and those of `HYPOTHESIS_NAMES` that a theorem lists."""
        return [*self.standing(), *(getattr(self, name)() for name in names)]

    def convex(self) -> Check:
        """Check that ∇²f ⪰ 0."""
        return self._curvature_at_least("convex", 0.0, stated=self._problem.convex)

    def minimiser(self) -> Check:
        """Check that a point x* is known, with f(x*) = f*."""
        problem = self._problem
        if problem.x_star is None or problem.diagnosed:
            return require("minimiser", problem.x_star is not None)
        value = problem.values(problem.x_star[None])
        return at_most("minimiser", value, problem.f_star, problem.f_scale)

    def strongly_convex(self) -> Check:
        """Check that ∇²f ⪰ μI, with μ > 0."""
        mu = self._problem.mu
        return self._curvature_at_least("μ-strongly convex", mu, stated=mu > 0)

    def _curvature_at_least(self, name: str, least: float, stated: bool) -> Check:
        if self._problem.diagnosed:
            return require(name, stated)
        at = self._samples
        return at_most(name, least, at.lowest, at.curvature) + require(name, stated)

    def sub_quadratic(self) -> Check:
        """Check that ℓ(u)/u² tends to 0."""
        return require("sub-quadratic ℓ", self._problem.ell.sub_quadratic)

    def at_most_linear(self) -> Check:
        """Check that ℓ lies under some L₀ + L₁u."""
        return require("at most linear ℓ", self._problem.ell.at_most_linear)
