"""The deterministic driver. It hands out blocks of per-iterate numbers, so memory stays flat."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload, register_jitable

from gensmooth.core.arrays import Array
from gensmooth.core.problem import Problem
from gensmooth.engine.agreement import BothForms, needs_comparing
from gensmooth.engine.compiling import mentions
from gensmooth.engine.jit import INLINED, compiled, entry_point
from gensmooth.engine.rule import Method, coordinates, squared_norm
from gensmooth.engine.state import Layout, Oracle, named, prepare
from gensmooth.engine.user_code import located

# Each array of a block stays under 128 KiB, above which the allocator asks the kernel every time.
LONGEST_BLOCK = 16_000
SHARED_STEPS = 2**22
"""By then a loop with the function inlined saves about the time that it takes to compile."""
COMPARED_STEPS = 1024
"""A user's compiled rule is compared with Python over these first steps, and then in spots."""
_NUDGE = 1e-150
"""The last digit of a coordinate that is 0. Its square does not yet underflow."""
_LARGEST_FLOAT = float(np.finfo(float).max)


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
    _least: dict[tuple[str, float], float] = field(default_factory=dict)
    """Shared by the blocks of a run: the least value of each name up to each block's end."""

    def __getattr__(self, name: str) -> Array:
        if name not in self.columns:
            raise AttributeError(f"a block has no {name}; it has {', '.join(self.columns)}")
        return self.columns[name]

    @property
    def new(self) -> slice:
        """The iterates that no earlier block held."""
        return slice(0 if self.t[0] == 0 else 1, None)

    def head(self, count: int) -> "Block":
        return replace(self, columns={name: row[:count] for name, row in self.columns.items()})

    def first(self, fails: Callable[["Block"], bool]) -> int:
        """The index of the iterate with which the block, cut short after it, begins to fail."""
        return bisect_left(range(len(self.t) - 1), True, key=lambda k: fails(self.head(k + 1)))

    def least_so_far(self, name: str, values: Array) -> Array:
        """The running minimum over the whole run. Call it on every block, with the same name."""
        before = self._least.get((name, self.t[0]), np.inf)
        least = np.fmin(before, np.fmin.accumulate(values))
        self._least[name, self.t[-1]] = least[-1]
        return least

    def fault(self) -> tuple[Stop, int] | None:
        """What first goes wrong in this block, if anything does, and the index of that iterate."""
        if self.sound:
            return None
        taken = self.step_size[:-1]
        lost = ~(np.isfinite(self.gap) & np.isfinite(self.grad_norm))
        invalid = np.append(~((taken >= 0) & (taken < np.inf)) | np.isnan(self.distance[1:]), False)
        if not np.any(lost | invalid):
            return None
        first = int(np.argmax(lost | invalid))
        return Stop.NOT_FINITE if lost[first] else Stop.INVALID_STEP, first


