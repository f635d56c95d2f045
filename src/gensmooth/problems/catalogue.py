"""Our test functions: instances that show the rates, families in ρ, and the classes of Table 2.

A complexity is a worst case, and the obvious test functions are far easier than it. So an instance
for a rate has a steep part, or wall, which is not Lipschitz smooth and fixes the admissible step
size, and a flat part, which gives the exponent. A ladder is Σ 4⁻ⁱ h(xᵢ), for one function h that is
its rung. Its gap falls like a power of T until the flattest rung has converged.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
import sympy as sp

from gensmooth.core.errors import InputError
from gensmooth.core.problem import Problem
from gensmooth.core.smoothness import Ell
from gensmooth.problems.formula import Formula

x, y, parameter, rho = sp.symbols("x y parameter rho", real=True)
_RUNGS = sp.symbols("x:12", real=True)
_CUBIC = x**2 / 2 + abs(x) ** 3 / 3
_formula = cache(Formula)
"""One `Formula` for each expression, so that a family with a parameter compiles once."""


def _convex(name: str, f: Formula, start: Sequence[float], ell: Ell, **more: Any) -> Problem:
    """Return a convex problem whose least value is 0, at the origin."""
    x0 = np.array(start, float)
    return Problem(name, f, x0, ell, 0.0, np.zeros_like(x0), convex=True, **more)


def _ladder(name: str, rung: sp.Expr, ell: Ell) -> Problem:
    return _convex(name, Formula(_sum_of_rungs(rung), _RUNGS), [3] * len(_RUNGS), ell)


@cache
def _sum_of_rungs(rung: sp.Expr) -> sp.Expr:
    return sp.Add(*(rung.subs(x, v) / 4**i for i, v in enumerate(_RUNGS)))


@cache
def cubic_ladder() -> Problem:
    """Return the ladder of x²/2 + |x|³/3, which has ρ = 1/2."""
    return _ladder("cubic_ladder", _CUBIC, Ell(1, 2, 1 / 2))


def rescaled_cubic_ladder(c: float) -> Problem:
    """Return the cubic ladder in other units: c·f, whose ℓ is c·ℓ(u/c)."""
    f = _formula(parameter * _sum_of_rungs(_CUBIC), _RUNGS, (parameter,))
    ell = Ell(c, 2 * c**0.5, 1 / 2)
    return replace(cubic_ladder(), objective=f, ell=ell, parameters=np.array([c]))


@cache
def quadratic_ladder() -> Problem:
    """Return the ladder of x²/2, which is as badly scaled as the others but has a constant ℓ."""
    return _ladder("quadratic_ladder", x**2 / 2, Ell(1))


@cache
def cosh_ladder() -> Problem:
    """Return the ladder of cosh x − 1, written so that nothing cancels near 0."""
    return _ladder("cosh_ladder", 2 * sp.sinh(x / 2) ** 2, Ell(1, 1, 1))


def ramp(slope: float) -> Problem:
    """Return Huber's function, GD's classical worst case, plus (cosh(30(|x| − 1)₊) − 1)/900."""
    s = parameter
    huber = sp.Piecewise((x**2 / 2, abs(x) <= s), (s * abs(x) - s**2 / 2, True))
    wall = sp.Piecewise((0, abs(x) <= 1), (sp.sinh(15 * (abs(x) - 1)) ** 2 / 450, True))
    f = _formula(huber + wall, (x,), (s,))
    return _convex("ramp", f, [1.1], Ell(1, 30, 1), parameters=np.array([slope]))


def quartic(mu: float) -> Problem:
    """Return μx²/2 + x⁴/4, which is μ-strongly convex and has ρ = 2/3."""
    name, ell = f"quartic_mu={mu:.15g}", Ell(mu, 3, 2 / 3)
    f = _formula(parameter * x**2 / 2 + x**4 / 4, (x,), (parameter,))
    return _convex(name, f, [2], ell, mu=mu, parameters=np.array([mu]))


def _tail(z: sp.Expr) -> sp.Expr:
    """Return a function that falls to 0, with a slope of about −1/z for 1 ≪ z ≪ 10⁴."""
    return sp.log((10**8 + z**2) / (1 + z**2)) / 2


@cache
def log_tail() -> Problem:
    """Return e⁻ˣ/2 plus a tail on which |f′| is about 1/x. Its infimum, 0, is not attained."""
    f = Formula(sp.exp(-x) / 2 + _tail(x), [x])
    return Problem("log_tail", f, np.array([-4.0]), Ell(1, 1, 1), 0.0)


@cache
def log_tail_valley() -> Problem:
    """Return `log_tail` plus y²/2, in which noise keeps the gradient large at a long step size."""
    f = Formula(sp.exp(-x) / 2 + _tail(x) + y**2 / 2, [x, y])
    return Problem("log_tail_valley", f, np.array([-4.0, 0.0]), Ell(1, 1, 1), 0.0)


@cache
def double_well() -> Problem:
    """Return a non-convex function with a local maximum at 0, two minimisers, and ρ = 1/3."""
    v = 25 * x
    f = abs(v) ** sp.Rational(5, 2) * 2 / 5 - v**2 / 10 + sp.Rational(1, 5) ** 5 / 10
    ell = Ell(125, 1.5 * 25 ** (5 / 3), 1 / 3)
    return Problem("double_well", Formula(f, [x]), np.array([0.04]), ell, 0.0, np.array([0.0016]))


def hilltop() -> Problem:
    """Return the double well from beside its local maximum, so that the gradient rises at first."""
    return replace(double_well(), name="hilltop", x0=np.array([1e-6]))


# For the lemmas: equality, coupled variables and bounded domains.


@cache
def quadratic() -> Problem:
    """Return x²/2, on which many of the lemmas are equalities."""
    return _convex("quadratic", Formula(x**2 / 2, [x]), [1], Ell(1), mu=1.0)


@cache
def radial_quartic() -> Problem:
    """Return ‖x‖²/2 + ‖x‖⁴/4 in five variables."""
    variables = sp.symbols("x:5", real=True)
    square = sum(v**2 for v in variables)
    f = Formula(square / 2 + square**2 / 4, variables)
    return _convex("radial_quartic", f, [1] * 5, Ell(1, 3, 2 / 3), mu=1.0)


@cache
def rational() -> Problem:
    """Return x + 1/x for x > 0, which has ρ = 3/2."""
    f, ell = Formula(x + 1 / x, [x], domain=[x]), Ell(8**0.5, 8**0.5, 1.5)
    return Problem("rational", f, np.array([0.2]), ell, 2.0, np.ones(1), convex=True)


@cache
def log_barrier() -> Problem:
    """Return x − log x, for which f″ = (1 − f′)²."""
    f, ell = Formula(x - sp.log(x), [x], domain=[x]), Ell(2, 2, 2, lambda u: (1 + u) ** 2)
    return Problem("log_barrier", f, np.array([0.05]), ell, 1.0, np.ones(1), convex=True)


@cache
def ball_barrier() -> Problem:
    """Return −log(1 − ‖x‖²) on the unit ball, where ‖∇²f‖ = 2 + ‖x‖u + u²."""
    variables = sp.symbols("x:3", real=True)
    margin = 1 - sum(v**2 for v in variables)
    f = Formula(-sp.log(margin), variables, domain=[margin])
    return _convex("ball_barrier", f, [0.5] * 3, Ell(3, 2, 2, lambda u: 2 + u + u**2), mu=2.0)


@cache
def one_sided_exp() -> Problem:
    """Return e⁻ˣ + x − 1, which is nearly linear on the right and a wall on the left."""
    return _convex("one_sided_exp", Formula(sp.exp(-x) + x - 1, [x]), [1], Ell(1, 1, 1))


INSTANCES: dict[str, Callable[[], Problem]] = {
    "quadratic": quadratic, "quartic": partial(quartic, 0.01), "cubic_ladder": cubic_ladder,
    "cosh_ladder": cosh_ladder, "ramp": partial(ramp, 0.25), "radial_quartic": radial_quartic,
    "one_sided_exp": one_sided_exp, "rational": rational, "log_barrier": log_barrier,
    "ball_barrier": ball_barrier, "log_tail": log_tail, "log_tail_valley": log_tail_valley,
    "double_well": double_well, "hilltop": hilltop,
}  # fmt: skip
"""The problems that a theorem's file may name."""


