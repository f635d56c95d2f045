"""All that is proved about a formula on its whole domain."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

import numpy as np
import sympy as sp

from gensmooth.checking.envelope import Aim
from gensmooth.checking.facts import UNDECIDED, Fact, Global
from gensmooth.checking.formula.landscape import Cloud, Landscape
from gensmooth.core.arrays import Array
from gensmooth.core.errors import InputError
from gensmooth.core.problem import EVERYWHERE, Box
from gensmooth.core.smoothness import Ell
from gensmooth.proofs import claims, curves
from gensmooth.proofs.argument import Argument, NoEllError, powers_in
from gensmooth.proofs.choice import argument_for
from gensmooth.proofs.constants import proved_ell
from gensmooth.proofs.one_variable import OneVariable, at_a_kink
from gensmooth.proofs.orders import UndecidedError
from gensmooth.proofs.words import named, say
from gensmooth.symbolic.graph import TooLargeError
from gensmooth.symbolic.printing import as_printed


@contextmanager
def _may_fail() -> Iterator[None]:
    """An `InputError` here is a function that has no enclosure."""
    with suppress(UndecidedError, TooLargeError, InputError), np.errstate(all="ignore"):
        yield


class Proof:
    def __init__(self, land: Landscape, kink: Array | None = None) -> None:
        """`kink` is one that is already proved."""
        self.argument: Argument | None = None
        self._refutation = None if kink is None else at_a_kink(land, kink)
        if self._refutation is None:
            try:
                with _may_fail():
                    self.argument = argument_for(land.f, land)
            except NoEllError as error:
                self._refutation = error.reason
        if len(land.f.x0) > 1 and not (self._refutation or self.argument):
            with _may_fail():
                self._refutation = curves.refutation(land)

    def least_rho_at_ends(self) -> list[float] | None:
        """In one variable, if both are proved."""
        ends = self.argument.ends if isinstance(self.argument, OneVariable) else []
        known = all(end.infimum == 0 or (end.infimum and end.is_sharp) for end in ends)
        return [float(end.infimum or 0) for end in ends] if ends and known else None

    def ell(self, cloud: Cloud, aim: Aim, rho: sp.Expr | None = None) -> Global:
        """At the least ρ, unless a larger one is given. The samples propose the constants."""
        if self._refutation:
            return Global("refuted", self._refutation)
        if (argument := self.argument) is None:
            return UNDECIDED
        if argument.infimum == sp.oo:
            no_power = "{} So no power of $u$ bounds the curvature, though a steeper $ℓ$ may."
            return Global("undecided", say(no_power, argument.reason), least_rho=np.inf)
        rho = argument.rho if rho is None else rho
        with _may_fail():
            if argument.rho <= rho < sp.oo:
                ell = proved_ell(argument, rho, cloud, aim)
                least = say(" No $ρ$ under ${}$ will do.", named(argument.infimum, {}))
                reason = say("{}{}", argument.reason, least if argument.infimum else "")
                return Global("certified", reason, ell, float(argument.infimum))
        return UNDECIDED

    def judge(self, claim: sp.Expr, proved_already: Ell | None = None) -> Fact:
        """Of a claimed ℓ. If a point refutes it, that is the value."""
        if self._refutation:
            return Fact(None, "refuted", "no ℓ exists")
        with _may_fail():
            if (argument := self.argument) and claims.is_increasing(claim):
                proved, witness = argument.judge(claim)
                if proved or (proved_already and claims.lies_above(claim, proved_already)):
                    return Fact(None, "certified", "it holds on the whole domain", EVERYWHERE)
                if witness is not None:
                    return Fact(np.array([witness]), "refuted", "the curvature exceeds it")
                powers = powers_in(claim)
                if powers and max(power.rho for power in powers) < argument.infimum:
                    return Fact(None, "refuted", "it grows too slowly")
        return Fact(None, "undecided", "it is neither proved nor refuted on the whole domain")

    def with_shape_everywhere(self, convex: Fact, mu: Fact) -> tuple[Fact, Fact]:
        """Convexity and μ, each on the whole domain if it can be proved there."""
        argument = self.argument
        if not (argument and argument.closed and convex.value):
            return convex, mu
        everywhere = partial(Fact, status="certified", region=EVERYWHERE)
        with _may_fail():
            if mu.value and argument.curves_by(as_printed(mu.value)):
                return everywhere(True), everywhere(mu.value)
        with _may_fail():
            if argument.curves_by(sp.S.Zero):
                return everywhere(True), mu
        return convex, mu

    def with_floor_everywhere(self, f_star: Fact, Delta: float) -> Fact:
        """A lower bound on a box, on the whole domain if it need hardly be lowered for that."""
        with _may_fail():
            if self.argument and isinstance(f_star.region, Box) and f_star.value is not None:
                floor = min(f_star.value, self.argument.floor(1e-9 * Delta))
                if floor >= f_star.value - 1e-3 * Delta:
                    note = f"a lower bound only; {f_star.note.partition('; ')[2]}"
                    return Fact(floor, "certified", note, EVERYWHERE)
        return f_star

    def with_closed_domain(self, domain: Fact) -> Fact:
        if self.argument and self.argument.closed and domain.status != "certified":
            note = f"{domain.note.partition('; ')[0]}; f tends to +∞ at its boundary"
            return Fact(True, "certified", note, EVERYWHERE)
        return domain
