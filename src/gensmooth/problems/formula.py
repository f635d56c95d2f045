"""An objective written once in SymPy, from which every derivative and kernel comes."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from gensmooth.core.arrays import Array
from gensmooth.core.problem import extreme_eigenvalues
from gensmooth.problems.kernels import InterpretedKernels, SourceKernels, as_weighted_sum
from gensmooth.symbolic.floats import numpy_function
from gensmooth.symbolic.graph import Derivatives, parts

LONGEST_KERNEL = 600
"""Operands in f and its gradient. A longer formula is interpreted."""


class Formula:
    """An `Objective` that is a SymPy expression in its variables and parameters."""

    compiles = True

    def __init__(
        self,
        expression: sp.Expr,
        variables: Sequence[sp.Symbol],
        parameters: Sequence[sp.Symbol] = (),
        domain: Sequence[sp.Expr] = (),
        work: float = math.inf,
    ) -> None:
        """Define f where all of `domain` are positive. `work` limits its derivatives."""
        self._derivatives = Derivatives(work)
        self.domain = tuple(domain)
        self.has_boundary = bool(domain)
        self.expression = expression
        self.variables = tuple(variables)
        self.parameters = tuple(parameters)
        self._evaluators: dict[int, Callable[..., Any]] = {}

    @cached_property
    def partials(self) -> list[sp.Expr]:
        """The entries of ∇f."""
        return [self._derivatives.of(self.expression, x) for x in self.variables]

    @cached_property
    def _upper_triangle(self) -> dict[tuple[int, int], sp.Expr]:
        """The entries of ∇²f on the diagonal, and those above it that couple two variables."""
        return {
            (i, j): self._derivatives.of(partial, variable)
            for i, partial in enumerate(self.partials)
            for used in [set(parts([partial]))]
            for j, variable in enumerate(self.variables)
            if j == i or (j > i and variable in used)
        }

    @cached_property
    def second_partials(self) -> list[sp.Expr]:
        """The entries of ∇²f, row after row."""
        count, upper = range(len(self.variables)), self._upper_triangle
        return [upper.get((min(i, j), max(i, j)), sp.S.Zero) for i in count for j in count]

    def within(self, domain: Sequence[sp.Expr], parameters: Sequence[sp.Symbol]) -> "Formula":
        """Return the same function on a smaller domain, whose edge is no boundary of its own."""
        other = Formula(self.expression, self.variables, parameters, domain)
        other.partials, other._upper_triangle = self.partials, self._upper_triangle
        other.has_boundary = self.has_boundary
        return other

    @cached_property
    def inlines(self) -> bool:
        """Whether the formula is short enough for kernels that a method's loop can inline."""
        every = parts([self.expression, *self.partials, *self.domain])
        if sum(len(e.args) for e in every) <= LONGEST_KERNEL:
            return True
        # Σ wᵢφ(xᵢ) compiles to a loop over φ, however many terms it has.
        as_sum = None if self.domain else as_weighted_sum(self.expression, self.variables)
        return as_sum is not None and Formula(as_sum[0], self.variables[:1]).inlines

    @cached_property
    def _kernels(self) -> SourceKernels | InterpretedKernels:
        kind = SourceKernels if self.inlines else InterpretedKernels
        return kind(self.expression, self.partials, self.variables, self.parameters, self.domain)

    @cached_property
    def value(self) -> Callable[[Array, Array], float]:
        """The kernel (x, p) → f(x)."""
        return self._kernels.value()

    @cached_property
    def gradient(self) -> Callable[[Array, Array, Array], None]:
        """The kernel (x, p, g) that writes ∇f(x) into g."""
        return self._kernels.gradient()

    @cached_property
    def lane_gradient(self) -> Callable[[Array, Array, Array], None]:
        """The kernel (x, p, g) that writes ∇f of each column of x into that of g."""
        return self._kernels.lane_gradient()

    def derivatives(self, order: int, points: Array, p: Array) -> Array:
        """Return f, ∇f or ∇²f at each row of `points`, in floats. f is NaN outside the domain."""
        if order not in self._evaluators:
            entries = [*self._upper_triangle.values()] if order == 2 else self.partials
            entries = entries if order else [self.expression, *self.domain]
            self._evaluators[order] = numpy_function(self.variables + self.parameters, entries)
        count, dimension = points.shape
        with np.errstate(all="ignore"):
            columns = self._evaluators[order](*points.T, *p)
        table = np.stack([np.broadcast_to(c, count) for c in columns], axis=1, dtype=float)
        if order == 0:
            return np.where((table[:, 1:] > 0).all(axis=1), table[:, 0], np.nan)
        if order == 1:
            return table
        hessians, (i, j) = (
            np.zeros((count, dimension, dimension)),
            np.array([*self._upper_triangle]).T,
        )
        hessians[:, i, j] = hessians[:, j, i] = table
        return hessians

    def spectrum(self, points: Array, p: Array) -> tuple[Array, Array]:
        """Return the least eigenvalue of ∇²f, and its norm, at each row of `points`."""
        return extreme_eigenvalues(self.derivatives(2, points, p))

    def rounding_scale(self, x: Array, p: Array) -> float:
        """Return the rounding error of f(x), in units of the machine epsilon."""
        with np.errstate(all="ignore"):
            return float(np.nan_to_num(self._rounding_scale(*x, *p)[0]))

    @cached_property
    def _rounding_scale(self) -> Callable[..., Any]:
        return numpy_function(self.variables + self.parameters, [_running_error(self.expression)])


def _running_error(e: sp.Expr) -> sp.Expr:
    """Return a first-order bound on the rounding error of e, in units of the machine epsilon."""
    if e.is_Atom or e.is_number:
        return sp.S.Zero
    if isinstance(e, sp.Piecewise):
        return sp.Piecewise(*((_running_error(piece), where) for piece, where in e.args))
    if e.is_Add:
        return sp.Add(*(_running_error(term) + sp.Abs(term, evaluate=False) for term in e.args))
    error = sp.Abs(e, evaluate=False)
    for k, argument in enumerate(e.args):
        if (inherited := _running_error(argument)) != 0:
            u = sp.Dummy(real=True)
            slope = e.func(*e.args[:k], u, *e.args[k + 1 :]).diff(u).xreplace({u: argument})
            error += sp.Abs(slope, evaluate=False) * inherited
    return error
