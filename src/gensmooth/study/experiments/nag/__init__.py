"""Does NAG keep the bound of Theorem 4.4, at the rate 1/√ε, and when does it overtake GD?

The rate is measured on two ladders, with GD at the step size of Theorem 4.2 beside it. Two more
runs on `cubic_ladder` put the theorem's small step size in proportion. Its ℓ is sub-linear, so NAG
also runs at 1/(2L), outside the theorem. And the theorem runs again with f in other units.
"""

from gensmooth.core.validation import Positive
from gensmooth.study.experiments import AccuracyRange, Experiment


class NagSettings(AccuracyRange):
    """The gaps ε that NAG must reach. The costly cosh ladder stops at `cosh_eps_min`."""

    cosh_eps_min: Positive = 1e-4


EXPERIMENT = Experiment(NagSettings)
