"""Our test functions: instances that show the rates, families in ρ, and the classes of Table 2.

A complexity is a worst case, and the obvious test functions are far easier than it. Each of
these has a steep part, which is not Lipschitz smooth and fixes the admissible step, and a flat
part, which gives the exponent.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
import sympy as sp

from gensmooth.core.errors import InputError
from gensmooth.core.problem import Problem
from gensmooth.core.smoothness import Ell
from gensmooth.problems.formula import Formula

x, y, parameter = sp.symbols("x y parameter", real=True)
RUNGS = 12
_VARIABLES = sp.symbols(f"x:{RUNGS}", real=True)
_CUBIC = x**2 / 2 + abs(x) ** 3 / 3


def _ladder(name: str, rung: sp.Expr, ell: Ell) -> Problem:
    """Σ 4⁻ⁱ rung(xᵢ). The power law lasts until the flattest rung has converged."""
    f = Formula(_rungs(rung, _VARIABLES), _VARIABLES)
    return Problem(name, f, np.full(RUNGS, 3.0), ell, 0.0, np.zeros(RUNGS), convex=True)


def _rungs(rung: sp.Expr, coordinates: Iterable[sp.Expr]) -> sp.Expr:
    return sp.Add(*(rung.subs(x, v) / 4**i for i, v in enumerate(coordinates)))


@cache
def cubic_ladder() -> Problem:
    return _ladder("cubic_ladder", _CUBIC, Ell(1, 2, 1 / 2))


@cache
def _rescaled_cubic_ladder() -> Formula:
    return Formula(parameter * _rungs(_CUBIC, _VARIABLES), _VARIABLES, [parameter])


def rescaled_cubic_ladder(c: float) -> Problem:
    """The same problem in other units: c·f, whose ℓ is c·ℓ(u/c)."""
    f, ell = _rescaled_cubic_ladder(), Ell(c, 2 * c**0.5, 1 / 2)
    return replace(cubic_ladder(), objective=f, ell=ell, parameters=np.array([c]))


@cache
def quadratic_ladder() -> Problem:
    """The control for the others: as badly scaled, but with a constant ℓ."""
    return _ladder("quadratic_ladder", x**2 / 2, Ell(1))


@cache
def cosh_ladder() -> Problem:
    """The rung is cosh x − 1, written so that nothing cancels near 0."""
    return _ladder("cosh_ladder", 2 * sp.sinh(x / 2) ** 2, Ell(1, 1, 1))


@cache
def _ramp() -> Formula:
    s = parameter
    huber = sp.Piecewise((x**2 / 2, abs(x) <= s), (s * abs(x) - s**2 / 2, True))
    wall = sp.Piecewise((0, abs(x) <= 1), (sp.sinh(15 * (abs(x) - 1)) ** 2 / 450, True))
    return Formula(huber + wall, [x], [s])


def ramp(slope: float) -> Problem:
    """Huber's function, GD's classical worst case, with the wall (cosh(30(|x| − 1)) − 1)/900."""
    return Problem(
        "ramp", _ramp(), np.array([1.1]), Ell(1, 30, 1), 0.0, np.zeros(1),
        convex=True, parameters=np.array([slope]),
    )  # fmt: skip


@cache
def _quartic() -> Formula:
    return Formula(parameter * x**2 / 2 + x**4 / 4, [x], [parameter])


def quartic(mu: float) -> Problem:
    return Problem(
        f"quartic_mu={mu:.15g}", _quartic(), np.array([2.0]), Ell(mu, 3, 2 / 3), 0.0, np.zeros(1),
        convex=True, mu=mu, parameters=np.array([mu]),
    )  # fmt: skip


def _log_tail() -> sp.Expr:
    return sp.exp(-x) / 2 + sp.log((10**8 + x**2) / (1 + x**2)) / 2


@cache
def log_tail() -> Problem:
    """|f′| is about 1/x for 1 ≪ x ≪ 10⁴, and f* = 0 is not attained."""
    return Problem("log_tail", Formula(_log_tail(), [x]), np.array([-4.0]), Ell(1, 1, 1), 0.0)


@cache
def log_tail_valley() -> Problem:
    """The added y²/2 turns noise into a gradient floor, which a long step cannot get under."""
    f = Formula(_log_tail() + y**2 / 2, [x, y])
    return Problem("log_tail_valley", f, np.array([-4.0, 0.0]), Ell(1, 1, 1), 0.0)


@cache
def double_well() -> Problem:
    v = 25 * x
    f = abs(v) ** sp.Rational(5, 2) * 2 / 5 - v**2 / 10 + sp.Rational(1, 5) ** 5 / 10
    ell = Ell(125, 1.5 * 25 ** (5 / 3), 1 / 3)
    return Problem("double_well", Formula(f, [x]), np.array([0.04]), ell, 0.0, np.array([0.0016]))


def hilltop() -> Problem:
    """The double well from beside its local maximum, so that the gradient rises before it falls."""
    return replace(double_well(), name="hilltop", x0=np.array([1e-6]))


# For the lemmas: equality, coupled variables and bounded domains.


@cache
def quadratic() -> Problem:
    f = Formula(x**2 / 2, [x])
    return Problem("quadratic", f, np.ones(1), Ell(1), 0.0, np.zeros(1), convex=True, mu=1.0)


@cache
def radial_quartic() -> Problem:
    variables = sp.symbols("x:5", real=True)
    square = sum(v**2 for v in variables)
    f, ell = Formula(square / 2 + square**2 / 4, variables), Ell(1, 3, 2 / 3)
    return Problem("radial_quartic", f, np.ones(5), ell, 0.0, np.zeros(5), convex=True, mu=1.0)


@cache
def rational() -> Problem:
    f, ell = Formula(x + 1 / x, [x], domain=[x]), Ell(8**0.5, 8**0.5, 1.5)
    return Problem("rational", f, np.array([0.2]), ell, 2.0, np.ones(1), convex=True)


@cache
def log_barrier() -> Problem:
    """f″ = (1 − f′)²."""
    f, ell = Formula(x - sp.log(x), [x], domain=[x]), Ell(2, 2, 2, lambda u: (1 + u) ** 2)
    return Problem("log_barrier", f, np.array([0.05]), ell, 1.0, np.ones(1), convex=True)


@cache
def ball_barrier() -> Problem:
    """−log(1 − ‖x‖²) on the unit ball, where ‖∇²f‖ = 2 + ‖x‖u + u²."""
    variables = sp.symbols("x:3", real=True)
    margin = 1 - sum(v**2 for v in variables)
    f, ell = (
        Formula(-sp.log(margin), variables, domain=[margin]),
        Ell(3, 2, 2, lambda u: 2 + u + u**2),
    )
    return Problem("ball_barrier", f, np.full(3, 0.5), ell, 0.0, np.zeros(3), convex=True, mu=2.0)


@cache
def one_sided_exp() -> Problem:
    """Flat on the right, and an exponential wall on the left."""
    f = Formula(sp.exp(-x) + x - 1, [x])
    return Problem("one_sided_exp", f, np.ones(1), Ell(1, 1, 1), 0.0, np.zeros(1), convex=True)


INSTANCES: dict[str, Callable[[], Problem]] = {
    "quadratic": quadratic, "quartic": partial(quartic, 0.01), "cubic_ladder": cubic_ladder,
    "cosh_ladder": cosh_ladder, "ramp": partial(ramp, 0.25), "radial_quartic": radial_quartic,
    "one_sided_exp": one_sided_exp, "rational": rational, "log_barrier": log_barrier,
    "ball_barrier": ball_barrier, "log_tail": log_tail, "log_tail_valley": log_tail_valley,
    "double_well": double_well, "hilltop": hilltop,
}  # fmt: skip


def everything() -> list[Problem]:
    """One problem of each kind. `hilltop` is only another start."""
    return [make() for name, make in INSTANCES.items() if name != "hilltop"]


def instance(name: str) -> Problem:
    if name not in INSTANCES:
        raise InputError(f"there is no instance {name!r}; those are {', '.join(INSTANCES)}")
    return INSTANCES[name]()


rho = sp.Symbol("rho", real=True)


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
