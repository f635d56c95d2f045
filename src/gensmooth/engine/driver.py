"""The deterministic driver, which runs a method and hands out its iterates in blocks.

A *block* holds a few numbers for each of some consecutive iterates, so every iterate can be checked
while memory stays flat. A *fault* is an overflow, a step out of the domain, or an invalid step.
"""

import math
import sys
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload, register_jitable

from gensmooth.core.arrays import Array
from gensmooth.core.problem import Problem
from gensmooth.engine.jit import compiled, entry_point
from gensmooth.engine.numba_internals import INLINED
from gensmooth.engine.rule import Method, Oracle, coordinates, mentions, squared_norm
from gensmooth.engine.state import Layout, first_state, named, prepare
from gensmooth.engine.user_code import is_a_users, located

# Each array of a block stays under 128 KiB, above which the allocator asks the kernel every time.
LONGEST_BLOCK = 16_000
_COUNTING = np.arange(LONGEST_BLOCK + 1.0)
SHARED_STEPS = 2**22
"""By then a loop with the function inlined saves about the time that it takes to compile."""
COMPARED_STEPS = 1024
"""A user's compiled rule is compared with Python over these first steps, and then in spots."""
_RESTING_STEPS = 64
"""After these, a comparison ends where the iterate no longer moves. A line search is slow there."""
_NUDGE = 1e-150
"""The last digit of a coordinate that is 0. Its square does not yet underflow."""
_LARGEST_FLOAT = float(np.finfo(float).max)
Least = dict[tuple[str, float], float]
"""Shared by the blocks of a run: the least value of each name up to each block's last t."""


class Stop(StrEnum):
    """Why a run ended."""

    REACHED = "reached"
    BUDGET = "budget"
    ROUNDING = "rounding level"
    NOT_FINITE = "not finite"
    """f or its gradient overflows, or the iterate is outside the domain."""
    INVALID_STEP = "invalid step"
    """The rule gives a step size that is negative or not finite, or an iterate that is NaN."""
    TRAPPED = "trapped"
    """The iterate is in a set that the method is known never to leave."""


@dataclass(frozen=True)
class Block:
    """Consecutive iterates. The first repeats the last of the block before.

    Each column is an attribute, with one entry for each iterate:

    t            the number of steps taken
    gap          f(x_t) − f*
    grad_norm    ‖∇f‖, at x_t or at the method's query point
    distance     ‖x_t − x*‖, or that of the vector which the method names
    grad_sq_sum  Σ_{s<t} ‖∇f‖²
    step_size    of the step from x_t. The last entry is not yet known, and is NaN

    The numbers that the method records are columns too.
    """

    columns: dict[str, Array]
    x: Array
    """The last iterate that the driver worked out."""
    path: Array | None = None
    """Every iterate, one per row, if they were asked for."""
    sound: bool = False
    """Whether the driver saw nothing go wrong, which spares the search for a fault."""
    _least: Least = field(default_factory=dict)

    def __getattr__(self, name: str) -> Array:
        if name not in self.columns:
            raise AttributeError(f"a block has no {name}; it has {', '.join(self.columns)}")
        return self.columns[name]

    @property
    def new(self) -> slice:
        """The slice of the iterates that no earlier block held."""
        return slice(0 if self.t[0] == 0 else 1, None)

    def head(self, count: int) -> "Block":
        """Return the block cut down to its first `count` iterates."""
        return replace(self, columns={name: row[:count] for name, row in self.columns.items()})

    def first(self, fails: Callable[["Block"], bool]) -> int:
        """Return the index of the iterate with which the block, cut after it, begins to fail."""
        return bisect_left(range(len(self.t) - 1), True, key=lambda k: fails(self.head(k + 1)))

    def least_so_far(self, name: str, values: Array) -> Array:
        """Return the running minimum over the whole run. Call it on every block, with one name."""
        before = self._least.get((name, self.t[0]), np.inf)
        least = np.fmin(before, np.fmin.accumulate(values))
        self._least[name, self.t[-1]] = least[-1]
        return least

    def fault(self) -> tuple[Stop, int] | None:
        """Return what first goes wrong in this block, if anything, and that iterate's index."""
        if self.sound:
            return None
        taken = self.step_size[:-1]
        lost = ~(np.isfinite(self.gap) & np.isfinite(self.grad_norm))
        invalid = np.append(~((taken >= 0) & (taken < np.inf)) | np.isnan(self.distance[1:]), False)
        if not np.any(lost | invalid):
            return None
        first = int(np.argmax(lost | invalid))
        return Stop.NOT_FINITE if lost[first] else Stop.INVALID_STEP, first

    def up_to_fault(self) -> tuple["Block", Stop | None]:
        """Return the block up to the iterate at which something goes wrong, and what does."""
        stop, end = self.fault() or (None, 0)
        return (self.head(end + 1) if stop else self), stop


