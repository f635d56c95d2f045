"""Theorem 5.2: gradient descent on a non-convex function.

Hypotheses  f is ℓ-smooth with a sub-quadratic ℓ, and bounded below by f*.
Constants   With Δ = f(x₀) − f*: G = Γ(Δ), L = ℓ(2G), η = 1/L.
Claim       ‖∇f(x_t)‖ ≤ G and (1/T) Σ_{t<T} ‖∇f(x_t)‖² ≤ 2Δ / (ηT).
Potential   f(x_t) + η(1 − ηL/2) Σ_{s<t} ‖∇f(x_s)‖² never increases.
"""

from dataclasses import replace

import numpy as np

from gensmooth.core.arrays import Array
from gensmooth.core.problem import Problem
from gensmooth.core.smoothness import Ell, Norm
from gensmooth.engine.driver import Block
from gensmooth.engine.rule import Method
from gensmooth.methods.gd import gd
from gensmooth.problems import catalogue
from gensmooth.verify.checks import Check, at_most, gap_scale
from gensmooth.verify.statement import ORIGINAL, Constants, Control, stalled

SOURCE, NUMBER, TITLE = ORIGINAL, "5.2", "GD, non-convex"
STATEMENT = r"""With $G = \Gamma(\Delta)$, $L = \ell(2G)$ and $\eta = 1/L$, GD keeps the gradient
norm under $G$, and its mean square over $T$ steps is at most $2\Delta/(\eta T)$."""
HYPOTHESES = ["sub_quadratic"]
MEASURE = "mean_gradient_sq"
SHORTER_STEPS = True
NEEDS = ["f*"]
RATE = 2
INSTANCES = ["log_tail", "hilltop"]


def constants(problem: Problem) -> dict[str, float]:
    """Return G = Γ(Δ), L = ℓ(2G) and η."""
    G = problem.ell.gradient_bound(problem.Delta)
    L = problem.ell(2 * G)
    return {"G": G, "L": L, "eta": step(L)}


def step(L: Norm) -> Norm:
    """Return the step size η = 1/L."""
    return 1 / L


def method(problem: Problem, c: Constants) -> Method:
    """Return gradient descent at the step size η."""
    return gd(c.eta)


def bound(problem: Problem, c: Constants, T: Array) -> Array:
    """Return 2Δ/(ηT), which bounds the mean of ‖∇f‖² over T steps."""
    return 2 * problem.Delta / c.eta / T


def steps_promised(problem: Problem, c: Constants, eps: float) -> float:
    """Return 2Δ/(ηε²), the T at which the bound is ε²."""
    return 2 * problem.Delta / c.eta / eps / eps


def claims(problem: Problem, c: Constants, b: Block) -> list[Check]:
    """Check that ‖∇f‖ ≤ G, that the bound holds, and that the potential never increases."""
    scale = gap_scale(problem, b)
    # The sum up to t − 1 is on both sides of the potential's inequality, and is left out.
    descent = c.eta * (1 - c.eta * c.L / 2) * b.grad_norm[:-1] ** 2
    return [
        at_most("gradient", b.grad_norm[b.new], c.G, c.L * problem.x_scale),
        # Both sides times T.
        at_most("bound", b.grad_sq_sum[1:], bound(problem, c, np.array(1.0)), scale[1:] / c.eta),
        at_most("potential", b.gap[1:] + descent, b.gap[:-1], scale[:-1]),
    ]


def controls() -> list[Control]:
    """Return an understated ℓ, an overstated f*, and a method that never moves."""
    quartic = catalogue.quartic(1)
    understated, raised = replace(quartic, ell=Ell(0.5)), replace(quartic, f_star=5.0)
    return [
        Control("understated ℓ", instance=understated, false_hypothesis="ℓ-smooth"),
        Control("f* above an attained value", instance=raised, false_hypothesis="f ≥ f*"),
        stalled(method, quartic),
    ]
