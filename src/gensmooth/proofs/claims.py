"""Proofs about an ℓ that the user claims, which is any formula in u.

Where the curvature touches ℓ, rounded intervals must fail, and in one variable an exact proof takes
over. A formula is at least 0 on a stretch that starts at a point a if it is so at a, exactly, and
its derivative along the stretch is at least 0. That applies to the derivative in turn.
"""

from collections.abc import Iterator
from fractions import Fraction
from functools import cache

import numpy as np
import sympy as sp

from gensmooth.core.arrays import Array
from gensmooth.core.smoothness import Ell
from gensmooth.problems.formula import Formula
from gensmooth.proofs import intervals as iv
from gensmooth.proofs.enclosures import Bounds, Maximum, Tape, grid
from gensmooth.proofs.function import Function, t, u
from gensmooth.proofs.intervals import Interval
from gensmooth.proofs.tail import CELLS, tail_for
from gensmooth.proofs.wording import as_formula
from gensmooth.symbolic.floats import stable
from gensmooth.symbolic.functions import MaxOrMin
from gensmooth.symbolic.graph import Derivatives, degree, parts, rebuilt

_HALF_LINE = Interval(np.zeros((1, 1)), np.full((1, 1), np.inf))
_WITH_LIMITED_DOMAINS = (sp.tan, sp.asin, sp.acos, sp.acosh, sp.atanh)
_MOST_DERIVATIVES = 4
_LARGEST_FORMULA = 40
"""Parts of a formula for which the exact proof is tried."""


class ClaimedEll:
    """A claimed ℓ, to be compared with the curvature of f."""

    def __init__(self, f: Function, claim: sp.Expr) -> None:
        self._f, self._claim, self._tape = f, claim, Tape([stable(claim)], [u])

    def limit(self, gradient: Interval) -> Interval:
        """Enclose ℓ(‖∇f‖), given an enclosure of ‖∇f‖."""
        return self._tape(gradient.pick((..., None))).pick((..., 0))

    def excess(self, bounds: Bounds) -> Interval:
        """Return ‖∇²f‖ − ℓ(‖∇f‖) relative to ℓ. Only the signs of its ends are proved."""
        allowed = self.limit(bounds.gradient)
        low, high = iv.subtract(bounds.curvature, allowed)
        size = np.clip(np.nan_to_num(allowed.low), 1e-100, 1e100)
        return Interval(low / size, np.where(high > 0, np.maximum(high / size, 1e-300), high))

    def largest_excess(self, box: Array, flattest: Array) -> Maximum:
        """Bound the largest excess on a box. In one variable, ℓ may touch ‖∇²f‖ at `flattest`."""
        f = self._f
        excess = f.enclosure.maximise(box, self.excess, effort=1 / 4 if len(box) == 1 else 1)
        if not (excess.lower <= 0 < excess.upper and len(box) == 1):
            return excess
        # It is neither proved nor refuted. Bisect again, without the stretches proved exactly.
        unproved = Interval(excess.cells.low, excess.cells.high).pick((excess.cells.upper > 0, 0))
        near = np.append(np.quantile(iv.middles(unproved), np.linspace(0, 1, 5)), flattest)
        stretches = proved_stretches(f.expression, sp.Lambda(u, self._claim), near, box)
        ends = np.array([*stretches]).reshape(-1, 2)

        def exempt(cells: Interval) -> Array:
            return np.any((ends[:, 0] <= cells.low) & (cells.high <= ends[:, 1]), axis=1)

        return f.enclosure.maximise(box, self.excess, exempt=exempt)


def is_increasing(claim: sp.Expr) -> bool:
    """Return whether a claim is proved to be defined and non-decreasing for all u ≥ 0.

    A slope that is never negative would not show it across a pole.
    """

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


