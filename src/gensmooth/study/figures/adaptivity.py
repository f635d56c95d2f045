from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gensmooth.core.records import Record
from gensmooth.render.style import BOUND, OUTSIDE, finish, panels, series
from gensmooth.study.figures.complexity import rows_of
from gensmooth.study.tables.adaptivity import LABELS

ORDER = ["tyurin", "gd", "nag", "clipped", "normalised", "heavy_ball", "adam"]


def _style(method: str) -> dict[str, Any]:
    return series(ORDER.index(method.replace("sgd", "gd"))) | (
        {} if method == "tyurin" else OUTSIDE
    )


def draw(record: Record) -> Figure:
    figure, (by_eps, by_start, by_rho, calls, *noisy) = panels(2, 3, height=1.75)
    rows = record.tables["gain_by_eps"].query("method == 'tyurin'")
    by_eps.plot(1 / rows["eps"], rows["factor"], **_style("tyurin"))
    by_eps.axhline(record.result["gain_limit"] or 1, **BOUND)
    by_eps.margins(y=0.5)
    by_eps.set(
        xscale="log", ylim=(0, None), xlabel=r"$1/\varepsilon$", ylabel="gain over Theorem 5.2"
    )
    by_eps.set_title(r"As $\varepsilon$ falls")
    gains = record.tables["gains"]
    for axes, sweep, label, title in (
        (by_start, "start", "$-x_0$", "As the start moves away"),
        (by_rho, "rho", r"$\rho$", r"As $\rho$ grows"),
    ):
        rows = gains[gains["sweep"] == sweep]
        axes.plot(rows["value"], rows["factor"], **_style("tyurin"))
        axes.plot(rows["value"], rows["limit"], **BOUND)
        axes.set(yscale="log", xlabel=label)
        axes.set_title(title)
    _calls(calls, record)
    for axes, name in zip(noisy, record.result["noisy"], strict=True):
        for method, rows in rows_of(record.tables["noisy"], name).groupby("method", sort=False):
            axes.plot(rows["calls"], rows["median"], markevery=10, **_style(method))
            axes.fill_between(
                rows["calls"],
                rows["low"],
                rows["high"],
                color=_style(method)["color"],
                alpha=0.15,
                lw=0,
            )
        axes.set(
            xscale="log", yscale="log", xlabel="gradient calls", ylabel=r"$\Vert\nabla f\Vert$"
        )
        axes.set_title(f"Noisy {name}")
    labels = LABELS | {"gd": "GD or SGD"}
    handles = [Line2D([], [], label=labels[method], **_style(method)) for method in ORDER]
    handles.append(Line2D([], [], label=r"$L/\ell(0)$", **BOUND))
    figure.legend(handles=handles, loc="outside lower center", ncols=4, handlelength=3)
    return finish(figure)


def _calls(axes: Axes, record: Record) -> None:
    """Only the real problems. In one variable a tuned method can land on x* by luck."""
    names = ["poisson", "l4", "precision"]
    for place, name in enumerate(names):
        found = record.result["instances"][name] or {"tuned": {}, "theory": {}}
        for method, run in (found["theory"] | found["tuned"]).items():
            x = place + (ORDER.index(method) - 3) / 9
            if run["calls"]:
                axes.plot(x, run["calls"], **_style(method))
            else:
                axes.plot(
                    x, run["budget"], marker=r"$\uparrow$", ms=5, color=_style(method)["color"]
                )
    for border in (0.5, 1.5):
        axes.axvline(border, color="0.85", linewidth=0.5)
    axes.set_xticks(range(len(names)), names)
    axes.set(yscale="log", ylabel="gradient calls", xlim=(-0.5, 2.5), ylim=(30, 1e5))
    axes.set_title("On real data")
