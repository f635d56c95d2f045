"""A user's theorem, as a file: the shipped example, and what each slip in it gives."""

import json
import math
import re

import numpy as np
import pytest

import gensmooth
from gensmooth.cli import main
from gensmooth.study import any_theorem
from gensmooth.study.experiments import TheoremRunSettings
from gensmooth.verify.loading import built_in, from_files


@pytest.fixture
def example(root, tmp_path):
    """Writes the example with one change, and gives its path and the line of that change."""

    def write(old="", new=""):
        text = (root / "docs/my_theorem.py").read_text(encoding="utf-8")
        (tmp_path / "mine.py").write_text(text.replace(old, new, 1), encoding="utf-8")
        return tmp_path / "mine.py", text[: text.index(old)].count("\n") + 1

    return write


def experiment(file):
    return any_theorem.run(
        *from_files([file]), TheoremRunSettings(eps_min=0.01, max_steps=20_000)
    ).result


@pytest.mark.slow
def test_the_example_against_a_plain_loop(example, capsys):
    file, _ = example("    s.total +=", "    print(1)\n    s.total +=")
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    options = ["--ell", "1 + u", "--max-steps", "1000", "--theorem", str(file), "--json"]
    assert main(["check", "cosh(x) - 1", "--x0", "x=9", *options]) == 0
    found = json.loads(capsys.readouterr().out)["theorems"]["mine"]
    x, t = 9, 0
    while math.cosh(x) - 1 > 1e-3:
        x, t = x - math.sinh(x) / (2 + 4 * math.sinh(x)), t + 1
    assert (found["verdict"], found["steps_observed"]) == ("holds", t)
    assert list(found["checks"]) == ["potential", "bound"]


def test_the_example_on_callables(example):
    f, options = lambda x: np.sum(np.cosh(x) - 1), {"ell": "1 + u", "max_steps": 500}
    answer = gensmooth.check(f, [1, 2], gradient=np.sinh, theorem=example()[0], **options)
    assert answer.theorems["mine"].verdict == "holds"
    assert answer.theorems["mine"].constants["L"] == 1 + 2 * np.linalg.norm(np.sinh([1, 2]))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "verdict", "reason"),
    [
        ("", "", "holds", ""),
        ("s.x -= eta", "s.x -= 0.1 * eta", "violated", "'potential' first fails at step 1"),
        ("return c.L *", "return 1e-3 *", "violated", "the bound breaks at T = 1"),
        ("    return eta", "    return -eta", "inconclusive", "the rule gives the step size -0.0"),
        ('MEASURE = "gap"', "RATE = 3", "inconclusive", "misses 3 ± 0.05"),
        (
            'MEASURE = "gap"',
            'INSTANCES = ["log_tail"]',
            "not applicable",
            "hypothesis fails: convex",
        ),
        (
            'MEASURE = "gap"',
            "from gensmooth import Control\ndef controls(): return [Control('itself')]",
            "inconclusive",
            "itself is not caught",
        ),
    ],
)
def test_the_verdict_of_its_experiment(example, old, new, verdict, reason):
    result = experiment(example(old, new)[0])
    assert result["verdict"] == verdict
    assert reason in result["reason"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("def bound(problem, c, T):", "def bound(problem, c, T)", "expected ':'"),
        ("from gensmooth import Method", "from gensmooth import Mthod", "ImportError"),
        ("TITLE =", "raise SystemExit(0)\nTITLE =", "SystemExit"),
        ("def claims(", "def claim(", "did you mean claims?"),
        ('["convex", "minimiser"]', '["convex", "smooth"]', "must be a list of these names"),
        ('MEASURE = "gap"', 'MEASURE = "last"', "must be one of gap"),
        ("problem.g0)", "problem.g)", "AttributeError"),
        ("return c.L *", "return c.K *", "AttributeError"),
        ("b.total * b.gap", "b.sum * b.gap", "a block has no sum"),
        ('{"total": 0.0}', '{"total": 0.0, "u": 1}', "'u' is taken"),
        ("s.total += eta", "s.totl += eta", "no attribute 'totl'"),
        ("s.total += eta", "s.total += float(str(eta).encode())", "cannot be compiled"),
        ("def update(s, f):", "def update(s):", "positional argument"),
        (
            "def method(problem, c):",
            "def method(problem, c):\n    return update",
            "return a Method",
        ),
    ],
)
def test_a_slip_gets_its_file_and_line(example, old, new, message):
    file, line = example(old, new)
    with pytest.raises(gensmooth.InputError, match=re.escape(message)) as raised:
        experiment(file)
    assert str(raised.value).startswith(f"{file}, line {line}: ")
    assert len(str(raised.value)) < 500


def test_files_that_cannot_be_used(example, tmp_path, capsys):
    file, _ = example("def bound(", "def limit(")
    (tmp_path / "nag.py").write_text("")
    for path, message in [
        (file, "ends without bound"),
        (tmp_path / "absent.py", "cannot read"),
        (tmp_path / "nag.py", "rename the file"),
    ]:
        assert main(["check", "x^2", "--x0", "x=1", "--theorem", str(path)]) == 2
        assert message in capsys.readouterr().err


def test_the_listing_has_every_theorem(example, capsys):
    assert main(["theorems", str(example()[0])]) == 0
    printed = capsys.readouterr().out
    assert re.findall(r"^(\w+): ", printed, re.M) == [*(t.name for t in built_in()), "mine"]
    assert "\\" not in printed
    assert max(map(len, printed.splitlines())) <= 100


def test_a_point_that_a_line_search_rejects_has_not_left_the_box(example):
    search = "eta = 1.0\n    while f.value(s.x - eta * s.g) > f.value(s.x):\n        eta /= 2"
    file, _ = example("eta = 1 / (2 * f.ell(2 * s.u))", search)
    on_a_box = {"ell": "20", "box": "-3.5:3.5"}
    answer = gensmooth.check("cosh(x) - 1", "x=3", theorem=file, max_steps=100, **on_a_box)
    assert answer.theorems["mine"].reason.endswith("on the box only")


def test_a_claim_on_the_distance_needs_a_minimiser(example):
    file, _ = example('"convex", "minimiser"', '"convex"')
    found = gensmooth.check("exp(x)", "x=1", theorem=file, max_steps=100).theorems["mine"]
    assert (found.verdict, "no minimiser" in found.reason) == ("not applicable", True)
