"""Whether a user's rule does the same compiled as it does as plain Python.

Compiled, 2**-k is 0, integers wrap, and an assignment overwrites the old vector. Both forms take
each step from the same state, so that a chaotic run does not part them by rounding.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from gensmooth.core.arrays import Array
from gensmooth.core.problem import Problem
from gensmooth.engine.jit import entry_point
from gensmooth.engine.rule import Method
from gensmooth.engine.state import Prepared, is_a_users, named, prepare

_RESTING_STEPS = 64
"""After these, a comparison ends where the iterate no longer moves. A line search is slow there."""


def needs_comparing(method: Method, problem: Problem) -> bool:
    """Whether a user's rule would run compiled on this problem."""
    return method.compiles and problem.objective.compiles and is_a_users(method)


class BothForms:
    """A method on a problem, compiled and as plain Python. `loop` is the driver's."""

    def __init__(self, method: Method, problem: Problem, loop: Any, keep_path: bool) -> None:
        plain = prepare(replace(method, compiles=False), problem)
        fast = prepare(replace(method, start=None), problem)
        self.first_state, self._layout = plain.numbers, plain.layout
        self._python, self._compiled = (
            _stepper(f, problem, loop, keep_path) for f in (plain, fast)
        )

    @np.errstate(all="ignore")
    def agree(self, state: Array, start: int, steps: int) -> bool:
        """Whether both forms take the same steps from that state. Errors are left to the run."""
        numbers = state.copy()
        s = named(numbers, self._layout)
        for t in range(start, start + steps):
            try:
                meant = self._python(numbers, t)
            except ArithmeticError:
                break  # Python stops at 1/0 or an overflow, where a rule may go on with ∞.
            except Exception:
                meant = np.full(len(s._kept) + 1, np.nan)
            try:
                found = self._compiled(numbers, t)
            except Exception:
                break
            if not np.isfinite(meant).all() and not np.isfinite(found).all():
                break
            size = np.abs(meant) + np.abs(np.append(s._kept, 0.0))
            if not np.all(np.abs(found - meant) <= 1e-9 * size + 1e-290):
                return False
            x, s._kept = s.x.copy(), meant[:-1]
            if t >= start + _RESTING_STEPS and np.allclose(s.x, x, rtol=1e-12, atol=0):
                break
        return True


def _stepper(
    prepared: Prepared, problem: Problem, loop: Any, keep_path: bool
) -> Callable[[Array, int], Array]:
    """Make a function that takes one step, and returns the new state and the step size."""
    is_compiled, update, query, _, layout, f = prepared
    advance, kept = entry_point(loop, is_compiled), np.empty(layout["_kept"].shape)
    rows, step_sizes = np.empty((*layout["_row"].shape, 2)), np.empty(2)
    path = np.empty((2, len(problem.x0))) if keep_path else None

    def step(numbers: Array, t: int) -> Array:
        advance(
            update, query, numbers.copy(), layout, f, problem.f_star, problem.centre, t,
            kept, rows, step_sizes, path,
        )  # fmt: skip
        return np.append(kept, step_sizes[0])

    return step
