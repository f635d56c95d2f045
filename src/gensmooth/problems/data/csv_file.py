"""A CSV file as a spreadsheet saves it, read into a table whose index is the line number."""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

import pandas as pd

from gensmooth.core.errors import InputError
from gensmooth.problems.data.columns import MOST_CELLS, is_grouped, plain_name, unknown_column

LARGEST_FILE = 1_500_000_000
"""In bytes."""
_SEPARATORS = ",;\t|"
_FIRST_LINES, _CELLS_AT_ONCE = 300, 1_000_000
_NUMBER = r"[-+]?(\d+{0}?\d*|{0}\d+)([eE][-+]?\d+)?"
_THOUSANDS = r"[-+]?[1-9]\d{{0,2}}({0}\d{{3}})+"


class Layout(NamedTuple):
    separator: str
    decimal: str
    names: list[str]
    header_ends: int
    """The line on which it does."""


def read_table(path: Path, target: str) -> pd.DataFrame:
    """Only rows with no cell at all are left out. An empty cell is NaN."""
    layout = layout_of(path, target)
    width, chunks, cells = len(layout.names), [], 0
    with _opened(path) as file:
        for _ in range(layout.header_ends):
            file.readline()
        for chunk in pd.read_csv(
            file, sep=layout.separator, decimal=layout.decimal, header=None, names=range(width),
            skip_blank_lines=False, skipinitialspace=True, keep_default_na=False, na_values=[""],
            low_memory=False, chunksize=1 + _CELLS_AT_ONCE // width,
        ):  # fmt: skip
            chunk.index = chunk.index + layout.header_ends + 1
            chunks.append(_without_empty_rows(chunk, path, _filled(layout.names)))
            if (cells := cells + chunks[-1].size) > MOST_CELLS:
                raise InputError(f"{path} has over {MOST_CELLS:,} cells, which is the limit")
    table = pd.concat([chunk for chunk in chunks if len(chunk)] or chunks)
    table.columns = layout.names
    table.attrs = {"row": "line", "decimal": layout.decimal, "separator": layout.separator}
    return table


def _without_empty_rows(chunk: pd.DataFrame, path: Path, named: int) -> pd.DataFrame:
    """A cell past the last name shows that its row is shifted."""
    blank = chunk.isna()
    for k in (k for k, kind in chunk.dtypes.items() if kind.kind == "O"):
        blank[k] |= chunk[k].astype(str).str.strip() == ""
    if (too_long := ~blank.iloc[:, named:].all(axis=1)).any():
        raise InputError(
            f"{path}: line {too_long.idxmax()} has more cells than the header has names, so its "
            "columns may be shifted. Name every column, and quote a cell that holds a separator"
        )
    return chunk[~blank.all(axis=1)]


def layout_of(path: Path, target: str) -> Layout:
    """The header is the first row that names the target, and is no title."""
    with _opened(path) as file:
        lines = list(islice(file, _FIRST_LINES))
        readings = {separator: _rows(lines, separator) for separator in _SEPARATORS}
    found = [
        (place, separator)
        for separator, rows in readings.items()
        for place, (_, cells) in enumerate(rows)
        if plain_name(target) in cells and _is_a_header(cells, rows[place + 1 :])
    ]
    if not found:
        raise _no_header(path, target, list(readings.values()))
    place, separator = min(found, key=lambda pair: pair[0])
    rows = readings[separator]
    (line, names), below = rows[place], [cells for _, cells in rows[place + 1 :]]
    for above, cells in rows[:place]:
        if _filled(cells) == _filled(names) and any(_matches(_NUMBER, "[.,]", c) for c in cells):
            raise InputError(f"{path}: line {above} looks like data, but is above the header")
    width = max(map(len, [names, *below]))
    decimal = _decimal_mark(path, separator, [cell for cells in below for cell in cells])
    return Layout(separator, decimal, names + [""] * (width - len(names)), line)


@contextmanager
def _opened(path: Path) -> Iterator[TextIO]:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(f"{path} is larger than the limit, {LARGEST_FILE / 1e9:g} GB")
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise InputError(f"{path} is not text in UTF-8: save it as “CSV UTF-8”") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (csv.Error, pd.errors.ParserError) as error:
        cause = str(error).strip().rpartition("error: ")[2]
        raise InputError(f"{path} is not a table. Under its header: {cause}") from None


def _rows(lines: list[str], separator: str) -> list[tuple[int, list[str]]]:
    """Each that is not empty, with the line on which it ends."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = ((reader.line_num, list(map(plain_name, cells))) for cells in reader)
    return [row for row in rows if any(row[1])]


def _filled(cells: list[str]) -> int:
    """Up to the last cell that holds something."""
    return max(k for k, cell in enumerate(cells, 1) if cell)


def _is_a_header(cells: list[str], below: list[tuple[int, list[str]]]) -> bool:
    """A title may hold the target's name too, but a wider row of names follows it."""
    if sum(map(bool, cells)) < 2 or not below:
        return sum(map(bool, cells)) > 1
    _, following = below[0]
    has_numbers = any(_matches(_NUMBER, "[.,]", cell) for cell in following)
    return has_numbers or _filled(cells) >= _filled(following)


def _no_header(path: Path, target: str, readings: list[list[tuple[int, list[str]]]]) -> InputError:
    if not readings[0]:
        return InputError(f"{path} is empty")

    def names(cells: list[str]) -> list[str]:
        return [cell for cell in cells if cell and not _matches(_NUMBER, "[.,]", cell)]

    likely = max(
        (cells for rows in readings for _, cells in rows[:10]), key=lambda c: len(names(c))
    )
    if len(names(likely)) < 2:
        return InputError(
            f"{path} needs a header that names two or more columns, with commas, semicolons or "
            "tabs between them"
        )
    return InputError(f"{path}: {unknown_column(target, likely)}")


def _matches(pattern: str, mark: str, cell: str) -> bool:
    return bool(re.fullmatch(pattern.format(mark), cell))


def _decimal_mark(path: Path, separator: str, cells: list[str]) -> str:
    """Semicolons go with a decimal comma, and the others with a point, unless the cells differ."""
    usual, other = (",", ".") if separator == ";" else (".", ",")
    marked = {
        mark: [cell for cell in cells if mark in cell and _matches(_NUMBER, f"[{mark}]", cell)]
        for mark in (usual, other)
    }
    for mark in (usual, other):
        if any(mark in cell and is_grouped(cell, mark) for cell in cells):
            return mark
    if marked[usual] or not marked[other]:
        return usual
    if all(_matches(_THOUSANDS, f"[{other}]", cell) for cell in marked[other]):
        raise InputError(
            f"{path}: {marked[other][0]} is ambiguous, as {other!r} may mark thousands or "
            "decimals. Save the numbers with no mark for thousands, and with "
            f"{usual!r} for decimals"
        )
    return other
