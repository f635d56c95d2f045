"""The runs of Theorem 4.4, with GD, a larger step size and other units beside them."""

import math
from itertools import pairwise

import pandas as pd

from gensmooth.core.records import Record
from gensmooth.core.verdicts import expect
from gensmooth.engine.rule import Method
from gensmooth.methods.gd import gd
from gensmooth.methods.nag import nag as algorithm_1
from gensmooth.problems.catalogue import instance, rescaled_cubic_ladder
from gensmooth.study.experiments.nag import NagSettings
from gensmooth.theorems.li import convex_gd, nag
from gensmooth.verify import rates
from gensmooth.verify.checks import judge
from gensmooth.verify.runs import Run, Trajectory, verify
from gensmooth.verify.statement import Statement

THEOREM = Statement.of(nag)
# NAG oscillates, so its first hits form a staircase that a coarser grid would blur.
PER_DECADE = 16
UNITS = [0.01, 1.0, 100.0]


def run(settings: NagSettings) -> Record:
    """Measure NAG's rate on each ladder, and the ε at which it overtakes GD."""
    sooner = min(settings.eps_max, max(settings.eps_min, settings.cosh_eps_min))
    shorter = settings.model_copy(update={"eps_min": sooner})
    ranges = {name: shorter if name == "cosh_ladder" else settings for name in THEOREM.instances}
    runs = [
        verify(THEOREM, instance(name), within.accuracies(PER_DECADE), settings.max_steps)
        for name, within in ranges.items()
    ]
    first = runs[0].problem.name
    hits = {run.problem.name: run.trajectory.hits for run in runs}
    gd_hits = {r.problem.name: _beside(r, gd(convex_gd.constants(r.problem)["eta"])) for r in runs}
    overtakes = {name: overtaking_point(hits[name], gd_hits[name]) for name in hits}
    relaxed_eta = nag.relaxed_step(runs[0].constants.L)
    relaxed = _beside(runs[0], algorithm_1(relaxed_eta))
    rescaled = [
        verify(THEOREM, rescaled_cubic_ladder(c), [c * settings.eps_min], settings.max_steps)
        for c in UNITS
    ]
    units = pd.DataFrame(map(_cost, UNITS, rescaled))
    rate = rates.Rate(nag.RATE, 0.05, {name: rates.exponent(met) for name, met in hits.items()})
    return Record.of(
        settings,
        [
            *(run.outcome for run in runs),
            *(judge("rescaled", r.hypotheses.values(), r.checks.values()) for r in rescaled),
            *rate.outcomes,
            expect(overtakes[first] is not None, f"{first}: GD is still ahead"),
        ],
        {
            "complexity": rates.complexity_table(hits),
            "promised": rates.promises(runs),
            "gd_complexity": rates.complexity_table(gd_hits),
            "relaxed_complexity": rates.complexity_table({first: relaxed}),
            "units": units,
            "trajectories": rates.traces(runs, "A"),
        },
        labels={THEOREM.name: THEOREM.labels},
        theorem=THEOREM.number,
        rate=rate.as_json(),
        worst_ratio=rates.worst_ratio(runs),
        instances={run.problem.name: run.as_json() for run in runs},
        overtakes_gd_at=overtakes,
        relaxed={
            "within_theorem": False,
            "eta": relaxed_eta,
            "exponent": rates.exponent(relaxed),
            "steps": relaxed.get(settings.eps_min),
            "gd_steps": gd_hits[first].get(settings.eps_min),
        },
        units=units.to_dict("records"),
    )


def _beside(run: Run, method: Method) -> rates.Hits:
    """Return the steps that another method needs for a run's accuracies, on the same budget."""
    own = run.trajectory
    return Trajectory(run.problem, "gap", own.accuracies, own.max_steps).finish(method).hits


def _cost(factor: float, run: Run) -> dict[str, float]:
    """Return the step size and the steps, promised and taken, with f multiplied by `factor`."""
    [eps] = run.trajectory.accuracies
    return {
        "factor": factor,
        "eta": run.constants.eta,
        "promised": THEOREM.steps_promised(run.problem, run.constants, eps),
        "steps": run.trajectory.hits.get(eps, math.nan),
    }


def overtaking_point(fast: rates.Hits, slow: rates.Hits) -> float | None:
    """Return the ε from which on `fast` needs fewer steps, interpolated in logarithms."""
    lags = [(eps, math.log(fast[eps] / slow[eps])) for eps in fast if fast[eps] * slow.get(eps, 0)]
    if not lags or lags[-1][1] >= 0:
        return None
    for (eps, lag), (coarser, coarser_lag) in pairwise(reversed(lags)):
        if coarser_lag >= 0:
            return float(eps * (coarser / eps) ** (lag / (lag - coarser_lag)))
    return lags[0][0]
