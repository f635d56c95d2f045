"""Formulas whose least ρ is known in closed form, and what `check` makes of it."""

import json

import mpmath as mp
import pytest

from gensmooth import check
from gensmooth.checking.formula.diagnosis import diagnose
from gensmooth.checking.request import FormulaRequest
from gensmooth.cli import main

ROSENBROCK = "100(y - x^2)^2 + (1 - x)^2"


def found(formula, x0, **keys):
    return diagnose(FormulaRequest(formula=formula, x0=x0, **keys))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("formula", "x0", "rho"),
    [
        ("x^2", "x=1", 0),
        ("sin(x) + x^2/4", "x=1", 0),
        ("log(1 + exp(x))", "x=1", 0),
        ("sin(x+y) + (x-y)^2 - 1.5x + 2.5y", "x=0,y=0", 0),
        ("log(1 + (x-y)^2) + sqrt(1 + x^2)", "x=1,y=2", 0),
        ("x*exp(-x^2 - y^2)", "x=1,y=2", 0),
        ("1/(1 - x^2/pi)", "x=1", 1.5),
        ("-log(cos(x + 1))", "x=0", 2),
        ("x^2 - log(1e6 - x)", "x=1", 2),
        ("x^4", "x=2", 2 / 3),
        ("x^4 - 3x^2", "x=2", 2 / 3),
        ("(x^2 + y^2)^2", "x=1,y=1", 2 / 3),
        ("(x^2+y-11)^2 + (x+y^2-7)^2", "x=0,y=0", 2 / 3),
        ("(a+10b)^2 + 5(c-d)^2 + (b-2c)^4 + 10(a-d)^4", "a=3,b=-1,c=0,d=1", 2 / 3),
        ("x^6 + y^6 - 3x^2*y^2 + x", "x=1,y=1", 4 / 5),
        ("|x|^3", "x=1", 1 / 2),
        ("cosh(x) + x^4", "x=2", 1),
        ("exp(x) - x", "x=2", 1),
        ("cosh(x) + y^4", "x=1,y=1", 1),
        ("exp(x)*(2 + sin(x)) + x^2", "x=1", 1),
        ("cosh(1000(x - 7))", "x=7.001", 1),
        ("x^4 + sin(x^3)", "x=1", 4 / 3),
        ("tan(x)^2", "x=1", 4 / 3),
        ("x + 1/x", "x=2", 1.5),
        ("1/(x^3 + x + 1) + x^2", "x=1", 1.5),
        ("x - log(x)", "x=0.05", 2),
        ("-log(x) - log(1 - x)", "x=0.2", 2),
        ("-log(1 - x^2 - y^2)", "x=0.1,y=0.5", 2),
    ],
)
def test_the_least_rho(formula, x0, rho):
    d = found(formula, x0)
    assert (
        d.global_smoothness.status,
        d.global_smoothness.ell.rho,
        d.global_smoothness.least_rho,
    ) == ("certified", rho, rho)
    assert d.smoothness.everywhere
    assert d.smoothness.ell == d.global_smoothness.ell


@pytest.mark.parametrize(("formula", "x0"), [("exp(x^2)", "x=1"), ("exp(x^2)*exp(y^2)", "x=1,y=1")])
def test_an_infimum_that_is_not_attained(formula, x0):
    """‖∇²f‖/‖∇f‖ grows like 2‖x‖."""
    whole = found(formula, x0).global_smoothness
    assert whole.least_rho == 1 < whole.ell.rho


@pytest.mark.slow
@pytest.mark.parametrize(
    ("formula", "x0", "shown"),
    [
        ("(x*y - 1)^2", "x=2,y=0.1", "x = t, y = 1/t"),
        (ROSENBROCK, "x=-1.2,y=1", "y = t^2 + 0.005 - 0.005/t"),
        ("(t*y - 1)^2", "t=2,y=0.1", "t = t0, y = 1/t0"),
        ("(x^2 - y^2 - 1)^2", "x=2,y=1", "y = sqrt(t^2 - 1)"),
        ("x^2/y + y", "x=1,y=1", "x = 0, y = 1/t"),
        ("x^1.5 + x^2", "x=1", "x → 0"),
        ("x sin(x)", "x=1", "0 again and again"),
        ("cosh(y) + sin(x^2)", "x=1,y=1", "Let only x vary"),
        ("x^2 + |x - 1e6|", "x=1", "kink at x = 1000000"),
    ],
)
def test_no_ell_exists(formula, x0, shown):
    whole = found(formula, x0).global_smoothness
    assert (whole.status, whole.ell) == ("refuted", None)
    assert shown in whole.proof.text


