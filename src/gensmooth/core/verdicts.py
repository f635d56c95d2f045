"""The verdicts, and how several make one."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum


class Verdict(StrEnum):
    """From the most to the least serious."""

    VIOLATED = "violated"
    NOT_APPLICABLE = "not applicable"
    INCONCLUSIVE = "inconclusive"
    UNBROKEN = "unbroken"
    """Of a claim on a whole class: a search found no counterexample, and there is no proof."""
    HOLDS = "holds"


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    reason: str = ""


def labelled(label: str, reason: str) -> str:
    return f"{label}: {reason}" if label else reason


def expect(met: bool, otherwise: str) -> Outcome:
    """Something an experiment sets out to show. Missing it is no counterexample to the original."""
    return Outcome(Verdict.HOLDS) if met else Outcome(Verdict.INCONCLUSIVE, otherwise)


def combine(outcomes: Iterable[Outcome]) -> Outcome:
    """The most serious verdict, with every distinct reason given for it."""
    given = list(outcomes)
    for verdict in Verdict:
        if reasons := dict.fromkeys(o.reason for o in given if o.verdict is verdict):
            return Outcome(verdict, "; ".join(filter(None, reasons)))
    return Outcome(Verdict.INCONCLUSIVE, "nothing was checked")
