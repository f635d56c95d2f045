"""The table of a probe's points, and its CSV file, to which each is added as it comes."""

import io
import os
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from gensmooth.core.errors import InputError
from gensmooth.core.files import write_text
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


def append(path: Path, row: Row) -> None:
    """Add a line, and return only once it is on the disk."""
    with path.open("ab") as stream:
        stream.write(as_table([row]).to_csv(header=False, lineterminator="\n").encode())
        stream.flush()
        os.fsync(stream.fileno())


def read(path: Path) -> list[Row]:
    """Read the points. A last line that a crash cut short, and so lacks a cell, is left out."""
    try:
        content = io.BytesIO(path.read_bytes().rstrip(b"\0"))
        table = pd.read_csv(content).dropna(how="all")
        if missing := [name for name in _TYPES if name not in table]:
            raise ValueError(f"its first line lacks {', '.join(missing)}, separated by commas")
        if table["products"].tail(1).isna().any():
            table = table[:-1]
        return list(table[list(_TYPES)].astype(_TYPES).itertuples(index=False, name=None))
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read the points in {path}: {error}") from None
