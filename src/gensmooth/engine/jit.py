"""Compile functions with numba, and keep their machine code in a cache on disk.

The arithmetic is IEEE's (x/0 is inf, not an exception), with no fastmath.

numba's own cache never hits for a function that takes another as an argument, and misses an edit of
one that it calls. A file of ours is named by a digest of all the code and values that the function
reaches, our numerical source, the libraries' versions and the processor, so none is ever stale. It
starts with a digest of its content, so one that was cut short, or written by two jobs at once, is
compiled again.
"""

import hashlib
import os
import sys
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from functools import cache, update_wrapper
from pathlib import Path
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType, NoneType
from typing import Any, cast

import numpy as np

from gensmooth.core.discovery import PACKAGE
from gensmooth.engine.numba_internals import (
    ALLOCATES,
    INLINED,
    LOOP,
    Compilable,
    Function,
    MachineCode,
    call_address,
    compiler_identity,
    deserialised,
    serialised,
)

# NumPy's bits for C-contiguous, Fortran-contiguous, and aligned and writeable.
_C, _FORTRAN, _USABLE = 0x1, 0x2, 0x500
GENERATED = "<kernel>"
"""The file name of the source that we generate."""
_OUR_CODE = (str(PACKAGE), GENERATED, "<lambdifygenerated")
KNOWN_BY_NAME = ["core", "engine", "methods", "problems", "symbolic"]
"""The packages whose plain functions a fingerprint knows by name alone, as it cannot see their
compiled forms. So the cache has a digest of all their source, and every overload must lie in one.
A `Compiled` function is known by its code, and may lie anywhere."""
_LIBRARIES = ("builtins.", "math.", "numpy.", *(f"gensmooth.{name}." for name in KNOWN_BY_NAME))
_LITERALS = (NoneType, bool, int, float, str, bytes, np.generic, np.dtype)
MOST_FILES = 2000
"""The cache keeps the newest so many."""
_DIGEST_SIZE = hashlib.sha256().digest_size


class Compiled(Compilable):
    """A function that is compiled, or loaded from the cache, at its first call with new types."""

    def __init__(self, py_func: Any, **options: Any) -> None:
        super().__init__(py_func, **options)
        update_wrapper(self, py_func)
        self._versions: dict[Hashable, MachineCode] = {}

    def __call__(self, *arguments: Any) -> Any:
        """Run the machine code for the types of these arguments."""
        return self.version_for(*arguments).call(*arguments)

    def version_for(self, *arguments: Any) -> MachineCode:
        """Return the machine code for arguments of these types."""
        if (kinds := _kind(arguments)) not in self._versions:
            key = Fingerprint(self, kinds)
            code = load(key.digest) if key.lasts else None
            self._versions[kinds] = code or self.compile_for(arguments)
            if key.lasts and not code:
                store(key.digest, self._versions[kinds])
        return self._versions[kinds]


def _kind(value: Any) -> Any:
    """Return all that decides an argument's type, in less time than numba's `typeof` takes."""
    if isinstance(value, np.ndarray):
        # A single row is contiguous in both orders, and numba then takes it as C's.
        flags = value.flags.num
        return value.dtype, value.ndim, flags & _USABLE | (flags & _C or flags & _FORTRAN)
    if isinstance(value, tuple):
        return type(value), *map(_kind, value)
    return value if isinstance(value, Compiled | np.dtype) else type(value)


def compiled(function: Function) -> Function:
    """Compile a function that makes no arrays, such as a loop."""
    return cast(Function, Compiled(function, **LOOP))


def allocating(function: Function) -> Function:
    """Compile a function that makes arrays."""
    return cast(Function, Compiled(function, **ALLOCATES))


def inlined(function: Function) -> Function:
    """Compile a function that is called inside a loop, and makes no arrays."""
    return cast(Function, Compiled(function, **INLINED))


def entry_point(loop: Any, is_compiled: bool) -> Callable[..., Any]:
    """Return a `compiled` loop as plain Python, or for many calls with arguments of the same types.

    Working those types out at every call would take as long as a thousand steps.
    """
    machine_code: list[Callable[..., Any]] = []

    def call(*arguments: Any) -> Any:
        if not machine_code:
            machine_code.append(loop.version_for(*arguments).call)
        return machine_code[0](*arguments)

    return call if is_compiled else loop.py_func


def by_address(value: Any, gradient: Any, parameters: Any) -> tuple[Any, Any, Any]:
    """Return stand-ins for f's two kernels and its parameters, which call the kernels by address.

    One loop then serves every function. A loop that inlines its kernels is a few nanoseconds a step
    faster, but must be compiled for each. The stand-ins are valid while the compiled kernels are
    kept.
    """
    x = np.empty(1)
    of_value, of_gradient = value.version_for(x, parameters), gradient.version_for(x, parameters, x)
    stand_in = _gradient_and_value if of_gradient.returns else _gradient
    return _value, stand_in, (parameters, of_value.address, of_gradient.address)


@inlined
def _value(x: Any, p: Any) -> float:
    return call_address(p[1], (x, p[0]), 0.0)


@inlined
def _gradient(x: Any, p: Any, g: Any) -> None:
    call_address(p[2], (x, p[0], g), None)


