from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gensmooth.core.records import Record
from gensmooth.render.style import BOUND, COLOURS, GREY, REFERENCE, finish, note, panels, series

OUTCOMES = {"arrives": "slow", "stuck": "stuck", "diverges": "diverges", "undecided": "undecided"}
CONTROL: dict[str, Any] = series(3) | {"label": "quadratic"}


def headline(axes: Axes, record: Record) -> None:
    rows = record.tables["growth"]
    K = rows["K"]
    axes.plot(K, rows["steps"], label="hard function", markevery=2, **series(0))
    axes.plot(K, rows["quadratic"], markevery=2, **CONTROL)
    axes.plot(K, rows["bound"], **BOUND)
    axes.plot(K, rows["steps"].max() / 6 * np.exp((K - K.max()) / 2), **REFERENCE)
    note(axes, "$e^{K/2}$", 0.72, 0.53, color=GREY)
    axes.set(yscale="log", xlabel="$K = L_2F_0$", ylabel=r"fewest steps over $\eta$")
    axes.legend(loc="upper left")


def draw(record: Record) -> Figure:
    figure, (function, regimes, section, growth) = panels(2, 2, height=1.65)
    rows, sweep = record.tables["function"], record.tables["sweep"]
    function.plot(rows["x"], rows["f"])
    trap = rows[rows["in_trap"]].groupby(rows["x"] > 0).mean()
    function.plot(trap["x"], trap["f"], label="trap", linestyle="none", **series(1))
    function.plot(rows["x"].iloc[-1], rows["f"].iloc[-1], "k>", label="start")
    function.set(xlabel="$x$", ylabel="$f(x)$")
    function.set_title(f"The hard function at $K = {sweep['K'].min():g}$")
    function.legend(loc="upper center", handlelength=1)

    for k, (outcome, label) in enumerate(OUTCOMES.items()):
        if len(runs := sweep[sweep["outcome"] == outcome]):
            dots: dict[str, Any] = series(k) | {
                "linestyle": "none",
                "markersize": 1.8,
                "markeredgewidth": 0,
            }
            regimes.plot(runs["eta"], runs["K"], label=label, **dots)
    regimes.set(xscale="log", xlabel=r"step size $\eta$", ylabel="$K$")
    regimes.set_title("Every run of the sweep")
    regimes.legend(loc="lower left", markerscale=2, handlelength=1)

    K = sorted(set(sweep["K"]))[sweep["K"].nunique() // 2]
    runs = sweep[sweep["K"] == K]
    slow = runs[runs["outcome"] == "arrives"]
    section.plot(slow["eta"], slow["steps"], label="hard function", **series(0))
    section.plot(runs["eta"], runs["quadratic"], **CONTROL)
    stuck = runs["eta"][runs["outcome"] == "stuck"]
    if len(stuck):
        shade = {"color": COLOURS[1], "alpha": 0.15, "linewidth": 0}
        section.axvspan(stuck.min(), stuck.max(), label="stuck", **shade)
    section.set(xscale="log", yscale="log", xlabel=r"step size $\eta$")
    section.set_ylabel(r"steps to $|\nabla f| \leq 1$")
    section.set_title(f"The sweep at $K = {K:g}$")
    section.legend(loc="upper right")

    headline(growth, record)
    growth.set_title("Exponential growth")
    return finish(figure, "measured", "theorem's bound", "reference slope")
