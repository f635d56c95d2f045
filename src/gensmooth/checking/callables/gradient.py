"""Whether a callable gradient and Hessian-vector product are those of their function."""

from collections.abc import Iterator

import numpy as np

from gensmooth.core.arrays import Array
from gensmooth.core.errors import InputError
from gensmooth.problems.callables import HVP_TOLERANCE, Callables
from gensmooth.problems.differences import length, noise

_WIDTHS = 10.0 ** -np.arange(1, 11)
_TOLERANCE = 1e-5


@np.errstate(all="ignore")
def check_gradient(f: Callables, x0: Array) -> None:
    """Against central differences of f, at the start and near it, at the function's own scale."""
    if not (np.isfinite(f.f(x0)) and np.isfinite(f.slope(x0)).all()):
        raise InputError("f or its gradient is not finite at the start: is x0 in the domain?")
    for x, v in _points_and_directions(f, x0):
        if (measured := _other_slope(f, x, v)) is not None:
            raise InputError(
                f"the gradient does not match f: along a random direction near x0 it gives the "
                f"slope {f.slope(x) @ v:.8g}, and differences of f give {measured:.8g}"
            )


@np.errstate(all="ignore")
def check_hvp(f: Callables, x0: Array) -> None:
    """Against central differences of the gradient, at the same points."""
    finite = False
    for x, v in _points_and_directions(f, x0):
        product = f.product(x, v, f.slope(x))
        if not (np.isfinite(f.f(x)) and np.isfinite(product).all()):
            continue
        finite = True
        if (measured := _other_product(f, x, v, product)) is not None:
            k = np.abs(product - measured).argmax()
            raise InputError(
                f"hvp does not match the gradient: for a random v near x0, entry {k} of hvp(x, v) "
                f"is {product[k]:.8g}, and differences of the gradient give {measured[k]:.8g}"
            )
    if not finite:
        raise InputError("hvp is not finite at the start, nor near it")


def _points_and_directions(f: Callables, x0: Array) -> Iterator[tuple[Array, Array]]:
    rng = np.random.default_rng(0)
    for k in range(16):
        x = x0 + f.length * _direction(rng, len(x0)) * (0, 1e-3, 0.1, 0.5)[k % 4]
        yield x, _direction(rng, len(x0))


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
    measured, h = float(quotients[1:][steady][-1]), widths[1:][steady][-1]
    # At a kink the difference is the mean of the slopes on its two sides.
    mean = (f.slope(x + h * v) + f.slope(x - h * v)) @ v / 2
    return None if abs(mean - measured) < abs(g @ v - measured) / 100 else measured


def _other_product(f: Callables, x: Array, v: Array, product: Array) -> Array | None:
    """∇²f(x)v by a difference, if that is further from `product` than its error explains."""
    step = f.width(x) * v
    measured = (f.slope(x + step) - f.slope(x - step)) / (2 * length(step))
    # The noise is a third difference, so it bounds the truncation too, unless a kink is this near.
    error = noise(f.slope, x, step, f.eps) + 8 * f.eps * length(measured) * length(x)
    if not error <= length(measured) * length(step):
        return None
    # Where the curvature vanishes, the gradient may cancel to nothing and show no noise.
    error += 16 * f.eps * length(f.slope(x + f.length * v))
    allowed = HVP_TOLERANCE * length(measured) + error / length(step)
    return measured if length(product - measured) > allowed else None
