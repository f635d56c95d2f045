"""A descent on callables, at their own scale, and whether it ends at a minimiser."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.optimize import minimize

from gensmooth.core.arrays import Array
from gensmooth.problems.callables import Callables
from gensmooth.problems.differences import EPS, length

_RESTARTS = 12
_UNDERFLOW = 1e-280


def descend(f: Callables, x: Array, iterations: int) -> Array:
    """L-BFGS, started again while it gains: its memory of a steep wall misleads it below."""
    for _ in range(_RESTARTS):
        lower, used = _quasi_newton(f, x, lambda point, _: f.f(point), iterations)
        iterations -= used
        if not f.f(lower) < f.f(x):
            break
        x = lower
        if iterations <= 0:
            return x
    # Near a minimiser f is flat to rounding, but the trapezoid rule still gives its changes.
    start, slope = x, f.slope(x)
    polished, _ = _quasi_newton(f, x, lambda point, g: (slope + g) @ (point - start) / 2, 50)
    level = f.f(polished) <= f.f(x) + f.value_error(x)
    return polished if level and length(f.slope(polished)) < length(slope) else x


def _quasi_newton(
    f: Callables, start: Array, value: Callable[[Array, Array], float], iterations: int
) -> tuple[Array, int]:
    """In units that make the first step and the first slope 1."""
    steepness = length(f.slope(start))
    if not steepness > _UNDERFLOW:
        return start, 0
    unit, level = f.length / 4, value(start, f.slope(start))

    def scaled(z: Array) -> tuple[float, Array]:
        point = start + unit * z
        slope = f.slope(point)
        rise = (value(point, slope) - level) / unit / steepness
        if np.isfinite(rise) and np.isfinite(slope).all():
            return rise, slope / steepness
        # L-BFGS gives up at a value that is not finite, so such a value is shown to it as a wall.
        return length(z), np.zeros_like(z)

    # L-BFGS stores two vectors for each correction.
    corrections = 30 if len(start) <= 1000 else 5
    options = {"ftol": 0, "gtol": 1e-30, "maxls": 60, "maxcor": corrections}
    options |= {"maxiter": iterations, "maxfun": 3 * iterations}
    found = minimize(scaled, np.zeros_like(start), jac=True, method="L-BFGS-B", options=options)
    return start + unit * found.x, found.nit


def edge_of_plateau(f: Callables, x0: Array, end: Array) -> Array:
    """The first minimiser on the way from the start, if the descent has overshot onto a plateau."""

    def is_a_minimiser(share: float) -> bool:
        point = x0 + share * (end - x0)
        return not f.slope(point).any() and f.f(point) <= f.f(end)

    outside, inside = 0.0, 0.999
    if not is_a_minimiser(inside):
        return end
    for _ in range(50):
        middle = (outside + inside) / 2
        outside, inside = (outside, middle) if is_a_minimiser(middle) else (middle, inside)
    return x0 + inside * (end - x0)


def gradient_path(f: Callables, x: Array, trials: int) -> Iterator[Array]:
    """Points near the gradient flow, which the theorems' short steps follow and L-BFGS does not."""
    slope, reach, steps = f.slope(x), f.length / 16, 0
    yield x
    for _ in range(trials):
        if not length(slope) > _UNDERFLOW:
            return
        ahead = x - reach / length(slope) * slope
        next_slope = f.slope(ahead)
        if f.f(ahead) < f.f(x) and length(next_slope - slope) <= length(slope) / 2:
            x, slope, reach, steps = ahead, next_slope, 1.25 * reach, steps + 1
            # The flow changes fastest at first.
            if steps <= trials // 16 or steps % 8 == 0:
                yield x
        else:
            reach /= 2


def is_minimiser(f: Callables, x0: Array, end: Array) -> bool:
    """The gradient turns round within a short step, and f does not go on falling beyond."""
    slope, way = f.slope(end), end - x0
    if not np.isfinite(slope).all() or f.slope(end + way / 10) @ way < 0:
        return False
    if length(slope) <= _UNDERFLOW:
        return not _fades_out(f, x0, end)
    step = 1e-5 * max(length(way), f.length) + 16 * EPS * length(end)
    downhill = -slope / length(slope)
    small = length(slope) <= 1e-5 * length(f.slope(x0)) or length(way) <= step
    return bool(small and f.slope(end + step * downhill) @ downhill >= 0)


def _fades_out(f: Callables, x0: Array, end: Array) -> bool:
    """Whether the gradient only underflows on the way, as that of e⁻ˣ does, and never reaches 0."""
    if not length(f.slope(x0)) > _UNDERFLOW or f.slope(2 * end - x0) @ (end - x0) > 0:
        return False
    sloping, flat = 0.0, 1.0
    for _ in range(20):
        middle = (sloping + flat) / 2
        steep = length(f.slope(x0 + middle * (end - x0))) > _UNDERFLOW
        sloping, flat = (middle, flat) if steep else (sloping, middle)
    return length(f.slope(x0 + sloping * (end - x0))) < 1e-200