def distinct_instances() -> list[Problem]:
    """Return each function in `INSTANCES` once. `hilltop` is only another start."""
    return [make() for name, make in INSTANCES.items() if name != "hilltop"]


def instance(name: str) -> Problem:
    """Return the problem of this name in `INSTANCES`."""
    if name not in INSTANCES:
        raise InputError(f"there is no instance {name!r}; those are {', '.join(INSTANCES)}")
    return INSTANCES[name]()


# Families in the exponent ρ, whose walls are as steep as their ℓ allows.


@cache
def _wall(s: sp.Expr) -> sp.Expr:
    """Return the w(s) with w(0) = w′(0) = 0 and w″ = (1 + w′)^ρ, for s ≥ 0 and ρ < 2."""
    power = ((1 + (1 - rho) * s) ** ((2 - rho) / (1 - rho)) - 1) / (2 - rho)
    return sp.Piecewise((sp.exp(s) - 1 - s, sp.Eq(rho, 1)), (power - s, True))


def _depth(exponent: float, slope: float) -> float:
    """Return the s at which the wall has this slope."""
    log = float(np.log1p(slope))
    return log if exponent == 1 else float(np.expm1((1 - exponent) * log)) / (1 - exponent)


def bowl(exponent: float, slope: float) -> Problem:
    """Return w(|x|), the wall on both sides, from the start at which it has this slope."""
    f = _formula(_wall(abs(x)), (x,), (rho,), domain=(1 + (1 - rho) * abs(x),))
    ell = Ell(2**exponent, 2**exponent, exponent, lambda u: (1 + u) ** exponent)
    start, p = [_depth(exponent, slope)], np.array([float(exponent)])
    return _convex("bowl", f, start, ell, parameters=p)


