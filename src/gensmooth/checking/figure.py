"""The figures of an answer, drawn from its record: the curvature, the steps and the runs."""

import math
from collections.abc import Callable, Sized
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator

from gensmooth.checking.tables import bounded_by, caveats, goal, short_name
from gensmooth.core.arrays import Array
from gensmooth.core.records import Record
from gensmooth.render import style
from gensmooth.render.comparison import GROUPS, Entry, Summary, entries, protocol
from gensmooth.render.measures import draw_quantiles, is_noisy, quantiles_key
from gensmooth.render.style import BOUND, GREY, colour, finish, heading, room, series

_PROMISED: dict[str, Any] = {"marker": "|", "color": "black", "markersize": 5}
_BOUNDED = {
    "gap": "$f(x_t) - f^*$",
    "gradient": r"mean or least $\Vert\nabla f\Vert^2$",
    "distance": r"$\Vert x_t - x^*\Vert^2$",
}
"""What a theorem may bound, with the label of its panel."""
_DOT: dict[str, Any] = {"marker": ".", "markersize": 1.5, "color": "0.6", "rasterized": True}
_RING: dict[str, Any] = {"marker": "o", "markersize": 6, "markerfacecolor": "none"}
_ORIGINS: dict[str, tuple[str, dict[str, Any]]] = {
    "blurred": ("lower bound only", _DOT | {"marker": "2", "markersize": 3}),
    "around": ("around the descent", _DOT),
    "run": ("along a run that failed", _DOT | {"color": colour(2)}),
    "descent": ("along the descent", _DOT | {"color": colour(0), "markersize": 2}),
    "search": ("search for high curvature", {"marker": "^", "color": colour(1)}),
    "edge": ("beyond the axes", {"marker": "+", "color": GREY}),
    "refuting": (r"refutes $\ell$", _RING | {"color": "black"}),
}
"""The legend and the look of each kind of sample of callables, from the back to the front."""
_UNDER_THE_PANEL: dict[str, Any] = {
    "loc": "upper left", "bbox_to_anchor": (-0.1, -0.22), "handlelength": 1.2, "columnspacing": 0.8,
}  # fmt: skip


def draw(record: Record) -> Figure:
    """Draw any noisy runs, the curvature, the steps and the exact runs, if each shows anything."""
    points, counts = _points(record), _step_counts(record)
    traces = record.tables["trajectories"].groupby("theorem", sort=False)
    noisy = {str(name): run for name, run in traces if is_noisy(run)}
    runs = {name: run for name, run in _worth_a_line(record).items() if name not in noisy}
    parts: list[tuple[Callable[..., None], Sized]] = [(_curvature, points), (_steps, counts)]
    for what in _BOUNDED:
        alike = {name: run for name, run in runs.items() if bounded_by(record, name) == what}
        parts.append((partial(_runs, of=what), alike))
    # A user's statement is listed last, and is what the reader has come for.
    parts[:0] = [(partial(_quantiles, name=name), noisy[name]) for name in reversed(noisy)]
    parts = [(panel, content) for panel, content in parts if len(content)]
    figure, places = style.two_abreast(len(parts), height=2.4)
    for axes, (panel, content) in zip(places, parts, strict=True):
        panel(axes, record, content)
    name = " ".join(record.result["settings"].get("name", "f").split())
    heading(figure, [*([name] if name != "f" else []), *caveats(record.result)])
    arrived = {bounded_by(record, name) for name, (observed, _) in counts.items() if observed > 0}
    key = [
        ("steps to a gap", series(0), "gap" in arrived),
        ("steps to a gradient norm", series(1), "gradient" in arrived),
        ("steps to a distance", series(2), "distance" in arrived),
        ("promised", _PROMISED, any(promised > 0 for _, promised in counts.values())),
    ]
    handles = [Line2D([], [], label=text, linestyle="", **look) for text, look, used in key if used]
    bounded = any(run["bound"].count() for run in runs.values())
    of_noise = quantiles_key(["in_expectation" in record.labels[name] for name in noisy])
    return finish(figure, *["theorem's bound"] * bounded, handles=[*handles, *of_noise])


