import json
import math
import re

import numpy as np
import pytest
import scipy

import gensmooth
from gensmooth.cli import main

COSH = {"f": "cosh(x) - 1", "x0": "x=9", "ell": "1 + u"}


@pytest.fixture(scope="module")
def answer():
    return gensmooth.check(**COSH)


def steps_of(step):
    x, t = 9.0, 0
    while math.cosh(x) - 1 > 1e-3:
        x, t = x - step(abs(math.sinh(x)), math.cosh(x) - 1) * math.sinh(x), t + 1
    return t


def opening(answer):
    return " ".join(str(answer).partition("\n\n")[0].split())


def test_the_fewest_calls_against_plain_loops(answer):
    polyak = steps_of(lambda u, gap: gap / u**2)
    tyurin = steps_of(lambda u, gap: math.log((1 + 2 * u) / (1 + u)) / u)
    assert answer.as_json()["recommendation"] == {
        "accuracy": "gap",
        "best": "vankov_polyak",
        "without_f_star_or_R": "tyurin_convex",
    }
    assert re.search(
        rf"^f is in the class.*Polyak's step.* namely {polyak} .*needs the least value f\*.*"
        rf"neither f\* nor R is Tyurin's step .* with {tyurin}:",
        opening(answer),
    )


def test_fewer_steps_do_not_win_if_they_take_more_gradients(answer):
    searching, best = (answer.theorems[name] for name in ("vankov_accelerated", answer.recommended))
    assert searching.steps_observed < best.steps_observed
    assert searching.gradient_calls > best.gradient_calls


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["tyurin_convex", "vankov_polyak", "gorbunov_convex", "vankov_normalised"]
)
def test_a_rule_can_be_copied_into_step(answer, name):
    theorem = answer.theorems[name]
    copied = gensmooth.check(**COSH, step=theorem.rule.partition("η = ")[2], max_steps=1000)
    assert copied.theorems["own"].steps_observed == theorem.steps_observed


@pytest.mark.slow
@pytest.mark.parametrize(
    ("f", "x0", "options", "said"),
    [
        ("x^4 - x^2", "x=3", {}, "Tyurin's step (tyurin_nonconvex) needed"),
        ("|x|", "x=2", {}, "not in the class: it has a kink, which no ℓ fits. No theorem applies"),
        ("x^4", "x=2", {"ell": "1 + u"}, "f is not in the class of ℓ(u) = u + 1"),
        ("x^2", "x=0.001", {}, "The start already meets ε"),
        ("x^4", "x=2", {"max_steps": 1}, "No method with a guarantee is seen to reach"),
        ("cosh(x)", "x=200", {"ell": "1 + 2u", "max_steps": 999}, "Polyak's step"),
    ],
)
def test_each_opening_and_the_width_of_the_whole(f, x0, options, said):
    answer = gensmooth.check(f, x0, **options)
    assert said in opening(answer)
    assert max(map(len, str(answer).splitlines())) <= 100
    assert str(answer).count("ot applicable") == 1


def test_the_table_is_grouped_by_source_and_has_a_legend(answer):
    text = str(answer)
    assert re.findall(r"^(\w+)(?: et al.)? \(20\d\d\)$", text, re.M) == [
        "Li", "Gorbunov", "Tyurin", "Vankov", "Zhang",
    ]  # fmt: skip
    legend = " ".join(text.rpartition("\n\n")[2].split())
    assert all(term in legend for term in ("u = ", "ℓ(u) ", "G ", "L = ", "Promised"))


def test_from_a_steep_start_the_ell_that_is_found_still_suits_the_minimiser():
    """cosh ≤ 1 + |sinh|, with equality at 0."""
    answer = gensmooth.check("cosh(x)", "x=40", max_steps=1000)
    assert 1 <= answer.ell(0.0) < 1.2
    assert answer.theorems["tyurin_convex"].steps_observed < 100


@pytest.mark.slow
def test_a_method_that_is_violated_is_not_recommended(monkeypatch):
    from gensmooth.theorems.later import vankov_polyak

    def false(problem, c, b):
        return [gensmooth.at_most("false", 1.0, 0.0)]

    monkeypatch.setattr(vankov_polyak, "claims", false)
    answer = gensmooth.check(**COSH, max_steps=99)
    assert (answer.ok, answer.recommended) == (False, "tyurin_convex")


@pytest.mark.slow
def test_compare_prints_and_draws(tmp_path, capsys):
    command = ["check", "x^2/2 + 50y^2", "--x0", "x=1,y=1", "--max-steps", "3000", "--compare"]
    assert main([*command, "--out", str(tmp_path)]) == 0
    printed = capsys.readouterr().out
    found = json.loads((tmp_path / "result.json").read_bytes())["comparison"]
    assert all(f"\n{group}\n" in printed for group in ("With a guarantee", "Baselines", "Tuned"))
    assert max(len(line) for line in printed.splitlines() if str(tmp_path) not in line) <= 100
    assert (tmp_path / "comparison.png").stat().st_size > 10_000
    # The best constant step on a quadratic is just under 2/L.
    assert found["tuned"]["gd"]["eta"] == pytest.approx(2 / 100, rel=0.05)
    assert found["baselines"]["lbfgs"]["arrived"] == 5
    assert found["tuned"]["gd"]["fewest"] < found["tuned"]["gd"]["most"]


def test_compare_says_why_it_cannot():
    answer = gensmooth.check("|x|", "x=2", compare=True)
    assert "No methods are compared, since ℓ-smoothness is refuted." in str(answer)
    with pytest.raises(gensmooth.InputError, match="at most 200 variables"):
        gensmooth.check(np.sum, np.ones(201), gradient=np.ones_like, ell="1", compare=True)


@pytest.mark.slow
def test_compare_takes_callables():
    options = {"gradient": np.sinh, "ell": "1 + u", "max_steps": 150, "compare": True}
    answer = gensmooth.check(lambda x: np.cosh(x).sum(), [2.0, 1.0], **options)
    assert answer.as_json()["comparison"]["tuned"]["adam"]["arrived"] == 5


def test_a_steep_start_with_rho_above_one_gets_a_method():
    """The curvature at the minimiser is 2, and at the start 6e8."""
    answer = gensmooth.check("exp(x^2)", "x=4", max_steps=2000)
    assert 2 <= answer.ell(0.0) < 100
    assert answer.recommended == "tyurin_convex"


@pytest.mark.parametrize("ell", [None, "(1 + u)^2"])
def test_tyurins_integral_can_be_copied_into_python(ell):
    theorem = gensmooth.check("x - log(x)", "x=0.05", ell=ell).theorems["tyurin_convex"]
    step, _, stated = theorem.rule.splitlines()[1].partition(" with ell = ")
    x, t = 0.05, 0
    while x - math.log(x) - 1 > 1e-3:
        names = {"quad": scipy.integrate.quad, "ell": eval(stated), "u": abs(1 - 1 / x)}
        x, t = x - eval(step, names) * (1 - 1 / x), t + 1
    assert theorem.steps_observed == t


def test_an_ell_whose_square_overflows_gets_an_answer():
    assert gensmooth.check("x^2", "x=1", ell="2 + 1e155*u", max_steps=10).ok
