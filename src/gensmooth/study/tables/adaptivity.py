"""The calls of each method on each problem, and its level under noise."""

from collections.abc import Iterator, Mapping

from gensmooth.core.records import Record
from gensmooth.render import comparison
from gensmooth.render.labels import readable
from gensmooth.render.table import AT_EDGE, ETA, Cell, Math, Table, joined, number, stacked
from gensmooth.study.contest_names import CONTESTS

LABELS = {"sgd": "SGD", "clipped": "Clipped", "heavy_ball": "Heavy ball", "adam": "Adam"}
_LEGEND = (
    "k and M are thousands and millions. >: unfinished from some start. ×: it diverges or leaves "
    "the domain from some start. =: its best setting is the limit in which it is a method above. "
    "Brackets show what a step needs. The spread is the largest ratio, over the methods, of the "
    "most calls to the fewest."
)


def table(records: Mapping[str, Record]) -> Table:
    """Problems past the width of a page go in further blocks, under headings of their own."""
    result = records["adaptivity"].result
    problems = {name: found for name, found in result["instances"].items() if found}
    own = [name for name in problems if name not in CONTESTS]
    headings = {name: _heading(name, found, own) for name, found in problems.items()}
    names, width = list(problems), min(len(problems), len(CONTESTS))
    rows: list[list[Cell]] = []
    for first in range(0, len(names), width or 1):
        block = names[first : first + width]
        rows.append(["Median calls", *(headings[name] for name in block)])
        rows += _block([problems[name] for name in block])
    header, *rows = [
        row if len(row) == 1 else row + [""] * (1 + width - len(row)) for row in rows
    ] or [["Median calls"]]
    protocol = comparison.protocol(result["settings"]["starts"], result["trials_per_method"])
    notes = [
        f"{protocol} {_LEGEND}",
        *comparison.marks(problems.values()),
        *(f"Own {k} is {name}." for k, name in enumerate(own, start=1)),
        *(f"{name} is not compared, since {why}." for name, why in result["not_compared"].items()),
    ]
    return Table("l" + "r" * width, header, rows, notes)


def _heading(name: str, found: comparison.Summary, own: list[str]) -> Cell:
    """A user's name can be of any length, so it stands in a note."""
    words = f"Own {own.index(name) + 1}" if name in own else readable(name)
    text = f"{words}*" if found["within_claim"] else words
    return Math(text, stacked(*text.replace("-", "- ").split()).latex)


def _block(problems: list[comparison.Summary]) -> Iterator[list[Cell]]:
    for group, heading in comparison.GROUPS.items():
        yield [heading]
        for method in comparison.methods(problems, group):
            entries = [comparison.entries(found, group).get(method) for found in problems]
            yield [comparison.title(method, next(filter(None, entries))), *map(_calls, entries)]
    yield ["Spread, all groups", *map(_spread, problems)]


def _calls(entry: comparison.Entry | None) -> Cell:
    if entry is None:
        return ""
    if entry["outcome"] == "unfinished":
        return joined(">", _short(entry["budget"]))
    if entry["outcome"] != "arrives":
        return "×"
    return "=" if entry["same_as"] else comparison.marked(_short(entry["calls"]), entry)


def _short(count: float) -> str:
    """Two digits, which is all that a median of a few starts supports."""
    rounded = float(f"{count:.2g}")
    unit, suffix = (1e6, "M") if rounded >= 1e6 else (1e3, "k") if rounded >= 1e3 else (1, "")
    return f"{rounded / unit:g}{suffix}"


def _spread(summary: comparison.Summary) -> str:
    every = (entry for group in comparison.GROUPS for entry in summary[group].values())
    ratios = [entry["most"] / entry["fewest"] for entry in every if entry["fewest"]]
    return _short(max(ratios)) if ratios else ""


def noisy_table(records: Mapping[str, Record]) -> Table:
    header: list[Cell] = ["Problem", "Method", ETA, "5%", "Median", "95%", "Seeds lost"]
    rows: list[list[Cell]] = [
        [
            readable(name) if method == "sgd" else "",
            LABELS[method],
            f"= {LABELS[run['same_as']]}"
            if run["same_as"]
            else joined(number(run["eta"]), *[AT_EDGE] * run["at_edge"]),
            *(number(run[key]) for key in ("low", "median", "high", "diverged")),
        ]
        for name, methods in records["adaptivity"].result["noisy"].items()
        for method, run in methods.items()
    ]
    return Table("llrrrrr", header, rows, padding=6)
