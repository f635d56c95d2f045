"""What do adaptive step sizes and momentum gain over a constant step size, counted in calls?

The original (Section 5.3) says that for non-convex f and a sub-quadratic ℓ the gain is at most a
factor that does not depend on ε. That is about the worst case, so no single problem can violate
it. Convex problems and ρ ≥ 2 are outside the claim. Every tuned run is outside the theorems.
"""

from typing import Annotated, Any

from pydantic import Field

from gensmooth.core.validation import Count, Seed, Seeds, Settings
from gensmooth.study.experiments import CONTESTS, Experiment, Instances, Sigma


class AdaptivitySettings(Settings):
    """The problems, their starts and budgets, and the comparison under noise."""

    seed: Seed = 0
    instances: Instances[Any] = CONTESTS
    """Also names from the config's `problems`."""
    max_steps: Count = 20_000_000
    trial_steps: Count = 400_000
    starts: Annotated[Count, Field(le=100)] = 5
    seeds: Seeds = 128
    sigma: Sigma = 2.0
    noisy_steps: Count = 20_000


EXPERIMENT = Experiment(AdaptivitySettings, tables=["adaptivity", "noisy"])
