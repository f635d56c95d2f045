"""The facts that the theorems need of a function, each with how it is known and where it holds.

A diagnosis finds them. A fact is certified (proved), sampled, supplied by the user, refuted or
undecided. Its region is a box, the whole domain, or the sample points.
"""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from decimal import ROUND_CEILING, Context
from fractions import Fraction
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from gensmooth.checking.request import CheckRequest
from gensmooth.core.arrays import Array
from gensmooth.core.problem import EVERYWHERE, Box, Problem, Region, Sampled, contains
from gensmooth.core.smoothness import Ell
from gensmooth.render.table import Math

Status = Literal["certified", "sampled", "supplied", "refuted", "undecided"]
Trend = Literal["settles", "growing", "undecided"]
"""What the constants of ℓ do on ever wider boxes. Only a proof shows that they settle."""
Origin = Literal["descent", "around", "run", "search", "blurred", "refuting"]
"""How a sample of callables was found. A kink or rounding leaves a blurred one a lower bound."""
AGREES = 1e-6
"""A supplied f* or x* is usually typed to about six digits."""


class Fact(NamedTuple):
    """One property of f: its value, how that is known, and a note for the reader."""

    value: Any
    status: Status
    note: str = ""
    region: Region | None = None
    """Where it is proved, if it is."""

    def as_json(self) -> dict[str, Any]:
        """Return it for a record. Without a note of its own, the note is its region."""
        where = "on the box" if isinstance(self.region, Box) else ""
        where = "everywhere" if self.region == EVERYWHERE else where
        return {"value": self.value, "status": self.status, "note": self.note or where}


class Facts(NamedTuple):
    """The facts other than ℓ: the domain, convexity, μ, the least value and a minimiser."""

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


class GlobalSmoothness(NamedTuple):
    """What is proved about an ℓ on the whole domain of f: that one holds, or that none does."""

    status: Status
    proof: Math
    ell: Ell | None = None
    least_rho: float | None = None
    """Proved: no smaller ρ will do."""
    claim: Fact | None = None
    """Whether the ℓ that the user claimed holds on the whole domain."""

    def as_json(self) -> dict[str, Any]:
        """Return the field `global` of a record."""
        fields = {"status": self.status, **_constants(self.ell), "proof": self.proof.text}
        if self.least_rho is not None:
            fields["least_rho"] = _exponent(self.least_rho)
        if claim := self.claim:
            fields["claim"] = {"status": claim.status, "witness": claim.value, "note": claim.note}
        return fields


def _constants(ell: Ell | None) -> dict[str, Any]:
    return {key: getattr(ell, key, None) for key in ("rho", "L0", "Lrho")}


def _exponent(rho: float) -> float | str:
    return "no power" if rho == math.inf else rho


_NO_PROOF = "No proof was found, either way."
UNDECIDED = GlobalSmoothness("undecided", Math(_NO_PROOF, _NO_PROOF))


@dataclass(frozen=True)
class Smoothness:
    """The ℓ that the theorems use and where it holds, or else the `witness` point against it."""

    status: Status
    ell: Ell | None = None
    region: Region | None = None
    witness: Array | None = None
    note: str = ""
    claim: str | None = None
    """The ℓ that the user claimed, as it is shown."""
    growth: Growth | None = None
    least_rho_at_ends: Sequence[float] = ()
    """In one variable, the least ρ at each end of the domain. It is ∞ if no power will do."""
    everywhere: bool = False
    """Whether this ℓ is proved beyond its region too, on the whole domain."""

    @property
    def box(self) -> Array | None:
        """The sides of the region, if that is a box."""
        return self.region.sides if isinstance(self.region, Box) else None

    def as_json(self) -> dict[str, Any]:
        """Return the field `smoothness` of a record."""
        power = self.ell if self.ell and self.ell.rho < math.inf else None
        fields = {"status": self.status, **_constants(power), "box": self.box}
        fields |= {"witness": self.witness, "note": self.note, "everywhere": self.everywhere}
        if isinstance(self.region, Sampled):
            fields["sampled"] = asdict(self.region)
        if self.claim:
            fields["claim"] = self.claim
        if self.growth:
            fields["growth"] = {k: v for k, v in self.growth._asdict().items() if v is not None}
        if ends := self.least_rho_at_ends:
            fields["least_rho"] = _exponent(math.inf if math.inf in ends else float(np.max(ends)))
            fields["least_rho_at_ends"] = [_exponent(rho) for rho in ends]
        return fields


