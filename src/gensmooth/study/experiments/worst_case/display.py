"""The figure and the table of the worst functions."""

from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator

from gensmooth.core.records import Record
from gensmooth.render.style import GREY, REFERENCE, finish, panels, series
from gensmooth.render.table import ETA, RHO, Cell, Math, Table, exact, joined, number, stacked

_SHAPE = {"f": ("$f(x)$", "The worst $f$ for {}"), "gradient": ("slope of $f$", "Its slope")}
_BARELY_MOVES = 0.01
"""The share of a run that closes less of its gap than this describes the start, not the method."""
_HOLLOW: dict[str, Any] = {"linestyle": "none", "markerfacecolor": "white"}
CLAIMS = ["gradient", "potential", "bound"]


def draw(record: Record) -> Figure:
    """Draw each theorem's share against T, and the worst functions for the first theorem."""
    theorems, shares = record.result["theorems"], record.tables["shares"]
    styles = {rho: series(k) for k, rho in enumerate(sorted(set(shares["rho"])))}
    figure, grid = panels(2, 3, height=1.5)
    for axes, (name, entry) in zip(grid[:-2], theorems.items(), strict=True):
        rows = shares[shares["theorem"] == name]
        for rho, part in rows.groupby("rho"):
            still = part["gap_closed"] < _BARELY_MOVES
            style: dict[str, Any] = styles[rho] | {"clip_on": False}
            axes.plot(part["T"], part["share"].mask(still), linewidth=0.9, **style)
            axes.plot(part["T"], part["share"].where(still), **_HOLLOW, **style)
        axes.axhline(0.5, zorder=1, **REFERENCE)
        axes.set(xscale="log")
        axes.xaxis.set_major_locator(LogLocator(numticks=6))
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2.5, 5]))
        axes.set(xlabel="steps $T$", ylabel="share of the bound")
        axes.set_title(f"Theorem {entry['theorem']}")
    first = next(iter(theorems))
    functions = record.tables["functions"].query("theorem == @first")
    for axes, (column, (label, title)) in zip(grid[-2:], _SHAPE.items(), strict=True):
        for rho, part in functions.groupby("rho"):
            axes.plot(part["x"], part[column], markevery=[-1], linewidth=0.9, **styles[rho])
        axes.set(xlabel="$x - x^*$", ylabel=label, title=title.format(theorems[first]["theorem"]))
    handles = [Line2D([], [], label=rf"$\rho$ = {rho:g}", **style) for rho, style in styles.items()]
    if (shares["gap_closed"] < _BARELY_MOVES).any():
        handles.append(Line2D([], [], label="barely moves", color=GREY, marker="o", **_HOLLOW))
    return finish(figure, handles=handles)


def worst_case_table(record: Record) -> Table:
    """Return each theorem's share and baseline, and the step size that breaks each claim."""
    result = record.result
    classical = {name: max(shares.values()) for name, shares in (result["classical"] or {}).items()}
    header: list[Cell] = [
        "Theorem",
        RHO,
        "Share",
        Math("at T", "at $T$"),
        stacked("Classical", "share"),
        stacked("Largest", joined("at any ", RHO)),
        "Control",
        stacked("Theorem's", ETA),
        *(stacked(claim.capitalize(), "breaks at") for claim in CLAIMS),
    ]
    rows: list[list[Cell]] = [
        [
            entry["theorem"],
            exact(entry["rho"]),
            number(entry["share"]),
            exact(entry["T"]),
            number(classical.get(name)),
            number(entry["largest_share"]),
            "caught" if entry["control"]["caught"] else "missed",
            number(entry["eta"]),
            *(number(entry["breaks_at"][claim]) for claim in CLAIMS),
        ]
        for name, entry in result["theorems"].items()
    ]
    return Table("lrrrrrlrrrr", header, rows, padding=3)
