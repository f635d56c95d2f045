import seaborn as sns
from matplotlib.figure import Figure

from gensmooth.core.records import Record
from gensmooth.render.style import panels, slant_labels


def draw(record: Record) -> Figure:
    figure, [axes] = panels(1, 1, height=2.3)
    ratios = record.tables["ratios"].pivot_table("searched", "statement", "instance", sort=False)
    sns.heatmap(
        ratios, ax=axes, vmin=0, vmax=1, cmap="crest", annot=True, fmt=".2f",
        annot_kws={"fontsize": 7}, linewidths=0.5, xticklabels=True, yticklabels=True,
        cbar_kws={"label": "largest left side / right side", "pad": 0.02},
    )  # fmt: skip
    axes.set(xlabel="", ylabel="")
    slant_labels(axes)
    return figure
