"""The sweep of η against the adversary, for a few values of K in each job."""

import json
import math
from dataclasses import astuple

import numpy as np

from gensmooth.core.progress import Progress
from gensmooth.engine.driver import Stop
from gensmooth.problems.hard import Adversary
from gensmooth.study.shards import Shard, columns
from gensmooth.theorems.li import lower_bound as theorem

OUTCOMES = {
    Stop.REACHED: "arrives",
    Stop.TRAPPED: "stuck",
    Stop.NOT_FINITE: "diverges",
    Stop.BUDGET: "undecided",
}
"""The word in the table of the sweep for each way that a run ends."""


def sweep(_: range, K: list[float], L0: float, L2: float, G0: float, max_steps: int) -> Shard:
    """Run GD at each η and K, on the hard function and on a quadratic.

    Each run is a row, and its checks are JSON text.
    """
    rows, progress = [], Progress("lower_bound")
    for k in K:
        adversary = Adversary(L0, L2, G0, k / L2)
        for eta in step_sizes(adversary):
            instance = adversary.against(eta)
            fate = theorem.follow(instance, eta, max_steps)
            checks = {
                "hypotheses": theorem.hypotheses(instance, G0, adversary.F0),
                "claims": theorem.claims(k, fate),
            }
            easy = theorem.follow(adversary.quadratic(), eta, max_steps) if eta < 2 / L0 else None
            control = float(easy.steps) if easy and easy.stop is Stop.REACHED else math.nan
            rows.append(
                {"K": k, "eta": eta, "regime": adversary.regime(eta)}
                | {"outcome": OUTCOMES[fate.stop], "steps": fate.steps, "quadratic": control}
                | {name: json.dumps([*map(astuple, each)]) for name, each in checks.items()}
            )
            progress.update("K = %g of %g", k, K[-1])
    return columns(rows)


def step_sizes(adversary: Adversary) -> list[float]:
    """Return the step sizes of a sweep: below the threshold η₀, up to 2/L₀, and beyond."""
    threshold, limit = adversary.threshold, 2 / adversary.L0
    below = threshold * np.array([0.125, 0.25, 0.5, 0.75, 0.99])
    between = np.geomspace(threshold, limit, 14)
    return sorted(map(float, [*below, *between, *limit * np.array([1.1, 2, 4])]))