@pytest.mark.slow
@pytest.mark.parametrize(
    "formula", ["x^4 + y^2 + x*y", "exp(x+3y) + exp(x-3y) + exp(-x)", "(x + y)^4 + x^2 + y^2"]
)
def test_a_function_with_an_ell_is_not_refuted(formula):
    assert found(formula, "x=1,y=1").global_smoothness.status != "refuted"


def test_no_power_is_not_no_ell():
    """f″ = 1/x is at most exp(1 + |f′|)."""
    whole = found("x log(x)", "x=2").global_smoothness
    assert whole.status == "undecided"
    assert "no power of u" in whole.proof.text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("formula", "x0", "ell", "status"),
    [
        ("x^2", "x=1", "2", "certified"),
        ("cosh(x)", "x=2", "1 + u", "certified"),
        ("x - log(x)", "x=0.5", "(1 + u)^2", "certified"),
        ("cosh(x) + cosh(y)", "x=1,y=2", "1 + u", "certified"),
        ("(x^2+y-11)^2 + (x+y^2-7)^2", "x=0,y=0", "200 + 3u", "certified"),
        ("exp(x^2)", "x=1", "3 + 3u*log(3 + u)", "certified"),
        ("x^4 + y^4 + x*y", "x=1,y=1", "10exp(u)", "certified"),
        ("x^2 + y^2 + x*y", "x=1,y=1", "4 + 1/(2000000000.5 - u)", "undecided"),
        ("x^4", "x=1", "1 + 4.77u^(2/3)", "certified"),
        ("x^4", "x=1", "1e30 + 4.76u^(2/3)", "refuted"),
        ("exp(x^2)", "x=1", "1000 + 1000u", "refuted"),
        ("x^4 + y^4 + x*y", "x=1,y=1", "1e30 + 1e30u^0.6", "refuted"),
        (ROSENBROCK, "x=-1.2,y=1", "1e40 + u", "refuted"),
    ],
)
def test_claims(formula, x0, ell, status):
    """The least factor of u^(2/3) for x⁴ is 12/4^(2/3) = 4.762."""
    d = found(formula, x0, ell=ell)
    assert (d.global_smoothness.claim.status, d.claim_refuted) == (status, status == "refuted")
    assert d.smoothness.everywhere == (status == "certified")


def test_a_witness_beyond_float64():
    [x] = map(mp.mpf, found("exp(x^2)", "x=1", ell="1000 + 1000u").smoothness.witness)
    assert (2 + 4 * x**2) * mp.exp(x**2) > 1000 + 2000 * abs(x) * mp.exp(x**2)


def test_a_claim_on_a_given_box_stands_though_it_fails_further_out():
    answer = check("x^4", "x=1", ell="100", box="-2:2", max_steps=10)
    assert answer.ok
    assert answer.as_json()["global"]["claim"]["status"] == "refuted"
    assert "on the box only" in answer.theorems["convex_gd"].reason
    assert "fails further out" in " ".join(str(answer).split())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("formula", "x0", "theorem", "basis"),
    [
        ("cosh(x) + x^4", "x=2", "strongly_convex_gd", "on the whole domain"),
        ("x - log(x)", "x=0.5", "convex_gd", "on the whole domain"),
        ("x^4 - 3x^2 + x", "x=2", "nonconvex_gd", "on the whole domain"),
        ("(x*y - 1)^2", "x=2,y=0.1", "nonconvex_gd", "on the box only"),
    ],
)
def test_what_a_verdict_rests_on(formula, x0, theorem, basis):
    result = check(formula, x0).theorems[theorem]
    assert (result.verdict, result.reason) == ("holds", basis)


def test_convexity_that_ends_far_away_is_not_proved_everywhere():
    d = found("x^2 + 1e-3exp(-1e4(x - 1e7)^2)", "x=1")
    assert d.facts.convex.as_json()["note"] != "everywhere"
    assert d.global_smoothness.ell(0.0) >= 18


def test_a_floor_is_not_taken_from_the_box():
    f_star = found("x^4 - 3x^2 - 50exp(-1e6(x - 2.5)^2)", "x=-1").facts.f_star
    assert f_star.value <= 2.5**4 - 3 * 2.5**2 - 50


def test_the_json(capsys):
    assert main(["check", "x^2", "--x0", "x=1", "--json"]) == 0
    whole = json.loads(capsys.readouterr().out)["global"]
    assert [whole[key] for key in ("status", "rho", "L0", "Lrho")] == ["certified", 0, 2, 0]
    assert "bounded" in whole["proof"]
