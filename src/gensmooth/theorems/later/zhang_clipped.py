"""Zhang et al., Theorem 3: clipped gradient descent on a non-convex function.

Hypotheses  ℓ(u) ≤ L₀ + L₁u, and f is bounded below by f*.
Method      η = min{η_c, γη_c/u}, with η_c = 1/(10L₀) and γ = min{1/η_c, 1/(10L₁η_c)}.
One step    Ours: f(x) − f(x⁺) ≥ ηu²/2, since η(L₀ + L₁u) ≤ 1/5.
Claim       Ours, of their order: u ≤ ε within 20L₀Δ/ε² + 20 max{1, L₁²}Δ/L₀ steps.
Proof       A step that is not clipped lowers f by u²/(20L₀). A clipped one has u ≥ γ, and lowers f
            by at least L₀/(20 max{1, L₁²}). Sum.
"""

import math
from dataclasses import replace

import numpy as np

from gensmooth.core.arrays import Array
from gensmooth.core.problem import Problem
from gensmooth.engine.driver import Block
from gensmooth.engine.rule import Method
from gensmooth.methods.gd import clipped
from gensmooth.problems import catalogue
from gensmooth.verify.checks import MEASURES, Check, at_most, descent_scale
from gensmooth.verify.statement import Constants, Control, stalled

SOURCE, NUMBER, TITLE = "Zhang et al. (2020)", "3", "Clipped GD"
STATEMENT = r"""With $\eta = \min\{1/(10L_0), 1/u, 1/(10L_1u)\}$, the gradient norm is at most
$\varepsilon$ within $20L_0\Delta/\varepsilon^2 + 20\max\{1, L_1^2\}\Delta/L_0$ steps."""
COMPLEXITY = r"$L_0\Delta/\varepsilon^2 + L_1^2\Delta/L_0$"
OURS = "the constants of the bound"
HYPOTHESES = ["at_most_linear"]
MEASURE = "best_gradient_sq"
_HUGE = 1e300
"""What stands for an overflow, which would fail the check."""


def constants(problem: Problem) -> dict[str, float]:
    """Return the L₀ and L₁ of a line above ℓ, η_c = 1/(10L₀), and the threshold γ."""
    ell = problem.ell.affine(problem.g0)
    eta_c = 1 / (10 * ell["L0"])
    return ell | {"eta_c": eta_c, "gamma": 1 / (eta_c * max(1.0, 10 * ell["L1"]))}


def method(problem: Problem, c: Constants) -> Method:
    """Return gradient descent at the step size η_c, with each step cut to the length γη_c."""
    return clipped(c.eta_c, c.gamma * c.eta_c)


def _clipped_steps(problem: Problem, c: Constants) -> float:
    """Return the most steps that can be clipped."""
    return 20 * max(1.0, c.L1**2) * problem.Delta / c.L0


def bound(problem: Problem, c: Constants, T: Array) -> Array:
    """Return 20L₀Δ over the number of steps that are not clipped, which bounds the least u²."""
    return 20 * c.L0 * problem.Delta / np.maximum(T - _clipped_steps(problem, c), 0)


def steps_promised(problem: Problem, c: Constants, eps: float) -> float:
    """Return 20L₀Δ/ε² + 20 max{1, L₁²}Δ/L₀, the T at which the bound is ε²."""
    return 20 * c.L0 * problem.Delta / eps / eps + _clipped_steps(problem, c)


def claims(problem: Problem, c: Constants, b: Block) -> list[Check]:
    """Check that f falls by ηu²/2, and that the bound holds."""
    u, T, best = b.grad_norm[:-1], b.t[1:], MEASURES[MEASURE]
    descent = c.eta_c * u * np.minimum(u, c.gamma) / 2
    # T ≤ 20L₀Δ/u² + the clipped steps, times u², since most runs end before `bound` is finite.
    square = best.values(problem, b)[1:]
    allowed = 20 * c.L0 * problem.Delta + _clipped_steps(problem, c) * square
    return [
        at_most("descent", descent, b.gap[:-1] - b.gap[1:], descent_scale(problem, b)),
        at_most("bound", T * square, np.fmin(allowed, _HUGE), T * best.scale(problem, b)[1:]),
    ]


def controls() -> list[Control]:
    """Return the method without clipping, from a far start, and a method that never moves."""
    far = replace(catalogue.cosh_ladder(), x0=2 * catalogue.cosh_ladder().x0)
    return [
        Control("no clipping", lambda _, c: clipped(c.eta_c, math.inf), far),
        stalled(method, "quadratic"),
    ]
