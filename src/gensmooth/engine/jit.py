"""How the loops are compiled: IEEE arithmetic (x/0 is inf, not an exception), and no fastmath."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import cached_property, update_wrapper
from typing import Any, TypeVar, cast

import numpy as np
from numba import config, njit, typeof, types
from numba.core import cgutils
from numba.extending import intrinsic

from gensmooth.engine import cache
from gensmooth.engine.cache import Fingerprint

Function = TypeVar("Function", bound=Callable[..., Any])
INLINED: Any = {"error_model": "numpy", "forceinline": True, "_nrt": False}
"""numba's options for what is called inside a loop, which a real call would keep scalar."""
ALLOCATES: Any = {"_nrt": True}
"""For code that makes arrays. Only that has numba count references to them, as each count is an
atomic instruction, and in a short step those take longer than the arithmetic."""

# NumPy's bits for C-contiguous, Fortran-contiguous, and aligned and writeable.
_C, _FORTRAN, _USABLE = 0x1, 0x2, 0x500


class Compiled:
    """Like numba's own dispatcher, but a call from Python looks in the cache on disk first.

    numba's cache never hits for a function that takes another as an argument, and misses an edit
    of one that it calls.
    """

    def __init__(self, py_func: Any, **options: Any) -> None:
        update_wrapper(self, py_func)
        self.py_func = py_func
        self.jit_options: Any = {"error_model": "numpy", "no_cfunc_wrapper": True, **options}
        self._versions: dict[Hashable, cache.Code] = {}

    def __call__(self, *arguments: Any) -> Any:
        return self.version_for(*arguments).call(*arguments)

    def version_for(self, *arguments: Any) -> cache.Code:
        if (kinds := _kind(arguments)) not in self._versions:
            self._versions[kinds] = self._load_or_compile(arguments)
        return self._versions[kinds]

    def _load_or_compile(self, arguments: tuple[Any, ...]) -> cache.Code:
        key = Fingerprint(self, _kind(arguments))
        if key.lasts and (stored := cache.load(key.digest)):
            return stored
        with _compiler_on():
            dispatcher = njit(**self.jit_options)(self.py_func)
            dispatcher.compile(tuple(map(typeof, arguments)))
        [result] = dispatcher.overloads.values()
        if key.lasts:
            cache.store(key.digest, result)
        return cache.Code.of(result)

    @cached_property
    def _callee(self) -> Any:
        """For compiled callers. A wrapper for Python would double the time that it compiles in."""
        return njit(**self.jit_options | {"no_cpython_wrapper": True})(self.py_func)

    @property
    def _numba_type_(self) -> Any:
        return typeof(self._callee)


@contextmanager
def _compiler_on() -> Iterator[None]:
    """Compile even under NUMBA_DISABLE_JIT, since our kernels have no form in plain Python."""
    settings: Any = config
    before, settings.DISABLE_JIT = settings.DISABLE_JIT, False
    try:
        yield
    finally:
        settings.DISABLE_JIT = before


def _kind(value: Any) -> Any:
    """All that decides an argument's type for numba, whose own answer takes as long as a block."""
    if isinstance(value, np.ndarray):
        # A single row is contiguous in both orders, and numba then takes it as C's.
        flags = value.flags.num
        return value.dtype, value.ndim, flags & _USABLE | (flags & _C or flags & _FORTRAN)
    if isinstance(value, tuple):
        return type(value), *map(_kind, value)
    return value if isinstance(value, Compiled | np.dtype) else type(value)


def compiled(function: Function) -> Function:
    """Compile a loop. Other threads run meanwhile, so one of them can obey Ctrl-C."""
    return cast(Function, Compiled(function, _nrt=False, nogil=True))


def allocating(function: Function) -> Function:
    """Like `compiled`, for a function that makes arrays."""
    return cast(Function, Compiled(function, **ALLOCATES))


def inlined(function: Function) -> Function:
    return cast(Function, Compiled(function, **INLINED))


def entry_point(loop: Any, is_compiled: bool) -> Callable[..., Any]:
    """A `compiled` loop as plain Python, or else for many calls with arguments of the same types.

    Working those types out at every call would take as long as a thousand steps.
    """
    found: list[Callable[..., Any]] = []

    def call(*arguments: Any) -> Any:
        if not found:
            found.append(loop.version_for(*arguments).call)
        return found[0](*arguments)

    return call if is_compiled else loop.py_func


@cast(Callable[[Any], Any], intrinsic(prefer_literal=True))
def whole_power(_: Any, base: Any, exponent: Any) -> Any:
    """x**n for a constant n ≥ 1, in compiled code. For `**` numba first compiles a general loop."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        square, product = arguments[0], context.get_constant(types.float64, 1.0)
        for digit in reversed(f"{exponent.literal_value:b}"):
            product = builder.fmul(product, square) if digit == "1" else product
            square = builder.fmul(square, square)
        return product

    return types.float64(types.float64, exponent), generate


@cast(Callable[[Any], Any], intrinsic)
def scratch(_: Any, size: Any) -> Any:
    """An empty vector as long as this tuple. It goes on the stack, and so into registers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = context.make_array(signature.return_type)(context, builder)
        data = cgutils.alloca_once(builder, context.get_value_type(types.float64), size=size.count)
        length, width = (context.get_constant(types.intp, n) for n in (size.count, 8))
        context.populate_array(
            vector, data=data, shape=[length], strides=[width], itemsize=width, meminfo=None
        )
        return vector._getvalue()

    return types.float64[::1](size), generate
