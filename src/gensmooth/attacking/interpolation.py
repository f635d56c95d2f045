"""Search the oracle's answers for the worst, among those that some hull of bowls gives.

An *answer* is the gradient gᵢ and the value fᵢ at a point xᵢ that the method asks for. The points
come from replaying the method on the answers, so any rule serves. Write gᵢ as the steepest bowl's
gradient at pᵢ, and fᵢ = mᵢ + h(pᵢ): the answer is that of a bowl with the centre zᵢ = xᵢ − pᵢ and
the least value mᵢ ≥ 0. The minimiser is one more, with z = g = m = 0. The hull of hull.py gives all
these answers exactly if, for all i and j,

    mᵢ − mⱼ + ⟨gⱼ, zⱼ − zᵢ⟩ + κ‖zᵢ − zⱼ‖² ≥ 0.

For a convex f, κ = 0, and μ‖x‖²/2 is added afterwards. Otherwise ℓ is the constant ℓ(0), and
κ = ℓ(0)/4. SLSQP varies x₀, the pᵢ and the mᵢ under these *interpolation conditions*. Its last
point may break them slightly, but the hull is a member all the same.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import Bounds, minimize

from gensmooth.attacking import closed_forms
from gensmooth.attacking.function_class import (
    SEGMENT,
    FunctionClass,
    Kernels,
    Members,
    accumulate,
    as_rows,
    level,
    norms,
    steepest,
    uncompiled,
)
from gensmooth.attacking.hull import Hull, value_and_gradient
from gensmooth.core.arrays import Array
from gensmooth.core.problem import Problem
from gensmooth.engine.driver import drive
from gensmooth.engine.jit import compiled, inlined
from gensmooth.engine.rule import Method

_DIFFERENCE = 1e-8
_ITERATIONS, _ROUNDS = 60, 8
"""After so many iterations a new round begins, in units that fit the point that was reached."""
_MOST_GAIN, _MOST_FALL = 50, 3
"""In a round, of the score and of Δ. Answers that break the conditions can have any score."""
_INSIDE = 1 - np.array([1e-13, 1e-7, 1e-11])
"""How near R, g₀ and Δ come to their limits. Between two like bowls, ∇f has half its digits."""
Terms = Callable[[Members], Array]
"""From members to a row for each, whose least entry is its score."""


class Answers(NamedTuple):
    """The points of a run, measured from x*, with ∇f and f at each. The first is the start."""

    points: Array
    gradients: Array
    values: Array

    def along(self, axes: Array) -> "Answers":
        """Return the answers in the coordinates that the columns of `axes` give."""
        return Answers(self.points @ axes, self.gradients @ axes, self.values)

    def are_finite(self) -> bool:
        """Return whether the run neither overflows nor leaves the domain."""
        return all(np.isfinite(part).all() for part in self)

    def main_axes(self) -> Array:
        """Return orthogonal axes as columns, those along which the run extends furthest first."""
        vectors = np.nan_to_num(np.r_[self.points, self.gradients], posinf=0.0, neginf=0.0)
        directions = vectors / np.maximum(norms(vectors), 1e-300)[:, None]
        return np.linalg.svd(directions, full_matrices=False)[2].T


def answers_on(problem: Problem, method: Method, steps: int) -> Answers:
    """Run a method as plain Python, and return the answers at the distinct points that it asks."""
    seen: dict[bytes, tuple[Array, Array, float]] = {}

    def gradient(x: Array, tables: Any, g: Array) -> float:
        if (key := x.tobytes()) not in seen:
            value = problem.objective.gradient(x.copy(), tables, slope := np.empty_like(x))
            seen[key] = x - problem.centre, slope, float(value or 0.0)
        g[:] = seen[key][1]
        return seen[key][2]

    recording = uncompiled(gradient)
    recording.value(problem.x0, problem.parameters)
    for _ in drive(method, replace(problem, objective=recording), steps):
        pass
    return Answers(*map(np.array, zip(*seen.values(), strict=True)))


class Interpolation:
    """The hulls of one class, convex or not, and the optimiser of their answers."""

    def __init__(self, space: FunctionClass, convex: bool, variables: int) -> None:
        """Replay every run in so many `variables`, so that it compiles once. Spare ones stay 0."""
        self.space, self._convex, self.variables = space, convex, variables
        least = float(space.segments["ell"][0])
        constant = np.array([(0.0, least, 0.0, 0.0, 0.0, 0.0)], SEGMENT)
        self._bowl = _less(space.segments, space.mu) if convex else constant
        self._kappa = 0.0 if convex else least / 4
        self._hull_segments = as_rows(self._bowl if convex else _less(constant, -least))
        self._hull_mu = space.mu if convex else -least
        self._limits = np.array([space.R, space.g0, space.Delta])
        self.work, self.runs = 0.0, 0
        """SLSQP's work so far, in the time of compiled steps, and the runs that were replayed."""

    def member(self, answers: Answers) -> Members:
        """Return the hull that gives these answers, if any does, from a start within the limits."""
        x0, steps, lowest = self._unknowns(answers)
        centres = (answers.points - steps) * (1.0 if self._convex else 0.5)
        centres, lowest, space = np.r_[[0 * x0], centres], np.r_[0, lowest], self.space
        for scale in 1 - 4.0 ** np.arange(-22, 1):
            start = scale * x0[None]
            hull = Hull(self._hull_segments, self._hull_mu, scale * centres, scale**2 * lowest)
            Delta, g = value_and_gradient(start[0], hull)
            if np.all([norms(start[0]), norms(g), Delta] <= self._limits * _INSIDE):
                break
        objective = replace(HULL, has_boundary=space.objective.has_boundary and self._convex)
        f_scale = 4 * self._kappa * (hull.centres**2).sum(axis=1).max(keepdims=True)
        return Members(
            objective, [hull], space.ell, self._convex, space.mu, start, 0 * start, norms(g[None]),
            np.array([Delta]), f_scale,
        )  # fmt: skip

    def _unknowns(self, answers: Answers) -> tuple[Array, Array, Array]:
        """Return x₀, the pᵢ and the mᵢ of some answers."""
        points, mu = answers.points, self.space.mu
        slopes = answers.gradients - mu * points
        sizes = norms(slopes)
        levels = np.array([level(u, self._bowl) for u in sizes])
        heights = np.array([steepest(p, self._bowl)[0] for p in levels])
        lowest = np.maximum(answers.values - mu / 2 * norms(points) ** 2 - heights, 0.0)
        return points[0], slopes * (levels / np.maximum(sizes, 1e-300))[:, None], lowest

    def improved(self, answers: Answers, terms: Terms, tolerance: float) -> Iterator[Answers]:
        """Make the least of a run's `terms` large, and yield the answers after each round."""
        score = -np.inf
        for _ in range(_ROUNDS * answers.are_finite()):
            before, (answers, score, is_done) = score, self._round(answers, terms, tolerance)
            yield answers
            if is_done and not score > before * (1 + 100 * tolerance):
                break

    def _round(
        self, answers: Answers, terms: Terms, tolerance: float
    ) -> tuple[Answers, float, bool]:
        """Run SLSQP once. Return the answers, their score, and whether it ended by itself.

        Its unknowns are in units of their own sizes. The last is a logarithm that no term is under.
        """
        x0, steps, lowest = self._unknowns(answers)
        count, variables = steps.shape
        lengths = _floored(norms(answers.points) + norms(steps))
        heights = _floored(norms(answers.points) * norms(answers.gradients) + answers.values)
        units = np.r_[np.repeat(np.r_[lengths[0], lengths], variables), heights, 1.0]
        pairs = ~np.eye(count + 1, count, dtype=bool)
        pair_units = (np.r_[heights, 0.0][:, None] + heights)[pairs]
        limited = np.isfinite(self._limits)
        [Delta] = self._replay(x0[None], steps[None], lowest[None])[0].Delta
        least_Delta = min(Delta, self.space.Delta) / _MOST_FALL

        def replayed(rows: Array) -> tuple[Array, Array, Array]:
            """Return the tables of the runs, their terms, and what must not be negative."""
            vectors = (rows * units)[:, : -count - 1].reshape(len(rows), count + 1, variables)
            lows = (rows * units)[:, -count - 1 : -1]
            members, tables = self._replay(vectors[:, 0], vectors[:, 1:], lows)
            scores = np.log(np.maximum(terms(members), 1e-300))
            slack = self._conditions(tables, vectors[:, 1:], lows)[:, pairs] / pair_units
            facts = np.transpose([members.R, members.g0, members.Delta])
            room = np.log(np.c_[(self._limits / facts)[:, limited], members.Delta / least_Delta])
            slack[np.isnan(slack)] = 1.0  # A point that is not asked for has no conditions.
            return tables, scores, np.hstack([scores - rows[:, -1:], room, slack])

        @lru_cache(1)
        def margins(row: bytes) -> Array:
            return np.fmin(np.fmax(replayed(np.frombuffer(row)[None])[2][0], -1e6), 1e6)

        def jacobian(row: Array) -> Array:
            nearby = replayed(row + _DIFFERENCE * np.eye(len(row)))[2]
            slopes = (nearby - margins(row.tobytes())).T / _DIFFERENCE
            if not np.all(np.abs(slopes) < 1e12):
                raise FloatingPointError
            self.work += 4e4 + slopes.size * len(row) / 25
            return slopes

        row = np.r_[x0, steps.ravel(), lowest, 0.0] / units
        row[-1] = replayed(row[None])[1].min()
        last, is_done = np.eye(len(row))[-1], True
        least = np.r_[np.full(len(row) - count - 1, -np.inf), np.zeros(count), -np.inf]
        most = np.r_[np.full(len(row) - 1, np.inf), row[-1] + math.log(_MOST_GAIN)]
        conditions = {"type": "ineq", "fun": lambda row: margins(row.tobytes()), "jac": jacobian}
        with suppress(FloatingPointError):
            result = minimize(
                lambda row: -row[-1], row, method="SLSQP", jac=lambda _: -last,
                bounds=Bounds(least, most), constraints=conditions,
                options={"maxiter": _ITERATIONS, "ftol": tolerance},
            )  # fmt: skip
            row, is_done = result.x, result.nit < _ITERATIONS
        [table], [scores], _ = replayed(row[None])
        table = table[np.isfinite(table).all(axis=1)]
        if not (len(table) and np.isfinite(scores).all()):
            return answers, -np.inf, True
        points, mu = table[:, :variables], self.space.mu
        slopes = table[:, self.variables : self.variables + variables] + mu * points
        values = table[:, -1] + mu / 2 * norms(points) ** 2
        return Answers(points, slopes, values), math.exp(scores.min()), is_done

    def _replay(self, x0: Array, steps: Array, lowest: Array) -> tuple[Members, Array]:
        """Return members that give these answers, and the tables in which they note the points."""
        space, (count, points, variables), width = self.space, steps.shape, self.variables
        self.runs += count
        tables = np.zeros((count, points, 2 * width + 1))
        tables[:, 1:, 0], tables[:, 0, :variables] = np.nan, x0
        _write_answers(steps.copy(), lowest.copy(), self._bowl, tables)
        start, mu = tables[:, 0, :width].copy(), space.mu
        g0 = norms(tables[:, 0, width:-1] + mu * start)
        Delta = tables[:, 0, -1] + mu / 2 * norms(start) ** 2
        parameters = [(table, mu) for table in tables]
        members = Members(
            _REPLAYING, parameters, space.ell, self._convex, mu, start, 0 * start, g0, Delta, 0 * g0
        )
        return members, tables

    def _conditions(self, tables: Array, steps: Array, lowest: Array) -> Array:
        """Return the left side of each condition. The last i is the minimiser, and no j is."""
        variables, width = steps.shape[2], self.variables
        centres, slopes = tables[:, :, :variables] - steps, tables[:, :, width : width + variables]
        all_centres = np.concatenate([centres, 0 * steps[:, :1]], axis=1)
        all_lowest = np.concatenate([lowest, 0 * lowest[:, :1]], axis=1)
        of_i = all_lowest + self._kappa * (all_centres * all_centres).sum(axis=2)
        of_j = ((slopes + self._kappa * centres) * centres).sum(axis=2) - lowest
        mixed = all_centres @ (slopes + 2 * self._kappa * centres).transpose(0, 2, 1)
        return of_i[:, :, None] + of_j[:, None, :] - mixed


