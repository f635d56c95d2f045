"""Do the theorems hold on three convex problems with public data, and is each ℓ true?

The verdict needs Theorem 4.2's run to finish. Another theorem's step may be too short for that; its
claims are still checked at every iterate, and the steps that it promises are recorded. The
baselines, such as the classical step 1/ℓ(0), have no guarantee and no part in the verdict.
"""

from gensmooth.core.validation import Count, Positive, Settings
from gensmooth.study.experiments import Experiment


class RealDataSettings(Settings):
    """The gap and the gradient norm to reach, and the budgets of a run and of a search."""

    eps: Positive = 1e-6
    gradient_eps: Positive = 1e-3
    max_steps: Count = 20_000_000
    attack_evaluations: Count = 8000


EXPERIMENT = Experiment(RealDataSettings, tables=["real_data"])
