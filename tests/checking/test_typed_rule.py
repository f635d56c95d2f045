"""A step, a momentum and a bound that are typed as formulas, against plain loops."""

import json
import math
from typing import get_args

import numpy as np
import pytest

import gensmooth
from gensmooth.checking.formula.diagnosis import diagnose
from gensmooth.checking.language.reading import read_rule
from gensmooth.checking.language.syntax import FUNCTIONS
from gensmooth.checking.request import FormulaRequest, MeasureName
from gensmooth.checking.theorem_runs import run_theorem
from gensmooth.checking.typed_rule import as_theorem
from gensmooth.cli import main

COSH = {"formula": "cosh(x) - 1", "x0": "x=3", "ell": "1 + u"}


@pytest.fixture(scope="module")
def own():
    """Only the typed rule runs, and each function is diagnosed once."""
    diagnoses = {}

    def run(function=COSH, **rule):
        settings = FormulaRequest(**function, **{"max_steps": 50_000} | rule)
        if (key := str(function)) not in diagnoses:
            diagnoses[key] = diagnose(settings)
        theorem = as_theorem(read_rule(settings), settings.measure)
        return run_theorem(theorem, diagnoses[key], settings).as_json()

    return run


def test_a_false_bound_gives_its_step_its_size_and_status_1(capsys):
    rule = ["--step", "1/ell(u)", "--bound", "ell(0)*R^2/(2*T)", "--max-steps", "1000"]
    assert main(["check", "cosh(x) - 1", "--x0", "x=9", "--ell", "1 + u", *rule, "--json"]) == 1
    found = json.loads(capsys.readouterr().out)["theorems"]
    gap = math.cosh(9 - math.sinh(9) / (1 + math.sinh(9))) - 1
    assert found["own"].keys() >= found["convex_gd"].keys()
    assert (found["own"]["verdict"], found["own"]["first_failure"]) == ("violated", 1)
    assert found["own"]["failure"] == pytest.approx({"measured": gap, "bound": 40.5})
    assert f"exceeds 40.5 by {gap - 40.5:.4g}" in found["own"]["reason"]


def plain_measures(steps):
    x, before, gaps, squares = 3.0, 3.0, [], []
    for t in range(steps + 1):
        gaps.append(2 * math.sinh(x / 2) ** 2)
        squares.append(math.sinh(x) ** 2)
        eta = 0.002 / (1 + abs(math.sinh(x)))
        x, before = x - eta * math.sinh(x) + t / (t + 3) * (x - before), x
    return {
        "gap": gaps[1:],
        "distance_sq": np.arcsinh(np.sqrt(squares))[1:] ** 2,
        "gradient_sq": squares[1:],
        "best_gap": np.minimum.accumulate(gaps)[1:],
        "best_gradient_sq": np.minimum.accumulate(squares)[1:],
        "mean_gradient_sq": np.cumsum(squares)[:-1] / np.arange(1, steps + 1),
    }


@pytest.mark.parametrize("measure", get_args(MeasureName))
def test_each_measure_with_momentum_against_a_plain_loop(own, measure):
    """The gap swings, so a least value must be carried from one block to the next."""
    T = np.arange(1, 601)
    broken = plain_measures(600)[measure] > 1e9 * np.exp(-T / 12)
    rule = {"step": "0.002/ℓ(u)", "momentum": "t/(t+3)", "bound": "1e9*exp(-T/12)"}
    found = own(**rule, measure=measure, max_steps=600, eps=1e-9)
    assert found["first_failure"] == T[broken.argmax()] > 100
    assert found["checks"]["bound"]["failures"] == broken.sum()


def test_a_true_bound_holds_and_gives_its_promise(own):
    found = own(step="1/(2ell(2g0))", bound="ell(2g0)*R^2/T")
    promised = math.ceil((1 + 2 * math.sinh(3)) * 9 / 1e-3)
    assert (found["verdict"], found["first_failure"]) == ("holds", None)
    assert found["steps_promised"] == promised


def test_a_bound_that_breaks_only_after_the_accuracy_is_met(own):
    square = {"formula": "x^2/2", "x0": "x=1", "ell": "1"}
    found = own(square, step="1/2", bound="1000*0.1^T")
    first = next(T for T in range(1, 99) if 0.25**T / 2 > 1000 * 0.1**T)
    assert found["steps_observed"] < found["first_failure"] == first


