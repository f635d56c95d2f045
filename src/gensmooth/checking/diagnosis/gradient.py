"""Whether a callable gradient is that of its function."""

import numpy as np

from gensmooth.core.arrays import Array
from gensmooth.core.errors import InputError
from gensmooth.problems.callables import Callables
from gensmooth.problems.differences import length

_WIDTHS = 10.0 ** -np.arange(1, 11)
_TOLERANCE = 1e-5


@np.errstate(all="ignore")
def check_gradient(f: Callables, x0: Array) -> None:
    """Against central differences of f, at the start and near it, at the function's own scale."""
    if not (np.isfinite(f.f(x0)) and np.isfinite(f.slope(x0)).all()):
        raise InputError("f or its gradient is not finite at the start: is x0 in the domain?")
    rng = np.random.default_rng(0)
    for k in range(16):
        x = x0 + f.length * _direction(rng, len(x0)) * (0, 1e-3, 0.1, 0.5)[k % 4]
        v = _direction(rng, len(x0))
        if (measured := _other_slope(f, x, v)) is not None:
            raise InputError(
                f"the gradient does not match f: along a random direction near x0 it gives the "
                f"slope {f.slope(x) @ v:.8g}, and differences of f give {measured:.8g}"
            )


def _direction(rng: np.random.Generator, dimension: int) -> Array:
    v = rng.standard_normal(dimension)
    return v / length(v)


def _other_slope(f: Callables, x: Array, v: Array) -> float | None:
    """The slope along v on which neighbouring widths agree, if no width gives the gradient's."""
    g, widths = f.slope(x), f.length * _WIDTHS

    def quotient(h: float) -> float:
        return (f.f(x + h * v) - f.f(x - h * v)) / (2 * h)

    # One width that agrees this well decides the test below, and the middle one usually does.
    if abs(quotient(widths[4]) - g @ v) < _TOLERANCE / 100 * length(g * v):
        return None
    quotients = np.array([quotient(h) for h in widths])
    errors = np.abs(quotients - g @ v)
    rounding = (f.value_error(x) + 4 * f.eps * length(g * x)) / widths
    wrong = errors > max(_TOLERANCE, 100 * f.eps) * length(g * v) + rounding
    steady = (np.abs(np.diff(quotients)) < 1e-3 * errors[1:]) & wrong[1:]
    if not steady.any() or np.any(errors < errors[1:][steady][-1] / 100):
        return None
    return float(quotients[1:][steady][-1])
