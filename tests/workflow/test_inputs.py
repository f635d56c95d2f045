"""A job reruns for everything that it reads, and finds it from any folder."""

import json
import os
import re
import shutil

import pytest

from gensmooth.core.validation import read_yaml
from gensmooth.study import sources
from gensmooth.study.config import EXPERIMENTS

pytestmark = pytest.mark.slow

LONG_AGO = (10**9, 10**9)


def move_older_file_over(file, text):
    (older := file.with_name("older")).write_text(text)
    os.utime(older, LONG_AGO)
    older.replace(file)


def test_an_older_table_that_is_moved_into_place_reruns_its_jobs(finished, root):
    (table := finished / "t.csv").write_text("a,y\n1,2\n3,3\n2,1\n")
    shutil.copy(root / "docs/my_theorem.py", finished / "mine.py")
    problem = {"name": "t", "data": "t.csv", "target": "y", "loss": "squared", "max_steps": 99}
    config = {"problems": [problem], "theorems": ["mine.py"], "adaptivity": {"instances": ["t"]}}
    (finished / "mine.json").write_text(json.dumps(config))
    targets = "problems", "mine", "work/shards/own_race/t/race.0-0.npz"
    finished.snakemake(*targets, configs=["mine.json"])
    move_older_file_over(table, table.read_text())
    assert finished.planned(*targets, configs=["mine.json"]) == set()
    move_older_file_over(table, "a,y\n1,2\n3,3\n2,4\n")
    assert finished.planned(*targets, configs=["mine.json"]) >= {"problem", "mine", "own_race"}


def test_a_theorem_reruns_for_the_content_of_its_file_and_of_what_it_imports(fresh, root):
    text = (root / "docs/my_theorem.py").read_text("utf-8") + "\nimport my_helper\n"
    (fresh / "lib").mkdir()
    files = {fresh / "mine.py": text, fresh / "lib/my_helper.py": "STEP = 1\n"}
    for file, content in files.items():
        file.write_text(content, "utf-8")
    (fresh / "mine.yaml").write_text("theorems: [mine.py]\nproblems: []\n")
    mine = {"configs": ["mine.yaml"], "PYTHONPATH": str(fresh / "lib")}
    fresh.snakemake("mine", **mine)
    for file, content in files.items():
        assert fresh.planned("mine", **mine) == set()
        move_older_file_over(file, f"{content}# Edited.\n")
        assert fresh.planned("mine", **mine) == {"mine"}
        move_older_file_over(file, content)


def test_every_module_that_a_job_loaded_is_an_input_of_it(finished):
    """But for the experiments' settings, whose values a job gets as parameters."""
    plan = finished.snakemake("--dry-run", "--forceall")
    jobs = re.findall(r"^ +input: (.*)\n +output: .*\n +log: (.*)", plan, re.MULTILINE)
    assert len(jobs) == len(list(finished.path.glob("work/logs/**/*.log"))) > 40
    unseen = {}
    settings = {f"src/gensmooth/study/experiments/{name}/__init__.py" for name in EXPERIMENTS}
    for inputs, log in jobs:
        loaded = set(re.findall(r"^loaded (.*)", (finished / log).read_text("utf-8"), re.MULTILINE))
        assert "src/gensmooth/study/steps.py" in loaded
        unseen[log] = loaded - {*inputs.split(", "), *settings}
    assert {log: files for log, files in unseen.items() if files} == {}


def test_a_module_that_does_not_exist_is_an_error():
    with pytest.raises(ModuleNotFoundError, match=r"study\.no_such"):
        sources.code("study.figures", "study.no_such")


def test_an_edit_to_the_steps_reruns_the_problems(finished):
    finished.edit("src/gensmooth/study/steps.py")
    assert "problem" in finished.planned("problems")


@pytest.mark.parametrize("option", ["--directory", "--snakefile"])
def test_the_documents_are_the_same_from_another_folder(finished, tmp_path, option):
    away = type(finished)(tmp_path / "far away")
    for name in ("results", "figures", "work", "paper/generated"):
        shutil.copytree(finished / name, away / name)
    before = finished.outputs()
    # The copies have new times and no history, so the rules to run are named.
    rules = ["nonconvex_gd", "problem", "tables", "html", *["pdf"] * ("paper/main.pdf" in before)]
    arguments = ["--forceall", "--allowed-rules", *rules, "problems", "--", "problems"]
    arguments += [rule for rule in rules if rule != "problem"]
    if option == "--directory":
        finished.snakemake(option, str(away.path), *arguments)
    else:
        away.snakemake(option, "../finished/Snakefile", *arguments)
    assert away.outputs() == before == finished.outputs()


def test_a_clone_runs_its_own_code_and_not_an_installed_copy(fresh, tmp_path):
    installed = shutil.copytree(fresh / "src", tmp_path / "site-packages")
    fresh.edit("src/gensmooth/theorems/li/nonconvex_gd.py", '"GD, non-convex"', '"Edited"')
    fresh.edit(
        "src/gensmooth/study/config.py", "    outdir: Path", "    new: int\n    outdir: Path"
    )
    fresh.snakemake("nonconvex_gd", "--config", "new=1", PYTHONPATH=str(installed))
    assert "Edited" in (fresh / "results/nonconvex_gd/labels.json").read_text("utf-8")


@pytest.mark.parametrize(
    ("content", "said"),
    [
        pytest.param(
            b"seed: 1\nsgd: [1\n", r"mine.yaml is not valid YAML(?s:.*)line 2", id="bracket"
        ),
        pytest.param(b"- seed\n", "mine.yaml should hold keys and values", id="list"),
        pytest.param(
            "seed: 1\n".encode("utf-16"), "mine.yaml should be saved as UTF-8", id="utf-16"
        ),
    ],
)
def test_a_broken_config_file_is_named(fresh, content, said):
    (fresh / "mine.yaml").write_bytes(content)
    output = fresh.snakemake("--dry-run", configs=["mine.yaml"], status=1)
    assert re.search(said, output)
    assert "Traceback" not in output


@pytest.mark.parametrize(
    ("origin", "requirement"),
    [
        ({"url": "file:///a%20b/g.whl", "archive_info": {}}, "gensmooth @ file:///a%20b/g.whl"),
        (
            {"url": "file:///clone", "vcs_info": {"vcs": "git", "commit_id": "abc"}},
            "gensmooth @ git+file:///clone@abc",
        ),
        (None, "gensmooth==7"),
    ],
)
def test_a_delivered_environment_installs_the_package_from_where_it_came(
    tmp_path, monkeypatch, origin, requirement
):
    (metadata := tmp_path / "gensmooth-7.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: gensmooth\nVersion: 7\n")
    if origin:
        (metadata / "direct_url.json").write_text(json.dumps(origin))
    monkeypatch.syspath_prepend(tmp_path)
    sources.deliver(tmp_path / "study")
    assert (
        read_yaml(tmp_path / "study/environment.yml")["dependencies"][-1]["pip"][-1] == requirement
    )


def test_a_broken_default_config_is_named(fresh):
    (fresh / "config/config.yaml").write_text("sgd: [1\n")
    output = fresh.snakemake("--dry-run", status=1)
    assert "config/config.yaml is not valid YAML" in output
    assert "Traceback" not in output
