"""One variable: orders of growth settle the two ends, and bisection the interval between them."""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress

import numpy as np
import sympy as sp

from gensmooth.checking.envelope import share_of
from gensmooth.checking.formula import kinks
from gensmooth.checking.formula.claim import Claim
from gensmooth.checking.formula.landscape import Landscape, simplest
from gensmooth.checking.language.reading import u
from gensmooth.core.arrays import Array
from gensmooth.core.smoothness import Ell
from gensmooth.proofs import intervals as iv
from gensmooth.proofs.argument import Argument, NoEllError, Ruling
from gensmooth.proofs.bisection import WORK, Maximum, Measure, maximise
from gensmooth.proofs.cover import SLACK, Cover, Power, on_cells
from gensmooth.proofs.enclosure import Bounds
from gensmooth.proofs.end import End, from_here_on
from gensmooth.proofs.line import exact_ends
from gensmooth.proofs.orders import UndecidedError, t
from gensmooth.proofs.tail import resolved
from gensmooth.proofs.tape import enclose
from gensmooth.proofs.words import listed, say, shown
from gensmooth.render.table import Math
from gensmooth.symbolic.printing import as_printed

LARGEST_FORMULA = 3000
"""Operations in f and its derivatives."""


class OneVariable(Argument):
    def __init__(self, land: Landscape) -> None:
        if land.enclosure.cost > LARGEST_FORMULA:
            raise UndecidedError
        self._land, self.limits = land, exact_ends(land)
        self.ends = [
            _approached(land, limit, side) for limit, side in zip(self.limits, (-1, 1), strict=True)
        ]
        # Further out, the ends have shown that f is defined and has no kink.
        middle = self._middle(end.first() for end in self.ends)
        if not land.piece.proves(middle):
            raise UndecidedError
        if (kink := kinks.find(land, middle)) and kink.proved:
            raise NoEllError(at_a_kink(land, kink.point))
        if refutation := next(filter(None, (end.refutation() for end in self.ends)), None):
            raise NoEllError(refutation)
        if not kinks.gradient_is_continuous(land, middle):
            raise UndecidedError
        if not all(end.ends_the_domain() for end in self.ends):
            raise UndecidedError
        self.rho = max(end.rho for end in self.ends)
        sharp = (end.infimum for end in self.ends if end.infimum and end.is_sharp)
        self.infimum = max(sharp, default=sp.S.Zero)
        poles = (end for end, limit in zip(self.ends, self.limits, strict=True) if limit.is_finite)
        self.closed = all(end.infinite_limit > 0 for end in poles)
        self.reason = self._described()

    def _described(self) -> Math:
        lower, upper = self.ends
        clauses = [say("as {}, {}", end.approach, end.growth()) for end in self.ends]
        if self.limits == [-sp.oo, sp.oo] and lower.growth() == upper.growth():
            x = shown(self._land.f, self._land.f.symbols[0])
            clauses = [say("as ${} → ±∞$, {}", x, upper.growth())]
        if self.rho < sp.oo:
            clauses.append(say("intervals bound the curvature out there, and bisection in between"))
        text, latex = listed(clauses, "; ")
        return Math(f"A{text[1:]}.", f"A{latex[1:]}.")

    def _middle(self, firsts: Iterable[int | None]) -> Array:
        """The box that holds the start, and reaches to that cell of each end."""
        points = [self._land.f.x0[0]]
        for end, k in zip(self.ends, firsts, strict=True):
            if k is None:
                raise UndecidedError
            points += end.starts.pick(k)
        return np.array([[min(points), max(points)]])

    def _maximum(
        self, firsts: Iterable[int | None], measure: Measure, enough: Callable[[float], float]
    ) -> Maximum:
        return maximise(self._land.enclosure, self._middle(firsts), measure, enough, WORK / 2)

    def cover(self, target: Power) -> Cover:
        tails = [end.cover(target.rho) for end in self.ends]
        pairs = zip(self.ends, tails, strict=True)
        firsts, demands = zip(
            *(end.first_under(tail.demand(target), 1.0, SLACK) for end, tail in pairs), strict=True
        )
        ratio = share_of(Ell(target.L0, target.Lrho, float(target.rho)))
        middle = self._maximum(firsts, ratio, lambda seen: max(SLACK * max(1.0, seen), *demands))
        outer = (Cover(*(b[k:] for b in tail)) for tail, k in zip(tails, firsts, strict=True))
        return Cover.joined(
            [on_cells(middle.gradient_low, middle.curvature_high, target.rho), *outer]
        )

    def judge(self, claim: sp.Expr) -> Ruling:
        land, judge = self._land, Claim(self._land, claim)
        [slope], [curvature] = land.formula.partials, land.formula.second_partials
        firsts = []
        for end in self.ends:
            margins = (claim + side * curvature for side in (1, -1))
            signs = [end.signs(e, {u: sp.Abs(slope, evaluate=False)}) for e in margins]
            holds, fails = np.array(signs).transpose(1, 0, 2)
            if (witness := _point_in(end, fails.any(axis=0))) is not None:
                return Ruling(False, witness)
            firsts.append(end.first(holds.all(axis=0)))
        if None in firsts:
            return Ruling(False)
        found = judge.search(self._middle(firsts), land.f.x0)
        return Ruling(found.upper <= 0, found.point.item() if found.lower > 0 else None)

    def curves_by(self, mu: sp.Expr) -> bool:
        [curvature], least = self._land.formula.second_partials, float(enclose(mu).high)
        firsts = [end.first(end.signs(curvature - mu)[0]) for end in self.ends]

        def flatness(bounds: Bounds) -> iv.Interval:
            return iv.negative(bounds.lowest)

        def enough(seen: float) -> float:
            return math.inf if seen > -least else -least

        return None not in firsts and self._maximum(firsts, flatness, enough).upper <= -least

    def floor(self, margin: float) -> float:
        f = self._land.formula.expression
        return -self._largest([-f], lambda bounds: iv.negative(bounds.value), margin)

    def sizes(self) -> list[float]:
        """Upper bounds on |f|, |f′| and |f″|."""
        f = self._land.formula
        measures: list[Measure] = [
            lambda bounds: iv.absolute(bounds.value),
            lambda bounds: bounds.gradient,
            lambda bounds: bounds.curvature,
        ]
        entries = [f.expression, *f.partials, *f.second_partials]
        return [self._largest([e, -e], m) for e, m in zip(entries, measures, strict=True)]

    def _largest(self, formulas: list[sp.Expr], measure: Measure, margin: float = 0) -> float:
        """Of the formulas, which the measure encloses. Without a margin, to within the slack."""
        at_start, tails = measure(self._land.enclosure.at(self._land.f.x0[None])).low.item(), []
        for end in self.ends:
            tail = resolved(end.tail.curve, formulas)
            highs = np.max([tail.values(tail.of(e)).high for e in formulas], axis=0)
            tails.append(
                end.first_under(np.where(tail.valid & (highs < np.inf), highs, np.inf), at_start)
            )
        firsts, highest = zip(*tails, strict=True)
        middle = self._maximum(
            firsts, measure, lambda seen: seen + margin if margin else SLACK * seen
        )
        return max(middle.upper, *highest)


