"""What a proof is about, as plain data, and the formulas that it stands for."""

from functools import lru_cache
from typing import Annotated, Literal, NamedTuple

import sympy as sp
from pydantic import Field

from gensmooth.checking.language.meaning import ell_of
from gensmooth.checking.language.reading import IN_A_BOUND, IN_A_STEP, read_ell, read_rule
from gensmooth.checking.request import CheckRequest
from gensmooth.core.validation import Number, Settings
from gensmooth.proofs.function import u

MOST_STEPS = 50
MEASURES = {
    "gap": "the gap f(x_T) − f*",
    "best_gap": "the least gap up to T",
    "best_gradient_sq": "the least squared gradient norm up to T",
    "mean_gradient_sq": "the mean squared gradient norm before T",
    "gradient_sq": "the squared gradient norm at T",
    "distance_sq": "the squared distance ‖x_T − x*‖²",
}
"""The measures that are covered, in words."""
_Limit = Annotated[Number, Field(ge=1e-30, le=1e30)]
_Text = Annotated[str, Field(max_length=10_000)]
SYMBOLS = {symbol.name: symbol for symbol in [*IN_A_STEP, *IN_A_BOUND]}


class Question(Settings):
    """A class of functions, a method, a measure, and any bound that is claimed for it."""

    ell: _Text
    convex: bool
    mu: Annotated[Number, Field(ge=0, le=1e40)] = 0.0
    R: _Limit | None = None
    g0: _Limit | None = None
    Delta: _Limit | None = None
    steps: Annotated[int, Field(ge=1, le=MOST_STEPS)]
    method: Literal["rule", "nag"] = "rule"
    """The form of a typed rule, x⁺ = x − η∇f(x) + β(x − x⁻), or the original's Algorithm 1."""
    step: _Text
    momentum: _Text = "0"
    measure: str = "gap"
    bound: _Text | None = None
    at_every_step: bool = True
    """Whether the bound is claimed for every T from 1 to `steps`, or only for the last."""

    @property
    def is_one_programme(self) -> bool:
        """Whether ℓ is constant and the steps are known in advance, so that nothing is split."""
        formulas = formulas_of(self)
        return formulas.are_known and not formulas.ell.free_symbols

    @property
    def horizons(self) -> range:
        """The T at which the bound is claimed."""
        return range(1 if self.at_every_step else self.steps, self.steps + 1)

    def text(self) -> str:
        """Describe the class and the method."""
        kind = f"{self.mu!r}-strongly convex " if self.mu else "convex " if self.convex else ""
        limits = {"‖x₀ − x*‖": self.R, "‖∇f(x₀)‖": self.g0, "f(x₀) − f*": self.Delta}
        starts = " and ".join(f"{name} ≤ {limit!r}" for name, limit in limits.items() if limit)
        method = (
            "x⁺ = x − η∇f(x)"
            if self.method == "rule"
            else "Algorithm 1 (NAG), whose gradients are at y"
        )
        momentum = ""
        if self.method == "rule" and self.momentum != "0":
            method, momentum = method + " + β(x − x⁻)", f" and β = {self.momentum}"
        return (
            f"The class: every {kind}ℓ-smooth function, in any dimension, with ℓ(u) = {self.ell}, "
            f"from any start with {starts}.\nThe method: {method}, with η = {self.step}{momentum}."
        )


class Formulas(NamedTuple):
    """The formulas of a question, with ℓ written out, and a step and a momentum for each t."""

    ell: sp.Expr
    steps: list[sp.Expr]
    momenta: list[sp.Expr]
    bound: sp.Expr | None

    @property
    def are_known(self) -> bool:
        """Whether the steps and momenta are the same on every function."""
        return all(map(is_known, self.steps + self.momenta))


def is_known(formula: sp.Expr) -> bool:
    """Return whether a formula has the same value on every function of the class."""
    return bool(formula.free_symbols <= {SYMBOLS["mu"]})


@lru_cache(maxsize=16)
def formulas_of(question: Question) -> Formulas:
    """Read the formulas of a question."""
    ell = read_ell(question.ell)
    rule = read_rule(CheckRequest(**question.model_dump(include={"step", "momentum", "bound"})))
    assert rule is not None

    def written_out(formula: sp.Expr) -> sp.Expr:
        return formula.replace(ell_of, lambda norm: ell.subs(u, norm))

    steps, momenta = (
        [written_out(part.subs(SYMBOLS["t"], t)) for t in range(question.steps)]
        for part in (rule.step, rule.momentum)
    )
    momenta[0] = sp.Integer(0)  # It multiplies x₀ − x₀.
    return Formulas(ell, steps, momenta, None if rule.bound is None else written_out(rule.bound))
