"""Proofs about a claimed ℓ itself, for all u ≥ 0."""

import numpy as np
import sympy as sp

from gensmooth.checking.language.reading import u
from gensmooth.core.smoothness import Ell
from gensmooth.proofs import intervals as iv
from gensmooth.proofs.orders import t
from gensmooth.proofs.series import CELLS
from gensmooth.proofs.tail import resolved
from gensmooth.proofs.tape import Tape
from gensmooth.symbolic.graph import Derivatives, parts
from gensmooth.symbolic.printing import as_printed
from gensmooth.symbolic.stable import stable

_HALF_LINE = iv.Interval(np.zeros((1, 1)), np.full((1, 1), np.inf))
_WITH_LIMITED_DOMAINS = (sp.tan, sp.asin, sp.acos, sp.acosh, sp.atanh)


def is_increasing(claim: sp.Expr) -> bool:
    """A slope that is never negative would not show it across a pole."""

    def least(e: sp.Expr) -> float:
        return float(Tape([stable(e)], [u])(_HALF_LINE).low.item())

    def is_defined(e: sp.Expr) -> bool:
        if e.is_Pow and e.exp.is_positive:
            return bool(e.exp.is_Integer or least(e.base) >= 0)
        if e.is_Pow or isinstance(e, sp.log):
            return least(e.args[0]) > 0
        return not isinstance(e, _WITH_LIMITED_DOMAINS)

    defined = all(e.is_number or is_defined(e) for e in parts([claim]))
    return defined and least(Derivatives().of(stable(claim), u)) >= 0


def as_formula(ell: Ell) -> sp.Expr:
    """A power, with the numbers that are printed."""
    L0, Lrho = (as_printed(constant) for constant in (ell.L0, ell.Lrho))
    simple = sp.Rational(ell.rho).limit_denominator(1000)
    return L0 + Lrho * u ** (simple if float(simple) == ell.rho else sp.Float(ell.rho, 17))


def lies_above(claim: sp.Expr, ell: Ell) -> bool:
    """For an increasing claim. On a grid, each of its values must reach the next one of ℓ."""
    power = as_formula(ell)
    tail = resolved({u: t}, [claim - power])
    holds = (tail.lead_of(claim - power).factor.low >= 0) & tail.valid
    last = max(np.flatnonzero(~holds), default=-1) + 1
    if last == len(holds) or CELLS.low[last] > 600:
        return False
    grid = np.append(0.0, np.geomspace(1e-12, 1.01 * np.exp(CELLS.low[last]), 20_000))
    low, high = Tape([stable(claim), power], [u]).at(grid[:, None])
    return bool(np.all(low[:-1, 0] >= high[1:, 1]))
