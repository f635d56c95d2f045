"""The figure of a probe: curvature and secant against the gradient norm, coloured by time."""

import re
from typing import Literal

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
    """Draw the Hessian's norm with its envelope and slope, and beside it the secant."""
    figure, (hessian, secant) = style.panels(1, 2, height=2.4)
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
            axes.set(xticks=[], yticks=[])
        else:
            _logarithmic(axes, "x", points_drawn["grad_norm"])
            _logarithmic(axes, "y", shown[name])
    hessian.set_title("The Hessian's spectral norm")
    secant.set_title("The secant from the point before")
    hessian.set_ylabel(r"$\Vert\nabla^2 f\Vert$")
    secant.set_ylabel(r"$\Vert\Delta\nabla f\Vert / \Vert\Delta x\Vert$")
    handles, drawn = [], points_drawn["curvature"].between(*_DRAWABLE).sum()
    if drawn < len(points):
        left_out = f"{len(points) - drawn:,} of {len(points):,}"
        style.heading(figure, [f"Not drawn, as NaN, 0 or beyond 1e±100: {left_out} points."])
    if drawn:
        handles = _draw_fits(hessian, points, points_drawn["grad_norm"])
    style.finish(figure, handles=handles)  # Before the colour bar, which gets no letter.
    figure.colorbar(
        colours, ax=secant, label="step", ticks=MaxNLocator(6, steps=[1, 2, 5], integer=True)
    )
    return figure


def _draw_fits(hessian: Axes, points: pd.DataFrame, u: pd.Series) -> list[Line2D]:
    """Draw the envelope and the slope, and return their lines."""
    ell, grid = trend.envelope(points), np.geomspace(u.min(), u.max(), 200)
    height = np.clip(ell(grid), *_DRAWABLE)
    formula = re.sub(r"\^(.+)", r"^{\1}", written(ell))
    formula = re.sub(r"e\+?(-?)0*(\d+)", r"\\times 10^{\1\2}", formula)
    lines = hessian.plot(grid, height, label=f"envelope ${formula}$", **style.BOUND)
    if slope := trend.log_slope(points):
        centre = np.log(trend.positive(points)[["grad_norm", "curvature"]]).mean()
        logs = centre["curvature"] + slope.value * (np.log(grid) - centre["grad_norm"])
        line = np.exp(np.clip(logs, *np.log(_DRAWABLE)))
        lines += hessian.plot(grid, line, label=f"slope {interval(slope)}", **style.REFERENCE)
    return lines


def _logarithmic(axes: Axes, which: Literal["x", "y"], values: pd.Series) -> None:
    """Make an axis logarithmic, around these values. It is never so short that rounding shows."""
    margin = max(1.15, (values.max() / values.min()) ** 0.1)
    low, high = values.min() / margin, values.max() * margin
    axes.set(**{f"{which}scale": "log", f"{which}lim": (low, high)})
    axis = axes.xaxis if which == "x" else axes.yaxis
    axis.set_minor_formatter(NullFormatter())
    if high / low < 300:
        evenly = high / low < 8
        axis.set_major_locator(
            MaxNLocator(6, steps=[1, 2, 5]) if evenly else LogLocator(subs=(1, 3))
        )
        in_powers = LogFormatterSciNotation(minor_thresholds=(np.inf, np.inf))
        is_short = low > 1e-3 and high < 1e4
        axis.set_major_formatter(StrMethodFormatter("{x:g}") if is_short else in_powers)