def drive(
    method: Method,
    problem: Problem,
    steps: float = math.inf,
    keep_path: bool = False,
    uncompiled: int = 0,
    restless: bool = False,
    compared: bool = False,
) -> Iterator[Block]:
    """Run a method, and yield its iterates in blocks that double in length.

    Blocks that start within the first `uncompiled` steps run as plain Python, so a run that ends
    there waits for no compiler. Then comes a loop that serves every function of this dimension, and
    after `SHARED_STEPS` one for this function alone.

    If `restless`, an iterate whose gradient has rounded to 0 moves on by its last digit after each
    block. Otherwise it would stay there under a step size that drives an exact run away.

    `compared` says that the method has been through `as_meant` already.
    """
    method = method if compared else as_meant(method, problem, steps, keep_path)
    forms = _BothForms(method, problem, keep_path) if needs_comparing(method, problem) else None
    shared_steps = 0 if getattr(problem.objective, "has_its_loops", False) else SHARED_STEPS
    stepper_for = cache(partial(Stepper, method, problem, keep_path))
    numbers, layout = first_state(method, problem)
    x, tiny = named(numbers, layout).x, np.finfo(float).tiny
    least: Least = {}
    start, length = 0, 1
    while start < steps:
        stepper = stepper_for(compiles=start >= uncompiled, shared=start < shared_steps)
        length = int(min(length, steps - start))
        # A coordinate that decays to 0 sticks below 1e-308, where arithmetic is many times slower.
        numbers[np.abs(numbers) < tiny] = 0.0
        before = numbers.copy() if forms else numbers
        with errors_of(method, problem, stepper.prepared.compiled):
            block = stepper.advance(numbers, start, length, least)
        if forms and not forms.agree_on_block(block, before, numbers):
            # The block is made again, and the run goes on, as plain Python.
            forms, numbers[:], uncompiled = None, before, sys.maxsize
            continue
        yield block
        if restless and block.grad_norm[-1] < _NUDGE:
            x[:] = np.where(abs(x) < _NUDGE, _NUDGE, np.nextafter(x, 2 * x))
        start, length = start + length, min(2 * length, LONGEST_BLOCK)


class Stepper:
    """A method on a problem, with the loop that takes its steps from any state."""

    def __init__(
        self,
        method: Method,
        problem: Problem,
        keep_path: bool = False,
        compiles: bool = True,
        shared: bool = False,
    ) -> None:
        going_on = replace(method, start=None, compiles=method.compiles and compiles)
        self.prepared = prepare(going_on, problem, shared)
        self.fill = entry_point(fill_block, self.prepared.compiled)
        self._problem, self._names, self._keep_path = problem, row_names(method), keep_path

    def advance(self, numbers: Array, start: int, steps: int, least: Least | None = None) -> Block:
        """Move the state `numbers` on, and return the block. Those of one run share `least`."""
        _, update, query, _, layout, f = self.prepared
        problem, kept = self._problem, numbers[-layout["_kept"].shape[0] :]
        rows, step_sizes = np.empty((len(self._names), steps + 1)), np.empty(steps + 1)
        path = np.empty((steps + 1, len(problem.x0))) if self._keep_path else None
        sound = self.fill(
            update, query, numbers.copy(), layout, f, problem.f_star, problem.centre, start,
            kept, rows, step_sizes, path,
        )  # fmt: skip
        t = start + _COUNTING[: steps + 1]
        columns = {"t": t, **dict(zip(self._names, rows, strict=True)), "step_size": step_sizes}
        x = numbers[-len(problem.x0) :].copy()
        return Block(columns, x, path, sound, {} if least is None else least)


def row_names(method: Method) -> list[str]:
    """Return the names of the `rows` that `fill_block` writes."""
    return ["gap", "grad_norm", "distance", "grad_sq_sum", *method.recorded]


@contextmanager
def errors_of(method: Method, problem: Problem, is_compiled: bool) -> Iterator[None]:
    """Report an error of the method at its line, and silence NumPy's warnings.

    Compiled code leaves no trace of where it failed, so a step is taken again as plain Python.
    """
    with np.errstate(all="ignore"), located(method.update.__code__, even_outside=is_compiled):
        try:
            yield
        except Exception:
            if is_compiled:
                next(drive(replace(method, compiles=False), problem, 1))
            raise


