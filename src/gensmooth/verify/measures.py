"""The measures that a theorem can bound, and the rounding error of what its claims read.

A *scale* is the size of the terms that cancel in a quantity, and so its rounding error in units of
the machine epsilon. `at_most` takes it to widen its allowance.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gensmooth.core.arrays import Array
from gensmooth.core.problem import Problem
from gensmooth.engine.driver import Block


def gap_scale(problem: Problem, block: Block) -> Array:
    """Return the size of what cancels in f(x_t) − f*: the terms of f, and the last digit of x_t.

    Args:
        problem: As a theorem's `claims` gets it.
        block: Likewise. The result has one entry for each of its iterates.

    Example:
        >>> from gensmooth import at_most, gap_scale
        >>> def claims(problem, c, b):
        ...     return [at_most("descent", b.gap[1:], b.gap[:-1], gap_scale(problem, b)[:-1])]
    """
    return problem.f_scale + (problem.x_scale + block.distance) * block.grad_norm


def distance_sq_scale(problem: Problem, block: Block) -> Array:
    """Return the size of what cancels in ‖x_t − x*‖².

    Args:
        problem: As a theorem's `claims` gets it.
        block: Likewise. The result has one entry for each of its iterates.

    Example:
        >>> from gensmooth import at_most, distance_sq_scale
        >>> def claims(problem, c, b):
        ...     square, scale = b.distance**2, distance_sq_scale(problem, b)
        ...     return [at_most("never further", square[1:], square[:-1], scale[:-1])]
    """
    return problem.x_scale * block.distance


def descent_scale(problem: Problem, block: Block) -> Array:
    """Return the size of what cancels in f(x_t) − f(x_{t+1}), for each step of the block."""
    return (np.abs(block.gap) + gap_scale(problem, block))[:-1]


class Measure(NamedTuple):
    """A quantity that a theorem bounds, with its values and its scale at each iterate."""

    words: str
    accuracy: str
    """The column of a block that an accuracy ε refers to."""
    power: int
    """The measure is compared with ε to this power."""
    values: Callable[[Problem, Block], Array]
    scale: Callable[[Problem, Block], Array]


def _least_over_ell(name: str, values: Array, problem: Problem, block: Block) -> Array:
    return block.least_so_far(f"{name} over ℓ", values / problem.ell(2 * block.grad_norm))


MEASURES = {
    "gap": Measure("the gap", "gap", 1, lambda _, b: b.gap, gap_scale),
    "best_gap": Measure(
        "the least gap",
        "gap",
        1,
        lambda _, b: b.least_so_far("gap", b.gap),
        lambda problem, b: b.least_so_far("gap's scale", gap_scale(problem, b)),
    ),
    "best_gradient_sq": Measure(
        "the least squared gradient norm",
        "grad_norm",
        2,
        lambda _, b: b.least_so_far("gradient", b.grad_norm) ** 2,
        lambda problem, b: problem.gradient_scale * b.least_so_far("gradient", b.grad_norm),
    ),
    "mean_gradient_sq": Measure(
        "the mean squared gradient norm",
        "grad_norm",
        2,
        lambda _, b: b.grad_sq_sum / b.t,
        lambda problem, b: problem.gradient_scale * (b.grad_sq_sum / b.t) ** 0.5,
    ),
    "best_gap_over_ell": Measure(
        "the least gap over ℓ(2‖∇f‖)",
        "gap",
        1,
        lambda problem, b: _least_over_ell("gap", b.gap, problem, b),
        lambda problem, b: _least_over_ell("gap's scale", gap_scale(problem, b), problem, b),
    ),
    "best_gradient_sq_over_ell": Measure(
        "the least squared gradient norm over ℓ(2‖∇f‖)",
        "grad_norm",
        2,
        lambda problem, b: _least_over_ell("gradient", b.grad_norm**2, problem, b),
        lambda problem, b: _least_over_ell(
            "gradient's scale", problem.gradient_scale * b.grad_norm, problem, b
        ),
    ),
}
