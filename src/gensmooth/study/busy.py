"""Locks that tell a run in progress from one that was killed, which Snakemake's own cannot.

There is one for each experiment and outdir, so runs that share nothing can go side by side.
"""

import fcntl
import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from gensmooth.core.errors import InputError


def _lock_file(outdir: Path, name: str) -> Path:
    folder = hashlib.sha256(os.fsencode(outdir.resolve())).hexdigest()[:16]
    return Path(".snakemake/running", folder, name)


def hold(outdir: Path, names: Iterable[str]) -> None:
    """Until this process ends. On a file system that has no locks, nothing is held."""
    for name in sorted(names):
        path = _lock_file(outdir, name)
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            fcntl.lockf(os.open(path, os.O_WRONLY | os.O_CREAT), fcntl.LOCK_EX | fcntl.LOCK_NB)


def require_free(outdir: Path, names: Iterable[str]) -> None:
    for name in names:
        with suppress(OSError), _lock_file(outdir, name).open("rb") as lock:
            try:
                fcntl.lockf(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except (BlockingIOError, PermissionError):
                raise InputError(
                    f"another run is using this folder, {outdir.resolve()}. "
                    "Wait for it to end, or choose another outdir"
                ) from None
