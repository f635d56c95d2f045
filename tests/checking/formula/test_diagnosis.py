import math

import numpy as np
import pytest

from gensmooth.checking.formula.diagnosis import diagnose
from gensmooth.checking.request import FormulaRequest
from gensmooth.core.errors import InputError

ROSENBROCK = "100(y - x^2)^2 + (1 - x)^2"
POWELL = "(a + 10b)^2 + 5(c - d)^2 + (b - 2c)^4 + 10(a - d)^4"
# NIST StRD, DanWood.
DANWOOD = "+".join(
    f"({y} - p {x}^q)^2"
    for x, y in zip(
        [1.309, 1.471, 1.49, 1.565, 1.611, 1.68],
        [2.138, 3.421, 3.597, 4.34, 4.882, 5.66],
        strict=True,
    )
).replace("p ", "p*")


def found(formula, x0, **keys):
    return diagnose(FormulaRequest(formula=formula, x0=x0, **keys))


@pytest.mark.parametrize(
    ("formula", "x0", "rho", "slope", "curvature"),
    [
        ("x^4", 2, 2 / 3, lambda x: 4 * x**3, lambda x: 12 * x**2),
        ("cosh(x)", 2, 1, np.sinh, np.cosh),
        ("x - log(x)", 0.05, 2, lambda x: 1 - 1 / x, lambda x: x**-2),
        (
            "x^-12 - 2x^-6",
            0.8,
            14 / 13,
            lambda x: 12 * (x**-7 - x**-13),
            lambda x: 156 * x**-14 - 84 * x**-8,
        ),
    ],
)
def test_one_variable(formula, x0, rho, slope, curvature):
    s = found(formula, {"x": x0}).smoothness
    x = np.linspace(*s.box[0], 100_001)
    assert (s.status, s.as_json()["least_rho"]) == ("certified", rho)
    assert s.ell.rho >= rho
    assert 0.9 < np.max(abs(curvature(x)) / s.ell(abs(slope(x)))) <= 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("formula", "x0", "trend", "convex", "f_star"),
    [
        (ROSENBROCK, "x=-1.2,y=1", "growing", False, 0),
        (POWELL, "a=3,b=-1,c=0,d=1", "settles", True, 0),
        ("(x^2+y-11)^2 + (x+y^2-7)^2", "x=0,y=0", "settles", False, 0),
        (
            "exp(x+3y-0.1) + exp(x-3y-0.1) + exp(-x-0.1)",
            "x=-1,y=1",
            "undecided",
            True,
            8**0.5 / math.e**0.1,
        ),
        ("sin(x+y) + (x-y)^2 - 1.5x + 2.5y + 1", "x=0,y=0", "settles", False, None),
        (DANWOOD, "p=0.7,q=4", "growing", False, 0),
    ],
    ids=["Rosenbrock", "Powell", "Himmelblau", "Boyd", "McCormick", "DanWood"],
)
def test_standard_problems(formula, x0, trend, convex, f_star):
    d = found(formula, x0)
    assert (d.smoothness.status, d.smoothness.growth.trend) == ("certified", trend)
    assert (d.facts.convex.value, d.facts.f_star.value) == (convex, pytest.approx(f_star))


def test_a_certificate_covers_rosenbrocks_valley():
    s = found(ROSENBROCK, "x=-1.2,y=1", box="x=-4:4,y=-16:17").smoothness
    assert s.ell(1.0) >= 800 * 4**2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("formula", "x0", "ell", "status"),
    [
        ("cosh(x) + x^4", "x=2", "16.31 + u", "certified"),
        ("cosh(x) + x^4", "x=2", "15.1 + u", "refuted"),
        ("cosh(x) - 1", "x=2.5", "1 + u", "certified"),
        ("cosh(x) - 1", "x=2.5", "0.9999999999 + u", "refuted"),
        ("x - log(x)", "x=0.05", "(1 + u)^2", "certified"),
        ("x^4/4", "x=1", "4 + u", "certified"),
        ("x^4/4", "x=1", "3.99999999 + u", "refuted"),
        ("x^4", "x=1", "1000", "refuted"),
        ("x^2 + 1e-9 exp(-1e12 (x - 0.3137)^2)", "x=1", "3 + u", "refuted"),
        ("x^2 + |x - 0.3|", "x=1", "3 + u", "refuted"),
        ("cosh(x) + cosh(y)", "x=1,y=2", "1 + u", "certified"),
        ("cosh(x) + cosh(y) + (x - y)^2/1e9", "x=1,y=2", "1.000000004 + u", "sampled"),
    ],
)
def test_claims(formula, x0, ell, status):
    d = found(formula, x0, ell=ell)
    assert (d.smoothness.status, d.claim_refuted) == (status, status == "refuted")


