"""From a table to the matrix A: an intercept and the standardised features, or them as they are."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from gensmooth.core.arrays import Array
from gensmooth.core.errors import InputError
from gensmooth.problems.data.labels import UNNAMED, row_labels
from gensmooth.problems.data.reading import MARKS_OF_MISSING, column, place, require_room
from gensmooth.problems.differences import EPS

MOST_COEFFICIENTS = 500
INTERCEPT = "(intercept)"
_FURTHEST = 1e7
"""From the median, in typical distances. Beyond it, standardising flattens the other rows."""
_LAST_DIGIT = 5e-15
"""The relative error of a number that is saved with 15 digits, as spreadsheets do."""
_MOST_NOISE = 0.01
_SMALLEST = 1e-50
"""Of an unscaled column. A step size is about its power −2, and some methods square that."""


class Coefficient(NamedTuple):
    """A column of A, which is (the table's column − mean)/scale."""

    name: str
    mean: float = 0.0
    scale: float = 1.0
    noise: float = 0.0
    """How far the table's last digits can move the column, relative to its size."""


@dataclass
class Design:
    A: Array
    coefficients: list[Coefficient]
    as_is: bool
    baselines: dict[str, str]
    """Of each text column, the value that has no indicator."""
    warnings: list[str]
    constant: list[str]
    """The columns that are left out, since the intercept stands for them."""
    row_labels: list[str]
    dependent: list[str] = field(default_factory=list)
    """The columns that are left out, since those before them determine them."""

    @property
    def names(self) -> list[str]:
        return [c.name for c in self.coefficients]

    def keep_only(self, kept: list[int]) -> None:
        self.dependent = [name for k, name in enumerate(self.names) if k not in kept]
        if self.dependent:
            self.A, self.coefficients = self.A[:, kept], [self.coefficients[k] for k in kept]

    def in_own_units(self, w: Array) -> dict[str, float]:
        slopes = w / [c.scale for c in self.coefficients]
        slopes[0] -= slopes @ [c.mean for c in self.coefficients]
        return dict(zip(self.names, slopes.tolist(), strict=True))


def design_of(table: pd.DataFrame, target: str, features: list[str] | None, as_is: bool) -> Design:
    """The matrix of the features. By default they are all columns but the target and row labels."""
    chosen, labels = _all_but(table, target) if features is None else (features, [])
    if target in chosen:
        raise InputError(f"the target {target!r} cannot be a feature too")
    _within_limits(len(table), len(chosen))
    columns = {name: column(table, name) for name in chosen}
    levels = {name: _levels(name, c) for name, c in columns.items() if c.dtype == object}
    constant = [name for name, cells in columns.items() if _is_constant(cells, as_is)]
    varying = {name: cells for name, cells in columns.items() if name not in constant}
    if not varying or all(name not in levels and not c.any() for name, c in varying.items()):
        others = "is constant or only labels the rows" if labels else "is constant"
        raise InputError(f"no feature is left: every column but the target {others}")
    found = [] if as_is else [Coefficient(INTERCEPT)]
    width = len(found) + sum(len(levels[name]) - 1 if name in levels else 1 for name in varying)
    _within_limits(len(table), width)
    A = np.ones((len(table), width), order="F")
    for k, (name, x) in enumerate(_features(varying, levels), start=len(found)):
        if any(name == other.name for other in found):
            raise InputError(f"two coefficients would be named {name!r}; rename a column")
        found.append(_unscaled(name, x) if as_is else _standardised(name, x, table))
        A[:, k] = (x - found[k].mean) / found[k].scale
    baselines = {name: levels[name][0] for name in levels if name in varying}
    warnings = [warning for pair in levels.items() for warning in _warnings(*pair)]
    return Design(A, found, as_is, baselines, warnings, constant, labels)


def _all_but(table: pd.DataFrame, target: str) -> tuple[list[str], list[str]]:
    """The other columns: the features, and the row labels."""
    names = [name for name in table.columns if name != target]
    labels = row_labels(table, names)
    for name in names:
        if UNNAMED.fullmatch(name) and name not in labels:
            raise InputError(
                f"the column that starts with {table[name].iloc[0]} has no name, and does not "
                "label the rows. Name it, remove it, or list the features"
            )
    return [name for name in names if name not in labels], labels


def _within_limits(rows: int, coefficients: int) -> None:
    if coefficients > MOST_COEFFICIENTS:
        raise InputError(
            f"the model has {coefficients:,} coefficients; the limit is {MOST_COEFFICIENTS}"
        )
    require_room(rows * coefficients)


def _standardised(name: str, x: Array, table: pd.DataFrame) -> Coefficient:
    _refuse_an_outlier(name, x, table)
    mean = x.mean()
    largest = np.abs(x - mean).max()  # Its square could underflow.
    scale = largest * np.sqrt(np.mean(((x - mean) / largest) ** 2))
    is_exact = np.abs(x).max() < 2**53 and not (x % 1).any()
    noise = 0.0 if is_exact else min(_LAST_DIGIT * np.abs(x).max() / scale, _MOST_NOISE)
    return Coefficient(name, float(mean), float(scale), noise)


def _unscaled(name: str, x: Array) -> Coefficient:
    if 0 < np.abs(x).max() < _SMALLEST:
        raise InputError(f"column {name!r} is under {_SMALLEST:g} in size; rescale it")
    return Coefficient(name)


def _levels(name: str, cells: pd.Series) -> list[str]:
    levels = sorted(cells.unique())
    if len(levels) > max(2, min(len(cells) / 2, MOST_COEFFICIENTS)):
        raise InputError(
            f"column {name!r} is text with {len(levels):,} different values, such as "
            f"{levels[0]!r:.40}, which is too many for indicators. If they are numbers, save them "
            "with no unit; otherwise list the features without it"
        )
    return levels


def _warnings(name: str, levels: list[str]) -> Iterator[str]:
    alike: dict[str, list[str]] = {}
    for level in levels:
        key = unicodedata.normalize("NFKC", level).casefold().rstrip(".")
        alike.setdefault(key, []).append(repr(level))
        if level.casefold() in MARKS_OF_MISSING:
            yield f"{level!r} in {name!r} counts as a value, not as missing"
    for group in (group for group in alike.values() if len(group) > 1):
        yield f"{' and '.join(group)} count as different values of {name!r}"


def _is_constant(cells: pd.Series, as_is: bool) -> bool:
    """Whether it is one text, or one number but for rounding, which an intercept stands for."""
    if cells.dtype == object:
        return bool(cells.nunique() == 1)
    return not as_is and bool(cells.max() - cells.min() <= 8 * EPS * cells.abs().max())


def _refuse_an_outlier(name: str, x: Array, table: pd.DataFrame) -> None:
    distances = np.abs(x - np.median(x))
    if (far := distances > _FURTHEST * np.median(distances[distances > 0])).any():
        raise InputError(
            f"column {name!r} has {x[far][0]:g} in {place(table, far)}, which is over "
            f"{_FURTHEST:g} times further out than its usual values. If it marks a missing value, "
            "fill it in; otherwise take the column's logarithm"
        )


def _features(
    columns: dict[str, pd.Series], levels: dict[str, list[str]]
) -> Iterator[tuple[str, Array]]:
    for name, cells in columns.items():
        if name in levels:
            yield from ((f"{name}={v}", (cells == v).to_numpy(float)) for v in levels[name][1:])
        else:
            yield name, cells.to_numpy()
