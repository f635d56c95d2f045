"""The theorems that have no experiment of their own: one row each, and the details of one."""

from collections.abc import Mapping

from gensmooth.core.records import Record
from gensmooth.render.labels import citation, readable
from gensmooth.render.table import Cell, Table, number, stacked, steps


def table(records: Mapping[str, Record]) -> Table:
    header: list[Cell] = [
        "Theorem", "Source", stacked("Predicted", "rate"), stacked("Measured", "rate"),
        stacked("Worst", "ratio"), stacked("Controls", "caught"), "Verdict",
    ]  # fmt: skip
    rows = [_row(record) for name, record in records.items() if name.startswith("theorems/")]
    return Table("llrrrrl", header, rows, inches={0: 1.2, 1: 1.2, 6: 0.62})


def _row(record: Record) -> list[Cell]:
    [labels], result, caught = (
        record.labels.values(),
        record.result,
        record.tables["controls"]["caught"],
    )
    return [
        labels["title"],
        citation(labels),
        *map(number, [result["rate"]["theory"], result["rate"]["measured"], result["worst_ratio"]]),
        f"{caught.sum()} of {len(caught)}",
        result["verdict"],
    ]


def instances(record: Record) -> Table:
    rows: list[list[Cell]] = [
        [
            readable(name),
            steps(found.get("steps")),
            number(found.get("checks", {}).get("bound", {}).get("worst_ratio")),
            found["verdict"],
            found["reason"],
        ]
        for name, found in record.result["instances"].items()
    ]
    return Table("lrrll", ["Instance", "Steps", "Worst ratio", "Verdict", "Reason"], rows)
