"""The form of a certificate, and its checker, which needs no solver.

A certificate is a tree of boxes for each claim, listed with each box before its two halves. A box
is narrowed in *rounds* of *cuts*, and then it is split, or is empty, or its objective is bounded.
The checker rebuilds every programme from the question, and proves each cut and each bound anew.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from gensmooth.attacking.proof.boxes import GAP
from gensmooth.attacking.proof.programme import Programme
from gensmooth.attacking.proof.question import MEASURES, Question
from gensmooth.attacking.proof.relaxation import Relaxation
from gensmooth.core.arrays import Array
from gensmooth.core.errors import InputError
from gensmooth.core.validation import Settings, validated
from gensmooth.proofs.intervals import Interval

MOST_PROGRAMMES = 20_000
_Finite = Annotated[float, Field(allow_inf_nan=False)]
_Column = Annotated[int, Field(ge=GAP)]


class Dual(Settings):
    """The multipliers of a programme's rows. Those of the other rows are 0."""

    rows: list[Annotated[int, Field(ge=0)]]
    multipliers: list[Annotated[_Finite, Field(ge=0)]]


class Cut(Settings):
    """A new edge of a box, with its proof."""

    column: _Column
    side: Literal["low", "high"]
    edge: Annotated[_Finite, Field(ge=0)]
    dual: Dual


class Round(Settings):
    """Cuts that are proved by one programme, on the first points of the run."""

    points: Annotated[int, Field(ge=1)]
    goal: _Finite | None = None
    """If given, the cuts leave out runs whose objective is under it."""
    cuts: list[Cut]


class Node(Settings):
    """A box of a tree. With neither a split nor a dual, it must be empty after its rounds."""

    rounds: Sequence[Round] = ()
    split: tuple[_Column, _Finite] | None = None
    dual: Dual | None = None


class Certificate(Settings):
    """The proof of an upper bound on the measure at T, or of the claimed bound, or of both."""

    format: Literal[1] = 1
    question: Question
    opening: Sequence[Round] = ()
    """The rounds with which every tree starts, if the steps are known in advance."""
    upper: _Finite | None = None
    tree: Sequence[Node] = ()
    bound_trees: Sequence[Sequence[Node]] = ()
    """A tree for each T at which the bound is claimed, or none."""


@dataclass(frozen=True)
class Checked:
    """What a certificate proves."""

    question: Question
    upper: float | None
    bound_is_proved: bool

    def text(self) -> str:
        """State the class, the method and what is proved."""
        question, lines = self.question, [self.question.text()]
        measure, T = MEASURES[question.measure], question.steps
        if self.upper is not None:
            lines.append(f"Proved: at T = {T}, {measure} is at most {self.upper!r}.")
        if self.bound_is_proved:
            when = f"every T from 1 to {T}" if len(question.horizons) > 1 else f"T = {T}"
            lines.append(f"Proved: at {when}, {measure} is at most {question.bound}.")
        return "\n".join(lines)


@np.errstate(all="ignore")
def check_certificate(certificate: Any) -> Checked:
    """Return what a certificate proves, or raise an InputError that names the step that fails."""
    read = validated(Certificate, certificate, "the certificate's")
    question, trees = read.question, [read.tree, *read.bound_trees]
    nodes = [Node(rounds=read.opening), *(node for tree in trees for node in tree)]
    if len(nodes) + sum(1 + len(r.cuts) for node in nodes for r in node.rounds) > MOST_PROGRAMMES:
        raise InputError(f"the certificate has more than {MOST_PROGRAMMES:,} programmes")
    if read.upper is None and not read.bound_trees:
        raise InputError("the certificate claims nothing")
    if read.bound_trees and len(read.bound_trees) != len(question.horizons):
        raise InputError("the certificate needs a tree for each T at which the bound is claimed")
    where = "its question"
    try:
        whole, where = Relaxation(question), "its opening"
        if read.opening and not whole.runs.are_known:
            raise InputError("only steps that are known in advance may have one")
        opened = _after(whole, whole.first_box, read.opening, -math.inf)
        if read.upper is not None:
            where = "its upper bound"
            _check_tree(whole, opened, read.tree, read.upper)
        for T, tree in zip(question.horizons, read.bound_trees, strict=False):
            where = f"the claimed bound at T = {T}"
            claim = Relaxation(question, T)
            _check_tree(claim, inherited(claim, whole, opened), tree, 0.0)
    except InputError as error:
        raise InputError(f"the certificate fails in {where}: {error}") from None
    return Checked(question, read.upper, bool(read.bound_trees))


