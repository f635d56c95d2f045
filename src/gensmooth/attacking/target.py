"""The statement under attack, and how near a run comes to breaking each of its claims."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gensmooth.core.arrays import ROUNDING, Array
from gensmooth.core.problem import Problem
from gensmooth.engine.driver import Block
from gensmooth.verify.checks import Sides, keeping_sides
from gensmooth.verify.statement import Constants, Statement

MARGIN = 1e-9
"""A claim is broken only if it fails by this share of its sides, beyond the usual allowance. The
decimals in a statement are read as floats, and that must not decide."""
TINY = 1e-280
"""Underflow sets in not far below this."""


@dataclass(frozen=True)
class Target:
    theorem: Statement
    steps: int
    eta: float | None = None
    """If given, it replaces the step that the theorem works out for each function."""
    has_bound: bool = True
    at_every_step: bool = True
    """Whether the bound is claimed for every T, or only for `steps`."""

    def constants(self, problem: Problem) -> Constants:
        own = self.theorem.constants(problem)
        return own if self.eta is None else own.but(eta=self.eta)

    def unmet(self, problem: Problem) -> list[str]:
        """The theorem's further hypotheses that fail. The others hold by construction."""
        return [check.name for check in self.theorem.further_hypotheses(problem) if check.failures]

    def sides(self, problem: Problem, c: Constants, block: Block) -> list[Sides]:
        """A claim with no `scale` gets the start's sizes, or the search would chase rounding."""
        with keeping_sides() as sides:
            names = {claim.name for claim in self.theorem.claims(problem, c, block)}
        size = max(problem.Delta, problem.g0, problem.g0**2, problem.R, problem.R**2)
        return [
            side._replace(scale=size) if type(side.scale) is float and not side.scale else side
            for side in sides
            if side.name in names
        ]


def excess(sides: Sides) -> Array:
    """At each point, by how much the claim fails beyond rounding, as a share of its two sides.

    It is at most 1, and negative where the claim holds. The sides may be in mpmath.
    """
    lhs, rhs, scale = (np.asarray(term) for term in sides[1:])
    size = np.abs(lhs) + np.abs(rhs) + TINY
    # Against a side that is 0, every failure would be the whole of the other side.
    unit = size + np.where((lhs == 0) | (rhs == 0), 1e-3 * scale, 0.0)
    share = (lhs - rhs - ROUNDING * (size + scale) - TINY) / unit
    share = np.where((lhs == np.inf) & (np.abs(rhs) < np.inf), 1.0, share)
    return np.array(np.where((np.abs(lhs) < np.inf) & (rhs == np.inf), -1.0, share), float, ndmin=1)


def is_broken(sides: Sides) -> bool:
    return bool(np.any(excess(sides) > MARGIN))


def is_undefined(sides: Sides) -> bool:
    return bool(np.isnan(sides.lhs).any() or np.isnan(sides.rhs).any())


def largest_excess(sides: list[Sides], claim: str) -> Any:
    """Points that are not a number are passed over."""
    found = (excess(side) for side in sides if side.name == claim)
    return max((np.fmax.reduce(e, axis=None, initial=-np.inf) for e in found), default=-np.inf)
