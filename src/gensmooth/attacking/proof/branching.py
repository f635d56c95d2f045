"""The search for a certificate: narrow the box with the largest bound, or split it.

Nothing here is trusted. What is reported is what certificate.py accepts.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gensmooth.attacking.proof.boxes import DISTANCE, GAP, MEASURE, OF_THE_START, ONE, SLOPE
from gensmooth.attacking.proof.certificate import (
    MOST_PROGRAMMES,
    Certificate,
    Cut,
    Dual,
    Node,
    Round,
    check_certificate,
    halves,
    inherited,
    is_empty,
    narrowed,
)
from gensmooth.attacking.proof.programme import Programme
from gensmooth.attacking.proof.question import Question, formulas_of
from gensmooth.attacking.proof.relaxation import Relaxation
from gensmooth.attacking.proof.solver import Solution, Solver
from gensmooth.attacking.proof.witness import Witness, witness_of
from gensmooth.checking.facts import round_up
from gensmooth.core.arrays import Array
from gensmooth.core.errors import InputError
from gensmooth.core.progress import Progress
from gensmooth.proofs.intervals import Interval

DEFAULT = 1.0
"""The budget, as a multiple of the usual work. That grows with T."""
CLOSE = 1.01
"""Branching stops at this multiple of the value that was found."""
_MARGINS, _FINE_MARGINS = (1e-7, 1e-5, 1e-3), (3e-9, 1e-7, 1e-5, 1e-3)
_MOST_REPEATS = 8
_FEW_POINTS = 7
"""Up to this many points, every pair is used from the start."""


@dataclass(frozen=True)
class Proof:
    """What was proved from above."""

    upper: float | None = None
    """A bound on the measure at T, over the whole class."""
    reason: str = ""
    """Why there is no such bound."""
    certificate: dict[str, Any] | None = None
    witness: Witness | None = None
    programmes: int = 0
    bound_is_proved: bool = False
    bound_reason: str = ""
    opened: Interval | None = field(default=None, repr=False)
    """The box that the certificate's opening leaves."""


@dataclass
class _Box:
    """A box of the tree, as it grows."""

    box: Interval
    rounds: list[Round] = field(default_factory=list)
    upper: float = math.inf
    solution: Solution | None = None
    is_stuck: bool = False
    """Whether the last round of cuts did too little for another to be worth its work."""
    split: tuple[int, float] | None = None
    halves: list[_Box] = field(default_factory=list)

    def best(self) -> tuple[float, list[Node]]:
        """Return the least bound that is proved on the box, and the tree that proves it."""
        if self.halves:
            (a, first), (b, second) = (half.best() for half in self.halves)
            if max(a, b) < self.upper:
                return max(a, b), [Node(rounds=self.rounds, split=self.split), *first, *second]
        dual = _dual(self.solution) if self.solution and not is_empty(self.box) else None
        return self.upper, [Node(rounds=self.rounds, dual=dual)]


class _Work:
    """The work that is left, in the solver's units, and the programmes solved so far."""

    def __init__(self, allowed: float, label: str) -> None:
        self.left, self.programmes, self.progress = allowed, 0, Progress(label)

    @property
    def is_spent(self) -> bool:
        return self.left <= 0 or self.programmes > MOST_PROGRAMMES // 4


