"""A rule is written as plain Python, and is compiled together with the helpers that it calls."""

from collections.abc import Callable, Hashable
from functools import cache
from types import CellType, FunctionType
from typing import Any

import numpy as np
from numba import njit

from gensmooth.core.jit import INLINED
from gensmooth.core.smoothness import Ell

_compiled: dict[Hashable, Any] = {}


def compiled_rule(rule: Any) -> Any:
    """Compiled code keeps the outer values that it saw, so other values make another copy."""
    if (key := _fingerprint(rule)) not in _compiled:
        scope = {name: _if_helper(value, rule) for name, value in _mentioned(rule).items()}
        cells = tuple(CellType(_if_helper(value, rule)) for value in _enclosed(rule))
        copy = FunctionType(rule.__code__, rule.__globals__ | scope, None, rule.__defaults__, cells)
        # A wrong index in a user's rule must be an error. In ours the compiler drops the test.
        _compiled[key] = njit(boundscheck=True, **INLINED)(copy)
    return _compiled[key]


@cache
def compiled_ell(ell: Ell) -> Callable[[float], float]:
    L0, Lrho, rho = float(ell.L0), float(ell.Lrho), float(ell.rho)
    return compiled_rule(ell.function or (lambda u: L0 + Lrho * u**rho))


def mentions(rule: Any, name: str) -> bool:
    """Whether the rule, or a helper of it, uses that name."""
    return name in rule.__code__.co_names or any(mentions(f, name) for f in _helpers(rule))


def _mentioned(rule: Any) -> dict[str, Any]:
    scope = rule.__globals__
    return {name: scope[name] for name in rule.__code__.co_names if name in scope}


def _enclosed(rule: Any) -> list[Any]:
    return [cell.cell_contents for cell in rule.__closure__ or ()]


def _helpers(rule: Any) -> list[Any]:
    """The plain functions that it calls from its own file or from its closure."""
    own = [f for f in _mentioned(rule).values() if getattr(f, "__globals__", 0) is rule.__globals__]
    return [f for f in own + _enclosed(rule) if isinstance(f, FunctionType) and f is not rule]


def _if_helper(value: Any, rule: Any) -> Any:
    return compiled_rule(value) if any(value is f for f in _helpers(rule)) else value


def _fingerprint(rule: Any) -> Hashable:
    def of(value: Any) -> Hashable:
        if any(value is f for f in _helpers(rule)):
            return _fingerprint(value)
        if isinstance(value, np.ndarray):
            return value.shape, value.dtype, value.tobytes()
        return repr(value)

    outer = [*_mentioned(rule).values(), *_enclosed(rule), *(rule.__defaults__ or ())]
    return rule.__code__, rule.__code__.co_filename, *map(of, outer)