def _worth_a_line(record: Record) -> dict[str, pd.DataFrame]:
    """Give the runs of the first source's theorems, of the user's, and of the recommended ones."""
    sources = {name: labels["source"] for name, labels in record.labels.items()}
    first, chosen = next(iter(sources.values())), record.result["recommendation"].values()
    names = [name for name, source in sources.items() if source in (first, "") or name in chosen]
    table = record.tables["trajectories"]
    runs = {name: style.drawable(table[table["theorem"] == name]) for name in names}
    return {name: run for name, run in runs.items() if run["measured"].count()}


def _step_counts(record: Record) -> dict[str, list[float]]:
    """Give each theorem's observed and promised steps, if it has either. NaN is for none."""
    counts = {
        name: [
            float(count) if 0 < (count := run[key] or 0) < 1e100 else math.nan
            for key in ("steps_observed", "steps_promised")
        ]
        for name, run in record.result["theorems"].items()
        if run["constants"] is not None
    }
    return {name: pair for name, pair in counts.items() if np.isfinite(pair).any()}


def _steps(axes: Axes, record: Record, counts: dict[str, list[float]]) -> None:
    """Draw the steps to a gap, and under them those to a gradient norm and to a distance."""
    kinds = {name: list(_BOUNDED).index(bounded_by(record, name)) for name in counts}
    names = sorted(counts, key=kinds.__getitem__)
    for place, name in enumerate(names):
        observed, promised = counts[name]
        axes.plot([observed, promised], [place, place], color="0.8", linewidth=0.6)
        axes.plot(observed, place, **series(kinds[name]))
        axes.plot(promised, place, **_PROMISED)
    titles = [style.shortened(short_name(record, name)) for name in names]
    axes.set_yticks(range(len(names)), titles)
    for label in axes.get_yticklabels():
        label.set(parse_math=False, fontsize=0.9 * style.small())
    axes.set_title(r"Steps to the accuracy $\varepsilon$")
    axes.set(xscale="log", ylim=(len(names) - 0.5, -0.5), xlabel="steps")
    low, high = axes.get_xlim()
    # A shorter axis labels its minor ticks, which collide.
    axes.set_xlim(low, max(high, 100 * low))


def _points(record: Record) -> pd.DataFrame:
    """Give the samples of the curvature that logarithmic axes can show."""
    # Whether two points all but coincide depends on rounding, and a dot drawn twice is darker.
    table = record.tables["curvature"].drop_duplicates().sort_values(["gradient", "curvature"])
    if "origin" in table:
        return _brought_into_view(table)
    table = table[table["gradient"].between(1e-100, 1e150) & (table["curvature"] < 1e150)]
    if not (table["curvature"] > 1e-100).any():
        return table[:0]
    return table[table["gradient"] > _least_gradient(table["gradient"])]


def _least_gradient(u: pd.Series) -> float:
    """Give the gradient norm at which the axis starts, if the samples go as low."""
    # By a whole power of ten, since the median moves with every point that rounding adds.
    return 10.0 ** (round(math.log10(u.median())) - 8)


def _brought_into_view(table: pd.DataFrame) -> pd.DataFrame:
    """Move the samples of callables that would squash the rest to the edge of the rest.

    At the left or right edge a sample keeps its ratio to ℓ, since it may fix a constant.
    """
    u, curvature, ell = table["gradient"], table["curvature"], table["envelope"]
    inside = u.between(1e-100, 1e150) & curvature.between(1e-100, 1e150) & ~(ell > 1e150)
    if not inside.any():
        return table[:0]
    # Not by the highest sample, since a narrow peak would then push all the others out.
    inside &= curvature >= 1e-6 * np.fmin(ell.min(), curvature[inside].quantile(0.75))
    cloud = inside & (table["origin"] != "search")
    inside &= ~(u > 1e3 * u[cloud].max()) & ~(curvature < curvature[cloud].min())
    inside &= u > _least_gradient(u[inside])
    first, last = table[inside].iloc[0], table[inside].iloc[-1]
    at_edge = ell.clip(first["envelope"], last["envelope"])
    moved = (curvature / ell.where(ell < np.inf) * at_edge).clip(curvature[inside].min(), 1e150)
    return table.assign(
        gradient=u.clip(first["gradient"], last["gradient"]),
        curvature=curvature.where(inside, moved),
        envelope=at_edge,
        origin=table["origin"].where(inside | (table["origin"] == "refuting"), "edge"),
    ).dropna(subset="curvature")


