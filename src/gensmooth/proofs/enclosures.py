"""Enclosures of formulas on cells, and bounds over a whole box by bisection.

A box is an array with one row (low, high) for each variable. A cell is a part of a box, and cells
come as an `Interval` with one row for each cell and one column for each variable. Work is counted
in interval operations, and not in seconds, so an answer is the same on every machine.
"""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import sympy as sp

from gensmooth.core.arrays import Array, moderated
from gensmooth.core.errors import InputError
from gensmooth.problems.formula import Formula
from gensmooth.proofs import intervals as iv
from gensmooth.proofs.intervals import Interval

_BISECTION_WORK = 2.5e7
"""Interval operations for one bisection at full effort."""
_BATCH = 512
# A longer tape gets smaller batches, since a single batch would take seconds.
_LONG_TAPE = 5000
# Far above the error of LAPACK's symmetric eigenvalues, relative to the matrix's norm.
_EIGENVALUE_ERROR = 2.0**-42


class Tape:
    """SymPy expressions as a list of interval operations, with each shared part evaluated once."""

    def __init__(self, expressions: Sequence[sp.Expr], symbols: Sequence[sp.Symbol]) -> None:
        self._slots: dict[object, int] = {symbol: i for i, symbol in enumerate(symbols)}
        self._steps: list[tuple[Callable[..., Interval], tuple[int, ...]]] = []
        self._inputs = len(symbols)
        self._outputs = [self._record(expression) for expression in expressions]
        # A value is dropped after its last use, so a long tape needs little memory.
        last_use = {slot: k for k, (_, slots) in enumerate(self._steps) for slot in slots}
        self._spent: list[list[int]] = [[] for _ in self._steps]
        for slot in last_use.keys() - self._outputs:
            self._spent[last_use[slot]].append(slot)

    def __len__(self) -> int:
        return len(self._steps)

    def work(self, cells: int) -> int:
        """Return the work of one call. To start an operation costs as much as 500 cells."""
        return (1 + len(self._steps)) * (cells + 500)

    def __call__(self, cells: Interval) -> Interval:
        """Enclose the expressions, in a row for each cell and a column for each expression."""
        values = {
            i: Interval(*map(np.ascontiguousarray, cells.pick((..., i))))
            for i in range(self._inputs)
        }
        with np.errstate(all="ignore"):
            for k, (operation, arguments) in enumerate(self._steps):
                values[self._inputs + k] = operation(*[values[slot] for slot in arguments])
                for slot in self._spent[k]:
                    del values[slot]
        low, high = np.empty((2, len(cells.low), len(self._outputs)))
        for column, slot in enumerate(self._outputs):
            low[:, column], high[:, column] = values[slot]
        return Interval(low, high)

    def at(self, points: Array) -> Interval:
        """Enclose the expressions at each row of `points`."""
        return self(iv.exactly(points))

    def _step(self, key: object, operation: Callable[..., Interval], *arguments: int) -> int:
        """Return the slot of an operation's result. An equal key and arguments share one."""
        if (key, arguments) not in self._slots:
            self._slots[key, arguments] = self._inputs + len(self._steps)
            self._steps.append((operation, arguments))
        return self._slots[key, arguments]

    def _record(self, e: sp.Expr) -> int:
        if e not in self._slots:
            self._slots[e] = self._translate(e)
        return self._slots[e]

    def _translate(self, e: sp.Expr) -> int:
        if e.is_Rational or e in (sp.pi, sp.E) or isinstance(e, sp.CRootOf):
            enclosure = _enclose_constant(e)
            return self._step(e, lambda: enclosure)
        if e.is_Mul and e.args[0].is_Rational and 1e-300 < abs(float(e.args[0])) < 1e300:
            number, *others = e.args
            slot = self._record(e._new_rawargs(*others))
            if abs(number) != 1:
                scale = partial(iv.scale, factor=_enclose_constant(abs(number)))
                slot = self._step(("scale", abs(number)), scale, slot)
            return self._step("negative", iv.negative, slot) if number < 0 else slot
        if e.is_Add or e.is_Mul:
            first, *rest = map(self._record, e.args)
            operation = iv.add if e.is_Add else iv.multiply
            for slot in rest:
                first = self._step(e.func, operation, first, slot)
            return first
        if e.is_Pow:
            base = self._record(e.base)
            if e.exp.is_Rational and Fraction(float(e.exp)) == Fraction(e.exp.p, e.exp.q):
                return self._step(e.exp, partial(iv.power, exponent=float(e.exp)), base)
            log = self._step("log", iv.log, base)
            product = self._step(sp.Mul, iv.multiply, self._record(e.exp), log)
            return self._step("exp", iv.exp, product)
        name = e.func.__name__
        if name not in iv.FUNCTIONS:
            raise InputError(f"the formula leads to {name}, which cannot be bounded; rewrite it")
        return self._step(name, iv.FUNCTIONS[name], *map(self._record, e.args))


@lru_cache(maxsize=4096)
def enclose(number: sp.Expr) -> Interval:
    """Enclose a formula without variables."""
    if number.is_Rational:
        with np.errstate(all="ignore"):
            return _enclose_constant(number)
    return Tape([number], []).at(np.empty((1, 0))).pick((0, 0))


