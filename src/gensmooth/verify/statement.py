"""A theorem's file, with a default for each part that it leaves out.

docs/own_method.md lists the parts. Ours and a user's have the same form.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from importlib import import_module
from types import SimpleNamespace
from typing import Any, Literal

import numpy as np

from gensmooth.core.arrays import Array
from gensmooth.core.checks import Check, at_most
from gensmooth.core.discovery import modules_in
from gensmooth.methods.driver import Block
from gensmooth.methods.rule import Method, Oracle, State
from gensmooth.problems.problem import Problem
from gensmooth.verify.hypotheses import Hypotheses
from gensmooth.verify.measures import MEASURES, Measure

ORIGINAL = "Li et al. (2023)"
Kind = Literal["deterministic", "stochastic", "lower bound", "lemmas"]
"""The engine runs the first kind from its parts. `check` runs the second over seeds."""


class Constants(SimpleNamespace):
    """What a theorem works out before it runs, under the names that it chooses."""

    def but(self, **changes: float) -> "Constants":
        return Constants(**vars(self) | changes)


@dataclass(frozen=True)
class Control:
    """A wrong variant, which the theorem's checks must catch."""

    variant: str
    method: Callable[[Problem, Constants], Method] | None = None
    instance: str | Problem | None = None
    false_hypothesis: str | None = None


def stalled(method: Callable[[Problem, Constants], Method], instance: Any = None) -> Control:
    """The wrong variant that every method has: it never moves."""
    return Control("stalled method", lambda f, c: replace(method(f, c), update=_stay), instance)


def _stay(s: State, f: Oracle) -> float:
    return 0.0


@dataclass(frozen=True)
class Statement:
    name: str
    parts: Any
    """The theorem's module."""

    @classmethod
    def of(cls, module: Any) -> "Statement":
        return cls(module.__name__.rpartition(".")[2], module)

    def _part(self, name: str, default: Any) -> Any:
        return getattr(self.parts, name, default)

    @property
    def kind(self) -> Kind:
        return self._part("KIND", "deterministic")

    @property
    def number(self) -> str:
        return str(self._part("NUMBER", self.name))

    @property
    def measure(self) -> Measure:
        return MEASURES[self._part("MEASURE", "gap")]

    @property
    def rate(self) -> float | None:
        return self._part("RATE", None)

    @property
    def labels(self) -> dict[str, Any]:
        """What a figure, a table or a page says of the theorem. They travel in its records."""
        return {
            "number": self.number,
            "source": self._part("SOURCE", ""),
            "title": self._part("TITLE", self.name),
            "statement": " ".join(self.parts.STATEMENT.split()),
            "hypotheses": list(self._part("HYPOTHESES", [])),
            "measure": self._part("MEASURE", "gap"),
        }

    @property
    def instances(self) -> list[str]:
        """Names in the catalogue."""
        if "strongly_convex" in self.parts.HYPOTHESES:
            usual = ["quartic", "radial_quartic"]
        elif self.parts.HYPOTHESES in ([], ["sub_quadratic"]) and self.measure.accuracy != "gap":
            usual = ["log_tail", "double_well"]
        else:
            usual = ["cubic_ladder", "cosh_ladder"]
        return list(self._part("INSTANCES", usual))

    def controls(self) -> Iterable[Any]:
        return self.parts.controls() if hasattr(self.parts, "controls") else [stalled(self.method)]

    def hypotheses(self, problem: Problem) -> list[Check]:
        further = self._part("further_hypotheses", lambda problem: [])
        return [*Hypotheses(problem).named(self.parts.HYPOTHESES), *further(problem)]

    def constants(self, problem: Problem) -> Constants:
        return Constants(**self._part("constants", lambda problem: {})(problem))

    def method(self, problem: Problem, c: Constants) -> Method:
        return self.parts.method(problem, c)

    @np.errstate(all="ignore")
    def bound(self, problem: Problem, c: Constants, T: Array) -> Array:
        return np.broadcast_to(np.asarray(self.parts.bound(problem, c, T), dtype=float), T.shape)

    def steps_promised(self, problem: Problem, c: Constants, eps: float) -> float:
        """The T from which the bound is within the accuracy ε. Infinite if it never is."""
        if hasattr(self.parts, "steps_promised"):
            return self.parts.steps_promised(problem, c, eps)
        # A bound that need not fall: each round looks closer, just before the first T that will do.
        low, high = 1.0, 1e300
        for _ in range(10):
            T = np.unique(np.round(np.geomspace(low, high, 256)))
            met = self.bound(problem, c, T) <= eps**self.measure.power
            if not met.any():
                return np.inf
            low, high = T[max(int(met.argmax()) - 1, 0)], T[met.argmax()]
        return float(high)

    def claims(self, problem: Problem, c: Constants, block: Block) -> list[Check]:
        """The file's own claims, and the bound, unless one of them has that name."""
        claims = list(self._part("claims", lambda *_: [])(problem, c, block))
        if any(claim.name == "bound" for claim in claims):
            return claims
        T, measured = block.t[1:], self.measure.values(block)[1:]
        # Each step adds a rounding error, and a bound that is attained must not fail by their sum.
        scale = self.measure.scale(problem, block)[1:] + T * np.abs(measured)
        bound = self.bound(problem, c, T)
        finite = bound != np.inf  # An infinite bound claims nothing.
        return [*claims, at_most("bound", measured[finite], bound[finite], scale[finite])]


def built_in() -> list[Statement]:
    """Every file under theorems/: the original's first, and then by source and number."""
    modules = modules_in("theorems").values()
    found = [Statement.of(import_module(f"gensmooth.{module}")) for module in modules]
    return sorted(
        found, key=lambda s: (s.labels["source"] != ORIGINAL, s.labels["source"], s.number)
    )
