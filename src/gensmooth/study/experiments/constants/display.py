"""The figure and the table of the price of each guarantee."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from gensmooth.core.records import Record
from gensmooth.render.labels import readable
from gensmooth.render.style import colour, finish, panels, room, small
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

CAUSES = {
    "gradient": ("gradient bound $G$", colour(0)),
    "curvature": ("curvature bound $L$", colour(1)),
    "step": (r"step size $\eta$", colour(2)),
    "rest": ("the rest", "0.8"),
}
_BETWEEN_THEOREMS = 0.5


def draw(record: Record) -> Figure:
    """Draw each price as a bar, split into its four factors."""
    figure, [axes] = panels(1, 1, height=2.48)
    prices = record.tables["prices"]
    group = prices.groupby("theorem", sort=False).ngroup()
    places, left = prices.index + _BETWEEN_THEOREMS * group, np.zeros(len(prices))
    for cause, (_, ink) in CAUSES.items():
        decades = np.log10(prices[cause]).fillna(0)
        axes.barh(places, decades, 0.78, left, color=ink, linewidth=0.3)
        left = left + decades
    axes.set_yticks(places, map(readable, prices["instance"]))
    axes.tick_params(axis="y", length=0)
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    axes.xaxis.set_major_formatter(lambda decade, _: f"$10^{{{decade:g}}}$")
    axes.set(xlabel="steps promised / steps needed", ylim=(places.max() + 0.7, -0.7))
    word = "Theorem " if room() > 0.6 else ""
    for theorem, rows in places.groupby(prices["theorem"]):
        beside = axes.get_yaxis_transform()
        axes.text(1, rows.mean(), f" {word}{theorem}", va="center", size=small(), transform=beside)
        if rows.min() > 0:
            axes.axhline(rows.min() - (1 + _BETWEEN_THEOREMS) / 2, color="0.7", linewidth=0.4)
    return finish(figure, handles=[Patch(label=name, color=ink) for name, ink in CAUSES.values()])


def constants_table(record: Record) -> Table:
    """Return the steps promised, observed and needed, and the four factors of each price."""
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
        for row in record.tables["prices"].itertuples()
    ]
    return Table("ll" + "r" * 8, header, rows, padding=3.5)
