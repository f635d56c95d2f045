"""The search for a certificate: narrow the box with the largest bound, or split it.

Nothing here is trusted. What is reported is what certificate.py accepts.
"""

from __future__ import annotations

import heapq
import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from gensmooth.attacking.proof.certificate import (
    MOST_PROGRAMMES, Certificate, Cut, Dual, Node, Round,
    check_certificate, halves, inherited, is_empty, narrowed,
)  # fmt: skip
from gensmooth.attacking.proof.programme import Programme
from gensmooth.attacking.proof.question import Question
from gensmooth.attacking.proof.relaxation import Relaxation
from gensmooth.attacking.proof.runs import DISTANCE, GAP, MEASURE, SLOPE
from gensmooth.attacking.proof.solver import Solution, Solver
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
_FEW_POINTS = 7
"""Up to this many points, every pair is used from the start."""


class Witness(NamedTuple):
    """The worst answers of a single programme, with x* = 0 and f* = 0.

    There is a row for each point that the method or the measure needs, in the order of the run.
    The columns are in the order of their singular values, the largest first.
    """

    x0: Array
    x: Array
    gradient: Array
    value: Array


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
    """The work that is left, and the pairs of points that have mattered so far."""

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
                node.split = split
                node.halves = [self.started(half) for half in halves(node.box, *split)]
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

        def cut(points: int, columns: list[int]) -> Interval:
            found, after = self._round(box, points, [(column, "high") for column in columns])
            rounds.append(found)
            return after

        while (k := claim.reached(box)) < claim.count and 0 < factor.high < 1.4 * factor.low:
            slope = SLOPE + 3 * k
            if "gap" in claim.symbols:
                box = cut(k, [GAP + 3 * k - 3])
            if is_empty(box):
                break
            from_the_start = claim.ell.q.inverse(math.sqrt(box.high[DISTANCE]))
            is_far = math.sqrt(claim.extended(box).high[slope]) >= from_the_start
            if claim.has_minimiser and is_far and not claim.ell.is_constant:
                box = cut(k, [DISTANCE + 3 * k])
            if is_empty(box) or claim.reached(claim.extended(box)) == k or self._work.is_spent:
                break
            box = claim.extended(box)
            for _ in range(8):
                before, box = box.high[slope], cut(k + 1, [slope])
                ells = claim.ell(np.sqrt([before, box.high[slope]]))
                if ells[0] < 1.1 * ells[1] or box.high[slope] <= 1.001 * box.high[SLOPE]:
                    break
                if is_empty(box):
                    return box, rounds
        return box, rounds

    def _narrow(self, node: _Box) -> None:
        """Cut away what is under the goal, from both sides of each quantity that matters."""
        widths = self._widths(node.box)
        wide = [column for column, width in widths.items() if width > max(widths.values()) / 8]
        edges = [(column, side) for column in wide for side in ("high", "low")]
        cuts, box = self._round(node.box, self._claim.count, edges, self._goal)
        solution = None if is_empty(box) else self._bound(box)
        upper = -math.inf if is_empty(box) else solution.upper if solution else math.inf
        node.is_stuck = not upper - self._goal < 0.7 * (node.upper - self._goal)
        if upper < node.upper:
            node.box, node.upper, node.solution = box, upper, solution
            node.rounds.append(cuts)

    def _round(
        self, box: Interval, points: int, edges: list[tuple[int, Any]], goal: float | None = None
    ) -> tuple[Round, Interval]:
        """Try to move these edges of a box inwards."""
        claim, cuts, factor = self._claim, [], self._claim.runs.factor(box)
        solver = self._solver(box, claim.programme(box, points, goal))
        for column, side in edges:
            sign = 1 if side == "high" else -1
            weights = claim.for_factor(sign * claim.unit(column), factor)
            if self._work.is_spent or not (solution := self._solve(solver, weights, _MARGINS)):
                continue
            edge = max(sign * round_up(solution.upper + 1e-9 * abs(solution.upper), 6), 0.0)
            if sign * edge < sign * getattr(box, side)[column]:
                cuts.append(Cut(column=column, side=side, edge=edge, dual=_dual(solution)))
            if is_empty(narrowed(box, cuts)):
                break
        return Round(points=points, goal=goal, cuts=cuts), narrowed(box, cuts)

    def _bound(self, box: Interval) -> Solution | None:
        """Bound the objective on a box, and add pairs that fail until that changes little."""
        claim = self._claim
        weights = claim.for_factor(claim.objective(box), claim.runs.factor(box))
        programme, best = claim.programme(box, claim.count), None
        while solution := self._solve(self._solver(box, programme), weights, _MARGINS):
            is_idle = best and best.upper - solution.upper < 0.05 * (best.upper - self._goal)
            best = best if best and best.upper < solution.upper else solution
            if is_idle or best.upper <= self._goal or not len(solution.violated):
                break
            if self._work.is_spent:
                break
            self._pairs = np.union1d(self._pairs, solution.violated)
        return best

    def exactly(self) -> tuple[_Box, Witness | None]:
        """Solve the one programme of a constant ℓ and known steps, to many digits."""
        claim, box = self._claim, self._claim.first_box
        programme, weights = claim.programme(box, claim.count), claim.objective(box)
        solution = self._solve(self._solver(box, programme), weights, _FINE_MARGINS)
        if not solution or len(solution.violated):
            self._pairs = np.arange(claim.count**2)
            solution = self._solve(self._solver(box, programme), weights, _FINE_MARGINS) or solution
        if not solution:
            return _Box(box), None
        return _Box(box, [], solution.upper, solution), _witness(claim, solution)

    def _solver(self, box: Interval, programme: Programme) -> Solver:
        """Return a solver whose units are the sizes that the box suggests."""
        claim, high = self._claim, box.high
        slopes = np.where(high[SLOPE::3] < math.inf, high[SLOPE::3], high[SLOPE])
        slopes = np.maximum(slopes, 1e-12 * slopes.max())
        distance = math.sqrt(high[DISTANCE] if high[DISTANCE] < math.inf else 0.0)
        distance = distance or high[GAP] / math.sqrt(slopes[0])
        sizes = np.ones(len(high))
        sizes[GAP::3] = np.minimum(high[GAP::3], np.sqrt(slopes) * distance)
        sizes[SLOPE::3], sizes[DISTANCE::3] = slopes, distance**2
        sizes[MEASURE] = self._size or sizes[claim.measured :: 3].min()
        factor = claim.runs.factor(box)
        sizes /= claim.for_factor(np.ones(len(high)), factor)
        first = int(claim.has_minimiser)
        lengths = programme.lengths.copy()
        lengths[:first] = distance
        is_usable = (lengths > 0) & (lengths < math.inf)
        lengths[~is_usable] = math.sqrt(sizes[SLOPE])
        self._work.left -= 3e-3
        return Solver(programme, lengths, sizes, self._pairs)

    def _solve(self, solver: Solver, weights: Array, margins: Any) -> Solution | None:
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
        """Return the widest quantity and its middle. A wide factor κ comes first."""
        widths, factor = self._widths(box), self._claim.runs.factor(box)
        if not factor.high <= 1.02 * factor.low:
            names = self._claim.symbols
            widths = {column: widths[column] for name, column in _OF_START.items() if name in names}
        column = max(widths, key=widths.__getitem__)
        low, high = (math.sqrt(end[column]) + self._offsets[column] for end in box)
        at = round_up((math.sqrt(low * high) - self._offsets[column]) ** 2, 6)
        is_inside = box.low[column] < at < box.high[column] and widths[column] > 1e-4
        return (column, at) if is_inside else None


