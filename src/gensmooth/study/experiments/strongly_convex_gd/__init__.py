"""Are GD's steps linear in log(1/ε), with a slope of order 1/(ημ), as Theorem 4.3 says?"""

from pydantic import Field

from gensmooth.core.validation import Positive
from gensmooth.study.experiments import AccuracyRange, Experiment, Several


class StronglyConvexGdSettings(AccuracyRange):
    """The gaps ε that GD must reach, and the values of μ."""

    eps_max: Positive = 1e-10
    eps_min: Positive = 1e-20
    mu: Several[Positive] = Field(default=[0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0])


EXPERIMENT = Experiment(StronglyConvexGdSettings)
