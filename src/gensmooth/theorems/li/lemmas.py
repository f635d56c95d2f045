"""The original's lemmas, each as an inequality at a batch of points.

Statements for Definition 2 use the (r, m) form that Proposition 3.2 gives an ℓ-smooth function:
r(u) = a/ℓ(u + a) and m(u) = ℓ(u + a), for any a > 0. Outside its domain f is NaN, so a point or a
step that leaves the domain fails the inequality.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.linalg import norm

from gensmooth.core.arrays import ROUNDING, Array
from gensmooth.core.problem import Problem
from gensmooth.verify.checks import Check, require
from gensmooth.verify.hypotheses import Hypotheses
from gensmooth.verify.statement import ORIGINAL

KIND = "lemmas"
SOURCE, NUMBER, TITLE = ORIGINAL, "3.2 to 5.1", "The lemmas"
STATEMENT = "Proposition 3.2, Lemmas 3.3, 3.5, 4.1 and 5.1, and Corollary 3.6."


class Inequality(NamedTuple):
    """The claim lhs ≤ rhs, in which terms of the size `scale` cancel."""

    lhs: Array
    rhs: Array
    scale: Array | float = 0.0


class Points:
    """A batch of points x, with the gap, the gradient g, its norm u, and their rounding scales."""

    def __init__(self, problem: Problem, x: Array) -> None:
        self.x, self.gap = x, problem.values(x) - problem.f_star
        self.g = np.where(np.isnan(self.gap)[:, None], np.nan, problem.gradients(x))
        self.u = norm(self.g, axis=1)
        self.gap_scale = problem.f_scale + abs(self.gap) + self.u * norm(x, axis=1)
        self.g_scale = self.u + problem.ell(self.u) * (norm(x, axis=1) + problem.x_scale)


@dataclass(frozen=True)
class Choices:
    """Values for all that the lemmas quantify over, with one choice in each row."""

    problem: Problem
    x: Array
    v: Array
    w: Array
    """Two vectors in the unit ball, which place further points around x."""
    a: Array
    """The free constant of Proposition 3.2."""
    excess: Array
    """The factor, at least 1, by which G is above ‖∇f(x)‖, or F above f(x) − f*."""
    stretch: float = 1.0
    """The step size as a multiple of the lemma's limit. Only a control goes above 1."""

    @cached_property
    def here(self) -> Points:
        """The points x, with f and its gradient."""
        return Points(self.problem, self.x)

    def moved(self, length: Array, direction: Array) -> Points:
        """Return the points x + length·direction."""
        return Points(self.problem, self.x + length[:, None] * direction)

    def local(self, excess: Array | float = 1.0) -> tuple[Array, Array]:
        """Return the radius r(G) and the constant m(G), for G = excess·‖∇f(x)‖."""
        return self.problem.ell.local(excess * self.here.u, self.a)

    def gradient_bound(self, excess: Array | float = 1.0) -> Array:
        """Return Γ(F), for F = excess·(f(x) − f*) with the gap rounded up."""
        gaps = excess * np.maximum(self.here.gap + ROUNDING * self.here.gap_scale, 0)
        return np.array([self.problem.ell.gradient_bound(F) for F in gaps])


def _lipschitz(p: Choices, r: Array, L: Array) -> Inequality:
    """State that ∇f is L-Lipschitz between two points within r of x."""
    one, two = p.moved(r, p.v), p.moved(r, p.w)
    distance = norm(one.x - two.x, axis=1)
    return Inequality(norm(one.g - two.g, axis=1), L * distance, one.g_scale + two.g_scale)


def local_from_hessian(p: Choices) -> Inequality:
    """State Proposition 3.2: ℓ-smooth implies (r, m)-smooth."""
    return _lipschitz(p, *p.local())


def hessian_from_local(p: Choices) -> Inequality:
    """State Proposition 3.2: (r, m)-smooth implies m-smooth."""
    return Inequality(norm(p.problem.hessians(p.x), 2, axis=(1, 2)), p.local()[1])


def ball_in_domain(p: Choices) -> Inequality:
    """State Lemma 3.3: r(G) is at most the distance to the boundary, here along v."""
    r, _ = p.local(p.excess)
    ray = p.v / norm(p.v, axis=1, keepdims=True)
    inside, outside = 1e-6 * r, 1e6 * r
    for _ in range(28):
        middle = np.sqrt(inside * outside)
        within = ~np.isnan(p.problem.values(p.x + middle[:, None] * ray))
        inside, outside = np.where(within, middle, inside), np.where(within, outside, middle)
    return Inequality(r, outside)


def lipschitz_gradient(p: Choices) -> Inequality:
    """State Lemma 3.3: ‖∇f(x₁) − ∇f(x₂)‖ ≤ L‖x₁ − x₂‖ on B(x, r(G))."""
    return _lipschitz(p, *p.local(p.excess))


