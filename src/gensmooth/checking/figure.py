import warnings
from itertools import cycle
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gensmooth.checking.caveats import bounds_on_the_gap, caveats
from gensmooth.core.records import Record
from gensmooth.render.style import (
    BOUND,
    COLOURS,
    drawable,
    finish,
    heading,
    mark_failure,
    note,
    panels,
    plain_legend,
)

# A name may be in a script that the font lacks. It then shows as boxes.
warnings.filterwarnings("ignore", "Glyph .* missing from font")


def draw(record: Record) -> Figure:
    figure, (envelope, gap, gradient) = panels(1, 3, height=2.0)
    _curvature(envelope, record)
    on_gap = bounds_on_the_gap(record.labels)
    _runs(gap, record, on_gap, "$f(x_t) - f^*$")
    gap.set_title("Bounds on the gap")
    on_gradient = [name for name in record.labels if name not in on_gap]
    _runs(gradient, record, on_gradient, r"mean or least $\Vert\nabla f\Vert^2$")
    gradient.set_title("Bounds on the gradient")
    name = " ".join(record.result["settings"].get("name", "f").split())
    heading(figure, [*([name] if name != "f" else []), *caveats(record.result)])
    return finish(figure, "measured", "theorem's bound")


def _curvature(axes: Axes, record: Record) -> None:
    # Whether two points all but coincide depends on rounding, and a dot drawn twice is darker.
    table = record.tables["curvature"].drop_duplicates().sort_values(["gradient", "curvature"])
    table = table[
        (table["gradient"] > 1e-8 * table["gradient"].median()) & (table["gradient"] > 1e-100)
    ]
    table = table[(table["curvature"] < 1e150) & (table["gradient"] < 1e150)]
    axes.plot(
        table["gradient"],
        table["curvature"],
        ".",
        markersize=1.5,
        color=COLOURS[4],
        rasterized=True,
    )
    axes.plot(table["gradient"], table["envelope"].where(table["envelope"] < 1e150), **BOUND)
    axes.set(xlabel=r"$\Vert\nabla f\Vert$", ylabel=r"$\Vert\nabla^2 f\Vert$")
    if (table["curvature"] > 1e-100).any():
        axes.set(xscale="log", yscale="log")
        low, high = axes.get_ylim()
        axes.set_ylim(max(low, table["curvature"].max() * 1e-9), 1.3 * high)
    smoothness = record.result["smoothness"]
    on_box = smoothness["box"] and smoothness["status"] in ("certified", "sampled")
    axes.set_title(rf"$\ell$: {smoothness['status']}{' on the box' if on_box else ''}")


def _runs(axes: Axes, record: Record, names: list[str], label: str) -> None:
    table, theorems, lines = record.tables["trajectories"], record.result["theorems"], {}
    for colour, name in zip(cycle(COLOURS), names):
        run = drawable(table[table["theorem"] == name])
        if len(run):
            [lines[name]] = axes.plot(run["t"], run["measured"], color=colour)
            style: dict[str, Any] = BOUND | {
                "color": colour,
                "marker": "x" if run["bound"].count() == 1 else "",
            }
            axes.plot(run["t"], run["bound"], **style)
            mark_failure(axes, theorems[name], colour)
    if axes.lines:
        axes.set(xscale="log", yscale="log", xlabel="step $t$", ylabel=label)
        numbers = [theorems[name]["theorem"] for name in lines]
        plain_legend(axes, list(lines.values()), numbers, handlelength=1.2)
    else:
        axes.set(xticks=[], yticks=[])
        note(axes, "no run", 0.5, 0.5, ha="center")
