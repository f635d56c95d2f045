"""Read a data file as a table, and a table's column as numbers or as text.

A table is a DataFrame. Its `attrs` may say how it was read:

    row       "line" if its index holds the lines of a text file
    decimal   the decimal mark of that file
    numbered  whether it had no header, so that its columns are named x1, x2 and so on
"""

import csv
import difflib
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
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

Row = list[str]
MOST_CELLS = 60_000_000
MARKS_OF_MISSING = {"na", "n/a", "#n/a", "nan", "null", "?", "-", "."}
_MOST_BYTES = 1_500_000_000
_LARGEST_NUMBER = 1e100
_TABLE_SUFFIXES = {".csv", ".tsv", ".xlsx", ".npy", ".npz"}
_ENCODINGS = ["utf-8", "cp1252"]
_TOP_LINES = 300
"""How many lines decide the separator, the header and the decimal mark."""
_SWAP_MARKS: Any = str.maketrans(",.", ".,")

_is_number = re.compile(r"\s*[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?\s*").fullmatch
_is_like_a_number = re.compile(r"[-+−$€£\s]*\d[\d.,'\s]*[%$€£]?").fullmatch
_is_date = re.compile(
    r"\d{1,4}([-./])\d\d?\1(\d\d?|\d{4})([ T].*)?"  # 2020-03-01 or 1.3.2020
    r"|\d\d?:\d\d(:.*)?"  # 9:30
    r"|(0?[1-9]|1[0-2])[-./](19|20)\d\d|(19|20)\d\d[-./](0[1-9]|1[0-2])"  # 03.2020 or 2020-03
).fullmatch


def read_table(path: Path, target: str | None) -> pd.DataFrame:
    """Read the table in a file, which may be compressed. With no target, it is read as LIBSVM."""
    suffixes = {suffix.lower() for suffix in path.suffixes[-2:]}
    if target is None and suffixes & _TABLE_SUFFIXES:
        raise InputError(f"{path} needs a target, which is the column to predict")
    try:
        return _read_file(path, suffixes, target)
    except Exception as error:  # Each library has errors of its own for a damaged file.
        cause = "look for a stray quote" if type(error) is csv.Error else [error, *error.args][-1]
        how = " (LIBSVM takes no target)"
        how = " as LIBSVM (a table needs a target)" if target is None else how
        how = "" if suffixes & _TABLE_SUFFIXES else how
        raise InputError(f"cannot read {path}{how}: {cause}") from None


def _read_file(path: Path, suffixes: set[str], target: str | None) -> pd.DataFrame:
    """Read a NumPy, Excel, LIBSVM or CSV file. A sheet of Excel's is turned into CSV first."""
    with get_handle(path.absolute(), "rb", compression="infer", is_text=False) as file:
        content = file.handle.read(_MOST_BYTES + 1)
    if not 3 < len(content) <= _MOST_BYTES:
        raise InputError("it is empty" if len(content) <= 3 else "it is over the limit, 1.5 GB")
    if suffixes & {".npy", ".npz"}:
        load = np.load if ".npy" in suffixes else load_npz
        return as_table(load(BytesIO(content)), first_row=1)
    if path.suffix.lower() == ".xlsx":
        book = pd.read_excel(BytesIO(content), sheet_name=None, header=None, na_filter=False)
        sheet = max(book.values(), key=lambda sheet: target in sheet.head(_TOP_LINES).to_numpy())
        content = sheet.replace("[\r\n]", " ", regex=True).to_csv(header=False, index=False)
    content = str(UnicodeDammit(content, user_encodings=_ENCODINGS).unicode_markup).encode()
    if target is None:
        from sklearn.datasets import load_svmlight_file

        X, y = load_svmlight_file(BytesIO(content))
        return as_table(X, first_row=1).assign(y=y)
    return _read_csv(TextIOWrapper(BytesIO(content), "utf-8"), plain_name(target))


