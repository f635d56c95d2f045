"""The points of a run as vectors, in a basis of x₀ − x*, the gradients and the deviations.

boxes.py defines points, boxes and deviations. If all steps are known multiples of one *factor* κ
that depends on the start, such as 1/ℓ(g₀), the vectors are those of the function κf, on which the
steps are known. Otherwise κ = 1.
"""

from typing import NamedTuple

import numpy as np
import sympy as sp

from gensmooth.attacking.proof.boxes import (
    DISTANCE,
    OF_THE_START,
    SLOPE,
    Tie,
    on_box,
    root,
    tie_of,
)
from gensmooth.attacking.proof.programme import Ball
from gensmooth.attacking.proof.question import SYMBOLS, Question, formulas_of, is_known
from gensmooth.attacking.proof.staircase import NOT_FINITE, staircase_of
from gensmooth.core.arrays import Array
from gensmooth.core.errors import InputError
from gensmooth.proofs import intervals as iv
from gensmooth.proofs.intervals import Interval

_STEP, _MOMENTUM = range(2)


class Deviation(NamedTuple):
    """A basis vector w that is an unknown multiple of the vector v, at one point."""

    w: Ball
    v: Ball
    point: int
    tie: Tie


class Vectors(NamedTuple):
    """The gradients at the first points of a run, and their places with that of the next."""

    x: Ball
    g: Ball
    deviations: list[Deviation]
    lengths: Array
    """An upper bound on the length of each basis vector."""
    factor: Interval


class Runs:
    """The runs of a question's method up to a horizon."""

    def __init__(self, question: Question, horizon: int) -> None:
        formulas, self._mu = formulas_of(question), question.mu
        steps, momenta = formulas.steps[:horizon], formulas.momenta[:horizon]
        self._ell, self.are_known = staircase_of(formulas.ell), formulas.are_known
        self.points = _points(question, horizon)
        """The name of each point: y and t where NAG takes a gradient, and otherwise x and t."""
        self.symbols = {s.name for formula in steps + momenta for s in formula.free_symbols}
        if question.method == "nag" and not (self.are_known and len(set(steps)) == 1):
            raise InputError("the step of NAG must be one number for the whole class")
        self._factor = None
        if self.symbols & OF_THE_START.keys() and not self.symbols & {"u", "gap"}:
            own = [SYMBOLS[name] for name in OF_THE_START]
            parts = [sp.factor_terms(step).as_independent(*own, as_Add=False) for step in steps]
            if len({factor for _, factor in parts}) == 1 and all(map(is_known, momenta)):
                self._factor, steps = parts[0][1], [multiple for multiple, _ in parts]
        self.unknown = {
            (kind, t): formula
            for kind, row in {_STEP: steps, _MOMENTUM: momenta}.items()
            for t, formula in enumerate(row)
            if not is_known(formula)
        }
        """The step sizes and momenta that have a deviation."""
        known = tuple(each if is_known(each) else sp.Integer(0) for each in steps + momenta)
        values = on_box(known, iv.exactly(np.zeros(DISTANCE + 1)), self._mu)
        if not np.isfinite(values).all():
            raise InputError(NOT_FINITE)
        # Rounding outwards also covers the floats nearest to the decimals.
        self._known = Ball.around(iv.outward(*np.reshape(values, (2, 2, horizon))))
        self._nag_places = self._places_of_nag(horizon) if question.method == "nag" else None

    def factor(self, box: Interval) -> Interval:
        """Enclose κ on a box."""
        if self._factor is None:
            return iv.exactly(1.0)
        return on_box((self._factor,), box, self._mu).pick(0)

    def vectors(self, box: Interval, count: int, has_minimiser: bool) -> Vectors:
        """Return the vectors of the first points. With no minimiser, x₀ is the origin."""
        unknown, factor = [key for key in self.unknown if key[1] < count], self.factor(box)
        kept = slice(0 if has_minimiser else 1, None)
        basis = Ball.exactly(np.eye(1 + count + len(unknown))[:, kept])
        norms = iv.multiply(root(box.pick(slice(SLOPE, SLOPE + 3 * count, 3))), factor)
        lengths = np.concatenate([[root(box.pick(DISTANCE)).high], norms.high, [0] * len(unknown)])
        g, deviations = basis[1 : 1 + count], []

        def times(kind: int, t: int, v: Ball) -> Ball:
            if (kind, t) not in self.unknown:
                return self._known[kind, t] * v
            ell, place = self._ell if kind == _STEP else None, 1 + count + unknown.index((kind, t))
            tie = tie_of(self.unknown[kind, t], box, t, self._mu, ell)
            deviations.append(Deviation(basis[place], v, t, tie))
            size = tie.multiple.magnitude * length(v[int(has_minimiser) :], lengths[1:])
            lengths[place] = np.fmin(size * (1 + 1e-15), tie.longest)
            return Ball.exactly(tie.middle) * v + basis[place]

        if self._nag_places is not None:
            x = self._nag_places[: count + 1, : count + 1][:, kept]
        else:
            places, move = [basis[0]], Ball.exactly(0 * basis[0].middle)
            for t in range(min(count, len(self.points) - 1)):
                move = times(_MOMENTUM, t, move) - times(_STEP, t, g[t])
                places.append(places[-1] + move)
            x = Ball.joined([place[None] for place in places])
        return Vectors(x, g, deviations, lengths[kept], factor)

    def _places_of_nag(self, horizon: int) -> Ball:
        """Return every point of Algorithm 1, as methods/nag.py has it."""
        basis, eta = Ball.exactly(np.eye(1 + len(self.points))), self._known[_STEP, 0]
        one, half, B = Ball.exactly(1.0), Ball.exactly(0.5), Ball.exactly(0.0)
        x = z = basis[0]
        places = {}
        for t in range(horizon + 1):
            growth = half + Ball.around(root((B + half * half).ends))
            B = B + growth
            pull = eta * growth * Ball.around(iv.reciprocal((eta * B + one).ends))
            y = (one - pull) * x + pull * z
            places["x", t], places["y", t] = x, y
            if t < horizon:
                step = eta * basis[1 + self.points.index(("y", t))]
                x, z = y - step, z - growth * step
        return Ball.joined([places[name][None] for name in self.points])


def length(vectors: Ball, lengths: Array) -> Array:
    """Bound the length of each vector, given bounds on those of the basis."""
    return np.fmin(vectors.ends.magnitude @ lengths * (1 + 1e-13) + 1e-300, np.inf)


def _points(question: Question, horizon: int) -> list[tuple[str, int]]:
    """Name the points that the method and the measure need, in the order of the run."""
    if question.method == "rule":
        return [("x", t) for t in range(horizon + 1)]
    queries = [("y", t) for t in range(horizon)]
    if question.measure == "best_gap":
        return [name for _, t in queries for name in [("y", t), ("x", t + 1)]]
    return [*queries, ("y" if "gradient" in question.measure else "x", horizon)]