def steepest_plane(R: float) -> Problem:
    """Return w(|x|) + w(|y|) for ρ = 1, from the distance R ≥ 1 and nearly along the first axis.

    In one variable a line search would end at the minimiser.
    """
    f = _formula(_wall(abs(x)).subs(rho, 1) + _wall(abs(y)).subs(rho, 1), (x, y))
    return _convex("plane", f, [np.sqrt(R * R - 0.25), 0.5], Ell(1, 1, 1))


def wall_and_tail(exponent: float, slope: float) -> Problem:
    """Return `log_tail` with w(−x) as its wall, from the start at which that has this slope.

    The tail adds at most 1 to |f″|, and takes at most ½ from |f′|.
    """
    expression = sp.Piecewise((0, x >= 0), (_wall(-x), True)) + _tail(x + sp.S.Half)
    f = _formula(expression, (x,), (rho,), domain=(1 + (1 - rho) * (abs(x) - x) / 2,))
    ell = Ell(1 + 3**exponent, 2**exponent, exponent, lambda u: 1 + (1.5 + u) ** exponent)
    start, p = np.array([-_depth(exponent, slope)]), np.array([float(exponent)])
    return Problem("wall_and_tail", f, start, ell, 0.0, parameters=p)


@dataclass(frozen=True)
class Example:
    """A function of x that stands for one class in Table 2 of the original."""

    name: str
    f: sp.Expr
    rho: sp.Rational
    """The original's exponent, or one above it if the original claims every ρ above the least."""
    probe: tuple[float, float]
    """The range of x to probe, or of log x if the domain is x > 0. The gradient grows along it."""
    half_line: bool = False
    claims_every_larger_rho: bool = False


def _power(name: str, p: sp.Rational, probe: tuple[float, float]) -> Example:
    """Return x^p, whose exponent is ρ = (p − 2)/(p − 1)."""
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
