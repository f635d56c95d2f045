"""Check a theorem's claims in floating point, under one tolerance rule.

A *claim* is an inequality lhs ≤ rhs at many points. Its *scale* is the size of the terms that
cancel in its sides, and so their rounding error in units of the machine epsilon. It widens the
allowance. The claim named "bound" has a *measure*, such as the gap, as its left side.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gensmooth.core.arrays import ROUNDING, Array
from gensmooth.core.problem import Problem
from gensmooth.core.verdicts import Outcome, Verdict, combine, labelled
from gensmooth.engine.driver import Block
from gensmooth.engine.jit import compiled, entry_point, inlined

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
        if np.count_nonzero(size == np.inf):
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
    terms = np.asarray(lhs, float), np.asarray(rhs, float), np.asarray(scale, float)
    shape = np.broadcast(*terms).shape
    points = math.prod(shape)
    if (kept := _kept.get()) is not None:
        kept.append(Sides(name, lhs, rhs, scale))
        return Check(name, points, failures=0)
    passed, above, ratio = _call_tally(points, *[_flat(term, shape) for term in terms])
    return Check(name, points, points - passed, ratio if math.isfinite(ratio) else None, above > 0)


def _flat(term: Array, shape: tuple[int, ...]) -> Array:
    """Return a flat, writeable array, with an entry for each point or one for all of them."""
    is_ready = (term.shape == shape or term.size == 1) and term.flags.carray
    return term.ravel() if is_ready else np.full(shape, term).ravel()


@compiled
def _tally(points: int, lhs: Array, rhs: Array, scale: Array) -> tuple[int, int, float]:
    """Count the points that pass and those above rounding, and find the largest lhs/rhs.

    It takes one pass, since every iterate of every run goes through it.
    """
    passed, above, worst = 0, 0, _LOWEST
    for i in range(points):
        left, right = _entry(lhs, i), _entry(rhs, i)
        size = abs(left) + abs(right)
        slack = ROUNDING * (size + _entry(scale, i))
        within_slack = (left - right <= slack) & (abs(slack) < np.inf)
        passed += within_slack | ((left <= right) & (abs(left) < np.inf))
        above += size > slack
        # Closer to rounding level, even the leading digits of a ratio would be noise.
        ratio = left / right if right > 1e4 * slack else -np.inf
        worst = max(worst, _ordered(np.float64(ratio).view(np.int64)))
    return passed, above, np.int64(_ordered(worst)).view(np.float64) if points else -np.inf


_call_tally = entry_point(_tally, is_compiled=True)


@inlined
def _entry(term: Array, i: int) -> float:
    return term[i] if len(term) > 1 else term[0]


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


def gap_scale(problem: Problem, block: Block) -> Array:
    """Return the size of what cancels in f(x_t) − f*: the terms of f, and the last digit of x_t.

    Args:
        problem: As a theorem's `claims` gets it.
        block: Likewise. The result has one entry for each of its iterates.

    Example:
        >>> from gensmooth import at_most, gap_scale
        >>> def claims(problem, c, b):
        ...     return [at_most("descent", b.gap[1:], b.gap[:-1], gap_scale(problem, b)[:-1])]
    """
    return problem.f_scale + (problem.x_scale + block.distance) * block.grad_norm


def distance_sq_scale(problem: Problem, block: Block) -> Array:
    """Return the size of what cancels in ‖x_t − x*‖².

    Args:
        problem: As a theorem's `claims` gets it.
        block: Likewise. The result has one entry for each of its iterates.

    Example:
        >>> from gensmooth import at_most, distance_sq_scale
        >>> def claims(problem, c, b):
        ...     square, scale = b.distance**2, distance_sq_scale(problem, b)
        ...     return [at_most("never further", square[1:], square[:-1], scale[:-1])]
    """
    return problem.x_scale * block.distance


def descent_scale(problem: Problem, block: Block) -> Array:
    """Return the size of what cancels in f(x_t) − f(x_{t+1}), for each step of the block."""
    return (np.abs(block.gap) + gap_scale(problem, block))[:-1]


class Measure(NamedTuple):
    """A quantity that a theorem bounds, with its values and its scale at each iterate."""

    words: str
    accuracy: str
    """The column of a block that an accuracy ε refers to."""
    power: int
    """The measure is compared with ε to this power."""
    values: Callable[[Problem, Any], Array]
    """Of a block, or of the ends of noisy runs."""
    scale: Callable[[Problem, Any], Array]
    is_least: bool = False
    """Whether it is a running minimum."""


def _least_over_ell(name: str, values: Array, problem: Problem, block: Block) -> Array:
    return block.least_so_far(f"{name} over ℓ", values / problem.ell(2 * block.grad_norm))


MEASURES = {
    "gap": Measure("the gap", "gap", 1, lambda _, b: b.gap, gap_scale),
    "best_gap": Measure(
        "the least gap",
        "gap",
        1,
        lambda _, b: b.least_so_far("gap", b.gap),
        lambda problem, b: b.least_so_far("gap's scale", gap_scale(problem, b)),
        is_least=True,
    ),
    "distance_sq": Measure(
        "the squared distance to x*", "distance", 2, lambda _, b: b.distance**2, distance_sq_scale
    ),
    "gradient_sq": Measure(
        "the squared gradient norm",
        "grad_norm",
        2,
        lambda _, b: b.grad_norm**2,
        lambda problem, b: problem.gradient_scale * b.grad_norm,
    ),
    "best_gradient_sq": Measure(
        "the least squared gradient norm",
        "grad_norm",
        2,
        lambda _, b: b.least_so_far("gradient", b.grad_norm) ** 2,
        lambda problem, b: problem.gradient_scale * b.least_so_far("gradient", b.grad_norm),
        is_least=True,
    ),
    "mean_gradient_sq": Measure(
        "the mean squared gradient norm",
        "grad_norm",
        2,
        lambda _, b: b.grad_sq_sum / b.t,
        lambda problem, b: problem.gradient_scale * (b.grad_sq_sum / b.t) ** 0.5,
    ),
    "best_gap_over_ell": Measure(
        "the least gap over ℓ(2‖∇f‖)",
        "gap",
        1,
        lambda problem, b: _least_over_ell("gap", b.gap, problem, b),
        lambda problem, b: _least_over_ell("gap's scale", gap_scale(problem, b), problem, b),
        is_least=True,
    ),
    "best_gradient_sq_over_ell": Measure(
        "the least squared gradient norm over ℓ(2‖∇f‖)",
        "grad_norm",
        2,
        lambda problem, b: _least_over_ell("gradient", b.grad_norm**2, problem, b),
        lambda problem, b: _least_over_ell(
            "gradient's scale", problem.gradient_scale * b.grad_norm, problem, b
        ),
        is_least=True,
    ),
}