class _Prover:
    """The search for a proof that the objective of one claim is at most a goal."""

    def __init__(self, claim: Relaxation, goal: float, work: _Work, size: float = 0.0) -> None:
        """Take the likely size of the measure too, if it is known."""
        self._claim, self._goal, self._work, self._size = claim, goal, work, size
        self._pairs = np.arange(claim.count**2 if claim.count <= _FEW_POINTS else 0)
        self._offsets = _offsets(claim)
        self._gains: dict[int, list[float]] = {}
        """For each column, how much its splits have lowered the bound, for their width."""

    def search(self, box: Interval) -> _Box:
        """Grow a tree until each of its boxes meets the goal, or the work is spent."""
        root = self.started(box)
        queue, count = [(-root.upper, 0, root)], 0
        while -queue[0][0] > self._goal and self._offsets and not self._work.is_spent:
            node = heapq.heappop(queue)[2]
            self._work.progress.update("%d programmes, %.4g", self._work.programmes, node.upper)
            if node.solution and not node.is_stuck:
                self._narrow(node)
            elif split := self._split(node.box):
                self._halve(node, *split)
            else:
                break
            for each in node.halves or [node]:
                count += 1
                heapq.heappush(queue, (-each.upper, count, each))
        return root

    def started(self, box: Interval) -> _Box:
        """Return a box with its first bound, if every point can be reached."""
        node = _Box(*self.opened(box))
        if is_empty(node.box):
            node.upper = -math.inf
        elif self._claim.reached(node.box) == self._claim.count:
            node.solution = self._bound(node.box)
            node.upper = node.solution.upper if node.solution else math.inf
        return node

    def opened(self, box: Interval) -> tuple[Interval, list[Round]]:
        """Bound the gradient at each point in turn, and return the box with the rounds."""
        claim, rounds, factor = self._claim, [], self._claim.runs.factor(box)

        def cut(points: int, column: int) -> Interval:
            rounds.append(self._round(box, points, [(column, "high")]))
            return narrowed(box, rounds[-1].cuts)

        while (k := claim.reached(box)) < claim.count and 0 < factor.high < 1.4 * factor.low:
            slope, distance = SLOPE + 3 * k, DISTANCE + 3 * k
            if "gap" in claim.symbols:
                box = cut(k, GAP + 3 * k - 3)
            if is_empty(box) or self._work.is_spent:
                break
            as_far_as_the_start = claim.ell.q.inverse(math.sqrt(box.high[DISTANCE]))
            if as_far_as_the_start**2 <= claim.extended(box).high[slope] and claim.has_minimiser:
                box = box if claim.ell.is_constant else cut(k, distance)
            if is_empty(box) or claim.reached(claim.extended(box)) == k:
                break
            box = claim.extended(box)
            for _ in range(_MOST_REPEATS):
                before, box = box.high[slope], cut(k + 1, slope)
                old, new = claim.ell(np.sqrt([before, box.high[slope]]))
                if is_empty(box) or old < 1.1 * new or box.high[slope] <= 1.001 * box.high[SLOPE]:
                    break
            if is_empty(box):
                break
        return box, rounds

    def _halve(self, node: _Box, column: int, at: float) -> None:
        """Split a box, and note what that gained."""
        node.split = column, at
        node.halves = [self.started(half) for half in halves(node.box, column, at)]
        if node.upper < math.inf:
            uppers = np.clip([half.upper for half in node.halves], self._goal, node.upper)
            drops = 2 * (node.upper - uppers) / (node.upper + uppers)
            gain = 1e-4 + math.sqrt(drops.mean() * (drops.min() + drops.mean() / 10))
            self._gains.setdefault(column, []).append(gain / self._widths(node.box)[column])

    def _narrow(self, node: _Box) -> None:
        """Cut away what is under the goal, from both sides of each quantity that matters."""
        claim, widths = self._claim, self._widths(node.box)
        wide = [column for column, width in widths.items() if width > max(widths.values()) / 8]
        edges = [(column, side) for column in wide for side in ("high", "low")]
        edges += [(GAP + 3 * k, "low") for k in range(claim.count - 1) if claim.runs.unknown]
        cuts = self._round(node.box, claim.count, edges, node.solution)
        box = narrowed(node.box, cuts.cuts)
        solution = None if is_empty(box) or not cuts.cuts else self._bound(box)
        upper = -math.inf if is_empty(box) else solution.upper if solution else math.inf
        node.is_stuck = not upper - self._goal < 0.7 * (node.upper - self._goal)
        if upper < node.upper:
            node.box, node.upper, node.solution = box, upper, solution
            node.rounds.append(cuts)

    def _round(
        self,
        box: Interval,
        points: int,
        edges: list[tuple[int, Any]],
        worst: Solution | None = None,
    ) -> Round:
        """Try to move these edges inwards. Given the objective's maximiser, use the goal too."""
        claim, goal, factor = (
            self._claim,
            self._goal if worst else None,
            self._claim.runs.factor(box),
        )
        solver = self._solver(box, claim.programme(box, points, goal))
        seen, cuts = [worst.quantities] if worst else [], list[Cut]()
        for column, side in edges:
            sign = 1 if side == "high" else -1
            weights = claim.for_factor(sign * claim.unit(column), factor)
            reached = [sign * weights @ quantities for quantities in seen]
            if self._work.is_spent or self._is_near(box, column, side, reached):
                continue
            if solution := self._solve(solver, weights, _MARGINS):
                seen.append(solution.quantities)
                edge = max(sign * round_up(solution.upper + 1e-9 * abs(solution.upper), 6), 0.0)
                if sign * edge < sign * getattr(box, side)[column]:
                    cuts.append(Cut(column=column, side=side, edge=edge, dual=_dual(solution)))
            if is_empty(narrowed(box, cuts)):
                break
        return Round(points=points, goal=goal, cuts=cuts)

    def _is_near(self, box: Interval, column: int, side: str, values: list[float]) -> bool:
        """Return whether a value that a programme reached leaves an edge little room to move."""
        offset = self._offsets.get(column, 0.0)
        ends = [box.low[column], box.high[column]]
        low, high, *logs = np.log(np.sqrt(np.maximum([*ends, *values], 0.0)) + offset)
        rooms = [high - each if side == "high" else each - low for each in logs]
        return any(room < 0.2 * (high - low if offset else 1.0) for room in rooms)

    def _bound(self, box: Interval) -> Solution | None:
        """Bound the objective on a box, and add pairs that fail until that changes little."""
        claim = self._claim
        weights = claim.for_factor(claim.objective(box), claim.runs.factor(box))
        programme, best = claim.programme(box, claim.count), None
        while solution := self._solve(self._solver(box, programme), weights, _MARGINS):
            is_idle = best and best.upper - solution.upper < 0.05 * (best.upper - self._goal)
            best = best if best and best.upper < solution.upper else solution
            if is_idle or best.upper <= self._goal or self._work.is_spent:
                break
            if not len(solution.violated):
                break
            self._pairs = np.union1d(self._pairs, solution.violated)
        if claim.is_of_the_bound and not (best and best.upper <= 0) and not box.low.any():
            # At x₀ = x* the objective may be 0, which only rows with no positive constant prove.
            solver = self._solver(box, programme, programme.linear[:, ONE] <= 0)
            return self._solve(solver, weights, _MARGINS) or best
        return best

    def exactly(self) -> tuple[_Box, Witness | None]:
        """Solve the one programme of a constant ℓ and known steps, to many digits."""
        claim, box = self._claim, self._claim.first_box
        programme, weights = claim.programme(box, claim.count), claim.objective(box)
        best = like = None
        for _ in range(4):
            solver = self._solver(box, programme, like=like)
            solution = self._solve(solver, weights, _FINE_MARGINS)
            best = best if best and not (solution and solution.upper < best.upper) else solution
            if len(self._pairs) < claim.count**2 and (not solution or len(solution.violated)):
                self._pairs = np.arange(claim.count**2)
            elif not solution or abs(solution.quantities[MEASURE] / solution.upper - 1) < 5e-5:
                break
            else:
                like = solution
        if not best:
            return _Box(box), None
        return _Box(box, [], best.upper, best), witness_of(claim, solution or best)

    def _solver(
        self, box: Interval, programme: Programme, rows: Any = True, like: Solution | None = None
    ) -> Solver:
        """Return a solver for some rows, in units that the box or an earlier maximiser suggests."""
        claim, high = self._claim, box.high
        slopes = np.where(high[SLOPE::3] < math.inf, high[SLOPE::3], high[SLOPE])
        slopes = np.maximum(slopes, 1e-12 * slopes.max())
        distance = math.sqrt(high[DISTANCE] if high[DISTANCE] < math.inf else 0.0)
        distance = distance or high[GAP] / math.sqrt(slopes[0])
        sizes = np.ones(len(high))
        gaps = np.minimum(high[GAP::3], high[GAP] * np.maximum(slopes / slopes[0], 1.0))
        sizes[GAP::3] = np.minimum(gaps, np.sqrt(slopes) * distance)
        sizes[SLOPE::3], sizes[DISTANCE::3] = slopes, distance**2
        sizes[MEASURE] = self._size or sizes[claim.measured :: 3].min()
        sizes /= claim.for_factor(np.ones(len(high)), claim.runs.factor(box))
        lengths = programme.lengths.copy()
        lengths[: int(claim.has_minimiser)] = distance
        lengths[~((lengths > 0) & (lengths < math.inf))] = math.sqrt(sizes[SLOPE])
        if like:
            lengths = np.maximum(np.sqrt(abs(np.diag(like.gram))), 1e-5 * lengths)
            sizes = np.maximum(like.quantities, 1e-10 * sizes)
        self._work.left -= 3e-3
        is_used = (programme.pairs < 0) | np.isin(programme.pairs, self._pairs)
        return Solver(programme, lengths, sizes, is_used & rows)

    def _solve(self, solver: Solver, weights: Array, margins: Sequence[float]) -> Solution | None:
        work, solved = solver.work, solver.solved
        solution = solver.maximise(weights, margins)
        self._work.left -= solver.work - work
        self._work.programmes += solver.solved - solved
        return solution

    def _widths(self, box: Interval) -> dict[int, float]:
        """Return the width of each quantity that matters and is bounded, on a logarithmic scale."""
        low, high = (np.sqrt(end) for end in box)
        return {
            column: math.log((high[column] + offset) / (low[column] + offset))
            for column, offset in self._offsets.items()
            if high[column] < 1e100
        }

    def _split(self, box: Interval) -> tuple[int, float] | None:
        """Return the quantity whose split promises most, and its middle."""
        claim, widths, factor = self._claim, self._widths(box), self._claim.runs.factor(box)
        if not factor.high <= 1.1 * factor.low:
            of_factor = [column for name, column in OF_THE_START.items() if name in claim.symbols]
            widths = {column: width for column, width in widths.items() if column in of_factor}
        promise = {
            column: width * float(np.mean(self._gains.get(column, 1.0)))
            for column, width in widths.items()
            if width > 1e-4
        }
        if not promise:
            return None
        column = max(promise, key=promise.__getitem__)
        low, high = (math.sqrt(end[column]) + self._offsets[column] for end in box)
        at = round_up((math.sqrt(low * high) - self._offsets[column]) ** 2, 6)
        return (column, at) if box.low[column] < at < box.high[column] else None


