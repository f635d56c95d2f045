"""The figure of Theorem 4.4."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gensmooth.core.records import Record
from gensmooth.render.labels import readable
from gensmooth.render.style import OUTSIDE, bound, finish, panels, series
from gensmooth.study.figures import complexity_panel, reference_slope, rows_of, steps_curve


def headline(axes: Axes, record: Record) -> None:
    """Draw the panel that the overview shares: NAG's steps to a gap of ε."""
    complexity_panel(axes, record, shift=0.35)
    axes.margins(y=0.12)


def draw(record: Record) -> Figure:
    """Draw the steps of NAG and of GD against 1/ε, with a panel for each ladder."""
    figure, row = panels(1, len(record.result["instances"]))
    for axes, name in zip(row, record.result["instances"], strict=True):
        nag = rows_of(record.tables["complexity"], name)
        steps_curve(axes, nag, label="NAG, Theorem 4.4", **series(0))
        gd = rows_of(record.tables["gd_complexity"], name)
        steps_curve(axes, gd, label="GD, Theorem 4.2", **series(1))
        steps_curve(axes, rows_of(record.tables["promised"], name), **bound(0))
        if len(relaxed := rows_of(record.tables["relaxed_complexity"], name)):
            steps_curve(axes, relaxed, label="NAG at $1/(2L)$", **series(2) | OUTSIDE)
        reference_slope(axes, 1 / nag["eps"], nag["steps"], 0.5, shift=0.4)
        axes.set_title(f"On the {readable(name)}")
    lines = {line.get_label(): line for axes in row for line in axes.get_legend_handles_labels()[0]}
    return finish(figure, "theorem's bound", "reference slope", handles=list(lines.values()))
