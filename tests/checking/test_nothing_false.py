"""Formulas on which floats mislead: seams, poles, cancellation, overflow and far valleys."""

import math

import mpmath as mp
import pytest

import gensmooth
from gensmooth.checking.formula.diagnosis import diagnose
from gensmooth.checking.request import FormulaRequest


def found(formula, x0, **keys):
    return diagnose(FormulaRequest(formula=formula, x0=x0, **keys))


def fact(diagnosis, name):
    return getattr(diagnosis.facts, name)[:2]


def test_a_root_of_an_unbounded_interval_gives_no_floor():
    f_star = found("x^1.5 + 1/x^2 - 1e7*exp(-(x-12345)^2)", "x=2").facts.f_star
    assert f_star.value <= 12345**1.5 - 1e7
    assert "unbounded" in found("(x-3)^2 + 1/x^2 - 1/(x-1)^1.5", "x=4").facts.f_star.note


def test_the_seam_of_abs_is_no_witness():
    assert fact(found("cosh(abs(x)) - x^2/4", "x=1"), "convex")[0] is True
    assert not found("exp(abs(x)) - abs(x)", "x=1", mu=0.9).claim_refuted
    assert not found("2x^2 - cosh(abs(x))", "x=0.5", box="-1:1", ell="3.5").claim_refuted
    assert found("2x^2 - cosh(abs(x))", "x=0.5", box="-1:1", ell="2.9").claim_refuted


@pytest.mark.slow
@pytest.mark.parametrize(
    ("formula", "x0", "f", "piece"),
    [
        ("x^3 - log(x^2-1)", 2, lambda x: x**3 - mp.log(x**2 - 1), (1.1, 2)),
        ("x^3 + 1/(1-cos(x))", 1, lambda x: x**3 + 1 / (1 - mp.cos(x)), (0.5, 2)),
        (
            "(x-100)^2*(1 + 1/(x^2-1)^2)",
            -2,
            lambda x: (x - 100) ** 2 * (1 + 1 / (x**2 - 1) ** 2),
            (-4, -2),
        ),
    ],
)
def test_nothing_counts_beyond_a_pole(formula, x0, f, piece):
    d, x_star = found(formula, {"x": x0}), mp.findroot(lambda x: mp.diff(f, x), piece, "anderson")
    assert d.facts.convex.value is True
    assert d.facts.x_star.value == pytest.approx([float(x_star)], rel=1e-6)
    assert d.facts.f_star.value == pytest.approx(float(f(x_star)), rel=1e-6)


def test_a_float_that_cancels_to_zero_is_no_minimum():
    d = found("x^2 + (1e17*(exp(1e-17*(x^2+1)) - 1))^2", "x=1")
    assert d.facts.f_star.value == pytest.approx(1)


def test_rounding_refutes_no_f_star():
    assert not found("x^2-200x+10000", "x=101", f_star=0).claim_refuted
    assert found("x^2-200x+10000", "x=101", f_star=1e-3).claim_refuted


def test_a_refusal_shows_enough_digits_to_be_true():
    note = found("cosh(x)+1e8", "x=1", f_star=100000001.5).facts.f_star.note
    assert "100000001.5" not in note.replace("100000001.5", "", 1)
    assert "100000001" in note


@pytest.mark.slow
@pytest.mark.parametrize(
    ("formula", "x0", "L", "f_star"),
    [
        ("log(1+exp(x)) + log(1+exp(-x))", 20, 0.5, 2 * math.log(2)),
        ("log(1+exp(x)) + log(1+exp(-x))", 100, 0.5, 2 * math.log(2)),
        ("log(1+exp(5x))/5 + x^2/2", 200, 2.25, None),
        ("log(cosh(x))", 1000, 1, 0),
    ],
)
def test_common_losses_far_out(formula, x0, L, f_star):
    answer = gensmooth.check(formula, {"x": x0})
    result = answer.as_json()
    assert L <= result["smoothness"]["L0"] <= 1.1 * L
    assert result["hypotheses"]["convex"]["value"] is True
    assert f_star is None or result["hypotheses"]["f_star"]["value"] == pytest.approx(f_star)
    assert answer.theorems["convex_gd"].verdict == "holds"
    assert "not convex" not in str(answer)


@pytest.mark.slow
def test_log_sum_exp_with_and_without_an_infimum():
    d = found("log(exp(x)+exp(y)+exp(z)) - x", "x=-4,y=3,z=4")
    assert (fact(d, "convex")[0], fact(d, "f_star")[0], fact(d, "x_star")[0]) == (True, 0, None)
    assert 0.5 <= d.smoothness.ell(0.5) <= 1
    assert "unbounded" in found("log(exp(x)+exp(y))", "x=1,y=0").obstacle


