"""Run a user's rule as plain Python, with Python's meaning of an assignment.

The driver keeps all vectors in one array, so there `s.x = new` overwrites the old x. After
`s.x, s.before = new, s.x`, both would be the new x, and heavy ball would silently run as GD. So a
user's rule works on vectors of its own, which are written back when it returns.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np

from gensmooth.core.arrays import Array
from gensmooth.engine.cache import is_ours
from gensmooth.engine.rule import Oracle, State, by_index

LONGEST_LOOP = 1000
"""Past this many variables of callables, `coordinates` is one slice, and NumPy does the loop."""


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
    """A user's rule, with Python's meaning. Ours, which never read an old vector, stay as they are.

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
