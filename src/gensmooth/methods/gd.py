"""Gradient descent, x ← x − η∇f(x), at a constant step size and at those that follow u = ‖∇f‖.

It minimises the upper bound that this ℓ gives on f(x − η∇f), where u = ‖∇f‖.

The integral is exact to rounding for any ℓ, since one-step claims about it are attained.
"""

import math

import numpy as np
from numba.extending import register_jitable
from numpy.polynomial import Legendre

from gensmooth.core.smoothness import Ell
from gensmooth.engine.jit import INLINED
from gensmooth.engine.rule import DESCENT, Method, Oracle, State, coordinates


def gd(eta: float) -> Method:
    return Method(_gd_update, {"eta": eta}, written=DESCENT + "{eta}")


def _gd_update(s: State, f: Oracle) -> float:
    for i in coordinates(s.x):
        s.x[i] -= s.eta * s.g[i]
    return s.eta


def clipped(eta: float, gamma: float) -> Method:
    return Method(
        _clipped_update, {"eta": eta, "gamma": gamma}, written=DESCENT + "min({eta}, {gamma}/u)"
    )


def _clipped_update(s: State, f: Oracle) -> float:
    step = min(s.eta, s.gamma / s.u) if s.u != 0 else 0.0
    for i in coordinates(s.x):
        s.x[i] -= step * s.g[i]
    return step


def normalised(eta: float) -> Method:
    return Method(_normalised_update, {"eta": eta}, written=DESCENT + "{eta}/u")


def _normalised_update(s: State, f: Oracle) -> float:
    step = s.eta / s.u if s.u != 0 else 0.0
    for i in coordinates(s.x):
        s.x[i] -= step * s.g[i]
    return step


def smoothed(c: float, L0: float, L1: float) -> Method:
    return Method(
        _smoothed_update, {"c": c, "L0": L0, "L1": L1}, written=DESCENT + "{c}/({L0} + {L1}*u)"
    )


def _smoothed_update(s: State, f: Oracle) -> float:
    step = s.c / (s.L0 + s.L1 * s.u)
    for i in coordinates(s.x):
        s.x[i] -= step * s.g[i]
    return step


WRITTEN_STEP = "log(1 + {L1}*u/({L0} + {L1}*u))/({L1}*u)"


def optimal(L0: float, L1: float) -> Method:
    if L1 == 0:
        return gd(1 / L0)
    return Method(_optimal_update, {"L0": L0, "L1": L1}, written=DESCENT + WRITTEN_STEP)


def _optimal_update(s: State, f: Oracle) -> float:
    step = optimal_step(s.L0, s.L1, s.u)
    for i in coordinates(s.x):
        s.x[i] -= step * s.g[i]
    return step


@register_jitable(**INLINED)
def optimal_step(L0: float, L1: float, u: float) -> float:
    ell = L0 + L1 * u
    share = L1 * u / ell
    return (math.log1p(share) / share if share != 0 else 1.0) / ell


def polyak() -> Method:
    return Method(_polyak_update, written=DESCENT + "gap/u^2")


def _polyak_update(s: State, f: Oracle) -> float:
    # Rounding can take the gap under 0.
    step = max(s.gap, 0.0) / s.u / s.u if s.u != 0 else 0.0
    for i in coordinates(s.x):
        s.x[i] -= step * s.g[i]
    return step


# Lobatto's rule on [0, 1]. It has nodes at both ends, so it sees a kink of ℓ that lies near one.
_COUNT = 12
_LEGENDRE = Legendre.basis(_COUNT - 1, domain=[0, 1])
_NODES = np.array([0.0, *_LEGENDRE.deriv().roots(), 1.0])
_WEIGHTS = 1 / (_COUNT * (_COUNT - 1) * _LEGENDRE(_NODES) ** 2)
_WRITTEN = "∫₀¹ dv/ℓ(u + uv); with SciPy, that is\nquad(lambda v: 1/ell(u + u*v), 0, 1)[0]"
_TOLERANCE = 1e-15
# Enough for several kinks. It ends the search if ℓ itself is noisy.
_MOST_SPLITS = 400


def tyurin() -> Method:
    return Method(_tyurin_update, written=DESCENT + _WRITTEN)


def tyurin_for(ell: Ell) -> Method:
    """For an affine ℓ the integral has a closed form, which is the optimal step."""
    return optimal(**ell.affine(0.0)) if ell.is_affine else tyurin()


def _tyurin_update(s: State, f: Oracle) -> float:
    step = _integral(f, s.u)
    for i in coordinates(s.x):
        s.x[i] -= step * s.g[i]
    return step


def _integral(f: Oracle, u: float) -> float:
    """From left to right. A piece is halved until halving it no longer changes its integral."""
    whole = _piece(f, u, 0.0, 1.0)
    negligible, total, left, width, splits = whole / 1000, 0.0, 0.0, 1.0, 0
    while True:
        first, second = _piece(f, u, left, width / 2), _piece(f, u, left + width / 2, width / 2)
        if (
            abs(first + second - whole) > _TOLERANCE * (whole + negligible)
            and splits < _MOST_SPLITS
        ):
            whole, width, splits = first, width / 2, splits + 1
            continue
        total, left = total + first + second, left + width
        if left >= 1:
            return total
        width = min(2 * width, 1 - left)
        whole = _piece(f, u, left, width)


def _piece(f: Oracle, u: float, left: float, width: float) -> float:
    total = 0.0
    for k in coordinates(_NODES):
        total += _WEIGHTS[k] / f.ell(u + u * (left + width * _NODES[k]))
    return width * np.sum(total)
