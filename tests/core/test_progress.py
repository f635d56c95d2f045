"""`check` shows progress only on a terminal, and erases it before the answer."""

import os
import sys

import pytest

from gensmooth.cli import main
from gensmooth.core import progress

CHECK = ["check", "cosh(x) + x^4", "--x0", "x=2", "--max-steps", "20"]
ERASE = "\r\x1b[K"


@pytest.fixture(autouse=True)
def at_every_block(monkeypatch):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0)


def test_on_a_terminal(monkeypatch):
    screen, terminal = os.openpty()
    with os.fdopen(terminal, "w", encoding="utf-8") as stream:
        monkeypatch.setattr(sys, "stdout", stream)
        monkeypatch.setattr(sys, "stderr", stream)
        main(CHECK)
    shown, _, answer = os.read(screen, 4096).decode(errors="ignore").rpartition(ERASE)
    os.close(screen)
    assert f"{ERASE}f: step 3, gap" in shown
    assert "\n" not in shown
    assert answer.startswith("f is in the class")


def test_in_a_pipe(capsys, caplog):
    main(CHECK)
    assert (capsys.readouterr().err, caplog.text) == ("", "")
