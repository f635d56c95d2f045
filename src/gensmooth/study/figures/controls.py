from matplotlib.figure import Figure

from gensmooth.core.records import Record
from gensmooth.render.style import panels, series, slant_labels


def draw(record: Record) -> Figure:
    figure, [axes] = panels(1, 1, height=2.4)
    trials, statements = record.tables["controls"], record.result["statements"]
    variants = list(trials["variant"].unique())
    caught, false_hypothesis = trials["caught"], trials["verdict"] == "not applicable"
    kinds = {
        "a hypothesis and a claim fail: not applicable": (caught & false_hypothesis, 0),
        "a claim fails: violated": (caught & ~false_hypothesis, 1),
        "not caught": (~caught, 6),
    }
    for label, (chosen, k) in kinds.items():
        if chosen.any():
            x = trials["statement"][chosen].map(statements.index)
            y = trials["variant"][chosen].map(variants.index)
            axes.plot(x, y, label=label, linestyle="none", markersize=5, **series(k))
    axes.set_xticks(range(len(statements)), statements)
    axes.set_yticks(range(len(variants)), variants)
    axes.invert_yaxis()
    axes.grid(linewidth=0.4, color="0.9")
    slant_labels(axes)
    figure.legend(loc="outside lower center", ncols=3)
    return figure
