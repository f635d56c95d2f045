"""`check`, from Python and from the command."""

import json
import math
import pickle
import runpy

import numpy as np
import pytest

import gensmooth
from gensmooth.cli import main
from gensmooth.theorems.li import convex_gd


@pytest.mark.slow
def test_json_against_a_plain_loop(capsys):
    command = ["check", "cosh(x) - 1", "--x0", "x=2.5", "--ell", "1 + u", "--eps", "1e-6", "--json"]
    assert main(command) == 0
    theorem = json.loads(capsys.readouterr().out)["theorems"]["convex_gd"]
    x, t, eta = 2.5, 0, 1 / (2 + 4 * math.sinh(2.5))
    while math.cosh(x) - 1 > 1e-6:
        x, t = x - eta * math.sinh(x), t + 1
    assert (theorem["verdict"], theorem["steps_observed"]) == ("holds", t)
    assert theorem["constants"]["eta"] == pytest.approx(eta)
    assert theorem["steps_promised"] == math.ceil(2.5**2 / (2 * eta * 1e-6))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "status", "shown"),
    [
        (["x^4", "--x0", "x=2", "--ell", "1 + u"], 1, "refuted"),
        (["-log(x)", "--x0", "x=2", "--box", "1:3"], 0, "unbounded below"),
        (["|x|", "--x0", "x=2", "--box", "-5:5"], 0, "kink at x = 0"),
        (["x^2", "--x0", "x=0"], 0, "already stationary"),
        (["x^2", "--x0", "x=2", "--box", "1:3"], 0, "leaves the box"),
        (["x - log(x)", "--x0", "x=0.05", "--max-steps", "10"], 0, "promises it within"),
        (["log(x)", "--x0", "x=-1"], 2, "outside the domain"),
        (["x^2", "--x0", "x=1", "--eps", "-1"], 2, "eps"),
        (["x^2"], 2, "x0 is missing"),
    ],
)
def test_exit_status(capsys, arguments, status, shown):
    assert main(["check", *arguments]) == status
    assert shown in " ".join("".join(capsys.readouterr()).split())


def test_a_problem_file_with_a_hostile_name(tmp_path, capsys):
    file = tmp_path / "problem.yaml"
    file.write_bytes(
        '\ufeffname: "a_b 50% & #1 <b> $^$ é"\r\nformula: "|x|"\r\nx0: {x: "1e0"}\r\n'.encode()
    )
    assert main(["check", "--file", str(file), "--out", str(tmp_path)]) == 0
    assert json.loads((tmp_path / "result.json").read_bytes())["settings"]["name"].endswith("é")
    assert (tmp_path / "figure.png").exists()
    assert "Not applicable: 14 theorems" in (tmp_path / "table.tex").read_text()


@pytest.mark.slow
def test_a_false_bound_is_violated(monkeypatch):
    monkeypatch.setattr(convex_gd, "bound", lambda problem, c, T: 1e-3 / T)
    answer = gensmooth.check("x^4", {"x": 1}, box="-9:9", max_steps=100)
    assert (answer.ok, answer.theorems["convex_gd"].verdict) == (False, "violated")
    tight = gensmooth.check("x^4", {"x": 1}, box="-9:1.01", max_steps=100)
    assert "past the box" in tight.theorems["convex_gd"].reason


def test_sgd_runs_with_a_noise_level():
    answer = gensmooth.check("x^2/2", {"x": 1}, sigma=0.1, delta=0.5, eps=0.9, seeds=16, ell="1")
    F = 8 * (0.5 + 0.1) / 0.5
    assert answer.theorems["sgd"].steps_promised == math.ceil(16 * 2 * F * F**2 / 0.9**4)
    assert answer.theorems["sgd"].verdict == "holds"


def quadratic(x):
    return (np.arange(1, len(x) + 1) * x**2).sum() / 2


def slope(x):
    return np.arange(1, len(x) + 1) * x


@pytest.mark.parametrize(("L", "ok"), [(5, True), (4.9, False)])
def test_callables_with_an_exact_ell_and_a_false_one(L, ok):
    answer = gensmooth.check(quadratic, np.ones(5), gradient=slope, ell=gensmooth.Ell(L), mu=1)
    verdicts = {theorem.verdict for name, theorem in answer.theorems.items() if name != "sgd"}
    assert (answer.ok, verdicts) == (ok, {"holds" if ok else "not applicable"})


def test_a_wrong_gradient_is_refused():
    with pytest.raises(gensmooth.InputError, match="does not match"):
        gensmooth.check(quadratic, np.ones(5), gradient=lambda x: 1.01 * slope(x), ell="9")


def test_non_convex_callables_need_f_star():
    answer = gensmooth.check(np.cos, [1.0], gradient=lambda x: -np.sin(x), ell="1")
    assert "no f* is known" in answer.theorems["nonconvex_gd"].reason


@pytest.mark.slow
def test_the_tutorial(root, capsys, monkeypatch):
    plots = []
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setattr("matplotlib.pyplot.show", lambda: plots.append("shown"))
    runpy.run_path(root / "docs/tutorial.py")
    printed = capsys.readouterr().out
    said = ["1 + u: certified", "1 + u/2: refuted", "step 2: not finite", "function it holds"]
    assert [
        words for words in [*said, "Broken: True", "lies between"] if words not in printed
    ] == []
    assert len(plots) == 3


@pytest.mark.slow
def test_callables_with_a_pole_and_a_tight_ell():
    def barrier(x):
        return sum(v - math.log(v) for v in x)

    answer = gensmooth.check(barrier, [0.05] * 5, gradient=lambda x: 1 - 1 / x, ell="(1+u)^2")
    assert (answer.ok, answer.theorems["convex_gd"].verdict) == (True, "holds")


def test_a_step_too_short_for_float64_is_no_violation():
    assert gensmooth.check("cosh(x)", {"x": 250}, max_steps=10).ok


def test_an_answer_that_release_0_2_pickled_opens(tmp_path):
    answer = gensmooth.check(data=[0, 1, 2], target=[1, 3, 6], loss="squared", max_steps=9)
    printed, result = str(answer), answer._record.result
    result["format"] = 1
    del answer._inputs, result["settings"]["as_is"], result["data"]["row_labels"]
    opened = pickle.loads(pickle.dumps(answer))
    assert str(opened) == printed
    assert tmp_path / "table.tex" in opened.save(tmp_path)
