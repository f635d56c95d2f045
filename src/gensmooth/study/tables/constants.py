"""The price of each guarantee, and its four factors."""

from collections.abc import Mapping

from gensmooth.core.records import Record
from gensmooth.render.labels import readable
from gensmooth.render.table import (
    AT_EDGE,
    EPS,
    ETA,
    Cell,
    Math,
    Table,
    exact,
    joined,
    number,
    stacked,
    steps,
)


def table(records: Mapping[str, Record]) -> Table:
    header: list[Cell] = [
        "Thm", "Problem", EPS, "Promised", "Observed", stacked("At the", joined("best ", ETA)),
        Math("× G", r"$\times\,G$"), Math("× L", r"$\times\,L$"), Math("× η", r"$\times\,\eta$"),
        Math("× rest", r"$\times$\,rest"),
    ]  # fmt: skip
    rows: list[list[Cell]] = [
        [
            str(row.theorem),
            readable(row.instance),
            exact(row.eps),
            steps(row.promised),
            steps(row.observed),
            joined(steps(row.best), *[AT_EDGE] * row.at_edge),
            *map(number, (row.gradient, row.curvature, row.step, row.rest)),
        ]
        for row in records["constants"].tables["prices"].itertuples()
    ]
    return Table("ll" + "r" * 8, header, rows, padding=3.5)
