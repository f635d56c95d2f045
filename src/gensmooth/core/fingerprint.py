"""A digest of compiled functions, and of all the code and the values that they reach."""

import hashlib
from collections.abc import Iterator
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType, NoneType
from typing import Any

import numpy as np

from gensmooth.core.discovery import PACKAGE

GENERATED = "<kernel>"
"""The file name of the source that we generate."""
_OUR_CODE = (str(PACKAGE), GENERATED, "<lambdifygenerated")
KNOWN_BY_NAME = ["core", "methods", "problems"]
"""The folders that hold the compiler's overloads. The cache has a digest of all their source."""
_LIBRARIES = ("builtins.", "math.", "numpy.", *(f"gensmooth.{name}." for name in KNOWN_BY_NAME))
_LITERALS = (NoneType, bool, int, float, str, bytes, np.generic, np.dtype)


class Fingerprint:
    """Compiled code keeps the outer values that it saw, so those count as its code does."""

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
        cells = tuple(cell.cell_contents for cell in function.__closure__ or ())
        outer = mentioned(function)
        reached = [*cells, *(function.__defaults__ or ()), *outer.values()]
        attributes = tuple(_attributes(reached, names_in(code), seen=[]))
        return self._add((code, function.__defaults__, cells, tuple(outer.items()), attributes))


def _attributes(values: list[Any], names: list[str], seen: list[Any]) -> Iterator[tuple[str, Any]]:
    """What code with these names may read from a user's modules, such as `cfg.ETA`."""
    for module in values:
        if isinstance(module, ModuleType) and not _is_of_a_library(module) and module not in seen:
            seen.append(module)
            read = {name: vars(module)[name] for name in names if name in vars(module)}
            yield from read.items()
            yield from _attributes(list(read.values()), names, seen)


def is_ours(function: Any) -> bool:
    return function.__code__.co_filename.startswith(_OUR_CODE)


def names_in(code: CodeType) -> list[str]:
    """Its globals and attributes, with those of its inner functions and comprehensions."""
    inner = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return [*code.co_names, *(name for part in inner for name in names_in(part))]


def mentioned(function: Any) -> dict[str, Any]:
    """The global variables that it names."""
    scope = function.__globals__
    return {name: scope[name] for name in names_in(function.__code__) if name in scope}


def _is_of_a_library(value: Any) -> bool:
    """Such a module, class or function is known by its name, given the versions and our source."""
    if isinstance(value, np.ufunc):
        return getattr(np, value.__name__, None) is value
    value = getattr(value, "__wrapped__", value)  # An intrinsic of ours.
    home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
    named = isinstance(value, ModuleType | type | BuiltinFunctionType | FunctionType)
    return named and f"{home}.".startswith(_LIBRARIES) and not getattr(value, "__closure__", None)
