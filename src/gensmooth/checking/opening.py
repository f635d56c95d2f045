"""The sentences that open an answer: is the function in the class, and which method to use."""

from gensmooth.checking import caveats
from gensmooth.core.records import Record
from gensmooth.core.verdicts import Verdict

_NEEDS = {"f*": "the least value f*", "R": "the distance R to a minimiser"}


def opening(record: Record) -> list[tuple[str, str]]:
    """Each sentence, with the step rule that it introduces, if any."""
    result = record.result
    chosen = result["recommendation"]
    best, plain = chosen["best"], chosen["without_f_star_or_R"]
    sentences = [(_in_the_class(result), "")]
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


def _in_the_class(result: caveats.Result) -> str:
    s = result["smoothness"]
    ell, everywhere = caveats.ell(s), s.get("everywhere")
    where = " on the box below" if s["box"] and not everywhere else ""
    limits = "" if everywhere else _further_out(result)
    convexity = result["hypotheses"]["convex"]
    if convexity["value"] and convexity["status"] != "certified":
        limits += "; that f is convex is not proved"
    claim = f"its curvature is at most {ell}, where u = ‖∇f‖"
    if everywhere:
        claim = f"on its whole domain {claim}"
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
        return ", but no ℓ holds everywhere"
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
    return caveats.goal(result["recommendation"]["accuracy"], result["settings"]["eps"])


def _name(record: Record, name: str) -> str:
    return f"{record.labels[name]['method']} ({name})"


def _rule(record: Record, name: str) -> str:
    return record.result["theorems"][name]["rule"] or "its file has the rule"


def _calls(record: Record, name: str) -> str:
    found = record.result["theorems"][name]
    values = f" (and {found['function_calls']:,} values of f)" if found["function_calls"] else ""
    return f"{found['gradient_calls']:,}{values}"
