import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gensmooth.core.records import Record
from gensmooth.render.style import BOUND, finish, panels, series, shades
from gensmooth.study.figures.complexity import reference_slope, rows_of


def headline(axes: Axes, record: Record) -> None:
    lines, [family] = record.tables["slopes"], record.result["rate"]["by_instance"]
    axes.plot(lines["condition"], lines["slope"], label=family, **series(0))
    axes.plot(lines["condition"], -1 / np.log1p(-1 / lines["condition"]), **BOUND)
    reference_slope(axes, lines["condition"], lines["slope"], 1, shift=0.35)
    axes.set(xscale="log", yscale="log", xlabel=r"$1/(\eta\mu)$")
    axes.set_ylabel(r"steps per unit of $\ln(1/\varepsilon)$")
    axes.legend(loc="upper left")


def draw(record: Record) -> Figure:
    figure, (linear, slopes) = panels(1, 2)
    lines = record.tables["slopes"].iloc[::-1].iloc[::2]
    colours = shades(len(lines))
    for k, line in enumerate(lines.itertuples()):
        measured = {"color": colours[k], "marker": series(k % 8)["marker"], "markevery": 2}
        styles = {"complexity": measured | {"label": rf"$\mu = {line.mu:g}$"}}
        for table, style in (styles | {"promised": BOUND | {"linewidth": 0.6}}).items():
            rows = rows_of(record.tables[table], line.instance)
            linear.plot(-np.log(rows["eps"]), rows["steps"] / line.condition, **style)
    linear.set(xlabel=r"$\ln(1/\varepsilon)$", ylabel=r"steps $\times\ \eta\mu$", ylim=(0, None))
    linear.set_title(r"Steps to a gap of $\varepsilon$")
    linear.set_ylim(top=1.15 * linear.get_ylim()[1])
    linear.legend(loc="upper left", ncols=2, columnspacing=0.8)
    headline(slopes, record)
    slopes.set_title("The slope of those lines")
    return finish(figure, "measured", "theorem's bound", "reference slope")
