from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gensmooth.core.records import Record
from gensmooth.render.labels import readable
from gensmooth.render.style import BOUND, OUTSIDE, bound, colour, finish, panels, series
from gensmooth.study.figures.complexity import rows_of

THEOREMS = {"convex_gd": "GD, Theorem 4.2", "nag": "NAG, Theorem 4.4"}


def draw(record: Record) -> Figure:
    count = len(record.result["instances"])
    figure, grid = panels(2, count, height=1.5)
    eps = record.result["settings"]["eps"]
    for name, top, bottom in zip(
        record.result["instances"], grid[:count], grid[count:], strict=True
    ):
        cloud = rows_of(record.tables["curvature"], name).query("1e-3 < gradient < 1e6")
        # The path of the search for a counterexample depends on rounding, so it is not drawn.
        cloud = cloud[~cloud["searched"]].sort_values("gradient", kind="stable")
        top.plot(cloud["gradient"], cloud["curvature"], ".", ms=2, color="0.6", rasterized=True)
        top.plot(cloud["gradient"], cloud["envelope"], **BOUND)
        top.set(xscale="log", yscale="log", xlabel="gradient norm", ylabel="curvature")
        top.set_title(readable(name))

        runs = rows_of(record.tables["trajectories"], name).query("t > 0 and gap > 0")
        for k, key in enumerate(THEOREMS):
            run = runs[runs["theorem"] == key]
            bottom.plot(run["t"], run["gap"], markevery=0.25, **series(k))
            bottom.plot(run["t"], run["bound"], **bound(k))
        run = runs[runs["theorem"] == "classical_step"]
        bottom.plot(run["t"], run["gap"], color=colour(2), **OUTSIDE)
        bottom.set(xscale="log", yscale="log", xlabel="step $t$", ylim=(eps / 2, None))
        bottom.set(ylabel="$f(x_t) - f^*$", title=readable(name))
    handles = [
        *(Line2D([], [], label=label, **series(k)) for k, label in enumerate(THEOREMS.values())),
        Line2D([], [], label=r"GD at $1/\ell(0)$", color=colour(2), **OUTSIDE),
        Line2D([], [], label="bound", **BOUND),
    ]
    return finish(figure, handles=handles)
