import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gensmooth.checking.caveats import bounds_on_the_gap, caveats, goal
from gensmooth.checking.table import short_name
from gensmooth.core.records import Record
from gensmooth.render.comparison import protocol
from gensmooth.render.comparison_panel import comparison_key, comparison_panel
from gensmooth.render.style import (
    BOUND,
    colour,
    drawable,
    finish,
    heading,
    mark_failure,
    note,
    panels,
    plain_legend,
    room,
    series,
    shortened,
    small,
)

_PROMISED: dict[str, Any] = {"marker": "|", "color": "black", "markersize": 5}
_UNDER_THE_PANEL: dict[str, Any] = {
    "loc": "upper left", "bbox_to_anchor": (-0.1, -0.22), "handlelength": 1.2, "columnspacing": 0.8,
}  # fmt: skip


def draw(record: Record) -> Figure:
    figure, (envelope, steps, gap, gradient) = panels(2, 2, height=2.4)
    _curvature(envelope, record)
    _steps(steps, record)
    on_gap, drawn = bounds_on_the_gap(record.labels), _worth_a_line(record)
    _runs(gap, record, [name for name in drawn if name in on_gap], "$f(x_t) - f^*$")
    gap.set_title("Bounds on the gap")
    on_gradient = [name for name in drawn if name not in on_gap]
    _runs(gradient, record, on_gradient, r"mean or least $\Vert\nabla f\Vert^2$")
    gradient.set_title("Bounds on the gradient")
    name = " ".join(record.result["settings"].get("name", "f").split())
    heading(figure, [*([name] if name != "f" else []), *caveats(record.result)])
    handles = [
        Line2D([], [], label="steps to a gap", linestyle="", **series(0)),
        Line2D([], [], label="to a gradient norm", linestyle="", **series(1)),
        Line2D([], [], label="promised", linestyle="", **_PROMISED),
    ]
    return finish(figure, "theorem's bound", handles=handles)


def draw_comparison(record: Record) -> Figure:
    summary, (figure, [axes]) = record.result["comparison"], panels(1, 1, height=3.0)
    comparison_panel(axes, summary)
    axes.set_xlabel(
        f"calls of the gradient and of f, to {goal(summary['accuracy'], summary['eps'])}"
    )
    heading(
        figure, [*caveats(record.result), protocol(summary["starts"], summary["trials_per_method"])]
    )
    return finish(figure, handles=comparison_key())


def _worth_a_line(record: Record) -> list[str]:
    """The first source's theorems, the user's, and those that are recommended."""
    sources = {name: labels.get("source") for name, labels in record.labels.items()}
    first, chosen = next(iter(sources.values())), record.result.get("recommendation", {}).values()
    return [name for name, source in sources.items() if source in (first, "") or name in chosen]


def _steps(axes: Axes, record: Record) -> None:
    """Those to a gap, and under them those to a gradient norm."""
    theorems, on_gap = record.result["theorems"], bounds_on_the_gap(record.labels)
    names = [name for name in theorems if theorems[name]["constants"] is not None]
    names.sort(key=lambda name: name not in on_gap)
    for place, name in enumerate(names):
        observed, promised = (
            count if 0 < (count := theorems[name][key] or 0) < 1e100 else math.nan
            for key in ("steps_observed", "steps_promised")
        )
        axes.plot([observed, promised], [place, place], color="0.8", linewidth=0.6)
        axes.plot(observed, place, **series(0 if name in on_gap else 1))
        axes.plot(float(promised), place, **_PROMISED)
    axes.set_yticks(range(len(names)), [shortened(short_name(record, name)) for name in names])
    for label in axes.get_yticklabels():
        label.set(parse_math=False, fontsize=0.9 * small())
    axes.set_title(r"Steps to the accuracy $\varepsilon$")
    if any(np.isfinite(line.get_xdata()).any() for line in axes.lines):
        axes.set(xscale="log", ylim=(len(names) - 0.5, -0.5), xlabel="steps")
    else:
        _no_run(axes)


def _no_run(axes: Axes) -> None:
    axes.set(xticks=[], yticks=[])
    note(axes, "no run", 0.5, 0.5, ha="center")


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
        color="0.6",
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
    where = " everywhere" if smoothness.get("everywhere") else " on the box" if on_box else ""
    axes.set_title(rf"$\ell$: {smoothness['status']}{where}")


def _runs(axes: Axes, record: Record, names: list[str], label: str) -> None:
    table, theorems, lines = record.tables["trajectories"], record.result["theorems"], {}
    for k, name in enumerate(names):
        run = drawable(table[table["theorem"] == name])
        if len(run):
            # Two theorems may share a run. Staggered markers show both.
            every = 0.07 * k % 0.3, 0.3
            [lines[name]] = axes.plot(run["t"], run["measured"], markevery=every, **series(k))
            style: dict[str, Any] = BOUND | {
                "color": colour(k),
                "marker": "x" if run["bound"].count() == 1 else "",
            }
            axes.plot(run["t"], run["bound"], **style)
            mark_failure(axes, theorems[name], colour(k))
    if axes.lines:
        axes.set(xscale="log", yscale="log", xlabel="step $t$", ylabel=label)
        titles = [_title(record, name) for name in lines]
        plain_legend(
            axes, list(lines.values()), titles, ncols=2 if room() >= 1 else 1, **_UNDER_THE_PANEL
        )
    else:
        _no_run(axes)


def _title(record: Record, name: str) -> str:
    if record.labels[name]["measure"].endswith("over_ell"):
        return f"{record.labels[name]['method']}, over ℓ(2u)"
    return short_name(record, name)