def quadratic_upper_bound(p: Choices) -> Inequality:
    """State Lemma 3.3: f(x₁) − f(x₂) − ⟨∇f(x₂), x₁ − x₂⟩ ≤ L‖x₁ − x₂‖²/2 on B(x, r(G))."""
    r, L = p.local(p.excess)
    one, two = p.moved(r, p.v), p.moved(r, p.w)
    d = one.x - two.x
    scale = one.gap_scale + two.gap_scale + two.g_scale * norm(d, axis=1)
    return Inequality(one.gap - two.gap - np.vecdot(two.g, d), L * np.vecdot(d, d) / 2, scale)


def reverse_pl(p: Choices) -> Inequality:
    """State Lemma 3.5: ‖∇f(x)‖² ≤ 2ℓ(2‖∇f(x)‖)(f(x) − f*)."""
    factor = 2 * p.problem.ell(2 * p.here.u)
    return Inequality(p.here.u**2, factor * p.here.gap, factor * p.here.gap_scale)


def gradient_on_sublevel_set(p: Choices) -> Inequality:
    """State Corollary 3.6: ‖∇f(x)‖ ≤ Γ(F), at the least F, which is f(x) − f*."""
    return Inequality(p.here.u, p.gradient_bound(), p.here.g_scale)


def co_coercivity(p: Choices) -> Inequality:
    """State co-coercivity: ‖∇f(x) − ∇f(y)‖²/m ≤ ⟨∇f(x) − ∇f(y), x − y⟩ for y in B(x, r/2)."""
    r, L = p.local()
    y = p.moved(r / 2, p.v)
    change, d = p.here.g - y.g, p.x - y.x
    scale = (p.here.g_scale + y.g_scale) * norm(d, axis=1)
    return Inequality(np.vecdot(change, change) / L, np.vecdot(change, d), scale)


def gradient_never_grows(p: Choices) -> Inequality:
    """State Lemma 4.1: ‖∇f(x⁺)‖ ≤ ‖∇f(x)‖ at η = min{2/m(G), r(G)/(2G)}."""
    r, L = p.local(p.excess)
    eta = np.minimum(2 / L, r / (2 * p.excess * p.here.u))
    return Inequality(p.moved(-p.stretch * eta, p.here.g).u, p.here.u, p.here.g_scale)


def _step(p: Choices, eta_times_L: float) -> tuple[Points, Array]:
    """Return x⁺ after a gradient step with this ηL, and L = ℓ(2Γ(F))."""
    L = p.problem.ell(2 * p.gradient_bound(p.excess))
    return p.moved(-p.stretch * eta_times_L / L, p.here.g), L


def value_never_grows(eta_times_L: float, p: Choices) -> Inequality:
    """State Lemma 5.1: f(x⁺) ≤ f(x), with L = ℓ(2Γ(F))."""
    return Inequality(_step(p, eta_times_L)[0].gap, p.here.gap, p.here.gap_scale)


def sufficient_decrease(p: Choices) -> Inequality:
    """State the descent lemma: ‖∇f(x)‖²/(2L) ≤ f(x) − f(x⁺) at η = 1/L, with L = ℓ(2Γ(F))."""
    after, L = _step(p, 1)
    return Inequality(p.here.u**2 / (2 * L), p.here.gap - after.gap, p.here.gap_scale)


@dataclass(frozen=True)
class Lemma:
    """An inequality, with its name in the original and what it needs of the problem."""

    name: str
    inequality: Callable[[Choices], Inequality]
    convex: bool = False
    sub_quadratic: bool = False
    boundary: bool = False

    def applies_to(self, problem: Problem) -> bool:
        """Return whether the problem declares what the lemma needs. `hypotheses` tests that."""
        return (
            (problem.convex or not self.convex)
            and (problem.ell.sub_quadratic or not self.sub_quadratic)
            and (problem.objective.has_boundary or not self.boundary)
        )

    def hypotheses(self, f: Hypotheses, stretch: float) -> list[Check]:
        """Check the hypotheses on f, and that the step size is within the lemma's limit."""
        step = require("step size", stretch <= 1)
        return [*f.named(["convex", "minimiser"] if self.convex else []), step]


LEMMAS = {
    "to_local": Lemma("Prop. 3.2, to (r, ℓ)", local_from_hessian),
    "from_local": Lemma("Prop. 3.2, from (r, ℓ)", hessian_from_local),
    "ball": Lemma("Lemma 3.3, ball", ball_in_domain, boundary=True),
    "lipschitz": Lemma("Lemma 3.3, gradient", lipschitz_gradient),
    "upper_bound": Lemma("Lemma 3.3, value", quadratic_upper_bound),
    "reverse_pl": Lemma("Lemma 3.5", reverse_pl),
    "sublevel": Lemma("Cor. 3.6", gradient_on_sublevel_set, sub_quadratic=True),
    "co_coercivity": Lemma("Co-coercivity", co_coercivity, convex=True),
    "gradient_step": Lemma("Lemma 4.1", gradient_never_grows, convex=True),
    "short_step": Lemma("Lemma 5.1, 1/L", partial(value_never_grows, 1), sub_quadratic=True),
    "long_step": Lemma("Lemma 5.1, 2/L", partial(value_never_grows, 2), sub_quadratic=True),
    "descent": Lemma("Descent lemma", sufficient_decrease, sub_quadratic=True),
}
