"""A table's columns as numbers or as text. A cell that is neither stops the reading."""

import difflib
import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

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
