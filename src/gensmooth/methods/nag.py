"""Nesterov's accelerated gradient method, as in the original's Algorithm 1.

    z₀ = x₀, B₀ = 0, A_t = B_t + 1/η
    B_{t+1} = B_t + (1 + √(4B_t + 1))/2
    y_t     = x_t + (1 − A_t/A_{t+1})(z_t − x_t)
    x_{t+1} = y_t − η∇f(y_t)
    z_{t+1} = z_t − η(A_{t+1} − A_t)∇f(y_t)

The 1/η in A_t is what sets it apart from the textbook method. `growth` is A_{t+1} − A_t. It is
taken from B, since at η = 1e-10 that difference would cancel.
"""

import math

from gensmooth.engine.rule import Method, Oracle, State, coordinates

WRITTEN = """from z = x and B = 0, with η = {eta}, repeat:
b = (1 + sqrt(1 + 4*B))/2;  B ← B + b;  y = x + (z − x)*b/(B + 1/η)
x ← y − η∇f(y);  z ← z − ηb∇f(y)"""


def nag(eta: float) -> Method:
    """Return the original's NAG, its Algorithm 1, at the step size η."""
    numbers = {"eta": eta, "A": 0.0, "B": 0.0, "growth": 0.0}
    return Method(
        update, numbers, ["z"], start, query, recorded=["A"], distance_of="z", written=WRITTEN
    )


def start(s: State, f: Oracle) -> None:
    """Set z₀ = x₀."""
    s.z = s.x


def query(s: State, f: Oracle) -> None:
    """Work out A_t, its growth, and the point y_t at which the gradient is taken."""
    s.A = s.B + 1 / s.eta
    s.growth = (1 + math.sqrt(4 * s.B + 1)) / 2
    pull = s.growth / (s.A + s.growth)
    for i in coordinates(s.x):
        s.y[i] = s.x[i] + pull * (s.z[i] - s.x[i])


def update(s: State, f: Oracle) -> float:
    """Move x and z along ∇f(y_t), and advance B."""
    s.B += s.growth
    for i in coordinates(s.x):
        s.x[i] = s.y[i] - s.eta * s.g[i]
        s.z[i] -= s.eta * s.growth * s.g[i]
    return s.eta


NAMED = [nag]
