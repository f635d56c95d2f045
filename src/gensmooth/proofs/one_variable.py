"""The argument in one variable: orders of growth settle both ends, and bisection the middle.

An end of the domain is ±∞, a pole or an edge. The factor of a `Lead`, and each array here, has one
entry for each of the `CELLS` of t, which lead ever nearer to that end. `firsts` holds, for both
ends, the cell from which on the orders settle a question. The middle is the box between those two.
A phase is the argument of a sin or cos, modulo 2π.
"""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property

import numpy as np
import sympy as sp

from gensmooth.core.arrays import Array
from gensmooth.core.smoothness import Ell
from gensmooth.proofs import covers, no_ell
from gensmooth.proofs import intervals as iv
from gensmooth.proofs.claims import ClaimedEll
from gensmooth.proofs.covers import SLACK, Argument, Cover, Judgement, PowerEll
from gensmooth.proofs.enclosures import Bounds, Maximum, Quantity, enclose, on_intervals
from gensmooth.proofs.function import Function, UndecidedError, exact_ends, simplest, t, u
from gensmooth.proofs.intervals import Interval
from gensmooth.proofs.tail import CELLS, Curve, Lead, Tail, tail_for
from gensmooth.proofs.wording import Sentence, listed, named, say, shown

_LARGEST_FORMULA = 3000
"""Operations in f and its derivatives."""
_TURN = 0.05 + np.linspace(0, 2 * np.pi + 1e-9, 33)
"""Phases that cover a whole turn, and keep clear of the zeros of sin and cos."""
_FINEST_RHO = 1000
# Where the least ρ is only an infimum, the next tenth is taken that is at least this far above it.
_ROOM = sp.Rational(3, 100)


