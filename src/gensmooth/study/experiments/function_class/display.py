"""The figure and the table of the original's examples."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gensmooth.core.records import Record
from gensmooth.render.style import colour, finish, label_at, panels, series
from gensmooth.render.table import RHO, Cell, Math, Table, exact, joined, number, stacked

# The decades of the gradient norm that are drawn. Every example is steep there, on one branch.
_DECADES = 0.3, 4.0
LABELS: dict[str, tuple[Cell, Math]] = {
    "quadratic": ("Quadratic", Math("x²/2", "$x^2/2$")),
    "polynomial": ("Polynomial", Math("x⁴/4", "$x^4/4$")),
    "exponential": (Math("aˣ", "$a^x$"), Math("2ˣ", "$2^x$")),
    "double_exponential": (Math("a^(bˣ)", "$a^{(b^x)}$"), Math("exp(eˣ)", r"$\exp(e^x)$")),
    "rational": ("Rational", Math("x + 1/x", "$x + 1/x$")),
    "logarithmic": ("Logarithmic", Math("x − log x", r"$x - \log x$")),
    "negative_power": (Math("xᵖ, p < 0", "$x^p$, $p < 0$"), Math("x⁻²", "$x^{-2}$")),
    "root": (Math("xᵖ, 0 < p < 1", "$x^p$, $0 < p < 1$"), Math("√x", r"$\sqrt{x}$")),
    "high_power": (Math("xᵖ, p > 2", "$x^p$, $p > 2$"), Math("|x|³", "$|x|^3$")),
}
_FLAWS = {"closed": "not closed", "bounded_below": "unbounded", "minimiser": "no minimiser"}


def draw(record: Record) -> Figure:
    """Draw each example's curvature against its gradient norm, and the exponent of that curve."""
    figure, (curves, exponents) = panels(1, 2, height=2.5)
    for name, curve in record.tables["curves"].groupby("example"):
        curve = curve[curve["log10_gradient"] > 0].sort_values("log10_gradient")
        x = np.linspace(_DECADES[0], min(_DECADES[1], curve["log10_gradient"].max()), 50)
        y = np.interp(x, curve["log10_gradient"], curve["log10_curvature"])
        curves.plot(10**x, 10**y, color=colour(0), linewidth=0.9)
        label_at(curves, LABELS[name][1].latex, (10 ** x[-1], 10 ** y[-1]), (2, 0), va="center")
    curves.set(xscale="log", yscale="log", xlabel="gradient norm", ylabel="curvature")
    curves.set_title("Curvature grows as a power")
    return finish(figure, handles=_exponents(exponents, record))


def _exponents(axes: Axes, record: Record) -> list[Line2D]:
    """Draw each measured ρ beside the claimed one, and return the legend's handles."""
    rho = {name: example["rho"] for name, example in record.result["examples"].items()}
    names = sorted(rho, key=lambda name: rho[name]["least"])
    claimed, measured = (
        np.array([rho[name][key] for name in names], float).round(3)
        for key in ("claimed", "measured")
    )
    places = range(len(names))
    axes.plot(measured, places, label="measured", linestyle="", **series(0))
    axes.plot(claimed, places, "k|", label="in the original's Table 2", markersize=8)
    axes.set_yticks(places, [LABELS[name][1].latex for name in names])
    axes.grid(axis="y", color="0.92", linewidth=0.5)
    axes.set(xlabel=r"exponent $\rho$", title="Its exponent")
    return list(axes.lines)


def examples_table(record: Record) -> Table:
    """Return the original's Table 2, with our constants and measurements."""
    header: list[Cell] = [
        "Class",
        "Example",
        stacked("Claimed", RHO),
        Math("L₀", "$L_0$"),
        Math("Lρ", r"$L_\rho$"),
        stacked("Largest", "ratio"),
        stacked("Least", RHO),
        stacked("Measured", RHO),
        "Caveat",
    ]
    examples = record.result["examples"]
    notes = [
        joined(
            *(_claimed(e["rho"]), " is every larger ρ. The constants and the ratio of "),
            *(LABELS[name][1], " are for ρ = ", exact(e["rho"]["tested"]), "."),
        )
        for name, e in examples.items()
        if e["rho"]["claimed_above"]
    ]
    rows = [[*LABELS[name], *_cells(e)] for name, e in examples.items()]
    return Table("l" * 9, header, rows, notes, padding=5)


def _claimed(rho: dict[str, Any]) -> Cell:
    value = exact(rho["claimed"])
    return joined(value, Math("⁺", "$^+$")) if rho["claimed_above"] else value


def _cells(example: dict[str, Any]) -> list[Cell]:
    return [
        _claimed(example["rho"]),
        Math("0+", "$0^+$") if example["L0"] is None else exact(example["L0"]),
        exact(example["Lrho"]),
        number(example["checks"]["envelope"]["worst_ratio"]),
        exact(example["rho"]["least"]),
        number(example["rho"]["measured"]),
        next((flaw for key, flaw in _FLAWS.items() if not example[key]), ""),
    ]
