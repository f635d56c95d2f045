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
    at_limits, is_alike = _bound_at_the_limits(search) if target.has_bound else (1.0, True)
    cases = worst_cases(search, every_claim, witness, ceiling / at_limits if is_alike else np.inf)
    lower = cases[BOUND_AT_T].measured
    has_the_largest_bound = at_limits <= cases[BOUND_AT_T].bound * (1 + 1e-6) < np.inf
    if target.has_bound and not has_the_largest_bound:
        # A function with a larger bound may have a larger measure, though a smaller ratio.
        unbounded = search.against(replace(target, has_bound=False))
        if worst := unbounded.worst(BOUND_AT_T, None, witness, ceiling):
            lower = np.fmax(lower, worst.score)
        search.tried += unbounded.tried
    if not np.isfinite(lower):
        return Bracket(cases, lower, Proof(reason="a run overflows, or does not last to T"))
    proof = proof or prove(question, lower)
    if proof.upper is not None and lower > proof.upper * (1 + 1e-6):
        reason = (
            "a run exceeds what was proved, so the method that ran is not the one that was read"
        )
        return Bracket(cases, lower, Proof(reason=reason))
    if target.has_bound and not case_to_show(cases).counterexample:
        proof = prove_bound(question, proof)
    return Bracket(cases, lower, proof)


def _bound_at_the_limits(search: Search) -> tuple[float, bool]:
    """Return the bound at T for a start at the limits, and whether it seems to serve every start.

    It does if it is a constant, or if it grows as s² on s²f(x/s), as the measure does for a
    constant ℓ and known steps. A ceiling on the measure is then one on the ratio, and can end the
    search early. No proof rests on that.
    """
    target, space, T = search.target, search.space, np.array([float(search.target.steps)])
    problems = [space.stand_in(), *search.probes]
    at_limits, *own = (target.theorem.bound(f, target.constants(f), T)[0] for f in problems)
    squares = np.square([space.largest_scale(f) for f in search.probes])
    return at_limits, any(np.allclose(each, at_limits, 1e-9, 0) for each in (own, own * squares))
