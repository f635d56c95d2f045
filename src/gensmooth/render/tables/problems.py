"""Users' own functions: one row for each, and one table of the theorems for each."""

from collections.abc import Mapping
from typing import Any

from gensmooth.records import Record
from gensmooth.render.caveats import caveats
from gensmooth.render.table import ETA, RHO, Cell, Math, Table, exact, number
from gensmooth.verdicts import Verdict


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


def theorems_table(record: Record) -> Table:
    header: list[Cell] = [
        "Theorem", "Method", Math("G", "$G$"), Math("L", "$L$"), ETA,
        "Promised", "Observed", "Verdict",
    ]  # fmt: skip
    rows = [
        [
            found["theorem"],
            record.labels[name]["title"],
            *(number((found["constants"] or {}).get(key)) for key in ("G", "L", "eta")),
            *(
                number(None) if found[key] is None else exact(found[key])
                for key in ("steps_promised", "steps_observed")
            ),
            found["verdict"],
        ]
        for name, found in record.result["theorems"].items()
    ]
    return Table("llrrrrrl", header, rows, caveats(record.result))
