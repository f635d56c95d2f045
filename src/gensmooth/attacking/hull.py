"""A function of several variables: the convex hull of some steepest bowls, plus μ‖x‖²/2.

With q(u) = ∫₀ᵘ dv/ℓ(v) and H(u) = ∫₀ᵘ q, the *steepest bowl* h is the convex conjugate of H(‖g‖).
The hull of the bowls h(x − yᵢ) + cᵢ, with the *centres* yᵢ and the *heights* cᵢ, is

    φ(x) = max over g of ⟨g, x⟩ − H(‖g‖) − maxᵢ (⟨g, yᵢ⟩ − cᵢ),

and the best g is ∇φ(x). Its conjugate is H(‖g‖) plus a convex function, so φ is convex and
ℓ-smooth. Here the `segments` are those of ℓ − μ, which makes φ + μ‖x‖²/2 ℓ-smooth. That is also so
for a constant ℓ and μ = −ℓ, when it is not convex.

This file runs in floats, in mpmath, and as a part of worst.py.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from gensmooth.attacking.closed_forms import level, steepest


class Hull(NamedTuple):
    """The tables of a hull. `centres` has a row for each bowl."""

    segments: Any
    mu: float
    centres: Any
    lowest: Any
    """The least value of each bowl plus μ‖x‖²/2 if μ < 0, and otherwise its height. One is 0, and
    none is negative, so f* = 0."""
    rounding: float = 1e-15
    """The relative error of the arithmetic."""
    largest: float = 1e150
    """A gradient that is larger counts as infinite."""


def value_and_gradient(x: Any, hull: Hull) -> tuple[float, Any]:
    """Return f(x) and ∇f(x), by an active-set method. Outside the domain they are infinite.

    The *active* bowls are those at which ⟨g, yᵢ⟩ − cᵢ is largest. g moves so as to keep them level,
    until another joins them. At the best such g, one with a negative weight in the hull leaves.
    """
    segments, mu, centres, heights, rounding, largest = hull
    if mu < 0:
        curvature = segments[0].ell
        heights = heights - (centres * centres).sum(axis=1) * (
            curvature * mu / (curvature + mu) / 2
        )
    g, active = x * 0, [int(np.argmin(heights))]
    for _ in range(20 * len(centres)):
        base = active[0]
        edges, z = centres - centres[base], x - centres[base]
        basis = _orthonormal(edges[active[1:]])
        fixed, across = g - _across(g, basis), _across(z, basis)
        ratio = _mean_curvature(_norm(fixed), _norm(across), hull)
        goal = fixed + across * ratio
        rise, room = edges @ (goal - g), heights - heights[base] - edges @ g
        noise = abs(edges) @ (abs(goal) + abs(g)) * rounding
        ahead = [
            i for i in range(len(edges)) if i not in active and rise[i] > max(room[i], 0) + noise[i]
        ]
        if ahead and len(basis) < len(x):
            first = min(ahead, key=lambda i: room[i] / rise[i])
            g, active = g + (goal - g) * (max(room[first], 0) / rise[first]), [*active, first]
            continue
        g, u = goal, _norm(goal)
        if not u < largest / 2:
            return math.inf, x * 0 + math.inf
        weights = _weights(z - g / ratio, edges[active[1:]], basis)
        if min(weights) >= -rounding:
            q = level(u, segments)
            phi = heights[base] + (g @ z - u * q) + steepest(q, segments)[0]
            return phi + (x @ x) * mu / 2, g + x * mu
        del active[weights.index(min(weights))]
    return math.nan, x * math.nan


def _norm(vector: Any) -> float:
    return math.sqrt(vector @ vector)


def _across(vector: Any, basis: list[Any]) -> Any:
    """Return the part of a vector that is orthogonal to a basis. The second pass mends rounding."""
    for unit in basis * 2:
        vector = vector - unit * (unit @ vector)
    return vector


def _orthonormal(edges: Any) -> list[Any]:
    basis: list[Any] = []
    for edge in edges:
        rest = _across(edge, basis)
        basis.append(rest / _norm(rest))
    return basis


def _weights(point: Any, edges: Any, basis: list[Any]) -> list[float]:
    """Return the weights, with the sum 1, that make the point from 0 and the ends of the edges."""
    weights = []
    for edge, unit in zip(edges[::-1], basis[::-1], strict=True):
        weights.append((unit @ point) / (unit @ edge))
        point = point - edge * weights[-1]
    return [1 - sum(weights), *weights[::-1]]


def _mean_curvature(fixed: float, distance: float, hull: Hull) -> float:
    """Solve s = u/q(u), where u² = fixed² + (s·distance)², by bisection."""

    def is_too_low(s: float) -> bool:
        u = math.hypot(fixed, s * distance)
        return u < hull.largest and s * level(u, hull.segments) < u

    first = hull.segments[0]
    if len(hull.segments) == 1 and not (first.slope or first.square):
        return first.ell
    low = high = first.ell
    while is_too_low(high):
        low, high = high, high * min(4 * high / first.ell, hull.largest**0.1)
    while low < (middle := math.sqrt(low) * math.sqrt(high)) < high:
        low, high = (middle, high) if is_too_low(middle) else (low, middle)
    return high
