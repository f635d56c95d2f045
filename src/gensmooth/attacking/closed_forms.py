"""A function of one variable, in pieces that are flat or as steep as its class allows.

The *level* of a slope g is p = ∫₀ᵍ dv/ℓ(|v|), so |f″| ≤ ℓ(|f′|) means that |dp/dx| ≤ 1. On a piece
of sign 1 or −1, that is dp/dx. On a piece of sign 0, f″ = μ.

`right` lists the pieces of d ↦ f(d), and `left` those of d ↦ f(−d), for d ≥ 0. Each piece has the
d, p, g, f and Φ(p) at which it starts. Φ(p) is the height that the steepest function needs to
reach the level p.

`segments` give ℓ, or a function just under it. From the gradient norm `u` on, it is
`ell` + `slope`·(|g| − u). A lone segment may be `ell` + `square`·g² instead.

This file runs compiled, in mpmath, and as the head of worst.py, so it imports only `math`.
"""

import math
from collections.abc import Callable
from typing import Any

Rows = Any
"""A list of named rows, or a NumPy array of records."""


def value_and_slope(x: float, segments: Rows, left: Rows, right: Rows) -> tuple[float, float]:
    """Return f(x) and f′(x). Both are infinite outside the domain."""
    side = right if x >= 0 else left
    piece = side[_last_up_to(abs(x), side, _distance)]
    f, g = along(piece, abs(x) - piece.d, segments)
    return f, g if x >= 0 else -g


def along(piece: Any, length: float, segments: Rows) -> tuple[float, float]:
    """Return f and its slope, this far into the piece."""
    if piece.sign == 0:
        return piece.f + length * (piece.g + piece.mu * length / 2), piece.g + piece.mu * length
    Phi, g = steepest(piece.p + piece.sign * length, segments)
    return piece.f + piece.sign * (Phi - piece.Phi), g


def steepest(p: float, segments: Rows) -> tuple[float, float]:
    """Return Φ(p), and the slope whose level is p."""
    s = segments[_last_up_to(abs(p), segments, _level)]
    length = abs(p) - s.p
    if s.square > 0:
        angle = math.sqrt(s.ell * s.square) * length
        tangent = math.inf if angle >= math.pi / 2 else math.tan(angle)
        Phi = math.log1p(tangent * tangent) / (2 * s.square)
        u = math.sqrt(s.ell / s.square) * tangent
    else:
        rest = _exp_remainder(s.slope * length)
        Phi = s.Phi + length * (s.u + s.ell * length * rest)
        u = s.u + s.ell * length * (1 + s.slope * length * rest)
    return Phi, u if p >= 0 else -u


def level(g: float, segments: Rows) -> float:
    """Return the level p of the slope g."""
    s = segments[_last_up_to(abs(g), segments, _norm)]
    if s.square > 0:
        p = math.atan(abs(g) * math.sqrt(s.square / s.ell)) / math.sqrt(s.ell * s.square)
    elif s.slope > 0:
        p = s.p + math.log1p(s.slope * (abs(g) - s.u) / s.ell) / s.slope
    else:
        p = s.p + (abs(g) - s.u) / s.ell
    return p if g >= 0 else -p


def _exp_remainder(z: float) -> float:
    """Return (eᶻ − 1 − z)/z², by its series where the difference would cancel."""
    if not z < 0.1:
        return (math.expm1(z) - z) / (z * z)
    total, term, n = 0.5, z / 6, 4
    while total + term > total:
        total, term, n = total + term, term * (z / n), n + 1
    return total


def _last_up_to(value: float, rows: Rows, key: Callable[[Any], float]) -> int:
    low, high = 0, len(rows)
    while high - low > 1:
        middle = (low + high) // 2
        if key(rows[middle]) <= value:
            low = middle
        else:
            high = middle
    return low


def _distance(piece: Any) -> float:
    return piece.d


def _level(segment: Any) -> float:
    return segment.p


def _norm(segment: Any) -> float:
    return segment.u