def test_a_witness_breaks_the_claim():
    [x] = found("cosh(x) + x^4", "x=2", ell="10 + u").smoothness.witness
    assert math.cosh(x) + 12 * x**2 > 10 + abs(math.sinh(x) + 4 * x**3)


def test_a_local_minimum_is_not_f_star():
    least = min(np.polyval([1, 0, -3, 1, 0], np.roots([4, 0, -6, 1])))
    assert found("x^4 - 3x^2 + x", "x=2").facts.f_star.value == pytest.approx(least)


@pytest.mark.parametrize(
    ("formula", "obstacle"),
    [
        ("x^3 - 3x", "unbounded"), ("-log(x)", "unbounded"), ("x", "unbounded"),
        ("x log(x)", "not closed"), ("|x|", "refuted"), ("|x|^1.5", "refuted"),
    ],
)  # fmt: skip
def test_no_theorem_applies(formula, obstacle):
    assert obstacle in found(formula, "x=2").obstacle


def test_an_infimum_is_not_a_minimiser():
    facts = found("exp(-x)", "x=0").facts
    assert (facts.f_star.value, facts.x_star.value) == (0, None)


@pytest.mark.parametrize(
    "claim",
    [{"mu": 2.1}, {"f_star": 0.1}, {"x_star": "x=0.1"}, {"formula": "cos(x)", "convex": True}],
)
def test_a_false_hypothesis_is_refuted(claim):
    assert found(**{"formula": "x^2", "x0": "x=1"} | claim).claim_refuted


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"formula": "exp(x^2)", "x0": "x=30"}, "overflow"),
        ({"ell": "1/(1 + u)"}, "non-decreasing"),
        ({"ell": "u"}, "positive"),
        ({"formula": "sin(x)^2 + cos(x)^2"}, "constant"),
        ({"formula": "2ˣ"}, "raised letter"),
        ({"ell": "1 + x"}, "formula in u"),
        ({"formula": "x + 1/x", "box": "-1:2"}, "inside the domain"),
        ({"box": "2:3"}, "not strictly inside"),
    ],
)
def test_bad_input(keys, message):
    with pytest.raises(InputError, match=message):
        found(**{"formula": "x^2", "x0": "x=1"} | keys)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("formula", "x0", "f_star"),
    [
        ("-exp(-(x-100)^2 - (y-100)^2)", "x=99,y=0", -1),
        ("1/(x^2 - 2x + 1) + x^2", "x=2", 4.7996),
        ("1/sin(x)^2 + x", "x=1", 2.3495),
        ("x^2 - 1e15 x", "x=1", -2.5e29),
        ("|sqrt(x) - 1|^3", "x=2", 0),
    ],
)
def test_f_star_past_narrow_wells_poles_and_long_ways(formula, x0, f_star):
    assert found(formula, x0).facts.f_star.value == pytest.approx(f_star, rel=1e-3, abs=1e-6)


@pytest.mark.parametrize(
    ("formula", "x0", "status"),
    [("(x y - 1)^2 + x^2", "x=1,y=1", "sampled"), ("x^2 exp(-x^2)", "x=3", "certified")],
)
def test_a_minimiser_is_certified_only_in_exact_arithmetic(formula, x0, status):
    assert found(formula, x0).facts.x_star.status == status


@pytest.mark.parametrize(("formula", "rho"), [("(x - 1e6)^4", 2 / 3), ("x^2 + exp(x/1e5)", 1)])
def test_the_least_rho_ignores_shift_and_scale(formula, rho):
    assert found(formula, "x=1").smoothness.as_json()["least_rho"] == rho


def test_a_narrow_well_far_away_is_found():
    facts = found("x^2 + y^2 - 500exp(-(x-8)^2 - (y-8)^2)", "x=1,y=1").facts
    assert facts.convex.value is False
    assert facts.x_star.value == pytest.approx([8 * 500 / 501] * 2, rel=1e-4)