def as_table(rows: Any, first_row: int = 0) -> pd.DataFrame:
    """Make a table of a matrix, dense or sparse. Columns with no names become x1, x2 and so on."""
    if issparse(rows):
        require_room(np.prod(rows.shape))
        rows = rows.toarray()
    table = pd.DataFrame(rows, copy=False)
    if list(table) == list(range(table.shape[1])):
        table.index = range(first_row, first_row + len(table))
        table.columns, table.attrs = [f"x{k + 1}" for k in table], {"numbered": True}
    return table


# Text with separators between its cells.


def _read_csv(file: TextIO, target: str) -> pd.DataFrame:
    """Read every row that has a cell, under the header if there is one."""
    top = list(islice(file, _TOP_LINES))
    separator = max("\t;|, ", key=lambda separator: _separator_score(top, separator, target))
    top_rows = [list(map(plain_name, row)) for _, row in _rows(top, separator)]
    skipped, names = _header(top_rows, target)
    data_rows, width = top_rows[skipped:], _width(names or top_rows[skipped])
    row_names = {row[0] for row in data_rows if _width(row) > width}
    if separator != "," and len(row_names) == len(data_rows):
        names, width = ["", *names], width + 1  # R gives its row names no cell in the header.
    decimal = _decimal_mark(list(chain(*data_rows)), ",." if separator == ";" else ".,")
    lines = []

    def cells() -> Iterator[str]:
        for line, row in islice(_rows(chain(top, file), separator), skipped, None):
            _require_width(row, width, separator, line)
            lines.append(line)
            require_room(len(lines) * width)
            yield from row[:width] + [""] * (width - len(row))

    grid = np.fromiter(cells(), np.dtypes.StringDType()).reshape(-1, width)
    table = as_table({k: _floats_if_plain(column, decimal) for k, column in enumerate(grid.T)})
    table.index, table.attrs = lines, {"row": "line", "decimal": decimal, "numbered": not names}
    return table.set_axis(names[:width], axis=1) if names else table


def _rows(lines: Iterable[str], separator: str) -> Iterator[tuple[int, Row]]:
    """Yield each row that is not empty, with the line on which it starts."""
    if separator == " ":  # NumPy puts # before the header.
        lines = (line.replace("\t", " ").removeprefix("# ") for line in lines)
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True), 1
    for row in reader:
        if any(map(str.strip, row)):
            yield line, row
        line = reader.line_num + 1


def _width(row: Row) -> int:
    """Count a row's cells, up to the last that is not empty."""
    return max(k for k, cell in enumerate(row, 1) if cell.strip())


def _require_width(row: Row, width: int, separator: str, line: int) -> None:
    """Refuse a row whose cells may be in the wrong columns."""
    parts = [part for part in separator.join(row).split("\n") if part]
    if len(parts) > 1 and all(part.count(separator) >= width - 1 for part in parts):
        raise InputError(f"a cell in line {line} holds whole rows; look for a stray quote")
    if "".join(row[width:]).strip() or (separator == " " and _width(row) < width):
        raise InputError(
            f"line {line} has {_width(row)} cells for {width} columns, so they may be "
            "shifted. Name every column, and quote a cell that holds a separator"
        )


def _separator_score(top: list[str], separator: str, target: str) -> tuple[bool, bool, float]:
    """Rank a separator: it should split the rows, set the target's name apart, and split evenly."""
    rows = [row for _, row in _rows((line[: 10**5] for line in top), separator)]
    rows_by_length = np.bincount([*map(len, rows), 0])
    splits = bool(rows_by_length.argmax() > 1)
    shows_target = not target.isdecimal() and target in map(plain_name, chain(*rows))
    return splits, shows_target, rows_by_length.max() / (2 if separator == " " else 1)


