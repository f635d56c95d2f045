"""Exact proofs, in one variable, where curvature touches ℓ and rounded intervals must fail.

An expression is at least 0 on a stretch that starts at a point a if it is so at a, exactly, and
its derivative along the stretch is at least 0. That applies to the derivative in turn.
"""

from collections.abc import Iterator
from fractions import Fraction
from functools import cache

import numpy as np
import sympy as sp

from gensmooth.core.arrays import Array
from gensmooth.problems.formula import Formula
from gensmooth.proofs.bisection import grid
from gensmooth.proofs.intervals import outward
from gensmooth.proofs.tape import Tape
from gensmooth.symbolic.functions import Extreme
from gensmooth.symbolic.graph import Derivatives, degree, parts, rebuilt

DERIVATIVES = 4
LARGEST_FORMULA = 40


def proved_stretches(
    expression: sp.Expr, ell: sp.Lambda, near: Array, box: Array
) -> Iterator[tuple[float, float]]:
    """Stretches on which |f″| ≤ ℓ(|f′|), on both sides of the simple numbers close to `near`."""
    [x] = expression.free_symbols
    if len(parts([expression, ell.expr])) > LARGEST_FORMULA or degree(ell(expression)) > 100:
        return
    f = Formula(_without_abs(expression, x, box), [x])
    [slope], [curvature] = f.partials, f.second_partials
    if sp.count_ops(curvature) > LARGEST_FORMULA or ell(slope).has(sp.Abs, sp.sign, Extreme):
        return
    simple = {Fraction(point).limit_denominator(12) for point in near}
    for a in sorted(a for a in simple if box[0, 0] <= a <= box[0, 1]):
        stretch = [float(a), float(a)]
        for side, edge in enumerate(box[0]):
            for k in range(12):
                end = edge + (float(a) - edge) * (1 - 4.0**-k)
                along = _Stretch(x, sp.Rational(a), end)
                signed = [s * slope for s in (1, -1) if along.nonnegative(s * slope)]
                if (end > a) == side and signed:
                    limit = ell(signed[0])
                    if along.nonnegative(limit - curvature) and along.nonnegative(
                        limit + curvature
                    ):
                        stretch[side] = end
                        break
        if stretch[0] < a < stretch[1] or (stretch[0] < stretch[1] and Fraction(float(a)) == a):
            yield stretch[0], stretch[1]


def _without_abs(expression: sp.Expr, x: sp.Symbol, box: Array) -> sp.Expr:
    """|u| as u or −u, wherever u keeps its sign on the box."""

    def resolved(e: sp.Expr) -> sp.Expr:
        if not isinstance(e, sp.Abs):
            return e
        low, high = Tape(e.args, [x])(grid(box, 64))
        return e.args[0] if np.all(low > 0) else -e.args[0] if np.all(high < 0) else e

    return rebuilt(expression, resolved)


class _Stretch:
    def __init__(self, x: sp.Symbol, a: sp.Rational, end: float) -> None:
        self._x, self._a, self._direction = x, a, 1 if end > a else -1
        ends = outward(*np.sort([float(a), end]))
        self._cells = grid(np.array([ends]), 64)

    def nonnegative(self, e: sp.Expr, derivatives: int = DERIVATIVES) -> bool:
        forms = _forms(e, self._x)
        if any(np.all(tape(self._cells).low >= 0) for tape in forms):
            return True
        # A derivative that is bounded throughout also shows that there is no pole on the way.
        bounded = np.isfinite(forms[0](self._cells).magnitude).all()
        at_start = e.xreplace({self._x: self._a})
        if not (derivatives and bounded and at_start.is_extended_nonnegative):
            return False
        return self.nonnegative(self._direction * Derivatives().of(e, self._x), derivatives - 1)


@cache
def _forms(e: sp.Expr, x: sp.Symbol) -> list[Tape]:
    """As it stands, and multiplied out, which lets cosh x − sinh x cancel to e⁻ˣ."""
    small = all(abs(power.exp) <= 8 for power in e.atoms(sp.Pow) if power.exp.is_Integer)
    small = small and len(parts([e])) <= 2 * LARGEST_FORMULA
    expanded = [sp.expand(e.rewrite([sp.sinh, sp.cosh], sp.exp))] if small else []
    return [Tape([form], [x]) for form in [e, *expanded]]
