"""The inequalities that every run in a box meets, whatever the function and its dimension.

A *claim* is that an *objective* is at most some number. The objective is the measure at a horizon,
or the measure less the bound that is claimed for it. boxes.py and runs.py define the terms, and
docs/reference/proofs_from_above.md derives each inequality.
"""

import math
from collections.abc import Iterator

import numpy as np
import sympy as sp

from gensmooth.attacking.proof.boxes import (
    DISTANCE,
    GAP,
    MEASURE,
    ONE,
    SLOPE,
    both_readings,
    on_box,
    root,
)
from gensmooth.attacking.proof.programme import Ball, Programme, Rows
from gensmooth.attacking.proof.question import MEASURES, MOST_STEPS, SYMBOLS, Question, formulas_of
from gensmooth.attacking.proof.runs import Deviation, Runs, Vectors, length
from gensmooth.attacking.proof.staircase import staircase_of
from gensmooth.core.arrays import Array
from gensmooth.core.errors import InputError
from gensmooth.proofs import intervals as iv
from gensmooth.proofs.intervals import Interval

UP, DOWN = 1 + 1e-14, 1 - 1e-14
"""These factors cover the rounding of a few operations on positive floats."""
_MOST_VECTORS = 31
"""Of gradients and deviations, if there are boxes to narrow."""
_IN_A_BOUND = {DISTANCE: (SYMBOLS["R"], 2), GAP: (SYMBOLS["Delta"], 1), SLOPE: (SYMBOLS["g0"], 2)}


