"""Theorem 4.3: gradient descent on a strongly convex function.

Hypotheses  f is μ-strongly convex and ℓ-smooth, with minimiser x*.
Constants   Those of Theorem 4.2, with its method.
Claim       ‖∇f(x_t)‖ ≤ G and f(x_T) − f* ≤ μq‖x₀ − x*‖² / (2(1 − q)), q = (1 − ημ)^T.
Potential   A_t (f(x_t) − f*) + (1 + ημA_t)‖x_t − x*‖² / (2η) never increases,
            where A₀ = 0 and A_{t+1} = (1 + A_t)/(1 − ημ).
"""

import math
from dataclasses import replace

import numpy as np

from gensmooth.core.arrays import Array
from gensmooth.core.problem import Problem
from gensmooth.engine.driver import Block
from gensmooth.problems import catalogue
from gensmooth.theorems.li import convex_gd
from gensmooth.verify.checks import Check, at_most, distance_sq_scale, gap_scale
from gensmooth.verify.statement import ORIGINAL, Constants, Control, stalled

SOURCE, NUMBER, TITLE = ORIGINAL, "4.3", "GD, strongly convex"
STATEMENT = r"""At the step $\eta$ of Theorem 4.2, and with $q = (1 - \eta\mu)^T$, GD has
$f(x_T) - f^* \le \mu q R^2/(2(1 - q))$."""
HYPOTHESES = ["convex", "minimiser", "strongly_convex"]
SHORTER_STEPS = True
constants, step, method = convex_gd.constants, convex_gd.step, convex_gd.method


def bound(problem: Problem, c: Constants, T: Array) -> Array:
    """Return μqR²/(2(1 − q)) with q = (1 − ημ)^T, which bounds the gap."""
    log_q = T * np.log1p(-c.eta * problem.mu)
    return problem.mu * problem.R**2 / 2 * np.exp(log_q) / -np.expm1(log_q)


def steps_promised(problem: Problem, c: Constants, eps: float) -> float:
    """Return log(1 + μR²/(2ε))/log(1/(1 − ημ)), the T at which the bound is ε."""
    return math.log1p(problem.mu * problem.R**2 / (2 * eps)) / -math.log1p(-c.eta * problem.mu)


def claims(problem: Problem, c: Constants, b: Block) -> list[Check]:
    """Check that ‖∇f‖ ≤ G, that the bound holds, and that the potential never increases."""
    # A_t overflows, so the potential is held divided by 1 + ημA_t = (1 − ημ)^(−t).
    rate = c.eta * problem.mu
    weight = -np.expm1(b.t * np.log1p(-rate)) / rate
    potential = weight * b.gap + b.distance**2 / (2 * c.eta)
    scale = gap_scale(problem, b)
    potential_scale = weight * scale + distance_sq_scale(problem, b) / (2 * c.eta)
    return [
        at_most("gradient", b.grad_norm[b.new], c.G, c.L * problem.x_scale),
        at_most("bound", b.gap[1:], bound(problem, c, b.t[1:]), scale[1:]),
        at_most("potential", potential[1:], (1 - rate) * potential[:-1], potential_scale[1:]),
    ]


def controls() -> list[Control]:
    """Return an instance whose μ is overstated, and a method that never moves."""
    overstated = replace(catalogue.quartic(0.01), mu=1.0)
    return [
        Control("overstated μ", instance=overstated, false_hypothesis="μ-strongly convex"),
        stalled(method, catalogue.quartic(1)),
    ]
