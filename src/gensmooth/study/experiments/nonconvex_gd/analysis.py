"""The runs of Theorem 5.2, down a flat tail and off a hilltop."""

from gensmooth.core.records import Record
from gensmooth.core.verdicts import expect
from gensmooth.problems.catalogue import instance
from gensmooth.study.experiments.nonconvex_gd import NonconvexGdSettings
from gensmooth.theorems.li import nonconvex_gd
from gensmooth.verify.rates import Rate, complexity_table, exponent, promises, traces, worst_ratio
from gensmooth.verify.runs import verify
from gensmooth.verify.statement import Statement

THEOREM = Statement.of(nonconvex_gd)
HILLTOP_STEPS = 60


def run(settings: NonconvexGdSettings) -> Record:
    """Measure the rate on the tail, and see the gradient rise within G off the hilltop."""
    flat, rising = map(instance, THEOREM.instances)
    tail = verify(THEOREM, flat, settings.accuracies(), settings.max_steps)
    hill = verify(THEOREM, rising, [], min(HILLTOP_STEPS, settings.max_steps))
    runs = [tail, hill]
    rate = Rate(nonconvex_gd.RATE, 0.05, {flat.name: exponent(tail.trajectory.hits)})
    rise = hill.trajectory.largest_gradient / hill.problem.g0
    trajectories = traces(runs, "grad_sq_sum")
    return Record.of(
        settings,
        [
            *(run.outcome for run in runs),
            *rate.outcomes,
            expect(rise > 1, f"{rising.name}: the gradient never rises"),
        ],
        {
            "complexity": complexity_table({flat.name: tail.trajectory.hits}),
            "promised": promises([tail]),
            "trajectories": trajectories.assign(
                mean_square=trajectories["grad_sq_sum"] / trajectories["t"]
            ),
        },
        labels={THEOREM.name: THEOREM.labels},
        theorem=THEOREM.number,
        rate=rate.as_json(),
        worst_ratio=worst_ratio(runs),
        gradient_rise=rise,
        instances={run.problem.name: run.as_json() for run in runs},
    )
