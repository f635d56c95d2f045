"""The figure of Theorem 4.3."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gensmooth.core.records import Record
from gensmooth.render.labels import readable
from gensmooth.render.style import BOUND, bound, finish, panels, series
from gensmooth.study.figures import reference_slope, rows_of


def headline(axes: Axes, record: Record) -> None:
    """Draw the panel that the overview shares: the steps per ln(1/ε) against 1/(ημ)."""
    lines, [family] = record.tables["slopes"], record.result["rate"]["by_instance"]
    axes.plot(lines["condition"], lines["slope"], label=readable(family), **series(0))
    axes.plot(lines["condition"], -1 / np.log1p(-1 / lines["condition"]), **BOUND)
    reference_slope(axes, lines["condition"], lines["slope"], 1, shift=0.35)
    axes.set(xscale="log", yscale="log", xlabel=r"$1/(\eta\mu)$")
    axes.set_ylabel(r"steps per $\ln(1/\varepsilon)$")
    axes.legend(loc="upper left")


def draw(record: Record) -> Figure:
    """Draw the steps against ln(1/ε) for every other μ, and the slopes of those lines."""
    figure, (linear, slopes) = panels(1, 2)
    lines = record.tables["slopes"].iloc[::-1].iloc[::2]
    handles = []
    for k, line in enumerate(lines.itertuples()):
        measured, promised = (
            rows_of(record.tables[table], line.instance) for table in ("complexity", "promised")
        )
        handles += linear.plot(
            -np.log(measured["eps"]), measured["steps"] / line.condition,
            label=rf"$\mu = {line.mu:g}$", markevery=2, **series(k + 1),
        )  # fmt: skip
        linear.plot(-np.log(promised["eps"]), promised["steps"] / line.condition, **bound(k + 1))
    linear.set(xlabel=r"$\ln(1/\varepsilon)$", ylabel=r"steps $\times\ \eta\mu$", ylim=(0, None))
    linear.set_title(r"Steps to a gap of $\varepsilon$")
    headline(slopes, record)
    slopes.set_title("The slope of those lines")
    return finish(figure, "theorem's bound", "reference slope", handles=handles)
