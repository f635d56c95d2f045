"""A rule that was typed as formulas, made into a theorem like any other.

Its method is x⁺ = x − η∇f(x) + β(x − x⁻), where x⁻ is the iterate before, and x₀ at first.
"""

import math
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
import sympy as sp

from gensmooth.checking.language.reading import IN_A_BOUND, IN_A_STEP, RULE_CONSTANTS, Rule
from gensmooth.core.arrays import Array
from gensmooth.core.problem import Problem
from gensmooth.engine.rule import Method, Oracle, State, coordinates
from gensmooth.symbolic.floats import numpy_function, stable
from gensmooth.verify.statement import Constants, Statement


def as_theorem(rule: Rule, measure: str) -> Statement:
    """Make the conjecture `own` of a rule.

    Its hypotheses are those that it needs: a minimiser for R or a distance, and strong convexity
    for μ.
    """
    step_and_momentum = _function(IN_A_STEP, rule.step, rule.momentum)
    conjectured = None if rule.bound is None else _function(IN_A_BOUND, rule.bound)

    def constants(problem: Problem) -> dict[str, float]:
        return {symbol.name: getattr(problem, symbol.name) for symbol in RULE_CONSTANTS}

    # The engine looks for the name `gap` in a rule's code, so only a rule that uses it may have it.
    height = _gap if rule.uses("gap") else _unread

    def sizes(s: State, f: Oracle) -> Any:
        return step_and_momentum(f.ell, s.u, height(s), s.t, s.g0, s.R, s.Delta, s.mu)

    def descend(s: State, f: Oracle) -> float:
        eta = sizes(s, f)[0]
        for i in coordinates(s.x):
            s.x[i] -= eta * s.g[i]
        return eta

    def with_momentum(s: State, f: Oracle) -> float:
        eta, beta = sizes(s, f)
        if math.isinf(beta):
            beta = math.nan  # So it reads as a fault of the rule, and not as a run that diverges.
        for i in coordinates(s.x):
            push = beta * (s.x[i] - s.before[i])
            s.before[i] = s.x[i]
            s.x[i] = s.x[i] - eta * s.g[i] + push
        return eta

    def method(problem: Problem, c: Constants) -> Method:
        if rule.momentum.is_zero:
            return Method(descend, vars(c))
        return Method(with_momentum, vars(c), ["before"], _start)

    def bound(problem: Problem, c: Constants, T: Array) -> Any:
        return conjectured(problem.ell, T, *vars(c).values())[0] if conjectured else math.inf

    needs = dict.fromkeys(["convex", "strongly_convex"], rule.uses("mu"))
    needs = {"minimiser": rule.uses("R") or measure == "distance_sq"} | needs
    parts = SimpleNamespace(
        TITLE="your rule", STATEMENT="", MEASURE=measure,
        HYPOTHESES=[hypothesis for hypothesis, is_needed in needs.items() if is_needed],
        constants=constants, method=method, bound=bound,
        ON_ARRAYS=True,  # These parts also take many problems side by side, for `attack`.
    )  # fmt: skip
    return Statement("own", parts, conjecture=True)


def _gap(s: State) -> Any:
    return np.maximum(s.gap, 0.0)  # Rounding can take it under 0.


def _unread(s: State) -> float:
    return 0.0


def _start(s: State, f: Oracle) -> None:
    s.before = s.x


def _function(symbols: list[sp.Symbol], *formulas: sp.Expr) -> Callable[..., Any]:
    """Turn formulas into one NumPy function of ℓ and then of the symbols."""
    return numpy_function([sp.Symbol("ell"), *symbols], [stable(part) for part in formulas])
