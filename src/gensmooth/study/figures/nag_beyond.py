from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gensmooth.core.records import Record
from gensmooth.render.style import BOUND, COLOURS, GREY, REFERENCE, finish, panels
from gensmooth.study.figures.complexity import rows_of

FORMULAS = {
    "one_sided_exp": "$e^{-x} + x - 1$",
    "rational": "$x + 1/x$",
    "log_barrier": r"$x - \log x$",
}
MARKS: dict[str, dict[str, Any]] = {
    "passes": {"marker": "o", "color": COLOURS[0], "markersize": 2},
    "unfinished": {"marker": "o", "color": GREY, "markersize": 2, "markerfacecolor": "white"},
    "a claim breaks": {"marker": "s", "color": COLOURS[4]},
    "leaves the domain or diverges": {"marker": "x", "color": COLOURS[1]},
}
KINDS = {
    **dict.fromkeys(["bound breaks", "potential breaks"], "a claim breaks"),
    **dict.fromkeys(["leaves the domain", "diverges"], "leaves the domain or diverges"),
}
STEPS = {"relaxed": ("$1/(2L)$", REFERENCE), "theorem": ("$1/(16L^2)$", BOUND)}


def draw(record: Record) -> Figure:
    # Three of the families, the one-sided ones first.
    found = record.result["instances"]
    shown = sorted(found, key=lambda name: name not in FORMULAS)[:3]
    figure, grid = panels(1, len(shown), height=2.0)
    for axes, name in zip(grid, shown, strict=True):
        runs = rows_of(record.tables["runs"], name)
        for kind, part in runs.groupby(runs["outcome"].replace(KINDS)):
            axes.plot(part["R"], part["eta"], linestyle="", **MARKS[kind])
        for step, (_, style) in STEPS.items():
            line = runs[runs["step"] == step]
            axes.plot(line["R"], line["eta"], zorder=1, **style)
        axes.set(xscale="log", yscale="log", xlabel="distance of the start", ylim=(1e-11, 2))
        axes.set_title(rf"{FORMULAS.get(name, name)}, $\rho$ = {runs['rho'].iloc[0]:g}")
    grid[0].set_ylabel(r"step $\eta$")
    handles = [Line2D([], [], linestyle="", label=kind, **mark) for kind, mark in MARKS.items()]
    handles += [Line2D([], [], label=label, **style) for label, style in STEPS.values()]
    figure.legend(handles=handles, loc="outside lower center", ncols=3)
    return finish(figure)
