"""Proofs about the switches of abs, max and min: that the gradient is continuous, or has a kink.

A switch is an expression whose sign chooses the branch, such as u in |u|.
"""

from functools import cache

import numpy as np
import sympy as sp

from gensmooth.core.arrays import Array
from gensmooth.problems.formula import Formula
from gensmooth.proofs import intervals as iv
from gensmooth.proofs.enclosure import Enclosure
from gensmooth.proofs.intervals import Interval
from gensmooth.proofs.tape import Tape
from gensmooth.symbolic.functions import Abs, maximum, sign
from gensmooth.symbolic.graph import Derivatives, parts, substituted

# The symbolic work is done once for each switch, so it is limited by switches times parts.
_SYMBOLIC_WORK = 1e6
_SMALL_FORMULA = 2000


def jump_switches(f: Formula) -> list[sp.Expr]:
    """Each u at whose zeros the gradient may jump.

    It holds sign(u) with a factor that is not exactly 0 there, or it divides by |u|.
    """
    every = parts(f.partials)
    signs = [e for e in every if isinstance(e, sp.sign)]
    divisors = [e.base for e in every if e.is_Pow and e.exp.is_negative]
    under_a_line = [e.args[0] for e in divisors if isinstance(e, sp.Abs)]
    if len(signs) * len(every) > _SYMBOLIC_WORK:
        return under_a_line + [s.args[0] for s in signs]
    slopes = Derivatives()
    return under_a_line + [
        s.args[0]
        for s in signs
        if not all(_on_switch(slopes.of(partial, s), s.args[0]) == 0 for partial in f.partials)
    ]


def _on_switch(e: sp.Expr, u: sp.Expr) -> sp.Expr:
    """e where u = 0, by solving for one term of u. Other signs keep their values."""
    term = next(term for term in sp.Add.make_args(u) if not term.is_number)
    weight, core = term.as_coeff_Mul()
    unknown = {s: sp.Dummy(real=True) for s in parts([e]) if isinstance(s, sp.sign)}
    return substituted(substituted(e, unknown), {core: (term - u) / weight})


def has_kink(enclosure: Enclosure, f: Formula, a: Array, b: Array) -> bool:
    """Whether a kink is proved between two points that span a cell of the domain."""
    cell = Interval(np.minimum(a, b)[None], np.maximum(a, b)[None])
    return _gradient_jumps(enclosure, cell, a, b) or _curvature_is_unbounded(f, cell, a, b)


def _gradient_jumps(enclosure: Enclosure, cell: Interval, a: Array, b: Array) -> bool:
    """A continuous gradient changes by at most the curvature times the distance."""
    slopes = enclosure.gradients_at(np.array([a, b]))
    change = iv.norm(iv.add(slopes.pick(0), iv.negative(slopes.pick(1))))
    distance = iv.norm(iv.add(iv.exactly(a), iv.exactly(-b)))
    return bool(change.low > iv.multiply(enclosure.over(cell)[0].curvature, distance).high[0])


def _curvature_is_unbounded(f: Formula, cell: Interval, a: Array, b: Array) -> bool:
    """Some u changes sign, and a second partial is a negative power of u times a factor ≠ 0.

    A continuous gradient is bounded on the cell, so then no ℓ bounds the curvature.
    """
    diagonal = f.second_partials[:: len(a) + 1]
    every, t = parts(diagonal), sp.Symbol("size", positive=True)
    if len(every) > _SMALL_FORMULA:
        return False
    sizes = [(e, e.args[0]) for e in every if isinstance(e, sp.Abs)]
    sizes += [(e, sum(e.args)) for e in every if isinstance(e, maximum) and 0 in e.args]
    for equal_to_u, u in sizes:
        switch = Tape([u], f.variables)
        ends = switch.at(np.array([a, b]))
        if not (ends.low.max() > 0 > ends.high.min() and np.isfinite(switch(cell).magnitude)):
            continue
        cell_and_size = Interval(
            np.hstack([cell.low, [[0.0]]]), np.hstack([cell.high, switch(cell).magnitude])
        )
        where_u_is_positive = {equal_to_u: t, Abs(u): t, u: t}
        where_u_is_positive |= {sign(-u): sp.S.NegativeOne, sign(u): sp.S.One}
        for entry in diagonal:
            power, factor = _leading_power(substituted(entry, where_u_is_positive), t)
            size = iv.absolute(Tape([factor], [*f.variables, t])(cell_and_size))
            if power < 0 < size.low.item():
                return True
    return False


def _leading_power(expression: sp.Expr, t: sp.Symbol) -> tuple[sp.Expr, sp.Expr]:
    """k and r such that the expression is tᵏ·r, for t > 0."""

    @cache
    def split(e: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        if e == t:
            return sp.S.One, sp.S.One
        if e.is_Pow and e.exp.is_Rational:
            power, factor = split(e.base)
            return power * e.exp, factor**e.exp
        if not (e.is_Add or e.is_Mul):
            return sp.S.Zero, e
        powers, factors = zip(*map(split, e.args), strict=True)
        if e.is_Mul:
            return sum(powers), sp.Mul(*factors)
        least = min(powers)
        return least, sp.Add(*(t ** (k - least) * r for k, r in zip(powers, factors, strict=True)))

    return split(expression)