def _header(rows: list[Row], target: str) -> tuple[int, Row]:
    """Return how many rows come before the data, and the columns' names if there are any.

    The header is the first row that names the target. A target in digits may be a column's number.
    """
    looks_like_data: dict[int, bool] = {}  # For each row so far that is no title.
    for k, (row, below) in enumerate(zip(rows, rows[1:] + rows[-1:], strict=True)):
        numbers_below = {j for j, cell in enumerate(below) if _is_number(cell)}
        if sum(map(bool, row)) < 2 or (not numbers_below and _width(row) < _width(below)):
            continue  # A title.
        words = {j for j, cell in enumerate(row) if _may_be_a_name(cell, j)}
        looks_like_data[k] = bool(numbers_below) and not words & numbers_below
        may_be_header = words or all(re.fullmatch(r"(19|20)\d\d", cell) for cell in row)
        is_a_position = target.isdecimal() and (int(target) <= len(row) or not may_be_header)
        if looks_like_data[k] and is_a_position:
            break
        # A value that recurs further down is no name.
        if target in row and not (looks_like_data[k] and target in chain(*rows[k + 1 :])):
            if any(_width(r) == _width(row) and any(map(_is_number, r)) for r in rows[:k]):
                raise InputError(f"a row above the header, which names {target!r}, looks like data")
            return k + 1, row
    if not looks_like_data or "\0" in "".join(rows[0]):
        raise InputError("it is empty, or is no table with commas, semicolons, tabs or spaces")
    first = min(looks_like_data)
    if not looks_like_data[first]:
        raise unknown_column(target, rows[first])
    if rows[first] == [str(j) for j in range(len(rows[first]))]:
        raise InputError("its first row, 0, 1, 2, …, may be data or a header; name the columns")
    return first, []


def _may_be_a_name(cell: str, position: int) -> bool:
    """Return whether a cell is a word, or is the empty corner above a column of row labels."""
    if not cell:
        return position == 0
    return not _is_number(cell) and cell.lower() not in MARKS_OF_MISSING


