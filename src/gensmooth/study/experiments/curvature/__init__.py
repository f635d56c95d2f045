"""Does the curvature grow with the gradient norm during training, as the original's premise says?

Two estimates are taken along clipped steps: the Hessian norm, and the secant of Zhang et al.
(2020). The steps use mini-batches, as theirs do, or all the samples. Least squares, whose Hessian
is constant, is the control. The verdict is about the instruments, and not what they show.
"""

from typing import Annotated

from pydantic import Field

from gensmooth.core.validation import Count, Seed, Seeds, Settings
from gensmooth.study.experiments import Experiment


class CurvatureSettings(Settings):
    """The runs of each model, the digits that they train on, and when they are measured."""

    seed: Seed = 0
    seeds: Seeds = 3
    samples: Annotated[Count, Field(ge=50, le=1797)] = 500
    steps: Count = 400
    every: Count = 10


EXPERIMENT = Experiment(CurvatureSettings)
