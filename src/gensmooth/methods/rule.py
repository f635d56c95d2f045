"""A method is its update rule: a few lines from the state and the gradient to the next state."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from numba import types
from numba.extending import overload

from gensmooth.core.arrays import Array
from gensmooth.core.jit import INLINED

State = Any
"""The `s` of a rule, whose attributes are listed under `Method`."""
Oracle = Any
"""The `f` of a rule, with `f.value(x)`, `f.gradient(x)` and `f.ell(u)`."""


@dataclass(frozen=True)
class Method:
    """An update rule, with its parameters and its state."""

    update: Callable[[State, Oracle], float]
    numbers: Mapping[str, float] = field(default_factory=dict)
    vectors: Sequence[str] = ()
    start: Callable[[State, Oracle], None] | None = None
    query: Callable[[State, Oracle], None] | None = None
    recorded: Sequence[str] = ()
    distance_of: str = "x"

    def with_numbers(self, **numbers: float) -> "Method":
        """The same rule with other parameters."""
        return replace(self, numbers={**self.numbers, **numbers})


def coordinates(vector: Array) -> Any:
    """What to loop over, so that one rule is fast both compiled and as plain Python.

    Compiled, it is each index of `vector` in turn, and the loop allocates nothing. As plain Python
    it is one slice of the whole vector, and NumPy does the loop.
    """
    return [slice(None)]


# Not numba's own inlining, after which it drops writes to a record's vectors as dead code.
@overload(coordinates, jit_options=INLINED)
def _coordinates(vector: Any) -> Any:
    # A part of the state has its length in its type, which lets the compiler unroll the loop.
    known = vector.shape[0] if isinstance(vector, types.NestedArray) else 0

    def each_index(vector: Any) -> Any:
        return range(known or len(vector))

    return each_index


def squared_norm(vector: Array) -> Any:
    return vector @ vector


@overload(squared_norm, jit_options=INLINED)
def _squared_norm(vector: Any) -> Any:
    def in_order(vector: Any) -> Any:
        total = 0.0
        for i in coordinates(vector):
            total += vector[i] ** 2
        return total

    return in_order
