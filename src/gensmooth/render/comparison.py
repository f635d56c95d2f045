"""A comparison of methods, in words and cells."""

from collections.abc import Iterable, Mapping
from typing import Any

from gensmooth.render.table import AT_EDGE, Cell, Math, joined

Summary = Mapping[str, Any]
Entry = Mapping[str, Any]
GROUPS = {"theory": "With a guarantee", "baselines": "Baselines", "tuned": "Tuned"}
THROWN = Math("‡", r"$^\ddagger$")
_MARKS = {
    "at_edge": joined(AT_EDGE, " The best setting is at the edge of the widened grid."),
    "thrown": joined(
        THROWN, " One long step threw a run down a flat tail, so the count says little."
    ),
}


def title(entry: Entry) -> str:
    """Give a method's title, with what its step size needs in brackets."""
    name = entry["title"]
    return f"{name} [{', '.join(entry['needs'])}]" if entry["needs"] else name


def entries(summary: Summary, group: str) -> dict[str, Entry]:
    """Return a group's entries by the title of the method, whichever theorem it is from."""
    return {entry["title"]: entry for entry in summary[group].values()}


def methods(summaries: Iterable[Summary], group: str) -> list[str]:
    """List the titles of a group's methods in any of the comparisons, once each."""
    return list(dict.fromkeys(name for summary in summaries for name in entries(summary, group)))


def marked(cell: Cell, entry: Entry) -> Cell:
    """Add to a cell the footnote marks that its entry calls for."""
    return joined(cell, *[AT_EDGE] * entry["at_edge"], *[THROWN] * entry["thrown"])


def marks(summaries: Iterable[Summary]) -> list[Cell]:
    """Give the footnotes for the marks that occur in the comparisons."""
    every = [
        e for summary in summaries for group in GROUPS for e in entries(summary, group).values()
    ]
    return [note for key, note in _MARKS.items() if any(entry[key] for entry in every)]


def protocol(starts: int, trials: int) -> str:
    """Describe how the methods were compared, for a table's note."""
    return (
        f"Calls of the gradient and of f, from {starts} starts, until the accuracy is met and "
        f"stays met. A tuned method has one setting for them all, the best of {trials} trials, "
        "whose cost is left out. Each start has randomly rotated axes, which only Adam can see."
    )
