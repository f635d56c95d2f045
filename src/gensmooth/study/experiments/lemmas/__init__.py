"""Can a search break any of the original's lemmas, and how near to equality does it get?"""

from typing import Annotated

from pydantic import Field

from gensmooth.core.validation import Count, Settings
from gensmooth.study.experiments import Experiment, Generations


class LemmasSettings(Settings):
    """The random points and the generations of the search, for each lemma and problem."""

    points: Annotated[Count, Field(ge=100, le=10**6)] = 1000
    generations: Generations = 60


EXPERIMENT = Experiment(LemmasSettings, tables=["lemmas"])