def at_a_kink(land: Landscape, point: Array) -> Math:
    f = land.f
    where = (
        say("${} = {}$", shown(f, x), shown(f, as_printed(value)))
        for x, value in zip(f.symbols, point, strict=True)
    )
    reason = "$f$ has a kink at {}, where its gradient jumps or has no Lipschitz constant."
    return say(reason, listed(where))


def _approached(land: Landscape, limit: sp.Expr, side: int) -> End:
    """In the simplest way, or else in the function's own units."""
    if limit.is_finite:
        return End(land, limit, limit - side / t)
    for curve in (side * t, side * t / 2):
        with suppress(UndecidedError):
            plain = End(land, limit, curve)
            if plain.first() is not None and (plain.rho < sp.oo or plain.refutation()):
                return plain
    unit = sp.Integer(2) ** math.floor(math.log2(min(1.0, land.length)))
    return End(land, limit, unit * (round(sp.Rational(land.f.x0[0]) / unit) + side * t))


def _point_in(end: End, cells: Array) -> float | None:
    """A short float in one of these cells."""
    ends = np.sort([end.starts.pick(slice(-1)), end.starts.pick(slice(1, None))], axis=0)
    low, high = ends[0, 1], ends[1, 0]
    usable = (cells & from_here_on(end.tail.valid))[:-1] & (low < high) & (high - low < np.inf)
    if not usable.any():
        return None
    a, b = low[usable][0], high[usable][0]
    return float(simplest(np.array([a / 2 + b / 2]), lambda x: (a < x[:, 0]) & (x[:, 0] < b))[0])