class OneVariable(Argument):
    """The argument for a function of one variable."""

    def __init__(self, f: Function) -> None:
        if f.enclosure.cost > _LARGEST_FORMULA:
            raise UndecidedError
        self._f, (lower, upper) = f, exact_ends(f)
        self.ends = [_approached(f, lower, -1), _approached(f, upper, 1)]
        # Further out, the ends have shown that f is defined and has no kink.
        middle = self._middle(end.first() for end in self.ends)
        if not f.piece.proves(middle):
            raise UndecidedError
        if (kink := no_ell.find_kink(f, middle)) and kink.proved:
            raise no_ell.NoEllError(no_ell.at_a_kink(f, kink.point))
        if refutation := next(filter(None, (end.refutation() for end in self.ends)), None):
            raise no_ell.NoEllError(refutation)
        is_smooth = no_ell.gradient_is_continuous(f, middle)
        if not (is_smooth and all(end.ends_the_domain() for end in self.ends)):
            raise UndecidedError
        self.rho = max(end.rho for end in self.ends)
        sharp = (end.infimum for end in self.ends if end.infimum and end.is_sharp)
        self.infimum = max(sharp, default=sp.S.Zero)
        self.closed = all(end.infinite_limit > 0 for end in self.ends if end.limit.is_finite)
        self.reason = self._described()

    def _described(self) -> Sentence:
        """Return the argument in words."""
        lower, upper = self.ends
        clauses = [say("as {}, {}", end.approach, end.growth()) for end in self.ends]
        if (lower.limit, upper.limit) == (-sp.oo, sp.oo) and lower.growth() == upper.growth():
            x = shown(self._f, self._f.symbols[0])
            clauses = [say("as ${} → ±∞$, {}", x, upper.growth())]
        if self.rho < sp.oo:
            clauses.append(say("intervals bound the curvature out there, and bisection in between"))
        text, latex = listed(clauses, "; ")
        return Sentence(f"A{text[1:]}.", f"A{latex[1:]}.")

    def _middle(self, firsts: Iterable[int | None]) -> Array:
        """Return the box that holds the start, and reaches to the given cell of each end."""
        points = [self._f.x0[0]]
        for end, k in zip(self.ends, firsts, strict=True):
            if k is None:
                raise UndecidedError
            points += end.starts.pick(k)
        return np.array([[min(points), max(points)]])

    def _maximum(
        self, firsts: Iterable[int | None], quantity: Quantity, enough: Callable[[float], float]
    ) -> Maximum:
        return self._f.enclosure.maximise(self._middle(firsts), quantity, enough, effort=1 / 2)

    def cover(self, target: PowerEll) -> Cover:
        """Return the cells of the middle, and of each end from where they suit the target."""
        tails = [end.cover(target.rho) for end in self.ends]
        pairs = zip(self.ends, tails, strict=True)
        reached = [end.first_under(tail.demand(target), 1.0, SLACK) for end, tail in pairs]
        firsts, demands = zip(*reached, strict=True)
        ratio = covers.ratio_to(Ell(target.L0, target.Lrho, float(target.rho)))
        middle = self._maximum(firsts, ratio, lambda seen: max(covers.with_slack(seen), *demands))
        outer = (Cover(*(b[k:] for b in tail)) for tail, k in zip(tails, firsts, strict=True))
        inner = Cover.on_cells(middle.cells.gradient_low, middle.cells.curvature_high, target.rho)
        return Cover.joined([inner, *outer])

    def judge(self, claim: sp.Expr) -> Judgement:
        """Judge a claim by the sign of ℓ(|f′|) ± f″ at each end, and by bisection in between."""
        f, claimed = self._f, ClaimedEll(self._f, claim)
        [slope], [curvature] = f.formula.partials, f.formula.second_partials
        firsts = []
        for end in self.ends:
            margins = (claim + side * curvature for side in (1, -1))
            signs = [end.signs(e, {u: sp.Abs(slope, evaluate=False)}) for e in margins]
            holds, fails = np.array(signs).transpose(1, 0, 2)
            if (witness := end.point_in(fails.any(axis=0))) is not None:
                return Judgement(False, witness)
            firsts.append(end.first(holds.all(axis=0)))
        if None in firsts:
            return Judgement(False)
        excess = claimed.largest_excess(self._middle(firsts), f.x0)
        return Judgement(excess.upper <= 0, excess.point.item() if excess.lower > 0 else None)

    def proves_convex(self, mu: sp.Expr) -> bool:
        """Return whether f″ ≥ μ is proved."""
        [curvature], least = self._f.formula.second_partials, float(enclose(mu).high)
        firsts = [end.first(end.signs(curvature - mu)[0]) for end in self.ends]

        def enough(seen: float) -> float:
            return math.inf if seen > -least else -least

        if None in firsts:
            return False
        return self._maximum(firsts, Bounds.negated_lowest, enough).upper <= -least

    def lower_bound(self, margin: float) -> float:
        """Return a proved lower bound on f."""
        return -self._largest([-self._f.formula.expression], Bounds.negated_value, margin)

    def sizes(self) -> list[float]:
        """Return upper bounds on |f|, |f′| and |f″|."""
        f = self._f.formula
        quantities: list[Quantity] = [
            lambda bounds: iv.absolute(bounds.value),
            lambda bounds: bounds.gradient,
            lambda bounds: bounds.curvature,
        ]
        entries = [f.expression, *f.partials, *f.second_partials]
        return [self._largest([e, -e], size) for e, size in zip(entries, quantities, strict=True)]

    def _largest(self, formulas: list[sp.Expr], quantity: Quantity, margin: float = 0) -> float:
        """Return an upper bound on the formulas, whose largest the quantity encloses.

        It aims to be within the margin of the best bound, or without a margin, within the slack.
        """
        at_start, tails = quantity(self._f.enclosure.at(self._f.x0[None])).low.item(), []
        for end in self.ends:
            tail = tail_for(end.tail.curve, formulas)
            highs = np.max([tail.values(tail.of(e)).high for e in formulas], axis=0)
            highs = np.where(tail.valid & (highs < np.inf), highs, np.inf)
            tails.append(end.first_under(highs, at_start))
        firsts, highest = zip(*tails, strict=True)
        middle = self._maximum(firsts, quantity, lambda y: y + margin if margin else SLACK * y)
        return max(middle.upper, *highest)


def _approached(f: Function, limit: sp.Expr, side: int) -> "End":
    """Return an end, approached in the simplest way, or else in the function's own units."""
    if limit.is_finite:
        return End(f, limit, limit - side / t)
    for curve in (side * t, side * t / 2):
        with suppress(UndecidedError):
            plain = End(f, limit, curve)
            if plain.first() is not None and (plain.rho < sp.oo or plain.refutation()):
                return plain
    unit = sp.Integer(2) ** math.floor(math.log2(min(1.0, f.length)))
    return End(f, limit, unit * (round(sp.Rational(f.x0[0]) / unit) + side * t))


