"""What each release stored keeps working. The folder of its name holds its files, unchanged.

quick_results.tar.xz is the results/ of its own run with config/quick.yaml.
"""

import json
import pickle
import re
import runpy
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

import gensmooth
from gensmooth.cli import main
from gensmooth.core.records import Record
from gensmooth.study import tables
from gensmooth.study.documents import summary
from gensmooth.study.experiments.curvature import CurvatureSettings

HERE = Path(__file__).parent
FIGURES = {"1a1cc2a": 17, "e7b68a5": 28}


@pytest.fixture(params=FIGURES)
def release(request):
    return HERE / request.param


@pytest.fixture
def stored(release, tmp_path):
    with tarfile.open(release / "quick_results.tar.xz") as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            (tmp_path / member.name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / member.name).write_bytes(archive.extractfile(member).read())
    return tmp_path


@pytest.mark.slow
def test_its_tutorial(capsys):
    runpy.run_path(HERE / "1a1cc2a/tutorial.py")
    printed = capsys.readouterr().out
    assert "ends at x = " in printed
    assert "sgd: gradient norm" in printed


def test_its_python_interface():
    names = {"Answer", "Ell", "InputError", "Iterates", "Theorem", "check", "minimise"}
    assert names <= set(gensmooth.__all__)
    run = gensmooth.minimise("gd", "x^2/2", "x=2", eta=0.5, steps=1)
    assert (list(run.x), list(run.gradient_norms), list(run.values)) == ([1], [2, 1], [2, 0.5])
    answer = pickle.loads(pickle.dumps(gensmooth.check("x^2/2", "x=2", ell="1 + log(1 + u)")))
    assert answer.ell(0.0) == 1
    assert {answer.theorems["sgd"]} == {
        gensmooth.Theorem("not applicable", "no noise level sigma is given", None, None)
    }


@pytest.mark.slow
def test_its_config_and_rule_names_plan_every_file_that_it_wrote(root, release, stored, tmp_path):
    project = tmp_path / "project"
    for name in ("workflow", "paper"):
        shutil.copytree(root / name, project / name)
    for name in ("Snakefile", "environment.yml"):
        shutil.copy(root / name, project)
    (project / "config").mkdir()
    shutil.copy(release / "config.yaml", project / "config")

    def snakemake(*arguments):
        command = [sys.executable, "-m", "snakemake", *arguments]
        return subprocess.check_output(command, cwd=project, encoding="utf-8")

    assert set((release / "rules.txt").read_text().split()) <= set(
        snakemake("--list-rules").split()
    )
    plan = snakemake("--dry-run", "--configfile", release / "quick.yaml")
    written = [f"quick/{file.relative_to(stored)}" for file in stored.glob("results/**/*.*")]
    assert len(written) > 50
    assert [file for file in written if file not in plan] == []


@pytest.mark.slow
def test_its_results_open_whole(release, stored, capsys, root, monkeypatch):
    assert main(["summary", "--outdir", str(stored)]) == 0
    rate = json.loads((stored / "results/nag/result.json").read_bytes())["rate"]["measured"]
    printed = capsys.readouterr().out
    assert f"{rate:.3f}" in printed
    assert "lemmas: unbroken" in printed
    assert "holds, as corrected" in printed
    assert main(["redraw", "--outdir", str(stored)]) == 0
    assert len(list(stored.glob("figures/**/*.png"))) == FIGURES[release.name]
    name = "problems/cosh_quartic"
    record = Record.read(stored, name)
    assert record.labels["nag"]["title"] == "NAG"
    assert "holds: 4.2, 4.3," in " ".join(tables.problems_table({name: record}).text().split())
    if release.name == "e7b68a5":
        monkeypatch.chdir(root)
        require_the_tables_and_the_documents(stored)


def require_the_tables_and_the_documents(stored):
    others = [
        str(file.parent.relative_to(stored / "results")) for file in stored.glob("*/*/*/*.json")
    ]
    for step in ("tables", "report"):
        assert main(["step", "--outdir", str(stored), step, *sorted(set(others))]) == 0
    page = (stored / "paper/report.html").read_text("utf-8")
    assert "all of sgd, lower_bound, curvature, adaptivity, worst_case, followups." in page
    assert re.search(r"along those the exponent is n/a", page)
    scope = (stored / "paper/generated/scope.tex").read_text("utf-8")
    assert re.search("the worst function & .* & unbroken", scope)


@pytest.mark.parametrize("release", ["e7b68a5"], indirect=True)
def test_what_it_did_not_measure_is_no_mismatch_with_the_published_numbers(stored):
    record = Record.read(stored, "curvature")
    record.result["settings"] = CurvatureSettings().model_dump(mode="json")
    assert "as in an older" in " ".join(summary.comparison({"curvature": record}))
