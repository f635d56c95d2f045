"""What evaluations alone can tell of a function: its scale, its rounding error and its curvature.

These take plain functions of a vector, so they serve any source of gradients or Hessian products.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg.blas import dnrm2

from gensmooth.core.arrays import Array

VectorField = Callable[[Array], Array]
EPS = float(np.finfo(float).eps)
EPS_32 = float(np.finfo(np.float32).eps)
# The gradient counts as linear while its second difference is under this fraction of its first.
_STRAIGHT = 0.2
# Rounding can look linear over one or two doublings by chance.
_DOUBLINGS_IN_A_ROW = 4
_SHORTEST, _LONGEST = 1e-20, 1e20
_LAST_DIGITS = 100 * EPS_32


def norm(vector: Any) -> float:
    """Return the Euclidean norm, without the overflow and underflow of squares."""
    return float(dnrm2(vector))


def random_direction(rng: np.random.Generator, dimension: int) -> Array:
    """Draw a unit vector uniformly."""
    v = rng.standard_normal(dimension)
    return v / norm(v)


def bisect(holds: Callable[[Any], bool], good: Any, bad: Any, halvings: int) -> Any:
    """Bisect from `good` to `bad`, and return the last number or point at which `holds` does."""
    for _ in range(halvings):
        middle = good / 2 + bad / 2
        good, bad = (middle, bad) if holds(middle) else (good, middle)
    return good


def sharpest_change(field: Callable[[Any], Array], a: Any, b: Any, halvings: int) -> Any:
    """Halve the segment from a to b again and again, keeping the half where `field` changes more.

    Returns the start of the last half, and the size of the change over it. A smooth change shrinks
    with the segment, and a jump does not.
    """
    at_a, at_b = field(a), field(b)
    for _ in range(halvings):
        middle = a / 2 + b / 2
        here = field(middle)
        if norm(here - at_a) > norm(at_b - here):
            b, at_b = middle, here
        else:
            a, at_a = middle, here
    return a, norm(at_b - at_a)


def bending_length(gradient: VectorField, x: Array) -> float:
    """Measure how far from x the gradient stays linear, which is ∞ if no bend is seen.

    This is the function's own scale: it follows a change of units, and ignores a shift.
    """
    here = gradient(x)
    direction = -here if norm(here) > 0 else np.ones(len(x))
    direction = direction / norm(direction)
    distance, straight = max(16 * EPS * norm(x), _SHORTEST), 0
    half = gradient(x + distance / 2 * direction) - here
    while distance < _LONGEST:
        full = gradient(x + distance * direction) - here
        if norm(full - 2 * half) < _STRAIGHT * norm(half):
            straight += 1
        elif not np.isfinite(full).all() or (
            straight >= _DOUBLINGS_IN_A_ROW and not _is_rounding(gradient, x, distance * direction)
        ):
            return distance
        else:
            straight = 0
        distance, half = 2 * distance, full
    return math.inf


def _is_rounding(gradient: VectorField, x: Array, step: Array) -> bool:
    """Say whether a bend in the second half of the step is a jump in the last digits of a float32.

    A small coordinate is resolved finely, so the gradient can look linear before a large one moves.
    """
    here = gradient(x)
    rate = 2 * (gradient(x + step / 2) - here)

    def departure(fraction: float) -> Array:
        return gradient(x + fraction * step) - here - fraction * rate

    bend = norm(departure(1.0))
    if bend > _LAST_DIGITS * norm(here) and norm(step) > _LAST_DIGITS * norm(x):
        return False
    _, jump = sharpest_change(departure, 0.5, 1.0, halvings=12)
    return jump > bend / 16


def noise(function: Callable[[Array], Any], x: Array, step: Array, eps: float) -> float:
    """Bound the function's rounding error near x generously. It is NaN if a value is not finite.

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
            largest = np.maximum(largest, norm(sum(rises)) / norm(weights))
    return float(8 * largest + 4 * eps * norm(recent[-1]))
