"""What a diagnosis finds, each fact with how it is known."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from decimal import ROUND_CEILING, Context
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from gensmooth.checking.request import Claims
from gensmooth.core.arrays import Array
from gensmooth.core.problem import EVERYWHERE, Box, Problem, Region, Sampled
from gensmooth.core.smoothness import Ell
from gensmooth.render.table import Math

Status = Literal["certified", "sampled", "supplied", "refuted", "undecided"]
Trend = Literal["settles", "growing", "undecided"]
"""Of the constants of ℓ on ever wider boxes. Only a proof shows that they settle."""
AGREES = 1e-6
"""A supplied f* or x* is usually typed to about six digits."""


class Fact(NamedTuple):
    value: Any
    status: Status
    note: str = ""
    region: Region | None = None
    """Where it is proved, if it is."""

    def as_json(self) -> dict[str, Any]:
        where = "on the box" if isinstance(self.region, Box) else ""
        where = "everywhere" if self.region == EVERYWHERE else where
        return {"value": self.value, "status": self.status, "note": self.note or where}


class Facts(NamedTuple):
    domain: Fact
    """Its value says whether f is closed."""
    convex: Fact
    mu: Fact
    f_star: Fact
    x_star: Fact


class Growth(NamedTuple):
    """What samples beyond the box suggest. `ell` is the least ℓ(u) on a box of each scale."""

    trend: Trend
    rho: float
    scales: Sequence[float]
    u: float
    ell: Sequence[float]
    kink: str | None = None


class Global(NamedTuple):
    """Whether f has an ℓ on its whole domain."""

    status: Status
    proof: Math
    ell: Ell | None = None
    least_rho: float | None = None
    """Proved: no smaller ρ will do."""
    claim: Fact | None = None
    """Of the ℓ that the user claimed."""

    def as_json(self) -> dict[str, Any]:
        constants = {key: getattr(self.ell, key, None) for key in ("rho", "L0", "Lrho")}
        found = {"status": self.status, **constants, "proof": self.proof.text}
        if self.least_rho is not None:
            found["least_rho"] = self.least_rho if self.least_rho < math.inf else "no power"
        if claim := self.claim:
            found["claim"] = {"status": claim.status, "witness": claim.value, "note": claim.note}
        return found


UNDECIDED = Global(
    "undecided",
    Math("No proof was found, either way.", "No proof was found, either way."),
)


@dataclass(frozen=True)
class Smoothness:
    status: Status
    ell: Ell | None = None
    region: Region | None = None
    witness: Array | None = None
    note: str = ""
    claim: str | None = None
    """The ℓ that the user claimed, as it is shown."""
    growth: Growth | None = None
    least_rho_at_ends: Sequence[float] = ()
    """In one variable. It is infinite where no power will do."""
    everywhere: bool = False
    """Whether this ℓ is proved beyond its region too, on the whole domain."""

    @property
    def box(self) -> Array | None:
        return self.region.sides if isinstance(self.region, Box) else None

    @property
    def least_rho(self) -> float:
        ends = self.least_rho_at_ends
        return math.inf if math.inf in ends else float(np.max(ends))

    def as_json(self) -> dict[str, Any]:
        power = self.ell if self.ell and self.ell.rho < math.inf else None
        constants = {key: getattr(power, key, None) for key in ("rho", "L0", "Lrho")}
        places = {"box": self.box, "witness": self.witness}
        found: dict[str, Any] = {"status": self.status, **constants, **places, "note": self.note}
        found["everywhere"] = self.everywhere
        if isinstance(self.region, Sampled):
            found["sampled"] = asdict(self.region)
        if self.claim:
            found["claim"] = self.claim
        if self.growth:
            found["growth"] = {k: v for k, v in self.growth._asdict().items() if v is not None}
        if self.least_rho_at_ends:
            rhos = [self.least_rho, *self.least_rho_at_ends]
            least, *ends = ("no power" if rho == math.inf else rho for rho in rhos)
            found |= {"least_rho": least, "least_rho_at_ends": ends}
        return found


@dataclass(frozen=True)
class Diagnosis:
    formula: str
    variables: list[str]
    x0: Array
    smoothness: Smoothness
    facts: Facts
    curvature: pd.DataFrame
    """Gradient norm and curvature at sample points."""
    problem: Problem | None
    obstacle: str
    """Why no theorem applies, if there is no problem to run."""
    affordable_steps: int
    affordable_draws: int
    """Steps times seeds, for SGD."""
    second_look: Callable[[Iterable[Array]], "Diagnosis"] | None = None
    """The diagnosis once more, with the iterates of a run that failed among its samples."""
    ell_is_claimed: bool = False
    f_star_is_exact: bool = False
    """Whether f comes down to f*, to rounding. Otherwise f* is only a lower bound."""
    later_share: int = 8
    """Each of the nine later theorems gets the budget of a run, divided by this."""
    whole: Global = UNDECIDED
    box_is_given: bool = False
    lemma: str = ""
    """What is proved, in LaTeX."""
    data: dict[str, Any] | None = None
    """Of a loss on data: how the table was read, and the fitted coefficients."""

    @property
    def claim_refuted(self) -> bool:
        """Whether something that the user claimed is false."""
        statuses = [self.smoothness.status]
        if self.whole.claim and not self.box_is_given:
            statuses.append(self.whole.claim.status)
        ell_refuted = self.ell_is_claimed and "refuted" in statuses
        return ell_refuted or any(fact.status == "refuted" for fact in self.facts)


def round_up(x: float, digits: int = 3) -> float:
    """A short decimal whose float is at least x."""
    if not math.isfinite(x):
        return x
    rounded = float(Context(digits, ROUND_CEILING).create_decimal(repr(float(x))))
    return rounded + 0.0


def apart(a: float, b: float) -> tuple[str, str]:
    """Two numbers with six digits, or as many more as tell them apart."""
    pairs = [(f"{a:.{digits}g}", f"{b:.{digits}g}") for digits in range(6, 18)]
    return next((pair for pair in pairs if pair[0] != pair[1]), pairs[0])


def against_ell(point: str, gradient: float, curvature: float, limit: float) -> str:
    above, below = apart(curvature, limit)
    norm = 0.0 if gradient < 1e-300 else gradient
    return f"at {point}, ‖∇f‖ = {norm:.6g} and ‖∇²f‖ = {above}, but ℓ(‖∇f‖) = {below}"


def levels_off(far: float, middle: float, near: float) -> bool:
    """Whether f stays bounded above, by its values at distances from an edge that fall tenfold.

    Even a logarithm, the mildest common barrier, rises by as much at each step as at the last.
    """
    return near <= middle or near - middle < 0.8 * (middle - far)


def not_convex(claims: Claims, status: Status, note: str) -> tuple[Fact, Fact]:
    """The facts on convexity and μ. A finding refutes what the user claimed against it."""
    found = status != "supplied"
    return (
        Fact(False, "refuted" if found and claims.convex else status, note),
        Fact(0.0, "refuted" if found and claims.mu else status, "f is not convex"),
    )


def first_obstacle(smoothness: Smoothness, facts: Facts) -> str:
    """What keeps every theorem from applying, if anything does."""
    if smoothness.status in ("refuted", "undecided"):
        return f"ℓ-smoothness is {smoothness.status}"
    if not facts.domain.value:
        return "the domain is undecided" if facts.domain.value is None else "f is not closed"
    if facts.f_star.status == "refuted":
        return "the supplied f* is refuted"
    if facts.f_star.value is None:
        undecided = facts.f_star.status == "undecided"
        return "no f* is known" if undecided else "f appears unbounded below"
    return ""