def test_a_start_that_float64_cannot_resolve():
    with pytest.raises(gensmooth.InputError, match="float64 cannot resolve"):
        found("sin(x)", "x=1e22")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("formula", "x0", "right"),
    [
        ("x*log(x)", "x=3", {"growing"}),
        ("x^(4/3)", "x=1", {"growing"}),
        ("-cos(x)*cos(y)*exp(-(x-pi)^2-(y-pi)^2)", "x=40,y=-20", {"settles", "undecided"}),
        (
            "100*(b-a^2)^2+(1-a)^2+90*(d-c^2)^2+(1-c)^2+10*(b+d-2)^2+0.1*(b-d)^2",
            "a=-3,b=-1,c=-3,d=-1",
            {"settles", "undecided"},
        ),
        (
            "(-13+x+((5-y)*y-2)*y)^2+(-29+x+((y+1)*y-14)*y)^2",
            "x=0.5,y=-2",
            {"settles", "undecided"},
        ),
        (
            "(exp(-a)-b)^4+100*(b-c)^6+tan(c-d)^4+a^8",
            "a=0.4,b=-0.2,c=0.4,d=-0.2",
            {"growing", "undecided"},
        ),
    ],
    ids=["entropy", "power", "Easom", "Wood", "Freudenstein-Roth", "Miele-Cantrell"],
)
def test_beyond_the_box(formula, x0, right):
    assert found(formula, x0).smoothness.growth.trend in right


@pytest.mark.slow
@pytest.mark.parametrize(
    ("formula", "x0", "trend"),
    [
        ("exp(x^2)", "x=1", "settles"),
        ("exp(x^2 + y^2)", "x=1,y=1", "settles"),
        # No proof covers this one, so its ρ comes from samples, which stop where floats overflow.
        ("exp(x^2) + exp(y^2) + sin(x*y)", "x=1,y=1", "undecided"),
    ],
)
def test_overflow_is_not_taken_for_settling(formula, x0, trend):
    """‖∇²f‖/‖∇f‖ grows like 2‖x‖, so ρ = 1 will not do."""
    smoothness = found(formula, x0).smoothness.as_json()
    assert smoothness["growth"]["trend"] == trend
    assert 1 < smoothness["growth"]["rho"] == smoothness["rho"] <= 1.25


def test_a_kink_outside_the_box_is_reported():
    result = gensmooth.check("cosh(x) + |x+5|", "x=1", box="-2:2").as_json()
    assert (result["global"]["status"], result["smoothness"]["status"]) == ("refuted", "certified")
    assert "kink at x = -5" in result["global"]["proof"]
    assert result["smoothness"]["growth"]["kink"] == "x = -5"
    assert "kink" not in found("x^1.5 + 1/x", "x=1").smoothness.as_json()["growth"]


@pytest.mark.slow
def test_a_box_always_allows_a_sub_quadratic_ell():
    answer = gensmooth.check("x^4+x^2-2x+5+y^2+x^2*y^2", "x=1,y=1")
    assert answer.theorems["nonconvex_gd"].verdict == "holds"


def test_exports_carry_the_caveats(tmp_path, monkeypatch):
    drawn = []
    monkeypatch.setattr("gensmooth.render.style.save", lambda figure, _: drawn.append(figure))
    answer = gensmooth.check("(x*y-1)^2", "x=2,y=0.1", box="x=-1:3,y=-1:2", ell="100")
    answer.save(tmp_path)
    for text in (drawn[0].get_suptitle(), (tmp_path / "table.tex").read_text(encoding="utf-8")):
        text = " ".join(
            text.replace(r"\ensuremath{\ell}", "ℓ").replace(r"\ensuremath{\leq}", "≤").split()
        )
        for caveat in ("f(x, y) = ", "ℓ(u) = 100", "-1 ≤ x ≤ 3", "no ℓ exists"):
            assert caveat in text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("formula", "x0", "keys", "status"),
    [
        ("3*(x-1)*abs(x-1) + 4*(x-1)^2 + x", "x=1", {}, "certified"),
        ("tan(pi/2-x)", "x=1", {}, "certified"),
        ("cosh(x) + abs(x+5) - x", "x=1", {"box": "-2:2", "ell": "1+u"}, "certified"),
        ("max(0, 1-x)^2", "x=-1", {}, "certified"),
        ("max(0, 1-x) + x^2", "x=-1", {"box": "-2:2"}, "refuted"),
    ],
)
def test_a_seam_is_not_always_a_kink(formula, x0, keys, status):
    assert found(formula, x0, **keys).smoothness.status == status


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"formula": "x(1)^2+x(2)^2"}, "write x1 for a coordinate"),
        ({"ell": "4.77*u^(2/3)"}, "ℓ.0. must be positive.*add"),
    ],
)
def test_a_refusal_names_its_cause(keys, message):
    with pytest.raises(gensmooth.InputError, match=message):
        found(**{"formula": "x^4", "x0": "x=1"} | keys)


@pytest.mark.slow
def test_deep_nesting_is_answered():
    d = found("x^2+" + "sin(" * 28 + "x" + ")" * 28, "x=1")
    assert d.smoothness.status == "certified"
