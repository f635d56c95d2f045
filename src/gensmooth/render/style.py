"""The one style of every figure, and the fitting of a figure to its width and font.

A line's role is in its dashes, so it survives greyscale. No text may hide data or other text.
"""

import math
import re
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.rcsetup import cycler
from matplotlib.text import Text

from gensmooth.core.arrays import Array
from gensmooth.core.files import replacing
from gensmooth.render.look import Look

MARKERS = "os^DvPX*"
GREY = "0.4"
_INK = "0.15"
_DEFAULT = Look()
_look = ContextVar("look", default=_DEFAULT)
_SMALL = 7.5 / 8.5  # The size of ticks and legends, over that of titles.
_NARROWEST = 0.75  # The share of its usual room that a panel can do with.
_LETTERS_PER_LINE = 100
_LONGEST_NAME = 26
_DPI = 220

BOUND: dict[str, Any] = {"linestyle": (0, (4, 2)), "linewidth": 1.0, "color": "black"}
REFERENCE: dict[str, Any] = {"linestyle": (0, (1, 1.3)), "linewidth": 1.2, "color": GREY}
OUTSIDE: dict[str, Any] = {"linestyle": (0, (5, 1.2, 1, 1.2)), "markerfacecolor": "white"}
ROLES = {
    "measured": {"color": GREY, "marker": "o"},
    "theorem's bound": BOUND,
    "reference slope": REFERENCE,
    "outside the theorem": OUTSIDE | {"color": GREY, "marker": "o"},
}


def _parameters() -> dict[Any, Any]:
    look = _look.get()
    return {
        **dict.fromkeys(["font.size", "axes.labelsize", "axes.titlesize"], look.font_size),
        **dict.fromkeys(["xtick.labelsize", "ytick.labelsize", "legend.fontsize"], small()),
        "axes.prop_cycle": cycler(color=look.palette),
        **dict.fromkeys(["text.color", "xtick.color", "ytick.color"], _INK),
        **dict.fromkeys(["axes.edgecolor", "axes.labelcolor"], _INK),
        **dict.fromkeys(["axes.linewidth", "xtick.major.width", "ytick.major.width"], 0.6),
        **dict.fromkeys(["xtick.major.size", "ytick.major.size"], 2.5),
        **dict.fromkeys(["xtick.minor.size", "ytick.minor.size"], 0),
        **dict.fromkeys(["xtick.major.pad", "ytick.major.pad", "axes.labelpad"], 2),
        **dict.fromkeys(["axes.spines.top", "axes.spines.right", "legend.frameon"], False),
        "axes.axisbelow": True,
        "axes.titlelocation": "left",
        "axes.titlepad": 4,
        "font.family": "STIXGeneral",
        "legend.borderaxespad": 0.2,
        "legend.borderpad": 0.1,
        "legend.columnspacing": 1.3,
        "legend.handlelength": 1.9,
        "legend.handletextpad": 0.4,
        "legend.labelspacing": 0.2,
        "lines.linewidth": 1.2,
        "lines.markersize": 3,
        "lines.markeredgewidth": 0.7,
        "lines.solid_capstyle": "round",
        "mathtext.fontset": "stix",
        "patch.edgecolor": "white",
        "patch.force_edgecolor": True,
        "patch.linewidth": 0.8,
        "pdf.fonttype": 42,
    }


@contextmanager
def using(look: Look | None = None) -> Iterator[None]:
    """Draw and save figures in our style, and leave the caller's settings as they were.

    Without `look`, that of the enclosing `using` stays, or else the default is taken.
    """
    token = _look.set(look or _look.get())
    try:
        with matplotlib.style.context(["default", _parameters()]), warnings.catch_warnings():
            # A name may be in a script that the font lacks. It then shows as boxes.
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
            yield
    finally:
        _look.reset(token)


def room() -> float:
    """Return how much text fits across the figure, as a fraction of what fits by default."""
    return _look.get().width / _DEFAULT.width * _DEFAULT.font_size / _look.get().font_size


