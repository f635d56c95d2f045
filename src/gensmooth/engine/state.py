"""The state that a rule works on, and the preparation of a method for a driver.

All of a method's state is one vector of floats, with named parts. Compiled code sees it as a NumPy
record, which it keeps in registers. Plain Python sees it as an object with the same attributes.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from gensmooth.core.arrays import Array
from gensmooth.core.problem import Problem
from gensmooth.core.smoothness import Ell
from gensmooth.engine.jit import by_address
from gensmooth.engine.numba_internals import compiles_to_record
from gensmooth.engine.rule import MEASURED, Method, Oracle, State, assigns, compiled_rule, mentions
from gensmooth.engine.user_code import as_python, is_a_users, located, update_as_python

Layout = np.dtype[np.void]
Names = tuple[str, ...]


class Prepared(NamedTuple):
    """A method at x₀ with its oracle, compiled if both it and the problem can be."""

    compiled: bool
    update: Any
    query: Any
    numbers: Array
    layout: Layout
    oracle: Oracle


def prepare(method: Method, problem: Problem, shared: bool = False) -> Prepared:
    """Make a method ready to run on a problem.

    With `shared`, our rules call f by its address. A user's do not, as they may pass f any kind of
    vector.
    """
    f, update, query = problem.objective, method.update, method.query
    numbers, layout = first_state(method, problem)
    oracle = oracle_of(problem)
    if not (f.compiles and method.compiles):
        update = update_as_python(update, f.compiles)
        query = as_python(query, f.compiles)
        return Prepared(False, update, query, numbers, layout, oracle)
    if shared and not is_a_users(method):
        oracle = Oracle(*by_address(f.value, f.gradient, problem.parameters), problem.ell)
    # Each ℓ is a type of its own to the compiler, so only a rule that reads it is given it.
    oracle = oracle._replace(ell=_compiled_ell(problem.ell) if reads(method, "ell") else None)
    update, query = compiled_rule(update), query and compiled_rule(query)
    return Prepared(True, update, query, numbers, layout, oracle)


def first_state(method: Method, problem: Problem, f: Oracle | None = None) -> tuple[Array, Layout]:
    """Return the state at x₀, as one vector, and the layout that names its parts.

    The vector has the type of x₀, so that a run can be made again in mpmath. The method's `start`
    asks `f`, which is by default the problem's own oracle.
    """
    layout = _layout(
        tuple(method.numbers), tuple(method.recorded), tuple(method.vectors),
        bool(method.query), method.distance_of, len(problem.x0), _changes_its_numbers(method),
    )  # fmt: skip
    numbers = np.zeros(layout.itemsize // 8, np.result_type(problem.x0, float))
    state = named(numbers, layout)
    state.x, state.gap = problem.x0, np.nan
    for name, value in method.numbers.items():
        setattr(state, name, value)
    if method.start:
        with located(method.start.__code__):
            as_python(method.start, problem.objective.compiles)(state, f or oracle_of(problem))
    return numbers, layout


def oracle_of(problem: Problem) -> Oracle:
    """Return what a rule in plain Python may ask of the problem."""
    f = problem.objective
    return Oracle(f.value, f.gradient, problem.parameters, problem.ell)


def reads(method: Method, name: str) -> bool:
    """Return whether any rule of the method uses this name, such as `ell`."""
    return any(
        rule and mentions(rule, name) for rule in (method.update, method.query, method.start)
    )


def _changes_its_numbers(method: Method) -> bool:
    """Return whether any rule may assign to one of the method's numbers. A user's always may."""
    rules, names = filter(None, (method.update, method.query, method.start)), (*method.numbers,)
    return bool(method.recorded) or any(assigns(rule, names) for rule in rules)


def _compiled_ell(ell: Ell) -> Callable[[float], float]:
    """Compile ℓ. A user's function is looked at anew, since what it reads may have changed."""
    return (
        compiled_rule(ell.function) if ell.function else _compiled_power(ell.L0, ell.Lrho, ell.rho)
    )


@cache
def _compiled_power(*constants: float) -> Callable[[float], float]:
    L0, Lrho, rho = map(float, constants)
    return compiled_rule(lambda u: L0 + Lrho * u**rho)


@cache
def _layout(
    numbers: Names,
    recorded: Names,
    kept: Names,
    has_query: bool,
    followed: str,
    dimension: int,
    numbers_change: bool,
) -> Layout:
    """Give each name its shape and place in the one vector, which ends with x.

    The drivers' own names, which start with an underscore, overlap the others.
    """
    unrecorded = [name for name in numbers if name not in recorded]
    # Each step works these out anew, so they are not carried to the next.
    passing = ["g", "y"] if has_query else ["g"]
    vectors = [*kept, "x"]
    parts: dict[str, tuple[tuple[int, ...], int]] = {}
    end = 0
    # With numbers ahead of vectors, the compiler sees which are parameters, and never stores those.
    for name in [*passing, "t", *MEASURED, *recorded, *unrecorded, *vectors]:
        is_vector = name in vectors + passing
        parts[name] = ((dimension,) if is_vector else (), end)
        end += dimension if is_vector else 1
    row, running_sum = parts[MEASURED[0]][1], parts["grad_sq_sum"][1]
    # Numbers that all seeds share are worked on once a step, and not once in each lane.
    carried = running_sum + 1 + (0 if numbers_change else len(numbers))
    parts |= {
        "y": parts.get("y", parts["x"]),
        "_followed": parts[followed],
        # What a seed carries from step to step, and, with the sum, a run from block to block.
        "_carried": ((end - carried,), carried),
        "_kept": ((end - running_sum,), running_sum),
        "_row": ((len(MEASURED) + len(recorded),), row),
    }
    fields = {name: ((float, shape), 8 * place) for name, (shape, place) in parts.items()}
    return np.dtype(fields, align=True)  # type: ignore[call-overload]


@compiles_to_record
def named(numbers: Array, layout: Layout) -> State:
    """Return the state with its parts as attributes. Compiled code gets a copy, on the stack."""
    return _plain_class(layout)(numbers)


@cache
def _plain_class(layout: Any) -> type:
    """Make the class of a state in plain Python.

    Each vector has a view of the one vector, made once: in a step that would take longest.
    """
    places = {
        name: slice(offset // 8, (offset + kind.itemsize) // 8)
        for name, (kind, offset) in layout.fields.items()
    }
    vectors = [(name, at) for name, at in places.items() if layout[name].shape != ()]

    def start(self: Any, numbers: Array) -> None:
        self._numbers, self._views = numbers, {name: numbers[at] for name, at in vectors}
        if places["y"] == places["x"]:
            self._views["y"] = self._views["x"]

    def attribute(name: str) -> property:
        is_vector = layout[name].shape != ()
        at = places[name] if is_vector else places[name].start

        def write(self: Any, new: Any) -> None:
            self._numbers[at] = new

        if is_vector:
            return property(lambda self: self._views[name], write)
        return property(lambda self: self._numbers[at], write)

    members = {"__slots__": ("_numbers", "_views"), "__init__": start}
    return type("State", (), members | {name: attribute(name) for name in places})
