"""A second summary table, of the theorems that followed the original."""

from collections.abc import Mapping
from typing import Any

from gensmooth.core.records import Record
from gensmooth.render.labels import Labels, plain
from gensmooth.render.table import EPS, Cell, Math, Table, exact, joined, number, stacked

_AFFINE, _ANY = Math("L₀ + L₁u", "${L_0 + L_1u}$"), Math("any ℓ", r"any~$\ell$")
_INCHES = {0: 0.6, 1: 0.72, 2: 0.68, 3: 1.55, 6: 0.62}


def table(records: Mapping[str, Record]) -> Table:
    record = records["followups"]
    theorems = record.result["theorems"]
    header: list[Cell] = [
        "Source", "Method", "Class", "Complexity", stacked("Measured", "rate"),
        "Share", "Verdict",
    ]  # fmt: skip
    rows = [_row(record.labels[name], found) for name, found in theorems.items()]
    return Table("llllrrl", header, rows, _notes(record), _INCHES)


def brief(records: Mapping[str, Record]) -> Table:
    """For a terminal, which has no room for the complexity."""
    whole = table(records)
    header, *rows = ([*row[:3], *row[4:]] for row in [whole.header, *whole.rows])
    return Table("lllrrl", header, rows)


def listed(records: Mapping[str, Record]) -> list[str]:
    return list(records["followups"].result["theorems"]) if "followups" in records else []


def _row(labels: Labels, found: Mapping[str, Any]) -> list[Cell]:
    hypotheses = labels["hypotheses"]
    convexity = "convex" if "convex" in hypotheses else "non-convex"
    kinds = {"at_most_linear": _AFFINE, "sub_quadratic": "sub-quadratic"}
    ell: Any = next((kind for name, kind in kinds.items() if name in hypotheses), _ANY)
    return [
        _source(labels),
        labels["method"],
        joined(f"{convexity}, ", ell),
        Math(plain(labels["complexity"]), labels["complexity"]),
        number(found["rate"]),
        number(found["share"]),
        found["verdict"],
    ]


def _source(labels: Labels) -> str:
    """The first author, and the number."""
    return f"{labels['source'].partition(' ')[0]} {labels['number']}".strip()


def _notes(record: Record) -> list[Cell]:
    result, labels = record.result, [record.labels[name] for name in record.result["theorems"]]
    coarse, fine = next(iter(result["theorems"].values()))["accuracies"]
    horizons = ", ".join(f"{T:,}" for T in result["settings"]["horizons"])
    ours = "; ".join(f"{_source(entry)}, {entry['ours']}" for entry in labels if entry["ours"])
    return [
        joined(
            "The complexity is the order of the steps to a gap of ", EPS, " in the convex rows, ",
            "and to that gradient norm in the others. The rate is the slope of log steps on log(1/",
            EPS, ") from ", exact(coarse), " to ", exact(fine), ", on the instance where it is ",
            "largest. The share is the most of its bound that a search over functions of one ",
            "variable reached, for ", Math("ℓ(u) = 1 + u", r"$\ell(u) = 1 + u$"),
            f", after any of {horizons} steps. Unbroken: every run keeps the claims, and the "
            "search finds no counterexample.",
        ),
        f"The statements and their numbers are second-hand. Ours: {ours}.",
    ]  # fmt: skip
