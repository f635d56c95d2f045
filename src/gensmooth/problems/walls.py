"""Families with ρ as a parameter, built on the steepest wall that ℓ(u) = (1 + u)^ρ allows."""

from functools import cache

import numpy as np
import sympy as sp

from gensmooth.core.problem import Problem
from gensmooth.core.smoothness import Ell
from gensmooth.problems.formula import Formula

x, rho = sp.symbols("x rho", real=True)


def _wall(s: sp.Expr) -> sp.Expr:
    """For s ≥ 0: it starts flat at 0, and w″ = (1 + w′)^ρ. Needs ρ < 2."""
    power = ((1 + (1 - rho) * s) ** ((2 - rho) / (1 - rho)) - 1) / (2 - rho)
    return sp.Piecewise((sp.exp(s) - 1 - s, sp.Eq(rho, 1)), (power - s, True))


def _depth(exponent: float, slope: float) -> float:
    """The s at which the wall has this slope."""
    log = float(np.log1p(slope))
    return log if exponent == 1 else float(np.expm1((1 - exponent) * log)) / (1 - exponent)


@cache
def _bowl() -> Formula:
    return Formula(_wall(abs(x)), [x], [rho], domain=[1 + (1 - rho) * abs(x)])


def bowl(exponent: float, slope: float) -> Problem:
    """The wall on both sides, from where it has this slope."""
    ell = Ell(2**exponent, 2**exponent, exponent, lambda u: (1 + u) ** exponent)
    start, p = np.array([_depth(exponent, slope)]), np.array([float(exponent)])
    return Problem("bowl", _bowl(), start, ell, 0.0, np.zeros(1), convex=True, parameters=p)


@cache
def _steepest_plane() -> Formula:
    y = sp.Symbol("y", real=True)
    return Formula(_wall(abs(x)).subs(rho, 1) + _wall(abs(y)).subs(rho, 1), [x, y])


def steepest_plane(R: float) -> Problem:
    """The wall of ℓ(u) = 1 + u along both axes, from the distance R ≥ 1, nearly along the first.

    In one variable a line search would end at the minimiser.
    """
    start = np.array([np.sqrt(R * R - 0.25), 0.5])
    return Problem("plane", _steepest_plane(), start, Ell(1, 1, 1), 0.0, np.zeros(2), convex=True)


@cache
def _wall_and_tail() -> Formula:
    z = x + sp.S.Half
    f = sp.Piecewise((0, x >= 0), (_wall(-x), True)) + sp.log((10**8 + z**2) / (1 + z**2)) / 2
    return Formula(f, [x], [rho], domain=[1 + (1 - rho) * (abs(x) - x) / 2])


def wall_and_tail(exponent: float, slope: float) -> Problem:
    """`log_tail` with this wall. The tail adds at most 1 to |f″|, and takes at most ½ from |f′|."""
    ell = Ell(1 + 3**exponent, 2**exponent, exponent, lambda u: 1 + (1.5 + u) ** exponent)
    start, p = np.array([-_depth(exponent, slope)]), np.array([float(exponent)])
    return Problem("wall_and_tail", _wall_and_tail(), start, ell, 0.0, parameters=p)