def test_a_bound_that_is_attained_holds_and_a_hair_less_does_not(own):
    square = {"formula": "x^2/2", "x0": "x=1", "ell": "1"}
    assert own(square, step="0.001", bound="Δ*0.999^(2T)")["verdict"] == "holds"
    assert own(square, step="0.001", bound="0.999999999Δ*0.999^(2T)")["first_failure"] == 1


@pytest.mark.slow
def test_a_run_that_leaves_the_box_is_still_seen_to_fail(own):
    found = own(COSH | {"ell": "20", "box": "-3.5:3.5"}, step="2", bound="100/T")
    assert (found["verdict"], found["first_failure"]) == ("violated", 1)
    assert "leaves the box at step 1" in found["reason"]
    everywhere = own(COSH | {"box": "-3.5:3.5"}, step="2", bound="100/T")
    assert everywhere["reason"].endswith("on the whole domain")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rule", "stop", "reason"),
    [
        ({"step": "0.01*(2.5 - t)"}, "invalid step", "step size -0.005 at t = 3"),
        ({"step": "0.01*sqrt(2 - t)"}, "invalid step", "step size NaN at t = 3"),
        ({"step": "0.01/t"}, "invalid step", "step size inf at t = 0"),
        ({"step": "0.01", "momentum": "log(1 - t)/9"}, "invalid step", "NaN at t = 1"),
        ({"step": "0.1", "bound": "1e9*sqrt(5 - T) + 1e9"}, "reached", "not a number at T = 6"),
        ({"step": "0.1", "bound": None}, "reached", "no finite bound"),
        ({"step": "2", "measure": "best_gap"}, "not finite", "overflows"),
    ],
)
def test_a_run_that_means_nothing_never_holds(own, rule, stop, reason):
    found = own(**{"bound": "1e9/T"} | rule)
    assert (found["verdict"], found["first_failure"]) == ("inconclusive", None)
    assert found["stop"] in (stop, "rounding level" if stop == "reached" else stop)
    assert reason in found["reason"]


@pytest.mark.parametrize(
    ("formula", "rule", "reason"),
    [
        ("exp(-x)", {"bound": "R^2/T"}, "no minimiser"),
        ("x^4", {"bound": "Delta*(1 - mu)^T"}, "no μ > 0"),
        ("x^4 - 3x^2 + x", {"bound": "1/T", "f_star": -9}, "f* is only a lower bound"),
    ],
)
def test_a_constant_that_is_not_known_makes_it_not_applicable(own, formula, rule, reason):
    found = own({"formula": formula, "x0": "x=2"}, step="0.01", **rule)
    assert (found["verdict"], found["first_failure"]) == ("not applicable", None)
    assert reason in found["reason"]


def test_a_function_that_is_not_convex_can_have_an_R(own):
    found = own(
        {"formula": "(x^2 - 1)^2 + (x - 1)^2/9", "x0": "x=3"}, step="0.01", bound="1e3R^2/T"
    )
    assert found["constants"]["R"] == pytest.approx(2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--step", "1/T"], "step: T is unknown: a step may use u, gap, t"),
        (["--step", "1", "--bound", "u/T"], "bound: u is unknown"),
        (["--step", "1/ell"], "step: the formula ends too soon"),
        (["--bound", "1/T"], "give its step too"),
        (["--step", "1", "--measure", "last"], "measure: should be 'gap'"),
    ],
)
def test_a_slip_is_named(capsys, options, message):
    assert main(["check", "x^2", "--x0", "x=1", *options]) == 2
    assert message in capsys.readouterr().err


def test_callables_give_what_the_formula_gives(own):
    rule = {"step": "1/ell(u)", "momentum": "0.5", "bound": "9*exp(-T)", "max_steps": 200}
    answer = gensmooth.check(
        lambda x: np.cosh(x[0]) - 1, [3], gradient=np.sinh, ell="1 + u", **rule
    )
    assert answer.theorems["own"].first_failure == own(**rule)["first_failure"] > 1
    assert (answer.ok, answer.ell(2.0)) == (False, 3)