@compiled
def fill_block(
    update: Any,
    query: Any,
    numbers: Array,
    layout: Layout,
    f: Oracle,
    f_star: float,
    x_star: Array,
    start: int,
    kept: Array,
    rows: Array,
    step_sizes: Array,
    path: Array | None,
) -> bool:
    """Take steps from the state `numbers`, and return whether nothing went wrong.

    It fills `rows`, `step_sizes` and `path` with an entry for each iterate, and `kept` with the
    part of the state from which the next block starts.
    """
    s, last, sound, total = named(numbers, layout), rows.shape[1] - 1, True, 0.0
    for k in range(last + 1):
        if k == last:
            # The next block visits this iterate again, from the same state.
            for i in coordinates(s._kept):
                kept[i] = s._kept[i]
        s.t, s.distance = start + k, _distance(s._followed, x_star)
        if query is not None:
            for i in coordinates(s.x):
                s.y[i], s.g[i] = s.x[i], math.nan
            s.u = s.gap = math.nan
            query(s, f)
        value = f.gradient_kernel(s.y, f.parameters, s.g)
        grad_sq = squared_norm(s.g)
        s.u = math.sqrt(grad_sq)
        # After the gradient, which the next step waits for. The other order is a tenth slower.
        if query is not None or value is None:
            value = f.value_kernel(s.x, f.parameters)
        s.gap = value - f_star
        for j in coordinates(s._row):
            rows[j, k] = s._row[j]
        if path is not None:
            for i in coordinates(s.x):
                path[k, i] = s.x[i]
        total += s.gap + grad_sq
        if k < last:
            step_sizes[k] = step = update(s, f)
            sound &= is_valid(step)
            s.grad_sq_sum += grad_sq
    step_sizes[last] = math.nan
    return sound and math.isfinite(total)


@register_jitable(**INLINED)
def is_valid(step: float) -> bool:
    """Return whether a step size is finite and not negative."""
    # The compiler would turn `< inf` into integer tests, which are slow in a vector loop.
    return (step >= 0) & (step <= _LARGEST_FLOAT)


def _distance(a: Array, b: Array) -> float:
    return math.sqrt(squared_norm(a - b))


@overload(_distance, jit_options=INLINED)
def _compiled_distance(a: Any, b: Any) -> Any:
    def in_order(a: Any, b: Any) -> Any:
        total = 0.0
        for i in coordinates(a):
            total += (a[i] - b[i]) * (a[i] - b[i])
        return math.sqrt(total)

    return in_order


def needs_comparing(method: Method, problem: Problem) -> bool:
    """Return whether a user's rule would run compiled on this problem."""
    return method.compiles and problem.objective.compiles and is_a_users(method)


def as_meant(method: Method, problem: Problem, steps: float, keep_path: bool = False) -> Method:
    """Return the method, set to run as plain Python if compiling changes a user's first steps."""
    if not needs_comparing(method, problem):
        return method
    numbers, _ = first_state(method, problem)
    forms = _BothForms(method, problem, keep_path)
    return replace(method, compiles=forms.agree(numbers, 0, int(min(steps, COMPARED_STEPS))))


class _BothForms:
    """A user's method on a problem, compiled and as plain Python.

    Compiled, 2**-k is 0, integers wrap, and an assignment overwrites the old vector. Both forms
    take each step from the same state, so that a chaotic run does not part them by rounding.
    """

    def __init__(self, method: Method, problem: Problem, keep_path: bool) -> None:
        self._python = Stepper(method, problem, keep_path, compiles=False)
        self._compiled = Stepper(method, problem, keep_path)

    def agree_on_block(self, block: Block, before: Array, after: Array) -> bool:
        """Compare a few steps at a block's end, or all its steps if something has gone wrong."""
        start, steps = int(block.t[0]), len(block.t) - 1
        if not block.sound:
            return self.agree(before, start, steps)
        count = 1 if steps == LONGEST_BLOCK else min(8, steps)
        return self.agree(after, start + steps - count, count)

    @np.errstate(all="ignore")
    def agree(self, state: Array, start: int, steps: int) -> bool:
        """Return whether both forms step alike from this state. Errors are left to the run."""
        numbers = state.copy()
        s = named(numbers, self._python.prepared.layout)

        def step(stepper: Stepper, t: int) -> Array:
            after = numbers.copy()
            block = stepper.advance(after, t, 1)
            return np.append(after[-len(s._kept) :], block.step_size[0])

        for t in range(start, start + steps):
            try:
                meant = step(self._python, t)
            except ArithmeticError:
                break  # Python stops at 1/0 or an overflow, where a rule may go on with ∞.
            except Exception:
                meant = np.full(len(s._kept) + 1, np.nan)
            try:
                as_compiled = step(self._compiled, t)
            except Exception:
                break
            if not np.isfinite(meant).all() and not np.isfinite(as_compiled).all():
                break
            size = np.abs(meant) + np.abs(np.append(s._kept, 0.0))
            if not np.all(np.abs(as_compiled - meant) <= 1e-9 * size + 1e-290):
                return False
            x, s._kept = s.x.copy(), meant[:-1]
            if t >= start + _RESTING_STEPS and np.allclose(s.x, x, rtol=1e-12, atol=0):
                break
        return True


class Calls(NamedTuple):
    """The numbers of gradients and of values of f that a run has asked for."""

    gradient: int
    function: int


def calls_made(method: Method, row: Mapping[str, float]) -> Calls:
    """Count the calls up to the iterate of which `row` has the columns.

    Each step takes one gradient, and one value if the rule reads the gap. A rule that asks for
    more counts them in its recorded numbers `gradient_calls` and `function_calls`.
    """
    steps = int(row["t"])
    return Calls(
        steps + int(row.get("gradient_calls", 0)),
        steps * mentions(method.update, "gap") + int(row.get("function_calls", 0)),
    )
