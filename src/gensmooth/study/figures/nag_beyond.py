import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gensmooth.core.records import Record
from gensmooth.render.labels import readable
from gensmooth.render.style import BOUND, GREY, REFERENCE, finish, label_at, panels, series
from gensmooth.study.figures.complexity import rows_of

KEEPS_THE_BOUND = ["passes", "unfinished", "potential breaks"]


def draw(record: Record) -> Figure:
    figure, (powers, quadratic) = panels(1, 2, height=1.75)
    for k, (name, found) in enumerate(record.result["instances"].items()):
        runs, rho = rows_of(record.tables["runs"], name), found["rho"]
        least = runs[~runs["outcome"].isin(KEEPS_THE_BOUND)].groupby("R")["eta"].min()
        axes = quadratic if rho == 2 else powers
        if rho == 2:
            gd = runs[runs["step"] == "gd"]
            axes.plot(gd["R"], gd["eta"], **BOUND)
        if least.empty:
            continue
        axes.plot(least.index, least, linestyle="none", **series(k))
        R, last = least.index.to_numpy(), least.iloc[-1]
        label = rf"$\rho$ = {rho:g}" if name.startswith("wall_") else readable(name)
        label_at(axes, label, (R[-1], last), (4, 0), va="center")
        # Older records have no prediction.
        if (rate := (found.get("rate") or {}).get("predicted")) is not None:
            fall = np.exp(rate * (R[-1] - R)) if rho == 2 else (R[-1] / R) ** rate
            axes.plot(R, last * fall, zorder=1, **REFERENCE)
    powers.set(xscale="log", title=r"Sub-quadratic $\ell$: a power of $R$")
    quadratic.set_title(r"Quadratic $\ell$: exponential")
    for axes in (powers, quadratic):
        axes.set(yscale="log", xlabel="distance $R$ of the start", ylabel=r"step size $\eta$")
        axes.margins(y=0.1)
    handles = [
        Line2D([], [], label="least failing step of NAG", color=GREY, marker="o", linestyle=""),
        Line2D([], [], label="predicted slope", **REFERENCE),
        Line2D([], [], label="safe step of GD", **BOUND),
    ]
    return finish(figure, handles=handles)
