"""A hard instance for Theorem 5.4. The construction is ours, checked numerically and not proved.

With s = L₂x, φ = L₂f, λ = L₀/L₂, K = L₂F₀ and h = ηL₂, the class is |φ″| ≤ λ + φ′² and GD is
s ← s − hφ′(s). φ is even. Going outwards from 0, with r = |s|, its slope is

    floor   r ≤ b          0
    wall    r ≤ b + a      √λ tan(√λ(r − b)), as steep as the class allows, up to Q
    trap    r ≤ b + a + 2m Q + κ(r − b − a), up to M; GD maps it into its mirror image
    funnel  beyond         max{1/d, min{g, M}}, where d = r − (b + a + 2m) + 1/M
"""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal

import numpy as np
import scipy
import sympy as sp

from gensmooth.core.problem import Problem
from gensmooth.core.smoothness import Ell
from gensmooth.engine.jit import compiled
from gensmooth.problems.formula import Formula

Regime = Literal["slow", "stuck", "diverges"]


@dataclass(frozen=True)
class HardInstance:
    """A function with its start, and where its pieces lie."""

    problem: Problem
    joints: tuple[float, ...] = ()
    """The values of |x| at which one piece ends and the next begins."""
    trap: tuple[float, float] | None = None
    """The range of |x| that GD never leaves."""


class Adversary:
    """The opponent of constant-step GD, which answers each step size with a function and a start.

    Its functions have ℓ(u) = L₀ + L₂u², |f′(x₀)| ≤ G₀ and Δ ≤ F₀. It needs G₀ > 1 and L₀ ≥ L₂.
    """

    def __init__(self, L0: float, L2: float, G0: float, F0: float) -> None:
        self.L0, self.L2, self.G0, self.F0 = L0, L2, G0, F0
        self._lam = L0 / L2
        self._g = min(G0, 2.0)
        """The slope g of the funnel's straight part."""
        self._least_Q = (1 + self._g) / 2
        """The least slope at the top of the wall, which lies between 1 and g."""

    def _widths(self, Q: float) -> tuple[float, float]:
        """Return a and m for a wall that rises to the slope Q."""
        root = math.sqrt(self._lam)
        return math.atan(Q / root) / root, Q / (2 * (self._lam + Q**2))

    def _crossing_step(self, Q: float) -> float:
        """Return the h at which one step crosses from trap to trap, if there is no floor."""
        a, m = self._widths(Q)
        return (2 * a + 1.5 * m) / Q

    @cached_property
    def threshold(self) -> float:
        """η₀, the least step size whose trap fits under f(x₀) − f* ≤ F₀."""

        def spare_height(Q: float) -> float:
            h, (_, m), g = self._crossing_step(Q), self._widths(Q), self._g
            wall, trap = math.log1p(Q**2 / self._lam) / 2, 2 * m * (Q + m / (2 * h))
            return self.L2 * self.F0 - (wall + trap + math.log((Q + m / h) / g) + h * g**2)

        highest = self._g * math.exp(self.L2 * self.F0)
        Q = scipy.optimize.brentq(spare_height, 2 * self._g, highest, xtol=1e-300)
        return self._crossing_step(Q) / self.L2

    @property
    def best_step(self) -> float:
        """The best constant step size against this adversary, just short of the trap."""
        return 0.99 * self.threshold

    def regime(self, eta: float) -> Regime:
        """Return what becomes of GD at the step size η."""
        if eta > 2 / self.L0:
            return "diverges"
        return "slow" if eta < self.threshold else "stuck"

    def quadratic(self) -> HardInstance:
        """Return L₀x²/2, which answers η > 2/L₀, and is easy at smaller step sizes."""
        return HardInstance(self._problem(_quadratic(), self._least_Q / self.L0, [self.L0]))

    def against(self, eta: float) -> HardInstance:
        """Return the function and the start that answer the step size η."""
        regime = self.regime(eta)
        if regime == "diverges":
            return self.quadratic()
        h, g, Q = max(eta, self.threshold) * self.L2, self._g, self._least_Q
        if h < self._crossing_step(Q):
            Q = scipy.optimize.brentq(lambda q: self._crossing_step(q) - h, Q, 4 / h, xtol=1e-300)
        a, m = self._widths(Q)
        b = max(0.0, (h - self._crossing_step(Q)) * Q / 2)
        kappa = 1 / (2 * h)
        M, rim = Q + 2 * kappa * m, b + a + 2 * m
        if regime == "slow":
            d = 1 / g
        elif Q + kappa * m <= g:
            d = 1 / M - m
        else:
            d = _run_backwards(1 / M - m, h, g)
        shape = [self.L2, math.sqrt(self._lam), b, a, m, Q, kappa, min(g, M)]
        problem = self._problem(_piecewise(), (rim + (d - 1 / M)) / self.L2, shape)
        joints = [r / self.L2 for r in (b, b + a, rim, rim + 1 / min(g, M) - 1 / M)]
        return HardInstance(problem, tuple(joints), trap=(joints[1], joints[2]))

    def _problem(self, f: Formula, x0: float, parameters: list[float]) -> Problem:
        ell, p = Ell(self.L0, self.L2, 2), np.array(parameters)
        return Problem("hard", f, np.array([x0]), ell, 0.0, np.zeros(1), parameters=p)


@compiled
def _run_backwards(d: float, h: float, g: float) -> float:
    """Return the d from which GD lands on this one, by undoing steps until the slope is g."""
    while d < 1 / g:
        before = (d + math.sqrt(d * d + 4 * h)) / 2
        d = before if before <= 1 / g else d + h * g
    return d


@cache
def _quadratic() -> Formula:
    x, L0 = sp.symbols("x L0", real=True)
    return Formula(L0 * x**2 / 2, [x], [L0])


@cache
def _piecewise() -> Formula:
    """Return f = φ(L₂x)/L₂, with the sizes of its pieces as parameters."""
    x = sp.Symbol("x", real=True)
    parameters = L2, root, b, a, m, Q, kappa, tail = sp.symbols("L2 w b a m Q k g", positive=True)
    r, M = L2 * abs(x), Q + 2 * kappa * m
    u = r - b - a
    d = u - 2 * m + 1 / M
    wall_top = sp.log(1 + (Q / root) ** 2) / 2
    trap_top = wall_top + 2 * m * (Q + kappa * m)
    phi = sp.Piecewise(
        (0, r <= b),
        (-sp.log(sp.cos(root * (r - b))), u <= 0),
        (wall_top + Q * u + kappa * u**2 / 2, u <= 2 * m),
        (trap_top + sp.log(M * d), d <= 1 / tail),
        (trap_top + sp.log(M / tail) + tail * d - 1, True),
    )
    return Formula(phi / L2, [x], parameters)