_OF_START = {"g0": SLOPE, "R": DISTANCE, "Delta": GAP}


def _offsets(claim: Relaxation) -> dict[int, float]:
    """Return the columns on which the programme depends, each with a root that counts as small."""
    first, names, count = np.sqrt(claim.first_box.high), claim.symbols, claim.count
    offsets = {column: first[column] / 30 for name, column in _OF_START.items() if name in names}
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


def _witness(claim: Relaxation, solution: Solution) -> Witness | None:
    """Factor a Gram matrix into the answers. A convex class with no limit on R has no witness."""
    if claim.question.convex and not claim.has_minimiser:
        return None
    vectors = claim.runs.vectors(claim.first_box, claim.count, claim.has_minimiser)
    L, sizes = float(claim.ell(np.zeros(1))[0]), np.sqrt(abs(np.diag(solution.gram))) + 1e-150
    squares, directions = np.linalg.eigh(solution.gram / np.outer(sizes, sizes))
    basis = sizes[:, None] * directions * np.sqrt(np.maximum(squares, 0.0))
    x, g, values = vectors.x.middle @ basis, vectors.g.middle @ basis, solution.quantities[GAP::3]
    if not claim.has_minimiser:
        # The lowest place that a step of 1/ℓ is sure to reach can be made a minimiser.
        lowest = np.argmin(values - np.sum(g * g, axis=1) / (2 * L))
        x = x - (x[lowest] - g[lowest] / L)
    axes = np.linalg.svd(np.vstack([x, g / L]), full_matrices=False)[2].T
    return Witness(x[0] @ axes, x @ axes, g @ axes, values)


def _usual_work(question: Question) -> float:
    return float(np.interp(question.steps, [10, 20], [5, 35]))


@np.errstate(all="ignore")
def prove(question: Question, found: float = 0.0, budget: float = DEFAULT) -> Proof:
    """Prove an upper bound on the measure at T, as near as the budget allows to a value found."""
    work, witness = _Work(budget * _usual_work(question), "proving from above"), None
    try:
        claim, found = Relaxation(question), found if 0 < found < 1e150 else 0.0
        goal = round_up(CLOSE * found, 6)
        prover, opened, opening = _Prover(claim, goal, work, found), claim.first_box, []
        if question.is_one_programme:
            root, witness = prover.exactly()
        else:
            if claim.runs.are_known:
                opened, opening = prover.opened(opened)
            root = prover.search(opened)
        upper, tree = root.best()
        if upper == math.inf:
            return Proof(reason=_NO_BOUND, programmes=work.programmes)
        goals = [each.goal for node in tree for each in node.rounds if each.goal is not None]
        upper = round_up(max([upper * (1 + 1e-9), 0.0, *goals]), 7)
        certificate = Certificate(question=question, opening=opening, upper=upper, tree=tree)
        written = certificate.model_dump(mode="json")
        upper_checked = check_certificate(written).upper
    except InputError as error:
        return Proof(reason=str(error), programmes=work.programmes)
    return Proof(upper_checked, "", written, witness, work.programmes, opened=opened)


_NO_BOUND = "no finite bound was proved: the method may be unstable on this class"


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
