"""What a table holds besides its data: columns that label the rows, and rows of totals."""

import re

import numpy as np
import pandas as pd

from gensmooth.core.arrays import Array
from gensmooth.core.errors import InputError
from gensmooth.problems.data.reading import as_numbers, place

UNNAMED = re.compile(r"Unnamed: [\d.]+|\.\.\.\d+")
_LABEL = re.compile(
    r"(?i:(row[ ._]*)?(id|idx|index|names?)|(row|case|record|s[lr]?)[ ._]*(no|number)\.?"
    r"|row|n[or]\.|#|level_0|.*[ ._]id)|.*[a-z](Id|ID)"
)
# A quantity that may well take the values 1, 2, 3, … R calls a column of row numbers X.
_QUANTITY = re.compile(
    r"x|(?i:x_?\d+|[tk]|(time|day|week|month|year|hour|age|dose|period|trend).*)"
)
_TOTAL = r"(?i)\W*(grand |sub-?)?(totals?|sum[am]?e?|gesamt|somme|(over)?all|mean|average|avg)\b"
_MANY_ROWS = 8


def row_labels(table: pd.DataFrame, features: list[str]) -> list[str]:
    """The features that only number or name the rows."""
    labels: list[str] = []
    if table.attrs.get("numbered") and "row" not in table.attrs:
        return labels  # An array holds nothing but data.
    for k, name in enumerate(table.columns):
        is_first = k == len(labels)
        if name in features and (is_first or _LABEL.fullmatch(name)):
            others = (table[other].astype(str) for other in features[k + 1 :])
            is_alone = all(cells.nunique() == 1 for cells in others)
            labels += [name] * _labels_rows(table, name, is_first, is_alone)
    return labels


def _labels_rows(table: pd.DataFrame, name: str, is_first: bool, is_alone: bool) -> bool:
    """The more its name says, the less its cells need to."""
    numbers = as_numbers(table[name], table)
    whole, is_text = bool((numbers % 1 == 0).all()), bool(numbers.isna().all())
    cells = table[name].astype(str) if is_text else numbers
    counts = numbers.iloc[0] in (0, 1) and bool((numbers.diff().iloc[1:] == 1).all())
    if UNNAMED.fullmatch(name):
        return whole or (is_text and cells.is_unique)
    if _LABEL.fullmatch(name):
        return counts or (is_first and cells.is_unique and (whole or is_text))
    # Text that starts with a digit may be a number with a unit, or a date.
    names = is_text and cells.is_unique and not cells.str.match(r"\W*\d").any()
    return ((counts and not _QUANTITY.fullmatch(name)) or names) and not is_alone


def refuse_totals(table: pd.DataFrame) -> None:
    """Refuse a row of totals: one that says so, the first, or one of the last four."""
    numbers = [as_numbers(cells, table).to_numpy() for _, cells in table.items()]
    marked, at = np.zeros(len(table), bool), np.arange(len(table))
    for cells in (cells for _, cells in table.items() if cells.dtype.kind == "O"):
        marked |= cells.astype(str).str.match(_TOTAL, na=False).to_numpy(bool)
    for k in (*np.flatnonzero(marked)[:1], *at[-4:], 0):
        others = ~marked & (at < k if k else at > 0)
        found = [_summary(x[k], x[others], marked[k]) for x in numbers if np.isfinite(x[k])]
        sums, is_at_an_end = found.count("sum"), k in (0, at[-1])
        matches = sums + found.count("mean")
        # A match may be chance, so the less a row's label and place say, the more it needs.
        most = max(2, len(found) / 2)
        if (
            (marked[k] and (matches >= most or (is_at_an_end and sums)))
            or (is_at_an_end and sums >= most)
            or (sums and matches == len(found) >= 2 and others.sum() >= _MANY_ROWS)
        ):
            raise InputError(
                f"{place(table, at == k)} seems to hold the totals of other rows. Remove it, or "
                "if it is data, move it elsewhere"
            )


def _summary(value: float, others: Array, marked: bool) -> str | None:
    """Whether the value is the sum or the mean of the others, which may have been rounded."""
    terms = others[np.abs(others) > 0]
    if not value or len(terms) < (2 if marked else 3):
        return None
    # Each of 1, 2, 4, 8 exceeds the sum before it by the least term, and is no total.
    slack = min(abs(value) / 200, np.inf if marked else np.abs(terms).min() / 2)
    if abs(value - terms.sum()) <= slack + 1e-12 * abs(value):
        return "sum"
    return "mean" if abs(value - terms.sum() / len(others)) <= slack else None
