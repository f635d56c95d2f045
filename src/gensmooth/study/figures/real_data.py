from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gensmooth.core.records import Record
from gensmooth.render.style import BOUND, COLOURS, OUTSIDE, finish, panels
from gensmooth.study.figures.complexity import rows_of

WITHOUT_GUARANTEE = {
    "classical_step": (r"GD at $1/\ell(0)$", COLOURS[1]),
    "nag_at_gd_step": ("NAG at GD's step", COLOURS[3]),
    "nag_at_relaxed_step": ("NAG at $1/(2L)$", COLOURS[4]),
}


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
        top.plot(
            cloud["gradient"], cloud["curvature"], ".", ms=2, color=COLOURS[5], rasterized=True
        )
        top.plot(cloud["gradient"], cloud["envelope"], **BOUND)
        top.set(xscale="log", yscale="log", xlabel=r"$\Vert\nabla f\Vert$")
        top.set_title(name)

        runs = rows_of(record.tables["trajectories"], name).query("t > 0 and gap > 0")
        for key, label, colour in (
            ("convex_gd", "GD, Theorem 4.2", COLOURS[0]),
            ("nag", "NAG, Theorem 4.4", COLOURS[2]),
        ):
            run = runs[runs["theorem"] == key]
            bottom.plot(run["t"], run["gap"], color=colour, label=label)
            bottom.plot(run["t"], run["bound"], **BOUND | {"color": colour})
        for key, (label, colour) in WITHOUT_GUARANTEE.items():
            if len(run := runs[runs["theorem"] == key]):
                bottom.plot(run["t"], run["gap"], color=colour, label=label, **OUTSIDE)
        bottom.set(xscale="log", yscale="log", xlabel="step $t$", ylim=(eps / 2, None))
        bottom.set_title(name)
    grid[0].set_ylabel(r"$\Vert\nabla^2 f\Vert$")
    grid[count].set_ylabel("$f(x_t) - f^*$")
    lines = {
        line.get_label(): line
        for axes in grid[count:]
        for line in axes.get_legend_handles_labels()[0]
    }
    handles = [*lines.values(), Line2D([], [], label="bound", **BOUND)]
    figure.legend(handles=handles, loc="outside lower center", ncols=3, handlelength=3)
    return finish(figure)
