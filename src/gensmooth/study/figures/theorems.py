"""The figure of a theorem that has no experiment of its own."""

from matplotlib.figure import Figure

from gensmooth.core.records import Record
from gensmooth.render.labels import readable
from gensmooth.render.style import (
    bound,
    colour,
    drawable,
    finish,
    heading,
    mark_failure,
    panels,
    plain_legend,
    series,
)
from gensmooth.study.figures.complexity import rows_of, steps_curve

MEASURES = {
    "gap": "$f(x_T) - f^*$",
    "best_gap": "least $f(x_t) - f^*$",
    "best_gradient_sq": r"least $\Vert\nabla f\Vert^2$",
    "mean_gradient_sq": r"mean $\Vert\nabla f\Vert^2$",
    "best_gap_over_ell": r"least $(f(x_t) - f^*)/\ell(2\Vert\nabla f\Vert)$",
    "best_gradient_sq_over_ell": r"least $\Vert\nabla f\Vert^2/\ell(2\Vert\nabla f\Vert)$",
}


def draw(record: Record) -> Figure:
    figure, (runs, steps) = panels(1, 2, height=2.0)
    [labels], lines = record.labels.values(), {}
    for k, (name, found) in enumerate(record.result["instances"].items()):
        if len(run := drawable(rows_of(record.tables["trajectories"], name))):
            [lines[name]] = runs.plot(run["t"], run["measured"], markevery=0.2, **series(k))
            runs.plot(run["t"], run["bound"], **bound(k))
            mark_failure(runs, found, colour(k))
        steps_curve(steps, rows_of(record.tables["complexity"], name), **series(k))
        steps_curve(steps, rows_of(record.tables["promised"], name), **bound(k))
    runs.set(xscale="log", yscale="log", xlabel="step $T$", ylabel=MEASURES[labels["measure"]])
    bounded = drawable(record.tables["trajectories"])["bound"].count()
    runs.set_title("The runs and the bound" if bounded else "The runs")
    plain_legend(runs, list(lines.values()), list(map(readable, lines)), loc="upper right")
    steps.set_title(r"Steps to the accuracy $\varepsilon$")
    heading(figure, [f"{labels['title']}: {record.outcome.verdict}"])
    return finish(figure, "measured", "theorem's bound")
