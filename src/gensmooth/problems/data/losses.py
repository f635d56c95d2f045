"""The losses. Each is a term in z = a·w and the target y, and f is its mean over the rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import expit, logit

from gensmooth.core.arrays import Array
from gensmooth.engine.jit import inlined
from gensmooth.problems import elementary


@dataclass(frozen=True, eq=False)
class Loss:
    name: str
    formula: str
    term: Callable[[float, float], tuple[float, float]]
    """Kernel (z, y) → its value, and its slope in z."""
    curvature: Callable[[Array, Array], Array]
    link: Callable[[float], float] = float
    """The best constant z, from the mean of y."""
    allows: Callable[[Array], Array] = np.isfinite
    needs: str = ""
    """What `allows` asks of y."""
    affine_in_y: bool = True
    p: float = 2.0


@inlined
def _squared(z: float, y: float) -> tuple[float, float]:
    return (z - y) * (z - y) / 2, z - y


@inlined
def _logistic(z: float, y: float) -> tuple[float, float]:
    """Neither part overflows, or cancels where z is large and y is right."""
    small = elementary.exp(-abs(z))
    side, rest = 1.0 * (z > 0), small / (1 + small)
    return (side - y) * z + math.log1p(small), (side - y) + (1 - 2 * side) * rest


@inlined
def _poisson(z: float, y: float) -> tuple[float, float]:
    rate = elementary.exp(z)
    return rate - y * z, rate - y


@inlined
def _gamma(z: float, y: float) -> tuple[float, float]:
    ratio = y * elementary.exp(-z)
    return ratio + z, 1 - ratio


def _lp(p: float) -> Loss:
    @inlined
    def term(z: float, y: float) -> tuple[float, float]:
        slope = abs(z - y) ** (p - 2) * (z - y)
        return slope * (z - y) * (1 / p), slope

    def curvature(z: Array, y: Array) -> Array:
        return (p - 1) * np.abs(z - y) ** (p - 2)

    return Loss("lp", f"|z − y|^{p:g}/{p:g}", term, curvature, affine_in_y=False, p=p)


_LOSSES = [
    Loss("squared", "(z − y)²/2", _squared, lambda z, y: np.ones_like(z), affine_in_y=False),
    Loss(
        "logistic", "log(1 + exp(z)) − yz", _logistic, lambda z, y: expit(z) * expit(-z), logit,
        lambda y: (y == 0) | (y == 1), "two classes, such as 0 and 1",
    ),
    Loss(
        "poisson", "exp(z) − yz", _poisson, lambda z, y: np.exp(z), math.log,
        lambda y: y >= 0, "counts, which are not negative",
    ),
    Loss(
        "gamma", "y exp(−z) + z", _gamma, lambda z, y: y * np.exp(-z), math.log,
        lambda y: y > 0, "positive numbers",
    ),
]  # fmt: skip


@cache
def loss_named(name: str, p: float | None = None) -> Loss:
    return _lp(float(p)) if p else next(loss for loss in _LOSSES if loss.name == name)