def _curvature(axes: Axes, record: Record, table: pd.DataFrame) -> None:
    """Draw ‖∇²f‖ against ‖∇f‖ at the samples, under ℓ."""
    u = table["gradient"]
    if "origin" in table:
        for origin, (label, look) in _ORIGINS.items():
            if len(rows := table[table["origin"] == origin]):
                axes.plot(rows["gradient"], rows["curvature"], linestyle="", label=label, **look)
        axes.legend(**_UNDER_THE_PANEL)
    else:
        axes.plot(u, table["curvature"], linestyle="", **_DOT)
    axes.plot(u, table["envelope"].where(table["envelope"] < 1e150), **BOUND)
    axes.set(xlabel=r"$\Vert\nabla f\Vert$", ylabel=r"$\Vert\nabla^2 f\Vert$")
    axes.set(xscale="log", yscale="log")
    low, high = axes.get_ylim()
    lowest = 0 if "origin" in table else table["curvature"].max() * 1e-9
    axes.set_ylim(max(low, lowest), 1.3 * high)
    smoothness = record.result["smoothness"]
    on_box = smoothness["box"] and smoothness["status"] in ("certified", "sampled")
    where = " everywhere" if smoothness["everywhere"] else " on the box" if on_box else ""
    axes.set_title(rf"$\ell$: {smoothness['status']}{where}")


def _runs(axes: Axes, record: Record, runs: dict[str, pd.DataFrame], of: str) -> None:
    """Draw each run's measure against its theorem's bound."""
    lines = []
    for k, (name, run) in enumerate(runs.items()):
        # Two theorems may share a run. Staggered markers show both.
        every = (0.07 * k % 0.3, 0.3) if run["measured"].count() > 1 else None
        lines += axes.plot(*_corners(run, "measured"), markevery=every, **series(k))
        marker = "x" if run["bound"].count() == 1 else ""
        look: dict[str, Any] = BOUND | {"color": colour(k), "marker": marker}
        axes.plot(*_corners(run, "bound"), **look)
        style.mark_failure(axes, record.result["theorems"][name], colour(k))
    label = _BOUNDED[of]
    if any(record.labels[name]["measure"] == "gradient_sq" for name in runs):
        label = f"last, {label}"
    axes.set(xscale="log", yscale="log", xlabel="step $t$", ylabel=label)
    axes.set_title(f"Bounds on the {of}")
    titles = [_title(record, name) for name in runs]
    columns = 2 if room() >= 1 else 1
    style.plain_legend(axes, lines, titles, ncols=columns, **_UNDER_THE_PANEL)


def _quantiles(axes: Axes, record: Record, run: pd.DataFrame, name: str) -> None:
    """Draw the noisy runs of one theorem against its bound."""
    draw_quantiles(axes, run, record.labels[name])
    entry = record.result["theorems"][name]
    # A line that stops far short of the bound's horizon is no failure.
    ending = entry["verdict"] if entry["runs"] else "stopped by the budget"
    axes.set_title(f"{style.shortened(short_name(record, name))}: {ending}", parse_math=False)


def _corners(run: pd.DataFrame, column: str) -> Array:
    """Give t and the column, without the points at which the line goes straight on.

    At such a point, as on any bound C/t, the last digit of a logarithm decides how the two
    segments are joined. That digit depends on the processor, and it moves a pixel.
    """
    points = run[["t", column]].to_numpy(float)
    across, up = np.diff(np.log(points), axis=0).T
    straight = np.zeros(len(points), bool)
    # A level line is exact, and its markers need its points.
    straight[1:-1] = (np.abs(np.diff(np.arctan2(up, across))) < 1e-6) & (up[1:] != 0)
    return points[~straight].T


