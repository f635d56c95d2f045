"""Data as Python gives it: a file's path, a DataFrame, arrays, or a sparse matrix."""

from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from gensmooth.checking.request import DataProblem
from gensmooth.core.errors import InputError
from gensmooth.core.validation import validated
from gensmooth.problems.data.reading import as_table

_IN_MEMORY = "a table in memory"


def as_data_problem(keys: dict[str, Any]) -> tuple[DataProblem, pd.DataFrame | None]:
    """The settings, and the table unless it is in a file."""
    data, table = keys.get("data"), None
    if not (data is None or isinstance(data, str | PathLike)):
        table, target = _as_table(data, keys.get("target"))
        keys = keys | {"data": _IN_MEMORY, "target": target}
    if np.ndim(keys.get("features", "")) == 1:
        keys = keys | {"features": list(map(str, keys["features"]))}
    return validated(DataProblem, keys, "the argument"), table


def _as_table(data: Any, target: Any) -> tuple[pd.DataFrame, str]:
    """The table with its target, and the target's name. Values with no name are named y."""
    if target is None:
        raise InputError("the argument target is missing")
    try:
        table = data if isinstance(data, pd.DataFrame) else as_table(data)
    except InputError:
        raise
    except (TypeError, ValueError):
        raise InputError("data must be a path, a DataFrame, or a matrix of rows") from None
    if np.ndim(target) == 0:
        return table, str(target)
    if np.shape(target) not in [(len(table),), (len(table), 1)]:
        raise InputError(
            f"target must name a column, or have a value for each of {len(table):,} rows"
        )
    labelled = isinstance(data, pd.DataFrame) and isinstance(target, pd.Series)
    if labelled and not target.index.equals(table.index):
        raise InputError("target and data have different indexes, so their rows may not match")
    name = "y" if getattr(target, "name", None) is None else str(target.name)
    table = table.set_axis([*map(str, table.columns)], axis=1)
    if name in table:
        raise InputError(f"data has a column {name!r} already; give that name as the target")
    return table.assign(**{name: np.ravel(target)}), name
