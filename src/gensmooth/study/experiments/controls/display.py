"""The figure and the table of the wrong variants."""

from matplotlib.figure import Figure

from gensmooth.core.records import Record
from gensmooth.render.style import finish, panels, series, slant_labels
from gensmooth.render.table import Table


def draw(record: Record) -> Figure:
    """Draw a mark for each wrong variant of each statement, by what caught it."""
    figure, [axes] = panels(1, 1, height=3.9)
    trials, statements = record.tables["controls"], record.result["statements"]
    variants = list(trials["variant"].unique())
    caught, false_hypothesis = trials["caught"], trials["verdict"] == "not applicable"
    kinds = {
        "a hypothesis and a claim fail": (caught & false_hypothesis, 0),
        "only a claim fails": (caught & ~false_hypothesis, 1),
        "not caught": (~caught, 3),
    }
    for label, (chosen, k) in kinds.items():
        if chosen.any():
            y = trials["statement"][chosen].map(statements.index)
            x = trials["variant"][chosen].map(variants.index)
            axes.plot(x, y, label=label, linestyle="none", markersize=5, **series(k))
    axes.set_yticks(range(len(statements)), statements)
    axes.set_xticks(range(len(variants)), variants)
    axes.invert_yaxis()
    axes.grid(linewidth=0.4, color="0.9")
    slant_labels(axes)
    return finish(figure, handles=axes.lines)


def controls_table(record: Record) -> Table:
    """Return every wrong variant in a record, and the checks that caught it."""
    trials = record.tables["controls"].astype(object).fillna("none")
    trials["variant"] = trials["variant"].mask(trials["variant"].duplicated(), "")
    trials["verdict"] += trials["caught"].map({True: "", False: ", NOT CAUGHT"})
    header = ["Wrong variant", "Statement", "Hypothesis that fails", "Claims that fail", "Reads as"]
    columns = ["variant", "statement", "hypotheses", "claims", "verdict"]
    return Table("lllll", header, trials[columns].to_numpy().tolist(), inches={0: 1.3, 3: 0.95})