def small() -> float:
    """Return the font size of ticks, legends and notes."""
    return round(_SMALL * _look.get().font_size, 2)


def colour(index: int) -> str:
    """Return a colour of the palette, which starts again at its end."""
    return f"C{index}"


def series(index: int) -> dict[str, Any]:
    """Return a line's colour and marker, so that neither has to carry the difference alone."""
    return {"color": colour(index), "marker": MARKERS[index % len(MARKERS)]}


def bound(index: int) -> dict[str, Any]:
    """Return the style of the bound that belongs to a series."""
    return BOUND | {"color": colour(index)}


def panels(rows: int, columns: int, height: float = 1.8) -> tuple[Figure, list[Axes]]:
    """Make a figure with a grid of panels, and return both.

    The grid, and the `height` of a row, are for the default look. Less room takes more rows.
    """
    count, most = rows * columns, min(columns, columns * room() / _NARROWEST)
    columns = max(k for k in range(1, count + 1) if k == 1 or (count % k == 0 and k <= most))
    rows = count // columns
    height *= _look.get().font_size / _DEFAULT.font_size * max(1, room()) ** 0.5
    size = _look.get().width, rows * height
    figure = Figure(figsize=size, dpi=_DPI, layout="constrained")
    FigureCanvasAgg(figure)
    return figure, list(figure.subplots(rows, columns, squeeze=False).flat)


def two_abreast(count: int, height: float) -> tuple[Figure, list[Axes]]:
    """Make `count` panels in rows of two. An odd one at the end takes its whole row."""
    if not count:
        figure, [spare] = panels(1, 1, height=0.1)
        spare.remove()
        return figure, []
    figure, places = panels(math.ceil(count / 2), min(count, 2), height)
    if len(places) > count:
        grid = places[0].get_gridspec()
        assert grid is not None
        if grid.ncols == 1:
            return panels(count, 1, height)
        places.pop().remove()
        places[-1].set_subplotspec(grid[-1, :])
    return figure, places


def finish(figure: Figure, *roles: str, handles: Sequence[Artist] = ()) -> Figure:
    """Letter the panels, and explain `handles` and the line styles once beneath them."""
    if len(figure.axes) > 1:
        for letter, axes in zip(ascii_lowercase, figure.axes, strict=False):
            axes.set_title(f"({letter}) {axes.get_title('left')}")
    if handles := [*handles, *(Line2D([], [], label=role, **ROLES[role]) for role in roles)]:
        _key(figure, handles)
    return figure


def _key(figure: Figure, handles: Sequence[Artist]) -> None:
    """Put a legend under the panels, in the fewest rows that fit. The figure grows for it."""
    for rows in range(1, len(handles) + 1):
        columns = math.ceil(len(handles) / rows)
        legend = figure.legend(
            handles=handles, loc="outside lower center", ncols=columns, handlelength=2.6
        )
        box = legend.get_window_extent()
        if box.width < 0.98 * figure.bbox.width or columns == 1:
            break
        legend.remove()
    figure.set_figheight(round(figure.get_figheight() + box.height / _DPI + 0.08, 2))


def heading(figure: Figure, paragraphs: Sequence[str]) -> None:
    """Put plain text above the panels. The figure grows to make room for it."""
    letters = int(_LETTERS_PER_LINE * room())
    lines = [line for text in paragraphs for line in textwrap.wrap(text, letters)]
    figure.set_figheight(figure.get_figheight() + len(lines) * 1.25 * small() / 72)
    figure.suptitle("\n".join(lines), x=0.01, ha="left", fontsize=small(), parse_math=False)


def note(axes: Axes, text: str, x: float, y: float, **style: Any) -> None:
    """Put text at a place given in fractions of the panel."""
    axes.text(x, y, text, transform=axes.transAxes, fontsize=small(), **style).set_in_layout(False)


