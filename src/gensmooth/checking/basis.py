"""Where a theorem's hypotheses are known to hold, and so what its verdict rests on."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from gensmooth.checking.facts import Diagnosis, Fact
from gensmooth.core.problem import EVERYWHERE, Box, Problem, contains


def _needed(found: Diagnosis, hypotheses: Collection[str]) -> dict[str, Fact]:
    """Beside ℓ. A minimiser is a point that attains f*, so it holds wherever f* does."""
    facts = found.facts
    needed = {"closedness": facts.domain, "f*": facts.f_star}
    if "convex" in hypotheses or "strongly_convex" in hypotheses:
        needed["convexity"] = facts.convex
    if "strongly_convex" in hypotheses and facts.mu.value:
        needed["μ"] = facts.mu
    return needed


def rests_on_the_box(found: Diagnosis, hypotheses: Collection[str]) -> bool:
    if not found.smoothness.everywhere:
        return isinstance(found.smoothness.region, Box)
    return any(isinstance(fact.region, Box) for fact in _needed(found, hypotheses).values())


def basis(found: Diagnosis, hypotheses: Collection[str]) -> str:
    proved = found.smoothness.status == "certified"
    if rests_on_the_box(found, hypotheses):
        return "on the box only" if proved else "on the box only, where ℓ is only sampled"
    if not proved:
        return "ℓ is only sampled"
    needed = _needed(found, hypotheses).items()
    unproved = " and ".join(name for name, fact in needed if fact.region != EVERYWHERE)
    return "on the whole domain" + (f", with no proof of {unproved}" if unproved else "")


def problem_for(found: Diagnosis, hypotheses: Collection[str]) -> Problem | None:
    """A run stops at the walls of the box only if they matter, or if the user has set them."""
    problem = found.problem
    if problem is None or not isinstance(problem.region, Box):
        return problem
    if found.box_is_given or rests_on_the_box(found, hypotheses):
        if problem.x_star is None or contains(problem.region.sides, problem.x_star):
            return problem
        return replace(problem, x_star=None)
    return replace(problem.within(problem.region.widened(np.inf)), region=EVERYWHERE)
