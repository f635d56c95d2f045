"""Interval arithmetic on NumPy arrays, rounded outwards. A NaN end means that nothing is known.

Sums and products rest on IEEE rounding alone. The elementary functions are assumed to be within
`LIBRARY_ULPS` units in the last place, which the tests compare with mpmath.

To enclose a function is to return intervals that hold every value that it has on the arguments.
That does not show that it is defined there, which is for the domain's conditions.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gensmooth.core.arrays import Array
from gensmooth.symbolic import floats

LIBRARY_ULPS = 16
# Near a zero of sin, cos or tan at a large x, the reduction of x costs more than that. This
# fraction of |x| covers it: glibc's error is about 4e-44 of |x|.
_REDUCTION_ERROR = 1e-30
_EPS, _TINY, _HUGE = (float(getattr(np.finfo(float), k)) for k in ("eps", "tiny", "max"))


class Interval(NamedTuple):
    """An array of intervals [low, high]."""

    low: Array
    high: Array

    @property
    def magnitude(self) -> Array:
        """The largest |x| in each interval."""
        return np.maximum(-self.low, self.high)

    def pick(self, index: object) -> "Interval":
        """Return the intervals at a NumPy index."""
        return Interval(self.low[index], self.high[index])  # type: ignore[call-overload]


def exactly(x: Array | float) -> Interval:
    """Return the intervals that hold only these floats."""
    return Interval(np.asarray(x), np.asarray(x))


def whole_space(dimension: int) -> Interval:
    """Return one cell that is the whole space."""
    far = np.full((1, dimension), np.inf)
    return Interval(-far, far)


def middles(x: Interval) -> Array:
    """Return a point in the middle of each interval."""
    return np.clip(x.low / 2 + x.high / 2, x.low, x.high)


def outward(low: Array, high: Array, ulps: float = 1) -> Interval:
    """Return [low, high], widened by this many units in the last place."""
    low, high = np.minimum(low, _HUGE), np.maximum(high, -_HUGE)
    return Interval(
        low - (np.abs(low) * (ulps * _EPS) + _TINY), high + (np.abs(high) * (ulps * _EPS) + _TINY)
    )


def _signed(x: Interval, nonnegative: Array | bool, nonpositive: Array | bool = False) -> Interval:
    """Restore a sign that is known, which rounding outwards may have lost."""
    return Interval(
        np.where(nonnegative & (x.low < 0), 0.0, x.low),
        np.where(nonpositive & (x.high > 0), 0.0, x.high),
    )


def negative(x: Interval) -> Interval:
    """Enclose −x."""
    return Interval(-x.high, -x.low)


def _sum_down(a: Array, b: Array) -> Array:
    """Return a + b, rounded down. Knuth's two-sum gives the error, so an exact sum stays exact."""
    total = a + b
    part = total - a
    error = (a - (total - part)) + (b - part)
    total = np.minimum(total, _HUGE)
    return np.where(error >= 0, total, total - np.abs(total) * _EPS)


def add(x: Interval, y: Interval) -> Interval:
    """Enclose x + y."""
    return Interval(_sum_down(x.low, y.low), -_sum_down(-x.high, -y.high))


def subtract(x: Interval, y: Interval) -> Interval:
    """Enclose x − y."""
    return add(x, negative(y))


def multiply(x: Interval, y: Interval) -> Interval:
    """Enclose x·y."""
    a, b, c, d = x.low * y.low, x.low * y.high, x.high * y.low, x.high * y.high
    # 0·∞ is NaN. An infinite end stands for finite numbers, so the other products cover it.
    unknown = 0 * np.sign(x.low) * np.sign(x.high) * np.sign(y.low) * np.sign(y.high)
    low = np.fmin(np.fmin(a, b), np.fmin(c, d)) + unknown
    high = np.fmax(np.fmax(a, b), np.fmax(c, d)) + unknown
    x_up, x_down, y_up, y_down = x.low >= 0, x.high <= 0, y.low >= 0, y.high <= 0
    return _signed(
        outward(low, high), (x_up & y_up) | (x_down & y_down), (x_up & y_down) | (x_down & y_up)
    )