def _title(record: Record, name: str) -> str:
    """Name a run in the legend, with its measure if that is an unusual one."""
    if record.labels[name]["measure"] in ("best_gap_over_ell", "best_gradient_sq_over_ell"):
        return f"{record.labels[name]['method']}, over ℓ(2u)"
    return short_name(record, name)


# The comparison of methods.

_GROUP_COLOURS = dict(zip(GROUPS, [colour(0), "black", colour(1)], strict=True))
_BETWEEN_GROUPS = 0.6
_OUTCOME_MARKERS: dict[str, dict[str, Any]] = {
    "median and range": {"marker": "o"},
    "thrown down a tail": {"marker": "o", "markerfacecolor": "white"},
    "unfinished": {"marker": ">", "markerfacecolor": "white"},
    "diverges or leaves the domain": {"marker": "x"},
}


def draw_comparison(record: Record) -> Figure:
    """Draw the calls that each compared method needs to reach the accuracy."""
    summary, (figure, [axes]) = record.result["comparison"], style.panels(1, 1, height=3.0)
    _comparison_panel(axes, summary)
    accuracy = goal(summary["accuracy"], summary["eps"])
    axes.set_xlabel(f"calls of the gradient and of f, to {accuracy}")
    how = protocol(summary["starts"], summary["trials_per_method"])
    heading(figure, [*caveats(record.result), how])
    return finish(figure, handles=_comparison_key())


def _comparison_panel(axes: Axes, summary: Summary) -> None:
    """Draw a row for each method, with the median and the range of its calls."""
    rows = [(group, name) for group in GROUPS for name in entries(summary, group)]
    places = {row: k + _BETWEEN_GROUPS * list(GROUPS).index(row[0]) for k, row in enumerate(rows)}
    for group, ink in _GROUP_COLOURS.items():
        for name, entry in entries(summary, group).items():
            _draw_entry(axes, entry, places[group, name], ink)
    axes.set(xscale="log", ylim=(max(places.values()) + 0.7, -0.7))
    low, high = axes.get_xlim()
    axes.set_xlim(low / 1.5, max(high * 2, low * 100))
    axes.xaxis.set_major_locator(LogLocator(numticks=round(10 * room())))
    axes.set_yticks(list(places.values()), [name for _, name in places])
    for label, (group, _) in zip(axes.get_yticklabels(), places, strict=True):
        label.set_color(_GROUP_COLOURS[group])
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="y", color="0.92", linewidth=0.5)


def _draw_entry(axes: Axes, entry: Entry, place: float, ink: str) -> None:
    """Mark one method's calls, or that it is unfinished or fails, at the height `place`."""
    if entry["outcome"] == "arrives":
        ends = [entry["fewest"], entry["most"]]
        axes.plot(ends, [place, place], color=ink, marker="|", linewidth=0.8, markeredgewidth=0.5)
        kind = "thrown down a tail" if entry["thrown"] else "median and range"
        axes.plot(entry["calls"], place, color=ink, **_OUTCOME_MARKERS[kind])
    elif entry["outcome"] == "unfinished":
        axes.plot(entry["budget"], place, color=ink, **_OUTCOME_MARKERS["unfinished"])
    else:
        at_the_side = axes.get_yaxis_transform()
        axes.plot(0.96, place, color=ink, marker="x", transform=at_the_side)


def _comparison_key() -> list[Line2D]:
    """Make the legend's handles for the groups and the markers."""
    groups = [
        Line2D([], [], color=_GROUP_COLOURS[key], label=name.lower())
        for key, name in GROUPS.items()
    ]
    kinds = [
        Line2D([], [], color=GREY, linestyle="", label=label, **look)
        for label, look in _OUTCOME_MARKERS.items()
    ]
    return [*groups, *kinds]
