"""Does GD need exponentially many steps in K = L₂F₀, at every step size, as Theorem 5.4 says?

At each K, η sweeps a range, and the *adversary* builds a hard function for each η.

A slow run at a tiny step shows little, since a quadratic is slow there too. The content is that
every larger step is stuck or diverges. So the measure is the fewest steps over the whole sweep,
and the quadratic runs beside it as the control.
"""

from typing import Self

from pydantic import Field, model_validator

from gensmooth.core.validation import Count, Number, Positive, Settings
from gensmooth.study.experiments import Experiment, Several


class LowerBoundSettings(Settings):
    """The class ℓ(u) = L₀ + L₂u², the slope G₀ at the start, and the values of K = L₂F₀."""

    L0: Positive = 16.0
    L2: Positive = 1.0
    G0: Number = 2.0
    K: Several[Number] = Field(default=[float(K) for K in range(10, 31)])
    max_steps: Count = 100_000_000

    @model_validator(mode="after")
    def _within_reach(self) -> Self:
        if self.G0 <= 1:
            raise ValueError(
                f"G0 = {self.G0:g} must exceed 1: Theorem 5.4 is false for G0 ≤ 1, "
                "where every admissible start is already 1-stationary"
            )
        if self.L0 < self.L2:
            raise ValueError(
                f"L0 = {self.L0:g} is below L2 = {self.L2:g}, which is outside our construction"
            )
        if self.L0 > 1e100 * self.L2:
            raise ValueError("L0/L2 must be at most 1e100, or our construction overflows")
        if self.K[0] < 10 or self.K[-1] > 30:
            raise ValueError(
                "every K = L2·F0 must lie in [10, 30]: Theorem 5.4 needs K ≥ 10, "
                "and float64 loses the trap not far above 30"
            )
        return self


EXPERIMENT = Experiment(LowerBoundSettings)