def scale(x: Interval, factor: Interval) -> Interval:
    """Enclose x times a positive and finite constant, at a third of the cost of `multiply`."""
    low = x.low * np.where(x.low < 0, factor.high, factor.low)
    high = x.high * np.where(x.high > 0, factor.high, factor.low)
    return _signed(outward(low, high), x.low >= 0, x.high <= 0)


def absolute(x: Interval) -> Interval:
    """Enclose |x|."""
    return Interval(np.maximum(np.maximum(x.low, -x.high), 0.0), x.magnitude)


def reciprocal(x: Interval) -> Interval:
    """Enclose 1/x. Nothing is known where x changes its sign."""
    up, down = x.low >= 0, x.high <= 0
    low = np.where(up, 1 / np.abs(x.high), np.where(down, -1 / np.abs(x.high), np.nan))
    high = np.where(up, 1 / np.abs(x.low), np.where(down, -1 / np.abs(x.low), np.nan))
    return _signed(outward(low, high), up, down)


def _increasing(
    function: Callable[[Array], Array], calls: int = 1
) -> Callable[[Interval], Interval]:
    """Return the enclosure of an increasing function, in which `calls` library errors add up."""
    return lambda x: outward(function(x.low), function(x.high), calls * LIBRARY_ULPS)


def _odd(function: Callable[[Array], Array]) -> Callable[[Interval], Interval]:
    """Return the enclosure of an increasing function that is 0 at 0."""
    return lambda x: _signed(_increasing(function)(x), x.low >= 0, x.high <= 0)


def power(x: Interval, exponent: float) -> Interval:
    """Enclose a power of x, whose exponent is exactly this float."""
    if exponent < 0:
        return reciprocal(power(x, -exponent))
    if exponent % 2 == 0:
        # Wherever it is defined, an even power of anything is at least 0.
        x = Interval(np.fmax(absolute(x).low, 0.0), x.magnitude)
    elif exponent % 1:
        # NumPy's power(−∞, 1.5) is +∞, which would pass for a lower bound.
        x = _at_least(x, 0.0)
    if exponent == 2:
        return _signed(outward(x.low * x.low, x.high * x.high), True)
    low, high = _odd(lambda v: np.power(v, exponent))(x)
    return Interval(np.where(x.low >= 1, np.maximum(low, 1.0), low), high)


def _at_least(x: Interval, least: float) -> Interval:
    """Return the part of x in [least, ∞), and NaN if there is none."""
    outside = np.where(x.high < least, np.nan, 0.0)
    return Interval(np.maximum(x.low, least) + outside, x.high + outside)


def log(x: Interval) -> Interval:
    """Enclose log x."""
    return _increasing(np.log)(_at_least(x, 0.0))


def log1p(x: Interval) -> Interval:
    """Enclose log(1 + x)."""
    return _odd(np.log1p)(_at_least(x, -1.0))


def sign(x: Interval) -> Interval:
    """Enclose the sign of x. At a zero it is both −1 and 1, as a slope is at a kink."""
    return Interval(np.where(x.low > 0, 1.0, -1.0), np.where(x.high < 0, -1.0, 1.0))


def maximum(x: Interval, y: Interval) -> Interval:
    """Enclose max(x, y)."""
    return Interval(np.fmax(x.low, y.low), np.maximum(x.high, y.high))


def minimum(x: Interval, y: Interval) -> Interval:
    """Enclose min(x, y)."""
    return negative(maximum(negative(x), negative(y)))


def log_add_exp(x: Interval, y: Interval) -> Interval:
    """Enclose log(eˣ + eʸ), which increases in both, and exceeds the larger by at most log 2."""

    def at(a: Array, b: Array) -> Interval:
        larger = exactly(np.maximum(a, b))
        excess = log1p(exp(subtract(exactly(np.minimum(a, b)), larger)))
        return add(larger, Interval(np.fmax(excess.low, 0.0), np.fmin(excess.high, 0.7)))

    return Interval(at(x.low, y.low).low, at(x.high, y.high).high)


def sigmoid(x: Interval) -> Interval:
    """Enclose 1/(1 + e⁻ˣ)."""
    low, high = _increasing(floats.sigmoid, calls=3)(x)
    return Interval(np.fmax(low, 0.0), np.fmin(high, 1.0))


