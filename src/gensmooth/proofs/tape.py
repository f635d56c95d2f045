"""SymPy expressions as a list of interval operations, each shared part evaluated once."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import lru_cache, partial

import numpy as np
import sympy as sp

from gensmooth.core.arrays import Array
from gensmooth.core.errors import InputError
from gensmooth.proofs import intervals
from gensmooth.proofs.intervals import Interval


class Tape:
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
        """Operations in one call. Starting an operation costs as much as some hundred cells."""
        return (1 + len(self._steps)) * (cells + 500)

    def __call__(self, cells: Interval) -> Interval:
        """From one row per cell and one column per symbol, to one column per expression."""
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
        return self(intervals.exactly(points))

    def _step(self, key: object, operation: Callable[..., Interval], *arguments: int) -> int:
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
            enclosure = _enclose(e)
            return self._step(e, lambda: enclosure)
        if e.is_Mul and e.args[0].is_Rational and 1e-300 < abs(float(e.args[0])) < 1e300:
            number, *others = e.args
            slot = self._record(e._new_rawargs(*others))
            if abs(number) != 1:
                scale = partial(intervals.scale, factor=_enclose(abs(number)))
                slot = self._step(("scale", abs(number)), scale, slot)
            return self._step("negative", intervals.negative, slot) if number < 0 else slot
        if e.is_Add or e.is_Mul:
            first, *rest = map(self._record, e.args)
            operation = intervals.add if e.is_Add else intervals.multiply
            for slot in rest:
                first = self._step(e.func, operation, first, slot)
            return first
        if e.is_Pow:
            base = self._record(e.base)
            if e.exp.is_Rational and Fraction(float(e.exp)) == Fraction(e.exp.p, e.exp.q):
                return self._step(e.exp, partial(intervals.power, exponent=float(e.exp)), base)
            log = self._step("log", intervals.log, base)
            product = self._step(sp.Mul, intervals.multiply, self._record(e.exp), log)
            return self._step("exp", intervals.exp, product)
        name = e.func.__name__
        if name not in intervals.FUNCTIONS:
            raise InputError(f"the formula leads to {name}, which cannot be bounded; rewrite it")
        return self._step(name, intervals.FUNCTIONS[name], *map(self._record, e.args))


@lru_cache(maxsize=4096)
def enclose(number: sp.Expr) -> Interval:
    """Any formula without variables."""
    if number.is_Rational:
        with np.errstate(all="ignore"):
            return _enclose(number)
    return Tape([number], []).at(np.empty((1, 0))).pick((0, 0))


def _enclose(number: sp.Expr) -> Interval:
    nearest = float(number)
    if math.isfinite(nearest) and number.is_Rational and sp.Rational(nearest) == number:
        return intervals.exactly(nearest)
    return intervals.outward(np.asarray(nearest), np.asarray(nearest), 2)
