"""The gradient calls of each method on each problem, and its level under noise."""

from collections.abc import Mapping
from typing import Any

from gensmooth.core.records import Record
from gensmooth.render.table import AT_EDGE, ETA, Cell, Math, Table, joined, number, stacked, steps

LABELS = {
    "gd": "GD", "nag": "NAG", "tyurin": "Tyurin", "clipped": "Clipped", "normalised": "Normalised",
    "heavy_ball": "Heavy ball", "adam": "Adam", "sgd": "SGD",
}  # fmt: skip
SHORT_LABELS = LABELS | {"normalised": "Norm."}
# These counts come from the instance, not the method. The experiment's controls cover the first and
# the last; cosh_ladder has the same start and axes as cubic_ladder.
ARTEFACTS = {("cubic_ladder", "adam"), ("cosh_ladder", "adam"), ("log_tail_valley", "heavy_ball")}
ARTEFACT = Math("‡", r"$^\ddagger$")
NOTES = [
    joined(
        AT_EDGE,
        " The best setting is at the edge of its grid. = GD or = Norm.: the best setting is the "
        "limit in which the method becomes that one.",
    ),
    joined(
        ARTEFACT,
        " No evidence on the method. The ladders start with equal coordinates and lie along the "
        "axes, which suits Adam. The heavy ball's first step throws it down the tail.",
    ),
]
COLUMNS = [
    *(("theory", method) for method in ("gd", "nag", "tyurin")),
    *(("tuned", method) for method in ("gd", "nag", "clipped", "normalised", "heavy_ball", "adam")),
]


def calls(run: dict[str, Any] | None) -> Cell:
    if run is None:
        return "n/a"
    if run["outcome"] == "unfinished":
        return joined(">", steps(run["budget"]))
    if run["outcome"] != "arrives":
        return str(run["outcome"])
    if run["same_as"]:
        return joined("= ", SHORT_LABELS[run["same_as"]])
    return joined(steps(run["calls"]), *[AT_EDGE] * run["at_edge"])


def _cell(name: str, kind: str, method: str, found: dict[str, Any]) -> Cell:
    cell = calls(found[kind].get(method))
    return joined(cell, ARTEFACT) if (name, method) in ARTEFACTS else cell


def table(records: Mapping[str, Record]) -> Table:
    header: list[Cell] = [
        "Problem",
        *(
            stacked(
                SHORT_LABELS[method],
                "tuned" if kind == "tuned" else "from ℓ",
            )
            for kind, method in COLUMNS
        ),
        stacked("Trials", "lost"),
    ]
    rows: list[list[Cell]] = [
        [
            f"{name}*" if found["within_claim"] else name,
            *(_cell(name, kind, method, found) for kind, method in COLUMNS),
            steps(found["failed_trials"]),
        ]
        for name, found in records["adaptivity"].result["instances"].items()
        if found
    ]
    return Table("l" + "r" * 10, header, rows, NOTES)


def noisy_table(records: Mapping[str, Record]) -> Table:
    header: list[Cell] = ["Problem", "Method", ETA, "5%", "Median", "95%", "Seeds lost"]
    rows: list[list[Cell]] = [
        [
            name * (method == "sgd"),
            LABELS[method],
            f"= {LABELS[run['same_as']]}"
            if run["same_as"]
            else joined(number(run["eta"]), *[AT_EDGE] * run["at_edge"]),
            *(number(run[key]) for key in ("low", "median", "high", "diverged")),
        ]
        for name, methods in records["adaptivity"].result["noisy"].items()
        for method, run in methods.items()
    ]
    return Table("llrrrrr", header, rows)