def test_every_function_of_the_language_compiles_in_a_step(own):
    calls = [f"{name}({'1 + ' if name.endswith('cosh') else ''}1/(3 + u))" for name in FUNCTIONS]
    more = ["min(u, 2)", "max(t, 1)", "log(1 + exp(u))", "1/(1 + exp(-u))", "log(cosh(u))", "t^1.5"]
    found = own(step=f"1e-4*|{' + '.join(calls + more)}|", bound="1e9", max_steps=3)
    assert (found["stop"], found["steps"]) == ("budget", 3)


def test_an_ell_that_is_no_power_is_compiled_too(own):
    found = own(COSH | {"ell": "2 + max(1, u)"}, step="1/ell(u)", bound="1/T")
    gap = math.cosh(3 - math.sinh(3) / (2 + math.sinh(3))) - 1
    assert found["failure"]["measured"] == pytest.approx(gap)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("formula", "gradient", "eta", "beta", "top"),
    [("x^2/2", lambda x: x, 1, 0.9, 0.5), ("x^4", lambda x: 4 * x**3, 1e-4, 1, 1000)],
)
def test_momentum_is_followed_through_the_minimiser(own, formula, gradient, eta, beta, top):
    power, x, before, T = int(formula[2]), 1.0, 1.0, 0
    while T == 0 or x * gradient(x) / power <= top / T:
        x, before, T = x - eta * gradient(x) + beta * (x - before), x, T + 1
    rule = {"step": str(eta), "momentum": str(beta), "bound": f"{top}/T"}
    found = own({"formula": formula, "x0": "x=1"}, **rule)
    assert found["steps_observed"] < found["first_failure"] == T


def test_momentum_that_comes_to_rest_ends_the_run(own):
    found = own(step="0.1", momentum="0.5", bound="1e3/T")
    assert (found["verdict"], found["steps"]) == ("holds", 10_000)


def test_a_mean_is_checked_after_the_run_has_converged(own):
    """The sum of the squared gradients tends to 1/0.99."""
    square, rule = {"formula": "x^2/2", "x0": "x=1", "ell": "1"}, {"measure": "mean_gradient_sq"}
    assert own(square, step="0.9", bound="50/T^2", **rule)["first_failure"] == 50
    assert own(square, step="0.9", bound="1.02/T", **rule)["verdict"] == "holds"
    # This step is 0/0 once the run is at the minimiser.
    assert own(square, step="2gap/u^2", bound="1/T", **rule)["verdict"] == "holds"


PARABOLA = {"formula": "(x - 1)^2", "x0": "x=4", "ell": "2"}


@pytest.mark.parametrize(("measure", "start"), [("distance_sq", "R^2"), ("gradient_sq", "g0^2")])
def test_a_list_on_a_parabola(own, measure, start):
    """The two steps multiply x − 1 by −1/2 and by −19/10, so by 0.95 together."""
    rule = {"step": "[1.5, 2.9]/ell(u)", "measure": measure}
    assert own(PARABOLA, **rule, bound=f"{start}*0.95^T")["verdict"] == "holds"
    found = own(PARABOLA, **rule, bound=f"1.01*{start}*0.9499^T")
    first = next(T for T in range(2, 999, 2) if 0.95**T > 1.01 * 0.9499**T)
    at_start = {"distance_sq": 9, "gradient_sq": 36}[measure]
    assert (found["verdict"], found["first_failure"]) == ("violated", first)
    assert found["failure"]["measured"] == pytest.approx(at_start * 0.95**first)


def test_lists_of_two_lengths_and_an_idle_entry_against_a_plain_loop(own):
    x = before = 3.0
    for t in range(7):
        eta, beta = 0.1 / t if t % 2 else 0.05, [0, 0.5, -0.2][t % 3]
        x, before = x - eta * math.sinh(x) + beta * (x - before), x
    rule = {"step": ["0.05", "0.1/t"], "momentum": np.array([0, 0.5, -0.2])}
    found = own(**rule, bound="1e3*(6.5 - T)")
    assert found["failure"]["measured"] == pytest.approx(math.cosh(x) - 1, rel=1e-12)


