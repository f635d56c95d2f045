"""Kernels that compiled code calls by their address, so that one loop serves every function.

A loop that inlines its kernels is a few nanoseconds a step faster, but must be compiled for each
function, and compiles the kernels again each time.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from gensmooth.engine.jit import inlined


def by_address(value: Any, gradient: Any, parameters: Any) -> tuple[Any, Any, Any]:
    """Stand-ins for these three. They are valid while the compiled kernels are kept."""
    x = np.empty(1)
    of_value, of_gradient = value.version_for(x, parameters), gradient.version_for(x, parameters, x)
    stand_in = _gradient_and_value if of_gradient.returns else _gradient
    return _value, stand_in, (parameters, of_value.address, of_gradient.address)


@inlined
def _value(x: Any, p: Any) -> float:
    return _call(p[1], (x, p[0]), 0.0)


@inlined
def _gradient(x: Any, p: Any, g: Any) -> None:
    _call(p[2], (x, p[0], g), None)


@inlined
def _gradient_and_value(x: Any, p: Any, g: Any) -> float:
    return _call(p[2], (x, p[0], g), 0.0)


@cast(Callable[[Any], Any], intrinsic)
def _call(_: Any, address: Any, arguments: Any, like: Any) -> Any:
    """Its result has the type of `like`."""
    kinds = list(arguments)
    if any(x.layout != "C" or x.dtype != types.float64 for x in kinds[::2]):
        return None

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        convention = context.call_conv
        kernel = builder.inttoptr(values[0], convention.get_function_type(like, kinds).as_pointer())
        given = cgutils.unpack_tuple(builder, values[1])
        status, result = convention.call_function(builder, kernel, like, kinds, given)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result

    return like(address, arguments, like), generate
