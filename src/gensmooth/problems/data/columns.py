"""A table's columns as numbers or as text. A cell that is neither stops the reading."""

import difflib
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from gensmooth.core.errors import InputError

MOST_CELLS = 60_000_000
LARGEST = 1e100
MARKS_OF_MISSING = {"na", "n/a", "#n/a", "nan", "null", "?", "-", "."}
_LIKE_A_NUMBER = re.compile(r"[-+−$€£\s]*\d[\d.,'\s]*[%$€£]?")
_MOST_LISTED = 30


def plain_name(name: Any) -> str:
    """With single spaces, and accents in one form."""
    return " ".join(unicodedata.normalize("NFC", str(name)).split())


def unknown_column(name: str, known: Sequence[str]) -> str:
    names = [other for other in known if other]
    lower = {other.lower(): other for other in names}
    close = difflib.get_close_matches(name.lower(), lower, n=1)
    hint = f" Did you mean {lower[close[0]]!r}?" if close else ""
    shown = ", ".join(map(repr, names[:_MOST_LISTED])) + ", …" * (len(names) > _MOST_LISTED)
    return f"there is no column {name!r}.{hint} The columns are {shown}"


def place(table: pd.DataFrame, where: Any) -> str:
    """Of the first row at which `where` is true."""
    return f"{table.attrs.get('row', 'row')} {table.index[np.asarray(where)][0]}"


def column(table: pd.DataFrame, name: str) -> pd.Series:
    """Of floats, or else of text."""
    names = list(map(plain_name, table.columns))
    if name not in names:
        raise InputError(unknown_column(name, names))
    if names.count(name) > 1:
        raise InputError(f"{names.count(name)} columns are named {name!r}; rename one")
    cells = table.iloc[:, names.index(name)]
    if cells.dtype.kind in "cmM":
        raise InputError(f"column {name!r} holds dates, times or complex numbers; convert it")
    is_text = cells.dtype.kind not in "iuf"
    if is_text and not all(map(pd.api.types.is_scalar, cells)):
        raise InputError(f"column {name!r} must hold one number or one text in each cell")
    empty = cells.isna() | (cells.astype(str).str.strip() == "" if is_text else False)
    if empty.any():
        raise InputError(
            f"column {name!r} is missing {empty.sum():,} of its cells, the first in "
            f"{place(table, empty)}. No row is dropped for you: fill or remove them, or choose "
            "other features"
        )
    values = _numbers(cells, table) if is_text else cells.astype(float)
    if isinstance(cells.dtype, pd.CategoricalDtype) or _is_text(cells, values):
        _refuse_swallowed_rows(cells, name, table)
        return cells.astype(str).map(plain_name).astype(object)
    if (other := values.isna()).any():
        raise InputError(
            f"column {name!r} holds numbers, but {cells[other].iloc[0]!r:.40} in "
            f"{place(table, other)} cannot be read as one. Write it with no unit or mark for "
            "thousands; if it marks a missing value, fill it in or remove the row"
        )
    if (huge := ~(values.abs() <= LARGEST)).any():
        raise InputError(
            f"column {name!r} has {values[huge].iloc[0]:g} in {place(table, huge)}; numbers must "
            f"be finite, and at most {LARGEST:g} in size"
        )
    return values


def _is_text(cells: pd.Series, values: pd.Series) -> bool:
    """Most of its distinct cells are words. 10% is none, and nor is NA."""
    others = {str(cell).strip() for cell in cells[values.isna()]}
    numerals = set(filter(_LIKE_A_NUMBER.fullmatch, others))
    words = [cell for cell in others - numerals if cell.casefold() not in MARKS_OF_MISSING]
    return bool(words) and len(words) > values.nunique() + len(numerals)


def _refuse_swallowed_rows(cells: pd.Series, name: str, table: pd.DataFrame) -> None:
    separator = table.attrs.get("separator")
    swallows = cells.astype(str).str.contains(f"(?s){re.escape(separator or '')}.*\n")
    if separator and swallows.any():
        raise InputError(
            f"column {name!r} has a cell in {place(table, swallows)} that seems to hold whole "
            "rows; look for a stray quote there"
        )


def is_grouped(cell: str, decimal: str) -> bool:
    """Whether it is a number whose marks for thousands can be nothing else, as in 1,234.5."""
    mark = "," if decimal == "." else "."
    grouped = re.fullmatch(rf"[-+]?\d{{1,3}}([{mark}'\s]\d{{3}})+([{decimal}]\d+)?", cell)
    return bool(grouped and not re.fullmatch(rf"[-+]?\d+[{mark}]\d+", cell))


def _numbers(cells: pd.Series, table: pd.DataFrame) -> pd.Series:
    """NaN where a cell is no number. 1,200 is one only if its column shows what the mark means."""
    decimal = table.attrs.get("decimal", ".")
    texts = {cell: cell.strip().replace("−", "-") for cell in cells if isinstance(cell, str)}
    has_groups = any(is_grouped(text, decimal) for text in texts.values())
    marks = str.maketrans(",.", ".,") if decimal == "," else {}

    def with_a_point(cell: Any) -> str:
        text = texts[cell].translate(marks) if isinstance(cell, str) else str(cell)
        return re.sub(r"(?<=\d)[,'\s](?=\d{3}(?!\d))", "", text) if has_groups else text

    return pd.to_numeric(cells.astype(object).map(with_a_point), errors="coerce").astype(float)
