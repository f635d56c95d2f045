"""The functions of `functions.py` in float64, for arrays and inside compiled loops alike.

None overflows or cancels where its true value is a float.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.extending import register_jitable

# Past this, log cosh grows as |z| does, to within 1e-17.
_LINEAR_FROM = 20.0


def sigmoid(z: Any) -> Any:
    return np.exp(np.minimum(z, 0.0)) / (1 + np.exp(-np.abs(z)))


def sigmoid_slope(z: Any) -> Any:
    small = np.exp(-np.abs(z))
    return small / ((1 + small) * (1 + small))


def log_cosh(z: Any) -> Any:
    curved = np.minimum(np.abs(z), _LINEAR_FROM)
    half = np.sinh(curved / 2)
    return np.log1p(2 * half * half) + (np.abs(z) - curved)


FLOAT_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "maximum": np.maximum,
    "minimum": np.minimum,
    "log_add_exp": np.logaddexp,
    "expm1": np.expm1,
    "log1p": np.log1p,
    **{f.__name__: register_jitable(f) for f in (sigmoid, sigmoid_slope, log_cosh)},
}
