"""Users' own functions: one row for each."""

from collections.abc import Mapping
from typing import Any

from gensmooth.checking.caveats import caveats
from gensmooth.core.records import Record
from gensmooth.core.verdicts import Verdict
from gensmooth.render.table import RHO, Cell, Math, Table, number


def table(records: Mapping[str, Record]) -> Table:
    results = [record.result for name, record in records.items() if name.startswith("problems/")]
    numbers = {name: t["theorem"] for result in results for name, t in result["theorems"].items()}
    header: list[Cell] = [
        "Problem", "Smoothness", RHO, Math("L₀", "$L_0$"), Math("Lρ", r"$L_\rho$"),
        *numbers.values(),
    ]  # fmt: skip
    rows = [
        [
            result["settings"]["name"],
            result["smoothness"]["status"],
            *(number(result["smoothness"][key]) for key in ("rho", "L0", "Lrho")),
            *(_verdict(result["theorems"].get(name)) for name in numbers),
        ]
        for result in results
    ]
    notes = [" ".join([f"{result['settings']['name']}:", *caveats(result)]) for result in results]
    return Table("llrrr" + "l" * len(numbers), header, rows, notes)


def _verdict(theorem: dict[str, Any] | None) -> str:
    if theorem is None:
        return ""
    return "n/a" if theorem["verdict"] == Verdict.NOT_APPLICABLE else theorem["verdict"]
