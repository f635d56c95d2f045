"""Executable companion to *Convex and Non-convex Optimization Under Generalized Smoothness*.

The names in `__all__` are the Python interface. The modules are internal.
"""

import warnings
from importlib import import_module

# Not from typing, which is slow to load, and the command cannot yet catch Ctrl-C.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from gensmooth.api.names import (
        Answer,
        Attack,
        Control,
        Ell,
        InputError,
        Iterates,
        Method,
        Probe,
        Theorem,
        at_most,
        attack,
        check,
        coordinates,
        distance_sq_scale,
        gap_scale,
        minimise,
    )

__version__ = "0.3.0"
__all__ = [
    "Answer", "Attack", "Control", "Ell", "InputError", "Iterates", "Method", "Probe", "Theorem",
    "at_most", "attack", "check", "coordinates", "distance_sq_scale", "gap_scale", "minimise",
]  # fmt: skip


def __getattr__(name: str) -> "Any":
    # On first use, so that a step of the workflow loads only its own code.
    if name not in __all__:
        raise AttributeError(f"module 'gensmooth' has no attribute {name!r}")
    # SciPy and SymPy add filters as they load, which would override the caller's.
    with warnings.catch_warnings():
        globals()[name] = getattr(import_module("gensmooth.api.names"), name)
    return globals()[name]
