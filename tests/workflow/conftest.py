"""Scenarios run Snakemake in temporary copies of the project, at a tiny budget."""

import fcntl
import os
import re
import shutil
import signal
import subprocess
import sys
from hashlib import sha256
from pathlib import Path

import pytest

TINY = Path(__file__).with_name("tiny.yaml")
TRACKED = [
    "CITATION.cff",
    "Snakefile",
    "environment.yml",
    "config",
    "figures",
    "paper",
    "profiles",
    "src",
    "workflow",
]

# As sitecustomize.py, this writes in each job's log the package's files that the job loads.
LIST_MODULES = """
import sys

def note(event, arguments):
    code = arguments[0] if event == "exec" and "step" in sys.argv else None
    if "/src/gensmooth/" in (file := getattr(code, "co_filename", "")):
        print("loaded", file[file.rindex("src/gensmooth/") :], flush=True)

sys.addaudithook(note)
"""


class Project:
    def __init__(self, path):
        self.path = path

    def __truediv__(self, name):
        return self.path / name

    def environment(self):
        return os.environ | {"PYTHONPATH": str(self / "src")}

    def start(self, *command, prefix=(), **environment):
        """In a process group of its own, as in a terminal."""
        return subprocess.Popen(
            [*prefix, sys.executable, "-m", *command],
            cwd=self.path,
            env=self.environment() | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            process_group=0,
            # A shell's background job ignores Ctrl-C, and so would all that it starts.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def run(self, *command, status=0, **options):
        with self.start(*command, **options) as process:
            output, _ = process.communicate()
        assert process.returncode == status, output[-5000:]
        return output

    def command(self, *arguments, configs=()):
        return ["snakemake", "--configfile", str(TINY), *configs, "--cores", "2", *arguments]

    def snakemake(self, *arguments, configs=(), **options):
        return self.run(*self.command(*arguments, configs=configs), **options)

    def outputs(self):
        patterns = [
            "results/**/*.*",
            "figures/**/*.*",
            "paper/generated/*",
            "paper/*.pdf",
            "paper/report.html",
        ]
        files = (file for pattern in patterns for file in self.path.glob(pattern))
        return {
            str(file.relative_to(self.path)): sha256(file.read_bytes()).digest() for file in files
        }

    def planned(self, *arguments, **options):
        """The rules that a run would execute."""
        plan = self.snakemake("--dry-run", *arguments, **options)
        return set(re.findall(r"^(?:local)?rule ([\w-]+):", plan, re.MULTILINE))

    def executed(self, *arguments, **options):
        """The rule of each job of a real run, and its output."""
        output = self.snakemake(*arguments, **options)
        return re.findall(r"^\d+ of \d+ jobs done: ([\w-]+)", output, re.MULTILINE), output

    def edit(self, name, old="\n", new="\n\n"):
        text = (self / name).read_text(encoding="utf-8")
        assert old in text
        (self / name).write_text(text.replace(old, new, 1), encoding="utf-8")

    def copy(self, path):
        return Project(shutil.copytree(self.path, path))


def clone(root, path):
    path.mkdir()
    for name in TRACKED:
        copy = shutil.copytree if (root / name).is_dir() else shutil.copy2
        copy(root / name, path / name)
    for ignored in [
        *path.glob("figures/**/*.pdf"),
        *path.glob("paper/*.pdf"),
        path / "paper/report.html",
    ]:
        ignored.unlink(missing_ok=True)
    return Project(path)


@pytest.fixture
def fresh(root, tmp_path):
    return clone(root, tmp_path / "fresh")


@pytest.fixture(scope="session")
def finished_once(root, tmp_path_factory):
    """Made by the first worker that needs it."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    project, log = Project(shared / "finished"), shared / "finished.log"
    with (shared / "finished.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not log.exists():
            (hook := shared / "hook").mkdir()
            (hook / "sitecustomize.py").write_text(LIST_MODULES)
            output = clone(root, project.path).snakemake(PYTHONPATH=str(hook))
            log.write_text(output, encoding="utf-8")
    project.output = log.read_text(encoding="utf-8")
    return project


@pytest.fixture
def finished(finished_once, tmp_path):
    return finished_once.copy(tmp_path / "finished")


@pytest.fixture(scope="session")
def not_root():
    """What to put before a command so that it runs as a user who is not root."""
    prefix = ["unshare", "--map-user=1000", "--map-group=1000"] if os.geteuid() == 0 else []
    if prefix and (not shutil.which("unshare") or subprocess.run([*prefix, "true"]).returncode):
        pytest.skip("cannot give up root here")
    return prefix
