"""Data as Python gives it: a file's path, a DataFrame, or arrays."""

from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from gensmooth.checking.settings import DataProblem
from gensmooth.core.errors import InputError
from gensmooth.core.validation import validated

_IN_MEMORY = "a table in memory"


def as_data_problem(keys: dict[str, Any]) -> tuple[DataProblem, pd.DataFrame | None]:
    """The settings, and the table unless it is in a file."""
    data, table = keys.get("data"), None
    if not (data is None or isinstance(data, str | PathLike)):
        table, target = _as_table(data, keys.get("target"))
        keys = keys | {"data": _IN_MEMORY} | ({} if target is None else {"target": target})
    if np.ndim(keys.get("features", "")) == 1:
        keys = keys | {"features": list(map(str, keys["features"]))}
    return validated(DataProblem, keys, "the argument"), table


def _as_table(data: Any, target: Any) -> tuple[pd.DataFrame, str | None]:
    """The columns of an array are named x1, x2 and so on, and a target's values are named y."""
    if issparse(data):
        raise InputError("data must be dense, as its features are centred; use data.toarray()")
    try:
        table = pd.DataFrame(data, copy=False)
    except (TypeError, ValueError):
        raise InputError("data must be a path, a DataFrame, or an array of rows") from None
    if isinstance(table.columns, pd.RangeIndex) and not isinstance(data, pd.DataFrame):
        table.columns = [f"x{k + 1}" for k in table.columns]
    if np.ndim(target) == 0:
        return table, None if target is None else str(target)
    if np.shape(target) not in [(len(table),), (len(table), 1)]:
        raise InputError(
            f"target must name a column, or have a value for each of {len(table):,} rows"
        )
    labelled = isinstance(data, pd.DataFrame) and isinstance(target, pd.Series)
    if labelled and not target.index.equals(table.index):
        raise InputError("target and data have different indexes, so their rows may not match")
    name = "y" if getattr(target, "name", None) is None else str(target.name)
    if name in map(str, table.columns):
        raise InputError(f"data has a column {name!r} already; give that name as the target")
    return table.assign(**{name: np.ravel(target)}), name
