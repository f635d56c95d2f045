"""The theorems on one function, as a table."""

import textwrap
from itertools import groupby
from typing import Any

from gensmooth.checking.caveats import bounds_on_the_gap, caveats, goal
from gensmooth.core.records import Record
from gensmooth.core.verdicts import Verdict
from gensmooth.render import comparison
from gensmooth.render.table import ETA, Cell, Math, Table, exact, number

_LONGEST_TITLE = 29
_MOST_NAMED = 2


def theorems_table(record: Record) -> Table:
    """Those that apply, under their sources. The first note has the others."""
    header: list[Cell] = [
        "Theorem and method", "To", Math("G", "$G$"), Math("L", "$L$"), ETA,
        "Promised", "Observed", "Verdict",
    ]  # fmt: skip
    theorems = record.result["theorems"]
    rows: list[list[Cell]] = []
    applying = [name for name in theorems if theorems[name]["verdict"] != Verdict.NOT_APPLICABLE]
    for source, names in groupby(applying, lambda name: record.labels[name].get("source")):
        rows += [[source or "Yours"], *(_row(record, name) for name in names)]
    notes = [*filter(None, [not_applicable(record)]), legend(record), *caveats(record.result)]
    return Table("llrrrrrl", header, rows, notes)


def _row(record: Record, name: str) -> list[Cell]:
    found, labels = record.result["theorems"][name], record.labels[name]
    constants: dict[str, Any] = found["constants"] or {}
    needs = f"[{', '.join(labels['needs'])}]" if labels.get("needs") else ""
    words = dict.fromkeys([found["theorem"], labels["title"], needs])
    return [
        textwrap.shorten(" ".join(words), _LONGEST_TITLE, placeholder="…", break_long_words=True),
        "gap" if name in bounds_on_the_gap(record.labels) else Math("u", "$u$"),
        *(number(constants[key]) if key in constants else "" for key in ("G", "L")),
        number(constants["eta"]) if "eta" in constants else "varies",
        *(
            number(None) if found[key] is None else exact(found[key])
            for key in ("steps_promised", "steps_observed")
        ),
        found["verdict"],
    ]


def comparison_table(record: Record, with_caveats: bool = True) -> Table:
    summary = record.result["comparison"]
    rows: list[list[Cell]] = []
    for group, heading in comparison.GROUPS.items():
        rows += [[heading]] * bool(summary[group])
        rows += [
            _compared(group, key, entry, summary["starts"]) for key, entry in summary[group].items()
        ]
    header: list[Cell] = ["Method", "Median", "Fewest", "Most", "Of them f", "Setting or outcome"]
    notes = [
        f"The accuracy is {goal(summary['accuracy'], summary['eps'])}. "
        + comparison.protocol(summary["starts"], summary["trials_per_method"]),
        *comparison.marks([summary]),
    ]
    return Table("lrrrrl", header, rows, [*notes, *caveats(record.result) * with_caveats])


def _compared(group: str, key: str, entry: comparison.Entry, starts: int) -> list[Cell]:
    name = comparison.marked(comparison.title(key, entry), entry)
    if entry["outcome"] != "arrives":
        how = f"unfinished after {entry['budget']:,} steps"
        if entry["outcome"] != "unfinished":
            how = f"{entry['outcome']}; arrives from {entry['arrived']} of {starts} starts"
        return [name, "", "", "", "", how]
    counts = (exact(entry[key]) for key in ("calls", "fewest", "most", "function_calls"))
    return [name, *counts, "its theorem's" if group == "theory" else _setting(key, entry)]


def _setting(key: str, entry: comparison.Entry) -> str:
    if entry["same_as"]:
        return f"best in its limit, {entry['same_as']}"
    first = "step length" if key == "normalised" else "η"
    second = {"clipped": "longest step", "heavy_ball": "β"}.get(key)
    step = f"{first} = {entry['eta']:.4g}" if entry["eta"] else ""
    return step + (f", {second} = {entry['second']:.4g}" if second else "")


def short_name(record: Record, name: str) -> str:
    """A user's theorem goes by the name of its file, and a typed rule by `own`."""
    labels = record.labels[name]
    return str(labels["title"] if labels.get("source", True) else name)


def in_a_few_words(names: list[str]) -> str:
    return " and ".join(names) if len(names) <= _MOST_NAMED else f"{len(names)} theorems"


def not_applicable(record: Record) -> str:
    """One line for them all, or nothing."""
    reasons: dict[str, list[str]] = {}
    for name, found in record.result["theorems"].items():
        if found["verdict"] == Verdict.NOT_APPLICABLE:
            reasons.setdefault(found["reason"], []).append(short_name(record, name))
    groups = [f"{in_a_few_words(names)} ({why})" for why, names in reasons.items()]
    return f"Not applicable: {'; '.join(groups)}." if groups else ""


def legend(record: Record) -> str:
    return (
        "u = ‖∇f(x)‖, gap = f(x) − f*, and ℓ(u) bounds the curvature ‖∇²f(x)‖. G bounds u along a "
        "run, L = ℓ(2G), and η is the step size. “Promised” is the steps within which the theorem "
        f"guarantees ε = {record.result['settings']['eps']:g} for the gap or for u, and “observed” "
        "those that the run took. A verdict is about that one run. Brackets show what a step "
        "needs: f*, or R = ‖x − x*‖ at the start."
    )
