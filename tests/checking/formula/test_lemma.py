"""The lemma compiles in a bare article, and users' names stay text."""

import shutil
import subprocess

import pandas as pd
import pytest

from gensmooth import check

pytestmark = pytest.mark.slow

NAME = r"\input{x} 5% & $a_b^2$ {0} #1"


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs TeX and poppler")
def test_the_lemmas(tmp_path, monkeypatch):
    monkeypatch.setattr("gensmooth.render.style.save", lambda *_: None)
    table = pd.DataFrame({NAME: [1, 2, 3, 5], "y": [1, 2, 4, 3]})
    answers = [
        check("cosh(x)", "x=1", ell="1 + u", max_steps=9),
        check("(my_x*θ - 1)^2", "my_x=1,θ=2", max_steps=9),
        check("max(0, 1 - x)^2 + y - log(y)", "x=0,y=2", max_steps=9),
        check("1/(x^3 - x - 1) + atan(x)", "x=2", max_steps=9),
        check("x^4 + y^2 + x*y", "x=1,y=1", max_steps=9),
        *(
            check(data=table, target="y", max_steps=9, **keys)
            for keys in ({"loss": "poisson"}, {"loss": "gamma"}, {"loss": "lp", "p": 3.5})
        ),
    ]
    for k, answer in enumerate(answers):
        assert tmp_path / f"{k}/lemma.tex" in answer.save(tmp_path / str(k))
    inputs = "".join(rf"\input{{{k}/lemma}}" for k in range(len(answers)))
    (tmp_path / "all.tex").write_text(
        r"\documentclass{article}\usepackage[T1]{fontenc}\usepackage{lmodern}"
        rf"\begin{{document}}{inputs}\end{{document}}"
    )
    subprocess.run(["pdflatex", "-halt-on-error", "all"], cwd=tmp_path, check=True, input=b"")
    text = " ".join(subprocess.getoutput(f"pdftotext {tmp_path}/all.pdf -").split())
    assert "Lemma 8" in text
    for said in ("u + 1", "no non-decreasing", "almost everywhere", "on the box"):
        assert said in text
    assert r"\input{x} 5% & $a_b" in text
