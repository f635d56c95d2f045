"""The table of a probe's points, and its CSV file, to which each is added as it comes."""

import io
import os
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from gensmooth.core.errors import InputError
from gensmooth.core.files import require_writable, write_text
from gensmooth.probing.tracking import Point

Row = tuple[int, float, float, float, int]
"""A step, and then its `Point`."""
FILE = "points.csv"
_TYPES = {"step": int, **Point.__annotations__}


def as_table(rows: Sequence[Row]) -> pd.DataFrame:
    """Tabulate the points, with the step as the index."""
    return pd.DataFrame(rows, columns=list(_TYPES)).astype(_TYPES).set_index("step")


def write(path: Path, rows: Sequence[Row]) -> None:
    """Write the whole file. NaN is an empty cell."""
    write_text(path, as_table(rows).to_csv(lineterminator="\n"))


def opened(path: Path, resume: bool) -> list[Row]:
    """Make a log ready for more lines, and return the points that it holds."""
    require_writable(path.parent)
    rows = read(path, only_ours=True) if path.exists() and path.stat().st_size else []
    if rows and not resume:
        raise InputError(
            f"{path} holds the points of a run. Give resume=True to go on with it, or another log"
        )
    write(path, rows)  # Without a line that a crash cut short.
    return rows


def append(path: Path, rows: Sequence[Row]) -> None:
    """Add the last row to a log, and return once it is on the disk. A lost log is made again."""
    if not path.exists():
        write(path, rows)
        return
    with path.open("ab") as stream:
        stream.write(as_table(rows[-1:]).to_csv(header=False, lineterminator="\n").encode())
        stream.flush()
        os.fsync(stream.fileno())


def read(path: Path, only_ours: bool = False) -> list[Row]:
    """Read the points. A last line that a crash cut short, and so lacks a cell, is left out."""
    try:
        content = io.BytesIO(path.read_bytes().rstrip(b"\0"))
        table = pd.read_csv(content).dropna(how="all")
        if missing := [name for name in _TYPES if name not in table]:
            raise ValueError(f"its first line lacks {', '.join(missing)}, separated by commas")
        if only_ours and len(table.columns) > len(_TYPES):
            raise ValueError("it has columns of your own, which a log would lose")
        if table["products"].tail(1).isna().any():
            table = table[:-1]
        return list(table[list(_TYPES)].astype(_TYPES).itertuples(index=False, name=None))
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read the points in {path}: {error}") from None
