"""The original's six theorems, for the experiments that study them together."""

from gensmooth.theorems.li import convex_gd, lower_bound, nag, nonconvex_gd, sgd, strongly_convex_gd
from gensmooth.verify.statement import Statement

THEOREMS = [
    Statement.of(module)
    for module in (convex_gd, strongly_convex_gd, nag, nonconvex_gd, sgd, lower_bound)
]