def _check_tree(claim: Relaxation, first: Interval, tree: Sequence[Node], upper: float) -> None:
    """Check that the objective is at most `upper` on all of the first box."""
    boxes = [first]
    for number, node in enumerate(tree, 1):
        try:
            if not boxes:
                raise InputError("it is a half of no box")
            box = _after(claim, boxes.pop(), node.rounds, upper)
            if node.split:
                boxes += reversed(halves(box, *node.split))
            elif not is_empty(box):
                if node.dual is None:
                    raise InputError("it is not empty, and has no multipliers")
                box = reaching(claim, box, claim.count)
                programme = claim.programme(box, claim.count)
                if not _proved(claim, box, programme, claim.objective(box), node.dual) <= upper:
                    raise InputError(f"its multipliers do not prove the bound {upper!r}")
        except InputError as error:
            raise InputError(f"box {number}: {error}") from None
    if boxes:
        raise InputError("its boxes do not cover every run")


def _after(claim: Relaxation, box: Interval, rounds: Sequence[Round], upper: float) -> Interval:
    """Check rounds of cuts, and return the box that they leave."""
    for each in rounds:
        if each.goal is not None and each.goal > upper:
            raise InputError("a cut leaves out runs that exceed the bound")
        if is_empty(box):
            raise InputError("it cuts an empty box")
        box = reaching(claim, box, each.points)
        programme = claim.programme(box, each.points, each.goal)
        for cut in each.cuts:
            sign = 1 if cut.side == "high" else -1
            weights = sign * claim.unit(_inside(box, cut.column))
            if not _proved(claim, box, programme, weights, cut.dual) <= sign * cut.edge:
                raise InputError(f"its multipliers do not prove the edge {cut.edge!r}")
        box = narrowed(box, each.cuts)
    return box


def _proved(
    claim: Relaxation, box: Interval, programme: Programme, weights: Array, dual: Dual
) -> float:
    """Return the upper bound that a dual proves on a weighted sum of the quantities."""
    multipliers = np.zeros(len(programme.linear))
    if len(dual.rows) != len(dual.multipliers) or max(dual.rows, default=0) >= len(multipliers):
        raise InputError("its multipliers do not fit the rows of the programme")
    multipliers[dual.rows] = dual.multipliers
    return programme.upper_bound(claim.for_factor(weights, claim.runs.factor(box)), multipliers)


def _inside(box: Interval, column: int) -> int:
    if column >= len(box.low):
        raise InputError(f"there is no column {column}")
    return column


def reaching(claim: Relaxation, box: Interval, points: int) -> Interval:
    """Return the box with a bound on the gradient at each of the first points, as far as it can."""
    for _ in range(claim.reached(box), min(points, claim.count)):
        box = claim.extended(box)
    return box


def narrowed(box: Interval, cuts: Sequence[Cut]) -> Interval:
    """Return the box with these edges."""
    low, high = box.low.copy(), box.high.copy()
    for cut in cuts:
        end, tighter = (low, max) if cut.side == "low" else (high, min)
        end[cut.column] = tighter(end[cut.column], cut.edge)
    return Interval(low, high)


def halves(box: Interval, column: int, at: float) -> list[Interval]:
    """Return the parts of a box under and over a value of one quantity."""
    if not box.low[_inside(box, column)] <= at <= box.high[column]:
        raise InputError("it is split outside its edges")
    low, high = box.low.copy(), box.high.copy()
    low[column] = high[column] = at
    return [Interval(box.low, high), Interval(low, box.high)]


def is_empty(box: Interval) -> bool:
    """Return whether no run lies in the box."""
    return bool(np.any(box.low > box.high))


def inherited(claim: Relaxation, whole: Relaxation, opened: Interval) -> Interval:
    """Return the first box of a claim, with what the opening shows of the points that it shares."""
    same = [a == b for a, b in zip(claim.runs.points, whole.runs.points, strict=False)]
    shared = GAP + 3 * int(np.cumprod(same).sum())
    low, high = (end.copy() for end in claim.first_box)
    low[:shared], high[:shared] = opened.low[:shared], opened.high[:shared]
    return Interval(low, high)
