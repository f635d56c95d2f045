"""The exit status and the messages of a command that is stopped, or crashes."""

import os
import platform
import subprocess
import sys

import pytest

START = """
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
{}
from gensmooth.__main__ import run
sys.argv[1:] = ["theorems"]
sys.exit(run())
"""
IN_THE_COMMAND = """
import ctypes, gensmooth.cli
def command(_):
    {}
gensmooth.cli._theorems = command
"""
AS_IT_LOADS = """
class Finder:
    def find_spec(self, name, *_):
        if name == {!r}:
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                {}
sys.meta_path.insert(0, Finder())
"""


def run(before="", stdout=subprocess.DEVNULL):
    command = [sys.executable, "-c", START.format(before)]
    done = subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True)
    return done.returncode, done.stderr


@pytest.mark.parametrize(
    "failure", ["bytearray(2**60)", "raise OSError('a.so: failed to map segment from shared')"]
)
def test_out_of_memory(failure):
    status, said = run(IN_THE_COMMAND.format(failure))
    assert (status, said.count("\n")) == (3, 1)
    assert said.startswith("gensmooth: out of memory")


@pytest.mark.parametrize("before", [IN_THE_COMMAND.format("1 / 0"), "sys.modules['numpy'] = None"])
def test_a_crash_is_no_refutation(before):
    status, said = run(before)
    assert (status, "no verdict" in said) == (3, True)


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc")
def test_nor_is_an_exit_in_a_library():
    assert run(IN_THE_COMMAND.format("ctypes.CDLL(None).exit(1)")) == (3, "")


@pytest.mark.parametrize(
    "before",
    [
        AS_IT_LOADS.format("gensmooth.process", "raise"),
        AS_IT_LOADS.format("numpy", "raise ImportError"),
        IN_THE_COMMAND.format("signal.raise_signal(signal.SIGINT)"),
        IN_THE_COMMAND.format("ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(2))()"),
    ],
    ids=["at once", "in an import", "at work", "in a callback"],
)
def test_ctrl_c_is_silent(before):
    assert run(before) == (130, "")


def test_a_closed_pipe_is_silent():
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe:
        assert run(stdout=pipe) == (141, "")


ENDLESS = """
import os, threading, gensmooth.cli
from gensmooth.engine.jit import compiled
@compiled
def halve(x):
    while x >= 0:
        x /= 2
    return x
def command(_):
    halve(-1.0)
    threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
    halve(1.0)
gensmooth.cli._theorems = command
"""


def test_ctrl_c_ends_a_compiled_loop_that_never_does():
    assert run(ENDLESS) == (130, "")
