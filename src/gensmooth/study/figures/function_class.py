from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gensmooth.core.records import Record
from gensmooth.render.style import BOUND, finish, note, panels, series
from gensmooth.render.table import number
from gensmooth.study.tables.examples import LABELS


def draw(record: Record) -> Figure:
    figure, grid = panels(2, 5, height=1.15)
    grid.pop().remove()
    curves = record.tables["curves"].groupby("example", sort=False)
    for axes, (name, curve) in zip(grid, curves, strict=True):
        curve = curve[curve["log10_gradient"] > -3]
        axes.plot(curve["log10_gradient"], curve["log10_curvature"], markevery=0.2, **series(0))
        axes.plot(curve["log10_gradient"], curve["log10_envelope"], **BOUND)
        axes.set_title(LABELS[name][1].latex)
        axes.set_ylim(min(-1, axes.get_ylim()[0]), max(1, axes.get_ylim()[1]))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(3, integer=True))
        measured = number(record.result["examples"][name]["rho"]["measured"]).text
        note(axes, rf"$\rho$ = {measured}", 0.05, 0.88)
    for axes in grid[::5]:
        axes.set_ylabel(r"$\log_{10}\Vert\nabla^2 f\Vert$")
    for axes in grid[4:]:
        axes.set_xlabel(r"$\log_{10}\Vert\nabla f\Vert$")
    figure.legend(grid[0].lines, ["curvature", r"envelope $\ell$"], loc=(0.83, 0.22))
    return finish(figure)
