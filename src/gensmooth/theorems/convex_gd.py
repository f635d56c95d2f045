"""Theorem 4.2: gradient descent on a convex function.

Hypotheses  f is convex and ℓ-smooth, and has a minimiser x*.
Constants   G = ‖∇f(x₀)‖, L = ℓ(2G), η = 1/(2L), by Remark 3.4.
Claim       ‖∇f(x_t)‖ ≤ G and f(x_T) − f* ≤ ‖x₀ − x*‖² / (2ηT).
Potential   t (f(x_t) − f*) + ‖x_t − x*‖² / (2η) never increases.
"""

from gensmooth.arrays import Array
from gensmooth.checks import Check, at_most
from gensmooth.methods.driver import Block
from gensmooth.methods.gd import gd
from gensmooth.methods.rule import Method
from gensmooth.problems.problem import Problem
from gensmooth.theorems.hypotheses import Hypotheses
from gensmooth.theorems.statement import Constants, distance_sq_scale, gap_scale

NUMBER = "4.2"
ACCURACY = "gap"


def hypotheses(problem: Problem) -> list[Check]:
    f = Hypotheses(problem)
    return [*f.standing(), *f.convex()]


def constants(problem: Problem) -> Constants:
    G = problem.g0
    L = problem.ell(2 * G)
    return Constants(G, L, step(L))


def step(L: float) -> float:
    return 1 / (2 * L)


def method(problem: Problem, c: Constants) -> Method:
    return gd(c.eta)


def bound(problem: Problem, c: Constants, T: Array) -> Array:
    return problem.R**2 / (2 * c.eta) / T


def steps_promised(problem: Problem, c: Constants, eps: float) -> float:
    return problem.R**2 / (2 * c.eta) / eps


def claims(problem: Problem, c: Constants, b: Block) -> list[Check]:
    potential = b.t * b.gap + b.distance**2 / (2 * c.eta)
    scale = gap_scale(problem, b)
    potential_scale = b.t * scale + distance_sq_scale(problem, b) / (2 * c.eta)
    return [
        at_most("gradient", b.grad_norm[b.new], c.G, c.L * problem.x_scale),
        at_most("bound", b.gap[1:], bound(problem, c, b.t[1:]), scale[1:]),
        at_most("potential", potential[1:], potential[:-1], potential_scale[1:]),
    ]
