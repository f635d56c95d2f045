"""Bracket the worst measure at T: by a function from below, and by a proof from above.

Each side helps the other. For a constant ℓ the proof comes first, and its solution is all but the
worst function. Otherwise the function comes first, and its value tells the proof where to stop.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gensmooth.attacking.cases import WorstCase, case_to_show, worst_cases
from gensmooth.attacking.interpolation import Answers
from gensmooth.attacking.proof.branching import Proof, prove, prove_bound
from gensmooth.attacking.proof.question import Question
from gensmooth.attacking.scoring import BOUND_AT_T
from gensmooth.attacking.search import Search


class Bracket(NamedTuple):
    """The worst case of each goal, the largest measure at T that was found, and the proof."""

    cases: dict[str, WorstCase]
    lower: float
    proof: Proof


@np.errstate(all="ignore")
def bracket(search: Search, question: Question | str, every_claim: bool = True) -> Bracket:
    """Search, and prove what can be proved. A `question` that is text says why nothing can."""
    target = search.target
    if isinstance(question, str):
        cases = worst_cases(search, every_claim)
        return Bracket(cases, cases[BOUND_AT_T].measured, Proof(reason=question))
    proof = prove(question) if question.is_one_programme else None
    solved = proof.witness if proof else None
    witness = Answers(solved.x, solved.gradient, solved.value) if solved else None
    ceiling = proof.upper if proof and proof.upper is not None else np.inf
    cases = worst_cases(search, every_claim, witness, np.inf if target.has_bound else ceiling)
    lower = cases[BOUND_AT_T].measured
    if target.has_bound and _may_be_worse(search, cases[BOUND_AT_T]):
        unbounded = search.against(replace(target, has_bound=False))
        if worst := unbounded.worst(BOUND_AT_T, None, witness, ceiling):
            lower = np.fmax(lower, worst.score)
        search.tried += unbounded.tried
    if not np.isfinite(lower):
        return Bracket(cases, lower, Proof(reason="a run overflows, or does not last to T"))
    proof = proof or prove(question, lower)
    if target.has_bound and not case_to_show(cases).counterexample:
        proof = prove_bound(question, proof)
    return Bracket(cases, lower, proof)


def _may_be_worse(search: Search, case: WorstCase) -> bool:
    """Return whether the bound is larger at the limits, so that the measure may be larger too."""
    target, at_limits = search.target, search.space.stand_in()
    T = np.array([float(target.steps)])
    [bound] = target.theorem.bound(at_limits, target.constants(at_limits), T)
    return not bound <= case.bound * (1 + 1e-6) < np.inf