def _decimal_mark(cells: list[str], marks: str) -> str:
    """Return the first of the two marks, which is the usual, unless the cells show otherwise."""
    for mark in marks:
        if any(mark in cell and _has_thousands(cell, mark) for cell in cells):
            return mark
    usual, other = marks[0], marks[1]
    marked = [cell for cell in cells if (usual in cell or other in cell) and _is_number(cell)]
    if not marked or any(usual in cell for cell in marked):
        return usual
    if all(re.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", cell) for cell in marked):
        raise InputError(
            f"{marked[0]} is ambiguous, as {other!r} may mark thousands or decimals. Save the "
            f"numbers with no mark for thousands, and with {usual!r} for decimals"
        )
    return other


def _has_thousands(cell: str, decimal: str) -> bool:
    """Return whether a cell has marks for thousands that can be nothing else, as in 1,234.5."""
    mark = "," if decimal == "." else "."
    grouped = re.fullmatch(rf"[-+]?\d{{1,3}}([{mark}'\s]\d{{3}})+([{decimal}]\d+)?", cell)
    return bool(grouped and not re.fullmatch(rf"[-+]?\d+[{mark}]\d+", cell))


def _floats_if_plain(cells: Any, decimal: str) -> Any:
    """Return a column as floats if it plainly holds numbers, and otherwise as it is written."""
    with suppress(ValueError, IndexError):
        if _is_number(cells[0]) and not _is_date(cells[0].strip()):
            pointed = cells if decimal == "." else np.strings.translate(cells, _SWAP_MARKS)
            return pointed.astype(float)
    return cells.astype(object)


# A table's columns.


def read_column(table: pd.DataFrame, name: str) -> pd.Series:
    """Return a column as floats or as text. Gaps, dates and words among numbers are refused."""
    cells = table[name]
    is_numeric = cells.dtype.kind in "iuf"
    if cells.dtype.kind == "c" or not (is_numeric or all(map(pd.api.types.is_scalar, cells))):
        raise InputError(f"column {name!r} must hold one real number or one text in each cell")
    empty = cells.isna() if is_numeric else cells.isna() | (cells.astype(str).str.strip() == "")
    if empty.any():
        raise InputError(
            f"column {name!r} is missing {empty.sum():,} of its cells, the first in "
            f"{first_place(table, empty)}. No row is dropped for you: fill or remove them, or "
            "choose other features"
        )
    if cells.dtype.kind in "mM" or (not is_numeric and _are_dates(cells)):
        raise InputError(
            f"column {name!r} holds dates or times, such as {cells.iloc[0]}. Turn them into plain "
            "numbers, or list the features without it"
        )
    values = as_numbers(cells, table)
    if isinstance(cells.dtype, pd.CategoricalDtype) or _are_words(cells, values):
        return cells.astype(str).map(plain_name).astype(object)
    if (unread := ~(values.abs() <= _LARGEST_NUMBER)).any():
        raise InputError(
            f"column {name!r} holds numbers, but {cells[unread].tolist()[0]!r:.40} in "
            f"{first_place(table, unread)} cannot be read as one. Write it with no unit or mark "
            f"for thousands, and under {_LARGEST_NUMBER:g}; if it is missing, fill it in or remove "
            "the row"
        )
    return values


def as_numbers(cells: pd.Series, table: pd.DataFrame) -> pd.Series:
    """Return the cells as floats, or NaN. 1,200 counts only if its column shows what "," means."""
    if cells.dtype.kind in "iuf":
        return cells.astype(float)
    texts = cells.astype(str).fillna("").str.strip().str.replace("−", "-")
    if table.attrs.get("decimal") == ",":
        texts = texts.str.translate(_SWAP_MARKS)
    if any(_has_thousands(text, ".") for text in texts.unique()):
        texts = texts.str.replace(r"(?<=\d)[,'\s](?=\d{3}(?!\d))", "", regex=True)
    return pd.to_numeric(texts, errors="coerce").astype(float)


def _are_dates(cells: pd.Series) -> bool:
    """Return whether the cells are dates that could pass for numbers, or too many for levels."""
    texts = {str(cell).strip() for cell in cells.unique()}
    # A rate that moves from 1.1950 to 1.2010 is no January.
    is_a_rate = any(all(re.fullmatch(rf"{k}\.\d+", text) for text in texts) for k in range(1, 13))
    are_levels = len(texts) <= max(2, len(cells) / 2) and "." not in "".join(texts)
    return all(map(_is_date, texts)) and not (is_a_rate or are_levels)


def _are_words(cells: pd.Series, values: pd.Series) -> bool:
    """Return whether most of the distinct cells are words. 10% is no word, and nor is NA."""
    unread = {str(cell).strip() for cell in cells[values.isna()]}
    numerals = set(filter(_is_like_a_number, unread))
    words = [cell for cell in unread - numerals if cell.casefold() not in MARKS_OF_MISSING]
    return len(words) > values.nunique() + len(numerals)


def plain_name(name: Any) -> str:
    """Return the name with single spaces, and with its accents in one form."""
    return " ".join(unicodedata.normalize("NFC", str(name)).split())


def first_place(table: pd.DataFrame, where: Any) -> str:
    """Name the first line or row at which `where` is true, as in "line 4"."""
    return f"{table.attrs.get('row', 'row')} {table.index[np.asarray(where)][0]}"


def require_room(cells: int) -> None:
    """Refuse a table with more cells than the limit."""
    if cells > MOST_CELLS:
        raise InputError(f"the table has over {MOST_CELLS:,} cells, which is the limit")


def unknown_column(name: str, known: list[str]) -> InputError:
    """Return the error for a column that does not exist, which suggests the closest that does."""
    lower = {other.lower(): other for other in known}
    close = difflib.get_close_matches(name.lower(), lower, n=1)
    hint = f" Did you mean {lower[close[0]]!r}?" if close else ""
    shown = ", ".join(map(repr, known[:30])) + (", …" if len(known) > 30 else "")
    return InputError(f"there is no column {name!r}.{hint} The columns are {shown}")
