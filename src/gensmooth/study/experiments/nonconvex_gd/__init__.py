"""Does GD on a non-convex f keep the bounds of Theorem 5.2, at the rate 1/ε²?

The rate is measured on a flat tail. The bound G on the gradient is tested where the gradient rises.
"""

from gensmooth.core.validation import Positive
from gensmooth.study.experiments import AccuracyRange, Experiment


class NonconvexGdSettings(AccuracyRange):
    """The gradient norms ε that GD must reach, and its budget."""

    eps_min: Positive = 10**-2.5


EXPERIMENT = Experiment(NonconvexGdSettings)