def _floored(sizes: Array) -> Array:
    """Return the sizes, with none far under the others."""
    return np.maximum(sizes, 1e-2 * np.median(sizes) + 1e-12 * sizes.max())


def _less(segments: Array, mu: float) -> Array:
    """Return the segments of ℓ − μ, rounded down."""
    rows = as_rows(segments)
    for row in rows:
        row.ell = row.ell * (1 - 1e-15) - mu if mu else row.ell
    accumulate(rows, closed_forms.level, closed_forms.steepest)
    return np.array([tuple(vars(row).values()) for row in rows], SEGMENT)


@compiled
def _write_answers(steps: Array, lowest: Array, segments: Any, tables: Array) -> None:
    """Write gᵢ and fᵢ into each table's rows, after the room for xᵢ."""
    width = tables.shape[2] // 2
    for k in range(len(steps)):
        for i in range(steps.shape[1]):
            length = 0.0
            for part in steps[k, i]:
                length = math.hypot(length, part)
            height, u = steepest(length, segments)
            tables[k, i, -1] = lowest[k, i] + height
            for j in range(steps.shape[2]):
                tables[k, i, width + j] = steps[k, i, j] * (u / length) if length else 0.0


@inlined
def _row_for(x: Array, table: Array) -> int:
    """Return the row that has this point, or else give it the first free one. −1 if none is."""
    for k in range(len(table)):
        is_free, is_same = math.isnan(table[k, 0]), True
        for i in range(len(x)):
            if is_free:
                table[k, i] = x[i]
            is_same &= table[k, i] == x[i]
        if is_same:
            return k
    return -1


@inlined
def _replayed_value(x: Array, tables: Any) -> float:
    table, mu = tables
    k, square = _row_for(x, table), 0.0
    for i in range(len(x)):
        square += x[i] * x[i]
    return table[k, -1] + mu / 2 * square if k >= 0 else math.nan


@inlined
def _replayed_gradient(x: Array, tables: Any, g: Array) -> float:
    table, mu = tables
    k = _row_for(x, table)
    for i in range(len(x)):
        g[i] = table[k, len(x) + i] + mu * x[i] if k >= 0 else math.nan
    return _replayed_value(x, tables)


def _on_hull(x: Array, hull: Hull, g: Array) -> float:
    f, g[:] = value_and_gradient(x, hull)
    return f


_REPLAYING = Kernels(_replayed_value, _replayed_gradient, is_replayed=True)
HULL = uncompiled(_on_hull)
"""The objective whose parameters are a `Hull`."""
