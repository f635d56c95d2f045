"""Fitting a drawn figure to its width and font, so that no text hides data or other text."""

import re

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.text import Text

from gensmooth.core.arrays import Array

_CLEARANCE = 3.5 / 72  # inches: a marker's radius, and a gap
# Past this, the ticks of a logarithmic axis overflow.
_HIGHEST = 1e250


def lay_out(figure: Figure) -> None:
    """Place the panels, titles and legends. It is slow, so it is done once for all formats."""
    if figure.axes:
        ConstrainedLayoutEngine().execute(figure)
    if sum(map(_wrap_long_text, figure.axes)):
        ConstrainedLayoutEngine().execute(figure)
    for axes in figure.axes:
        _clear_the_legend(axes)
    figure.set_layout_engine(None)


def _wrap_long_text(axes: Axes) -> int:
    """Break each title or label that reaches the next panel in two, and return how many did."""
    box, figure = axes.bbox, axes.figure
    beside = [other.bbox.x0 for other in figure.axes if other.bbox.x0 > box.x1]
    right = min(beside, default=figure.bbox.x1)
    texts = [text for text in axes.get_children() if isinstance(text, Text)]
    titles = [text for text in texts if text.get_text() == axes.get_title("left") != ""]
    long = [text for text in [*titles, axes.xaxis.label] if text.get_window_extent().x1 > right]
    for text in long:
        text.set_text(_in_two_lines(text.get_text()))
    return len(long)


def _in_two_lines(text: str) -> str:
    spaces = [m.start() for m in re.finditer(" ", text) if text.count("$", 0, m.start()) % 2 == 0]
    if not spaces:
        return text
    middle = min(spaces, key=lambda k: abs(2 * k - len(text)))
    return f"{text[:middle]}\n{text[middle + 1 :]}"


def _clear_the_legend(axes: Axes) -> None:
    """Raise a panel's upper limit until the lines pass under its legend, which is at the top."""
    if (legend := axes.get_legend()) is None:
        return
    box, panel = legend.get_window_extent(), axes.bbox
    clearance = _CLEARANCE * axes.figure.dpi
    x, y = np.vstack([np.empty((0, 2)), *map(_pixels, axes.lines)]).T
    heights = y[(box.x0 - clearance < x) & (x < box.x1 + clearance) & (y <= panel.y1)] - panel.y0
    free = box.y0 - clearance - panel.y0
    if 0 < free < (needed := heights.max(initial=0)):
        top = panel.y0 + panel.height * needed / free
        with np.errstate(over="ignore"):
            axes.set_ylim(top=min(axes.transData.inverted().transform((0, top))[1], _HIGHEST))


def _pixels(line: Line2D) -> Array:
    """Return points all along a line, in pixels."""
    ends = line.get_transform().transform(np.reshape(line.get_xydata(), (-1, 2)))
    ends = ends[np.isfinite(ends).all(axis=1)]
    return np.vstack([ends, np.linspace(ends[:-1], ends[1:], 32).reshape(-1, 2)])