def _enclose_constant(number: sp.Expr) -> Interval:
    nearest = float(number)
    if math.isfinite(nearest) and number.is_Rational and sp.Rational(nearest) == number:
        return iv.exactly(nearest)
    return iv.outward(np.asarray(nearest), np.asarray(nearest), 2)


def on_intervals(function: sp.Expr, symbol: sp.Symbol, x: Interval) -> Interval:
    """Enclose a formula in one symbol, on a row of intervals."""
    return Tape([function], [symbol])(x.pick((..., None))).pick((..., 0))


class Bounds(NamedTuple):
    """Enclosures of f and of the sizes of its derivatives, one for each cell."""

    value: Interval
    gradient: Interval
    """‖∇f‖"""
    curvature: Interval
    """‖∇²f‖"""
    lowest: Interval
    """The least eigenvalue of ∇²f."""
    cells: Interval
    """Where they hold."""

    def negated_value(self) -> Interval:
        """Enclose −f, whose maximum gives a lower bound on f."""
        return iv.negative(self.value)

    def negated_lowest(self) -> Interval:
        """Enclose minus the least eigenvalue of ∇²f, whose maximum gives μ."""
        return iv.negative(self.lowest)


Quantity = Callable[[Bounds], Interval]
"""A function that encloses, on each cell, what a bisection maximises."""


class Partition(NamedTuple):
    """Cells that fill a box, with what is proved on each."""

    low: Array
    high: Array
    upper: Array
    """An upper bound on the quantity that was maximised."""
    gradient_low: Array
    curvature_high: Array


class Maximum(NamedTuple):
    """An enclosure of the largest value of a quantity on a box."""

    upper: float
    """The quantity is at most this on the whole box."""
    lower: float
    """It is at least this at `point`."""
    point: Array
    cells: Partition


def until_positive(seen: float) -> float:
    """Ask `maximise` for the upper bound 0, and give up once a positive value is seen."""
    return math.inf if seen > 0 else 0.0


class Enclosure:
    """The tapes of f, ∇f and ∇²f, which give `Bounds` on cells, and maxima on a box.

    They are valid only on cells where f is smooth: inside the domain, and with no kink.
    """

    def __init__(self, f: Formula, moving: int | None = None) -> None:
        """Take the gradient and the Hessian in the first `moving` variables, by default in all."""
        self._moving = slice(moving)
        self.values = Tape([f.expression], f.variables)
        self.gradients = Tape(f.partials, f.variables)
        self._all = Tape([f.expression, *f.partials, *f.second_partials], f.variables)
        self.cost = len(self._all)
        """The number of operations in f and its derivatives."""

    def at(self, points: Array) -> Bounds:
        """Return bounds at each row of `points`."""
        return self.directly(iv.exactly(points))

    def directly(self, cells: Interval) -> Bounds:
        """Return bounds over each cell. Cells may be infinite, but `over` is tighter."""
        with np.errstate(all="ignore"):
            return self._bounds(*_split(self._all(cells), cells.low.shape[1]), cells)

    def over(self, cells: Interval) -> tuple[Bounds, Bounds]:
        """Return bounds over each cell, and bounds at its middle."""
        middle, (count, dimension) = iv.middles(cells), cells.low.shape
        both = self._all(Interval(*(np.vstack([end, middle]) for end in cells)))
        value, gradient, hessian = _split(both.pick(slice(count)), dimension)
        centre = _split(both.pick(slice(count, None)), dimension)
        with np.errstate(all="ignore"):
            # The mean value theorem gives bounds whose excess falls as the width squared.
            offset = iv.subtract(cells, iv.exactly(middle))
            change = iv.total(iv.multiply(hessian, offset.pick((slice(None), None))))
            gradient = iv.intersect(gradient, iv.add(centre[1], change))
            value = iv.intersect(value, iv.add(centre[0], iv.total(iv.multiply(gradient, offset))))
            at_middle = self._bounds(*centre, iv.exactly(middle))
            return self._bounds(value, gradient, hessian, cells), at_middle

    def maximise(
        self,
        box: Array,
        quantity: Quantity,
        enough: Callable[[float], float] = until_positive,
        effort: float = 1,
        exempt: Callable[[Interval], Array] | None = None,
    ) -> Maximum:
        """Enclose the maximum of a quantity on a box, by splitting the cells that bound it worst.

        It stops once no cell's bound is above `enough(the largest value seen)`, or the fraction
        `effort` of the usual work is done. Cells for which `exempt` is true are left out.
        """
        batch, work = _BATCH if self.cost < _LONG_TAPE else _BATCH // 8, effort * _BISECTION_WORK
        cells, lower, point = grid(box, batch), -np.inf, box.mean(axis=1)
        leaves = Partition(*cells.pick(slice(0)), *np.empty((3, 0)))
        while True:
            on_cells, at_middles = self.over(cells)
            with np.errstate(all="ignore"):
                upper, seen = quantity(on_cells).high, quantity(at_middles).low
            upper, seen = np.where(np.isnan(upper), np.inf, upper), np.fmax(seen, -np.inf)
            if exempt:
                skipped = exempt(cells)
                upper[skipped] = seen[skipped] = -np.inf
            if seen.max() > lower:
                lower, point = float(seen.max()), iv.middles(cells)[seen.argmax()]
            new = (*cells, upper, on_cells.gradient.low, on_cells.curvature.high)
            leaves = Partition(*map(np.concatenate, zip(leaves, new, strict=True)))
            work -= 2 * _BATCH * (self.cost + 40 * len(box) + 100)
            worst = np.flatnonzero(leaves.upper > enough(lower))
            if work <= 0 or not len(worst):
                return Maximum(float(leaves.upper.max()), lower, point, leaves)
            # The worst cells give way to their parts, which are the next batch.
            worst = worst[np.argsort(-leaves.upper[worst], kind="stable")[:batch]]
            cells = _halves(Interval(leaves.low[worst], leaves.high[worst]), box)
            while len(cells.low) <= batch:
                cells = _halves(cells, box)
            leaves = Partition(*(np.delete(column, worst, axis=0) for column in leaves))

    def _bounds(
        self, value: Interval, gradient: Interval, hessian: Interval, cells: Interval
    ) -> Bounds:
        slope = iv.norm(gradient.pick((..., self._moving)))
        curvature, lowest = spectrum(hessian.pick((..., self._moving, self._moving)))
        return Bounds(value, slope, curvature, lowest, cells)


