"""The problems on which methods are compared, by name. The config needs no more of them."""

from typing import Literal, get_args

ContestName = Literal[
    "cubic_ladder", "cosh_ladder", "quartic", "log_barrier", "poisson", "l4", "precision",
    "log_tail_valley", "double_well", "hard",
]  # fmt: skip
CONTESTS: list[ContestName] = list(get_args(ContestName))
