"""Failures of Algorithm 1 at each step size."""

from collections.abc import Mapping

from gensmooth.core.records import Record
from gensmooth.render.table import RHO, Cell, Math, Table, exact, number, stacked


def _failures(count: dict[str, int]) -> str:
    cut = f" ({count['unfinished']})" if count["unfinished"] else ""
    return f"{count['failures']} of {count['runs']}{cut}" if count["runs"] else "n/a"


def table(records: Mapping[str, Record]) -> Table:
    header: list[Cell] = [
        "Problem",
        RHO,
        stacked("Farthest", "start"),
        Math("1/(16L²)", "$1/(16L^2)$"),
        Math("1/(2L)", "$1/(2L)$"),
        "GD's step",
        "All steps",
        stacked("Nearest start", "that fails"),
    ]
    rows: list[list[Cell]] = [
        [
            name,
            exact(found["rho"]),
            number(found["farthest"]),
            *(_failures(found[step]) for step in ("theorem", "relaxed", "gd", "all")),
            number(found["nearest_failure"]) if found["nearest_failure"] else "none",
        ]
        for name, found in records["nag_beyond"].result["instances"].items()
    ]
    return Table("lrrrrrrr", header, rows)
