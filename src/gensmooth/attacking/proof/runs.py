"""The points of a run, as vectors in a basis, when each of its quantities lies in a box.

A *point* is a place at which the method or the measure asks for f or ∇f. Point k has three
quantities, in the columns `GAP`, `SLOPE` and `DISTANCE` plus 3k: f − f*, ‖∇f‖² and ‖x − x*‖². A
*box* is an interval for each column. The basis holds x₀ − x*, the gradients, and one *deviation*
(c − m)v for each step size or momentum c that is not known in advance, where m is a float and v is
the vector that c multiplies.

If all steps are known multiples of one *factor* κ that depends on the start, such as 1/ℓ(g₀), the
vectors are those of the function κf, on which the steps are known. Otherwise κ = 1.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import sympy as sp

from gensmooth.attacking.proof.programme import Ball
from gensmooth.attacking.proof.question import SYMBOLS, Question, formulas_of, is_known
from gensmooth.core.arrays import Array
from gensmooth.core.errors import InputError
from gensmooth.proofs import intervals as iv
from gensmooth.proofs.enclosures import Tape
from gensmooth.proofs.intervals import Interval
from gensmooth.symbolic.floats import stable

ONE, MEASURE, GAP, SLOPE, DISTANCE = range(5)
_ARGUMENTS = [SYMBOLS[name] for name in ("u", "gap", "g0", "R", "Delta", "mu")]
_CELLS = 64


def both_readings(number: float) -> Interval:
    """Enclose a float, and every decimal that rounds to it."""
    return iv.outward(np.asarray(number), np.asarray(number)) if number else iv.exactly(0.0)


def root(x: Interval) -> Interval:
    """Enclose the square root."""
    low, high = iv.outward(np.sqrt(x.low), np.sqrt(x.high))
    return Interval(np.maximum(low, 0.0), high)


class OnBoxes:
    """Formulas of a rule, to be enclosed on boxes."""

    def __init__(self, formulas: Sequence[sp.Expr], mu: float) -> None:
        distinct = list(dict.fromkeys(formulas))
        if any(formula.has(sp.zoo, sp.nan, sp.oo, -sp.oo, sp.I) for formula in distinct):
            raise InputError("a formula of the rule is not a finite number at every step")
        self._tape, self._mu = Tape(list(map(stable, distinct)), _ARGUMENTS), both_readings(mu)
        self._places = [distinct.index(formula) for formula in formulas]

    def __call__(self, box: Interval, point: int = 0, norms: Interval | None = None) -> Interval:
        """Enclose them at a point, in a row for each interval of its gradient norm."""
        g0, R, u = (root(box.pick(column)) for column in (SLOPE, DISTANCE, SLOPE + 3 * point))
        u = u.pick(None) if norms is None else norms
        arguments = [u, box.pick(GAP + 3 * point), g0 if point else u, R, box.pick(GAP), self._mu]
        cells = (np.stack(np.broadcast_arrays(*ends), 1) for ends in zip(*arguments, strict=True))
        low, high = self._tape(Interval(*cells)).pick((slice(None), self._places))
        return Interval(np.fmax(low, -np.inf), np.fmin(high, np.inf))


class Deviation(NamedTuple):
    """A basis vector that is an unknown multiple of another vector."""

    vector: Ball
    of: Ball
    multiple: Interval
    norms: Interval | None = None
    """For a step size: cells that cover the range of the gradient norm."""
    lengths: Interval | None = None
    """The multiple times the gradient norm, on each cell."""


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
        formulas, mu = formulas_of(question), question.mu
        steps, momenta = formulas.steps[:horizon], formulas.momenta[:horizon]
        self._is_nag, self.are_known = question.method == "nag", formulas.are_known
        self.points = _points(question, horizon)
        """The name of each point: y and t where NAG takes a gradient, and otherwise x and t."""
        self.symbols = {s.name for formula in steps + momenta for s in formula.free_symbols}
        self._factor = None
        if self._is_nag and not (self.are_known and len(set(steps)) == 1):
            raise InputError("the step of NAG must be one number for the whole class")
        is_of_start = not self.symbols & {"u", "gap"} and not is_known(steps[0])
        if is_of_start and all(map(is_known, [*momenta, *(step / steps[0] for step in steps)])):
            self._factor, steps = OnBoxes(steps[:1], mu), [step / steps[0] for step in steps]
        # Each formula comes with its product by u, which may be bounded where it is not.
        self._unknown = {
            (kind, t): OnBoxes([formula, formula * SYMBOLS["u"]], mu)
            for kind, row in enumerate([steps, momenta])
            for t, formula in enumerate(row)
            if not is_known(formula)
        }
        known = [formula if is_known(formula) else sp.Integer(0) for formula in steps + momenta]
        values = OnBoxes(known, mu)(iv.exactly(np.zeros(DISTANCE + 1))).pick(0)
        if not np.isfinite(values).all():
            raise InputError("a formula of the rule is not a finite number at every step")
        values = iv.outward(*values)
        self._known = Ball.around(Interval(*(end.reshape(2, horizon) for end in values)))
        self._nag_places = self._places_of_nag(horizon) if self._is_nag else None

    @property
    def are_adaptive(self) -> bool:
        """Whether the basis has deviations."""
        return bool(self._unknown)

    def factor(self, box: Interval) -> Interval:
        """Enclose κ on a box."""
        return self._factor(box).pick((0, 0)) if self._factor else iv.exactly(1.0)

    def vectors(self, box: Interval, count: int, has_minimiser: bool) -> Vectors:
        """Return the vectors of the first points. With no minimiser, x₀ is the origin."""
        unknown = [key for key in self._unknown if key[1] < count]
        basis, factor = Ball.exactly(np.eye(1 + count + len(unknown))), self.factor(box)
        norms = iv.multiply(root(box.pick(slice(SLOPE, SLOPE + 3 * count, 3))), factor)
        lengths = np.concatenate([[root(box.pick(DISTANCE)).high], norms.high, [0] * len(unknown)])
        g, deviations = basis[1 : 1 + count], []

        def times(kind: int, t: int, vector: Ball) -> Ball:
            if (kind, t) not in self._unknown:
                return self._known[kind, t] * vector
            place = 1 + count + unknown.index((kind, t))
            middle, deviation = self._deviation(kind, t, box, basis[place], vector)
            deviations.append(deviation)
            if deviation.lengths is None:
                size = deviation.multiple.magnitude * length(vector[1:], lengths[1:])
                lengths[place] = np.fmin(size * (1 + 1e-15), np.inf)
            else:
                lengths[place] = deviation.lengths.magnitude.max()
            return Ball.exactly(middle) * vector + basis[place]

        if self._nag_places:
            x = self._nag_places[: count + 1, : count + 1]
        else:
            places, move = [basis[0]], Ball.exactly(np.zeros(len(lengths)))
            for t in range(min(count, len(self.points) - 1)):
                move = times(1, t, move) - times(0, t, g[t])
                places.append(places[-1] + move)
            x = Ball.joined([place[None] for place in places])
        kept = slice(0 if has_minimiser else 1, None)
        deviations = [d._replace(vector=d.vector[kept], of=d.of[kept]) for d in deviations]
        return Vectors(x[:, kept], g[:, kept], deviations, lengths[kept], factor)

    def _deviation(
        self, kind: int, t: int, box: Interval, vector: Ball, of: Ball
    ) -> tuple[float, Deviation]:
        """Return the float m for a step size (kind 0) or a momentum (kind 1), and its deviation."""
        low, high = root(box.pick(SLOPE + 3 * t))
        knots = np.clip(np.geomspace(max(low, 1e-6 * high), high, _CELLS + 1), low, high)
        knots[0], knots[-1] = low, high
        norms = Interval(knots[:-1], knots[1:])
        values, products = map(self._unknown[kind, t](box, t, norms).pick, [(..., 0), (..., 1)])
        least, most = values.low.min(), values.high.max()
        # Around the middle of a wide range, the vectors would cancel.
        middle = iv.exactly((least + most) / 2 if 0 < most < 3 * least else 0.0)
        multiples = iv.subtract(values, middle)
        deviation = Deviation(vector, of, Interval(multiples.low.min(), multiples.high.max()))
        if kind == 0:
            lengths = iv.subtract(products, iv.multiply(middle, norms))
            lengths = iv.intersect(lengths, iv.multiply(multiples, norms))
            lengths = Interval(np.fmax(lengths.low, -np.inf), np.fmin(lengths.high, np.inf))
            deviation = deviation._replace(norms=norms, lengths=lengths)
        return float(middle.low), deviation

    def _places_of_nag(self, horizon: int) -> Ball:
        """Return every point of Algorithm 1, as methods/nag.py has it."""
        basis, eta = Ball.exactly(np.eye(1 + len(self.points))), self._known[0, 0]
        one, half, B = Ball.exactly(1.0), Ball.exactly(0.5), Ball.exactly(0.0)
        x = z = basis[0]
        places = {}
        for t in range(horizon + 1):
            growth = half + Ball.around(root((B + half * half).ends))
            B = B + growth
            pull = eta * growth * Ball.around(iv.reciprocal((eta * B + one).ends))
            places["x", t], places["y", t] = x, (y := (one - pull) * x + pull * z)
            if t < horizon:
                step = eta * basis[1 + self.points.index(("y", t))]
                x, z = y - step, z - growth * step
        return Ball.joined([places[name][None] for name in self.points])


def length(vector: Ball, lengths: Array) -> float:
    """Bound the length of a vector, given bounds on those of the basis."""
    terms = iv.multiply(iv.exactly(vector.ends.magnitude), Interval(0 * np.sign(lengths), lengths))
    return float(np.fmin(terms.high.sum() * (1 + 1e-13), np.inf))


def _points(question: Question, horizon: int) -> list[tuple[str, int]]:
    """Name the points that the method and the measure need, in the order of the run."""
    if question.method == "rule":
        return [("x", t) for t in range(horizon + 1)]
    queries = [("y", t) for t in range(horizon)]
    if question.measure == "best_gap":
        return [name for _, t in queries for name in [("y", t), ("x", t + 1)]]
    return [*queries, ("y" if "gradient" in question.measure else "x", horizon)]
