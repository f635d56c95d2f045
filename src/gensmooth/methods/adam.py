"""Adam (Kingma and Ba, 2015), with its usual β₁, β₂ and ε."""

import math

import numpy as np

from gensmooth.methods.rule import Method, Oracle, State, coordinates

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8


def adam(eta: float) -> Method:
    return Method(update, {"eta": eta}, ["m", "v"])


def update(s: State, f: Oracle) -> float:
    bias1, bias2 = 1 - _power(BETA1, s.t + 1), 1 - _power(BETA2, s.t + 1)
    for i in coordinates(s.x):
        s.m[i] = BETA1 * s.m[i] + (1 - BETA1) * s.g[i]
        s.v[i] = BETA2 * s.v[i] + (1 - BETA2) * s.g[i] * s.g[i]
        s.x[i] -= s.eta * (s.m[i] / bias1 / (np.sqrt(s.v[i] / bias2) + EPSILON))
    return s.eta


def _power(beta: float, t: float) -> float:
    """βᵗ, held above the slow subnormal numbers, where it no longer matters."""
    return math.exp(max(t * math.log(beta), -50))
