"""L₀ and L_ρ from an argument: a float proposes them, and a cover of the domain decides."""

import math
from collections.abc import Callable
from decimal import ROUND_CEILING, Context
from functools import partial

import numpy as np
import sympy as sp

from gensmooth.checking.envelope import LEAST_L0, Aim, with_lower_L0
from gensmooth.checking.facts import round_up
from gensmooth.checking.formula.landscape import Cloud
from gensmooth.core.smoothness import Ell
from gensmooth.proofs.argument import Argument
from gensmooth.proofs.cover import Cover, Power
from gensmooth.proofs.orders import UndecidedError

_NEAR = 1.1
"""A target that is proved up to this factor is kept."""
_ROUNDS = 3
_TINY_GRADIENT, _LARGEST = 1e-3, 1e300


def proved_ell(argument: Argument, rho: sp.Expr, cloud: Cloud, aim: Aim) -> Ell:
    """Near what the samples need if that holds, or else with as long a step as the covers allow."""
    fit = aim.fit(cloud.gradient, cloud.curvature, float(rho))
    best, target = None, _lowered(fit, partial(cloud.least_L0, rho=fit.rho), aim)
    for _ in range(_ROUNDS):
        cover = argument.cover(_exact(target, rho))
        if rho == 0:
            return _constant(cover)
        if cover.demand(_exact(target, rho)).max() <= _NEAR:
            return _raised(target, rho, cover)
        target = _raised(_fitted(cover, target, aim), rho, cover)
        if best and _NEAR * aim.L(target) >= aim.L(best):
            return min(best, target, key=aim.L)
        best = target
    return target


def _exact(ell: Ell, rho: sp.Expr) -> Power:
    return Power(ell.L0, ell.Lrho, rho)


def _constant(cover: Cover) -> Ell:
    if not (largest := max(float(cover.curvature.max()), 1e-300)) < _LARGEST:
        raise UndecidedError
    return Ell(float(Context(3, ROUND_CEILING).create_decimal(largest)))


def _raised(ell: Ell, rho: sp.Expr, cover: Cover) -> Ell:
    """Until the cover proves it."""
    for _ in range(3):
        if (demand := float(cover.demand(_exact(ell, rho)).max())) <= 1:
            return ell
        L0, Lrho = (round_up(demand * (1 + 1e-9) * constant) for constant in (ell.L0, ell.Lrho))
        if not L0 + Lrho < _LARGEST:
            break
        ell = Ell(L0, Lrho, ell.rho)
    raise UndecidedError


def _fitted(cover: Cover, like: Ell, aim: Aim) -> Ell:
    needed = cover.ratio[cover.curvature > _LARGEST].max(initial=like.Lrho / 1000)
    candidates = []
    for Lrho in map(round_up, needed * (1 + np.geomspace(1e-3, 1e9, 200))):
        least = LEAST_L0 * Lrho * np.power(2 * aim.g0, like.rho)
        L0 = round_up(max(cover.least_L0(Lrho), min(least, like.L0), 1e-300))
        if math.isfinite(L0 + Lrho):
            candidates.append(Ell(L0, Lrho, like.rho))
    if not candidates:
        raise UndecidedError
    return _lowered(min(candidates, key=aim.L), cover.least_L0, aim)


def _lowered(ell: Ell, least_L0: Callable[[float], float], aim: Aim) -> Ell:
    """x⁴ allows any L₀ > 0, but nothing is gained under the curvature at a tiny gradient."""
    tiny = (_TINY_GRADIENT * min(1.0, aim.g0)) ** ell.rho
    return with_lower_L0(ell, lambda Lrho: max(least_L0(Lrho), Lrho * tiny), aim)
