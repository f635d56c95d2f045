"""Text with separators between its cells, as a table whose index is the line number."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any, TextIO

import numpy as np
import pandas as pd

from gensmooth.core.errors import InputError
from gensmooth.problems.data import columns
from gensmooth.problems.data.columns import DATE, MARKS_OF_MISSING, SWAP, plain_name

_is_number = re.compile(r"\s*[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?\s*").fullmatch


def read_csv(file: TextIO, target: str) -> pd.DataFrame:
    """Every row that has a cell, under the header if there is one."""
    top, target = list(islice(file, 300)), plain_name(target)
    separator = max("\t;|, ", key=lambda separator: _likelihood(top, separator, target))
    head = [[*map(plain_name, row)] for _, row in _rows(top, separator)]
    skipped, names = _header(head, target)
    below, width = head[skipped:], _filled(names or head[skipped])
    if separator != "," and len({row[0] for row in below if _filled(row) > width}) == len(below):
        names, width = ["", *names], width + 1  # R gives its row names no cell in the header.
    lines, decimal = [], _decimal_mark([*chain(*below)], ",." if separator == ";" else ".,")

    def rows() -> Iterator[list[str]]:
        for line, row in islice(_rows(chain(top, file), separator), skipped, None):
            parts = [*filter(None, separator.join(row).split("\n"))]
            if len(parts) > 1 and all(part.count(separator) >= width - 1 for part in parts):
                raise InputError(f"a cell in line {line} holds whole rows; look for a stray quote")
            if "".join(row[width:]).strip() or (separator == " " and _filled(row) < width):
                raise InputError(
                    f"line {line} has {_filled(row)} cells for {width} columns, so they may be "
                    "shifted. Name every column, and quote a cell that holds a separator"
                )
            lines.append(line)
            columns.require_room(len(lines) * width)
            yield row[:width] + [""] * (width - len(row))

    grid = np.fromiter(chain.from_iterable(rows()), "T").reshape(-1, width)
    table = columns.as_table(dict(enumerate(_typed(column, decimal) for column in grid.T)))
    table.index, table.attrs = lines, {"row": "line", "decimal": decimal, "numbered": not names}
    return table.set_axis(names[:width], axis=1) if names else table


def _rows(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, with the line on which it starts."""
    if separator == " ":  # NumPy puts # before the header.
        lines = (line.replace("\t", " ").removeprefix("# ") for line in lines)
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True), 1
    for row in reader:
        if any(map(str.strip, row)):
            yield line, row
        line = reader.line_num + 1


def _likelihood(top: list[str], separator: str, target: str) -> tuple[bool, bool, float]:
    """The right separator splits most rows alike, and sets the target's name apart."""
    rows = [row for _, row in _rows((line[: 10**5] for line in top), separator)]
    counts = np.bincount([*map(len, rows), 0])
    named = not target.isdecimal() and target in map(plain_name, chain(*rows))
    return bool(counts.argmax() > 1), named, counts.max() / (2 if separator == " " else 1)


def _filled(row: list[str]) -> int:
    return max(k for k, cell in enumerate(row, 1) if cell.strip())


def _header(rows: list[list[str]], target: str) -> tuple[int, list[str]]:
    """How many rows come before the data, and the columns' names if there are any."""
    above: dict[int, bool] = {}
    for k, (row, after) in enumerate(zip(rows, rows[1:] + rows[-1:], strict=True)):
        numbers = {j for j, cell in enumerate(after) if _is_number(cell)}
        if sum(map(bool, row)) < 2 or (not numbers and _filled(row) < _filled(after)):
            continue  # A title.
        gaps = {j for j, c in enumerate(row) if c.lower() in MARKS_OF_MISSING or (j and not c)}
        words = {j for j, cell in enumerate(row) if not _is_number(cell)} - gaps
        may_name = words or all(re.fullmatch(r"(19|20)\d\d", cell) for cell in row)
        above[k] = is_data = bool(numbers) and not words & numbers
        if is_data and target.isdecimal() and (int(target) <= len(row) or not may_name):
            break
        if target in row and not (is_data and target in chain(*rows[k + 1 :])):  # No name recurs.
            if any(_filled(r) == _filled(row) and any(map(_is_number, r)) for r in rows[:k]):
                raise InputError(f"a row above the header, which names {target!r}, looks like data")
            return k + 1, row
    if not above or "\0" in "".join(rows[0]):
        raise InputError("it is empty, or is no table with commas, semicolons, tabs or spaces")
    if not above[k := min(above)]:
        raise columns.unknown_column(target, rows[k])
    if rows[k] == [*map(str, range(len(rows[k])))]:
        raise InputError("its first row, 0, 1, 2, …, may be data or a header; name the columns")
    return k, []


def _decimal_mark(cells: list[str], marks: str) -> str:
    """The first of the two marks, which is the usual one, unless the cells show otherwise."""
    if shown := [m for m in marks if any(m in c and columns.is_grouped(c, m) for c in cells)]:
        return shown[0]
    marked = [cell for cell in cells if {*marks} & {*cell} and _is_number(cell)]
    if not marked or any(marks[0] in cell for cell in marked):
        return marks[0]
    if all(re.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", cell) for cell in marked):
        raise InputError(
            f"{marked[0]} is ambiguous, as {marks[1]!r} may mark thousands or decimals. Save the "
            f"numbers with no mark for thousands, and with {marks[0]!r} for decimals"
        )
    return marks[1]


def _typed(cells: Any, decimal: str) -> Any:
    """A column as floats if it plainly holds numbers, and otherwise as it is written."""
    with suppress(ValueError, IndexError):
        if _is_number(cells[0]) and not DATE.fullmatch(cells[0].strip()):
            return (cells if decimal == "." else np.strings.translate(cells, SWAP)).astype(float)
    return cells.astype(object)