def drive(
    method: Method,
    problem: Problem,
    steps: float = math.inf,
    keep_path: bool = False,
    uncompiled: int = 0,
    restless: bool = False,
) -> Iterator[Block]:
    """Blocks start short, so that a short run costs little.

    Those that start within the first `uncompiled` steps run as plain Python, so a run that ends
    there waits for no compiler. Then comes a loop that serves every function of this dimension, and
    after `SHARED_STEPS` one for this function alone.

    If `restless`, an iterate whose gradient has rounded to 0 moves on by its last digit after each
    block. Otherwise it would stay there under a step size that drives an exact run away.
    """
    method = as_meant(method, problem, steps, keep_path)
    is_compared = needs_comparing(method, problem)
    forms = BothForms(method, problem, fill_block, keep_path) if is_compared else None
    shared = 0 if getattr(problem.objective, "has_its_loops", False) else SHARED_STEPS
    first = replace(method, compiles=False) if uncompiled else method
    is_compiled, update, query, numbers, layout, f = prepare(first, problem, shared > 0)
    advance, names = entry_point(fill_block, is_compiled), row_names(method)
    least: dict[tuple[str, float], float] = {}
    state, f_star, centre = named(numbers, layout), problem.f_star, problem.centre
    kept, tiny = state._kept, np.finfo(float).tiny
    start, length = 0, 1
    while start < steps:
        if 0 < uncompiled <= start or 0 < shared <= start:
            if start >= shared:
                shared = 0
            going_on = replace(method, start=None)
            is_compiled, update, query, _, _, f = prepare(going_on, problem, shared > 0)
            advance, uncompiled = entry_point(fill_block, is_compiled), 0
        length = int(min(length, steps - start))
        # A coordinate that decays to 0 sticks below 1e-308, where arithmetic is many times slower.
        numbers[np.abs(numbers) < tiny] = 0.0
        rows, step_sizes = np.empty((len(names), length + 1)), np.empty(length + 1)
        path = np.empty((length + 1, len(problem.x0))) if keep_path else None
        before = numbers.copy() if forms else numbers
        with errors_of(method, problem, is_compiled):
            sound = advance(
                update, query, numbers.copy(), layout, f, f_star, centre, start,
                kept, rows, step_sizes, path,
            )  # fmt: skip
        t = np.arange(start, start + length + 1, dtype=float)
        if forms and not _spot_check(forms, before, numbers, t, sound):
            # The block is made again, and the run goes on, as plain Python.
            method, forms, numbers[:] = replace(method, compiles=False), None, before
            is_compiled, update, query, _, _, f = prepare(replace(method, start=None), problem)
            advance = entry_point(fill_block, is_compiled)
            continue
        columns = {"t": t, **dict(zip(names, rows, strict=True)), "step_size": step_sizes}
        yield Block(columns, state.x.copy(), path, sound, least)
        if restless and columns["grad_norm"][-1] < _NUDGE:
            state.x = np.where(abs(state.x) < _NUDGE, _NUDGE, np.nextafter(state.x, 2 * state.x))
        start, length = start + length, min(2 * length, LONGEST_BLOCK)


def as_meant(method: Method, problem: Problem, steps: float, keep_path: bool = False) -> Method:
    """The method, set to run as plain Python if compiling changes a user's rule's first steps."""
    if not needs_comparing(method, problem):
        return method
    forms = BothForms(method, problem, fill_block, keep_path)
    agree = forms.agree(forms.first_state, 0, int(min(steps, COMPARED_STEPS)))
    return replace(method, compiles=agree)


def _spot_check(forms: BothForms, before: Array, after: Array, t: Array, sound: bool) -> bool:
    """Compare a block's last steps, or all of them if something has gone wrong in it."""
    start, end = int(t[0]), int(t[-1])
    if not sound:
        return forms.agree(before, start, end - start)
    count = 1 if end - start == LONGEST_BLOCK else min(8, end - start)
    return forms.agree(after, end - count, count)


def row_names(method: Method) -> list[str]:
    """Of the `rows` that `fill_block` writes."""
    return ["gap", "grad_norm", "distance", "grad_sq_sum", *method.recorded]


@contextmanager
def errors_of(method: Method, problem: Problem, is_compiled: bool) -> Iterator[None]:
    """Compiled code leaves no trace of where it failed, and plain Python says it more clearly."""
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


class Calls(NamedTuple):
    gradient: int
    function: int


def calls_made(method: Method, row: Mapping[str, float]) -> Calls:
    """Up to the iterate of which `row` has the columns.

    Each step takes one gradient, and one value if the rule reads the gap. A rule that asks for
    more counts them in its recorded numbers `gradient_calls` and `function_calls`.
    """
    steps = int(row["t"])
    return Calls(
        steps + int(row.get("gradient_calls", 0)),
        steps * mentions(method.update, "gap") + int(row.get("function_calls", 0)),
    )
