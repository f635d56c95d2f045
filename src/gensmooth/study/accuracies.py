"""The range of accuracies that most experiments run over."""

import math
from typing import Self

from pydantic import model_validator

from gensmooth.core.validation import Count, Positive, Settings


class AccuracyRange(Settings):
    """A run that goes from ε = `eps_max` to `eps_min`, or until `max_steps` are spent."""

    eps_max: Positive = 1e-1
    eps_min: Positive = 1e-5
    max_steps: Count = 100_000_000

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.eps_min > self.eps_max:
            raise ValueError(f"eps_min = {self.eps_min:g} is above eps_max = {self.eps_max:g}")
        return self

    def accuracies(self, per_decade: int = 4) -> list[float]:
        """Evenly spaced in log ε from `eps_max`, and ending at exactly `eps_min`."""
        # The margin drops a grid point that would all but coincide with the end.
        count = math.ceil(per_decade * math.log10(self.eps_max / self.eps_min) - 0.01)
        grid = (self.eps_max * 10 ** (-k / per_decade) for k in range(count))
        return [*(float(f"{eps:.15g}") for eps in grid), self.eps_min]
