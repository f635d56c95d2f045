"""The answer of an attack in words, from its record alone."""

import math
import textwrap
from typing import Any

from gensmooth.core.records import Record
from gensmooth.render.table import SCREEN, Table

_MOST_PIECES_SHOWN = 8
_FEWEST_DIGITS = 40
_UNSTABLE = " The run is unstable, so in floats it gives other numbers."
_CURVATURES = {"steepest": "ℓ(|f′|)", "concave": "−ℓ(|f′|)"}


def text(record: Record) -> str:
    """Return all that `gensmooth attack` prints."""
    result = record.result
    blocks = [_wrapped(headline(result)), _claims(result), _function(record), _searched(result)]
    return "\n\n".join(filter(None, blocks))


def headline(result: dict[str, Any]) -> str:
    """Say whether a claim is broken, or else how near the worst function comes."""
    T, measure, failure = result["steps"], result["measure_in_words"], result["counterexample"]
    if failure:
        digits = failure["digits"]
        confirmed = f"{_breach(failure, measure)} mpmath confirms it, with {digits} digits."
        return confirmed + (_UNSTABLE if digits > _FEWEST_DIGITS else "")
    worst, bound, ratio, claims = (result[key] for key in ("worst", "bound", "ratio", "claims"))
    doubts = [
        f" The claim '{name}' fails in float64, but that is no counterexample: {claim['doubt']}."
        for name, claim in claims.items()
        if claim["doubt"]
    ]
    if worst is None:
        words = f"On the worst function found, the run overflows or leaves the domain by T = {T:,}."
    elif bound is None:
        words = f"On the worst function found, {measure} is {worst:.7g} at T = {T:,}."
    else:
        how_near = "meets the bound" if ratio is None else f"reaches {ratio:.4g} of the bound"
        sides = f"{measure} is {worst:.6g}, and the bound is {bound:.6g}"
        words = f"The worst function found {how_near} at T = {T:,}: {sides}."
    none = f"No counterexample was {'confirmed' if doubts else 'found'}. " if claims else ""
    return none + words + "".join(doubts)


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


def _claims(result: dict[str, Any]) -> str:
    """Tabulate how near each claim comes to breaking, if there are several."""
    if len(result["claims"]) < 2:
        return ""
    rows = [
        [
            name,
            "n/a" if claim["ratio"] is None else f"{claim['ratio']:.4g}",
            f"broken at step {claim['step']:,}" if claim["broken"] else "not broken",
        ]
        for name, claim in result["claims"].items()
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


def _searched(result: dict[str, Any]) -> str:
    """Say which functions were searched, and what that shows."""
    searched, stated = result["searched"], result["settings"]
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
    return _wrapped(" ".join([*words, result["scope"]]))


def _number(value: float | None) -> str:
    return "" if value is None or math.isnan(value) else f"{value:.6g}".replace("inf", "∞")


def _wrapped(paragraph: str) -> str:
    return textwrap.fill(paragraph, SCREEN, break_on_hyphens=False)
