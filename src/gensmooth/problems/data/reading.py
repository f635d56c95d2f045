"""Read a data file as a table, and its columns as numbers or as text."""

import csv
import difflib
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib import import_module
from io import BytesIO, TextIOWrapper
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd
from bs4 import UnicodeDammit
from pandas.io.common import get_handle
from scipy.sparse import issparse, load_npz

from gensmooth.core.errors import InputError

MOST_CELLS, LARGEST = 60_000_000, 1e100
MARKS_OF_MISSING = {"na", "n/a", "#n/a", "nan", "null", "?", "-", "."}
SWAP: Any = str.maketrans(",.", ".,")
DATE = re.compile(
    r"\d{1,4}([-./])\d\d?\1(\d\d?|\d{4})([ T].*)?|\d\d?:\d\d(:.*)?"
    r"|(0?[1-9]|1[0-2])[-./](19|20)\d\d|(19|20)\d\d[-./](0[1-9]|1[0-2])"
)
_LIKE_A_NUMBER = re.compile(r"[-+−$€£\s]*\d[\d.,'\s]*[%$€£]?")


def plain_name(name: Any) -> str:
    """The name with single spaces, and accents in one form."""
    return " ".join(unicodedata.normalize("NFC", str(name)).split())


def require_room(cells: int) -> None:
    if cells > MOST_CELLS:
        raise InputError(f"the table has over {MOST_CELLS:,} cells, which is the limit")


def as_table(rows: Any, first_row: int = 0) -> pd.DataFrame:
    """A matrix, dense or sparse, as a table. Columns with no names become x1, x2 and so on."""
    require_room(np.prod(rows.shape) if issparse(rows) else 0)
    table = pd.DataFrame(rows.toarray() if issparse(rows) else rows, copy=False)
    if list(table) == [*range(table.shape[1])]:
        table.index = range(first_row, first_row + len(table))
        table.columns, table.attrs = [f"x{k + 1}" for k in table], {"numbered": True}
    return table


def unknown_column(name: str, known: list[str]) -> InputError:
    lower = {other.lower(): other for other in known}
    close = difflib.get_close_matches(name.lower(), lower, n=1)
    hint = f" Did you mean {lower[close[0]]!r}?" if close else ""
    shown = ", ".join(map(repr, known[:30])) + ", …" * (len(known) > 30)
    return InputError(f"there is no column {name!r}.{hint} The columns are {shown}")


def place(table: pd.DataFrame, where: Any) -> str:
    """The first line or row at which `where` is true, in words."""
    return f"{table.attrs.get('row', 'row')} {table.index[np.asarray(where)][0]}"


def column(table: pd.DataFrame, name: str) -> pd.Series:
    """The column as floats, or else as text."""
    cells, is_text = table[name], table[name].dtype.kind not in "iuf"
    if cells.dtype.kind == "c" or (is_text and not all(map(pd.api.types.is_scalar, cells))):
        raise InputError(f"column {name!r} must hold one real number or one text in each cell")
    if (empty := cells.isna() | (is_text and cells.astype(str).str.strip() == "")).any():
        raise InputError(
            f"column {name!r} is missing {empty.sum():,} of its cells, the first in "
            f"{place(table, empty)}. No row is dropped for you: fill or remove them, or choose "
            "other features"
        )
    if cells.dtype.kind in "mM" or (is_text and _are_dates(cells)):
        raise InputError(
            f"column {name!r} holds dates or times, such as {cells.iloc[0]}. Turn them into plain "
            "numbers, or list the features without it"
        )
    values = as_numbers(cells, table)
    if isinstance(cells.dtype, pd.CategoricalDtype) or _is_text(cells, values):
        return cells.astype(str).map(plain_name).astype(object)
    if (other := ~(values.abs() <= LARGEST)).any():
        raise InputError(
            f"column {name!r} holds numbers, but {cells[other].tolist()[0]!r:.40} in "
            f"{place(table, other)} cannot be read as one. Write it with no unit or mark for "
            f"thousands, and under {LARGEST:g}; if it is missing, fill it in or remove the row"
        )
    return values


def _are_dates(cells: pd.Series) -> bool:
    """Whether it holds dates that could pass for numbers, or are too many to be categories."""
    texts = {str(cell).strip() for cell in cells.unique()}
    # A rate that moves from 1.1950 to 1.2010 is no January.
    is_a_rate = any(all(re.fullmatch(rf"{k}\.\d+", text) for text in texts) for k in range(1, 13))
    are_levels = len(texts) <= max(2, len(cells) / 2) and "." not in "".join(texts)
    return all(map(DATE.fullmatch, texts)) and not (is_a_rate or are_levels)


