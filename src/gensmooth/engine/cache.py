"""Compiled functions on disk, each under a digest of all the code and values that it reaches.

Any error here, in the files or in numba's internals, only costs time. So those internals are
imported where the error is caught.

A file is named by a digest of the function, our numerical source, the libraries' versions and the
processor, so none is ever stale. It starts with a digest of its content, so one that was cut short,
or written by two jobs at once, is compiled again.
"""

import hashlib
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType, NoneType
from typing import Any, NamedTuple

import llvmlite.binding
import numba
import numpy as np

from gensmooth.core.discovery import PACKAGE

GENERATED = "<kernel>"
"""The file name of the source that we generate."""
_OUR_CODE = (str(PACKAGE), GENERATED, "<lambdifygenerated")
KNOWN_BY_NAME = ["core", "engine", "methods", "problems", "symbolic"]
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


MOST_FILES = 2000
_DIGEST_SIZE = hashlib.sha256().digest_size


class Code(NamedTuple):
    """A function, compiled for arguments of some types."""

    call: Callable[..., Any]
    address: int
    """For other compiled code to call it by."""
    returns: bool
    """Whether its result is anything but None."""

    @classmethod
    def of(cls, result: Any) -> "Code":
        """From numba's CompileResult."""
        address = result.library.get_pointer_to_function(result.fndesc.mangled_name)
        return cls(result.entry_point, address, result.signature.return_type != numba.none)


def folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gensmooth"


def _source_digest() -> str:
    files = sorted(file for name in KNOWN_BY_NAME for file in (PACKAGE / name).rglob("*.py"))
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()


_SOURCE_AS_IMPORTED = _source_digest()


@cache
def _environment() -> str:
    from numba.core import config
    from numba.core.registry import cpu_target

    versions = sys.version, np.__version__, numba.__version__, llvmlite.__version__
    settings = {name: value for name, value in vars(config).items() if name.isupper()}
    settings = {name: value for name, value in settings.items() if "NUM_THREADS" not in name}
    processor = cpu_target.target_context.codegen().magic_tuple()
    return repr((_SOURCE_AS_IMPORTED, versions, processor, sorted(settings.items())))


def _file(key: str) -> Path:
    return folder() / hashlib.sha256((_environment() + key).encode()).hexdigest()


def store(key: str, result: Any) -> None:
    """`result` is numba's CompileResult."""
    with suppress(Exception):
        # Those refer to objects of this process.
        if result.library.has_dynamic_globals or result.environment.consts:
            return
        if _source_digest() != _SOURCE_AS_IMPORTED:
            return
        _, _, (code, _) = result.library.serialize_using_object_code()
        about = result.fndesc
        names = [about.llvm_cpython_wrapper_name, about.mangled_name, about.env_name]
        content = json.dumps([*names, Code.of(result).returns]).encode() + b"\n" + code
        folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        _file(key).write_bytes(hashlib.sha256(content).digest() + content)
        newest_first = sorted(folder().iterdir(), key=lambda file: -file.stat().st_mtime)
        for file in newest_first[MOST_FILES:]:
            file.unlink()


def load(key: str) -> Code | None:
    with suppress(Exception):
        stored = _file(key).read_bytes()
        digest, content = stored[:_DIGEST_SIZE], stored[_DIGEST_SIZE:]
        if hashlib.sha256(content).digest() == digest:
            head, _, code = content.partition(b"\n")
            return _linked(code, *json.loads(head))
    return None


def _linked(code: bytes, wrapper: str, name: str, environment_name: str, returns: bool) -> Code:
    """In an engine of its own, since numba's names are unique only within a process."""
    from numba import _dynfunc  # type: ignore[attr-defined]
    from numba.core.codegen import JITCPUCodegen
    from numba.core.registry import cpu_target
    from numba.core.runtime.nrt import rtsys

    rtsys.initialize(cpu_target.target_context)
    codegen = JITCPUCodegen(wrapper)
    engine = codegen._engine._ee
    engine.add_object_file(llvmlite.binding.ObjectFileRef.from_data(code))
    engine.finalize_object()
    environment = _dynfunc.Environment({})
    codegen.set_env(environment_name, environment)
    address = engine.get_function_address(wrapper)
    call = _dynfunc.make_function(sys.modules[__name__], wrapper, "", address, environment, codegen)
    return Code(call, engine.get_function_address(name), returns)
