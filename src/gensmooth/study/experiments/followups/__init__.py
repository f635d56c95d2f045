"""Do the theorems that followed the original hold, and what do they gain over it?

They claim to be rid of a factor that is exponential in the distance R of the start. So they run
beside Theorems 4.2 and 5.2 on the steepest function for ℓ(u) = 1 + u. Tyurin's step also meets the
hard instance of Theorem 5.4. The search for the worst function attacks each, which gives a floor
for the constant in its bound.
"""

from typing import Annotated

from pydantic import Field

from gensmooth.core.validation import Count, Number, Positive, Seed, Settings
from gensmooth.study.experiments import (
    Experiment,
    Generations,
    Horizon,
    Restarts,
    Several,
    ShortHorizon,
)


class FollowupsSettings(Settings):
    """The distances R on the steepest function, K = L₂F₀ on the hard one, and the searches."""

    seed: Seed = 0
    eps: Positive = 1e-3
    distances: Several[Annotated[Number, Field(ge=1, le=300)]] = Field(
        default=[2.0, 4.0, 6.0, 8.0, 10.0, 12.0, 16.0, 24.0, 32.0, 48.0, 64.0]
    )
    K: Several[Annotated[Number, Field(ge=10, le=30)]] = Field(
        default=[10.0, 14.0, 18.0, 22.0, 26.0, 30.0]
    )
    max_steps: Count = 10_000_000
    horizons: Several[Horizon] = Field(default=[1, 10, 100])
    short_horizon: ShortHorizon = 4
    generations: Generations = 30
    restarts: Restarts = 48


EXPERIMENT = Experiment(
    FollowupsSettings, tables=["followups", "later_constants"], writes_its_tables=True
)
