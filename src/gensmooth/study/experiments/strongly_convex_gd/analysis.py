"""The runs of Theorem 4.3 on μx²/2 + x⁴/4, one for each μ."""

import math

import numpy as np
import pandas as pd

from gensmooth.core.records import Record
from gensmooth.core.verdicts import expect
from gensmooth.problems.catalogue import quartic
from gensmooth.study.experiments.strongly_convex_gd import StronglyConvexGdSettings
from gensmooth.theorems.li import strongly_convex_gd
from gensmooth.verify.rates import Rate, complexity_table, promises, slope, traces, worst_ratio
from gensmooth.verify.runs import Run, verify
from gensmooth.verify.statement import Statement

THEOREM = Statement.of(strongly_convex_gd)
# The furthest that a first hit may lie from the fitted line, as a share of their range.
LINEAR_WITHIN = 0.01


def run(settings: StronglyConvexGdSettings) -> Record:
    """Fit a line to each run's steps against ln(1/ε), and a power of 1/(ημ) to the slopes."""
    accuracies = settings.accuracies(per_decade=2)
    runs = [verify(THEOREM, quartic(mu), accuracies, settings.max_steps) for mu in settings.mu]
    lines = pd.DataFrame([_fit_line(run) for run in runs])
    fitted = lines[lines["slope"] > 0]
    rate = Rate(
        1, 0.05, {quartic.__name__: slope(np.log(fitted["condition"]), np.log(fitted["slope"]))}
    )
    residual = lines["residual"].max(skipna=False)
    return Record.of(
        settings,
        [
            *(run.outcome for run in runs),
            *rate.outcomes,
            expect(residual <= LINEAR_WITHIN, "the steps are not shown to be linear in log(1/ε)"),
        ],
        {
            "complexity": complexity_table({r.problem.name: r.trajectory.hits for r in runs}),
            "promised": promises(runs),
            "trajectories": traces(runs, "grad_sq_sum"),
            "slopes": lines,
        },
        labels={THEOREM.name: THEOREM.labels},
        theorem=THEOREM.number,
        rate=rate.as_json(),
        worst_ratio=worst_ratio(runs),
        linearity_residual=residual,
        slope_times_eta_mu=(lines["slope"] / lines["condition"]).mean(),
        instances={run.problem.name: {"mu": run.problem.mu} | run.as_json() for run in runs},
    )


def _fit_line(run: Run) -> dict[str, str | float]:
    """Return the slope of a run's steps against ln(1/ε), and their distance from that line."""
    hits = run.trajectory.hits
    digits, steps = -np.log(list(hits)), np.array(list(hits.values()))
    per_digit, residual = slope(digits, steps), math.nan
    if per_digit > 0:
        offsets = steps - per_digit * digits
        residual = np.abs(offsets - offsets.mean()).max() / np.ptp(steps)
    return {
        "instance": run.problem.name,
        "mu": run.problem.mu,
        "condition": 1 / (run.constants.eta * run.problem.mu),
        "slope": per_digit,
        "residual": residual,
    }
