from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from gensmooth.core.records import Record
from gensmooth.render.style import finish, panels, series

TITLES = {"mlp": "MLP", "rnn": "RNN", "least_squares": "Least squares (control)"}
ESTIMATES = {"hessian": "Hessian norm", "secant": "secant estimate"}


def draw(record: Record) -> Figure:
    figure, row = panels(1, 3, height=1.7)
    paths = record.tables["paths"]
    for axes, (model, title) in zip(row, TITLES.items(), strict=True):
        points = paths[paths["model"] == model]
        for k, (estimate, label) in enumerate(ESTIMATES.items()):
            dots: dict[str, Any] = series(k) | {
                "linestyle": "none",
                "markersize": 2.2,
                "markeredgewidth": 0,
            }
            axes.plot(points["gradient"], points[estimate], label=label, alpha=0.75, **dots)
        axes.set(xscale="log", yscale="log", xlabel="gradient norm")
        axes.set_title(title)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(LogLocator(subs=(1, 3)))
            axis.set_major_formatter(StrMethodFormatter("{x:g}"))
            axis.set_minor_formatter(NullFormatter())
    row[0].set_ylabel("local smoothness")
    figure.legend(handles=row[0].lines, loc="outside lower center", ncols=2, markerscale=2)
    return finish(figure)
