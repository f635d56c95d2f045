"""Theorem 5.2: its rate on a flat tail, and its gradient bound where the gradient rises."""

from gensmooth.experiments.rates import Rate, complexity_table, exponent
from gensmooth.experiments.runs import promises, traces, verify, worst_ratio
from gensmooth.problems.catalogue import hilltop, log_tail
from gensmooth.records import Record
from gensmooth.settings import NonconvexGd
from gensmooth.theorems import nonconvex_gd as theorem
from gensmooth.verdicts import expect

HILLTOP_STEPS = 60


def run(settings: NonconvexGd) -> Record:
    tail = verify(theorem, log_tail(), settings.accuracies(), settings.max_steps)
    hill = verify(theorem, hilltop(), [], min(HILLTOP_STEPS, settings.max_steps))
    runs = [tail, hill]
    rate = Rate(2, 0.05, {"log_tail": exponent(tail.trajectory.hits)})
    rise = hill.trajectory.largest_gradient / hill.problem.g0
    trajectories = traces(runs, "grad_sq_sum")
    return Record.of(
        settings,
        [
            *(run.outcome for run in runs),
            *rate.outcomes,
            expect(rise > 1, "hilltop: the gradient never rises"),
        ],
        {
            "complexity": complexity_table({"log_tail": tail.trajectory.hits}),
            "promised": promises([tail]),
            "trajectories": trajectories.assign(
                mean_square=trajectories["grad_sq_sum"] / trajectories["t"]
            ),
        },
        theorem=theorem.NUMBER,
        rate=rate.as_json(),
        worst_ratio=worst_ratio(runs),
        gradient_rise=rise,
        instances={run.problem.name: run.as_json() for run in runs},
    )