class End:
    """One end of the domain, which x = `curve` nears as t → ∞, and how f′ and f″ grow there."""

    def __init__(self, f: Function, limit: sp.Expr, curve: sp.Expr) -> None:
        self._f, self.limit, self.curve = f, limit, curve
        [self._x] = f.symbols
        [self._slope], [self._curvature] = f.formula.partials, f.formula.second_partials
        self.tail = tail_for({self._x: curve}, [self._slope, self._curvature, *f.formula.domain])
        self.slope, self.curvature = map(self.tail.lead_of, (self._slope, self._curvature))
        if self.slope.order.grows and not self.slope.sign and self.tail.turning:
            self.slope = self._over_every_phase(self._slope, self.slope)
        self.tail.require_positive(f.formula.domain)
        # Where no switch changes its sign, the gradient is continuous.
        if not all(self.tail.sign(self.tail.of(e)) for e in no_ell.jump_switches(f.formula)):
            raise UndecidedError
        self.starts = on_intervals(curve, t, iv.exp(iv.exactly(CELLS.low)))
        """Where each cell starts, in x."""
        at_starts = f.enclosure.directly(self.starts.pick((..., None)))
        fits = at_starts.gradient.high + at_starts.curvature.high < 1e290
        # The cells at which the middle may end, since floats still cope there.
        self._within_reach = _from_here_on(self.tail.valid) & fits & (CELLS.low < 45)
        self._within_reach &= f.piece.allows(self.starts.low[:, None])
        self._within_reach &= f.piece.allows(self.starts.high[:, None])

    def _over_every_phase(self, e: sp.Expr, lead: Lead) -> Lead:
        """Narrow a lead one phase at a time, which shows that 2 + sin x + cos x is positive."""
        phases = Interval(*(np.repeat(ends, len(CELLS.low)) for ends in (_TURN[:-1], _TURN[1:])))
        cells = Interval(*(np.tile(ends, len(_TURN) - 1) for ends in CELLS))
        tail = Tail(self.tail.curve, self.tail.terms, cells, {self.tail.turning[0]: phases})
        order, factor = tail.lead_of(e)
        low, high = (np.where(tail.valid, x, np.nan).reshape(-1, len(CELLS.low)) for x in factor)
        hull = Interval(low.min(axis=0), high.max(axis=0))
        return Lead(order, iv.intersect(lead.factor, hull)) if order == lead.order else lead

    def first(self, good: Array | bool = True) -> int | None:
        """Return the first cell from which on all are good, if floats can reach that far."""
        usable = self._within_reach & _from_here_on(good & self.tail.valid)
        return int(usable.argmax()) if usable.any() else None

    def first_under(self, values: Array, enough: float, slack: float = 1) -> tuple[int, float]:
        """Return the first cell from which on the values are enough, or as low as they get.

        Their largest from there on comes with it.
        """
        largest = np.maximum.accumulate(np.where(self.tail.valid, values, np.inf)[::-1])[::-1]
        limit = slack * max(enough, np.fmin(largest[self._within_reach], np.inf).min())
        if (k := self.first(largest <= limit)) is None:
            raise UndecidedError
        return k, float(largest[k])

    def signs(self, e: sp.Expr, more: Curve | None = None) -> tuple[Array, Array]:
        """Return the cells on which e is proved to be at least 0, and those on which under 0."""
        try:
            tail = tail_for({self._x: self.curve, **(more or {})}, [e])
            low, high = tail.lead_of(e).factor
        except UndecidedError:
            nowhere = np.zeros_like(self.tail.valid)
            return nowhere, nowhere
        return tail.valid & (low >= 0), tail.valid & (high < 0)

    def cover(self, rho: sp.Expr) -> Cover:
        """Return the cover by the cells of this end."""
        (slope, a), (curvature, b) = self.slope, self.curvature
        b = iv.absolute(b)
        factor = iv.exactly(covers.upper_quotient(b.high, covers.raised(iv.absolute(a), rho).low))
        return Cover.of(
            self.tail.values({curvature: b}).high,
            self.tail.values({curvature / slope**rho: factor}).high,
        )

    @cached_property
    def infimum(self) -> sp.Expr | None:
        """The infimum of the ρ for which |f″|/|f′|^ρ is bounded, by their orders, if known."""
        if self.curvature.is_bounded:
            return sp.S.Zero
        if not (self.slope.is_unbounded and np.isfinite(self.curvature.factor.magnitude[-1])):
            return None
        (m, a), (n, b) = self.slope.order.lead, self.curvature.order.lead
        return sp.S.Zero if n < m else b / a if m == n else sp.oo

    @property
    def is_sharp(self) -> bool:
        """Whether f″ is proved to reach its order, so that no ρ under the infimum will do."""
        at_some_phase = (np.any(iv.absolute(factor).low > 0) for _, factor in self._by_phase)
        reaches = self.curvature.sign or any(at_some_phase)
        return bool(reaches and np.isfinite(self.slope.factor.magnitude[-1]))

    @property
    def rho(self) -> sp.Expr:
        """The least ρ that is proved: the infimum if it will do, or else a fraction above it."""
        if (least := self.infimum) is None or least == sp.oo:
            return sp.oo
        if (self.curvature.order / self.slope.order**least).grows:
            return sp.ceiling(10 * (least + _ROOM)) / 10
        if least.is_Rational and least.q <= _FINEST_RHO:
            return least
        return sp.ceiling(_FINEST_RHO * least) / _FINEST_RHO

    def refutation(self) -> Sentence | None:
        """Return why no ℓ exists, if f′ is bounded on a sequence on which f″ is not."""
        if not self.curvature.order.grows:
            return None
        size = self._size(self.curvature)
        if self.slope.is_bounded and self.is_sharp:
            reason = "As {}, $f′$ stays bounded while $|f″|$ reaches the order ${}$."
            return say(reason, self.approach, size)
        for slopes, curvatures in self._by_phase:
            up, down = slopes.low > 0, slopes.high < 0
            crosses_zero = (up[:-1] & down[1:]) | (down[:-1] & up[1:])
            if np.any(crosses_zero & (iv.absolute(curvatures).low > 0)):
                reason = "As {}, $f′$ is 0 again and again, and there $|f″|$ has the order ${}$."
                return say(reason, self.approach, size)
        return None

    @cached_property
    def _by_phase(self) -> list[tuple[Interval, Interval]]:
        """The factors of f′ and f″ for large t, for each argument of sin or cos that keeps turning.

        That of f′ is at a row of phases, and that of f″ between each two of them.
        """
        phases = Interval(np.append(_TURN, _TURN[:-1]), np.append(_TURN, _TURN[1:]))
        last = CELLS.pick(np.full(len(phases.low), -1))
        factors = []
        for argument in list(dict.fromkeys(self.tail.turning))[:4]:
            tail = Tail(self.tail.curve, self.tail.terms, last, {argument: phases})
            slope, curvature = map(tail.lead_of, (self._slope, self._curvature))
            if tail.valid.all() and curvature.order == self.curvature.order:
                at, between = slice(len(_TURN)), slice(len(_TURN), None)
                factors.append((slope.factor.pick(at), curvature.factor.pick(between)))
        return factors

    @cached_property
    def infinite_limit(self) -> int:
        """1 if f is proved to tend to +∞ here, −1 if to −∞, and otherwise 0."""
        f = self._f.formula.expression
        with suppress(UndecidedError):
            lead = tail_for(self.tail.curve, [f]).lead_of(f)
            return lead.sign if lead.order.grows else 0
        return 0

    def point_in(self, cells: Array) -> float | None:
        """Return a short float that is proved to lie in one of these cells."""
        ends = np.sort([self.starts.pick(slice(-1)), self.starts.pick(slice(1, None))], axis=0)
        # From above the enclosure of one start to below that of the other.
        low, high = ends[0, 1], ends[1, 0]
        usable = (cells & _from_here_on(self.tail.valid))[:-1]
        usable &= (low < high) & (high - low < np.inf)
        if not usable.any():
            return None
        a, b = low[usable][0], high[usable][0]
        [x] = simplest(np.array([a / 2 + b / 2]), lambda x: (a < x[:, 0]) & (x[:, 0] < b))
        return float(x)

    def ends_the_domain(self) -> bool:
        """Return whether f is proved not to go on past here, as it may where a base touches 0."""
        if not self.limit.is_finite or self.infinite_limit:
            return True
        other_side = {self._x: 2 * self.limit - self.curve}
        for condition in self._f.formula.domain:
            with suppress(UndecidedError):
                if tail_for(other_side, [condition]).lead_of(condition).sign < 0:
                    return True
        return False

    def growth(self) -> Sentence:
        """Return how f′ and f″ grow, in words."""
        if self.curvature.is_bounded:
            return say("$f″$ stays bounded")
        slope, curvature = (
            say("the order ${}$" if lead.sign else "at most the order ${}$", self._size(lead))
            for lead in (self.slope, self.curvature)
        )
        return say("$f′$ has {} and $f″$ {}", slope, curvature)

    @property
    def approach(self) -> Sentence:
        """The limit, as in "x → ∞"."""
        return say("${} → {}$", *(shown(self._f, e) for e in (self._x, self.limit)))

    def _size(self, lead: Lead) -> Sentence:
        """Return the order of a lead in terms of x."""
        centre, rest = self.curve.as_independent(t, as_Add=True)
        unit, power = rest.as_coeff_exponent(t)
        in_distance = lead.order.formula().xreplace({t: (t / abs(unit)) ** power})
        _, size = in_distance.as_independent(t, as_Add=False)
        return named(size, {t: say("|{}|", shown(self._f, self._x - centre))})


def _from_here_on(good: Array) -> Array:
    """Return, for each entry, whether it and all later ones are true."""
    return np.logical_and.accumulate(good[::-1])[::-1]
