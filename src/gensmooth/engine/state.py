"""What a rule works on, in the two forms that let it run compiled and as plain Python.

All of a method's state is one vector of floats, with named parts. Compiled code sees it as a NumPy
record, which it keeps in registers. Plain Python sees it as an object with the same attributes.
"""

from functools import cache, partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, lower_cast, overload_method, type_callable

from gensmooth.core.arrays import Array
from gensmooth.core.errors import InputError
from gensmooth.core.problem import Problem
from gensmooth.engine.assignments import as_python
from gensmooth.engine.cache import is_ours
from gensmooth.engine.compiling import compiled_ell, compiled_rule, mentions
from gensmooth.engine.jit import ALLOCATES, INLINED
from gensmooth.engine.numba_internals import by_address
from gensmooth.engine.rule import MEASURED, Method, State
from gensmooth.engine.user_code import located

Layout = np.dtype[np.void]
Names = tuple[str, ...]


class Oracle(NamedTuple):
    """What a rule may ask of the function, beyond the gradient that it is handed."""

    value_kernel: Any
    gradient_kernel: Any
    parameters: Array
    ell: Any

    def value(self, x: Array) -> float:
        return self.value_kernel(x, self.parameters)

    def gradient(self, x: Array) -> Array:
        g = np.empty_like(x)
        self.gradient_kernel(x, self.parameters, g)
        return g


_INLINED_METHOD: Any = {"strict": False, "jit_options": INLINED | ALLOCATES}
# Compiled code does not see the methods of a named tuple by itself.
_compiled_method: Any = partial(overload_method, types.NamedTuple, **_INLINED_METHOD)
_compiled_method("value")(lambda self, x: Oracle.value)
_compiled_method("gradient")(lambda self, x: Oracle.gradient)


class Prepared(NamedTuple):
    """A method at x₀, compiled if both it and the problem can be."""

    compiled: bool
    update: Any
    query: Any
    numbers: Array
    layout: Layout
    oracle: Oracle


def prepare(method: Method, problem: Problem, shared: bool = False) -> Prepared:
    """With `shared`, our rules call f by its address. A user's may pass it any kind of vector."""
    f, update, query = problem.objective, method.update, method.query
    numbers, layout = first_state(method, problem)
    oracle = Oracle(f.value, f.gradient, problem.parameters, problem.ell)
    if not (f.compiles and method.compiles):
        update = _returning_a_number(update, f.compiles)
        query = as_python(query, f.compiles)
        return Prepared(False, update, query, numbers, layout, oracle)
    if shared and not is_a_users(method):
        oracle = Oracle(*by_address(f.value, f.gradient, problem.parameters), problem.ell)
    # Each ℓ is a type of its own to the compiler, so only a rule that reads it is given it.
    oracle = oracle._replace(ell=compiled_ell(problem.ell) if reads_ell(method) else None)
    update, query = compiled_rule(update), query and compiled_rule(query)
    return Prepared(True, update, query, numbers, layout, oracle)