@inlined
def _gradient_and_value(x: Any, p: Any, g: Any) -> float:
    return call_address(p[2], (x, p[0], g), 0.0)


class Fingerprint:
    """A digest of some values, and of all the code and outer values that their functions reach."""

    def __init__(self, *values: Any) -> None:
        self.lasts = True
        """Whether the digest means the same in another process. A user's Python can reach code that
        we cannot see, such as an overload, so it never does for that."""
        self._hash = hashlib.sha256()
        self._seen: dict[int, int] = {}
        self._add(values)
        self.digest = self._hash.hexdigest()

    def _write(self, *words: Any) -> None:
        self._hash.update(repr(words).encode())

    def _add(self, value: Any) -> None:
        if isinstance(value, _LITERALS):
            self._write(value)
        elif isinstance(value, np.ndarray):
            self._write(value.dtype, value.shape, value.strides)
            self._hash.update(value.tobytes())
        elif isinstance(value, tuple):
            self._write(type(value), len(value), getattr(value, "_fields", None))
            for item in value:
                self._add(item)
        elif hasattr(value, "jit_options"):
            self._write(value.jit_options)
            self._function(value.py_func)
        elif isinstance(value, CodeType):
            self._write(value.co_code, value.co_names, value.co_varnames, value.co_argcount)
            self._add(value.co_consts)
        elif _is_of_a_library(value):
            self._write(getattr(value, "__module__", None), value.__name__)
        else:
            self._write(value)
            self.lasts = False

    def _function(self, function: FunctionType) -> None:
        if id(function) in self._seen:
            return self._write("again", self._seen[id(function)])
        self._seen[id(function)] = len(self._seen)
        code = function.__code__
        if not is_ours(function):
            self._write(code.co_filename, code.co_firstlineno)
            self.lasts = False
        cells, outer = enclosed(function), mentioned(function)
        reached = [*cells, *(function.__defaults__ or ()), *outer.values()]
        attributes = tuple(_attributes(reached, names_in(code), seen=[]))
        return self._add((code, function.__defaults__, cells, tuple(outer.items()), attributes))


def _attributes(values: list[Any], names: list[str], seen: list[Any]) -> Iterator[tuple[str, Any]]:
    """Yield what code with these names may read from a user's modules, such as `cfg.ETA`."""
    for module in values:
        if isinstance(module, ModuleType) and not _is_of_a_library(module) and module not in seen:
            seen.append(module)
            read = {name: vars(module)[name] for name in names if name in vars(module)}
            yield from read.items()
            yield from _attributes(list(read.values()), names, seen)


def is_ours(function: Any) -> bool:
    """Return whether gensmooth, and not a user, wrote or generated this function."""
    return function.__code__.co_filename.startswith(_OUR_CODE)


def names_in(code: CodeType) -> list[str]:
    """Return the globals and attributes that code names, with those of its inner functions."""
    inner = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return [*code.co_names, *(name for part in inner for name in names_in(part))]


def mentioned(function: Any) -> dict[str, Any]:
    """Return the global variables that a function names, with their values."""
    scope = function.__globals__
    return {name: scope[name] for name in names_in(function.__code__) if name in scope}


def enclosed(function: Any) -> tuple[Any, ...]:
    """Return the values in a function's closure."""
    return tuple(cell.cell_contents for cell in function.__closure__ or ())


def _is_of_a_library(value: Any) -> bool:
    """Return whether a value is known by its name, given the versions and our source."""
    if isinstance(value, np.ufunc):
        return getattr(np, value.__name__, None) is value
    value = getattr(value, "__wrapped__", value)  # An intrinsic of ours.
    home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
    has_a_name = isinstance(value, ModuleType | type | BuiltinFunctionType | FunctionType)
    return (
        has_a_name and f"{home}.".startswith(_LIBRARIES) and not getattr(value, "__closure__", None)
    )


def _folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gensmooth"


def _source_digest() -> str:
    files = sorted(file for name in KNOWN_BY_NAME for file in (PACKAGE / name).rglob("*.py"))
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()


_SOURCE_AS_IMPORTED = _source_digest()


@cache
def _environment() -> str:
    """Describe all that decides a function's machine code, beside its fingerprint."""
    return repr((_SOURCE_AS_IMPORTED, sys.version, np.__version__, compiler_identity()))


def _file(key: str) -> Path:
    return _folder() / hashlib.sha256((_environment() + key).encode()).hexdigest()


def store(key: str, code: MachineCode) -> None:
    """Write code to the cache if that can be done, and delete the oldest files to make room."""
    with suppress(Exception):
        if _source_digest() != _SOURCE_AS_IMPORTED or not (content := serialised(code)):
            return
        _folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        _file(key).write_bytes(hashlib.sha256(content).digest() + content)
        newest_first = sorted(_folder().iterdir(), key=lambda file: -file.stat().st_mtime)
        for file in newest_first[MOST_FILES:]:
            file.unlink()


def load(key: str) -> MachineCode | None:
    """Return the code in the cache, or None if it is missing, spoilt or cannot be loaded."""
    with suppress(Exception):
        stored = _file(key).read_bytes()
        digest, content = stored[:_DIGEST_SIZE], stored[_DIGEST_SIZE:]
        if hashlib.sha256(content).digest() == digest:
            return deserialised(content)
    return None
