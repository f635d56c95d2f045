"""The answer about a user's function, as text."""

import textwrap
from dataclasses import replace
from typing import Any

from gensmooth.checking import caveats
from gensmooth.checking.table import theorems_table
from gensmooth.core.records import Record

_WIDTH = 100


def text(record: Record) -> str:
    result = record.result
    names, facts = result["variables"], result["hypotheses"]
    on_gap = [result["theorems"][n]["theorem"] for n in caveats.bounds_on_the_gap(record.labels)]
    lines = [
        _entry("Function", caveats.function(result)),
        _entry("Start", _point(names, result["x0"])),
        *([_entry("Your rule", caveats.rule(result))] if caveats.rule(result) else []),
        "",
        *(_entry(*pair) for pair in _smoothness(result)),
        "",
        _entry("Domain", facts["domain"]["note"]),
        _fact("Convex", {True: "yes", False: "no"}.get(facts["convex"]["value"]), facts["convex"]),
        _fact("μ", _number(facts["mu"]["value"]), facts["mu"]),
        _fact("f*", _number(facts["f_star"]["value"], 10), facts["f_star"]),
        _fact("x*", _point(names, facts["x_star"]["value"]), facts["x_star"]),
        "",
        f"Steps to ε = {result['settings']['eps']:g} (the gap for {', '.join(on_gap)}; else ‖∇f‖)",
        replace(theorems_table(record), notes=()).text(),
        "",
    ]
    reasons: dict[str, list[str]] = {}
    for found in result["theorems"].values():
        reasons.setdefault(found["reason"], []).append(found["theorem"])
    lines += [
        _wrapped(f"{', '.join(numbers)}: {why}", 2) for why, numbers in reasons.items() if why
    ]
    return "\n".join(lines)


def _smoothness(result: dict[str, Any]) -> list[tuple[str, str]]:
    s = result["smoothness"]
    status = "; ".join(filter(None, [s["status"], s["note"]]))
    entries = [("Smoothness", ": ".join(filter(None, [caveats.ell(s), status])))]
    if s["box"]:
        entries.append(("Box", caveats.box(result)))
    if "least_rho" in s:
        least, low, high = map(caveats.fraction, [s["least_rho"], *s["least_rho_at_ends"]])
        entries.append(
            ("Least ρ", f"{least} (measured: {low} at the lower end, {high} at the upper)")
        )
    if growth := s.get("growth"):
        detail = "sampled"
        if growth["trend"] == "settles" and s.get("least_rho") != "no power":
            values = ", ".join(f"{value or float('inf'):.3g}" for value in growth["ell"])
            scales = ", ".join(map(str, growth["scales"]))
            detail += f": the least ℓ({growth['u']:.3g}) is {values} at {scales} times a wide box"
        entries.append(("Larger boxes", f"{caveats.beyond(s)} ({detail})"))
    return entries


def _number(value: float | None, digits: int = 6) -> str | None:
    return None if value is None else f"{value + 0.0:.{digits}g}"


def _point(names: list[str], point: list[float] | None) -> str | None:
    if point is None:
        return None
    shown = [f"{name} = {x:.12g}" for name, x in zip(names[:12], point, strict=False)]
    return ", ".join(shown if len(point) <= 12 else [*shown[:3], "…"])


def _fact(label: str, value: str | None, fact: dict[str, Any]) -> str:
    how = ": ".join(filter(None, [fact["status"], fact["note"]]))
    return _entry(label, f"{value or 'none'} ({how})")


def _entry(label: str, body: str | None) -> str:
    return _wrapped(f"{label:<14}{body}", 14)


def _wrapped(line: str, indent: int) -> str:
    return textwrap.fill(
        line, _WIDTH, subsequent_indent=" " * indent, break_long_words=False, break_on_hyphens=False
    )
