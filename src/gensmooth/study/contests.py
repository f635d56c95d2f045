"""The problems on which steps and methods are compared, each with the accuracy to reach."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gensmooth.core.problem import Problem
from gensmooth.problems import catalogue, real
from gensmooth.problems.hard import Adversary

# A step on data costs about this many times more, so its budgets are this many times less.
COSTS = {"poisson": 100, "l4": 20, "precision": 20}
_ADVERSARY = Adversary(L0=16, L2=1, G0=2, F0=20)


class Contest(NamedTuple):
    problem: Problem
    eps: float
    """Of the gap if the problem is convex, and otherwise of the gradient norm."""
    cost: int = 1

    @property
    def accuracy(self) -> str:
        return "gap" if self.problem.convex else "grad_norm"


def hard_step() -> float:
    """The best constant step against the adversary of Theorem 5.4, at L₂F₀ = 20."""
    return _ADVERSARY.best_step


def contest(name: str) -> Contest:
    match name:
        case "poisson" | "l4" | "precision":
            return Contest(getattr(real, name)(), 1e-6, COSTS[name])
        case "quartic":
            return Contest(replace(catalogue.quartic(0.01), name=name), 1e-10)
        case "log_barrier":
            return Contest(catalogue.log_barrier(), 1e-6)
        case "log_tail_valley":
            # Off the valley's floor, so that one long jump into the flat tail does not win.
            return Contest(replace(catalogue.log_tail_valley(), x0=np.array([-4.0, 1.0])), 10**-2.5)
        case "hard":
            return Contest(_ADVERSARY.against(hard_step()).problem, 1.0)
    return Contest(getattr(catalogue, name)(), 1e-3)
