"""What does each guarantee cost?

Its *price* is the steps that it promises, over those that the best constant step size needs. The
promise is worked out again at three larger step sizes, which splits the price into four factors:

    gradient    with the largest gradient norm met in place of G
    curvature   with the largest curvature met in place of L
    step        at the best constant step, which is outside the theorem
    rest        that last promise, over the steps that the best step really needs
"""

from gensmooth.core.validation import Count, Seed, Settings
from gensmooth.study.experiments import CONTESTS, ContestName, Experiment, Instances


class ConstantsSettings(Settings):
    """The problems, the budget of a theorem's run, and that of one trial of the tuning."""

    seed: Seed = 0
    instances: Instances[ContestName] = CONTESTS
    max_steps: Count = 20_000_000
    trial_steps: Count = 400_000


EXPERIMENT = Experiment(ConstantsSettings, tables=["constants"])
