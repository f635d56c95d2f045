"""A function to minimise, with its enclosures, and proofs about its domain.

The domain's conditions are positive on it, but also on other pieces beyond a pole. The domain is
the start's piece: a point belongs only if the conditions are proved on a whole path from x₀. A walk
looks for such a path along a straight line, in strides that shrink where the proof fails.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np
import sympy as sp

from gensmooth.core.arrays import Array
from gensmooth.core.errors import InputError
from gensmooth.problems.formula import Formula
from gensmooth.proofs import intervals as iv
from gensmooth.proofs.enclosures import Enclosure, Tape, suspects
from gensmooth.proofs.intervals import Interval
from gensmooth.symbolic.floats import stable
from gensmooth.symbolic.functions import written
from gensmooth.symbolic.graph import Derivatives, TooLargeError, at_point, degree, parts

u = sp.Symbol("u", nonnegative=True)
"""The gradient norm, in which a claimed ℓ is a formula."""
t = sp.Symbol("t", positive=True)
"""The parameter of a curve that leaves every box as t → ∞."""
DERIVATIVE_WORK = 120_000
"""Terms and factors in the gradient and the Hessian. A larger formula is not examined."""
_PIECE_WORK = 1.5e8
"""Interval operations for all walks and boxes together. After that, each proof gets one try."""
_LONGEST_WALK = 240
_HIGHEST_DEGREE = 16
_FAR = 1e15
_SMALL_CONDITION = 16


class UndecidedError(Exception):
    """A proof does not go through. That says nothing of whether its statement is true."""


@contextmanager
def may_fail() -> Iterator[None]:
    """Leave the block if a proof does not go through. An `InputError` is a lack of an enclosure."""
    with suppress(UndecidedError, TooLargeError, InputError), np.errstate(all="ignore"):
        yield


@dataclass(frozen=True)
class Function:
    """A formula with its start and domain, and all that is derived from them.

    SymPy sees only the symbols v0, v1 and so on, so no name of a user's reaches any code.
    """

    names: list[str]
    symbols: list[sp.Symbol]
    expression: sp.Expr
    """As it was typed."""
    domain: list[sp.Expr]
    """The conditions, which are positive on the domain."""
    x0: Array

    @cached_property
    def formula(self) -> Formula:
        """The stable form of the function, which is the one to evaluate, and its derivatives."""
        conditions = list(map(stable, self.domain))
        return Formula(stable(self.expression), self.symbols, (), conditions, DERIVATIVE_WORK)

    @cached_property
    def enclosure(self) -> Enclosure:
        """The enclosures of f, ∇f and ∇²f. Making them may raise `TooLargeError`."""
        return Enclosure(self.formula)

    @cached_property
    def piece(self) -> "Piece":
        """The start's piece of the domain."""
        return Piece(self.formula.domain, self.symbols, self.x0)

    @cached_property
    def rng(self) -> np.random.Generator:
        """The seeded source of every random point that is proposed for this function."""
        return np.random.default_rng(0)

    @cached_property
    def length(self) -> float:
        """The function's own scale: how far from the start its gradient stays linear."""
        # It loads SciPy, which merely reading a formula should not.
        from gensmooth.problems.differences import bending_length

        return bending_length(lambda x: self.derivative(1, x[None])[0], self.x0)

    def derivative(self, order: int, points: Array) -> Array:
        """Return f, ∇f or ∇²f at each point, in floats, which may propose but never decide."""
        return self.formula.derivatives(order, points, np.empty(0))

    def values(self, points: Array) -> Interval:
        """Enclose f at each point."""
        return self.enclosure.values.at(points).pick((..., 0))

    def gradients(self, points: Array) -> Interval:
        """Enclose ∇f, in one row for each point."""
        return self.enclosure.gradients.at(points)

    def show(self, expression: sp.Expr) -> str:
        """Return a formula as text, in the user's names."""
        return written(expression, dict(zip(self.symbols, self.names, strict=True)))

    def show_point(self, point: Array) -> str:
        """Return a point as text, with every digit: a witness that is rounded may not be one."""
        shown = (repr(float(x) + 0.0).removesuffix(".0") for x in point)
        return ", ".join(f"{name} = {x}" for name, x in zip(self.names, shown, strict=True))


