"""Do our checks catch a wrong variant, or *control*, of every statement of the original?"""

from gensmooth.core.validation import Settings
from gensmooth.study.experiments import Experiment


class ControlsSettings(Settings):
    """An empty block, since the wrong variants have no settings."""


EXPERIMENT = Experiment(ControlsSettings, tables=["controls"])