def lies_above(claim: sp.Expr, ell: Ell) -> bool:
    """Return whether an increasing claim is proved to be at least a power ℓ, for all u ≥ 0.

    Orders of growth settle large u. Below that, on a grid, each value of the claim must reach the
    next one of ℓ.
    """
    power = as_formula(ell)
    tail = tail_for({u: t}, [claim - power])
    holds = (tail.lead_of(claim - power).factor.low >= 0) & tail.valid
    last = max(np.flatnonzero(~holds), default=-1) + 1
    if last == len(holds) or CELLS.low[last] > 600:
        return False
    norms = np.append(0.0, np.geomspace(1e-12, 1.01 * np.exp(CELLS.low[last]), 20_000))
    low, high = Tape([stable(claim), power], [u]).at(norms[:, None])
    return bool(np.all(low[:-1, 0] >= high[1:, 1]))


def proved_stretches(
    expression: sp.Expr, ell: sp.Lambda, near: Array, box: Array
) -> Iterator[tuple[float, float]]:
    """Yield stretches on which |f″| ≤ ℓ(|f′|) is proved, around simple numbers close to `near`."""
    [x] = expression.free_symbols
    if len(parts([expression, ell.expr])) > _LARGEST_FORMULA or degree(ell(expression)) > 100:
        return
    f = Formula(_without_abs(expression, x, box), [x])
    [slope], [curvature] = f.partials, f.second_partials
    if sp.count_ops(curvature) > _LARGEST_FORMULA or ell(slope).has(sp.Abs, sp.sign, MaxOrMin):
        return

    def furthest_end(a: Fraction, edge: float, rightwards: bool) -> float:
        """Return the end of the longest proved stretch from a towards the edge, or else a."""
        for k in range(12):
            end = edge + (float(a) - edge) * (1 - 4.0**-k)
            stretch = _Stretch(x, sp.Rational(a), end)
            # Where f′ keeps its sign, |f′| is one of ±f′.
            norms = [sign * slope for sign in (1, -1) if stretch.nonnegative(sign * slope)]
            margins = (ell(norms[0]) + sign * curvature for sign in (-1, 1))
            if (end > a) == rightwards and norms and all(map(stretch.nonnegative, margins)):
                return end
        return float(a)

    [[left, right]], simple = box, {Fraction(point).limit_denominator(12) for point in near}
    for a in sorted(a for a in simple if left <= a <= right):
        low, high = furthest_end(a, left, rightwards=False), furthest_end(a, right, rightwards=True)
        # A stretch can end at a only if a is exactly a float.
        if low < a < high or (low < high and Fraction(float(a)) == a):
            yield low, high


def _without_abs(expression: sp.Expr, x: sp.Symbol, box: Array) -> sp.Expr:
    """Rewrite |z| as z or −z, wherever z keeps its sign on the box."""

    def resolved(e: sp.Expr) -> sp.Expr:
        if not isinstance(e, sp.Abs):
            return e
        low, high = Tape(e.args, [x])(grid(box, 64))
        return e.args[0] if np.all(low > 0) else -e.args[0] if np.all(high < 0) else e

    return rebuilt(expression, resolved)


class _Stretch:
    """The stretch from an exact number a to a float, on either side of it."""

    def __init__(self, x: sp.Symbol, a: sp.Rational, end: float) -> None:
        self._x, self._a, self._direction = x, a, 1 if end > a else -1
        ends = iv.outward(*np.sort([float(a), end]))
        self._cells = grid(np.array([ends]), 64)

    def nonnegative(self, e: sp.Expr, derivatives: int = _MOST_DERIVATIVES) -> bool:
        """Return whether e ≥ 0 is proved on it, with the help of at most so many derivatives."""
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
    """Return tapes of e as it is, and multiplied out, which lets cosh x − sinh x cancel to e⁻ˣ."""
    small = all(abs(power.exp) <= 8 for power in e.atoms(sp.Pow) if power.exp.is_Integer)
    small = small and len(parts([e])) <= 2 * _LARGEST_FORMULA
    expanded = [sp.expand(e.rewrite([sp.sinh, sp.cosh], sp.exp))] if small else []
    return [Tape([form], [x]) for form in [e, *expanded]]
