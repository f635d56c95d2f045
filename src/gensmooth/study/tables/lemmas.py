"""Every lemma, with its verdict and how near to equality it gets."""

from collections.abc import Mapping

from gensmooth.core.records import Record
from gensmooth.render.labels import verdict_on
from gensmooth.render.table import Cell, Table, number, stacked


def table(records: Mapping[str, Record]) -> Table:
    header: list[Cell] = [
        "Statement",
        "Problems",
        stacked("Random", "points"),
        stacked("Tightest", "ratio"),
        stacked("On the loosest", "problem"),
        "Verdict",
    ]
    figures = ("problems", "random_points", "worst_ratio", "loosest_ratio")
    rows = [
        [
            found["name"],
            *(number(found[key]) for key in figures),
            verdict_on(name, found["verdict"]),
        ]
        for name, found in records["lemmas"].result["statements"].items()
    ]
    return Table("lrrlll", header, rows, padding=5)
