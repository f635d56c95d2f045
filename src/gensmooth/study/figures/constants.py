import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gensmooth.core.records import Record
from gensmooth.render.style import BOUND, COLOURS, MARKERS, WIDTH, finish, shades

CAUSES = {"gradient": "$G$", "curvature": "$L$", "step": r"$\eta$", "rest": "the rest"}


def draw(record: Record) -> Figure:
    figure = Figure(figsize=(WIDTH, 3.1), layout="constrained")
    axes = figure.subplot_mosaic("ab;ac", width_ratios=[1.2, 1])
    _prices(axes["a"], record)
    curves = record.tables["scaling"].query("1e-5 <= Delta <= 1e4").groupby("rho")
    met, colours = record.tables["gradients_met"], shades(len(curves))
    for (rho, curve), colour, marker in zip(curves, colours, MARKERS, strict=False):
        axes["b"].plot(curve["Delta"], curve["G"], **BOUND | {"color": colour})
        runs = met[met["rho"] == rho]
        axes["b"].plot(runs["Delta"], runs["met"], marker, color=colour, label=rf"$\rho$ = {rho:g}")
        axes["c"].plot(curve["Delta"], curve["eta"], **BOUND | {"color": colour})
    axes["b"].set(xscale="log", yscale="log", ylabel="gradient norm", ylim=(1e-3, 1e16))
    axes["b"].set_title("$G$, and the largest gradient met")
    axes["b"].legend(loc="upper left", handlelength=1)
    axes["c"].set(
        xscale="log", yscale="log", xlabel=r"$\Delta$", ylabel=r"$\eta$", ylim=(1e-20, 30)
    )
    axes["c"].set_title("The step of Theorem 5.2")
    return finish(figure)


def _prices(axes: Axes, record: Record) -> None:
    prices = record.tables["prices"]
    places, left = np.arange(len(prices)), np.zeros(len(prices))
    for colour, (cause, label) in zip([*COLOURS[:3], "0.75"], CAUSES.items(), strict=True):
        decades = np.log10(prices[cause]).fillna(0)
        axes.barh(places, decades, 0.72, left, color=colour, label=label, linewidth=0.3)
        left = left + decades
    axes.set_yticks(places, [f"{row.instance}, {row.theorem}" for row in prices.itertuples()])
    axes.xaxis.set_major_formatter(lambda decade, _: f"$10^{{{decade:g}}}$")
    axes.set(xlabel=r"promised / needed at the best $\eta$", ylim=(len(prices) - 0.5, -2))
    axes.legend(loc="upper left", ncols=4, handlelength=0.8, columnspacing=0.8)
    axes.set_title("The price and its causes")
