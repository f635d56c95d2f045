"""From a table to the matrix A, whose rows hold an intercept and the standardised features."""

import math
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from gensmooth.core.arrays import Array
from gensmooth.core.errors import InputError
from gensmooth.problems.data.columns import MARKS_OF_MISSING, MOST_CELLS, column, place, plain_name
from gensmooth.problems.differences import EPS

MOST_COEFFICIENTS = 500
INTERCEPT = "(intercept)"
_FURTHEST = 1e7
"""From the median, in typical distances. Beyond it, standardising flattens the other rows."""


@dataclass
class Design:
    A: Array
    names: list[str] = field(default_factory=lambda: [INTERCEPT])
    means: list[float] = field(default_factory=lambda: [0.0])
    scales: list[float] = field(default_factory=lambda: [1.0])
    """Standard deviations, with divisor n."""
    baselines: dict[str, str] = field(default_factory=dict)
    """Of each text column, the value that has no indicator."""
    warnings: list[str] = field(default_factory=list)
    constant: list[str] = field(default_factory=list)
    """The columns that are left out, since the intercept stands for them."""
    noise: float = 0.0
    """How far the last digits of the file's numbers can move a row of A."""

    def in_own_units(self, w: Array) -> dict[str, float]:
        slopes = w / self.scales
        slopes[0] -= slopes @ self.means
        return dict(zip(self.names, slopes.tolist(), strict=True))


def design_of(table: pd.DataFrame, target: str, features: Sequence[str] | None) -> Design:
    """By default, every column but the target is a feature."""
    chosen = _all_but(table, target) if features is None else list(dict.fromkeys(features))
    if target in chosen:
        raise InputError(f"the target {target!r} cannot be a feature too")
    _within_limits(len(table), 1 + len(chosen))
    columns = {name: column(table, name) for name in chosen}
    levels = {name: _levels(name, c) for name, c in columns.items() if c.dtype == object}
    constant = [name for name, cells in columns.items() if _is_constant(cells)]
    width = 1 + sum(len(levels[n]) - 1 if n in levels else 1 for n in columns if n not in constant)
    if width == 1:
        raise InputError("no feature is left: every column but the target is constant")
    _within_limits(len(table), width)
    design = Design(np.ones((len(table), width), order="F"), constant=constant)
    design.baselines = {name: levels[name][0] for name in levels if name not in constant}
    design.warnings = [warning for pair in levels.items() for warning in _warnings(*pair)]
    varying = {name: cells for name, cells in columns.items() if name not in constant}
    for k, (name, x) in enumerate(_features(varying, levels), start=1):
        if name in design.names:
            raise InputError(f"two coefficients would be named {name!r}; rename a column")
        _refuse_an_outlier(name, x, table)
        mean = x.mean()
        largest = np.abs(x - mean).max()  # Its square could underflow.
        scale = largest * np.sqrt(np.mean(((x - mean) / largest) ** 2))
        design.A[:, k] = (x - mean) / scale
        design.noise = math.hypot(design.noise, EPS * np.abs(x).max() / scale)
        design.names.append(name)
        design.means.append(float(mean))
        design.scales.append(float(scale))
    return design


def _all_but(table: pd.DataFrame, target: str) -> list[str]:
    names = list(map(plain_name, table.columns))
    for k, name in enumerate(names):
        if not name and table.iloc[:, k].notna().any():
            raise InputError(
                f"column {k + 1} has no name, and may only number the rows. Name it, remove it, or "
                "list the features"
            )
    return [name for name in names if name not in ("", target)]


def _within_limits(rows: int, coefficients: int) -> None:
    if coefficients > MOST_COEFFICIENTS:
        raise InputError(
            f"the model has {coefficients:,} coefficients; the limit is {MOST_COEFFICIENTS}"
        )
    if rows * coefficients > MOST_CELLS:
        raise InputError(
            f"{rows:,} rows of {coefficients} coefficients exceed the limit of {MOST_CELLS:,} cells"
        )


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


def _is_constant(cells: pd.Series) -> bool:
    """But for rounding."""
    if cells.dtype == object:
        return bool(cells.nunique() == 1)
    return bool(cells.max() - cells.min() <= 8 * EPS * cells.abs().max())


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
