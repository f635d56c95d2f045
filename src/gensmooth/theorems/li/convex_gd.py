"""Theorem 4.2: gradient descent on a convex function.

Hypotheses  f is convex and ℓ-smooth, and has a minimiser x*.
Constants   G = ‖∇f(x₀)‖, L = ℓ(2G), η = 1/(2L), by Remark 3.4.
Claim       ‖∇f(x_t)‖ ≤ G and f(x_T) − f* ≤ ‖x₀ − x*‖² / (2ηT).
Potential   t (f(x_t) − f*) + ‖x_t − x*‖² / (2η) never increases.
"""

import math
from dataclasses import replace

from gensmooth.core.arrays import Array
from gensmooth.core.problem import Problem
from gensmooth.core.smoothness import Ell
from gensmooth.engine.driver import Block
from gensmooth.engine.rule import Method, Oracle, State
from gensmooth.methods.gd import gd
from gensmooth.problems import catalogue
from gensmooth.verify.checks import Check, at_most, distance_sq_scale, gap_scale
from gensmooth.verify.statement import ORIGINAL, Constants, Control, stalled

SOURCE, NUMBER, TITLE = ORIGINAL, "4.2", "GD, convex"
STATEMENT = r"""With $G = \|\nabla f(x_0)\|$, $L = \ell(2G)$ and $\eta = 1/(2L)$, GD keeps the
gradient norm under $G$, and $f(x_T) - f^* \le R^2/(2\eta T)$."""
HYPOTHESES = ["convex", "minimiser"]
SHORTER_STEPS = True
RATE = 1
INSTANCES = ["cubic_ladder", "cosh_ladder"]


def constants(problem: Problem) -> dict[str, float]:
    """Return G = ‖∇f(x₀)‖, L = ℓ(2G) and η."""
    G = problem.g0
    L = problem.ell(2 * G)
    return {"G": G, "L": L, "eta": step(L)}


def step(L: float) -> float:
    """Return the step size η = 1/(2L)."""
    return 1 / (2 * L)


def method(problem: Problem, c: Constants) -> Method:
    """Return gradient descent at the step size η."""
    return gd(c.eta)


def bound(problem: Problem, c: Constants, T: Array) -> Array:
    """Return R²/(2ηT), which bounds the gap."""
    return problem.R**2 / (2 * c.eta) / T


def steps_promised(problem: Problem, c: Constants, eps: float) -> float:
    """Return R²/(2ηε), the T at which the bound is ε."""
    return problem.R**2 / (2 * c.eta) / eps


def claims(problem: Problem, c: Constants, b: Block) -> list[Check]:
    """Check that ‖∇f‖ ≤ G, that the bound holds, and that the potential never increases."""
    potential = b.t * b.gap + b.distance**2 / (2 * c.eta)
    scale = gap_scale(problem, b)
    potential_scale = b.t * scale + distance_sq_scale(problem, b) / (2 * c.eta)
    return [
        at_most("gradient", b.grad_norm[b.new], c.G, c.L * problem.x_scale),
        at_most("bound", b.gap[1:], bound(problem, c, b.t[1:]), scale[1:]),
        at_most("potential", potential[1:], potential[:-1], potential_scale[1:]),
    ]


def controls() -> list[Control]:
    """Return two false hypotheses, a method that never moves, and a run with one NaN."""
    quartic = catalogue.quartic(1)
    understated, well = replace(quartic, ell=Ell(0.5)), replace(catalogue.hilltop(), convex=True)
    return [
        Control("understated ℓ", instance=understated, false_hypothesis="ℓ-smooth"),
        Control("non-convex f declared convex", instance=well, false_hypothesis="convex"),
        stalled(method, quartic),
        Control("one NaN", lambda problem, c: replace(gd(c.eta), query=_lose_one_value), quartic),
    ]


def _lose_one_value(s: State, f: Oracle) -> None:
    """Make one iterate NaN. The gradient is taken at y, which is still right."""
    if s.t == 100:
        s.x[0] = math.nan
