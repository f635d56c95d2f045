"""How the loops are compiled: IEEE arithmetic (x/0 is inf, not an exception), and no fastmath."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit, typeof, types
from numba.core import cgutils
from numba.extending import intrinsic, overload
from numba.np.numpy_support import carray

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    return cast(Function, njit(error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """For what is called inside a loop, which a real call would keep from vectorising."""
    return cast(Function, njit(error_model="numpy", forceinline=True)(function))


INLINED: Any = {"error_model": "numpy", "forceinline": True}
"""The same, as the options of numba's `overload`."""


def entry_point(loop: Any, is_compiled: bool) -> Callable[..., Any]:
    """A `compiled` loop as plain Python, or else for many calls with arguments of the same types.

    numba would work those types out at every call, which takes as long as thousands of steps.
    """
    compiled_once: list[Callable[..., Any]] = []

    def call(*arguments: Any) -> Any:
        if not compiled_once:
            compiled_once.append(loop.compile(tuple(map(typeof, arguments))))
        return compiled_once[0](*arguments)

    return call if is_compiled else loop.py_func


def scratch(size: tuple[int, ...]) -> Any:
    """An empty vector as long as this tuple. It goes on the stack, and so into registers."""
    raise NotImplementedError("only compiled code has a stack")


@overload(scratch, inline="always")
def _scratch(size: Any) -> Any:
    count = size.count

    def on_stack(size: Any) -> Any:
        return carray(_stack_doubles(size), count)  # type: ignore[call-arg]

    return on_stack


@intrinsic
def _stack_doubles(_: Any, size: Any) -> Any:
    def generate(context: Any, builder: Any, *_: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_value_type(types.float64), size=size.count)

    return types.CPointer(types.float64)(size), generate
