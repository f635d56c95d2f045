"""A curve on which the gradient stays bounded while the curvature does not. Then no ℓ exists.

One variable runs off. Each other is chosen to make a partial derivative or a bracket 0, or is held
fixed. That only proposes curves; the orders of growth along each decide.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import sympy as sp

from gensmooth.checking.certify.orders import UndecidedError, t
from gensmooth.checking.certify.tail import Curve, Tail, resolved
from gensmooth.checking.diagnosis.everywhere.polynomial import is_polynomial
from gensmooth.checking.diagnosis.everywhere.words import listed, say, shown
from gensmooth.checking.diagnosis.landscape import Landscape
from gensmooth.problems.symbolic.derivatives import Derivatives
from gensmooth.problems.symbolic.graph import degree, parts, substituted
from gensmooth.render.table import Math

LARGEST_FORMULA = 400
"""Operations in f and its derivatives."""
WORK = 12_000
"""Those operations, times the curves that are tried."""


def refutation(land: Landscape) -> Math | None:
    f, cost = land.formula, land.enclosure.cost
    # Linear conditions give a domain of one piece, so a curve that meets them is in the start's.
    if cost > LARGEST_FORMULA or not all(is_polynomial(c) and degree(c) == 1 for c in f.domain):
        return None
    brackets = [e.base for e in parts([f.expression]) if e.is_Pow and e.base.is_Add]
    runs = [t, -t, *([1 / t, -1 / t] if f.domain else [])]
    count = 1 + WORK // (len(runs) * len(f.variables) * (cost + 40))
    for x in f.variables:
        others = [y for y in f.variables if y != x]
        for solved in islice(_distinct(_solutions([*f.partials, *brackets], others)), count):
            for run in runs:
                with suppress(UndecidedError):
                    if reason := _along(land, {x: run, **solved}):
                        return reason
    return None


def _distinct(curves: Iterator[Curve]) -> Iterator[Curve]:
    seen: list[Curve] = []
    for curve in islice(curves, 200):
        if curve not in seen:
            seen.append(curve)
            yield curve


def _solutions(equations: list[sp.Expr], unknowns: list[sp.Symbol]) -> Iterator[Curve]:
    if not unknowns:
        yield {}
        return
    for y, value in _choices(equations, unknowns):
        left = [substituted(e, {y: value}) for e in equations]
        for rest in _solutions(left, [other for other in unknowns if other != y]):
            solved = substituted(value, rest)
            if not solved.has(sp.zoo, sp.nan, sp.oo, -sp.oo, sp.I):
                yield {y: solved, **rest}


def _choices(
    equations: list[sp.Expr], unknowns: list[sp.Symbol]
) -> Iterator[tuple[sp.Symbol, sp.Expr]]:
    """The root of each equation that is linear in an unknown, and then two constants."""
    slopes = Derivatives()
    for e in (e for e in equations if len(parts([e])) <= LARGEST_FORMULA):
        for y in unknowns:
            if (slope := slopes.of(e, y)) != 0 and y not in slope.free_symbols:
                yield y, -substituted(e, {y: sp.S.Zero}) / slope
    yield from ((unknowns[0], sp.Integer(k)) for k in (0, 1))


def _along(land: Landscape, curve: Curve) -> Math | None:
    f = land.formula
    glance = Tail(curve)
    if any(glance.lead_of(e).is_unbounded for e in f.partials):
        return None
    tail = resolved(curve, f.partials)
    tail.require_positive(f.domain)
    curvatures = [lead for lead in map(tail.lead_of, f.second_partials) if lead.is_unbounded]
    bounded = all(tail.lead_of(e).is_bounded for e in f.partials)
    if not (bounded and curvatures and tail.valid[-1] and _is_defined(tail, curve)):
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
    """The curve's own denominators keep away from 0."""
    powers = (e for e in parts(curve.values()) if e.is_Pow and not e.exp.is_positive)
    return all(tail.sign(tail.of(power.base)) for power in powers)


def _tidied(tail: Tail, curve: Curve, x: sp.Symbol) -> sp.Expr:
    """In t alone, and as a sum of powers if it is one."""
    terms = tail.of(x)
    if all(isinstance(c, sp.Expr) for c in terms.values()):
        return sp.Add(*(c * order.formula() for order, c in terms.items()))
    return substituted(curve[x], curve)