def _offsets(claim: Relaxation) -> dict[int, float]:
    """Return the columns on which the programme depends, each with a root that counts as small."""
    first, names, count = np.sqrt(claim.first_box.high), claim.symbols, claim.count
    offsets = {column: first[column] / 30 for name, column in OF_THE_START.items() if name in names}
    for name, kind in {"u": SLOPE, "gap": GAP}.items():
        if name in names:
            offsets |= {kind + 3 * k: first[kind] / 30 for k in range(count - 1)}
    if not claim.ell.is_constant:
        norms = np.append(first[SLOPE] * 2.0 ** np.arange(-100, 20), math.inf)
        doubling = min(norms[np.argmax(claim.ell(norms) > 2 * claim.ell(0 * norms))], 1e100)
        for column in range(SLOPE, SLOPE + 3 * count, 3):
            offsets[column] = min(offsets.get(column, math.inf), doubling)
    return {column: offset for column, offset in offsets.items() if offset < math.inf}


def _dual(solution: Solution) -> Dual:
    rows = np.flatnonzero(solution.multipliers)
    return Dual(rows=rows.tolist(), multipliers=solution.multipliers[rows].tolist())


def _usual_work(question: Question) -> float:
    """Return the work allowed. A step that depends on u gets what a short search leaves."""
    if question.steps <= 3 and not formulas_of(question).are_known:
        return 12.5
    return float(np.interp(question.steps, [10, 20], [5, 35]))


