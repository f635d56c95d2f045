"""The comparison of `adaptivity` on one of the config's `problems`."""

from typing import Any

from gensmooth.checking.checked import diagnose_or_say_why_not
from gensmooth.checking.comparing import comparison
from gensmooth.checking.request import as_a_problem
from gensmooth.core.arrays import Array
from gensmooth.study.analysis.races import THEOREMS, race_shard


def race(
    _: range, problem: dict[str, Any], seed: int, starts: int, max_steps: int, trial_steps: int
) -> dict[str, Array]:
    own = as_a_problem(problem | {"seed": seed})
    found = diagnose_or_say_why_not(own)
    return race_shard(own.name, comparison(found, own, THEOREMS, (max_steps, trial_steps), starts))