def _split(table: Interval, dimension: int) -> tuple[Interval, Interval, Interval]:
    """Split the columns of a tape's result into f, ∇f and ∇²f."""
    hessian = (end[:, 1 + dimension :].reshape(-1, dimension, dimension) for end in table)
    return table.pick((..., 0)), table.pick((..., slice(1, 1 + dimension))), Interval(*hessian)


def spectrum(hessian: Interval) -> tuple[Interval, Interval]:
    """Enclose the norm and the least eigenvalue of each symmetric matrix.

    It uses Weyl's inequality around the middle matrix, and Gershgorin's discs where they are
    closer.
    """
    finite: Array = np.all(np.isfinite(hessian.magnitude), axis=(1, 2))
    middle = np.where(finite[:, None, None], iv.middles(hessian), 0.0)
    scaled, exponents = moderated(middle)
    eigenvalues = np.ldexp(np.linalg.eigvalsh(scaled), exponents)
    size = np.abs(eigenvalues).max(axis=1)
    radius = np.maximum(hessian.high - middle, middle - hessian.low).sum(axis=2).max(axis=1)
    error = np.where(finite, radius + _EIGENVALUE_ERROR * (radius + size) + 1e-307, np.nan)

    own = np.eye(middle.shape[1], dtype=bool)
    diagonal = hessian.pick((slice(None), own))
    others = iv.total(iv.exactly(np.where(own, 0.0, hessian.magnitude))).high
    discs = iv.add(diagonal, Interval(-others, others))
    curvature = Interval(iv.absolute(diagonal).low.max(axis=1), discs.magnitude.max(axis=1))
    lowest = Interval(discs.low.min(axis=1), diagonal.high.min(axis=1))
    return (
        iv.intersect(curvature, Interval(size - error, size + error)),
        iv.intersect(lowest, Interval(eigenvalues[:, 0] - error, eigenvalues[:, 0] + error)),
    )


def suspects(
    may_fail: Callable[[Interval], Array],
    box: Array,
    hopeless: Callable[[Array], bool] = lambda _: False,
    most_rounds: int = 1000,
) -> Array:
    """Return points near which a condition cannot be shown. With none, it holds on the whole box.

    The search ends early if `hopeless` is true of the middles of the cells that are left.
    """
    cells, complete = grid(box, 1), True
    for _ in range(min(52 * len(box), most_rounds)):
        left = np.flatnonzero(may_fail(cells))
        if not len(left):
            # Once cells have been dropped, nothing is proved, so a point is returned anyway.
            return iv.middles(cells)[: 0 if complete else 1]
        if hopeless(iv.middles(cells)[left]):
            break
        complete &= len(left) <= 2 * _BATCH
        cells = _halves(cells.pick(left[: 2 * _BATCH if complete else 16]), box)
    return iv.middles(cells)


def grid(box: Array, count: int) -> Interval:
    """Cut a box into at least `count` equal cells."""
    cells = Interval(box[None, :, 0], box[None, :, 1])
    while len(cells.low) < count:
        cells = _halves(cells, box)
    return cells


def _halves(cells: Interval, box: Array) -> Interval:
    """Cut each cell across the side that is longest, relative to the box."""
    widths = (cells.high - cells.low) / np.maximum(box[:, 1] - box[:, 0], np.finfo(float).tiny)
    cut, middle = widths.argmax(axis=1)[:, None] == np.arange(len(box)), iv.middles(cells)
    return Interval(
        np.vstack([cells.low, np.where(cut, middle, cells.low)]),
        np.vstack([np.where(cut, middle, cells.high), cells.high]),
    )
