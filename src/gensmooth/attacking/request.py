"""What a user asks of an attack, and the refusal of what cannot be searched."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from gensmooth.attacking.limits import FunctionClass
from gensmooth.attacking.target import Target
from gensmooth.checking.language.reading import Rule, read_rule
from gensmooth.checking.request import Claims, MeasureName, Typed
from gensmooth.checking.typed_rule import as_theorem
from gensmooth.core.arrays import Array
from gensmooth.core.discovery import modules_in
from gensmooth.core.errors import InputError
from gensmooth.core.problem import Problem
from gensmooth.core.validation import Count, Number, Seed, Settings
from gensmooth.verify.finding import by_name, from_files
from gensmooth.verify.statement import Constants, Statement

MOST_STEPS = 100_000
MOST_STEPS_UNCOMPILED = 1000
OPTIONS = {"R": "R", "g0": "g0", "Delta": "gap0"}
"""The option that limits each constant."""
_Limit = Annotated[Number, Field(ge=1e-30, le=1e30)]


class Request(Settings):
    steps: Annotated[Count, Field(le=MOST_STEPS)]
    convex: bool = False
    mu: Annotated[Number, Field(ge=0)] = 0.0
    R: _Limit | None = None
    g0: _Limit | None = None
    gap0: _Limit | None = None
    seed: Seed = 0
    step: Typed | None = None
    momentum: Typed | None = None
    bound: Typed | None = None
    measure: MeasureName | None = None


def read_request(
    theorem: str | Path | None, request: Request, space: FunctionClass
) -> tuple[Target, FunctionClass]:
    """`space` has only ℓ so far."""
    typed = request.model_dump(include={"step", "momentum", "bound", "measure"}, exclude_none=True)
    if theorem is not None and typed:
        raise InputError(
            f"give a theorem or a typed rule, not both: {theorem} has its own method and bound"
        )
    if theorem is None and request.step is None:
        raise InputError("give a theorem, the Python file of one, or a step")
    rule = read_rule(Claims(**typed))
    statement = as_theorem(rule, request.measure or "gap") if rule else _statement(theorem)
    R, g0, Delta = (limit or math.inf for limit in (request.R, request.g0, request.gap0))
    convex = request.convex or request.mu > 0 or "convex" in statement.parts.HYPOTHESES
    space = replace(space, convex=convex, mu=request.mu, R=R, g0=g0, Delta=Delta)
    _refuse_an_empty_class(statement, space)
    _refuse_a_missing_limit(statement, space, rule)
    if rule is None:
        return target_of(statement, space, request.steps), space
    if rule.bound is None or rule.uses("T"):
        return Target(statement, request.steps, has_bound=rule.bound is not None), space
    return Target(only_at(statement, request.steps), request.steps, at_every_step=False), space


def target_of(theorem: Statement, space: FunctionClass, steps: int) -> Target:
    """A theorem that allows shorter steps gets one step for the whole class, from its limits."""
    theorem = theorem.with_horizon(steps)
    if not theorem.allows_shorter_steps:
        return Target(theorem, steps)
    c = theorem.constants(space.stand_in(**space.limits))
    if not hasattr(c, "eta"):
        raise InputError(f"{theorem.name} has SHORTER_STEPS, so it needs a constant named eta")
    if not 1e-140 < c.eta < math.inf:
        absent = [OPTIONS[name] for name, limit in space.limits.items() if math.isinf(limit)]
        cure = f"give a limit {' or '.join(absent)}" if absent else "give lower limits"
        raise InputError(f"the step of {theorem.name} is too short for float64 here: {cure}")
    return Target(theorem, steps, float(c.eta))


def _statement(theorem: Any) -> Statement:
    ours = modules_in("theorems")
    if isinstance(theorem, str) and theorem in ours:
        if (statement := by_name(theorem)).kind != "deterministic":
            raise InputError(f"{theorem} is not a bound for a deterministic method")
        return statement
    if Path(theorem).suffix != ".py" and not Path(theorem).is_file():
        names = [name for name in ours if by_name(name).kind == "deterministic"]
        raise InputError(f"there is no theorem {theorem}; give a .py file, or {', '.join(names)}")
    return from_files([theorem])[0]


def _refuse_an_empty_class(theorem: Statement, space: FunctionClass) -> None:
    hypotheses, least = theorem.parts.HYPOTHESES, float(space.ell(0.0))
    if space.mu > least:
        raise InputError(
            f"the class is empty: mu = {space.mu:g} exceeds ℓ(0) = {least:g}, which bounds the "
            "curvature at the minimiser"
        )
    if "strongly_convex" in hypotheses and space.mu == 0:
        raise InputError("this needs a strongly convex class: give mu > 0")
    if "sub_quadratic" in hypotheses and not space.ell.sub_quadratic:
        raise InputError(f"{theorem.name} needs a sub-quadratic ℓ, and this one is not")
    if "at_most_linear" in hypotheses and not space.ell.at_most_linear:
        raise InputError(f"{theorem.name} needs an ℓ under some L₀ + L₁u, and this one is not")


def _refuse_a_missing_limit(theorem: Statement, space: FunctionClass, rule: Rule | None) -> None:
    if not space.convex and math.isinf(space.Delta):
        raise InputError("the non-convex class needs a limit gap0 on f(x₀) − f*; or give convex")
    if math.isinf(space.limits["R"]):
        # With any distance allowed, the gap can stay at Δ.
        is_idle = rule and rule.bound is None and theorem.measure.accuracy == "gap"
        if math.isinf(space.Delta) or (rule and rule.uses("R")) or (space.convex and is_idle):
            raise InputError("this needs a limit R on the distance from the start to the minimiser")


def only_at(theorem: Statement, steps: int) -> Statement:
    """A typed bound without T is about the given steps alone. An infinite one claims nothing."""
    stated = theorem.parts.bound

    def bound(problem: Problem, c: Constants, T: Array) -> Array:
        return np.where(steps == T, stated(problem, c, T), np.inf)

    return theorem.but(bound=bound)
