"""Does GD on a convex f keep the bound of Theorem 4.2, at the rate 1/ε, and is the bound tight?

The rate is measured on two *ladders*: sums of twelve ever flatter copies of one function. The
tightness is measured on *ramps*: Huber's functions of many slopes, which end in a steep wall. The
classical step size 1/ℓ(0) runs beside them, and diverges.
"""

from gensmooth.study.experiments import AccuracyRange, Experiment


class ConvexGdSettings(AccuracyRange):
    """The gaps ε that GD must reach, and its budget."""


EXPERIMENT = Experiment(ConvexGdSettings)