class Piece:
    """The connected piece of the domain that holds the start, and proofs of what lies in it."""

    def __init__(
        self, conditions: Sequence[sp.Expr], symbols: Sequence[sp.Symbol], start: Array
    ) -> None:
        derivatives = Derivatives()
        slopes = [[derivatives.of(condition, x) for x in symbols] for condition in conditions]
        self._linear = np.array([all(e.is_number for e in row) for row in slopes], dtype=bool)
        self.conditions, self._start, self._work = Tape(conditions, symbols), start, _PIECE_WORK
        self._slopes = Tape([slope for row in slopes for slope in row], symbols)
        self.cost = 0 if self._linear.all() else 20 * (2 * len(self.conditions) + len(self._slopes))
        """The cost of `crosses_no_pole`, in operations on floats."""

    @property
    def exhausted(self) -> bool:
        """Whether the work for walks and boxes is used up."""
        return self._work <= 0

    def _charge(self, cells: int) -> None:
        self._work -= 3 * self.conditions.work(cells) + self._slopes.work(cells)

    def margins(self, points: Array) -> Array:
        """Return upper bounds on the conditions, in one row for each point."""
        return self.conditions.at(points).high

    def allows(self, points: Array) -> Array:
        """Return whether the conditions are proved at each point, which may be in another piece."""
        positive = self.conditions.at(points).low > 0
        return np.asarray(np.hstack([positive, np.isfinite(points)]).all(axis=1))

    def excludes(self, cells: Interval) -> Array:
        """Return whether each cell is proved to hold no point of the domain."""
        return np.asarray(np.any(self.conditions(cells).high <= 0, axis=1))

    def joins(self, inside: Array, points: Array) -> Array:
        """Return whether each segment from a point of the piece is proved to stay in it."""
        return self.allows(points) & self.crosses_no_pole(inside, points)

    def crosses_no_pole(self, a: Array, b: Array) -> Array:
        """Return whether the non-linear conditions are proved on each segment from a to b.

        A linear condition holds on a segment if it does at the ends.
        """
        if self._linear.all():
            return np.ones(len(b), dtype=bool)
        return self._positive(Interval(np.minimum(a, b), np.maximum(a, b)), skip=self._linear)

    @np.errstate(all="ignore")
    def _positive(self, cells: Interval, skip: Array | bool = False) -> Array:
        """Return whether the conditions are proved on each cell, if need be by their slopes."""
        proved = (self.conditions(cells).low > 0) | skip
        if len(left := np.flatnonzero(~proved.all(axis=1))) and not self.exhausted:
            # The mean value theorem.
            cells, shape = cells.pick(left), (*proved[left].shape, -1)
            slopes = Interval(*(end.reshape(shape) for end in self._slopes(cells)))
            middle = iv.middles(cells)
            offset = iv.subtract(cells, iv.exactly(middle)).pick((slice(None), None))
            change = iv.total(iv.multiply(slopes, offset))
            proved[left] |= iv.add(self.conditions.at(middle), change).low > 0
        return np.asarray(proved.all(axis=1))

    def towards(self, targets: Array) -> Array:
        """Return the furthest proved point on the line from the start to each target."""
        here = np.tile(self._start, (len(targets), 1))
        stride, going = np.ones((len(targets), 1)), np.arange(len(targets))
        for _ in range(_LONGEST_WALK):
            x, target = here[going], targets[going]
            trial = np.where(stride[going] == 1, target, x + stride[going] * (target - x))
            joined = self.joins(x, trial)
            self._charge(len(going))
            here[going[joined]] = trial[joined]
            stride[going] = np.minimum(stride[going] * np.where(joined, 2, 1 / 4)[:, None], 1)
            going = going[(trial != x).any(axis=1) & (here[going] != target).any(axis=1)]
            if self.exhausted or not len(going):
                break
        return here

    def contains(self, points: Array) -> Array:
        """Return whether each point is proved to lie in the piece."""
        inside = self.allows(points)
        if not self._linear.all():
            inside[inside] = (self.towards(points[inside]) == points[inside]).all(axis=1)
        return inside

    def simplest(self, point: Array, will_do: Callable[[Array], Array]) -> Array:
        """Return the shortest rounding of a point of the piece that will do, and stays in it."""
        return simplest(point, lambda points: will_do(points) & self.joins(point[None], points))

    def proves(self, box: Array) -> bool:
        """Return whether a box that holds the start is proved to lie in the piece."""

        def unproved(cells: Interval) -> Array:
            self._charge(len(cells.low))
            return ~self._positive(cells)

        def hopeless(points: Array) -> bool:
            return self.exhausted or all(self._linear) or not all(self.allows(points))

        return not len(suspects(unproved, box, hopeless))


