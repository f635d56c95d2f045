"""Which theorems and files become a question, and with which formulas."""

import pytest

from gensmooth import Ell
from gensmooth.attacking.function_class import FunctionClass
from gensmooth.attacking.proof.branching import prove, prove_bound
from gensmooth.attacking.proof.question import SYMBOLS, Question, formulas_of
from gensmooth.attacking.proof.recognition import question_of
from gensmooth.attacking.scoring import Target, target_of
from gensmooth.verify.loading import by_name, from_files

CONVEX = FunctionClass(Ell(1, 1, 1), True, R=2, g0=3)
FILE = """from dataclasses import replace
from gensmooth import Method
STATEMENT, HYPOTHESES = "", ["convex", "minimiser"]
def method(problem, c):
    {method}
def bound(problem, c, T):
    {bound}
"""
GD = 'return Method.named("gd", eta=0.1)'


def of_file(tmp_path, method=GD, bound="return problem.R**2 / T"):
    file = tmp_path / "mine.py"
    file.write_text(FILE.format(method=method, bound=bound))
    return question_of(Target(from_files([file])[0], 3), CONVEX, None, None)


@pytest.mark.parametrize(
    ("name", "space", "stated"),
    [
        ("convex_gd", CONVEX, lambda eta: 1.5**2 / (2 * eta * 3)),
        (
            "strongly_convex_gd",
            FunctionClass(Ell(1, 1, 1), True, mu=0.1, R=2, g0=3),
            lambda eta: 0.1 * 1.5**2 / 2 / ((1 - 0.1 * eta) ** -3 - 1),
        ),
        ("nag", CONVEX, lambda eta: 4 * (0.7 + 1.5**2) / (9 * eta + 4)),
        ("nonconvex_gd", FunctionClass(Ell(1, 1, 1), False, Delta=2), lambda eta: 1.4 / (3 * eta)),
    ],
)
def test_our_theorems_are_proved_as_stated(name, space, stated):
    target = target_of(by_name(name), space, 3)
    question = question_of(target, space, None, None)
    assert float(question.step) == target.eta
    at = {SYMBOLS[key]: value for key, value in {"R": 1.5, "Delta": 0.7, "mu": 0.1, "T": 3}.items()}
    assert float(formulas_of(question).bound.subs(at)) == pytest.approx(stated(target.eta))
    assert prove_bound(question, prove(question, budget=0.03)).bound_is_proved


def test_a_files_method_may_depend_on_the_start(tmp_path):
    question = of_file(tmp_path, 'return Method.named("gd", eta=1 / problem.ell(2 * problem.g0))')
    assert formulas_of(question).steps[0].subs(SYMBOLS["g0"], 3) * 7 == 1
    question = of_file(tmp_path, 'return Method.named("heavy_ball", eta=0.1, beta=0.5)')
    assert (question.step, question.momentum) == ("0.1", "0.5")


@pytest.mark.parametrize(
    "method",
    [
        'return Method.named("gd", eta=0.1 if problem.R < 1 else 9)',
        'return Method.named("gd", eta=9 if problem.R == 1 else 0.1)',
        'return Method.named("gd", eta=0.1 * len(problem.x0))',
        'return Method.named("gd", eta=getattr(problem, "f_star", 0.1))',
        "try: eta = float(problem.g0)\n    except Exception: eta = 0.1\n"
        '    return Method.named("gd", eta=eta)',
        'return replace(Method.named("gd", eta=0.1), query=lambda s, f: None)',
        'm = Method.named("nag", eta=0.1); return replace(m, numbers=m.numbers | {"B": 5})',
        'return Method.named("adam", eta=0.1)',
    ],
)
def test_other_methods_are_not_taken_for_ours(tmp_path, method):
    assert "not one of the forms" in of_file(tmp_path, method)


@pytest.mark.parametrize("bound", ["return 1.0 if problem.R > 1 else 0.0", "return float('inf')"])
def test_a_bound_that_is_no_formula_is_not_proved(tmp_path, bound):
    question = of_file(tmp_path, bound=bound)
    proof = prove_bound(question, prove(question, budget=0.02))
    assert proof.upper is not None
    assert "not a known formula" in proof.bound_reason


@pytest.mark.parametrize(
    ("name", "space", "steps", "typed", "reason"),
    [
        ("convex_gd", CONVEX, 51, None, "up to T = 50"),
        ("convex_gd", CONVEX, 31, {"step": "0.1"}, "too long"),
        ("convex_gd", CONVEX, 3, {"step": "1/(t - 1)^2"}, "not a finite number"),
        ("tyurin_convex", CONVEX, 3, None, "the measure best_gap_over_ell"),
        ("convex_gd", FunctionClass(Ell(1, 1, 2), True, R=2), 3, {"step": "0.1"}, "limit on g0"),
        ("convex_gd", FunctionClass(Ell(2, 1, 1, lambda u: 1 + u), True), 3, None, "a formula"),
    ],
)
def test_what_is_not_covered_gets_a_reason(name, space, steps, typed, reason):
    assert reason in question_of(Target(by_name(name), steps), space, typed, None)


@pytest.mark.parametrize("look", ["float(problem.g0)", "round(problem.g0, 4)", "abs(problem.R)"])
def test_a_part_cannot_hide_that_it_looked_at_the_function(tmp_path, look):
    method = f"try: eta = {look}\n    except: eta = 1.0\n    return Method.named('gd', eta=eta)"
    assert "not one of the forms" in of_file(tmp_path, method)


def test_a_file_whose_constants_cannot_be_read_is_not_proved(tmp_path):
    constants = "\ndef constants(problem): return {'a': 1 if problem.g0 < 1 else 2}"
    assert "not one of the forms" in of_file(tmp_path, GD + constants)


def test_the_last_gradient_of_nag_is_not_taken_for_that_at_its_iterate():
    nag = {"ell": "1", "convex": True, "R": 1, "steps": 3, "method": "nag", "step": "1"}
    assert prove(Question(**nag, measure="gradient_sq")).upper is None
