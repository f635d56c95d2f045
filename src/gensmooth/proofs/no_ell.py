"""Proofs that f has no ℓ, because of a kink or of a curve, and the proof that it has no jump.

A kink is a point where the gradient jumps, or changes without a Lipschitz constant. It can lie only
where a switch is 0: the z of |z|, the a − b of max(a, b) or min(a, b), or the base of a root.

No ℓ exists either if, on some curve, the gradient stays bounded while the curvature does not.
"""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from functools import cache
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import sympy as sp

from gensmooth.core.arrays import Array
from gensmooth.core.problem import contains
from gensmooth.problems.formula import Formula
from gensmooth.proofs import intervals as iv
from gensmooth.proofs.enclosures import Enclosure, Tape, suspects
from gensmooth.proofs.function import Function, UndecidedError, shortened, t
from gensmooth.proofs.intervals import Interval
from gensmooth.proofs.tail import Curve, Tail, tail_for
from gensmooth.proofs.wording import Sentence, equations, say, shown
from gensmooth.symbolic import graph
from gensmooth.symbolic.functions import Abs, MaxOrMin, as_printed, maximum, sign
from gensmooth.symbolic.graph import Derivatives, parts, substituted

_SWITCHES_SEARCHED = 6
_POINTS_PER_SWITCH = 32
_SEARCH_WORK = 1e7
# The symbolic work is done once for each switch, so it is limited by switches times parts.
_SYMBOLIC_WORK = 1e6
_SMALL_FORMULA = 2000
_LARGEST_FOR_CURVES = 400
"""Operations in f and its derivatives."""
_CURVE_WORK = 12_000
"""Those operations, times the curves that are tried."""
_SOLVING_WORK = 12_000
"""Parts of equations into which a root is put."""
_size = sp.Symbol("size", positive=True)


class NoEllError(Exception):
    """The outcome of a proof that no ℓ exists, with its reason."""

    def __init__(self, reason: Sentence) -> None:
        self.reason = reason


class Kink(NamedTuple):
    """A point at which f is proved, or only appears, to have a kink."""

    point: Array
    proved: bool


def gradient_is_continuous(f: Function, box: Array) -> bool:
    """Return whether ∇f is proved not to jump on the box. A bound on ∇²f would miss a jump."""
    return next(_zeros(f, jump_switches(f.formula), box), None) is None


