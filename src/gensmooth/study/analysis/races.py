"""What the shards of `adaptivity` share, on our problems and on a user's."""

from dataclasses import replace

import numpy as np

from gensmooth.core.arrays import Array
from gensmooth.study.shards.files import as_text
from gensmooth.theorems.later import (
    gorbunov_convex,
    tyurin_convex,
    tyurin_nonconvex,
    vankov_accelerated,
    vankov_convex,
    vankov_nonconvex,
    vankov_normalised,
    vankov_polyak,
    zhang_clipped,
)
from gensmooth.theorems.li import convex_gd, nag, nonconvex_gd
from gensmooth.verify.comparison import Comparison
from gensmooth.verify.statement import Statement

# They are named, so that a new theorem's file does not rerun every race.
THEOREMS = [
    Statement.of(module)
    for module in (
        convex_gd, nonconvex_gd, nag, tyurin_convex, tyurin_nonconvex, vankov_convex,
        vankov_nonconvex, gorbunov_convex, zhang_clipped, vankov_normalised, vankov_polyak,
        vankov_accelerated,
    )
]  # fmt: skip
_KEYS = {
    **dict.fromkeys(["convex_gd", "nonconvex_gd"], "gd"),
    **dict.fromkeys(["tyurin_convex", "tyurin_nonconvex"], "tyurin"),
}
"""In the record these go by their method, and the others by their theorem."""


@np.errstate(all="ignore")
def race_shard(name: str, comparison: Comparison | str) -> dict[str, Array]:
    """A text in place of the comparison says why there is none."""
    if isinstance(comparison, str):
        return as_text({"name": name, "reason": comparison, "summary": None, "runs": []})
    methods = {_KEYS.get(key, key): method for key, method in comparison.guaranteed.items()}
    comparison, problem = replace(comparison, guaranteed=methods), comparison.problem
    facts = {"convex": problem.convex, "rho": float(problem.ell.rho), "at_zero": problem.ell(0.0)}
    within_claim = not problem.convex and problem.ell.sub_quadratic
    return as_text(
        {
            "name": name,
            "reason": "",
            "summary": comparison.summary() | {"within_claim": within_claim},
            "runs": [{"instance": name} | facts | row for row in comparison.rows()],
        }
    )
