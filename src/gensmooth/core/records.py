"""What an experiment leaves behind: result.json, one CSV file per table, and maybe labels.json."""

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gensmooth.core.errors import InputError
from gensmooth.core.files import write_text
from gensmooth.core.upgrade import FORMAT, upgrade
from gensmooth.core.validation import Settings
from gensmooth.core.verdicts import Outcome, Verdict, combine


@dataclass(frozen=True)
class Record:
    """The outcome of an experiment, a check or an attack. All that is shown comes from it."""

    result: dict[str, Any]
    """The content of result.json: the verdict, the findings and the settings."""
    tables: dict[str, pd.DataFrame]
    labels: dict[str, Any] = field(default_factory=dict)
    """Of each theorem that the record names: its title, its statement and so on."""

    @classmethod
    def of(
        cls,
        settings: Settings,
        outcomes: Iterable[Outcome],
        tables: Mapping[str, pd.DataFrame],
        labels: Mapping[str, Any] | None = None,
        **findings: Any,
    ) -> "Record":
        """Make a record with these findings, whose verdict is the worst of the outcomes."""
        outcome = combine(outcomes)
        head = {"format": FORMAT, "verdict": outcome.verdict, "reason": outcome.reason}
        tail = {
            "tables": {stem: len(table) for stem, table in tables.items()},
            "columns": {stem: list(table.columns) for stem, table in tables.items()},
            "settings": settings.model_dump(mode="json"),
        }
        return cls(strict_json(head | findings | tail), dict(tables), dict(labels or {}))

    @property
    def outcome(self) -> Outcome:
        """The verdict, with its reason."""
        return Outcome(Verdict(self.result["verdict"]), self.result["reason"])

    def write(self, outdir: Path, name: str) -> None:
        """Write it to results/NAME in the outdir."""
        self.write_to(outdir / "results" / name)

    def write_to(self, folder: Path) -> None:
        """Write its files in the folder, with result.json last."""
        for stem, table in self.tables.items():
            write_text(folder / f"{stem}.csv", table.to_csv(index=False, lineterminator="\n"))
        if self.labels:
            write_text(folder / "labels.json", json.dumps(self.labels, indent=1) + "\n")
        write_text(folder / "result.json", json.dumps(self.result, indent=1) + "\n")

    @classmethod
    def read(cls, outdir: Path, name: str) -> "Record":
        """Read results/NAME in the outdir, in today's format. A damaged file is an InputError."""
        file = path = outdir / "results" / name / "result.json"

        def damaged(path: Path, cause: object) -> InputError:
            rule = "problem" if name.startswith("problems/") else name.removeprefix("theorems/")
            return InputError(
                f"cannot read {path} ({cause}). To make it again: snakemake --cores all -R {rule}"
            )

        class Fields(dict[str, Any]):
            def __missing__(self, key: str) -> Any:
                raise damaged(file, f"it lacks {key}")

        try:
            result = json.loads(path.read_bytes(), object_hook=Fields)
            if result["format"] not in range(1, FORMAT + 1):
                raise ValueError(f"it has format {result['format']}, and this is format {FORMAT}")
            Verdict(result["verdict"])
            tables = {}
            for stem, rows in dict(result["tables"]).items():
                path = path.with_name(f"{stem}.csv")
                tables[stem] = _read_table(path, rows, result.get("columns", {}).get(stem))
            path = path.with_name("labels.json")
            needed = path.exists() or name.startswith("theorems/")
            labels = dict(json.loads(path.read_bytes())) if needed else {}
            record = cls(result, tables, labels)
            path = file
            upgrade(record, name)
        except InputError:
            raise
        except (OSError, LookupError, ValueError, TypeError) as error:
            raise damaged(path, error) from None
        return record


def _read_table(path: Path, rows: int, columns: list[str] | None) -> pd.DataFrame:
    """Read a CSV file, and see that it is whole. Every table has two columns or more."""
    table = pd.read_csv(path, converters={"theorem": str, "instance": str})
    if len(table.columns) < 2 or any(";" in name for name in table.columns):
        raise ValueError("its columns should be separated by commas")
    if columns is not None and not set(columns) <= set(table.columns):
        raise ValueError(f"it should have the columns {', '.join(columns)}")
    if len(table) != rows:
        raise ValueError(f"it should have {rows} rows")
    if not path.read_bytes().endswith((b"\n", b"\r")):
        raise ValueError("it ends inside its last row")
    return table


def strict_json(value: Any) -> Any:
    """Turn a value into plain Python, with null for the NaN and infinities that JSON lacks."""
    if isinstance(value, Mapping):
        return {key: strict_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [strict_json(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value
