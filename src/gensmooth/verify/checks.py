"""Inequalities checked in floating point, under the project's one tolerance rule."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gensmooth.core.arrays import ROUNDING, Array
from gensmooth.core.verdicts import Outcome, Verdict, combine, labelled
from gensmooth.engine.jit import compiled, inlined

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
        if self.failures:
            return Verdict.VIOLATED
        return Verdict.HOLDS if self.above_rounding else Verdict.INCONCLUSIVE

    def as_json(self) -> dict[str, Any]:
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


_kept: ContextVar[list[Sides] | None] = ContextVar("kept", default=None)


@contextmanager
def keeping_sides() -> Iterator[list[Sides]]:
    """In place of tallies, which say only whether a claim fails.

    A search needs to know how nearly, and mpmath where.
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
    """Always an array of one kind, since the tally would be compiled again for each other kind."""
    is_ready = term.shape == shape and term.flags.writeable
    return term.ravel() if is_ready else np.full(shape, term).ravel()


@compiled
def _tally(lhs: Array, rhs: Array, scale: Array) -> tuple[int, int, float]:
    """In one pass, since every iterate of every run goes through it."""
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
    """Between a float's bits and an integer of the same order, whose maximum vectorises."""
    return bits ^ ((bits >> 63) & ~_LOWEST)


def require(name: str, met: bool) -> Check:
    """A condition that is true or false, with no ratio."""
    return Check(name, points=1, failures=int(not met))


def merge(checks: Iterable[Check]) -> dict[str, Check]:
    """Add up the tallies that share a name."""
    merged: dict[str, Check] = {}
    for check in checks:
        merged[check.name] = merged[check.name] + check if check.name in merged else check
    return merged


def judge(label: str, hypotheses: Iterable[Check], claims: Iterable[Check]) -> Outcome:
    """A claim that fails is a violation only if every hypothesis passed."""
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
    """The checks as a record holds them."""
    return {name: check.as_json() for name, check in merge(checks).items()}
