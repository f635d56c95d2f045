from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gensmooth.core.records import Record
from gensmooth.render.style import BOUND, GREY, OUTSIDE, ROLES, finish, panels, series
from gensmooth.study.figures.complexity import (
    complexity_panel,
    reference_slope,
    rows_of,
    steps_curve,
)


def headline(axes: Axes, record: Record) -> None:
    complexity_panel(axes, record, shift=0.25)


def draw(record: Record) -> Figure:
    figure, row = panels(1, len(record.result["instances"]))
    for axes, name in zip(row, record.result["instances"], strict=True):
        nag = rows_of(record.tables["complexity"], name)
        steps_curve(axes, nag, label="NAG, Theorem 4.4", **series(0))
        gd = rows_of(record.tables["gd_complexity"], name)
        steps_curve(axes, gd, label="GD, Theorem 4.2", **series(1))
        steps_curve(
            axes, rows_of(record.tables["promised"], name), **BOUND | {"color": series(0)["color"]}
        )
        # Older records have no such run.
        if len(relaxed := rows_of(record.tables.get("relaxed_complexity", nag[:0]), name)):
            steps_curve(axes, relaxed, label="NAG at $1/(2L)$", **series(2) | OUTSIDE)
        reference_slope(axes, 1 / nag["eps"], nag["steps"], 0.5, shift=0.45)
        if eps := record.result["overtakes_gd_at"][name]:
            axes.axvline(1 / eps, color=GREY, linewidth=0.4, ymax=0.5)
            axes.annotate(
                " Theorem 4.4 leads",
                (1 / eps, 0.05),
                xycoords=axes.get_xaxis_transform(),
                fontsize=7.5,
            )
        axes.set_title(name)
    row[0].legend(loc="upper left")
    return finish(figure, *ROLES)
