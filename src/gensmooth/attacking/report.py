"""The answer of an attack in words and as a figure, from its record alone.

Matplotlib is slow to load, so only the functions that draw import it.
"""

import math
import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np

from gensmooth.core.records import Record
from gensmooth.render.table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_NUMBERED = 6
_MOST_PIECES_SHOWN = 8
_FEWEST_DIGITS = 40
_UNSTABLE = " The run is unstable, so in floats it gives other numbers."
_CURVATURES = {"steepest": "ℓ(|f′|)", "concave": "−ℓ(|f′|)"}


def text(record: Record) -> str:
    """Return all that `gensmooth attack` prints."""
    r = record.result
    blocks = [_wrapped(_headline(r)), _claims(r), _function(record), _wrapped(_searched(r))]
    return "\n\n".join(filter(None, blocks))


def _headline(r: dict[str, Any]) -> str:
    """Say whether a claim is broken, or else how near the worst function comes."""
    T, measure, failure = r["steps"], r["measure_in_words"], r["counterexample"]
    if failure:
        digits = failure["digits"]
        confirmed = f"{_breach(failure, measure)} mpmath confirms it, with {digits} digits."
        return confirmed + (_UNSTABLE if digits > _FEWEST_DIGITS else "")
    doubts = [
        f" The claim '{name}' fails in float64, but that is no counterexample: {claim['doubt']}."
        for name, claim in r["claims"].items()
        if claim["doubt"]
    ]
    if r["worst"] is None:
        found = f"On the worst function found, the run overflows or leaves the domain by T = {T:,}."
    elif r["bound"] is None:
        found = f"On the worst function found, {measure} is {r['worst']:.7g} at T = {T:,}."
    else:
        share = "" if r["ratio"] is None else f" reaches {r['ratio']:.4g} of the bound"
        found = (
            f"The worst function found{share or ' meets the bound'} at T = {T:,}: {measure} is "
            f"{r['worst']:.6g}, and the bound is {r['bound']:.6g}."
        )
    none = f"No counterexample was {'confirmed' if doubts else 'found'}. " if r["claims"] else ""
    return none + found + "".join(doubts)


def _breach(failure: dict[str, Any], measure: str) -> str:
    """Say where a counterexample breaks its claim, and by how much."""
    claim, step, lhs, rhs = (failure[key] for key in ("claim", "step", "lhs", "rhs"))
    what = "The bound" if claim == "bound" else f"The claim '{claim}'"
    if lhs is None:
        return f"{what} is broken: at step {step:,} the run overflows or leaves the domain."
    if claim == "bound" and (failure["measured"] or 0) > (failure["bound"] or 0):
        lhs, rhs = failure["measured"], failure["bound"]
        sides = f"{measure} is {lhs:.6g}, and the bound is {_number(rhs)}"
    else:
        sides = f"its left side is {lhs:.6g}, and its right side {_number(rhs)}"
    if rhs is not None:
        is_factor = lhs > 1.001 * rhs > 0
        sides += f" (a factor {lhs / rhs:.4g})" if is_factor else f" ({lhs - rhs:.3g} too much)"
    return f"{what} is broken at {'T =' if claim == 'bound' else 'step'} {step:,}: {sides}."


def _claims(r: dict[str, Any]) -> str:
    """Tabulate how near each claim comes to breaking, if there are several."""
    if len(r["claims"]) < 2:
        return ""
    rows = [
        [
            name,
            "n/a" if claim["ratio"] is None else f"{claim['ratio']:.4g}",
            f"broken at step {claim['step']:,}" if claim["broken"] else "not broken",
        ]
        for name, claim in r["claims"].items()
    ]
    return Table("lrl", ["Claim", "Largest left side / right side", "Result"], rows).text()


def _function(record: Record) -> str:
    """Describe the worst function, with a table of its pieces if they are few."""
    f, pieces = record.result["function"], record.tables["pieces"]
    mu = record.result["searched"]["mu"]
    shape = "convex" if f["convex"] else "not convex"
    start = (
        f"The function is {shape}, and its least value is 0, at "
        f"x = {f['x_star']:.6g}. The start is x₀ = {f['x0']:.6g}, where g0 = {f['g0']:.6g} and "
        f"Δ = {f['Delta']:.6g}."
    )
    if len(pieces) > _MOST_PIECES_SHOWN:
        return _wrapped(f"{start} It has {len(pieces):,} pieces, which --out writes.")
    rows = [
        [
            *map(_number, (piece.x_from, piece.x_to)),
            _CURVATURES.get(piece.kind, f"{mu:g}"),
            *map(_number, (piece.gradient_from, piece.gradient_to)),
        ]
        for piece in pieces.itertuples()
    ]
    table = Table("rrlrr", ["From x", "to x", "f″", "From f′", "to f′"], rows)
    return f"{_wrapped(start)}\n\n{table.text()}"


