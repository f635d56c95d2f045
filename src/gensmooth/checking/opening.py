"""The sentences that open an answer: a conjecture's verdict, the class, and the method to use."""

from collections import Counter

from gensmooth.checking import caveats
from gensmooth.core.records import Record
from gensmooth.core.verdicts import Verdict

_FOUND = ("certified", "sampled")
_NEEDS = {"f*": "the least value f*", "R": "the distance R to a minimiser"}


def opening(record: Record) -> list[tuple[str, str]]:
    """Each sentence, with the step rule that it introduces, if any."""
    result = record.result
    chosen = result["recommendation"]
    best, plain = chosen["best"], chosen["without_f_star_or_R"]
    sentences = [(in_the_class(result), "")]
    if best is None:
        return [*sentences, (_why_no_method(record), "")]
    needs = " and ".join(_NEEDS[name] for name in record.labels[best]["needs"])
    caveat = f"; but it needs {needs}, which you seldom have" if needs else ""
    fewest = (
        f"Of the methods with a guarantee, {_name(record, best)} needed the fewest gradient calls "
        f"to reach {_goal(result)}, namely {_calls(record, best)}{caveat}:"
    )
    sentences.append((fewest, _rule(record, best)))
    if plain and plain != best:
        other = f"The best that needs neither f* nor R is {_name(record, plain)}, with "
        sentences.append((f"{other}{_calls(record, plain)}:", _rule(record, plain)))
    return sentences


def conjectures(record: Record) -> list[str]:
    """The names of the user's theorems and typed rule, which alone record how their runs stop."""
    return [name for name, found in record.result["theorems"].items() if "stop" in found]


def verdict_on(record: Record, name: str) -> str:
    """The verdict on a conjecture, with its reason."""
    found = record.result["theorems"][name]
    what = "Your rule" if name == "own" else "Your theorem"
    verb = "holds" if found["verdict"] == Verdict.HOLDS else f"is {found['verdict']}:"
    return f"{what} ({name}) {verb} {found['reason']}."


def in_brief(record: Record) -> list[str]:
    """Our theorems' verdicts, and the recommendation, in a line each."""
    own, best = conjectures(record), record.result["recommendation"]["best"]
    ours = {name: found for name, found in record.result["theorems"].items() if name not in own}
    counts = Counter(found["verdict"] for found in ours.values())
    tally = ", ".join(f"{v}: {counts[v]}" for v in reversed(Verdict) if counts[v])
    lines = [f"Our {len(ours)} theorems on this function ({tally}) are listed by --json."]
    lines += [
        f"{_name(record, name)} is violated: {found['reason']}."
        for name, found in ours.items()
        if found["verdict"] == Verdict.VIOLATED
    ]
    if best:
        fewest = f"needed the fewest gradient calls: {_calls(record, best)}"
        lines.append(f"Of their methods, {_name(record, best)} {fewest}.")
    return lines


def in_the_class(result: caveats.Result) -> str:
    """Whether f is ℓ-smooth, and where."""
    s = result["smoothness"]
    ell, everywhere = caveats.ell(s), s.get("everywhere")
    where = " on the box below" if s["box"] and not everywhere else ""
    limits = "" if everywhere else _further_out(result)
    convexity, domain = (result["hypotheses"][name] for name in ("convex", "domain"))
    if domain["value"] is False:
        limits += "; but the domain ends where f is finite, so f is not closed"
    if convexity["value"] and convexity["status"] != "certified":
        limits += "; that f is convex is not proved"
    claim = f"its curvature is at most {ell}, where u = ‖∇f‖"
    if everywhere:
        claim = f"on its whole domain {claim}"
    if where and caveats.whole(result)["status"] == "refuted" and s["status"] in _FOUND:
        how = "it is proved that" if s["status"] == "certified" else "at every sample"
        outside = "f is not in the class: no ℓ holds on its whole domain"
        return f"{outside}. On the box below, {how} {claim}{limits}."
    match s["status"]:
        case "certified":
            return f"f is in the class{where}: it is proved that {claim}{limits}."
        case "sampled":
            return f"f appears to be in the class{where}: at every sample {claim}{limits}."
        case "refuted" if ell:
            return f"f is not in the class of {ell}: its curvature exceeds that at the point below."
        case "refuted":
            return "f is not in the class: it has a kink, which no ℓ fits."
    return "Whether f is in the class is undecided."


def _further_out(result: caveats.Result) -> str:
    whole = caveats.whole(result)
    if whole["status"] == "refuted":
        return ""
    if whole.get("claim", {}).get("status") == "refuted":
        return ", but this ℓ fails further out"
    grows = (result["smoothness"].get("growth") or {}).get("trend") == "growing"
    return ", though no ℓ seems to hold everywhere" if grows else ""


def _why_no_method(record: Record) -> str:
    found = record.result["theorems"]
    if all(theorem["verdict"] == Verdict.NOT_APPLICABLE for theorem in found.values()):
        return "No theorem applies, so no method has a guarantee here."
    if any(theorem["steps_observed"] == 0 for theorem in found.values()):
        return "The start already meets ε, so no method is recommended."
    return f"No method with a guarantee is seen to reach {_goal(record.result)}; the notes say why."


def _goal(result: caveats.Result) -> str:
    goal = caveats.goal(result["recommendation"]["accuracy"], result["settings"]["eps"])
    return f"{goal} without noise" if result["settings"].get("sigma") else goal


def _name(record: Record, name: str) -> str:
    return f"{record.labels[name]['method']} ({name})"


def _rule(record: Record, name: str) -> str:
    return record.result["theorems"][name]["rule"] or "its file has the rule"


def _calls(record: Record, name: str) -> str:
    found = record.result["theorems"][name]
    values = f" (and {found['function_calls']:,} values of f)" if found["function_calls"] else ""
    steps = found["steps_observed"]
    in_steps = "" if steps == found["gradient_calls"] else f" in {steps:,} step{'s' * (steps != 1)}"
    return f"{found['gradient_calls']:,}{values}{in_steps}"
