"""One problem of a comparison: a row for each method, with its median and its range."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator

from gensmooth.render.comparison import GROUPS, Entry, Summary, entries
from gensmooth.render.style import GREY, colour, room

_COLOURS = dict(zip(GROUPS, [colour(0), "black", colour(1)], strict=True))
_BETWEEN_GROUPS = 0.6
_MARKERS: dict[str, dict[str, Any]] = {
    "median and range": {"marker": "o"},
    "thrown down a tail": {"marker": "o", "markerfacecolor": "white"},
    "unfinished": {"marker": ">", "markerfacecolor": "white"},
    "diverges or leaves the domain": {"marker": "x"},
}


def _places(summary: Summary) -> dict[tuple[str, str], float]:
    """Give the height of each method's row, by its group and its title."""
    rows = [(group, name) for group in GROUPS for name in entries(summary, group)]
    return {row: k + _BETWEEN_GROUPS * list(GROUPS).index(row[0]) for k, row in enumerate(rows)}


def comparison_panel(axes: Axes, summary: Summary) -> None:
    """Draw a row for each method, with the median and the range of its calls."""
    places = _places(summary)
    for group, ink in _COLOURS.items():
        for name, entry in entries(summary, group).items():
            _draw(axes, entry, places[group, name], ink)
    axes.set(xscale="log", ylim=(max(places.values()) + 0.7, -0.7))
    low, high = axes.get_xlim()
    axes.set_xlim(low / 1.5, max(high * 2, low * 100))
    axes.xaxis.set_major_locator(LogLocator(numticks=round(10 * room())))
    axes.set_yticks(list(places.values()), [name for _, name in places])
    for label, (group, _) in zip(axes.get_yticklabels(), places, strict=True):
        label.set_color(_COLOURS[group])
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="y", color="0.92", linewidth=0.5)


def _draw(axes: Axes, entry: Entry, place: float, ink: str) -> None:
    if entry["outcome"] == "arrives":
        ends = [entry["fewest"], entry["most"]]
        axes.plot(ends, [place, place], color=ink, marker="|", linewidth=0.8, markeredgewidth=0.5)
        kind = "thrown down a tail" if entry["thrown"] else "median and range"
        axes.plot(entry["calls"], place, color=ink, **_MARKERS[kind])
    elif entry["outcome"] == "unfinished":
        axes.plot(entry["budget"], place, color=ink, **_MARKERS["unfinished"])
    else:
        at_the_side = axes.get_yaxis_transform()
        axes.plot(0.96, place, color=ink, marker="x", transform=at_the_side)


def comparison_key() -> list[Line2D]:
    """Make the legend's handles for the groups and the markers."""
    groups = [
        Line2D([], [], color=_COLOURS[key], label=name.lower()) for key, name in GROUPS.items()
    ]
    kinds = [
        Line2D([], [], color=GREY, linestyle="", label=label, **style)
        for label, style in _MARKERS.items()
    ]
    return [*groups, *kinds]
