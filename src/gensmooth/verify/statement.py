"""A theorem's file, with a default for each part that it leaves out.

docs/own_method.md lists the parts. Ours and a user's have the same form.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from types import SimpleNamespace
from typing import Any, Literal

import numpy as np

from gensmooth.core.arrays import Array
from gensmooth.core.errors import InputError
from gensmooth.core.problem import Problem
from gensmooth.engine.compiling import mentions
from gensmooth.engine.driver import Block
from gensmooth.engine.rule import Method, Oracle, State
from gensmooth.engine.user_code import located
from gensmooth.verify.checks import Check, at_most
from gensmooth.verify.hypotheses import Hypotheses
from gensmooth.verify.measures import MEASURES, Measure

ORIGINAL = "Li et al. (2023)"
Kind = Literal["deterministic", "stochastic", "lower bound", "lemmas"]
"""The engine runs the first kind from its parts. `check` runs the second over seeds."""
# Below this, the 1/η² in a potential overflows.
_SHORTEST_STEP = 1e-140
_OF_ELL = {"sub_quadratic", "at_most_linear"}


class Constants(SimpleNamespace):
    """What a theorem works out before it runs, under the names that it chooses."""

    def but(self, **changes: float) -> "Constants":
        return Constants(**vars(self) | changes)

    def fit_in_floats(self) -> bool:
        finite = all(np.isfinite(value) for value in vars(self).values())
        # The square of a step 1/L₀ must not overflow either.
        is_moderate = getattr(self, "L0", 1.0) > _SHORTEST_STEP
        return finite and is_moderate and abs(getattr(self, "eta", 1.0)) > _SHORTEST_STEP


@dataclass(frozen=True)
class Control:
    """A wrong variant, which the theorem's checks must catch.

    Args:
        variant: What is wrong, in a few words.
        method: Runs in place of the theorem's own, and has the same form: `method(problem, c)`.
        instance: A name in the catalogue. By default, the theorem's first instance.
        false_hypothesis: The hypothesis that the instance breaks, if that is what is wrong.

    Example:
        >>> from gensmooth import Control, Method
        >>> short = Control("a tenth of the step", lambda _, c: Method.named("gd", eta=c.eta / 10))
        >>> short.variant
        'a tenth of the step'
    """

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
    conjecture: bool = False
    """Whether it is a user's, and so not known to be proved."""

    @classmethod
    def of(cls, module: Any) -> "Statement":
        return cls(module.__name__.rpartition(".")[2], module)

    def but(self, **parts: Any) -> "Statement":
        """With other parts. A part that is None is left out."""
        changed = {k: v for k, v in (vars(self.parts) | parts).items() if v is not None}
        return replace(self, parts=SimpleNamespace(**changed))

    @property
    def has_horizon(self) -> bool:
        """Whether its constants depend on the number of steps, so that this must be fixed first."""
        return hasattr(self.parts, "horizon")

    def with_horizon(self, steps: float) -> "Statement":
        if not self.has_horizon:
            return self
        stated = self.parts.constants
        return self.but(constants=lambda problem: stated(problem, steps))

    def aimed_at(self, problem: Problem, eps: float) -> "Statement":
        """With the horizon that the theorem takes for this accuracy, if it has one."""
        if not self.has_horizon:
            return self
        return self.with_horizon(self._call("horizon", float, problem, eps))

    def _part(self, name: str, default: Any) -> Any:
        return getattr(self.parts, name, default)

    def _call(self, name: str, read: Callable[[Any], Any], *arguments: Any) -> Any:
        """Call a function of the file, and `read` its result. An error in either names the line."""
        function = getattr(self.parts, name)
        with located(function.__code__), np.errstate(all="ignore"):
            return read(function(*arguments))

    def _checks(self, name: str, *arguments: Any) -> list[Check]:
        if not hasattr(self.parts, name):
            return []
        return self._call(
            name, partial(_list_of, Check, f"{name} must return at_most(…)"), *arguments
        )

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
    def allows_shorter_steps(self) -> bool:
        """Whether its claims are for every step up to its constant `eta`."""
        return bool(self._part("SHORTER_STEPS", False))

    @property
    def labels(self) -> dict[str, Any]:
        """What a figure, a table or a page says of the theorem. They travel in its records."""
        return {
            "number": self.number,
            "source": str(self._part("SOURCE", "")),
            "title": str(self._part("TITLE", self.name)),
            # A title is the method, and then the class if that is needed, as in "GD, convex".
            "method": str(self._part("TITLE", self.name)).partition(",")[0],
            "statement": " ".join(self.parts.STATEMENT.split()),
            "hypotheses": list(self._part("HYPOTHESES", [])),
            "measure": self._part("MEASURE", "gap"),
            "complexity": str(self._part("COMPLEXITY", "")),
            "needs": list(self._part("NEEDS", [])),
            "ours": str(self._part("OURS", "")),
        }

    @property
    def instances(self) -> list[str]:
        """Names in the catalogue."""
        if "strongly_convex" in self.parts.HYPOTHESES:
            usual = ["quartic", "radial_quartic"]
        elif set(self.parts.HYPOTHESES) <= _OF_ELL and self.measure.accuracy != "gap":
            usual = ["log_tail", "double_well"]
        else:
            usual = ["cubic_ladder", "cosh_ladder"]
        return list(self._part("INSTANCES", usual))

    def controls(self) -> list[Any]:
        if not hasattr(self.parts, "controls"):
            return [stalled(self.method)]
        kind = Control if self.kind == "deterministic" else object
        return self._call("controls", partial(_list_of, kind, "controls must return Control(…)"))

    def hypotheses(self, problem: Problem) -> list[Check]:
        names, claims = list(self.parts.HYPOTHESES), self._part("claims", None)
        # Without a minimiser, the distances of a block are from some other point.
        if "minimiser" not in names and claims and mentions(claims, "distance"):
            names.append("minimiser")
        named = Hypotheses(problem).named(names)
        return [*named, *self.further_hypotheses(problem)]

    def further_hypotheses(self, problem: Problem) -> list[Check]:
        return self._checks("further_hypotheses", problem)

    def constants(self, problem: Problem) -> Constants:
        if not hasattr(self.parts, "constants"):
            return Constants()
        return self._call("constants", _as_constants, problem)

    def method(self, problem: Problem, c: Constants) -> Method:
        return self._call("method", _as_method, problem, c)

    def bound(self, problem: Problem, c: Constants, T: Array) -> Array:
        def at_each_T(bound: Any) -> Array:
            if bound is None:
                raise InputError("bound must return a number for each T")
            return np.broadcast_to(np.asarray(bound, dtype=float), T.shape)

        return self._call("bound", at_each_T, problem, c, T)

    def steps_promised(self, problem: Problem, c: Constants, eps: float) -> float:
        """The T from which the bound is within the accuracy ε. Infinite if it never is."""
        if hasattr(self.parts, "steps_promised"):
            return self._call("steps_promised", float, problem, c, eps)
        if self.has_horizon:
            return self._call("horizon", float, problem, eps)
        # Each round looks closer, just before the first T that will do.
        low, high = 1.0, 1e300
        for _ in range(10):
            T = np.unique(np.round(np.geomspace(low, high, 256)))
            met = self.bound(problem, c, T) <= eps**self.measure.power
            if not met.any():
                return np.inf
            low, high = T[max(int(met.argmax()) - 1, 0)], T[met.argmax()]
        return float(high)

    def claims(self, problem: Problem, c: Constants, block: Block) -> list[Check]:
        """The file's own claims, and the bound.

        A theorem of ours may state the bound itself, as a claim of that name. A user's never does.
        """
        claims = self._checks("claims", problem, c, block)
        if not self.conjecture and any(claim.name == "bound" for claim in claims):
            return claims
        T, measured = block.t[1:], self.measure.values(problem, block)[1:]
        # Each step adds a rounding error, and a bound that is attained must not fail by their sum.
        scale = self.measure.scale(problem, block)[1:] + T * np.abs(measured)
        bound = self.bound(problem, c, T)
        finite = bound != np.inf  # An infinite bound claims nothing.
        return [*claims, at_most("bound", measured[finite], bound[finite], scale[finite])]


def _list_of(kind: type, rule: str, found: Any) -> list[Any]:
    if not (isinstance(found, list | tuple) and all(isinstance(item, kind) for item in found)):
        raise InputError(f"{rule} in a list (got {found!r:.60})")
    return list(found)


def _as_constants(found: Any) -> Constants:
    if not isinstance(found, Mapping):
        raise InputError(f"constants must return a dict of numbers (got {found!r:.60})")
    # NumPy's floats give inf for x/0, where Python's would raise an error.
    return Constants(**{name: np.float64(float(value)) for name, value in found.items()})


def _as_method(found: Any) -> Method:
    if not isinstance(found, Method):
        raise InputError(f"method must return a Method (got {found!r:.60})")
    return found
