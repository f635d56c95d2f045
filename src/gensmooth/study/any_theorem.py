"""The experiment of a theorem that has none of its own: its instances, its rate and its controls.

A user's theorem also runs on the user's problems. Ours run on those in each problem's own job.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from gensmooth.checking import checked
from gensmooth.checking.settings import OwnProblem
from gensmooth.core.checks import judge
from gensmooth.core.records import Record
from gensmooth.core.verdicts import Outcome, Verdict, expect, labelled
from gensmooth.problems.catalogue import instance
from gensmooth.study.accuracies import AccuracyRange
from gensmooth.verify import conjectures
from gensmooth.verify.controls import trials
from gensmooth.verify.rates import Rate, complexity_table, exponent
from gensmooth.verify.runs import Run
from gensmooth.verify.statement import Statement
from gensmooth.verify.tables import promises

RATE_WITHIN = 0.05
_TRACE = ["instance", "t", "measured", "bound"]
_CONTROLS = ["variant", "statement", "instance", "hypotheses", "claims", "verdict", "caught"]


def run(theorem: Statement, settings: AccuracyRange, problems: Sequence[OwnProblem] = ()) -> Record:
    accuracies, runs, outcomes = settings.accuracies(), [], []
    instances: dict[str, Any] = {}
    traces: dict[str, pd.DataFrame] = {}
    for problem in map(instance, theorem.instances):
        name, outcome = problem.name, judge("", theorem.hypotheses(problem), [])
        instances[name] = {}
        if outcome.verdict is not Verdict.NOT_APPLICABLE:
            runs.append(
                done := conjectures.try_out(theorem, problem, accuracies, settings.max_steps)
            )
            outcome, traces[name] = conjectures.outcome(done), done.trace
            instances[name] = done.as_json() | conjectures.findings(done)
        instances[name] |= {"verdict": outcome.verdict, "reason": outcome.reason}
        outcomes.append(_of(name, outcome))
    for own in problems:
        name = f"problem {own.name}"
        result = checked.apply(theorem, checked.diagnose_or_say_why_not(own), own)
        instances[name] = checked.as_json(theorem, result)
        if result.trace is not None:
            traces[name] = result.trace
            outcomes.append(_of(name, result.outcome))

    hits = {run.problem.name: _hits(run, accuracies) for run in runs}
    rate = Rate(theorem.rate or 0, RATE_WITHIN, {name: exponent(met) for name, met in hits.items()})
    rows = [trial.as_row() for trial in trials(theorem, settings.max_steps)] if runs else []
    controls = pd.DataFrame(rows, columns=_CONTROLS)
    outcomes += [expect(bool(row["caught"]), f"{row['variant']} is not caught") for row in rows]
    named = [trace.assign(instance=name)[_TRACE] for name, trace in traces.items()]
    return Record.of(
        settings,
        [*outcomes, *(rate.outcomes if theorem.rate is not None else [])],
        {
            "trajectories": pd.concat(named or [pd.DataFrame(columns=_TRACE)]),
            "complexity": complexity_table(hits),
            "promised": promises(runs).query("eps in @accuracies"),
            "controls": controls,
        },
        labels={theorem.name: theorem.labels},
        theorem=theorem.number,
        rate=rate.as_json() | {"theory": theorem.rate},
        worst_ratio=max(_ratios(instances), default=None),
        instances=instances,
    )


def _of(name: str, outcome: Outcome) -> Outcome:
    holds = outcome.verdict is Verdict.HOLDS
    return Outcome(outcome.verdict, "" if holds else labelled(name, outcome.reason))


def _hits(run: Run, accuracies: Sequence[float]) -> dict[float, int]:
    return {eps: t for eps, t in run.trajectory.hits.items() if eps in accuracies}


def _ratios(instances: Mapping[str, Any]) -> list[float]:
    bounds = (found.get("checks", {}).get("bound", {}) for found in instances.values())
    return [bound["worst_ratio"] for bound in bounds if bound.get("worst_ratio") is not None]
