"""One function for each class of the original's Table 2. The functions and constants are ours."""

import math
from dataclasses import dataclass

import sympy as sp

from gensmooth.core.smoothness import Ell

x = sp.Symbol("x", real=True)
ANY_POSITIVE = 1e-12
"""Stands for L₀ where every positive value will do."""
ALPHA = 0.5


@dataclass(frozen=True)
class Example:
    name: str
    f: sp.Expr
    ell: Ell
    """With the original's ρ, or one above it if the original claims every ρ above `least_rho`."""
    least_rho: float
    """The infimum of the valid ρ, from the closed form of f″ in terms of f′."""
    probe: tuple[float, float]
    """The range of x to probe, or of log x if the domain is x > 0. The gradient grows along it."""
    half_line: bool = False
    claims_every_larger_rho: bool = False


def _power(name: str, p: sp.Rational, probe: tuple[float, float]) -> Example:
    rho = float((p - 2) / (p - 1))
    ell = Ell(ANY_POSITIVE, float(abs(p - 1) * abs(p) ** (1 / (p - 1))), rho)
    return Example(name, abs(x) ** p if p > 2 else x**p, ell, rho, probe, half_line=bool(p < 1))


EXAMPLES = [
    Example("quadratic", x**2 / 2, Ell(1), 0, (1e-2, 1e4)),
    Example("polynomial", x**4 / 4, Ell(4, 1, 1), 2 / 3, (0.1, 300)),
    Example("exponential", 2**x, Ell(ANY_POSITIVE, math.log(2), 1), 1, (-10, 40)),
    Example(
        "double_exponential", sp.exp(sp.exp(x)),
        Ell(2 * math.e, math.exp(ALPHA - 1) / ALPHA, 1 + ALPHA), 1, (-5, 8),
        claims_every_larger_rho=True,
    ),
    Example("rational", x + 1 / x, Ell(8**0.5, 8**0.5, 1.5), 1.5, (3, -8), half_line=True),
    Example("logarithmic", x - sp.log(x), Ell(2, 2, 2), 2, (3, -12), half_line=True),
    _power("negative_power", sp.Integer(-2), (3, -6)),
    _power("root", sp.Rational(1, 2), (6, -14)),
    _power("high_power", sp.Integer(3), (1e-2, 1e3)),
]  # fmt: skip