@pytest.mark.slow
def test_a_silver_schedule_of_1023_steps(own):
    silver = [1 + (1 + math.sqrt(2)) ** ((t & -t).bit_length() - 2) for t in range(1, 1024)]
    flat = {"formula": "x^2/20000", "x0": "x=1", "ell": "1"}
    found = own(flat, step=silver, measure="distance_sq", bound="1500.5 - T")
    x = math.prod(1 - h / 10_000 for h in (silver * 2)[: found["first_failure"]])
    assert found["first_failure"] > 1023
    assert found["failure"]["measured"] == pytest.approx(x**2, rel=1e-10)


@pytest.mark.slow
def test_a_list_breaks_a_bound_in_mpmath_too():
    """The idle entry is not real at t = 0. After two steps, a parabola's distance has grown."""
    rule = {"step": "[3, 3 + sqrt(t - 1)]", "measure": "distance_sq", "bound": "15*R^2"}
    found = gensmooth.attack(ell="1", steps=2, convex=True, R=1, **rule)
    assert found.broken
    assert found.ratio == pytest.approx(16 / 15)


@pytest.mark.parametrize(
    ("formula", "x0", "rule", "verdict"),
    [
        # x* = 1, but the first step overshoots, and the run ends at −1.
        ("(x^2 - 1)^2", "x=2", {"step": "max(0.05, 0.125 - t)", "bound": "2/T"}, "inconclusive"),
        # x* = 1, and the first step lands inside the plateau of minimisers.
        ("max(|x| - 1, 0)^2", "x=2", {"step": "0.75", "bound": "0.01/T"}, "inconclusive"),
        ("max(|x| - 1, 0)^2", "x=2", {"step": "0.01", "bound": "0.01/T"}, "violated"),
        ("x^4", "x=1", {"step": "0.01", "bound": "R^2/T"}, "violated"),
        ("x^4", "x=1", {"step": "1", "bound": "R^2"}, "violated"),
        ("exp(-x)", "x=1", {"step": "1", "bound": "1"}, "not applicable"),
    ],
)
@pytest.mark.slow
def test_a_distance_is_violated_only_whichever_minimiser_is_meant(own, formula, x0, rule, verdict):
    found = own({"formula": formula, "x0": x0}, measure="distance_sq", **rule)
    assert found["verdict"] == verdict
    assert ("another minimiser" in found["reason"]) == (verdict == "inconclusive")


NAG_FILE = """
from dataclasses import replace
from gensmooth import Method
STATEMENT, HYPOTHESES, MEASURE = "false", ["convex"], "{measure}"
def method(problem, c): return replace(Method.named("nag", eta=0.25), distance_of="{vector}")
def bound(problem, c, T): return 0 * T
"""


@pytest.mark.parametrize(
    ("measure", "message"), [("distance_sq", "distance of z"), ("gradient_sq", "query point")]
)
def test_a_measure_that_the_method_does_not_record_is_refused(tmp_path, measure, message):
    (file := tmp_path / "mine.py").write_text(NAG_FILE.format(measure=measure, vector="z"))
    with pytest.raises(gensmooth.InputError, match=message):
        gensmooth.attack(file, ell="1", steps=2, R=1)


@pytest.mark.slow
def test_a_file_gets_the_distance_of_x_and_is_shown_as_such(tmp_path):
    (file := tmp_path / "mine.py").write_text(NAG_FILE.format(measure="distance_sq", vector="x"))
    rule = {"step": [0.25, 0.125] * 200, "measure": "gradient_sq", "bound": "g0^2/T"}
    answer = gensmooth.check("(x - 1)^2", "x=4", theorem=file, max_steps=500, **rule)
    assert "the squared distance to x* is 2.25," in answer.theorems["mine"].reason
    assert "(in full in the JSON); gradient_sq ≤ g0^2/T" in " ".join(str(answer).split())
    answer.save(tmp_path / "out")
    assert "& distance &" in " ".join((tmp_path / "out" / "table.tex").read_text().split())


def test_a_run_that_ends_at_another_minimiser_has_not_stalled(own):
    plateau = {"formula": "max(|x| - 1, 0)^2", "x0": "x=2"}
    found = own(plateau, step="0.75", measure="distance_sq", max_steps=100)
    assert found["course"] == "converged"
    assert "but the distance to x* is 0.5 " in found["reason"]
