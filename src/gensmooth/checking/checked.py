"""A user's function under each upper-bound theorem: whether it applies, and a real run."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from gensmooth.checking import data
from gensmooth.checking.application import (
    Application,
    conjecture,
    default_budget,
    deterministic,
    stochastic,
)
from gensmooth.checking.basis import basis, problem_for, rests_on_the_box
from gensmooth.checking.caveats import power
from gensmooth.checking.comparing import comparison
from gensmooth.checking.facts import Diagnosis
from gensmooth.checking.formula.diagnosis import diagnose, undiagnosed
from gensmooth.checking.language.reading import read_rule
from gensmooth.checking.recommendation import recommendation
from gensmooth.checking.request import AnyProblem, Claims, DataProblem
from gensmooth.checking.typed_rule import as_theorem
from gensmooth.core.errors import InputError
from gensmooth.core.problem import Problem, Sampled
from gensmooth.core.records import Record
from gensmooth.core.verdicts import Outcome, Verdict
from gensmooth.verify.checks import tallies
from gensmooth.verify.finding import built_in
from gensmooth.verify.hypotheses import NAMES
from gensmooth.verify.statement import ORIGINAL, Statement


@dataclass(frozen=True)
class Checked:
    """All that `check` finds."""

    diagnosis: Diagnosis
    settings: Claims
    theorems: Sequence[Statement]
    results: dict[str, Application]
    """By the theorem's name."""

    def record(self, compare: bool = False) -> Record:
        found, columns = self.diagnosis, ["theorem", "t", "measured", "bound"]
        traces = [
            result.trace.assign(theorem=name)[columns]
            for name, result in self.results.items()
            if result.trace is not None
        ]
        tables = {
            "curvature": _curvature(found),
            "trajectories": pd.concat(traces or [pd.DataFrame(columns=columns)]),
        }
        more: dict[str, Any] = {"global": found.whole.as_json()}
        if found.data:
            more["data"] = found.data
        if compare:
            more["comparison"], tables["comparison"] = self._comparison()
        return Record.of(
            self.settings,
            self._outcomes(),
            tables,
            labels={theorem.name: theorem.labels for theorem in self.theorems},
            formula=found.formula,
            variables=found.variables,
            x0=found.x0,
            smoothness=found.smoothness.as_json(),
            hypotheses={name: fact.as_json() for name, fact in found.facts._asdict().items()},
            rests_on_the_box=rests_on_the_box(found, NAMES),
            claim_refuted=found.claim_refuted,
            theorems={t.name: as_json(t, self.results[t.name]) for t in self.theorems},
            recommendation=recommendation(self.theorems, self.results),
            **more,
        )

    def _comparison(self) -> tuple[dict[str, Any], pd.DataFrame]:
        """Its summary, which has only a `reason` if there is none, and its runs."""
        compared = comparison(self.diagnosis, self.settings, self.theorems)
        if isinstance(compared, str):
            return {"reason": compared}, pd.DataFrame(columns=["method", "calls"])
        return compared.summary(), pd.DataFrame(compared.rows())

    def _outcomes(self) -> list[Outcome]:
        """Of the theorems that ran. If none did, the reason of the one that asks least."""
        outcomes = []
        for name, (outcome, constants, *_) in self.results.items():
            if constants is not None:
                holds = outcome.verdict is Verdict.HOLDS
                outcomes.append(
                    Outcome(outcome.verdict, "" if holds else f"{name}: {outcome.reason}")
                )
        widest = min(self.theorems, key=lambda theorem: len(theorem.parts.HYPOTHESES))
        return outcomes or [self.results[widest.name].outcome]


def diagnose_or_say_why_not(settings: AnyProblem) -> Diagnosis:
    """In the pipeline, one function that overflows must not stop the others."""
    if isinstance(settings, DataProblem):
        return data.diagnose(settings)
    try:
        return diagnose(settings)
    except InputError as error:
        return undiagnosed(settings, str(error))


@np.errstate(all="ignore")
def apply_theorems(found: Diagnosis, settings: Claims, more: Sequence[Statement] = ()) -> Checked:
    """Ours, then `more`, then the rule that was typed."""
    theorems = [t for t in built_in() if t.kind in ("deterministic", "stochastic")]
    theorems += more
    if rule := read_rule(settings):
        # With no bound, any measure can tell whether the run converges.
        needs_another = rule.bound is None and not found.f_star_is_exact
        theorems.append(as_theorem(rule, "best_gradient_sq" if needs_another else settings.measure))
    results = _apply_each(theorems, found, settings)
    failed = [result.iterates for result in results.values() if result.iterates]
    if failed and found.second_look:
        # The theorems are proved, so a sampled hypothesis is the first suspect. What the second
        # look finds becomes the fact, and every theorem reads it again.
        found = found.second_look(x for iterates in failed for x in iterates())
        results = _apply_each(theorems, found, settings)
    return Checked(found, settings, theorems, results)


