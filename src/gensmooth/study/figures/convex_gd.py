from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gensmooth.core.records import Record
from gensmooth.render.style import BOUND, COLOURS, OUTSIDE, ROLES, finish, note, panels, series
from gensmooth.study.figures.complexity import complexity_panel, rows_of


def headline(axes: Axes, record: Record) -> None:
    # A family of instances has a panel of its own.
    families = [name for name, run in record.result["instances"].items() if "members" in run]
    complexity_panel(axes, record, shift=0.2, leave_out=families)


def draw(record: Record) -> Figure:
    figure, (rate, tight, classical) = panels(1, 3)
    headline(rate, record)
    rate.set_title(r"Steps to a gap of $\varepsilon$")

    ramps = record.tables["ramps"].query("t > 0").eval("ratio = gap / bound")
    for k, (_, ramp) in enumerate(ramps.groupby("slope")):
        if k % 4 == 0:
            tight.plot(ramp["t"], ramp["ratio"], color=COLOURS[2], linewidth=0.7)
    tight.axhline(1, **BOUND)
    tight.set(xscale="log", ylim=(0, 1.08), xlabel="step $t$", ylabel="gap / bound")
    tight.set_title("Tightness on the ramps")

    run = record.result["classical_step"]
    safe = rows_of(record.tables["trajectories"], run["instance"]).query("t <= 10")
    wild = record.tables["classical_step"]
    classical.plot(safe["t"], safe["gap"], label=r"$\eta = 1/(2L)$", **series(1))
    classical.plot(safe["t"][1:], safe["bound"][1:], **BOUND)
    classical.plot(wild["t"], wild["gap"], label=r"$\eta = 1/\ell(0)$", **series(3) | OUTSIDE)
    classical.set(
        yscale="log", ylim=(1, 1e7), xlabel="step $t$", ylabel=f"gap on {run['instance']}"
    )
    if run["stop"] == "not finite":
        note(classical, f"overflows at step {run['steps']}", 0.2, 0.92)
    classical.legend(loc="upper right", bbox_to_anchor=(1, 0.85))
    classical.set_title("The classical step")
    return finish(figure, *ROLES)