def find_kink(f: Function, box: Array) -> Kink | None:
    """Return a kink in the box, and a proved one if it can.

    A difference quotient that grows as its step shrinks proposes a point for the proof.
    """
    # The gradient shows the roots that asin, acos and acosh hide.
    every = parts([f.formula.expression, *f.formula.partials])
    powers = (e for e in every if e.is_Pow and not e.exp.is_Integer)
    roots = [power.base for power in powers if not power.base.is_number]
    # The shortest step of the difference quotients.
    fine = np.maximum(1e-10 * np.ptp(box, axis=1), 2e-14 * np.abs(box).max(axis=1))
    fine *= f.rng.uniform(0.5, 1, len(box))
    unproved = None
    # A base such as max(x, 0) is 0 on a whole side, and only its switch marks the kink.
    inner = [e.args[0] - e.args[1] for e in parts(roots) if isinstance(e, MaxOrMin)]
    switches = [*jump_switches(f.formula), *inner, *roots]
    for points in islice(_zeros(f, switches, box), _SWITCHES_SEARCHED):
        points = points[:: 1 + len(points) // _POINTS_PER_SWITCH]
        steps = (width * fine for width in (1, 1e5, 1e7))
        near, far, further = (_change(f.enclosure, points - step, points + step) for step in steps)
        # In acosh(1 + x²), rounding hides the jump at the shortest step.
        jumps = ~(near.low > 0) & (far.low > further.high / 2)
        for point in points[(1e5 * near.low > 1.05 * far.high) | jumps][:2]:
            a, b = np.clip([point - fine, point + fine], *box.T)
            proved = _has_kink(f.enclosure, f.formula, a, b)
            kink = Kink(shortened(point, fine), proved or _kink_on_a_line(f, box, point, fine))
            if kink.proved:
                return kink
            unproved = unproved or kink
    return unproved


def find_kink_in_domain(f: Function, box: Array) -> Array | None:
    """Return a proved kink in a box that may reach past the domain, if it is not just its edge."""
    kink = find_kink(f, box)
    if kink is None or not kink.proved:
        return None
    around = kink.point + np.outer([-1e-6, 0, 1e-6], np.ptp(box, axis=1))
    return kink.point if f.piece.contains(around).all() else None


def at_a_kink(f: Function, point: Array) -> Sentence:
    """Return the reason why a proved kink leaves f no ℓ."""
    reason = "$f$ has a kink at {}, where its gradient jumps or has no Lipschitz constant."
    return say(reason, equations(f, map(as_printed, point)))


@cache
def jump_switches(f: Formula) -> list[sp.Expr]:
    """List each switch z at whose zeros the gradient may jump.

    The gradient holds sign(z) with a factor that is not exactly 0 there, or it divides by |z|.
    """
    every = parts(f.partials)
    signs = [e for e in every if isinstance(e, sp.sign)]
    divisors = [e.base for e in every if e.is_Pow and e.exp.is_negative]
    divided_by = [e.args[0] for e in divisors if isinstance(e, sp.Abs)]
    if len(signs) * len(every) > _SYMBOLIC_WORK:
        return divided_by + [e.args[0] for e in signs]
    slopes = Derivatives()

    def may_jump(sign_of_z: sp.Expr) -> bool:
        factors = (slopes.of(partial, sign_of_z) for partial in f.partials)
        return not all(_on_switch(factor, sign_of_z.args[0]) == 0 for factor in factors)

    return divided_by + [e.args[0] for e in signs if may_jump(e)]


def _on_switch(e: sp.Expr, z: sp.Expr) -> sp.Expr:
    """Return e where z = 0, by solving for one term of z. Other signs keep their values."""
    term = next(term for term in sp.Add.make_args(z) if not term.is_number)
    weight, core = term.as_coeff_Mul()
    unknown = {s: sp.Dummy(real=True) for s in parts([e]) if isinstance(s, sp.sign)}
    return substituted(substituted(e, unknown), {core: (term - z) / weight})


def _zeros(f: Function, switches: list[sp.Expr], box: Array) -> Iterator[Array]:
    """Yield the points at which a switch may be 0, for each that is not proved to miss the box."""
    for switch in dict.fromkeys(switches):
        tape = Tape([switch], f.symbols)

        def may_vanish(cells: Interval, tape: Tape = tape) -> Array:
            return ~(iv.absolute(tape(cells)).low[:, 0] > 0)

        rounds = int(_SEARCH_WORK / tape.work(1))
        if len(points := suspects(may_vanish, box, most_rounds=rounds)):
            yield points


def _change(enclosure: Enclosure, a: Array, b: Array) -> Interval:
    """Enclose ‖∇f(b) − ∇f(a)‖ for each row of a and b."""
    return iv.norm(iv.subtract(enclosure.gradients.at(b), enclosure.gradients.at(a)))


def _kink_on_a_line(f: Function, box: Array, point: Array, fine: Array) -> bool:
    """Return whether a kink is proved on a line through the nearest simple point.

    √(x² + y²) has no abs to work with, but on such a line it is |t|.
    """
    exact = [sp.Rational(Fraction(x).limit_denominator(10**6)) for x in point]
    if not contains(box + np.outer(fine, [2, -2]), np.array(exact, dtype=float)):
        return False
    offset = sp.Symbol("t", real=True)
    for k in range(len(point)):
        line = [x + offset * int(i == k) for i, x in enumerate(exact)]
        restricted = graph.at_point(f.formula.expression, f.symbols, line)
        if restricted is not None and restricted.has(offset) and not restricted.has(sp.nan, sp.zoo):
            along, step = Formula(restricted, [offset]), fine[k : k + 1]
            if _has_kink(Enclosure(along), along, -step, step):
                return True
    return False


def _has_kink(enclosure: Enclosure, f: Formula, a: Array, b: Array) -> bool:
    """Return whether a kink is proved between two points that span a cell of the domain."""
    cell = Interval(np.minimum(a, b)[None], np.maximum(a, b)[None])
    change = _change(enclosure, a[None], b[None])
    distance = iv.norm(iv.subtract(iv.exactly(a), iv.exactly(b)))
    # A continuous gradient changes by at most the curvature times the distance.
    jumps = change.low > iv.multiply(enclosure.over(cell)[0].curvature, distance).high
    return bool(jumps) or _curvature_is_unbounded(f, cell, a, b)


def _curvature_is_unbounded(f: Formula, cell: Interval, a: Array, b: Array) -> bool:
    """Return whether a second partial is proved to be unbounded on the cell.

    It must be a negative power of a switch that changes its sign, times a factor that keeps away
    from 0. A continuous gradient is bounded on the cell, so then no ℓ bounds the curvature.
    """
    diagonal = f.second_partials[:: len(a) + 1]
    every = parts(diagonal)
    if len(every) > _SMALL_FORMULA:
        return False
    sizes = [(e, e.args[0]) for e in every if isinstance(e, sp.Abs)]
    sizes += [(e, sum(e.args)) for e in every if isinstance(e, maximum) and 0 in e.args]
    for equal_to_z, z in sizes:
        switch = Tape([z], f.variables)
        ends, largest = switch.at(np.array([a, b])), switch(cell).magnitude
        if not (ends.low.max() > 0 > ends.high.min() and np.isfinite(largest)):
            continue
        cell_and_size = Interval(np.hstack([cell.low, [[0.0]]]), np.hstack([cell.high, largest]))
        where_z_is_positive = {equal_to_z: _size, Abs(z): _size, z: _size}
        where_z_is_positive |= {sign(-z): sp.S.NegativeOne, sign(z): sp.S.One}
        for entry in diagonal:
            power, factor = _leading_power(substituted(entry, where_z_is_positive))
            size = iv.absolute(Tape([factor], [*f.variables, _size])(cell_and_size))
            if power < 0 < size.low.item():
                return True
    return False


def _leading_power(expression: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """Return k and r such that the expression is |z|ᵏ·r, where `_size` stands for |z|."""

    @cache
    def split(e: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        if e == _size:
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
        terms = (_size ** (k - least) * r for k, r in zip(powers, factors, strict=True))
        return least, sp.Add(*terms)

    return split(expression)


def refuting_curve(f: Function) -> Sentence | None:
    """Look for a curve on which ‖∇f‖ stays bounded and ‖∇²f‖ does not, and describe it.

    One variable runs off. Each other is chosen to make a partial derivative or a bracket 0, or is
    held fixed. That only proposes curves; the orders of growth along each decide.
    """
    cost, domain = f.enclosure.cost, f.formula.domain
    # Linear conditions give a domain of one piece, so a curve that meets them is in the start's.
    are_linear = (graph.is_polynomial(e) and graph.degree(e) == 1 for e in domain)
    if cost > _LARGEST_FOR_CURVES or not all(are_linear):
        return None
    runs = [t, -t, *([1 / t, -1 / t] if domain else [])]
    count = 1 + _CURVE_WORK // (len(runs) * len(f.symbols) * (cost + 40))
    for x in f.symbols:
        solver = _Solver(_SOLVING_WORK / len(f.symbols))
        solutions = solver.solutions(_to_solve(f.formula), [y for y in f.symbols if y != x])
        for solved in islice(_distinct(solutions), count):
            for run in runs:
                with suppress(UndecidedError):
                    if reason := _refutation_along(f, {x: run, **solved}):
                        return reason
    return None


def _to_solve(f: Formula) -> list[sp.Expr]:
    """List what a curve may make 0: partial derivatives, brackets, and slopes of sin or cos."""
    every = parts([f.expression])
    return [
        *f.partials,
        *(e.base for e in every if e.is_Pow and e.base.is_Add),
        *(e.args[0] - sp.pi / 2 for e in every if isinstance(e, sp.sin)),
        *(e.args[0] - sp.pi for e in every if isinstance(e, sp.cos)),
    ]


def _distinct(curves: Iterator[Curve]) -> Iterator[Curve]:
    seen: list[Curve] = []
    for curve in curves:
        if curve not in seen:
            seen.append(curve)
            yield curve


class _Solver:
    """A search, with limited work, for values of the unknowns that solve some of the equations."""

    def __init__(self, work: float) -> None:
        self._work = work

    def solutions(self, equations: list[sp.Expr], unknowns: list[sp.Symbol]) -> Iterator[Curve]:
        if not unknowns:
            yield {}
            return
        for y, value in self._choices(equations, unknowns):
            left = [substituted(e, {y: value}) for e in equations]
            for rest in self.solutions(left, [other for other in unknowns if other != y]):
                solved = substituted(value, rest)
                if _is_short(solved) and not solved.has(sp.zoo, sp.nan, sp.oo, -sp.oo, sp.I):
                    yield {y: solved, **rest}

    def _choices(
        self, equations: list[sp.Expr], unknowns: list[sp.Symbol]
    ) -> Iterator[tuple[sp.Symbol, sp.Expr]]:
        """Yield the roots of the equations, and then two constants."""
        slopes, size = Derivatives(), len(parts(equations))
        roots = ((y, _root(e, y, slopes)) for e in filter(_is_short, equations) for y in unknowns)
        for y, value in chain(roots, ((unknowns[0], sp.Integer(k)) for k in (0, 1))):
            if self._work < 0:
                return
            if value is not None and _is_short(value):
                self._work -= size
                yield y, value


def _root(e: sp.Expr, y: sp.Symbol, slopes: Derivatives) -> sp.Expr | None:
    """Return a root of e in y, if e is ay + b or ay² + b."""
    slope = slopes.of(e, y)
    if slope == 0:
        return None
    if y not in slope.free_symbols:
        return -substituted(e, {y: sp.S.Zero}) / slope
    if y not in (slope / y).free_symbols:
        return sp.sqrt(-2 * substituted(e, {y: sp.S.Zero}) / (slope / y))
    return None


def _is_short(e: sp.Expr) -> bool:
    """Return whether e is short when it is written out in full, as SymPy's own walks see it."""
    return graph.folded(e, lambda _, lengths: 1 + sum(lengths)) <= _LARGEST_FOR_CURVES


def _refutation_along(f: Function, curve: Curve) -> Sentence | None:
    """Describe the curve, if it is proved that ‖∇f‖ stays bounded on it and ‖∇²f‖ does not."""
    partials, glance = f.formula.partials, Tail(curve)
    # A tail with few terms rules out most curves cheaply.
    if any(glance.lead_of(e).is_unbounded for e in partials):
        return None
    tail = tail_for(curve, partials)
    tail.require_positive(f.formula.domain)
    leads = map(tail.lead_of, f.formula.second_partials)
    orders = [lead.order for lead in leads if lead.is_unbounded]
    bounded = all(tail.lead_of(e).is_bounded for e in partials)
    if not (bounded and orders and _is_defined(tail) and tail.valid[-1]):
        return None
    where = equations(f, (_tidied(tail, x) for x in f.symbols))
    reason = (
        "On the curve {}, as ${} → ∞$, $‖∇f‖$ stays bounded while $‖∇²f‖$ reaches the order ${}$."
    )
    return say(reason, where, shown(f, t), shown(f, max(orders).formula()))


def _is_defined(tail: Tail) -> bool:
    """Return whether the curve itself is proved to be defined for all large t."""
    powers = [e for e in parts(tail.curve.values()) if e.is_Pow and not e.is_number]
    tail.require_positive([e.base for e in powers if not e.exp.is_Integer])
    return all(tail.sign(tail.of(e.base)) for e in powers if not e.exp.is_positive)


def _tidied(tail: Tail, x: sp.Symbol) -> sp.Expr:
    """Return a variable of the curve in t alone, and as a sum of powers if it is one."""
    terms = tail.of(x)
    if all(isinstance(c, sp.Expr) for c in terms.values()):
        return sp.Add(*(c * order.formula() for order, c in terms.items()))
    return substituted(tail.curve[x], tail.curve)
