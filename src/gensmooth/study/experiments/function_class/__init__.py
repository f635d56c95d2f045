"""Is each example of the original's Table 2 ℓ-smooth, with the exponent ρ that it claims?

The constants and the least ρ are proved as in `gensmooth check`. A survey then tests both, in
mpmath, since the double exponential overflows float64.
"""

from typing import Annotated

from pydantic import Field

from gensmooth.core.validation import Count, Settings
from gensmooth.study.experiments import Experiment


class FunctionClassSettings(Settings):
    """The number of points in the survey of each example."""

    points: Annotated[Count, Field(ge=20, le=10**5)] = 400


EXPERIMENT = Experiment(FunctionClassSettings, tables=["examples"])
