"""The figure of a probe: curvature and secant against the gradient norm, coloured by time."""

import re

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import (
    LogFormatterSciNotation,
    LogLocator,
    MaxNLocator,
    NullFormatter,
    StrMethodFormatter,
)

from gensmooth.probing import trend
from gensmooth.probing.text import interval, written
from gensmooth.render import style

_DRAWABLE = 1e-100, 1e100


def draw(points: pd.DataFrame) -> Figure:
    """Draw each measure in a panel of its own, under the envelope of the Hessian's norm."""
    figure, (hessian, secant) = style.panels(1, 2, height=2.4)
    secant.sharex(hessian)
    secant.sharey(hessian)
    steps = points.index if len(points) else pd.Index([0])
    colours = ScalarMappable(Normalize(steps.min(), max(steps.max(), steps.min() + 1)), "viridis")
    points_drawn = points[points["grad_norm"].between(*_DRAWABLE)]
    for axes, name in (hessian, "curvature"), (secant, "secant"):
        shown = points_drawn[points_drawn[name].between(*_DRAWABLE)]
        ink = colours.to_rgba(shown.index.to_numpy())
        axes.scatter(shown["grad_norm"], shown[name], s=11, color=ink, linewidths=0.2)
        axes.set_xlabel(r"gradient norm $u = \Vert\nabla f\Vert$")
        if shown.empty:
            style.note(axes, "nothing to draw", 0.5, 0.5, ha="center", color=style.GREY)
    hessian.set_title("The Hessian's spectral norm")
    secant.set_title("The secant from the point before")
    hessian.set_ylabel("curvature")
    handles, drawn = [], points_drawn["curvature"].between(*_DRAWABLE).sum()
    if drawn < len(points):
        left_out = f"{len(points) - drawn:,} of {len(points):,}"
        style.heading(figure, [f"Not drawn, as NaN, 0 or beyond 1e±100: {left_out} points."])
    if drawn:
        handles = _draw_fits(hessian, secant, points, points_drawn["grad_norm"])
        _logarithmic(hessian)
    style.finish(figure, handles=handles)  # Before the colour bar, which gets no letter.
    figure.colorbar(colours, ax=secant, label="step", ticks=MaxNLocator(5, integer=True))
    return figure


def _draw_fits(hessian: Axes, secant: Axes, points: pd.DataFrame, u: pd.Series) -> list[Line2D]:
    """Draw the envelope in both panels and the slope in the first, and return their lines."""
    ell, grid = trend.envelope(points), np.geomspace(u.min(), u.max(), 200)
    height = np.clip(ell(grid), *_DRAWABLE)
    formula = re.sub(r"\^(.+)", r"^{\1}", written(ell))
    formula = re.sub(r"e\+?(-?)0*(\d+)", r"\\times 10^{\1\2}", formula)
    secant.plot(grid, height, **style.BOUND)
    lines = hessian.plot(grid, height, label=f"envelope of (a): ${formula}$", **style.BOUND)
    if slope := trend.log_slope(points):
        centre = np.log(trend.positive(points)[["grad_norm", "curvature"]]).mean()
        logs = centre["curvature"] + slope.value * (np.log(grid) - centre["grad_norm"])
        line = np.exp(np.clip(logs, *np.log(_DRAWABLE)))
        lines += hessian.plot(grid, line, label=f"slope {interval(slope)}", **style.REFERENCE)
    return lines


def _logarithmic(axes: Axes) -> None:
    """Make both axes logarithmic. Each spans a factor of four or more, so rounding looks flat."""
    axes.set(xscale="log", yscale="log")
    axes.autoscale()
    for axis, name in (axes.xaxis, "xlim"), (axes.yaxis, "ylim"):
        low, high = axis.get_view_interval()
        widening = max(1.0, (4 * low / high) ** 0.5)
        axes.set(**{name: (low / widening, high * widening)})
        if high / low < 300:
            axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 20 else (1, 3)))
            in_powers = LogFormatterSciNotation(minor_thresholds=(np.inf, np.inf))
            is_short = low > 1e-3 and high < 1e4
            axis.set_major_formatter(StrMethodFormatter("{x:g}") if is_short else in_powers)
        axis.set_minor_formatter(NullFormatter())
