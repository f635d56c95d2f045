"""The figure of Theorem 5.2."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gensmooth.core.records import Record
from gensmooth.render.labels import readable
from gensmooth.render.style import BOUND, finish, label_at, panels, series
from gensmooth.study.figures import complexity_panel, rows_of


def headline(axes: Axes, record: Record) -> None:
    """Draw the panel that the overview shares: the steps to a gradient norm of ε."""
    complexity_panel(axes, record, shift=0.2)


def draw(record: Record) -> Figure:
    """Draw the rate, the mean squared gradient under its bound, and a gradient that rises."""
    figure, (rate, average, rising) = panels(1, 3)
    flat, hilly = record.result["instances"]
    headline(rate, record)
    rate.set_title(r"Steps to $\Vert\nabla f\Vert \leq \varepsilon$")

    tail = rows_of(record.tables["trajectories"], flat).query("t > 0")
    average.plot(tail["t"], tail["mean_square"], markevery=0.15, label=readable(flat), **series(0))
    average.plot(tail["t"], tail["bound"], **BOUND)
    average.set(xscale="log", yscale="log", xlabel="steps $T$")
    average.set_ylabel(r"mean of $\Vert\nabla f(x_t)\Vert^2$")
    average.set_title("The mean square")
    average.legend(loc="upper right")

    hill = rows_of(record.tables["trajectories"], hilly)
    G = record.result["instances"][hilly]["constants"]["G"]
    rising.plot(hill["t"], hill["grad_norm"], markevery=0.15, label=readable(hilly), **series(1))
    rising.axhline(G, **BOUND)
    rising.set(yscale="log", xlabel="step $t$", ylabel=r"$\Vert\nabla f(x_t)\Vert$")
    label_at(rising, "$G$", (hill["t"].max(), G), (0, -3), ha="right", va="top")
    rising.set_title("A rising gradient")
    rising.legend(loc="upper left")
    return finish(figure, "measured", "theorem's bound", "reference slope")
