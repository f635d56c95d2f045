"""A method whose η follows a list, or a function of where the run is."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from inspect import Parameter, signature
from typing import Any

import numpy as np

from gensmooth.core.errors import InputError
from gensmooth.engine.assignments import as_python
from gensmooth.engine.rule import Method, Oracle, State
from gensmooth.engine.user_code import located

KNOWN = ["t", "u", "gap"]


def reads(eta: Callable[..., float]) -> list[str]:
    """What the function asks for, by the names of its arguments."""
    arguments = signature(eta).parameters.values()
    if any(a.name not in KNOWN and a.default is Parameter.empty for a in arguments):
        raise InputError(f"the arguments of a step must be named from {', '.join(KNOWN)}")
    return [argument.name for argument in arguments if argument.name in KNOWN]


def scheduled(method: Method, eta: Callable[..., float] | Sequence[float] | Any) -> Method:
    """It runs as plain Python, so the function can be any."""
    if method.query:
        raise InputError("a method with a query point, such as nag, takes only a constant eta")
    names = reads(eta) if callable(eta) else []
    move = as_python(method.update, is_a_formula=False)

    def update(s: State, f: Oracle) -> float:
        if callable(eta):
            where = {"t": int(s.t), "u": s.u, "gap": np.maximum(s.gap, 0.0)}
            with located(getattr(eta, "__code__", update.__code__)):
                s.eta = eta(**{name: where[name] for name in names})
        else:
            s.eta = eta[int(s.t)]
        return move(s, f)

    return replace(method, update=update, compiles=False)
