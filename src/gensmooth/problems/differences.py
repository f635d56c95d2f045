"""What differences can tell of a function: its own scale, and the noise in its values."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg.blas import dnrm2

from gensmooth.core.arrays import Array

EPS = float(np.finfo(float).eps)
# The gradient counts as linear while its second difference is under this share of its first.
_STRAIGHT = 0.2
# Rounding can look linear over one or two doublings by chance.
_DOUBLINGS_IN_A_ROW = 4
_SHORTEST, _LONGEST = 1e-20, 1e20
_LAST_DIGITS = 100 * float(np.finfo(np.float32).eps)


def length(vector: Any) -> float:
    """The Euclidean norm, without the overflow and underflow of squares."""
    return float(dnrm2(vector))


def bending_length(slope: Callable[[Array], Array], x: Array) -> float:
    """How far from x the gradient stays linear. It is ∞ if no bend is seen.

    This is the function's own scale: it follows a change of units, and ignores a shift.
    """
    here = slope(x)
    direction = -here if length(here) > 0 else np.ones(len(x))
    direction = direction / length(direction)
    distance, straight = max(16 * EPS * length(x), _SHORTEST), 0
    half = slope(x + distance / 2 * direction) - here
    while distance < _LONGEST:
        whole = slope(x + distance * direction) - here
        if length(whole - 2 * half) < _STRAIGHT * length(half):
            straight += 1
        elif not np.isfinite(whole).all() or (
            straight >= _DOUBLINGS_IN_A_ROW and not _is_rounding(slope, x, distance * direction)
        ):
            return distance
        else:
            straight = 0
        distance, half = 2 * distance, whole
    return math.inf


def _is_rounding(slope: Callable[[Array], Array], x: Array, step: Array) -> bool:
    """Whether a bend in the second half of the step is a jump in the last digits of a float32.

    A small coordinate is resolved finely, so the gradient can look linear before a large one moves.
    """
    here = slope(x)
    rate = 2 * (slope(x + step / 2) - here)

    def departure(share: float) -> Array:
        return slope(x + share * step) - here - share * rate

    bend = length(departure(1.0))
    if bend > _LAST_DIGITS * length(here) and length(step) > _LAST_DIGITS * length(x):
        return False
    # A smooth bend shrinks with the interval, and a jump does not.
    low, high = 0.5, 1.0
    for _ in range(12):
        middle = (low + high) / 2
        a, b, c = map(departure, (low, middle, high))
        low, high = (low, middle) if length(b - a) > length(c - b) else (middle, high)
    return length(departure(high) - departure(low)) > bend / 16


def noise(function: Callable[[Array], Any], x: Array, step: Array, eps: float) -> float:
    """A generous bound on the rounding error of the function near x, or NaN if it is not finite.

    Over a short step the third differences of a smooth function vanish, and those of its error
    do not. The steps are uneven, since the errors at even steps can fall on a line.
    """
    places = np.array([-4.3137, -2.9281, -2.2173, -0.8931, 0.0, 1.1059, 1.8227, 3.1871, 4.0933])
    recent: list[Any] = []
    largest = 0.0
    for k, place in enumerate(places):
        recent = [*recent[-3:], function(x + place * step)]
        if len(recent) == 4:
            at = places[k - 3 : k + 1]
            weights = 1 / (at[:, None] - at + np.eye(4)).prod(axis=1)
            rises = (w * (value - recent[0]) for w, value in zip(weights, recent, strict=True))
            largest = np.maximum(largest, length(sum(rises)) / length(weights))
    return float(8 * largest + 4 * eps * length(recent[-1]))