def _searched(r: dict[str, Any]) -> str:
    """Say which functions were searched, and what that shows."""
    searched, stated = r["searched"], r["settings"]
    kind = "convex" if searched["convex"] else "convex and non-convex"
    kind = f"{searched['mu']:g}-strongly convex" if searched["mu"] else kind
    names = {"R": "R", "g0": "g0", "gap0": "Δ"}
    limits = ", ".join(f"{name} ≤ {stated[key]:g}" for key, name in names.items() if stated[key])
    words = [
        f"The search tried {searched['functions']:,} {kind} functions, with ℓ(u) = "
        f"{searched['ell']} and {limits}."
    ]
    if not searched["exact_ell"]:
        words.append("In their pieces, ℓ stands for a piecewise affine function under it.")
    if searched["eta"] is not None:
        words.append(f"The theorem's step at those limits is η = {searched['eta']:.6g}.")
    return " ".join([*words, r["scope"]])


def _number(value: float | None) -> str:
    return "" if value is None or math.isnan(value) else f"{value:.6g}".replace("inf", "∞")


def _wrapped(paragraph: str) -> str:
    return textwrap.fill(paragraph, 100, break_on_hyphens=False)


def draw(record: Record) -> "Figure":
    """Draw the worst function with the iterates, its curvature, and the run against the bound."""
    from gensmooth.render.style import BOUND, colour, finish, heading, panels

    figure, (values, curvature, run) = panels(1, 3, height=2.0)
    curve, iterates = record.tables["curve"], record.tables["iterates"]
    shown = iterates[iterates["x"].between(curve["x"].min(), curve["x"].max())]
    # A steep side would dwarf the part that the run visits.
    curve = curve[curve["f"] <= 1.5 * shown["gap"].max()]
    values.plot(curve["x"], curve["f"], color=colour(0))
    values.plot(shown["x"], shown["gap"], "o", color=colour(1))
    start = shown[["x", "gap"]].iloc[0]
    values.plot(*start, "o", color=colour(1), markersize=6, markerfacecolor="none", label="start")
    values.legend(loc="upper center", handlelength=1, frameon=True, edgecolor="0.7", borderpad=0.3)
    values.set(xlabel="$x$", ylabel="$f(x)$", title="Function and iterates")
    curvature.plot(curve["x"], curve["curvature"], color=colour(0))
    curvature.plot(curve["x"], curve["ell"], **BOUND)
    limit = r"\ell(|f^{\prime}|)"
    if not record.result["function"]["convex"]:
        curvature.plot(curve["x"], -curve["ell"], **BOUND)
        limit = rf"\pm{limit}"
    curvature.set(xlabel="$x$", ylabel=r"$f^{\prime\prime}(x)$", title=f"Curvature, and ${limit}$")
    for axes in (values, curvature):
        axes.ticklabel_format(scilimits=(-2, 4), useMathText=True)
    if curve["ell"].max() > 1000 * (least := curve["ell"].min()):
        curvature.set_yscale("symlog", linthresh=least)
        curvature.yaxis.get_major_locator().set_params(numticks=_MOST_NUMBERED)  # type: ignore[call-arg]
    if record.result["function"]["pieces"] > len(curve):
        curvature.set_xlabel("$x$ (a sample of the pieces)")
    _against_the_bound(run, record)
    heading(figure, [_headline(record.result), record.result["scope"]])
    return finish(figure)


def _against_the_bound(axes: "Axes", record: Record) -> None:
    from matplotlib.ticker import MaxNLocator

    from gensmooth.render.style import BOUND, colour, drawable, note

    run = drawable(record.tables["iterates"])
    title = "Run, and its bound" if run["bound"].count() else "Run"
    measure = record.result["measure_in_words"].removeprefix("the ")
    axes.set(xlabel="step $t$", ylabel=measure, title=title)
    if not run["measured"].count():
        axes.set(xticks=[], yticks=[])
        return note(axes, "0 or not finite\nfrom the first step", 0.5, 0.5, ha="center")
    axes.plot(run["t"], run["measured"], "o-", color=colour(1), markersize=2)
    axes.plot(run["t"], run["bound"], marker="x" if run["bound"].count() == 1 else "", **BOUND)
    sizes = run[["measured", "bound"]].to_numpy()
    axes.set_yscale("log" if np.nanmax(sizes) > 10 * np.nanmin(sizes) else "linear")
    if run["t"].max() > 30:
        return axes.set_xscale("log")
    return axes.xaxis.set_major_locator(MaxNLocator(_MOST_NUMBERED, integer=True))
