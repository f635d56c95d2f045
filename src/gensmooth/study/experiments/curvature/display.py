"""The figure of curvature during training."""

from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from gensmooth.core.records import Record
from gensmooth.render.style import finish, panels, room, series

TITLES = {"mlp": "MLP", "rnn": "RNN", "least_squares": "A quadratic"}
_DOTS: dict[str, Any] = {"linestyle": "none", "markersize": 2.2, "markeredgewidth": 0}


def draw(record: Record) -> Figure:
    """Draw both estimates of the curvature against the gradient norm, for each model."""
    figure, row = panels(1, 3, height=1.55)
    paths = record.tables["paths"]
    shown = {"Hessian norm": (paths, "hessian")}
    for arm in sorted(set(paths["batch"]), reverse=True):
        steps = "full batch" if arm == "all" else f"batches of {arm}"
        shown[f"secant, {steps}"] = paths[paths["batch"] == arm], "secant"
    for axes, (model, title) in zip(row, TITLES.items(), strict=True):
        for k, (part, estimate) in enumerate(shown.values()):
            points = part[part["model"] == model]
            style: dict[str, Any] = series(k) | _DOTS | {"zorder": 2 - k / 10}
            axes.plot(points["gradient"], points[estimate], alpha=0.75, **style)
        axes.set(xscale="log", yscale="log", xlabel="gradient norm", title=title)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if room() >= 1 else (2,)))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(StrMethodFormatter("{x:g}"))
            axis.set_minor_formatter(NullFormatter())
    row[0].set_ylabel("curvature")
    handles = [
        Line2D([], [], label=name, linestyle="", **series(k)) for k, name in enumerate(shown)
    ]
    return finish(figure, handles=handles)
