"""Compiled functions on disk, one to a file.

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
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import llvmlite.binding
import numba
import numpy as np

from gensmooth.core.discovery import PACKAGE
from gensmooth.core.fingerprint import KNOWN_BY_NAME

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
