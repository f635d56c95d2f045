"""The answer about a user's function, as text."""

import textwrap
from collections import Counter
from dataclasses import replace
from typing import Any

from gensmooth.checking import caveats, fitted
from gensmooth.checking.opening import conjectures, in_brief, in_the_class, opening, verdict_on
from gensmooth.checking.table import (
    comparison_table,
    in_a_few_words,
    legend,
    not_applicable,
    short_name,
    theorems_table,
)
from gensmooth.core.records import Record
from gensmooth.core.verdicts import Verdict
from gensmooth.render.table import SCREEN


def text(record: Record) -> str:
    """Write the answer as text. If there is a conjecture, its verdict comes first."""
    own = conjectures(record)
    parts = [_opening(record, own), _facts(record.result)]
    if "data" in record.result and (table := fitted.coefficients_table(record.result)):
        parts.append([table.text()])
    parts.append([_wrapped(line, 2) for line in in_brief(record)] if own else _theorems(record))
    if "comparison" in record.result:
        parts.append([_comparison(record)])
    return "\n\n".join("\n".join(lines) for lines in parts)


def _opening(record: Record, own: list[str]) -> list[str]:
    if own:
        verdicts = [_wrapped(verdict_on(record, name), 2) for name in own]
        return [*verdicts, "", _wrapped(in_the_class(record.result), 0)]
    lines = []
    for sentence, rule in opening(record):
        lines += [_wrapped(sentence, 0), *(_wrapped(f"    {x}", 8) for x in rule.splitlines())]
    return lines


def _facts(result: dict[str, Any]) -> list[str]:
    names, facts = result["variables"], result["hypotheses"]
    start, x_star = _point(names, result["x0"]), _point(names, facts["x_star"]["value"])
    if "data" in result:
        start, x_star = "w = 0", x_star and "as below"
    return [
        _entry("Function", caveats.function(result)),
        *([_entry("Data", fitted.reading(result))] if "data" in result else []),
        _entry("Start", start),
        *([_entry("Your rule", caveats.rule(result))] if caveats.rule(result) else []),
        *(_entry(*pair) for pair in _smoothness(result)),
        _entry("Domain", facts["domain"]["note"]),
        _fact("Convex", {True: "yes", False: "no"}.get(facts["convex"]["value"]), facts["convex"]),
        _fact("μ", _number(facts["mu"]["value"]), facts["mu"]),
        _fact("f*", _number(facts["f_star"]["value"], 10), facts["f_star"]),
        _fact("x*", x_star, facts["x_star"]),
    ]


def _theorems(record: Record) -> list[str]:
    table, absent = replace(theorems_table(record), notes=()), not_applicable(record)
    if not table.rows:
        return [_wrapped(absent, 2)]
    notes = [_wrapped(note, 2) for note in [*_reasons(record), absent] if note]
    return [table.text(), *notes, "", _wrapped(legend(record), 0)]


def _comparison(record: Record) -> str:
    if reason := record.result["comparison"].get("reason"):
        return _wrapped(f"No methods are compared, since {reason}.", 0)
    return comparison_table(record, with_caveats=False).text()


def _reasons(record: Record) -> list[str]:
    """Theorems with the same reason share a line. What most verdicts rest on is said once."""
    theorems = record.result["theorems"]
    bases = Counter(
        found["reason"] for found in theorems.values() if found["verdict"] == Verdict.HOLDS
    )
    basis = max(bases, key=bases.__getitem__, default="")
    reasons: dict[str, list[str]] = {}
    for name, found in theorems.items():
        if found["verdict"] != Verdict.NOT_APPLICABLE and found["reason"] not in ("", basis):
            reasons.setdefault(found["reason"], []).append(short_name(record, name))
    lines = [
        f"{', '.join(names) if why in bases else in_a_few_words(names)}: "
        + why.removesuffix(f"; {basis}")
        for why, names in reasons.items()
    ]
    each = "Each verdict" if len(bases) == 1 else "Each other verdict"
    return [*lines, f"{each}: {basis}." if basis else ""]


def _smoothness(result: dict[str, Any]) -> list[tuple[str, str]]:
    s, whole = result["smoothness"], caveats.whole(result)
    status = s["status"] + (" everywhere" if s.get("everywhere") else "")
    status = "; ".join(filter(None, [status, s["note"]]))
    entries = [("Smoothness", ": ".join(filter(None, [caveats.ell(s), status])))]
    if caveats.rests_on_the_box(result):
        entries.append(("Box", caveats.box(result)))
    if "proof" in whole and result["formula"]:
        entries.append(("Global", _whole_domain(result)))
    if whole["status"] == "undecided" and "least_rho" not in whole and s["box"]:
        entries += _sampled_further_out(s)
    return entries


def _whole_domain(result: dict[str, Any]) -> str:
    s, whole = result["smoothness"], result["global"]
    found = "refuted: no ℓ exists" if whole["status"] == "refuted" else whole["status"]
    if whole["status"] == "certified" and not s["everywhere"]:
        found = f"on the whole domain, {caveats.power_ell(whole)}: certified"
    line = f"{found}. {whole['proof']}"
    if (claim := whole.get("claim")) and not s["everywhere"] and s["status"] != "refuted":
        where = f" at {_point(result['variables'], claim['witness'])}" if claim["witness"] else ""
        line += f" Your ℓ is {claim['status']} on the whole domain"
        line += f": {claim['note']}{where}." if claim["status"] == "refuted" else "."
    return line


def _sampled_further_out(s: dict[str, Any]) -> list[tuple[str, str]]:
    entries = []
    if "least_rho" in s:
        least, low, high = map(caveats.fraction, [s["least_rho"], *s["least_rho_at_ends"]])
        entries.append(
            ("Least ρ", f"{least} (measured: {low} at the lower end, {high} at the upper)")
        )
    if growth := s.get("growth"):
        detail = "sampled"
        if growth["trend"] != "growing" and s.get("least_rho") != "no power":
            values = ", ".join(f"{value or float('inf'):.3g}" for value in growth["ell"])
            scales = ", ".join(map(str, growth["scales"]))
            rho = f"with ρ = {caveats.fraction(growth['rho'])}, " if "rho" in growth else ""
            least = f"the least ℓ({growth['u']:.3g})"
            detail += f": {rho}{least} is {values} at {scales} times a wide box"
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
        line, SCREEN, subsequent_indent=" " * indent, break_long_words=False, break_on_hyphens=False
    )
