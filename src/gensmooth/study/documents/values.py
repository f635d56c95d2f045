"""Values of the records by path, such as nag/rate/measured, for the paper and the report."""

from collections.abc import Mapping
from typing import Any

from gensmooth.core.errors import InputError
from gensmooth.core.records import Record
from gensmooth.render.table import Cell, exact, number
from gensmooth.study.settings import EXPERIMENTS, Config


def look_up(records: Mapping[str, Record], path: str) -> Any:
    name, *keys = path.split("/")
    try:
        value: Any = records[name].result
        for key in keys:
            if value is None:  # A run that the settings leave out.
                break
            value = value[int(key) if isinstance(value, list) else key]
    except (LookupError, TypeError, ValueError):
        raise InputError(f"results/{name}/result.json has no value {path}") from None
    return value


def measurement(records: Mapping[str, Record], path: str) -> Cell:
    value = look_up(records, path)
    return value if isinstance(value, str) else number(value)


def count(records: Mapping[str, Record], path: str) -> Cell:
    value = look_up(records, path)
    return number(None) if value is None else exact(value)


def altered(records: Mapping[str, Record]) -> list[str]:
    """The experiments whose settings are not the defaults, which the prose describes."""
    return [
        name
        for name, record in records.items()
        if name in EXPERIMENTS
        and record.result["settings"] != Config().settings_of(name).model_dump(mode="json")
    ]
