"""The ℓ of a formula: on the whole domain if that can be proved, and otherwise on a box."""

import math
from dataclasses import dataclass, replace

import sympy as sp

from gensmooth.checking import envelope
from gensmooth.checking.facts import Fact, Global, Smoothness, Status
from gensmooth.checking.formula import claim, kinks
from gensmooth.checking.formula.beyond import Beyond
from gensmooth.checking.formula.ends import least_rho
from gensmooth.checking.formula.landscape import Cloud, Landscape
from gensmooth.checking.language import reading
from gensmooth.core.arrays import Array
from gensmooth.core.problem import Box
from gensmooth.core.smoothness import Ell
from gensmooth.proofs.whole_domain import Proof

# How many times shorter a step may be for the sake of an ℓ that holds everywhere.
_PRICE_IN_OUR_BOX, _PRICE_IN_A_GIVEN_BOX = 1000, 1.1


@dataclass
class Examination:
    land: Landscape
    cloud: Cloud
    boxes: list[Array]
    """From wide to tight."""
    box_is_ours: bool
    aim: envelope.Aim

    def __post_init__(self) -> None:
        land, box = self.land, self.boxes[0]
        self._kink = kinks.find(land, box)
        near = self._kink.point if self._kink and self._kink.proved else None
        self._far_kink = None if self._kink else kinks.find_beyond(land, box)
        self.proof = Proof(land, self._far_kink if near is None else near)

    def smoothness(self, claimed: sp.Expr | None, centre: Array) -> tuple[Smoothness, Global]:
        """The first has the ℓ that the theorems use. Valleys are followed from `centre`."""
        land, box = self.land, self.boxes[0]
        ell = None if claimed is None else claim.as_ell(claimed)
        whole = self.proof.ell(self.cloud, self.aim)
        ruling = None if claimed is None else self.proof.judge(claimed, whole.ell)
        whole = whole._replace(claim=ruling)
        if self._kink:
            return self._with_a_kink(self._kink), whole
        ends = self.proof.least_rho_at_ends() or []
        if len(box) == 1 and not ends:
            ends = least_rho(land, float(abs(box).max()))
        beyond = Beyond(land, self.cloud, box, self.aim, ends)
        if claimed is None or ell is None or ruling is None:
            found = self._found(whole.ell, beyond)
        else:
            found = replace(self._claimed(claimed, ell, ruling), claim=reading.show_ell(claimed))
            if found.status == "refuted" and ruling.value is None:
                refuted = Fact(found.witness, "refuted", "the curvature exceeds it")
                whole = whole._replace(claim=refuted)
        rho = found.ell.rho if found.ell and found.ell.rho < math.inf else beyond.allowed[-1]
        growth = beyond.growth(centre, rho, whole)
        if self._far_kink is not None:
            growth = growth._replace(kink=land.f.at(self._far_kink))
        return replace(found, growth=growth, least_rho_at_ends=ends), whole

    def _with_a_kink(self, kink: kinks.Kink) -> Smoothness:
        note = (
            f"f {'has' if kink.proved else 'appears to have'} a kink at "
            f"{self.land.f.at(kink.point)}, where its gradient jumps or has no Lipschitz constant. "
            "No ℓ fits a kink; a box that leaves it out can be checked"
        )
        status: Status = "refuted" if kink.proved else "undecided"
        return Smoothness(status, None, Box(self.boxes[0]), kink.point, note)

    def _found(self, everywhere: Ell | None, beyond: Beyond) -> Smoothness:
        # A non-convex function gets a theorem only with ρ < 2, which fits on any box.
        aim, settled = self.aim, [rho for rho in beyond.settled if rho < 2]
        settled = settled or (beyond.settled[:1] if aim.Delta is None else [])
        rhos = settled or [rho for rho in beyond.allowed if rho < 2] or beyond.allowed[:1]
        note = ""
        if everywhere and (everywhere.sub_quadratic or aim.Delta is None or rhos[0] >= 2):
            near = envelope.choose(beyond.cloud, self.boxes[-1], rhos, bool(settled), aim)
            price = _PRICE_IN_OUR_BOX if self.box_is_ours else _PRICE_IN_A_GIVEN_BOX
            if aim.L(everywhere) <= price * aim.L(near):
                return Smoothness("certified", everywhere, Box(self.boxes[0]), everywhere=True)
            note = "it allows a longer step than the global ℓ"
        found = envelope.find(self.land, beyond.cloud, self.boxes, rhos, bool(settled), aim)
        return replace(found, note=found.note or note)

    def _claimed(self, claimed: sp.Expr, ell: Ell, ruling: Fact) -> Smoothness:
        box = Box(self.boxes[0])
        if ruling.status == "certified":
            return Smoothness("certified", ell, box, everywhere=True)
        found = claim.check(self.land, self.cloud, self.boxes, claimed, ell, self.box_is_ours)
        if self.box_is_ours and ruling.value is not None and found.status != "refuted":
            note = f"at {self.land.f.at(ruling.value)}, ‖∇²f‖ exceeds ℓ(‖∇f‖)"
            return Smoothness("refuted", ell, box.holding(ruling.value), ruling.value, note)
        return found
