import json
import math
import re
import runpy
import shlex
import subprocess
import sys

import pandas as pd
import pytest

from gensmooth.cli import main

REPLAY = """
from worst import f, gradient, x0, x_star
x = x0
for _ in range(5):
    x -= gradient(x) / (1 + abs(gradient(x)))
print(f(x) - f(x_star))
"""


@pytest.mark.slow
def test_the_readmes_command_writes_a_counterexample_that_stands_alone(
    root, tmp_path, monkeypatch, capsys
):
    [command] = re.findall(r"uv run gensmooth (attack .*)", (root / "README.md").read_text("utf-8"))
    monkeypatch.chdir(tmp_path)
    assert main(shlex.split(command)) == 1
    printed, found = " ".join(capsys.readouterr().out.split()), tmp_path / "found"
    assert printed.startswith("The bound is broken at T = 5: the gap is 147.379")
    assert "one variable" in printed
    assert "not a proof" in printed
    # Without site-packages.
    gap = subprocess.check_output([sys.executable, "-S", "-B", "-c", REPLAY], cwd=found)
    result = json.loads((found / "result.json").read_bytes())
    assert float(gap) == pytest.approx(result["worst"], rel=1e-12)
    assert (result["format"], result["bound"], result["broken"]) == (2, 10, True)
    steep, flat = pd.read_csv(found / "pieces.csv").itertuples()
    assert (steep.kind, flat.kind, flat.x_to) == ("steepest", "flat", math.inf)
    assert flat.gradient_from == pytest.approx(math.expm1(steep.x_to))
    first = {file.name: file.read_bytes() for file in found.iterdir()}
    main(shlex.split(command))
    assert {file.name: file.read_bytes() for file in found.iterdir()} == first
    assert {"figure.png", "figure.pdf"} <= first.keys()


@pytest.mark.slow
def test_a_non_convex_counterexample_replays(tmp_path, capsys):
    rule = "--step 1 --bound 1.2Delta/T --measure best_gradient_sq"
    words = f"attack --ell 1 --gap0 1 --steps 40 {rule} --json --out".split()
    assert main([*words, str(tmp_path)]) == 1
    result, worst = json.loads(capsys.readouterr().out), runpy.run_path(tmp_path / "worst.py")
    x, squares = worst["x0"], []
    for _ in range(41):
        squares.append(worst["gradient"](x) ** 2)
        x -= worst["gradient"](x)
    assert min(squares) == pytest.approx(result["worst"])
    assert min(squares) > 1.2 * worst["f"](worst["x0"]) / 40
    assert "x_star" not in worst


def test_a_run_that_leaves_the_domain_has_no_worst_value(tmp_path, capsys):
    words = "attack --convex --ell 1+u^2 --R 2 --steps 3 --step 1 --out"
    assert main([*words.split(), str(tmp_path)]) == 0
    assert "overflows or leaves the domain" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--convex --step 1 --R 1 --mu 2", "the class is empty"),
        ("--convex --step 1", "needs a limit R"),
        ("--convex --step 1 --gap0 1 --bound R^2/T", "needs a limit R"),
        ("--step 1 --R 1", "needs a limit gap0"),
        ("--convex --step 1 --R 0", "the value of R"),
        ("--convex --step 1 --R 1 --steps 100001", "less than or equal to 100000"),
        ("--convex --step -1 --R 1", "no run means anything"),
        ("--convex --R 1", "give a theorem"),
        ("convex_gd --R 1 --step 1", "not both"),
        ("convex_gd --R 5 --ell 1+u^2", "give a limit g0"),
        ("strongly_convex_gd --R 1", "give mu > 0"),
        ("nag --R 1 --ell 1+u^2", "needs a sub-quadratic ℓ"),
        ("sgd --gap0 1", "not a bound for a deterministic method"),
        ("convex --R 1", "there is no theorem convex"),
        ("convex --R 1", "strongly_convex_gd, tyurin_convex, tyurin_nonconvex, vankov_"),
        ("missing.py --R 1", "cannot read missing.py"),
        ("convex_gd --R 1 --ell 1/(1+u)", "must be non-decreasing"),
    ],
)
def test_what_cannot_be_searched_is_refused(words, message, capsys):
    assert main(["attack", "--ell", "1", "--steps", "3", *words.split()]) == 2
    assert message in capsys.readouterr().err