class Relaxation:
    """The programmes of one claim. It raises an InputError if the question is not covered."""

    @np.errstate(all="ignore")
    def __init__(self, question: Question, bound_at: int | None = None) -> None:
        """Take the T at which the question's bound is claimed, or None for the measure itself."""
        formulas, horizon = formulas_of(question), bound_at or question.steps
        self.question, self.ell = question, staircase_of(formulas.ell)
        if question.measure not in MEASURES:
            raise InputError(f"proofs do not cover the measure {question.measure}")
        if question.method == "nag" and question.measure in ("gradient_sq", "distance_sq"):
            raise InputError(f"for NAG, proofs do not cover the measure {question.measure}")
        if question.mu > 0 and not question.convex:
            raise InputError("a class with μ > 0 is convex")
        self.runs = Runs(question, horizon)
        self.count = len(self.runs.points)
        is_one = self.ell.is_constant and self.runs.are_known
        if self.count + len(self.runs.unknown) > (MOST_STEPS + 1 if is_one else _MOST_VECTORS):
            raise InputError("this horizon is too long for a proof with this method and this ℓ")
        self._mu = float(both_readings(question.mu).low)
        self.measured = next((k for k in (GAP, DISTANCE) if _NAMES[k] in question.measure), SLOPE)
        """The kind of quantity that the measure is made of."""
        self._powers = np.array([0, _POWERS[self.measured], *[1, 2, 0] * self.count])
        self.first_box = self._first_box()
        self._bound: dict[int, sp.Expr] = {}
        if bound_at:
            if formulas.bound is None:
                raise InputError("no bound is claimed")
            self._bound = _weights(formulas.bound.subs(SYMBOLS["T"], bound_at))
        self.is_of_the_bound = bool(self._bound)
        in_weights = {s.name for weight in self._bound.values() for s in weight.free_symbols}
        self.symbols = self.runs.symbols | in_weights
        """The names in the rule, and in the weights of the bound."""
        self.has_minimiser = self.first_box.high[DISTANCE] < math.inf or DISTANCE in self._bound
        if self.measured == DISTANCE and not self.has_minimiser:
            raise InputError("a bound on the distance needs a limit R")

    def _first_box(self) -> Interval:
        """Return the box of the limits, stated and implied. It says nothing of later points."""
        question, high = self.question, np.full(len(self._powers), np.inf)
        R, g0, Delta = (UP * (x or math.inf) for x in (question.R, question.g0, question.Delta))
        if self._mu > 0:
            R = min(R, UP * g0 / self._mu, UP * math.sqrt(2 * Delta / self._mu))
        g0 = min(g0, float(self.ell.q.inverse(R)))
        g0 = min(g0, UP * math.sqrt(self.ell.Phi_of_square.inverse(Delta)))
        if not (g0 < 1e100 and min(R, Delta) < math.inf):
            raise InputError("a proof needs a limit on g0 here, and one on R or gap0")
        Delta = min(Delta, UP * g0 * R if question.convex else math.inf)
        high[[GAP, SLOPE, DISTANCE]] = Delta, UP * g0 * g0, UP * R * R
        return Interval(np.zeros(len(high)), high)

    def reached(self, box: Interval) -> int:
        """Count the first points that are known to lie in the domain, with a bounded gradient."""
        if self.ell.is_constant and self.runs.are_known:
            return self.count
        return int(np.cumprod(box.high[SLOPE::3] < 1e200).sum())

    @np.errstate(all="ignore")
    def extended(self, box: Interval) -> Interval:
        """Bound the gradient at the next point, by its distance from x* and from the last one."""
        k, high = self.reached(box), box.high.copy()
        x, _, _, lengths, factor = self.runs.vectors(box, k, has_minimiser=False)
        if not factor.low > 0:
            return box
        last = self.ell.q(root(box.pick(SLOPE + 3 * k - 3)).high).ends.high
        level = UP * (last + length(x[k] - x[k - 1], lengths))
        norm = self.ell.q.inverse(np.fmin(level, root(box.pick(DISTANCE + 3 * k)).high))
        high[SLOPE + 3 * k] = min(high[SLOPE + 3 * k], UP * norm * norm)
        return Interval(box.low, high)

    @np.errstate(all="ignore")
    def objective(self, box: Interval) -> Array:
        """Return weights of the quantities whose sum is at least the objective, on a box."""
        weights = self.unit(MEASURE)
        if self._bound:
            least = on_box(tuple(self._bound.values()), box, self.question.mu).low
            weights[list(self._bound)] = -least
        return weights

    def unit(self, columns: Array | int) -> Array:
        """Return the weights that pick each of these quantities."""
        return 1.0 * (np.arange(len(self._powers)) == np.asarray(columns)[..., None])

    @np.errstate(all="ignore")
    def for_factor(self, weights: Array, factor: Interval, power: int = 0) -> Array:
        """Turn weights for f into ones for κf, whose sum is at least κ^power times as large."""
        if factor.low == factor.high == 1:
            return weights
        exponents = power - self._powers
        least, most = np.sort([factor.low**exponents, factor.high**exponents], axis=0)
        scaled = weights * np.where(weights > 0, UP * most, DOWN * least)
        return np.where((exponents == 0) | (weights == 0), weights, scaled)

    @np.errstate(all="ignore")
    def programme(self, box: Interval, count: int, goal: float | None = None) -> Programme:
        """Return the rows of the first points. With a goal, the objective is at least that."""
        if count > self.reached(box) or (goal is not None and count < self.count):
            raise InputError("it uses a point that is not shown to lie in the domain")
        vectors = self.runs.vectors(box, count, self.has_minimiser)
        x, g, factor = vectors.x, vectors.g, vectors.factor
        if not 0 < factor.low <= factor.high < math.inf:
            raise InputError("the step is not shown to be positive and finite")
        squares = {SLOPE + 3 * k: g[k] for k in range(count)}
        if self.has_minimiser:
            squares |= {DISTANCE + 3 * k: x[k] for k in range(len(x.middle))}
        columns, one = np.array([*range(GAP, GAP + 3 * count, 3), *squares]), self.unit(ONE)
        sides = [
            np.where(one, box.high[columns, None], -self.unit(columns)),
            np.where(one, -box.low[columns, None], self.unit(columns)),
        ]
        rows = [Rows(self.for_factor(np.vstack(sides), factor))]
        rows += [*self._pairs(box, vectors), *self._against_the_minimiser(box, vectors)]
        for deviation in vectors.deviations:
            rows += self._ties(vectors, deviation)
        if count == self.count:
            rows.append(Rows(self._measure()))
        if goal is not None:
            above = self.objective(box)
            above[ONE] = iv.subtract(iv.exactly(above[ONE]), iv.exactly(goal)).high
            rows.append(Rows(self.for_factor(above[None], factor)))
        return Programme(rows, squares, vectors.lengths)

    def _measure(self) -> Array:
        """Return rows that hold the measure under what it is the least of."""
        points, name = self.runs.points, self.question.measure
        read = [k for k, (letter, _) in enumerate(points) if letter == "x" or k == 0]
        each = self.unit(self.measured + 3 * np.arange(self.count))
        if name == "mean_gradient_sq":
            return each[:-1].sum(axis=0)[None] - (self.count - 1) * self.unit(MEASURE)
        chosen = {"best_gap": read, "best_gradient_sq": list(range(self.count))}.get(name, [-1])
        return each[chosen] - self.unit(MEASURE)

    def _pairs(self, box: Interval, vectors: Vectors) -> Iterator[Rows]:
        """Yield fᵢ ≥ fⱼ + ⟨gⱼ, dx⟩ + m‖dx‖²/2 + c‖dg − m·dx‖², for each pair of points.

        Here dx = xᵢ − xⱼ and dg = gᵢ − gⱼ. The minimiser is a point too.
        """
        count, factor = len(vectors.g.middle), vectors.factor
        origin = Ball.exactly(np.zeros((int(self.has_minimiser), len(vectors.lengths))))
        x, g = Ball.joined([vectors.x[:count], origin]), Ball.joined([vectors.g, origin])
        i, j = np.nonzero(~np.eye(len(x.middle), dtype=bool))
        gaps = np.vstack([self.unit(GAP + 3 * np.arange(count)), 0 * self.unit(ONE)])
        norms = np.append(root(box.pick(slice(SLOPE, SLOPE + 3 * count, 3))).high, 0.0)
        linear, dx, dg = gaps[i] - gaps[j], x[i] - x[j], g[i] - g[j]
        pairs = np.where((np.maximum(i, j) < count) & (abs(i - j) > 1), i * self.count + j, -1)
        if self.question.convex and not (self._mu > 0 and self.ell.is_constant):
            c = DOWN * self.ell.pair_weight(norms[i], norms[j]) / factor.high
            yield Rows(linear, [(-1.0, g[j], dx), (-c, dg, dg)], pairs)
        if self.question.convex and self._mu == 0:
            return
        # The largest gradient norm in the ball on which the inequality's proof uses ℓ.
        if self.question.convex:
            largest = UP * np.hypot(norms[i], norms[j])
        else:
            nearer = self.ell.q(np.minimum(norms[i], norms[j])).ends.high
            largest = self.ell.q.inverse(UP * (nearer + length(dx, vectors.lengths)))
        L = UP * self.ell(largest) * factor.high
        m = np.full(len(L), DOWN * self._mu * factor.low) if self.question.convex else -L
        c, rest = DOWN / 2 / np.maximum(L - m, 1e-3 * L), dg - Ball.exactly(m[:, None]) * dx
        yield Rows(linear, [(-1.0, g[j], dx), (-m / 2, dx, dx), (-c, rest, rest)], pairs)

    def _against_the_minimiser(self, box: Interval, vectors: Vectors) -> Iterator[Rows]:
        """Yield f ≥ Φ(u) and ⟨g, x − x*⟩ − f ≥ H(u), with secants in u² for Φ and H."""
        count = len(vectors.g.middle)
        gaps, slopes = (self.unit(kind + 3 * np.arange(count)) for kind in (GAP, SLOPE))
        if self.ell.is_constant:
            if not (self.question.convex and self.has_minimiser):
                weight = self.ell.pair_weight(np.zeros(1), np.zeros(1))
                yield Rows(self.for_factor(gaps - weight * slopes, vectors.factor, 1))
            return
        ends = np.array(root(box.pick(slice(SLOPE, SLOPE + 3 * count, 3))))

        def secant(values: Ball) -> Array:
            lows = np.maximum(values.ends.low, 0.0)
            slope = np.nan_to_num((lows[1] - lows[0]) / (ends[1] ** 2 - ends[0] ** 2), posinf=0.0)
            rises = Ball.exactly(slope) * Ball.exactly(ends) * Ball.exactly(ends)
            offset = (Ball.exactly(lows) - rises).ends.low.min(axis=0)
            return offset[:, None] * self.unit(ONE) + slope[:, None] * slopes

        under_Phi = secant(self.ell.Phi_of_square(ends**2))
        yield Rows(self.for_factor(gaps - under_Phi, vectors.factor, 1))
        if self.question.convex and self.has_minimiser:
            linear = self.for_factor(-gaps - secant(self.ell.H(ends)), vectors.factor, 1)
            yield Rows(linear, [(1.0, vectors.g, vectors.x[:count])])

    def _ties(self, vectors: Vectors, deviation: Deviation) -> Iterator[Rows]:
        """Yield ⟨w − av, bv − w⟩ ≥ 0, where w/v lies in [a, b], and the planes of the tie."""
        w, v, k, tie = deviation
        (a, b), planes = tie.multiple, tie.planes
        above = w - Ball.exactly(a) * v if a > -math.inf else v
        below = Ball.exactly(b) * v - w if b < math.inf else v
        yield Rows(0 * self.unit(ONE)[None], [(1.0, above[None], below[None])])
        if not (self.question.convex and self.has_minimiser):
            planes = planes[~planes[:, 5:].any(axis=1)]
        linear = np.zeros((len(planes), len(self._powers)))
        linear[:, [ONE, GAP + 3 * k]] = planes[:, :2]
        w, v, x = (vector[None][np.zeros(len(planes), int)] for vector in (w, v, vectors.x[k]))
        yield Rows(linear, list(zip(planes.T[2:], [v, v, w, v, w], [v, w, w, x, x], strict=True)))


_NAMES = {GAP: "gap", DISTANCE: "distance"}
_POWERS = {GAP: 1, SLOPE: 2, DISTANCE: 0}
"""The power of κ by which each kind of quantity is multiplied, when f is."""


def _weights(bound: sp.Expr) -> dict[int, sp.Expr]:
    """Write a bound as a + bR² + cΔ + d·g₀², and return the formulas a to d by their columns."""
    weights: dict[int, sp.Expr] = {}
    for term in sp.Add.make_args(sp.expand_mul(bound, deep=False)):
        column, powers = ONE, term.as_powers_dict()
        for place, (symbol, power) in _IN_A_BOUND.items():
            if column == ONE and sp.Ge(powers.get(symbol, 0), power) is sp.true:
                column, term = place, term / symbol**power
        weights[column] = weights.get(column, sp.Integer(0)) + term
    return weights