@dataclass(frozen=True)
class Diagnosis:
    """All that is known of a function before any theorem runs, and the problem to run."""

    formula: str
    """It is empty for callables."""
    variables: list[str]
    x0: Array
    smoothness: Smoothness
    facts: Facts
    curvature: pd.DataFrame
    """Gradient norm and curvature at sample points, and for callables the `origin` of each."""
    problem: Problem | None
    obstacle: str
    """Why no theorem applies, if there is no problem to run."""
    affordable_steps: int
    """The default budget of one run."""
    affordable_draws: int
    """The default budget of SGD, in steps times seeds."""
    second_look: Callable[[Iterable[Array]], "Diagnosis"] | None = None
    """Makes the diagnosis once more, with the iterates of a run that failed among its samples."""
    ell_is_claimed: bool = False
    f_star_is_exact: bool = False
    """Whether f comes down to f*, to rounding. Otherwise f* is only a lower bound."""
    later_divisor: int = 8
    """Each of the nine later theorems gets the budget of a run, divided by this."""
    global_smoothness: GlobalSmoothness = UNDECIDED
    box_is_given: bool = False
    lemma: str = ""
    """What is proved, in LaTeX."""
    data: dict[str, Any] | None = None
    """For a loss on data: how the table was read, and the fitted coefficients."""

    @property
    def claim_refuted(self) -> bool:
        """Whether something that the user claimed is false."""
        statuses = [self.smoothness.status]
        if self.global_smoothness.claim and not self.box_is_given:
            statuses.append(self.global_smoothness.claim.status)
        ell_refuted = self.ell_is_claimed and "refuted" in statuses
        return ell_refuted or any(fact.status == "refuted" for fact in self.facts)

    def _needed(self, hypotheses: Collection[str]) -> dict[str, Fact]:
        """Return the facts beside ℓ that these hypotheses use. x* holds wherever f* does."""
        needed = {"closedness": self.facts.domain, "f*": self.facts.f_star}
        if "convex" in hypotheses or "strongly_convex" in hypotheses:
            needed["convexity"] = self.facts.convex
        if "strongly_convex" in hypotheses and self.facts.mu.value:
            needed["μ"] = self.facts.mu
        return needed

    def rests_on_the_box(self, hypotheses: Collection[str]) -> bool:
        """Say whether ℓ, or a fact that these hypotheses use, is known only on a box."""
        if not self.smoothness.everywhere:
            return isinstance(self.smoothness.region, Box)
        return any(isinstance(fact.region, Box) for fact in self._needed(hypotheses).values())

    def scope(self, hypotheses: Collection[str]) -> str:
        """Say in words where ℓ and these hypotheses are known to hold, and so a verdict does."""
        proved = self.smoothness.status == "certified"
        if self.rests_on_the_box(hypotheses):
            return "on the box only" if proved else "on the box only, where ℓ is only sampled"
        if not proved:
            return "ℓ is only sampled"
        needed = self._needed(hypotheses).items()
        unproved = " and ".join(name for name, fact in needed if fact.region != EVERYWHERE)
        return "on the whole domain" + (f", with no proof of {unproved}" if unproved else "")

    def problem_for(self, hypotheses: Collection[str], keep_box: bool) -> Problem | None:
        """Return the problem, in its box only with `keep_box` or if the hypotheses rest on that."""
        problem = self.problem
        if problem is None or not isinstance(problem.region, Box):
            return problem
        if not (keep_box or self.rests_on_the_box(hypotheses)):
            return replace(problem.within(problem.region.widened(np.inf)), region=EVERYWHERE)
        if problem.x_star is None or contains(problem.region.sides, problem.x_star):
            return problem
        return replace(problem, x_star=None)


# Tests that every kind of diagnosis shares.


def levels_off(far: float, middle: float, near: float) -> bool:
    """Say whether f stays bounded above, by its values at distances from an edge that fall tenfold.

    Even a logarithm, the mildest common barrier, rises by as much at each step as at the last.
    """
    return near <= middle or near - middle < 0.8 * (middle - far)


def not_convex(claims: CheckRequest, status: Status, note: str) -> tuple[Fact, Fact]:
    """Return the facts on convexity and μ of a non-convex f. Evidence refutes a claim of either."""
    is_shown = status != "supplied"
    return (
        Fact(False, "refuted" if is_shown and claims.convex else status, note),
        Fact(0.0, "refuted" if is_shown and claims.mu else status, "f is not convex"),
    )


def first_obstacle(smoothness: Smoothness, facts: Facts) -> str:
    """Say what keeps every theorem from applying, if anything does."""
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


# Numbers, points and ℓ as they are written in a note.


def round_up(x: float, digits: int = 3) -> float:
    """Return a short decimal whose float is at least x."""
    if not math.isfinite(x):
        return x
    return float(Context(digits, ROUND_CEILING).create_decimal(repr(float(x)))) + 0.0


def apart(a: float, b: float) -> tuple[str, str]:
    """Write two numbers with six digits, or as many more as tell them apart."""
    pairs = [(f"{a:.{digits}g}", f"{b:.{digits}g}") for digits in range(6, 18)]
    return next((pair for pair in pairs if pair[0] != pair[1]), pairs[0])


def power_formula(ell: dict[str, Any], times: str = " ") -> str:
    """Write L₀ + L_ρ u^ρ from a record's constants, without a factor or an exponent of 1."""
    factor = "" if ell["Lrho"] == 1 else f"{ell['Lrho']:.6g}{times}"
    power = "u" if ell["rho"] == 1 else f"u^({written_exponent(ell['rho'])})"
    return f"{ell['L0']:.6g}" + (f" + {factor}{power}" if ell["Lrho"] else "")


def written_exponent(rho: float | str | None) -> str:
    """Write ρ, as a fraction if it is a simple one."""
    if rho is None or isinstance(rho, str):
        return rho or "undecided"
    simple = Fraction(rho).limit_denominator(1000)
    return str(simple) if float(simple) == rho else f"{rho:.15g}"


def written_point(names: Sequence[str], point: Iterable[float]) -> str:
    """Write a point by its coordinates, or by the first three if it has more than twelve."""
    shown = [f"{name} = {x:.12g}" for name, x in zip(names[:12], point, strict=False)]
    return ", ".join(shown if len(names) <= 12 else [*shown[:3], "…"])


def against_ell(point: str, gradient: float, curvature: float, limit: float) -> str:
    """Say that the curvature at a point exceeds the `limit` that ℓ sets there."""
    above, below = apart(curvature, limit)
    norm = 0.0 if gradient < 1e-300 else gradient
    return f"at {point}, ‖∇f‖ = {norm:.6g} and ‖∇²f‖ = {above}, but ℓ(‖∇f‖) = {below}"
