"""Run a user's code: with Python's meaning of an assignment, and errors that give the line.

The driver keeps all vectors in one array, so there `s.x = new` overwrites the old x. After `s.x,
s.before = new, s.x`, both would be the new x, and heavy ball would silently run as GD. So as plain
Python a user's rule works on vectors of its own, which are written back when it returns.
"""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from numbers import Real
from types import CodeType
from typing import Any

import numpy as np

from gensmooth.core.arrays import Array
from gensmooth.core.errors import InputError
from gensmooth.engine.jit import is_ours
from gensmooth.engine.numba_internals import COMPILER_ERRORS, compiler_message
from gensmooth.engine.rule import Method, Oracle, State, by_index

LONGEST_LOOP = 1000
"""Past this many variables of callables, `coordinates` is one slice, and NumPy does the loop."""


class CodeError(InputError):
    """An error in the code of a theorem or a rule. Its message starts with the file and line."""


@contextmanager
def located(code: CodeType, even_outside: bool = True) -> Iterator[None]:
    """Turn an error into a `CodeError`, at the last line of that code's file that it passed.

    If it passed through none, it is put where the code begins, or, without `even_outside`, it goes
    on as it is.
    """
    try:
        yield
    except CodeError:
        raise
    except (Exception, SystemExit) as error:
        file, frames = code.co_filename, traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == file]
        if not (lines or even_outside):
            raise
        kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
        message = f"{kind}{error}"
        if isinstance(error, COMPILER_ERRORS):
            lines, message = compiler_message(error, file)
        line = lines[-1] if lines else code.co_firstlineno
        raise CodeError(f"{file}, line {line}: {message}") from error


def is_a_users(method: Method) -> bool:
    """Return whether a user wrote a rule of this method that runs at every step."""
    return not all(is_ours(rule) for rule in (method.update, method.query) if rule)


class _OwnVectors:
    """A state on which an assignment stores a copy, and leaves the old vector as it was."""

    def __init__(self, state: State) -> None:
        # By the identity of the driver's vector, since y is x for a method with no query point.
        vars(self).update(_state=state, _vectors={})

    def __getattr__(self, name: str) -> Any:
        stored = getattr(self._state, name)
        if not isinstance(stored, np.ndarray):
            return stored
        if id(stored) not in self._vectors:
            self._vectors[id(stored)] = stored, stored.copy()
        return self._vectors[id(stored)][1]

    def __setattr__(self, name: str, value: Any) -> None:
        stored = getattr(self._state, name, None)
        if not isinstance(stored, np.ndarray):
            setattr(self._state, name, value)
        elif value is not getattr(self, name):
            copy: Array = np.empty_like(stored)
            copy[:] = value
            self._vectors[id(stored)] = stored, copy

    def _write_back(self) -> None:
        for stored, own in self._vectors.values():
            stored[:] = own


def as_python(rule: Any, is_a_formula: bool = True) -> Callable[[State, Oracle], Any]:
    """Return a user's rule with Python's meaning. Ours never read an old vector, and stay as is.

    On a formula or a table, `coordinates` gives each index in turn, as it does when compiled.
    """
    if rule is None or is_ours(rule):
        return rule

    @wraps(rule)
    def run(s: State, f: Oracle) -> Any:
        own = _OwnVectors(s)
        token = by_index.set(is_a_formula or len(s.x) <= LONGEST_LOOP)
        try:
            result = rule(own, f)
        finally:
            by_index.reset(token)
        own._write_back()
        return result

    return run


def update_as_python(update: Any, is_a_formula: bool) -> Any:
    """Return an update rule `as_python`, with a check that it returns a step size."""
    plain = as_python(update, is_a_formula)

    def checked(s: State, f: Oracle) -> float:
        if not isinstance(step := plain(s, f), (float, Real)):
            with located(update.__code__):
                raise InputError(f"{update.__name__} must return the step size, one number")
        return float(step)

    return checked
