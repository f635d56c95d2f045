"""The study's way into `check`."""

from types import SimpleNamespace
from typing import Any

from gensmooth.checking.check import diagnose as _diagnose
from gensmooth.checking.check import run_check
from gensmooth.checking.theorem_runs import run_theorem as apply

__all__ = ["apply", "apply_theorems", "as_json", "diagnose_or_say_why_not"]


def diagnose_or_say_why_not(request: Any) -> Any:
    """Diagnose a problem of the config."""
    return _diagnose(request, keep_going=True)


def apply_theorems(_: Any, request: Any) -> Any:
    """Check a problem of the config."""
    return SimpleNamespace(record=lambda: run_check(request, keep_going=True).record)


def as_json(_: Any, run: Any) -> Any:
    """Return a theorem's entry in a record."""
    return run.as_json()
