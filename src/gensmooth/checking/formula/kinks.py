"""Kinks: points where the gradient jumps, or changes without a Lipschitz constant.

They can lie only at a switch, where the argument of an abs, max, min or root is 0.
"""

from collections.abc import Iterator
from fractions import Fraction
from functools import cache
from itertools import islice
from typing import NamedTuple

import numpy as np
import sympy as sp

from gensmooth.checking.formula.landscape import SCALES, Landscape, scaled, shortened
from gensmooth.core.arrays import Array
from gensmooth.core.problem import contains
from gensmooth.problems.formula import Formula
from gensmooth.proofs import singular
from gensmooth.proofs.bisection import suspects
from gensmooth.proofs.enclosure import Enclosure
from gensmooth.proofs.intervals import Interval, absolute, add, negative, norm
from gensmooth.proofs.tape import Tape
from gensmooth.symbolic.functions import Extreme
from gensmooth.symbolic.graph import at_point, parts

_SWITCHES_SEARCHED = 6
_POINTS_PER_SEAM = 32
_SEARCH_WORK = 1e7


class Kink(NamedTuple):
    point: Array
    proved: bool


def gradient_is_continuous(land: Landscape, box: Array) -> bool:
    """Proved. A bound on the Hessian alone would miss a jump."""
    return next(_zeros(land, jump_switches(land.formula), box), None) is None


jump_switches = cache(singular.jump_switches)


def find(land: Landscape, box: Array) -> Kink | None:
    """A difference quotient that grows as its step shrinks proposes a point for the proof."""
    # The gradient shows the roots that asin, acos and acosh hide.
    every = parts([land.formula.expression, *land.formula.partials])
    powers = (e for e in every if e.is_Pow and not e.exp.is_Integer)
    roots = [power.base for power in powers if not power.base.is_number]
    fine = np.maximum(1e-10 * np.ptp(box, axis=1), 2e-14 * np.abs(box).max(axis=1))
    fine *= land.rng.uniform(0.5, 1, len(box))
    unproved = None
    # A base such as max(x, 0) is 0 on a whole side, and only its switch marks the kink.
    inner = [e.args[0] - e.args[1] for e in parts(roots) if isinstance(e, Extreme)]
    switches = [*jump_switches(land.formula), *inner, *roots]
    for points in islice(_zeros(land, switches, box), _SWITCHES_SEARCHED):
        points = points[:: 1 + len(points) // _POINTS_PER_SEAM]
        near, far, further = (_change(land, points, width * fine) for width in (1, 1e5, 1e7))
        # In acosh(1 + x²), rounding hides the jump at the shortest step.
        jumps = ~(near.low > 0) & (far.low > further.high / 2)
        for point in points[(1e5 * near.low > 1.05 * far.high) | jumps][:2]:
            a, b = np.clip([point - fine, point + fine], *box.T)
            proved = singular.has_kink(land.enclosure, land.formula, a, b)
            kink = Kink(shortened(point, fine), proved or _kink_on_a_line(land, box, point, fine))
            if kink.proved:
                return kink
            unproved = unproved or kink
    return unproved


def find_beyond(land: Landscape, box: Array) -> Array | None:
    """One that is proved in a far wider box, and is not just the edge of the domain."""
    wide = scaled(box, SCALES[-1])
    kink = find(land, wide)
    if kink is None or not kink.proved:
        return None
    around = kink.point + np.outer([-1e-6, 0, 1e-6], np.ptp(wide, axis=1))
    return kink.point if land.piece.contains(around).all() else None


def _zeros(land: Landscape, switches: list[sp.Expr], box: Array) -> Iterator[Array]:
    """For each switch that is not proved to miss the box, points at which it may be 0."""
    for switch in dict.fromkeys(switches):
        tape = Tape([switch], land.f.symbols)

        def may_vanish(cells: Interval, tape: Tape = tape) -> Array:
            return ~(absolute(tape(cells)).low[:, 0] > 0)

        rounds = int(_SEARCH_WORK / tape.work(1))
        if len(points := suspects(may_vanish, box, most_rounds=rounds)):
            yield points


def _change(land: Landscape, points: Array, step: Array) -> Interval:
    before, after = (land.enclosure.gradients_at(points + side * step) for side in (-1, 1))
    return norm(add(after, negative(before)))


def _kink_on_a_line(land: Landscape, box: Array, point: Array, fine: Array) -> bool:
    """√(x² + y²) has no abs to work with, but on a line through the exact point it is |t|."""
    exact = [sp.Rational(Fraction(x).limit_denominator(10**6)) for x in point]
    if not contains(box + np.outer(fine, [2, -2]), np.array(exact, dtype=float)):
        return False
    t = sp.Symbol("t", real=True)
    for k in range(len(point)):
        line = [x + t * int(i == k) for i, x in enumerate(exact)]
        restricted = at_point(land.formula.expression, land.f.symbols, line)
        if restricted is not None and restricted.has(t) and not restricted.has(sp.nan, sp.zoo):
            along, step = Formula(restricted, [t]), fine[k : k + 1]
            if singular.has_kink(Enclosure(along), along, -step, step):
                return True
    return False
