"""One function for each class of the original's Table 2. The functions are ours."""

from dataclasses import dataclass

import sympy as sp

x = sp.Symbol("x", real=True)


@dataclass(frozen=True)
class Example:
    name: str
    f: sp.Expr
    rho: sp.Rational
    """The original's, or one above it if the original claims every ρ above the least."""
    probe: tuple[float, float]
    """The range of x to probe, or of log x if the domain is x > 0. The gradient grows along it."""
    half_line: bool = False
    claims_every_larger_rho: bool = False


def _power(name: str, p: sp.Rational, probe: tuple[float, float]) -> Example:
    f = abs(x) ** p if p > 2 else x**p
    return Example(name, f, (p - 2) / (p - 1), probe, half_line=bool(p < 1))


EXAMPLES = [
    Example("quadratic", x**2 / 2, sp.Integer(0), (1e-2, 1e4)),
    Example("polynomial", x**4 / 4, sp.Integer(1), (0.1, 300)),
    Example("exponential", 2**x, sp.Integer(1), (-10, 40)),
    Example(
        "double_exponential", sp.exp(sp.exp(x)), sp.Rational(3, 2), (-5, 8),
        claims_every_larger_rho=True,
    ),
    Example("rational", x + 1 / x, sp.Rational(3, 2), (3, -8), half_line=True),
    Example("logarithmic", x - sp.log(x), sp.Integer(2), (3, -12), half_line=True),
    _power("negative_power", sp.Integer(-2), (3, -6)),
    _power("root", sp.Rational(1, 2), (6, -14)),
    _power("high_power", sp.Integer(3), (1e-2, 1e3)),
]  # fmt: skip
