"""A curve on which the gradient stays bounded while the curvature does not. Then no ℓ exists.

One variable runs off. Each other is chosen to make a partial derivative or a bracket 0, or is held
fixed. That only proposes curves; the orders of growth along each decide.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

import sympy as sp

from gensmooth.checking.formula.landscape import Landscape
from gensmooth.problems.formula import Formula
from gensmooth.proofs.orders import UndecidedError, t
from gensmooth.proofs.polynomial import is_polynomial
from gensmooth.proofs.tail import Curve, Tail, resolved
from gensmooth.proofs.words import listed, say, shown
from gensmooth.render.table import Math
from gensmooth.symbolic.graph import Derivatives, degree, parts, substituted

LARGEST_FORMULA = 400
"""Operations in f and its derivatives."""
WORK = 12_000
"""Those operations, times the curves that are tried."""
SOLVING_WORK = 12_000
"""Parts of equations into which a root is put."""


def refutation(land: Landscape) -> Math | None:
    f, cost = land.formula, land.enclosure.cost
    # Linear conditions give a domain of one piece, so a curve that meets them is in the start's.
    if cost > LARGEST_FORMULA or not all(is_polynomial(c) and degree(c) == 1 for c in f.domain):
        return None
    runs = [t, -t, *([1 / t, -1 / t] if f.domain else [])]
    count = 1 + WORK // (len(runs) * len(f.variables) * (cost + 40))
    for x in f.variables:
        solver = _Solver(SOLVING_WORK / len(f.variables))
        found = solver.solutions(_equations(f), [y for y in f.variables if y != x])
        for solved in islice(_distinct(found), count):
            for run in runs:
                with suppress(UndecidedError):
                    if reason := _along(land, {x: run, **solved}):
                        return reason
    return None


def _equations(f: Formula) -> list[sp.Expr]:
    """Where one is 0, a partial derivative is, or a bracket, or the slope of a sine or cosine."""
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
        """The roots of the equations, and then two constants."""
        slopes, size = Derivatives(), len(parts(equations))
        roots = ((y, _root(e, y, slopes)) for e in filter(_is_short, equations) for y in unknowns)
        for y, value in chain(roots, ((unknowns[0], sp.Integer(k)) for k in (0, 1))):
            if self._work < 0:
                return
            if value is not None and _is_short(value):
                self._work -= size
                yield y, value


def _root(e: sp.Expr, y: sp.Symbol, slopes: Derivatives) -> sp.Expr | None:
    """If e is ay + b or ay² + b."""
    slope = slopes.of(e, y)
    if slope == 0:
        return None
    if y not in slope.free_symbols:
        return -substituted(e, {y: sp.S.Zero}) / slope
    if y not in (slope / y).free_symbols:
        return sp.sqrt(-2 * substituted(e, {y: sp.S.Zero}) / (slope / y))
    return None


def _is_short(e: sp.Expr) -> bool:
    """As it would be written out. SymPy's own walks take that long."""
    lengths: dict[sp.Expr, int] = {}
    for part in parts([e]):
        lengths[part] = 1 + sum(lengths[argument] for argument in part.args)
    return lengths[e] <= LARGEST_FORMULA


def _along(land: Landscape, curve: Curve) -> Math | None:
    f = land.formula
    glance = Tail(curve)
    if any(glance.lead_of(e).is_unbounded for e in f.partials):
        return None
    tail = resolved(curve, f.partials)
    tail.require_positive(f.domain)
    curvatures = [lead for lead in map(tail.lead_of, f.second_partials) if lead.is_unbounded]
    bounded = all(tail.lead_of(e).is_bounded for e in f.partials)
    if not (bounded and curvatures and _is_defined(tail, curve) and tail.valid[-1]):
        return None
    where = (
        say("${} = {}$", shown(land.f, x), shown(land.f, _tidied(tail, curve, x)))
        for x in f.variables
    )
    return say(
        "On the curve {}, as ${} → ∞$, $‖∇f‖$ stays bounded while $‖∇²f‖$ reaches the order ${}$.",
        listed(where), shown(land.f, t), shown(land.f, max(c.order for c in curvatures).formula()),
    )  # fmt: skip


def _is_defined(tail: Tail, curve: Curve) -> bool:
    """The curve's own denominators keep away from 0, and its roots are of positive numbers."""
    powers = [e for e in parts(curve.values()) if e.is_Pow and not e.is_number]
    tail.require_positive([e.base for e in powers if not e.exp.is_Integer])
    return all(tail.sign(tail.of(e.base)) for e in powers if not e.exp.is_positive)


def _tidied(tail: Tail, curve: Curve, x: sp.Symbol) -> sp.Expr:
    """In t alone, and as a sum of powers if it is one."""
    terms = tail.of(x)
    if all(isinstance(c, sp.Expr) for c in terms.values()):
        return sp.Add(*(c * order.formula() for order, c in terms.items()))
    return substituted(curve[x], curve)
