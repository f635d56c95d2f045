"""What an answer rests on, in words. Every figure and table that leaves the answer carries it."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

Result = dict[str, Any]
_LONGEST_FORMULA = 400
_RULE = ["step", "momentum", "bound", "measure"]


def bounds_on_the_gap(labels: Mapping[str, Any]) -> list[str]:
    """The names of those theorems. The others bound the gradient."""
    return [name for name, label in labels.items() if "gap" in label["measure"]]


def goal(accuracy: str, eps: float) -> str:
    return f"{'a gap f − f*' if accuracy == 'gap' else 'a gradient norm'} of {eps:g}"


def function(result: Result) -> str:
    if not result["formula"]:
        return "NumPy callables"
    if data := result.get("data"):
        as_is = result["settings"].get("as_is", False)
        count = len(result["variables"]) - (not as_is)
        kind = f"{count} unscaled" if as_is else f"an intercept and {count} standardised"
        return (
            f"f(w) = {result['formula']}, the {data['loss']} loss of the target y "
            f"({data['target']}) over {data['rows']:,} rows, where z = a·w and a holds "
            f"{kind} feature{'s' if count > 1 else ''}"
        )
    return f"f({', '.join(result['variables'])}) = {result['formula']}"


def rule(result: Result) -> str:
    """The rule that was typed, or nothing."""
    typed = {key: " ".join((result["settings"].get(key) or "").split()) for key in _RULE}
    if not typed["step"]:
        return ""
    momentum = f", β = {typed['momentum']}" if typed["momentum"] else ""
    bound = f"; {typed['measure']} ≤ {typed['bound']}" if typed["bound"] else ""
    return f"η = {typed['step']}{momentum}{bound}"


def ell(smoothness: Result) -> str:
    """Empty if there is none."""
    if "claim" in smoothness:
        return f"ℓ(u) = {smoothness['claim']}"
    return power_ell(smoothness) if smoothness["L0"] else ""


def power_ell(s: Result) -> str:
    return f"ℓ(u) = {power(s)}"


def power(s: Result, times: str = " ") -> str:
    """L₀ + L_ρ u^ρ as a formula, without a factor or an exponent of 1."""
    factor = "" if s["Lrho"] == 1 else f"{s['Lrho']:.6g}{times}"
    raised = "u" if s["rho"] == 1 else f"u^({fraction(s['rho'])})"
    return f"{s['L0']:.6g}" + (f" + {factor}{raised}" if s["Lrho"] else "")


def box(result: Result) -> str:
    sides = zip(result["variables"], result["smoothness"]["box"], strict=True)
    return ", ".join(f"{_short(a)} ≤ {x} ≤ {_short(b)}" for x, (a, b) in sides)


def _short(number: float) -> str:
    return repr(float(number)).removesuffix(".0")


def fraction(rho: float | str | None) -> str:
    if rho is None or isinstance(rho, str):
        return rho or "undecided"
    simple = Fraction(rho).limit_denominator(1000)
    return str(simple) if float(simple) == rho else f"{rho:.15g}"


def beyond(smoothness: Result) -> str:
    """What the samples outside the box suggest."""
    growth = smoothness.get("growth") or {"trend": "undecided"}
    if "kink" in growth:
        return f"f has a kink at {growth['kink']}, so no global ℓ seems to exist"
    if smoothness.get("least_rho") == "no power":
        return "the constants keep growing, so no power of u seems to give a global ℓ"
    if growth["trend"] == "growing":
        return "the constants keep growing, so no global ℓ seems to exist"
    return "the samples cannot tell whether a global ℓ exists"


def whole(result: Result) -> Result:
    """What is proved on the whole domain. Older records hold nothing of it."""
    return result.get("global") or {"status": "undecided"}


def rests_on_the_box(result: Result) -> bool:
    return bool(result["smoothness"]["box"] and result.get("rests_on_the_box", True))


def caveats(result: Result) -> list[str]:
    """Sentences on the function, ℓ, where it holds, and what is seen beyond."""
    s, shown = result["smoothness"], function(result)
    if len(shown) > _LONGEST_FORMULA:
        shown = shown[:_LONGEST_FORMULA] + "… (in full in result.json)"
    status = f"{ell(s) or 'ℓ-smoothness'} is {s['status']}"
    own = [f"Your rule (own): {rule(result)[:_LONGEST_FORMULA]}."] if rule(result) else []
    if s.get("everywhere"):
        others = []
        if rests_on_the_box(result):
            others = [f"Convexity, μ or f* is proved only on the box {box(result)}."]
        return [f"{shown}.", f"{status} on the whole domain.", *others, *own]
    if s["status"] not in ("certified", "sampled") or not s["box"]:
        return [f"{shown}.", f"{status}: {s['note']}.", *own]
    return [
        f"{shown}.",
        f"{status} on the box {box(result)}. Every verdict is for that box only.",
        _beyond_the_box(result),
        *own,
    ]


def _beyond_the_box(result: Result) -> str:
    match whole(result)["status"]:
        case "certified":
            return f"On the whole domain, {power_ell(whole(result))} is certified."
        case "refuted":
            return "On the whole domain, it is proved that no ℓ exists."
    return f"Beyond the box (sampled): {beyond(result['smoothness'])}."