def exact_ends(f: Function) -> list[sp.Expr]:
    """Return the exact ends of a domain in one variable: zeros of its conditions, or −∞ and ∞.

    A zero may be missed. Then the proof that the conditions hold in between fails.
    """
    [x0], [x] = f.x0, f.symbols
    zeros = [zero for condition in f.domain for zero in _real_roots(condition, x)]
    # Where a walk stops, guess an exact number nearby, and keep it if a condition is 0 there.
    for edge in f.piece.towards(x0 + _FAR * (1 + abs(x0)) * np.array([[-1], [1]])).ravel():
        simple = [_fraction(edge), sp.pi * _fraction(edge / math.pi)]
        zeros += [
            guess
            for condition in f.domain
            for guess in [*simple, *_solved(condition, sp.S.Zero, x, edge)]
            if guess.is_real and abs(float(guess) - edge) <= 1e-5 * abs(edge - x0)
            if at_point(condition, [x], [guess]) == 0
        ]
    return [
        max((zero for zero in zeros if float(zero) < x0), key=float, default=-sp.oo),
        min((zero for zero in zeros if float(zero) > x0), key=float, default=sp.oo),
    ]


def _real_roots(condition: sp.Expr, x: sp.Symbol) -> list[sp.Expr]:
    """List the exact zeros of a condition, if it is a small quotient of polynomials."""
    if degree(condition) > _HIGHEST_DEGREE or not condition.is_rational_function(x):
        return []
    top = sp.Poly(sp.numer(sp.cancel(condition)), x)
    if top.degree() == 1:
        return [-top.TC() / top.LC()]
    return list(top.real_roots()) if top.domain in (sp.ZZ, sp.QQ) else []


def _fraction(value: float) -> sp.Expr:
    return sp.Rational(Fraction(value).limit_denominator(1000))


def _solved(e: sp.Expr, value: sp.Expr, x: sp.Symbol, near: float) -> Iterator[sp.Expr]:
    """Guess at each x near a float where e takes that value, if x occurs only once in e."""
    if e == x:
        yield value
    inner = [part for part in e.args if part.has(x)]
    is_small = len(parts([e])) <= _SMALL_CONDITION
    if len(inner) != 1 or not value.is_real or abs(near) > _FAR or not is_small:
        return
    [part], others = inner, [part for part in e.args if not part.has(x)]
    if e.is_Add or e.is_Mul:
        values = [value - sp.Add(*others) if e.is_Add else value / sp.Mul(*others)]
    elif e.is_Pow and part == e.base:
        values = [side * abs(value) ** (1 / e.exp) for side in (1, -1)]
    elif isinstance(e, sp.sin | sp.cos):
        angle = sp.acos(value) if isinstance(e, sp.cos) else sp.asin(value)
        turns = sp.pi * sp.floor(part.xreplace({x: near}) / sp.pi + 0.5)
        values = [turns + k * sp.pi + side * angle for k in (-1, 0, 1) for side in (1, -1)]
    elif isinstance(e, sp.exp) or e.is_Pow:
        values = [sp.log(value) / sp.log(e.base)]
    else:
        values = [sp.exp(value)] if isinstance(e, sp.log) else []
    for inner_value in values:
        yield from _solved(part, inner_value, x, near)


def scaled(box: Array, factor: float) -> Array:
    """Return the box, enlarged by a factor about its middle."""
    return box.mean(axis=1)[:, None] + np.outer(np.ptp(box, axis=1), [-factor / 2, factor / 2])


def simplest(point: Array, will_do: Callable[[Array], Array]) -> Array:
    """Return the shortest rounding of a point that will do, or at worst the point itself."""
    first = -math.floor(math.log10(np.abs(point).max() or 1)) - 2
    places = range(max(first, -300), first + 19)
    roundings = np.array([[round(float(x), k) + 0.0 for x in point] for k in places])
    return next(iter(roundings[will_do(roundings)]), point)


def shortened(point: Array, within: Array | float) -> Array:
    """Return the shortest rounding of a point that is within this distance of it."""
    return simplest(point, lambda points: np.all(np.abs(points - point) <= within, axis=1))
