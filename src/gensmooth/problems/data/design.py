"""From a table to the targets y and the design matrix A, with a row for each row of the table.

A holds an intercept and the standardised features, or with `as_is` the features as they are. A text
column becomes an indicator for each of its values, or levels, but the first. A column that only
labels the rows is left out, and a row of totals is refused.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from gensmooth.core.arrays import Array
from gensmooth.core.errors import InputError
from gensmooth.problems.data import reading
from gensmooth.problems.data.losses import Loss
from gensmooth.problems.data.reading import MARKS_OF_MISSING, first_place
from gensmooth.problems.differences import EPS

_MOST_COEFFICIENTS = 500
_FURTHEST = 1e7
"""How many times further out than usual a cell may lie, before it flattens the other rows."""
_LAST_DIGIT = 5e-15
"""The relative error of a number that is saved with 15 digits, as spreadsheets do."""
_MOST_NOISE = 0.01
_SMALLEST = 1e-50
"""The least size of an unscaled column. A step size is about 1/size², and may be squared."""

_UNNAMED = re.compile(r"Unnamed: [\d.]+|\.\.\.\d+")
"""What pandas and R call a column that has no name."""
_LABEL = re.compile(
    r"(?i:(row[ ._]*)?(id|idx|index|names?)|(row|case|record|s[lr]?)[ ._]*(no|number)\.?"
    r"|row|n[or]\.|#|level_0|.*[ ._]id)|.*[a-z](Id|ID)"
)
"""Names that suggest row labels, such as id, row.names and PassengerId."""
_QUANTITY = re.compile(
    r"x|(?i:x_?\d+|[tk]|(time|day|week|month|year|hour|age|dose|period|trend).*)"
)
"""Names of data that may well run 1, 2, 3, … X is not among them: R gives it to row numbers."""
_TOTAL = r"(?i)\W*(grand |sub-?)?(totals?|sum[am]?e?|gesamt|somme|(over)?all|mean|average|avg)\b"
_MANY_ROWS = 8


class Coefficient(NamedTuple):
    """A column of A, which is (the table's column − mean)/scale."""

    name: str
    mean: float = 0.0
    scale: float = 1.0
    noise: float = 0.0
    """How far the table's last digits can move the column, relative to its size."""


class Design:
    """The targets y and the matrix A, and how they came from the table.

    Attributes:
        target: The name of the target's column.
        classes: What y = 0 and y = 1 stand for, if the target has other names for its two classes.
        coefficients: One for each column of A.
        baselines: The level of each text column that has no indicator.
        warnings: Sentences on levels that may be slips.
        row_labels: The columns that are left out, since they only label the rows.
        constant: Those that are left out, since the intercept stands for them.
        dependent: Those that are left out, since the columns before them determine them.
        is_headerless: Whether the table is from a text file whose first row is data.
    """

    def __init__(
        self,
        table: pd.DataFrame,
        target: str,
        features: Sequence[str] | None,
        loss: Loss,
        as_is: bool,
    ) -> None:
        """Read y and A. By default the features are all columns but the target and row labels."""
        table, target, chosen = _named_columns(table, target, features)
        _refuse_totals(table)
        self.target, self.as_is, self.dependent = target, as_is, list[str]()
        self.is_headerless = bool(table.attrs.get("numbered") and "row" in table.attrs)
        self.y, self.classes = _targets(table, target, loss)
        self.row_labels = _row_labels(table, target) if chosen is None else []
        if chosen is None:
            chosen = [name for name in table.columns if name not in (target, *self.row_labels)]
        if target in chosen:
            raise InputError(f"the target {target!r} cannot be a feature too")
        _require_limits(len(table), len(chosen))
        self._build_matrix(table, {name: reading.read_column(table, name) for name in chosen})

    def _build_matrix(self, table: pd.DataFrame, columns: dict[str, pd.Series]) -> None:
        """Make A of those columns that vary."""
        levels = {name: _levels(name, c) for name, c in columns.items() if c.dtype == object}
        self.constant = [name for name, c in columns.items() if _is_constant(c, self.as_is)]
        varying = {name: cells for name, cells in columns.items() if name not in self.constant}
        if not any(name in levels or cells.any() for name, cells in varying.items()):
            others = "is constant or only labels the rows" if self.row_labels else "is constant"
            raise InputError(f"no feature is left: every column but the target {others}")
        self.baselines = {name: levels[name][0] for name in levels if name in varying}
        self.warnings = [warning for pair in levels.items() for warning in _warnings(*pair)]
        self.coefficients = [] if self.as_is else [Coefficient("(intercept)")]
        first = len(self.coefficients)
        width = first + sum(len(levels[name]) - 1 if name in levels else 1 for name in varying)
        _require_limits(len(table), width)
        self.A: Array = np.ones((len(table), width), order="F")
        for k, (name, x) in enumerate(_features(varying, levels), start=first):
            if name in self.names:
                raise InputError(f"two coefficients would be named {name!r}; rename a column")
            coefficient = _unscaled(name, x) if self.as_is else _standardised(name, x, table)
            self.coefficients.append(coefficient)
            self.A[:, k] = (x - coefficient.mean) / coefficient.scale

    @property
    def names(self) -> list[str]:
        """The name of each column of A."""
        return [c.name for c in self.coefficients]

    def keep_only(self, kept: list[int]) -> None:
        """Keep these columns of A, and list the others as dependent."""
        self.dependent = [name for k, name in enumerate(self.names) if k not in kept]
        if self.dependent:
            self.A, self.coefficients = self.A[:, kept], [self.coefficients[k] for k in kept]

    def in_own_units(self, w: Array) -> dict[str, float]:
        """Return the coefficients that give the same fit on the table's own columns."""
        slopes = w / [c.scale for c in self.coefficients]
        slopes[0] -= slopes @ [c.mean for c in self.coefficients]
        return dict(zip(self.names, slopes.tolist(), strict=True))


# The columns that the user means.


def _named_columns(
    table: pd.DataFrame, target: str, features: Sequence[str] | None
) -> tuple[pd.DataFrame, str, list[str] | None]:
    """Return the table with a plain name on each column, and the names that the user means.

    A column with no name and no cells is dropped.
    """
    names = [reading.plain_name(name) for name in table.columns]
    kept = []
    for k, name in enumerate(names):
        if not name:  # It gets the name that pandas would give it.
            names[k] = f"Unnamed: {k}.1" if f"Unnamed: {k}" in names else f"Unnamed: {k}"
        if not (_UNNAMED.fullmatch(names[k]) and _is_empty(table.iloc[:, k])):
            kept.append(k)
    table = table.set_axis(names, axis=1).iloc[:, kept]
    target = _column_meant(table, target)
    if features is not None:
        features = list(dict.fromkeys(_column_meant(table, feature) for feature in features))
    for name, count in Counter(table.columns).items():
        if count > 1 and (features is None or name in (target, *features)):
            raise InputError(f"{count} columns are named {name!r}; rename one")
    return table, target, features


def _is_empty(cells: pd.Series) -> bool:
    return not any(str(cell).strip() for cell in cells.dropna())


def _column_meant(table: pd.DataFrame, typed: str) -> str:
    """Return the name of the column that a user means. With no header, its number will do."""
    name, names = reading.plain_name(typed), list(table)
    if table.attrs.get("numbered") and name not in names:
        if f"x{name}" in names:
            return f"x{name}"
        raise InputError(
            f"there is no column {name!r}. The first row is data, not a header, so give a column's "
            f"number, from 1 to {len(names)}; or for a LIBSVM file, give no target"
        )
    if name not in names:
        raise reading.unknown_column(name, names)
    return name


def _targets(table: pd.DataFrame, name: str, loss: Loss) -> tuple[Array, list[str]]:
    """Return y, and what 0 and 1 stand for if two other values of the target are read as those."""
    cells = reading.read_column(table, name)
    values = cells.unique()
    if len(values) == 1:
        raise InputError(f"the target {name!r} is constant, so there is nothing to fit")
    if loss.has_classes and len(values) == 2 and set(values) != {0, 1}:
        classes = sorted(values)
        if marks := [v for v in classes if str(v).casefold() in MARKS_OF_MISSING]:
            where = first_place(table, cells == marks[0])
            raise InputError(f"the target {name!r} seems to be missing in {where}: {marks[0]!r}")
        shown = [v if isinstance(v, str) else f"{v:g}" for v in classes]
        return (cells == classes[1]).to_numpy(float), shown
    needs = f"the {loss.name} loss needs {loss.targets}, and the target {name!r}"
    if cells.dtype == object:
        raise InputError(f"{needs} is text with {len(values)} values, such as {values[0]!r:.40}")
    y = cells.to_numpy()
    if (wrong := ~loss.allows(y)).any():
        raise InputError(f"{needs} has {y[wrong][0]:g} in {first_place(table, wrong)}")
    return y, []


# The columns of A.


def _require_limits(rows: int, coefficients: int) -> None:
    if coefficients > _MOST_COEFFICIENTS:
        raise InputError(
            f"the model has {coefficients:,} coefficients; the limit is {_MOST_COEFFICIENTS}"
        )
    reading.require_room(rows * coefficients)


def _standardised(name: str, x: Array, table: pd.DataFrame) -> Coefficient:
    """Return the coefficient whose column has mean 0 and variance 1. An outlier is refused."""
    distances = np.abs(x - np.median(x))
    if (far := distances > _FURTHEST * np.median(distances[distances > 0])).any():
        raise InputError(
            f"column {name!r} has {x[far][0]:g} in {first_place(table, far)}, which is over "
            f"{_FURTHEST:g} times further out than its usual values. If it marks a missing value, "
            "fill it in; otherwise take the column's logarithm"
        )
    mean = x.mean()
    largest = np.abs(x - mean).max()  # Its square could underflow.
    scale = largest * np.sqrt(np.mean(((x - mean) / largest) ** 2))
    is_exact = np.abs(x).max() < 2**53 and not (x % 1).any()
    noise = 0.0 if is_exact else min(_LAST_DIGIT * np.abs(x).max() / scale, _MOST_NOISE)
    return Coefficient(name, float(mean), float(scale), noise)


def _unscaled(name: str, x: Array) -> Coefficient:
    """Return the coefficient of a column that is taken as it is. A tiny one is refused."""
    if 0 < np.abs(x).max() < _SMALLEST:
        raise InputError(f"column {name!r} is under {_SMALLEST:g} in size; rescale it")
    return Coefficient(name)


def _levels(name: str, cells: pd.Series) -> list[str]:
    """Return the values of a text column in order, unless there are too many for indicators."""
    levels = sorted(cells.unique())
    if len(levels) > max(2, min(len(cells) / 2, _MOST_COEFFICIENTS)):
        raise InputError(
            f"column {name!r} is text with {len(levels):,} different values, such as "
            f"{levels[0]!r:.40}, which is too many for indicators. If they are numbers, save them "
            "with no unit; otherwise list the features without it"
        )
    return levels


def _warnings(name: str, levels: list[str]) -> Iterator[str]:
    """Warn of each level that looks like a missing value, or like another level."""
    alike: dict[str, list[str]] = {}
    for level in levels:
        key = unicodedata.normalize("NFKC", level).casefold().rstrip(".")
        alike.setdefault(key, []).append(repr(level))
        if level.casefold() in MARKS_OF_MISSING:
            yield f"{level!r} in {name!r} counts as a value, not as missing"
    for group in (group for group in alike.values() if len(group) > 1):
        yield f"{' and '.join(group)} count as different values of {name!r}"


def _is_constant(cells: pd.Series, as_is: bool) -> bool:
    """Return whether a column is one text, or one number that the intercept stands for."""
    if cells.dtype == object:
        return bool(cells.nunique() == 1)
    return not as_is and bool(cells.max() - cells.min() <= 8 * EPS * cells.abs().max())


def _features(
    columns: dict[str, pd.Series], levels: dict[str, list[str]]
) -> Iterator[tuple[str, Array]]:
    """Yield each column of numbers, and each indicator of a text column, with its name."""
    for name, cells in columns.items():
        if name in levels:
            yield from ((f"{name}={v}", (cells == v).to_numpy(float)) for v in levels[name][1:])
        else:
            yield name, cells.to_numpy()


# What a table holds besides its data.


def _row_labels(table: pd.DataFrame, target: str) -> list[str]:
    """Return the columns that only number or name the rows. Any other must have a name."""
    features, labels = [name for name in table.columns if name != target], list[str]()
    is_an_array = table.attrs.get("numbered") and "row" not in table.attrs  # It holds only data.
    for k, name in enumerate(table.columns):
        is_first = k == len(labels)
        if name != target and not is_an_array and (is_first or _LABEL.fullmatch(name)):
            others = (table[other].astype(str) for other in features[k + 1 :])
            is_alone = all(cells.nunique() == 1 for cells in others)
            if _labels_rows(table, name, is_first, is_alone):
                labels.append(name)
    for name in features:
        if _UNNAMED.fullmatch(name) and name not in labels:
            raise InputError(
                f"the column that starts with {table[name].iloc[0]} has no name, and does not "
                "label the rows. Name it, remove it, or list the features"
            )
    return labels


def _labels_rows(table: pd.DataFrame, name: str, is_first: bool, is_alone: bool) -> bool:
    """Return whether a column labels the rows. The more its name says, the less its cells must.

    It `is_first` if only labels come before it, and `is_alone` if no feature after it varies.
    """
    numbers = reading.as_numbers(table[name], table)
    whole, is_text = bool((numbers % 1 == 0).all()), bool(numbers.isna().all())
    cells = table[name].astype(str) if is_text else numbers
    counts_rows = numbers.iloc[0] in (0, 1) and bool((numbers.diff().iloc[1:] == 1).all())
    if _UNNAMED.fullmatch(name):
        return whole or (is_text and cells.is_unique)
    if _LABEL.fullmatch(name):
        return counts_rows or (is_first and cells.is_unique and (whole or is_text))
    # Text that starts with a digit may be a number with a unit, or a date.
    names_rows = is_text and cells.is_unique and not cells.str.match(r"\W*\d").any()
    return ((counts_rows and not _QUANTITY.fullmatch(name)) or names_rows) and not is_alone


def _refuse_totals(table: pd.DataFrame) -> None:
    """Refuse a row of totals: one that says so, the first, or one of the last four."""
    numbers = [reading.as_numbers(cells, table).to_numpy() for _, cells in table.items()]
    marked, at = np.zeros(len(table), bool), np.arange(len(table))
    for cells in (cells for _, cells in table.items() if cells.dtype.kind == "O"):
        marked |= cells.astype(str).str.match(_TOTAL, na=False).to_numpy(bool)
    for k in (*np.flatnonzero(marked)[:1], *at[-4:], 0):
        others = ~marked & (at < k if k else at > 0)
        kinds = [_kind_of_total(x[k], x[others], marked[k]) for x in numbers if np.isfinite(x[k])]
        sums, is_at_an_end = kinds.count("sum"), k in (0, at[-1])
        matches = sums + kinds.count("mean")
        # A match may be chance, so the less a row's label and place say, the more it needs.
        enough = max(2, len(kinds) / 2)
        if (
            (marked[k] and (matches >= enough or (is_at_an_end and sums)))
            or (is_at_an_end and sums >= enough)
            or (sums and matches == len(kinds) >= 2 and others.sum() >= _MANY_ROWS)
        ):
            raise InputError(
                f"{first_place(table, at == k)} seems to hold the totals of other rows. Remove "
                "it, or if it is data, move it elsewhere"
            )


def _kind_of_total(value: float, others: Array, marked: bool) -> str | None:
    """Return "sum" or "mean" if the value is that of the others, which may have been rounded."""
    terms = others[np.abs(others) > 0]
    if not value or len(terms) < (2 if marked else 3):
        return None
    # Each of 1, 2, 4, 8 exceeds the sum before it by the least term, and is no total.
    slack = min(abs(value) / 200, np.inf if marked else np.abs(terms).min() / 2)
    if abs(value - terms.sum()) <= slack + 1e-12 * abs(value):
        return "sum"
    return "mean" if abs(value - terms.sum() / len(others)) <= slack else None
