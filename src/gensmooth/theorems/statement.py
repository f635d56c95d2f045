"""What every deterministic upper bound provides, and the rounding error of what it reads."""

from typing import Any, NamedTuple, Protocol

from gensmooth.arrays import Array
from gensmooth.checks import Check
from gensmooth.methods.driver import Block
from gensmooth.methods.rule import Method
from gensmooth.problems.problem import Problem


class Constants(NamedTuple):
    G: float
    L: float
    eta: float


class UpperBound(Protocol):
    """Met by the modules `convex_gd`, `strongly_convex_gd`, `nag` and `nonconvex_gd`."""

    NUMBER: str
    ACCURACY: str
    """The field of a block that ε refers to."""

    def method(self, problem: Problem, c: Constants) -> Method: ...

    def hypotheses(self, problem: Problem) -> list[Check]: ...

    def constants(self, problem: Problem) -> Constants: ...

    def bound(self, problem: Problem, c: Constants, T: Array) -> Array: ...

    def steps_promised(self, problem: Problem, c: Constants, eps: float) -> float: ...

    def claims(self, problem: Problem, c: Constants, block: Any) -> list[Check]: ...


def gap_scale(problem: Problem, block: Block) -> Array:
    """The size of what cancels in f(x_t) − f*: the terms of f, and the last digit of x_t."""
    return problem.f_scale + (problem.x_scale + block.distance) * block.grad_norm


def distance_sq_scale(problem: Problem, block: Block) -> Array:
    """The size of what cancels in ‖x_t − x*‖²."""
    return problem.x_scale * block.distance