def _is_text(cells: pd.Series, values: pd.Series) -> bool:
    """Whether most of its distinct cells are words. 10% is none, and nor is NA."""
    others = {str(cell).strip() for cell in cells[values.isna()]}
    numerals = set(filter(_LIKE_A_NUMBER.fullmatch, others))
    words = [cell for cell in others - numerals if cell.casefold() not in MARKS_OF_MISSING]
    return bool(words) and len(words) > values.nunique() + len(numerals)


def is_grouped(cell: str, decimal: str) -> bool:
    """Whether it is a number whose marks for thousands can be nothing else, as in 1,234.5."""
    mark = "," if decimal == "." else "."
    grouped = re.fullmatch(rf"[-+]?\d{{1,3}}([{mark}'\s]\d{{3}})+([{decimal}]\d+)?", cell)
    return bool(grouped and not re.fullmatch(rf"[-+]?\d+[{mark}]\d+", cell))


def as_numbers(cells: pd.Series, table: pd.DataFrame) -> pd.Series:
    """The cells as floats, or NaN. 1,200 is a number only if its column shows what "," means."""
    if cells.dtype.kind in "iuf":
        return cells.astype(float)
    texts = cells.astype(str).fillna("").str.strip().str.replace("−", "-")
    texts = texts.str.translate(SWAP if table.attrs.get("decimal") == "," else {})
    if any(is_grouped(text, ".") for text in texts.unique()):
        texts = texts.str.replace(r"(?<=\d)[,'\s](?=\d{3}(?!\d))", "", regex=True)
    return pd.to_numeric(texts, errors="coerce").astype(float)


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
            require_room(len(lines) * width)
            yield row[:width] + [""] * (width - len(row))

    grid = np.fromiter(chain.from_iterable(rows()), "T").reshape(-1, width)
    table = as_table(dict(enumerate(_typed(column, decimal) for column in grid.T)))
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
        raise unknown_column(target, rows[k])
    if rows[k] == [*map(str, range(len(rows[k])))]:
        raise InputError("its first row, 0, 1, 2, …, may be data or a header; name the columns")
    return k, []


def _decimal_mark(cells: list[str], marks: str) -> str:
    """The first of the two marks, which is the usual one, unless the cells show otherwise."""
    if shown := [m for m in marks if any(m in c and is_grouped(c, m) for c in cells)]:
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


LARGEST_FILE, _ENCODINGS = 1_500_000_000, ["utf-8", "cp1252"]
_TABLES = {".csv", ".tsv", ".xlsx", ".npy", ".npz"}


def read_table(path: Path, target: str | None) -> pd.DataFrame:
    """The table in a file, which may be compressed. With no target, its format is LIBSVM's."""
    kinds = {suffix.lower() for suffix in path.suffixes[-2:]}
    if (libsvm := target is None) and kinds & _TABLES:
        raise InputError(f"{path} needs a target, which is the column to predict")
    try:
        with get_handle(path.absolute(), "rb", compression="infer", is_text=False) as file:
            if not 3 < len(content := file.handle.read(LARGEST_FILE + 1)) <= LARGEST_FILE:
                raise InputError(f"it is {'over the limit, 1.5 GB' if content[3:] else 'empty'}")
        if kinds & {".npy", ".npz"}:
            return as_table((np.load if ".npy" in kinds else load_npz)(BytesIO(content)), 1)
        if path.suffix.lower() == ".xlsx":
            book = pd.read_excel(BytesIO(content), None, header=None, na_filter=False)
            sheet = max(book.values(), key=lambda sheet: target in sheet.head(300).to_numpy())
            content = sheet.replace("[\r\n]", " ", regex=True).to_csv(header=False, index=False)
        content = str(UnicodeDammit(content, user_encodings=_ENCODINGS).unicode_markup).encode()
        if libsvm:
            X, y = import_module("sklearn.datasets").load_svmlight_file(BytesIO(content))
            return as_table(X, 1).assign(y=y)
        return read_csv(TextIOWrapper(BytesIO(content), "utf-8"), str(target))
    except Exception as error:  # Each library has errors of its own for a damaged file.
        cause = "look for a stray quote" if type(error) is csv.Error else [error, *error.args][-1]
        how = " as LIBSVM (a table needs a target)" if libsvm else " (LIBSVM takes no target)"
        raise InputError(f"cannot read {path}{how * (not kinds & _TABLES)}: {cause}") from None
