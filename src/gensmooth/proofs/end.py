"""One end of a domain in one variable: how f″ grows with f′ there."""

from contextlib import suppress
from functools import cached_property

import numpy as np
import sympy as sp

from gensmooth.checking.formula.kinks import jump_switches
from gensmooth.checking.formula.landscape import Landscape
from gensmooth.core.arrays import Array
from gensmooth.proofs import intervals as iv
from gensmooth.proofs.cover import Cover, over, raised
from gensmooth.proofs.intervals import Interval
from gensmooth.proofs.orders import UndecidedError, t
from gensmooth.proofs.series import CELLS, Lead
from gensmooth.proofs.tail import Curve, Tail, resolved
from gensmooth.proofs.tape import Tape
from gensmooth.proofs.words import named, say, shown
from gensmooth.render.table import Math

_TURN = 0.05 + np.linspace(0, 2 * np.pi + 1e-9, 33)
"""Phases that cover a whole turn, and keep clear of the zeros of sin and cos."""
_FINEST_RHO = 1000
# Where the least ρ is only an infimum, the next tenth is taken that is at least this far above it.
_ROOM = sp.Rational(3, 100)


class End:
    """It is approached along x = `curve`, as t → ∞. The arrays have an entry for each cell of t."""

    def __init__(self, land: Landscape, limit: sp.Expr, curve: sp.Expr) -> None:
        self._land, self._limit, self.curve = land, limit, curve
        [self._x], [self._slope], [self._curvature] = (
            land.f.symbols, land.formula.partials, land.formula.second_partials,
        )  # fmt: skip
        self.tail = resolved({self._x: curve}, [self._slope, self._curvature, *land.formula.domain])
        self.slope, self.curvature = map(self.tail.lead_of, (self._slope, self._curvature))
        if self.slope.order.grows and not self.slope.sign and self.tail.turning:
            self.slope = self._over_every_phase(self._slope, self.slope)
        self.tail.require_positive(land.formula.domain)
        # Where no switch changes its sign, the gradient is continuous.
        if not all(self.tail.sign(self.tail.of(e)) for e in jump_switches(land.formula)):
            raise UndecidedError
        starts = iv.exp(iv.exactly(CELLS.low))
        self.starts = Tape([curve], [t])(starts.pick((..., None))).pick((..., 0))
        """Where each cell starts, in x."""
        at_starts = land.enclosure.directly(self.starts.pick((..., None)))
        fits = at_starts.gradient.high + at_starts.curvature.high < 1e290
        self._within_reach = from_here_on(self.tail.valid) & fits & (CELLS.low < 45)
        self._within_reach &= land.piece.allows(self.starts.low[:, None])
        self._within_reach &= land.piece.allows(self.starts.high[:, None])

    def _over_every_phase(self, e: sp.Expr, lead: Lead) -> Lead:
        """2 + sin x + cos x is seen to be positive only one phase at a time."""
        phases = Interval(*(np.repeat(ends, len(CELLS.low)) for ends in (_TURN[:-1], _TURN[1:])))
        cells = Interval(*(np.tile(ends, len(_TURN) - 1) for ends in CELLS))
        tail = Tail(self.tail.curve, self.tail.terms, cells, {self.tail.turning[0]: phases})
        order, factor = tail.lead_of(e)
        low, high = (np.where(tail.valid, x, np.nan).reshape(-1, len(CELLS.low)) for x in factor)
        hull = Interval(low.min(axis=0), high.max(axis=0))
        return Lead(order, iv.intersect(lead.factor, hull)) if order == lead.order else lead

    def first(self, good: Array | bool = True) -> int | None:
        """The first cell from which on all are good, and up to which floats can do the rest."""
        usable = self._within_reach & from_here_on(good & self.tail.valid)
        return int(usable.argmax()) if usable.any() else None

    def first_under(self, values: Array, enough: float, slack: float = 1) -> tuple[int, float]:
        """The first cell from which on the values are low enough, or as low as they get."""
        largest = np.maximum.accumulate(np.where(self.tail.valid, values, np.inf)[::-1])[::-1]
        limit = slack * max(enough, np.fmin(largest[self._within_reach], np.inf).min())
        if (k := self.first(largest <= limit)) is None:
            raise UndecidedError
        return k, float(largest[k])

    def signs(self, e: sp.Expr, more: Curve | None = None) -> tuple[Array, Array]:
        """The cells on which e is proved to be at least 0, and those on which it is under 0."""
        try:
            tail = resolved({self._x: self.curve, **(more or {})}, [e])
            low, high = tail.lead_of(e).factor
        except UndecidedError:
            nowhere = np.zeros_like(self.tail.valid)
            return nowhere, nowhere
        return tail.valid & (low >= 0), tail.valid & (high < 0)

    def cover(self, rho: sp.Expr) -> Cover:
        (slope, a), (curvature, b) = self.slope, self.curvature
        b = iv.absolute(b)
        factor = iv.exactly(over(b.high, raised(iv.absolute(a), rho).low))
        return Cover.of(
            self.tail.values({curvature: b}).high,
            self.tail.values({curvature / slope**rho: factor}).high,
        )

    @cached_property
    def infimum(self) -> sp.Expr | None:
        """Of the ρ for which |f″|/|f′|^ρ is bounded, going by their orders. None if unknown."""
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
        """The infimum if it will do, and otherwise a simple fraction just above it."""
        if (least := self.infimum) is None or least == sp.oo:
            return sp.oo
        if (self.curvature.order / self.slope.order**least).grows:
            return sp.ceiling(10 * (least + _ROOM)) / 10
        if least.is_Rational and least.q <= _FINEST_RHO:
            return least
        return sp.ceiling(_FINEST_RHO * least) / _FINEST_RHO

    def refutation(self) -> Math | None:
        """Why no ℓ exists, if f′ is bounded on a sequence on which f″ is not."""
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
        """For each argument of sin or cos that keeps turning, the factors for large t.

        That of f′ is at a row of phases, and that of f″ between each two of them.
        """
        phases = Interval(np.append(_TURN, _TURN[:-1]), np.append(_TURN, _TURN[1:]))
        last = CELLS.pick(np.full(len(phases.low), -1))
        found = []
        for argument in list(dict.fromkeys(self.tail.turning))[:4]:
            tail = Tail(self.tail.curve, self.tail.terms, last, {argument: phases})
            slope, curvature = map(tail.lead_of, (self._slope, self._curvature))
            if tail.valid.all() and curvature.order == self.curvature.order:
                at, between = slice(len(_TURN)), slice(len(_TURN), None)
                found.append((slope.factor.pick(at), curvature.factor.pick(between)))
        return found

    @cached_property
    def infinite_limit(self) -> int:
        """1 if f is proved to tend to +∞ here, −1 if to −∞, and otherwise 0."""
        f = self._land.formula.expression
        with suppress(UndecidedError):
            lead = resolved(self.tail.curve, [f]).lead_of(f)
            return lead.sign if lead.order.grows else 0
        return 0

    def ends_the_domain(self) -> bool:
        """Whether f is proved not to go on past this point, as it may where a base touches 0."""
        if not self._limit.is_finite or self.infinite_limit:
            return True
        other_side = {self._x: 2 * self._limit - self.curve}
        for condition in self._land.formula.domain:
            with suppress(UndecidedError):
                if resolved(other_side, [condition]).lead_of(condition).sign < 0:
                    return True
        return False

    def growth(self) -> Math:
        if self.curvature.is_bounded:
            return say("$f″$ stays bounded")
        slope, curvature = (
            say("the order ${}$" if lead.sign else "at most the order ${}$", self._size(lead))
            for lead in (self.slope, self.curvature)
        )
        return say("$f′$ has {} and $f″$ {}", slope, curvature)

    @property
    def approach(self) -> Math:
        return say("${} → {}$", *(shown(self._land.f, e) for e in (self._x, self._limit)))

    def _size(self, lead: Lead) -> Math:
        """Its order, in terms of x."""
        centre, rest = self.curve.as_independent(t, as_Add=True)
        unit, power = rest.as_coeff_exponent(t)
        _, size = (
            lead.order.formula()
            .xreplace({t: (t / abs(unit)) ** power})
            .as_independent(t, as_Add=False)
        )
        return named(size, {t: say("|{}|", shown(self._land.f, self._x - centre))})


def from_here_on(good: Array) -> Array:
    return np.logical_and.accumulate(good[::-1])[::-1]
