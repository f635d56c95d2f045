"""The accelerated method of Vankov et al. (2025), for ℓ(u) = L₀ + L₁u. It searches a segment.

v₀ = x₀, A₀ = 0
y_k      minimises f on the segment from v_k to x_k
x_{k+1}  is an optimal step from y_k
M        = ‖∇f(y_k)‖² / (2(f(y_k) − f(x_{k+1})))
α        = (1 + √(1 + 4MA_k)) / (2M)
A_{k+1}  = A_k + α
v_{k+1}  = v_k − α∇f(y_k)
"""

import math

import numpy as np

from gensmooth.engine.rule import Method, Oracle, State, coordinates
from gensmooth.methods.gd import WRITTEN_OPTIMAL_STEP, optimal_step

WRITTEN = """from v = x and A = 0, repeat: y = the lowest point of f between v and x, u = ‖∇f(y)‖
x ← y − η∇f(y) with η = STEP
w = (f(y) − f(x))/u^2;  α = w + sqrt(w^2 + 2*w*A);  A ← A + α;  v ← v − α∇f(y)"""
PRECISION = 1e-12
"""Of the search, as a fraction of the segment."""
_TRIES_TO_HALVE = 3


def accelerated(L0: float, L1: float) -> Method:
    """Return the accelerated method of Vankov et al. (2025), for ℓ(u) = L₀ + L₁u."""
    recorded = ["A", "gradient_calls", "function_calls"]
    numbers = {"L0": L0, "L1": L1, "searched": 0.0, **dict.fromkeys(recorded, 0.0)}
    written = WRITTEN.replace("STEP", WRITTEN_OPTIMAL_STEP if L1 else "1/{L0}")
    return Method(update, numbers, ["v"], start, query, recorded, "v", written=written)


def start(s: State, f: Oracle) -> None:
    """Set v₀ = x₀."""
    s.v = s.x


def query(s: State, f: Oracle) -> None:
    """Move y to the lowest point of f between v and x."""
    s.searched = 0.0
    if s.A > 0:  # Until then v is x.
        _move_y(s, _lowest_point(s, f))


def update(s: State, f: Oracle) -> float:
    """Take an optimal step from y, and move v along ∇f(y)."""
    step = optimal_step(s.L0, s.L1, s.u)
    for i in coordinates(s.x):
        s.x[i] = s.y[i] - step * s.g[i]
    # w is 1/(2M), which stays finite where rounding hides the descent.
    w = max(f.value(s.y) - f.value(s.x), 0.0) / s.u / s.u if s.u != 0 else 0.0
    alpha = w + math.sqrt(w * w + 2 * w * s.A)
    s.A += alpha
    for i in coordinates(s.x):
        s.v[i] -= alpha * s.g[i]
    s.gradient_calls += s.searched
    s.function_calls += 2
    return step


def _lowest_point(s: State, f: Oracle) -> float:
    """Find the root of f's slope by the Illinois method, as a fraction of the way from v to x.

    Of the last bracket it is the end nearer v, where ⟨∇f(y), v − y⟩ ≥ 0, as the proof needs.
    A slope that is NaN lies beyond the domain, which holds x, and so on v's side.
    """
    low, high, at_high = 0.0, 1.0, _slope(s, f, 1.0)
    if not at_high > 0:
        return high
    at_low = _slope(s, f, low)
    moved, tries, width = 0, 0, 1.0
    while high - low > PRECISION and not at_low >= 0:
        fraction = at_low / (at_low - at_high)
        if tries >= _TRIES_TO_HALVE or not 0 <= fraction <= 1:
            fraction = 0.5
        point = min(max(low + fraction * (high - low), low + PRECISION / 2), high - PRECISION / 2)
        slope = _slope(s, f, point)
        # An end that stays twice in a row has its slope halved, or it would stay for ever.
        if slope > 0:
            high, at_high, at_low, moved = point, slope, at_low / (2 if moved == 1 else 1), 1
        else:
            low, at_low, at_high, moved = point, slope, at_high / (2 if moved == -1 else 1), -1
        tries += 1
        if high - low <= width / 2:
            tries, width = 0, high - low
    return low


def _slope(s: State, f: Oracle, fraction: float) -> float:
    """Return ⟨∇f(y), x − v⟩ at the y that lies this fraction of the way from v to x."""
    _move_y(s, fraction)
    s.searched += 1
    # Until the search is over, `s.g` is free.
    f.gradient_kernel(s.y, f.parameters, s.g)
    total = 0.0
    for i in coordinates(s.x):
        total += s.g[i] * (s.x[i] - s.v[i])
    return np.sum(total)  # In plain Python the loop takes all coordinates at once.


def _move_y(s: State, fraction: float) -> None:
    for i in coordinates(s.x):
        s.y[i] = (1 - fraction) * s.v[i] + fraction * s.x[i]


NAMED = [accelerated]
