"""The domain ends where the base of a root turns negative, and goes on where it touches 0."""

import math

import mpmath as mp
import numpy as np
import pytest

from gensmooth import InputError, check
from gensmooth.checking.formula.diagnosis import diagnose
from gensmooth.checking.request import FormulaRequest


def found(formula, x0, **keys):
    return diagnose(FormulaRequest(formula=formula, x0=x0, **keys))


@pytest.mark.slow
@pytest.mark.parametrize("start", [1, -2])
@pytest.mark.parametrize(
    ("root", "function"),
    [
        ("max(x,0)^2.5", lambda x: max(x, 0) ** mp.mpf(2.5)),
        ("(cosh(x)-1)^1.5", lambda x: (mp.cosh(x) - 1) ** mp.mpf(1.5)),
        ("(x+abs(x))^2.5", lambda x: (x + abs(x)) ** mp.mpf(2.5)),
        ("(1-cos(x))^1.5", lambda x: (1 - mp.cos(x)) ** mp.mpf(1.5)),
        ("(x^2+6x+9)^1.5", lambda x: abs(x + 3) ** 3),
    ],
)
def test_an_ell_that_is_certified_holds_on_both_sides_of_a_touch(root, function, start):
    diagnosis = found(f"(x+1)^2 + {root}", f"x={start}")
    assert diagnosis.facts.domain[:3] == (True, "certified", "everywhere")
    assert diagnosis.global_smoothness.status == "certified"
    with mp.workdps(40):
        for x in mp.linspace(-5.01, 4.03, 60):
            _, slope, curvature = mp.diffs(lambda x: (x + 1) ** 2 + function(x), x, 2)
            assert abs(curvature) <= diagnosis.global_smoothness.ell(float(abs(slope)))


def test_a_minimiser_where_the_base_is_0_is_accepted():
    diagnosis = found("(x+1)^2+max(x,0)^2.5", "x=1", x_star="x=-1")
    assert not diagnosis.claim_refuted
    assert diagnosis.problem.R == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("root", "kink"),
    [
        ("sqrt(x^2-2*x+1)", 1),
        ("sqrt(x^2*(x+5))", 0),
        ("sqrt(1-cos(x/4))", 0),
        ("max(x,0)^1.5", 0),
        ("sqrt(x*sinh(x))", 0),
        ("acosh(1+x^2)", 0),
        ("acos(cos(x/4))", 0),
    ],
)
def test_a_kink_under_a_root_is_seen(root, kink):
    diagnosis = found(f"(x+1)^2 + {root}", "x=2.5")
    assert diagnosis.smoothness.status in ("refuted", "undecided")
    assert diagnosis.global_smoothness.status != "certified"
    assert diagnosis.smoothness.witness == pytest.approx([kink], abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("root", ["(exp(x)-1-x)^1.5", "(x*exp(x)-x)^1.5"])
def test_a_touch_that_is_not_proved_leaves_the_domain_undecided(root):
    diagnosis = found(f"(x+1)^2 + {root}", "x=1")
    assert diagnosis.global_smoothness.status == diagnosis.facts.domain.status == "undecided"


def test_a_base_that_turns_negative_still_ends_the_domain():
    diagnosis = found("x^2 + (exp(x)-1)^2.5", "x=1")
    assert diagnosis.facts.domain.value is False
    with pytest.raises(InputError, match="outside the domain"):
        found("x^2 + (exp(x)-1)^2.5", "x=-1")


def test_rounding_next_to_a_removable_pole_is_no_stationary_point():
    facts = found("(x+2)^2+sin(x)/x", "x=1").facts
    assert "a lower bound only" in facts.f_star.note
    assert facts.x_star.value is None


@pytest.mark.parametrize("term", ["x*({})^(-1)", "x/({})", "x*log({})"])
def test_a_constant_that_cancels_to_0_is_no_divisor(term):
    with pytest.raises(InputError, match="may divide by zero"):
        found("x^2 + " + term.format("sin(1)^2+cos(1)^2-1"), "x=1")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("formula", "x0", "x_star", "R"),
    [
        ("(x+y)^2", "x=100,y=-99", None, math.sqrt(0.5)),
        ("(x+y)^2", "x=100,y=-99", "x=99,y=-99", 1),
        ("1-cos(x)", "x=20", None, 20 - 6 * math.pi),
        ("1-cos(x)", "x=20", "x=18.8496", 20 - 6 * math.pi),
        ("max(abs(x)-10,0)^2", "x=11", None, 1),
        ("max(abs(x)-10,0)^4", "x=31", None, 21),
        ("max(x^2+y^2-4,0)^2", "x=4,y=3", None, 3),
    ],
)
def test_R_is_to_the_nearest_minimiser_or_to_the_users(formula, x0, x_star, R):
    problem = found(formula, x0, x_star=x_star).problem
    assert pytest.approx(R, rel=2e-3) == problem.R
    assert problem.mu == 0


def test_a_descent_on_callables_that_overshoots_onto_a_plateau_comes_back():
    def excess(x):
        return np.maximum(np.abs(x) - 10, 0)

    def f(x):
        return np.sum(np.hypot(1, excess(x)))

    answer = check(f, [31], gradient=lambda x: np.sign(x) * excess(x) / f(x), max_steps=10)
    assert answer.as_json()["hypotheses"]["x_star"]["value"] == pytest.approx([10])


def test_samples_never_show_that_the_constants_settle():
    diagnosis = found("(y+y^3-1)^2*log(2+log(2+x^2))", "x=1,y=1")
    assert diagnosis.smoothness.growth.trend == "undecided"