@np.errstate(all="ignore")
def prove(question: Question, found: float = 0.0, budget: float = DEFAULT) -> Proof:
    """Prove an upper bound on the measure at T, as near as the budget allows to a value found."""
    work, witness = _Work(budget * _usual_work(question), "proving from above"), None
    try:
        claim, found = Relaxation(question), found if 0 < found < 1e150 else 0.0
        goal = round_up(CLOSE * found, 6)
        prover, opened, opening = _Prover(claim, goal, work, found), claim.first_box, list[Round]()
        if question.is_one_programme:
            root, witness = prover.exactly()
        else:
            if claim.runs.are_known:
                opened, opening = prover.opened(opened)
            root = prover.search(opened)
        upper, tree = root.best()
        if upper == math.inf:
            return Proof(
                reason="no finite bound was proved within the budget", programmes=work.programmes
            )
        goals = [each.goal for node in tree for each in node.rounds if each.goal is not None]
        upper = round_up(max([upper * (1 + 1e-9), 0.0, *goals]), 7)
        certificate = Certificate(question=question, opening=opening, upper=upper, tree=tree)
        written = certificate.model_dump(mode="json")
        upper_checked = check_certificate(written).upper
    except InputError as error:
        return Proof(reason=str(error), programmes=work.programmes)
    return Proof(upper_checked, "", written, witness, work.programmes, opened=opened)


@np.errstate(all="ignore")
def prove_bound(question: Question, proof: Proof, budget: float = DEFAULT) -> Proof:
    """Return the proof with that of the claimed bound added, or with the reason why it is not."""
    work = _Work(budget * _usual_work(question) * 0.35, "proving the bound")

    def failed(reason: str) -> Proof:
        return replace(proof, bound_reason=reason, programmes=proof.programmes + work.programmes)

    if question.bound is None:
        return failed("the bound is not a known formula in T, R, Δ and g₀")
    if proof.certificate is None or proof.opened is None:
        return failed(proof.reason)
    try:
        whole, trees = Relaxation(question), {}
        for T in question.horizons:
            if work.is_spent:
                return failed(f"the budget for a proof of the bound ended at T = {T}")
            claim = Relaxation(question, T)
            root = _Prover(claim, 0.0, work).search(inherited(claim, whole, proof.opened))
            upper, trees[T] = root.best()
            if upper > 0:
                return failed(f"no proof of the bound was found at T = {T}")
        added = {"bound_trees": [[n.model_dump(mode="json") for n in t] for t in trees.values()]}
        # The upper bound was checked already, and no other tree rests on it.
        checked = check_certificate(proof.certificate | added | {"upper": None, "tree": []})
    except InputError as error:
        return failed(str(error))
    return replace(
        failed(""), certificate=proof.certificate | added, bound_is_proved=checked.bound_is_proved
    )
