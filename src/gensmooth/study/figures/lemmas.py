import seaborn as sns
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from gensmooth.core.records import Record
from gensmooth.render.labels import readable
from gensmooth.render.style import colour, panels, room, slant_labels, small


def draw(record: Record) -> Figure:
    figure, [axes] = panels(1, 1, height=2.6)
    ratios = record.tables["ratios"].pivot_table("searched", "statement", "instance", sort=False)
    # Where the numbers do not fit in their cells, a scale of the colours stands in for them.
    numbered = room() >= 0.85
    sns.heatmap(
        ratios.rename(columns=readable), ax=axes, vmin=0, vmax=1, linewidths=0.5,
        cmap=sns.light_palette(to_hex(colour(0)), as_cmap=True),
        annot=numbered, fmt=".2f", annot_kws={"fontsize": small()},
        cbar=not numbered, cbar_kws={"location": "top"}, xticklabels=True, yticklabels=True,
    )  # fmt: skip
    axes.set(xlabel="", ylabel="")
    slant_labels(axes)
    return figure
