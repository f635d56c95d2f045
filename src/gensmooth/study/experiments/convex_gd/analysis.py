"""The runs of Theorem 4.2 on the ladders and the ramps, and GD at the classical step size."""

from typing import Any

import pandas as pd

from gensmooth.core.problem import Problem
from gensmooth.core.records import Record
from gensmooth.core.verdicts import combine, expect
from gensmooth.engine.driver import Stop
from gensmooth.methods.gd import gd
from gensmooth.problems.catalogue import instance, ramp
from gensmooth.study.experiments.convex_gd import ConvexGdSettings
from gensmooth.theorems.li import convex_gd
from gensmooth.verify.checks import tallies
from gensmooth.verify.rates import Rate, complexity_table, exponent, promises, traces, worst_ratio
from gensmooth.verify.runs import Run, Trajectory, verify
from gensmooth.verify.statement import Statement

THEOREM = Statement.of(convex_gd)
RAMP_SLOPES = [2 ** (-k / 4) for k in range(8, 73)]
# The accuracies whose worst slope is in the family.
RAMP_EPS_MAX, RAMP_EPS_MIN = 1e-2, 1e-5
TIGHT_WITHIN = 2.5


def run(settings: ConvexGdSettings) -> Record:
    """Measure the rate and the tightness of the bound, and see the classical step size diverge."""
    accuracies, budget = settings.accuracies(), settings.max_steps
    ladders = [verify(THEOREM, instance(name), accuracies, budget) for name in THEOREM.instances]
    ramps = _run_ramps(settings)
    classical = _classical_step(ladders[-1].problem)

    hits = {run.problem.name: run.trajectory.hits for run in ladders} | {"ramp": _slowest(ramps)}
    rate = Rate(convex_gd.RATE, 0.05, {name: exponent(met) for name, met in hits.items()})
    tightness = worst_ratio(ramps) or 0.0
    family = [r.trace.assign(slope=r.problem.parameters[0]) for r in ramps]
    return Record.of(
        settings,
        [
            *(run.outcome for run in ladders + ramps),
            *rate.outcomes,
            expect(
                tightness >= 1 / TIGHT_WITHIN, f"ramp reaches only {tightness:.2g} of the bound"
            ),
            expect(classical.stop is Stop.NOT_FINITE, "the classical step does not diverge"),
        ],
        {
            "complexity": complexity_table(hits),
            "promised": promises([*ladders, ramps[0]]),
            "trajectories": traces(ladders, "grad_sq_sum"),
            "ramps": pd.concat(family)[["slope", "t", "gap", "bound"]],
            "classical_step": classical.trace[["t", "gap"]],
        },
        labels={THEOREM.name: THEOREM.labels},
        theorem=THEOREM.number,
        rate=rate.as_json(),
        worst_ratio=worst_ratio(ladders + ramps),
        instances={run.problem.name: run.as_json() for run in ladders} | {"ramp": _family(ramps)},
        classical_step={
            "within_theorem": False,
            "instance": classical.problem.name,
            "stop": classical.stop,
            "steps": classical.steps,
        },
    )


def _run_ramps(settings: ConvexGdSettings) -> list[Run]:
    """Run every ramp at the step size of the steepest, which the theorem allows on all of them."""
    problems = [ramp(slope) for slope in RAMP_SLOPES]
    eta = min(THEOREM.constants(problem).eta for problem in problems)
    covered = [eps for eps in settings.accuracies() if RAMP_EPS_MIN <= eps <= RAMP_EPS_MAX]
    return [
        verify(THEOREM, f, covered or [RAMP_EPS_MAX], settings.max_steps, eta) for f in problems
    ]


def _slowest(family: list[Run]) -> dict[float, int]:
    """Return, for each ε that every run reaches, the most steps that one of them needs."""
    hits = [run.trajectory.hits for run in family]
    return {eps: max(met[eps] for met in hits) for eps in min(hits, key=len)}


def _family(family: list[Run]) -> dict[str, Any]:
    """Return the record's entry for a family of runs, with their checks merged."""
    return {
        "verdict": combine(run.outcome for run in family).verdict,
        "constants": vars(family[0].constants),
        "members": len(family),
        "steps": max(run.trajectory.steps for run in family),
        "hypotheses": tallies(c for run in family for c in run.hypotheses.values()),
        "checks": tallies(c for run in family for c in run.checks.values()),
    }


def _classical_step(problem: Problem) -> Trajectory:
    """Run GD at 1/ℓ(0), which the curvature at the minimiser suggests, outside the theorem."""
    return Trajectory(problem, "gap", [], 100).finish(gd(1 / problem.ell(0.0)))
