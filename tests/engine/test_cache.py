"""The cache of compiled loops: it hits, it is never stale, and no fault of it changes a result."""

import re
import runpy
import shutil
import subprocess
import sys
from collections import namedtuple
from pathlib import Path

import numpy as np
import pytest
from numba.core.event import install_recorder

import gensmooth
from gensmooth import Method, minimise
from gensmooth.engine import driver, jit, numba_internals
from gensmooth.engine.jit import GENERATED, allocating, compiled
from gensmooth.problems.catalogue import instance

HALVING = "import gensmooth; print(gensmooth.minimise('gd', 'x^2/2', 'x=8', eta=0.5, steps=2).x[0])"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "gensmooth"


def call(source="x * outer", outer=2.0, x=3.0):
    """A new copy of a generated kernel: its value at x, and whether it had to be compiled."""
    kernel = eval(compile(f"lambda x: {source}", GENERATED, "eval"), {"outer": outer})
    with install_recorder("numba:compile") as compilations:
        return allocating(kernel)(x), bool(compilations.buffer)


def test_a_second_copy_is_loaded():
    assert [call(), call()] == [(6, True), (6, False)]


def test_other_code_values_types_or_callees_miss():
    def helper(factor):
        return compiled(eval(compile(f"lambda x: {factor} * x", GENERATED, "eval")))

    assert call() == (6, True)
    assert call("x + outer") == (5, True)
    assert call(outer=4.0) == (12, True)
    assert call(x=2j) == (4j, True)
    assert [call("outer[1]", np.array([0, k])) for k in (1, 2)] == [(1, True), (2, True)]
    assert [call("outer(x)", helper(k)) for k in (5, 7, 5)] == [(15, True), (21, True), (15, False)]


@pytest.mark.parametrize("source", ["(lambda: x * outer)()", "[x * outer for _ in range(1)][0]"])
def test_a_value_that_only_inner_code_reads_counts(source):
    assert [call(source, outer)[0] for outer in (2.0, 4.0)] == [6, 12]


def test_the_names_of_a_tuples_fields_count():
    pairs = [namedtuple("Pair", fields)(1.0, 2.0) for fields in ("a b", "b a")]
    assert [call("outer.a", pair)[0] for pair in pairs] == [1, 2]


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: b[:-99] + bytes(range(99))]
)
def test_a_file_that_a_kill_or_a_second_writer_spoilt_is_made_again(cache, damage):
    call()
    [file] = cache.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert [call(), call()] == [(6, True), (6, False)]


def test_a_cache_that_cannot_be_written_only_costs_time(cache):
    cache.write_text("not a folder")
    assert [call(), call()] == [(6, True), (6, True)]


@pytest.mark.parametrize(
    "name", ["numba.core.codegen.JITCPUCodegen", "numba.core.runtime.nrt.rtsys", "numba._dynfunc"]
)
def test_a_renamed_internal_of_numba_only_costs_time(name, monkeypatch):
    call()
    monkeypatch.delattr(name)
    monkeypatch.setitem(sys.modules, name, None)
    runpy.run_path(numba_internals.__file__)
    assert call() == (6, True)


@pytest.mark.slow
def test_the_loops_run_with_numba_switched_off(monkeypatch):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    assert subprocess.check_output([sys.executable, "-c", HALVING], text=True) == "2.0\n"


def test_the_oldest_files_make_room(cache, monkeypatch):
    monkeypatch.setattr(jit, "MOST_FILES", 2)
    for outer in (1.0, 2.0, 3.0):
        call(outer=outer)
    assert len(list(cache.iterdir())) == 2


def test_a_users_rule_is_never_stored(cache):
    def rule(s, f):
        s.x[0] -= 1
        return 1.0

    minimise(Method(rule, compiles=False), "x^2", "x=8", steps=2)
    of_the_function = set(cache.glob("*"))
    assert minimise(Method(rule), "x^2", "x=8", steps=2).x[0] == 6
    assert set(cache.glob("*")) == of_the_function


def test_a_further_call_of_minimise_compiles_nothing(monkeypatch):
    minimise("gd", "x - log(x)", "x=3", eta=0.1, steps=1)
    monkeypatch.setattr(jit, "load", lambda key: None)
    with install_recorder("numba:compile") as compilations:
        assert minimise("gd", "x - log(x)", "x=2", eta=0.5, steps=1).x[0] == 1.75
    assert not compilations.buffer


def test_a_loop_serves_the_next_function_of_its_dimension():
    minimise("gd", "x^2", "x=3", eta=0.1, steps=1)
    with install_recorder("numba:compile") as compilations:
        assert minimise("gd", "x^4/4 + x", "x=2", eta=0.5, steps=1).x[0] == -2.5
    names = {event.data["dispatcher"].__name__ for _, event in compilations.buffer}
    assert "kernel" in names
    assert "fill_block" not in names


@pytest.mark.parametrize("name", ["cosh_ladder", "log_barrier"])
def test_a_run_is_the_same_whenever_it_gets_a_loop_of_its_own(name, monkeypatch):
    def gaps(shared):
        monkeypatch.setattr(driver, "SHARED_STEPS", shared)
        blocks = driver.drive(Method.named("nag", eta=1e-3), instance(name), 100)
        return [block.gap.tolist() for block in blocks]

    assert gaps(0) == gaps(10) == gaps(100)


@pytest.mark.slow
def test_two_processes_at_once_and_then_an_edit_of_the_compilers_part(cache, tmp_path):
    copy = shutil.copytree(Path(gensmooth.__file__).parent, tmp_path / "copy/gensmooth")

    def start():
        command = [sys.executable, "-c", HALVING]
        return subprocess.Popen(command, cwd=copy.parent, stdout=subprocess.PIPE, text=True)

    def files():
        return {file: file.stat().st_mtime_ns for file in cache.iterdir()}

    assert [process.communicate()[0] for process in (start(), start())] == ["2.0\n"] * 2
    written = files()
    assert len(written) == 3  # f, its gradient, and the loop.
    assert (start().communicate()[0], files()) == ("2.0\n", written)
    # No fingerprint of a function reaches this code, which gives a loop its length.
    file = copy / "engine/numba_internals.py"
    file.write_bytes(file.read_bytes().replace(b"vector.shape[0])", b"0)"))
    assert start().communicate()[0] == "8.0\n"


def sources_with(pattern):
    package = Path(gensmooth.__file__).parent
    files = (file for file in package.rglob("*.py") if re.search(pattern, file.read_text("utf-8")))
    return {file.relative_to(package) for file in files}


def test_the_digest_covers_every_package_that_extends_the_compiler():
    extending = sources_with(r"numba\.extending|compiles_to_")
    assert {"engine", "methods"} <= {file.parts[0] for file in extending} <= set(jit.KNOWN_BY_NAME)


def test_one_file_has_all_the_private_names_of_numba():
    private = r"numba\.core|llvmlite|\b(_nrt|_numba_type_|intrinsic\(|lower_builtin|lower_cast)"
    assert sources_with(private) == {Path("engine/numba_internals.py")}
