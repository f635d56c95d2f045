"""Values of the records by path, such as nag/rate/measured, for the paper and the report."""

from collections.abc import Mapping
from typing import Any

from gensmooth.core.errors import InputError
from gensmooth.core.records import Record
from gensmooth.core.verdicts import Verdict
from gensmooth.render.table import Cell, exact, number
from gensmooth.study.settings import EXPERIMENTS, Config
from gensmooth.study.stored import lacks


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


def notice(records: Mapping[str, Record]) -> str:
    """What opens the paper and the report if their prose may not fit this run. Else it is empty."""
    ours = [name for name in records if name in EXPERIMENTS]
    violated = [name for name in ours if records[name].outcome.verdict is Verdict.VIOLATED]
    causes = {
        "Not the default settings for": _altered(records),
        "A claim is violated in": violated,
        "An earlier release did not measure all of": [n for n in ours if lacks(records[n])],
    }
    said = "".join(f"{cause} {', '.join(names)}. " for cause, names in causes.items() if names)
    return said and (
        f"{said}The numbers, figures and verdicts are this run's; the prose describes the "
        "published run."
    )


def _altered(records: Mapping[str, Record]) -> list[str]:
    return [
        name
        for name, record in records.items()
        if name in EXPERIMENTS
        and record.result["settings"] != Config().settings_of(name).model_dump(mode="json")
    ]