def _apply_each(
    theorems: Sequence[Statement], found: Diagnosis, settings: Claims
) -> dict[str, Application]:
    """A later theorem gets a share of the budget, but always enough to beat the best run so far."""
    results: dict[str, Application] = {}
    fewest: dict[str, int] = {}
    for theorem in theorems:
        accuracy, affordable = theorem.measure.accuracy, found.affordable_steps
        if not theorem.conjecture and theorem.labels["source"] != ORIGINAL:
            affordable = max(affordable // found.later_share, fewest.get(accuracy, 1))
        result = apply(theorem, replace(found, affordable_steps=affordable), settings)
        if result.calls:
            fewest[accuracy] = min(result.calls.gradient, fewest.get(accuracy, 2**63))
        results[theorem.name] = result
    return results


@np.errstate(all="ignore")
def apply(theorem: Statement, found: Diagnosis, settings: Claims) -> Application:
    hypotheses = theorem.parts.HYPOTHESES
    # A conjecture runs past the walls anyway, so they matter only if a hypothesis ends there.
    walled = found.box_is_given and not theorem.conjecture
    problem = problem_for(replace(found, box_is_given=walled), hypotheses)
    if (obstacle := _obstacle(theorem, found, problem)) or problem is None:
        return Application(Outcome(Verdict.NOT_APPLICABLE, obstacle))
    if theorem.conjecture and settings.sigma:
        why = "sigma asks for noise, and a rule of yours can be checked only without it"
        return Application(Outcome(Verdict.NOT_APPLICABLE, why))
    if theorem.kind == "stochastic":
        budget = settings.max_steps or 1 + found.affordable_draws // settings.seeds
        result = stochastic(theorem, problem, settings, budget)
    else:
        theorem = theorem.aimed_at(problem, settings.eps)
        budget = settings.max_steps or default_budget(theorem, problem, found.affordable_steps)
        run = conjecture if theorem.conjecture else deterministic
        result = run(theorem, problem, settings.eps, budget)
    if "ell(" in result.rule and (found.formula or not found.smoothness.claim):
        result = result._replace(rule=f"{result.rule} with ell = lambda u: {_in_python(found)}")
    if result.constants is None or result.left_the_box:
        return result
    fitted = isinstance(found.smoothness.region, Sampled) and not found.ell_is_claimed
    if fitted and not theorem.conjecture and result.outcome.verdict is Verdict.VIOLATED:
        why = f"{result.outcome.reason}, so the fitted ℓ does not cover this run"
        result = result._replace(outcome=Outcome(Verdict.INCONCLUSIVE, why))
    reason = "; ".join(filter(None, [result.outcome.reason, basis(found, hypotheses)]))
    return result._replace(outcome=Outcome(result.outcome.verdict, reason))


def as_json(theorem: Statement, result: Application) -> dict[str, Any]:
    promised = result.steps_promised
    never_ran = dict.fromkeys(["steps", "stop", "course", "first_failure", "failure"])
    return {
        "theorem": theorem.number,
        "verdict": result.outcome.verdict,
        "reason": result.outcome.reason,
        "constants": None if result.constants is None else vars(result.constants),
        "steps_promised": math.ceil(promised)
        if promised is not None and promised < 2**53
        else promised,
        "steps_observed": result.steps_observed,
        "gradient_calls": result.calls and result.calls.gradient,
        "function_calls": result.calls and result.calls.function,
        "rule": result.rule or None,
        "needs": theorem.labels["needs"],
        "checks": tallies(result.checks),
        **((result.findings or never_ran) if theorem.conjecture else {}),
    }


def _obstacle(theorem: Statement, found: Diagnosis, problem: Problem | None) -> str:
    """Why the theorem does not apply, if it does not."""
    if problem is None:
        return found.obstacle
    convex, x_star = found.facts.convex, found.facts.x_star
    no_minimiser = x_star.note.partition(":")[0] if found.data else x_star.note
    if x_star.value is not None:
        no_minimiser = "no minimiser is known inside the box"
    reasons = {
        "convex": "convexity is undecided" if convex.value is None else "f is not convex",
        "minimiser": no_minimiser,
        "μ-strongly convex": "no μ > 0 is known",
        "sub-quadratic ℓ": "ℓ is not sub-quadratic",
        "at most linear ℓ": "ℓ grows faster than u",
        "start in the domain": "f − f* or the gradient overflows at the start",
    }
    for check in theorem.hypotheses(problem):
        if check.failures:
            return reasons.get(check.name, f"hypothesis fails: {check.name}")
    if theorem.measure.accuracy == "gap" and not found.f_star_is_exact:
        return "the gap is not known, since f* is only a lower bound"
    return ""


def _in_python(found: Diagnosis) -> str:
    """ℓ, as a formula in u."""
    s = found.smoothness.as_json()
    return str(s.get("claim") or power(s, times="*")).replace("^", "**")


def _curvature(found: Diagnosis) -> pd.DataFrame:
    table, ell = found.curvature.sort_values("gradient", kind="stable"), found.smoothness.ell
    return table.assign(envelope=ell(table["gradient"].to_numpy()) if ell else np.nan)
