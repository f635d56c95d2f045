"""A job in a copy of the server behaves as one in a process of its own."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from gensmooth.warm_start import ADDRESS

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")]

SERVER = f"""
import os
from gensmooth.warm_start import start_server
start_server()
print(os.environ.get("{ADDRESS}", ""), flush=True)
input()
"""
# A job imports a user's theorem, so one can say what its process is like.
REPORTER = """
import os, sys, time
print(os.getpid(), "sklearn" in sys.modules, os.getcwd(), os.environ["MINE"], sep="|", flush=True)
time.sleep(float(os.environ["MINE"]))
"""


@contextmanager
def serving(**environment):
    command, pipe = [sys.executable, "-c", SERVER], subprocess.PIPE
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, text=True, env=os.environ | environment
    ) as owner:
        yield owner.stdout.readline().strip()
        owner.communicate("\n")


@pytest.fixture(scope="module")
def address():
    with serving() as path:
        yield path


def job(address, folder, *arguments, seconds="0"):
    (folder / "mine.py").write_text(REPORTER)
    command = [sys.executable, "-m", "gensmooth", "step"]
    return subprocess.Popen(
        [*command, *(arguments or ["theorem", "mine", "mine.py", "{}"])],
        cwd=folder, env=os.environ | {ADDRESS: address, "MINE": seconds},
        stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
    )  # fmt: skip


def test_a_job_has_its_own_folder_and_environment_and_finds_the_libraries(address, tmp_path):
    printed, _ = job(address, tmp_path, seconds="0.01").communicate()
    assert printed.strip().split("|")[1:] == ["True", str(tmp_path), "0.01"]


@pytest.mark.parametrize(
    ("arguments", "status"),
    [(["provenance"], 0), (["verdict", "marker"], 2), (["no_such"], 2), (["shard"], 3)],
)
def test_it_ends_as_it_would_with_no_server(address, tmp_path, arguments, status):
    warm, cold = (job(path, tmp_path, *arguments) for path in (address, f"{address}.gone"))
    assert warm.communicate() == cold.communicate()
    assert warm.returncode == cold.returncode == status


def test_a_copy_that_is_killed_fails_its_job_and_is_not_run_again(address, tmp_path):
    running = job(address, tmp_path, seconds="100")
    os.kill(int(running.stdout.readline().split("|")[0]), signal.SIGKILL)
    assert running.communicate() == (
        "",
        "gensmooth: the job was killed, perhaps for lack of memory\n",
    )
    assert running.returncode == 3


def test_a_job_that_is_killed_leaves_no_copy(address, tmp_path):
    running = job(address, tmp_path, seconds="100")
    running.stdout.readline()
    running.kill()
    # The copy holds these pipes, so they close only when it has ended.
    assert running.communicate(timeout=50) == ("", "")


def test_the_socket_is_private_and_ends_with_its_owner():
    with serving() as path:
        assert Path(path).parent.stat().st_mode & 0o077 == 0
    assert not Path(path).parent.exists()


def test_with_too_long_a_path_there_is_no_server(tmp_path):
    (long := tmp_path / ("t" * 100)).mkdir()
    with serving(TMPDIR=str(long)) as path:
        assert path == ""