def sigmoid_slope(x: Interval) -> Interval:
    """Enclose sigmoid(x)·sigmoid(−x)."""
    low, high = _increasing(floats.sigmoid_slope, calls=3)(negative(absolute(x)))
    return Interval(np.fmax(low, 0.0), np.fmin(high, 0.25))


def log_cosh(x: Interval) -> Interval:
    """Enclose log cosh x."""
    return _signed(_increasing(floats.log_cosh, calls=4)(absolute(x)), True)


def exp(x: Interval) -> Interval:
    """Enclose eˣ."""
    return _signed(_increasing(np.exp)(x), True)


def cosh(x: Interval) -> Interval:
    """Enclose cosh x."""
    low, high = _increasing(np.cosh)(absolute(x))
    return Interval(np.maximum(low, 1.0), high)


def _holds_point(x: Interval, phase: float, period: float) -> Array:
    """Return whether x may hold a point of phase + period·ℤ."""
    slack = 1e-12 * (1 + x.magnitude)
    return np.floor((x.high + slack - phase) / period) >= np.ceil((x.low - slack - phase) / period)


def _after_reduction(x: Interval, low: Array, high: Array) -> Interval:
    """Widen values of sin, cos or tan by the library's error, with that of reducing x."""
    error = np.where(x.magnitude > 1, _REDUCTION_ERROR * x.magnitude, 0.0)
    return outward(low - error, high + error, LIBRARY_ULPS + 1)


def _wave(function: Callable[[Array], Array], peak: float, x: Interval) -> Interval:
    """Enclose sin x or cos x, given a point at which the function is 1."""
    a, b = function(x.low), function(x.high)
    low, high = _after_reduction(x, np.minimum(a, b), np.maximum(a, b))
    return Interval(
        np.where(_holds_point(x, peak + np.pi, 2 * np.pi), -1.0, np.maximum(low, -1.0)),
        np.where(_holds_point(x, peak, 2 * np.pi), 1.0, np.minimum(high, 1.0)),
    )


def tan(x: Interval) -> Interval:
    """Enclose tan x. Nothing is known where x may hold a pole."""
    pole = np.where(_holds_point(x, np.pi / 2, np.pi), np.nan, 0.0)
    low, high = _after_reduction(x, np.tan(x.low), np.tan(x.high))
    return Interval(low + pole, high + pole)


FUNCTIONS: dict[str, Callable[..., Interval]] = {
    "Abs": absolute,
    "sign": sign,
    "maximum": maximum,
    "minimum": minimum,
    "exp": exp,
    "expm1": _odd(np.expm1),
    "log": log,
    "log1p": log1p,
    "log_add_exp": log_add_exp,
    "log_cosh": log_cosh,
    "sigmoid": sigmoid,
    "sigmoid_slope": sigmoid_slope,
    "sin": lambda x: _wave(np.sin, np.pi / 2, x),
    "cos": lambda x: _wave(np.cos, 0.0, x),
    "tan": tan,
    "sinh": _odd(np.sinh),
    "cosh": cosh,
    "tanh": _odd(np.tanh),
    "asin": _odd(np.arcsin),
    "acos": lambda x: _increasing(lambda v: np.arccos(-v))(negative(x)),
    "atan": _odd(np.arctan),
    "asinh": _odd(np.arcsinh),
    "acosh": _increasing(np.arccosh),
    "atanh": _odd(np.arctanh),
}
"""The enclosure of each function, by the name of its SymPy class."""


def total(x: Interval) -> Interval:
    """Enclose the sum over the last axis."""
    result = x.pick((..., 0))
    for k in range(1, x.low.shape[-1]):
        result = add(result, x.pick((..., k)))
    return result


def norm(x: Interval) -> Interval:
    """Enclose the Euclidean norm over the last axis."""
    size = absolute(x)
    if x.low.shape[-1] == 1:
        return size.pick((..., 0))
    low, high = (np.hypot.reduce(end, axis=-1) for end in size)
    return _signed(outward(low, high, LIBRARY_ULPS * x.low.shape[-1]), True)


def intersect(x: Interval, y: Interval) -> Interval:
    """Return what two enclosures of the same quantity have in common."""
    return Interval(np.fmax(x.low, y.low), np.fmin(x.high, y.high))
