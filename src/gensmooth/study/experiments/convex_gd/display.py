"""The figure of Theorem 4.2."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gensmooth.core.records import Record
from gensmooth.render.labels import readable
from gensmooth.render.style import BOUND, OUTSIDE, ROLES, colour, finish, panels, series
from gensmooth.study.figures import complexity_panel, rows_of


def headline(axes: Axes, record: Record) -> None:
    """Draw the panel that the overview shares: the steps to a gap of ε on each ladder."""
    # A family of instances has a panel of its own.
    families = [name for name, run in record.result["instances"].items() if "members" in run]
    complexity_panel(axes, record, shift=0.2, leave_out=families)


def draw(record: Record) -> Figure:
    """Draw the rate, the gap over the bound on the ramps, and GD at two step sizes."""
    figure, (rate, tight, classical) = panels(1, 3)
    headline(rate, record)
    rate.set_title(r"Steps to a gap of $\varepsilon$")

    ramps = record.tables["ramps"].query("t > 0").eval("ratio = gap / bound")
    for k, (_, ramp) in enumerate(ramps.groupby("slope")):
        if k % 8 == 0:
            tight.plot(ramp["t"], ramp["ratio"], color=colour(0), linewidth=0.7)
    tight.set(xscale="log", ylim=(0, None), xlabel="step $t$", ylabel="gap / bound")
    tight.set_title("On the ramps")

    run = record.result["classical_step"]
    safe = rows_of(record.tables["trajectories"], run["instance"]).query("t <= 10")
    wild = record.tables["classical_step"]
    classical.plot(safe["t"], safe["gap"], label="$1/(2L)$", **series(1))
    classical.plot(safe["t"][1:], safe["bound"][1:], **BOUND)
    # Only the first steps fit on the axis. The line leaves it.
    classical.plot(wild["t"], wild["gap"], label=r"$1/\ell(0)$", **series(3) | OUTSIDE)
    classical.set(yscale="log", ylim=(1, 1e6), xlabel="step $t$")
    classical.set(ylabel=f"gap on the {readable(run['instance'])}", title="Two step sizes")
    classical.legend(loc="upper right")
    return finish(figure, *ROLES)
