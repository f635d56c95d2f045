"""A rule is written as plain Python, and is compiled together with the helpers that it calls."""

from collections.abc import Callable, Mapping
from functools import cache
from types import CellType, FunctionType
from typing import Any

from gensmooth.core.smoothness import Ell
from gensmooth.engine.cache import Fingerprint, mentioned, names_in
from gensmooth.engine.jit import ALLOCATES, INLINED, Compiled

# A wrong index in a user's rule must be an error. In ours the compiler drops the test.
_ANY_RULE = INLINED | ALLOCATES | {"boundscheck": True}
_compiled: dict[str, Any] = {}


def compiled_rule(rule: Any, options: Mapping[str, Any] = _ANY_RULE) -> Any:
    """Compiled code keeps the outer values that it saw, so other values make another copy."""
    scope = {name: _if_helper(value, rule, options) for name, value in mentioned(rule).items()}
    cells = tuple(CellType(_if_helper(value, rule, options)) for value in _enclosed(rule))
    copy = FunctionType(rule.__code__, rule.__globals__ | scope, None, rule.__defaults__, cells)
    fresh = Compiled(copy, **options)
    return _compiled.setdefault(Fingerprint(fresh).digest, fresh)


def compiled_ell(ell: Ell) -> Callable[[float], float]:
    """Compile ℓ. A user's function is looked at anew, since what it reads may have changed."""
    return compiled_rule(ell.function) if ell.function else _power(ell.L0, ell.Lrho, ell.rho)


@cache
def _power(*constants: float) -> Callable[[float], float]:
    L0, Lrho, rho = map(float, constants)
    return compiled_rule(lambda u: L0 + Lrho * u**rho)


def mentions(rule: Any, name: str) -> bool:
    """Whether the rule, or a helper of it, uses that name."""
    return name in names_in(rule.__code__) or any(mentions(f, name) for f in _helpers(rule))


def _enclosed(rule: Any) -> list[Any]:
    return [cell.cell_contents for cell in rule.__closure__ or ()]


def _helpers(rule: Any) -> list[Any]:
    """The plain functions that it calls from its own file or from its closure."""
    own = [f for f in mentioned(rule).values() if getattr(f, "__globals__", 0) is rule.__globals__]
    return [f for f in own + _enclosed(rule) if isinstance(f, FunctionType) and f is not rule]


def _if_helper(value: Any, rule: Any, options: Mapping[str, Any]) -> Any:
    return compiled_rule(value, options) if any(value is f for f in _helpers(rule)) else value