def label_at(
    axes: Axes, text: str, point: Sequence[float], offset: tuple[float, float], **style: Any
) -> None:
    """Put text beside a point of the data, `offset` points from it."""
    x, y = point
    axes.annotate(text, (x, y), offset, textcoords="offset points", fontsize=small(), **style)


def plain_legend(axes: Axes, lines: Sequence[Line2D], names: Sequence[str], **style: Any) -> None:
    """Add a legend of names that a user chose, which are not read as mathematics."""
    legend = axes.legend(lines, [" "] * len(lines), **style)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=shortened(name), parse_math=False)


def shortened(name: str) -> str:
    """Cut a name that is too long for a legend."""
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"


def drawable(run: pd.DataFrame) -> pd.DataFrame:
    """Keep the `measured` and the `bound` of a run only where logarithmic axes can show them."""
    run = run[(run["t"] > 0) & ~(run["measured"] <= 0)]
    values = run[["measured", "bound"]].astype(float)
    # A bound far above the whole run would flatten it.
    values["bound"] = values["bound"].mask(values["bound"] > 1e9 * values["measured"].max())
    # So would the long tail of a run that has converged, unless it is near its bound.
    measured = values["measured"]
    is_tail = (measured < 1e-15 * measured.cummax()) & ~(measured > 1e-3 * values["bound"])
    values["measured"] = measured.mask(is_tail)
    return run.assign(**values.where((values > 1e-100) & (values < 1e100)))


def mark_failure(axes: Axes, found: Mapping[str, Any], ink: str) -> None:
    """Draw a ring where a run first breaks its bound, if it does."""
    if (failure := found.get("failure")) and 1e-100 < (failure["measured"] or 0) < 1e100:
        ring: dict[str, Any] = {"markersize": 6, "markerfacecolor": "none", "markeredgewidth": 1}
        axes.plot(found["first_failure"], failure["measured"], "o", color=ink, **ring)


def slant_labels(axes: Axes) -> None:
    """Slant the labels of the x axis, or turn them upright where slanted ones would touch."""
    angle, height = (35, "top") if room() >= 1 else (90, "center")
    for label in axes.get_xticklabels():
        label.set(rotation=angle, ha="right", va=height, rotation_mode="anchor")


def save(figure: Figure, stem: Path) -> None:
    """Write the figure as PDF and PNG, with no date or version in either."""
    lay_out(figure)
    blank = {"pdf": ["CreationDate", "Creator", "Producer"], "png": ["Software"]}
    for kind, keys in blank.items():
        with replacing(stem.with_name(f"{stem.name}.{kind}")) as stream:
            figure.savefig(stream, format=kind, dpi=_DPI, metadata=dict.fromkeys(keys))


def explain_empty_panels(figure: Figure, reasons: Iterable[str]) -> Figure:
    """Say in each empty panel that there is nothing to draw, and give the reasons above."""
    empty = [axes for axes in figure.axes if not _has_data(axes)]
    for axes in empty:
        title = axes.get_title("left")
        axes.clear()
        axes.set(xticks=[], yticks=[])
        axes.set_title(title)
        note(axes, "nothing to draw", 0.5, 0.5, ha="center", color=GREY)
    if empty:
        why = "; ".join(filter(None, reasons)) or "these settings leave no point to plot"
        heading(figure, [textwrap.shorten(f"A panel is empty. The record says: {why}.", 600)])
    return figure


def _has_data(axes: Axes) -> bool:
    """Tell whether a panel shows any data. A line across all of it, such as a limit, is none."""
    points = [line.get_xydata() for line in axes.lines if line.get_transform() is axes.transData]
    xy = np.vstack([np.empty((0, 2)), *points])
    lowest = [0 if scale == "log" else -np.inf for scale in (axes.get_xscale(), axes.get_yscale())]
    on_axes = (np.isfinite(xy) & (xy > lowest)).all(axis=1).any()
    other = axes.patches or any(len(collection.get_paths()) for collection in axes.collections)
    return bool(on_axes or other)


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
