"""Writing that never leaves half a file under its final name."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from gensmooth.core.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a stream whose content becomes `path` only once it is complete and on the disk."""
    new_folders = [folder for folder in path.parents if not folder.exists()]
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + ".gensmooth.partial")
    try:
        with partial.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
        for entry in [path, *new_folders]:
            _sync(entry.parent)
    except OSError as error:
        # A write to a full disk does not say which file it was.
        raise OSError(error.errno, error.strerror, error.filename or str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def _sync(folder: Path) -> None:
    """Put the folder's list of names on the disk, on a file system that allows it."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def write_text(path: Path, text: str) -> None:
    """Write the text as UTF-8, whole or not at all."""
    with replacing(path) as stream:
        stream.write(text.encode())


def require_writable(*folders: Path) -> None:
    """Refuse a folder that cannot be written in, or that cannot be made."""
    for folder in folders:
        there = next(path for path in [folder, *folder.absolute().parents] if os.path.lexists(path))
        if not (there.is_dir() and os.access(there, os.W_OK | os.X_OK)):
            raise InputError(f"cannot write in {folder}: {there} is not a writable folder")