def first_state(method: Method, problem: Problem) -> tuple[Array, Layout]:
    """Its numbers have the type of x₀, so that a run can be made again in mpmath."""
    layout = _layout(
        tuple(method.numbers), tuple(method.recorded), tuple(method.vectors),
        bool(method.query), method.distance_of, len(problem.x0),
    )  # fmt: skip
    numbers = np.zeros(layout.itemsize // 8, np.result_type(problem.x0, float))
    state, f = named(numbers, layout), problem.objective
    state.x, state.gap = problem.x0, np.nan
    for name, value in method.numbers.items():
        setattr(state, name, value)
    if method.start:
        with located(method.start.__code__):
            oracle = Oracle(f.value, f.gradient, problem.parameters, problem.ell)
            as_python(method.start, f.compiles)(state, oracle)
    return numbers, layout


def is_a_users(method: Method) -> bool:
    """Whether a user wrote a rule that runs at every step."""
    return not all(is_ours(rule) for rule in (method.update, method.query) if rule)


def reads_ell(method: Method) -> bool:
    return any(
        rule and mentions(rule, "ell") for rule in (method.update, method.query, method.start)
    )


def _returning_a_number(update: Any, is_a_formula: bool) -> Any:
    plain = as_python(update, is_a_formula)

    def checked(s: State, f: Oracle) -> float:
        if not isinstance(step := plain(s, f), (float, Real)):
            with located(update.__code__):
                raise InputError(f"{update.__name__} must return the step size, one number")
        return float(step)

    return checked


@cache
def _layout(
    numbers: Names, recorded: Names, kept: Names, has_query: bool, followed: str, dimension: int
) -> Layout:
    """Each name's shape and place in the one vector. The drivers' own names overlap the others."""
    unrecorded = [name for name in numbers if name not in recorded]
    passing, vectors = ["g", *(["y"] if has_query else [])], [*kept, "x"]
    parts: dict[str, tuple[tuple[int, ...], int]] = {}
    end = 0
    # With numbers ahead of vectors, the compiler sees which are parameters, and never stores those.
    for name in [*passing, "t", *MEASURED, *recorded, *unrecorded, *vectors]:
        is_vector = name in vectors + passing
        parts[name] = ((dimension,) if is_vector else (), end)
        end += dimension if is_vector else 1
    row, running_sum = parts[MEASURED[0]][1], parts["grad_sq_sum"][1]
    parts |= {
        "y": parts.get("y", parts["x"]),
        "_followed": parts[followed],
        # What a seed carries from step to step, and, with the sum, a run from block to block.
        "_carried": ((end - running_sum - 1,), running_sum + 1),
        "_kept": ((end - running_sum,), running_sum),
        "_row": ((len(MEASURED) + len(recorded),), row),
    }
    fields = {name: ((float, shape), 8 * place) for name, (shape, place) in parts.items()}
    return np.dtype(fields, align=True)  # type: ignore[call-overload]


def named(numbers: Array, layout: Layout) -> State:
    """The state, with its parts as attributes. Compiled code gets a copy, on the stack."""
    return _plain_class(layout)(numbers)


@cache
def _plain_class(layout: Any) -> type:
    """Each part has a view of the one vector, made once: in a step that would take longest."""
    places = {
        name: slice(offset // 8, (offset + kind.itemsize) // 8)
        for name, (kind, offset) in layout.fields.items()
    }

    def start(self: Any, numbers: Array) -> None:
        self._numbers, self._views = numbers, {name: numbers[at] for name, at in places.items()}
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


@type_callable(named)
def _type_of_named(_: Any) -> Any:
    return lambda numbers, layout: layout.dtype


@lower_builtin(named, types.Array, types.DType)  # type: ignore[untyped-decorator]
def _copy_onto_stack(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    record, double = signature.return_type, context.get_value_type(types.float64)
    count = context.get_constant(types.intp, record.size // 8)
    numbers = context.make_array(signature.args[0])(context, builder, arguments[0])
    copy = cgutils.alloca_once(builder, double, size=count)
    cgutils.raw_memcpy(builder, copy, numbers.data, count, 8)
    return builder.bitcast(copy, context.get_value_type(record))


# numba's types allow these two conversions, but it has no code for them. `s.x = s.y - s.g` needs
# the first, and a variable that is now a part of the state and now a new vector needs the second.
@lower_cast(types.Array, types.NestedArray)  # type: ignore[untyped-decorator]
def _into_the_state(context: Any, builder: Any, source: Any, target: Any, vector: Any) -> Any:
    length = target.shape[0]

    def check(vector: Array) -> None:
        if len(vector) != length:
            raise ValueError("a vector of the state must keep its length")
        if length > 1 and vector.strides[0] != 8:
            raise ValueError("a vector with gaps, such as v[::-1], needs .copy() to be assigned")

    context.compile_internal(builder, check, types.none(source), [vector])
    return vector


@lower_cast(types.NestedArray, types.Array)  # type: ignore[untyped-decorator]
def _out_of_the_state(context: Any, builder: Any, source: Any, target: Any, vector: Any) -> Any:
    return vector
