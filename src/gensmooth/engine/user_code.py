"""Errors in the code of a theorem or a rule, as messages that give the file and the line."""

import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType

from numba.core.errors import NumbaError, UnsupportedBytecodeError

from gensmooth.core.errors import InputError


class CodeError(InputError):
    """Its message starts with the file and the line."""


@contextmanager
def located(code: CodeType, even_outside: bool = True) -> Iterator[None]:
    """An error is put at the last line of that code's file that it passed through.

    If it passed through none, it is put where the code begins, or, without `even_outside`, it goes
    on as it is.
    """
    try:
        yield
    except CodeError:
        raise
    except (Exception, SystemExit) as error:
        file, frames = code.co_filename, traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == file]
        if not (lines or even_outside):
            raise
        message = (
            str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        )
        if isinstance(error, NumbaError | UnsupportedBytecodeError):
            lines, message = _from_the_compiler(error, file)
        raise CodeError(
            f"{file}, line {(lines or [code.co_firstlineno])[-1]}: {message}"
        ) from error


def _from_the_compiler(error: Exception, file: str) -> tuple[list[int | None], str]:
    """numba's message runs to pages, with the cause and the innermost place first."""
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    stem = re.escape(file.rpartition("/")[2])
    place = re.search(rf'{stem}(?:", line | \()(\d+)', text)
    causes = (line.strip() for line in text.splitlines() if not line.startswith("Failed in "))
    cause = re.sub(r"Record\(.*\)", "the state", next(filter(None, causes), ""))[:200]
    advice = "Keep to what numba supports, or give the Method compiles=False"
    return [int(place[1])] if place else [], f"this cannot be compiled. {cause}\n{advice}"
