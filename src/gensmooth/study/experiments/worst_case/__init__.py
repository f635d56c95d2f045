"""How near does the worst function of one variable come to Theorems 4.2, 4.3, 4.4 and 5.2?

The class is ℓ(u) = 1 + u^ρ, with limits on the start, and each theorem runs at its own step size.
The *share* is what the worst function found reaches of the bound, which is taken at that function's
own R and Δ. Huber's function and a quadratic are the baselines. A search proves nothing, so the
verdict is at best `unbroken`.
"""

from typing import Annotated

from pydantic import Field, field_validator

from gensmooth.core.validation import Number, Seed, Settings
from gensmooth.study.experiments import Experiment, Generations, Horizon, Several


class WorstCaseSettings(Settings):
    """The exponents ρ, the horizons T, and the budget of each search."""

    seed: Seed = 0
    rho: Several[Annotated[Number, Field(ge=0, le=2)]] = Field(default=[0.0, 0.5, 1.0, 1.5, 2.0])
    horizons: Several[Horizon] = Field(default=[10, 100, 1000, 10_000])
    generations: Generations = 60

    @field_validator("rho")
    @classmethod
    def _within_every_theorem(cls, rho: list[float]) -> list[float]:
        if rho[0] == 2:
            raise ValueError("needs a value under 2, for Theorems 4.4 and 5.2")
        if any(1.8 < value < 2 for value in rho):
            raise ValueError("between 1.8 and 2, Theorem 4.4's step is too short for float64")
        return rho


EXPERIMENT = Experiment(WorstCaseSettings, tables=["worst_case"])
