"""Run a theorem's method on many members of the class at once, and score each run.

A score over 1 means that the claim fails. The runs are those of the ordinary driver, without the
work that it does once for each problem.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np

from gensmooth.attacking.answers import ANSWERING
from gensmooth.attacking.pieces import Kernels, Members
from gensmooth.attacking.target import TINY, Target, largest_excess
from gensmooth.core.arrays import ROUNDING, Array
from gensmooth.core.errors import InputError
from gensmooth.core.problem import Problem
from gensmooth.engine.compiling import compiled_rule
from gensmooth.engine.driver import Block, Stop, as_meant, errors_of, fill_block, row_names
from gensmooth.engine.jit import entry_point
from gensmooth.engine.rule import Method
from gensmooth.engine.state import Oracle, Prepared, first_state, is_a_users, prepare
from gensmooth.verify.conjectures import RANDOM, is_repeatable
from gensmooth.verify.statement import Constants

LAST = "the bound at T"
"""The goal of the main search. Every other goal is the name of a claim."""
LOST = 1 + 1e-6
"""The score of a run that overflows or leaves the domain. A finite counterexample shows more."""
_HUGE = 1e100


class SideBySide(Block):
    """Whole runs, with one column of each array for each."""

    def least_so_far(self, name: str, values: Array) -> Array:
        return np.fmin.accumulate(values)


class Runs(NamedTuple):
    block: SideBySide
    sound: Array
    made: dict[int, tuple[Problem, Constants]]
    """By their place, the members that meet the hypotheses. It is empty for a typed rule."""

    def one(self, k: int) -> tuple[Block, Stop | None]:
        """That run up to where it goes wrong, and how."""
        columns = {name: array[:, k] for name, array in self.block.columns.items() if name != "t"}
        block = Block(columns | {"t": self.block.t[:, 0]}, np.empty(1), sound=self.sound[k])
        stop, end = block.fault() or (None, 0)
        return (block if stop is None else block.head(end + 1)), stop


class Trials:
    def __init__(self, target: Target, probes: Sequence[Problem]) -> None:
        """`probes` are one or two members, which show what kind of method the theorem has."""
        self._target, self._theorem = target, target.theorem
        self.on_arrays = getattr(target.theorem.parts, "ON_ARRAYS", False)
        self._t = np.arange(target.steps + 1.0)[:, None]
        self._prepared: dict[Kernels, tuple[Prepared, Any]] = {}
        self.method = _usual_method(target, probes)
        self.claims = {"bound": None} if self.on_arrays else {}
        """The names of those that the runs have met so far, in order."""

    @np.errstate(all="ignore")
    def scores(self, members: Members, goal: str) -> Array:
        """Score each member's run. The best also shows if compiling has changed a user's rule."""
        scores = self._scores(members, goal)
        is_in_doubt = self.method.compiles and is_a_users(self.method) and np.any(scores > -np.inf)
        if is_in_doubt and members.objective is not ANSWERING:
            best = members.problem(int(np.nanargmax(scores)))
            if not _compiles_as_meant(self._target, best):
                self.method, self._prepared = replace(self.method, compiles=False), {}
                return self._scores(members, goal)
        return scores

    def _scores(self, members: Members, goal: str) -> Array:
        runs, scores = self.run(members), np.full(len(members.x0), -np.inf)
        if goal == LAST or self.on_arrays:
            return self._against_the_bound(members, runs, every_step=goal != LAST)
        for k, (problem, c) in runs.made.items():
            sides = self._target.sides(problem, c, runs.one(k)[0])
            self.claims |= dict.fromkeys(side.name for side in sides)
            scores[k] = 1 + largest_excess(sides, goal)
        return scores

    def run(self, members: Members) -> Runs:
        count, names = len(members.x0), row_names(self.method)
        rows = np.full((count, len(names), len(self._t)), np.nan)
        step_sizes, sound = np.full((count, len(self._t)), np.nan), np.zeros(count, bool)
        made: dict[int, tuple[Problem, Constants]] = {}
        x_star, (usual, _) = members.x_star[:, None], self._usual(members)
        kept = np.empty(usual.layout["_kept"].shape)
        for k, numbers, prepared, advance in self._first_states(members, made):
            is_compiled, update, query, _, layout, (value, gradient, _, ell) = prepared
            f = Oracle(value, gradient, members.parameters[k], ell)
            try:
                sound[k] = advance(
                    update, query, numbers, layout, f, 0.0, x_star[k], 0,
                    kept, rows[k], step_sizes[k], None,
                )  # fmt: skip
            except Exception:
                with errors_of(self.method, members.problem(k), is_compiled):
                    raise
        columns = dict(zip(names, rows.transpose(1, 2, 0), strict=True))
        columns |= {"t": self._t, "step_size": step_sizes.T}
        return Runs(SideBySide(columns, np.empty(1)), sound, made)

    def _first_states(
        self, members: Members, made: dict[int, tuple[Problem, Constants]]
    ) -> Iterator[tuple[int, Array, Prepared, Any]]:
        """For each member that is to run: its place, its state, and the rule and loop to use."""
        usual, advance = self._usual(members)
        places = np.flatnonzero(members.Delta > TINY).tolist()
        if self.on_arrays:
            states = self._all_first_states(members, usual)
            yield from ((k, states[k], usual, advance) for k in places)
            return
        numbers = usual.numbers
        for k in places:
            if made and usual.compiled and self._is_same_for_all(members):
                yield k, numbers, usual, advance
                continue
            problem = members.problem(k)
            if self._target.unmet(problem):
                continue
            c = self._target.constants(problem)
            method, made[k] = self._theorem.method(problem, c), (problem, c)
            numbers, layout = first_state(method, problem)
            if layout != usual.layout:
                raise InputError("the method must keep the same numbers and vectors on every f")
            if usual.compiled and _same_code(method, self.method):
                yield k, numbers, usual, advance
            else:
                plain = prepare(replace(method, compiles=False), problem)
                yield k, numbers, plain, entry_point(fill_block, False)

    def _is_same_for_all(self, members: Members) -> bool:
        """Runs that only collect answers share a start, and with a fixed step a state will do.

        The function that comes of them is run again from its own state.
        """
        return members.objective is ANSWERING and self._target.eta is not None

    def _usual(self, members: Members) -> tuple[Prepared, Any]:
        if members.objective not in self._prepared:
            prepared = prepare(replace(self.method, start=None), members.problem(0))
            self._prepared[members.objective] = prepared, entry_point(fill_block, prepared.compiled)
        return self._prepared[members.objective]

    def _all_first_states(self, members: Members, usual: Prepared) -> Array:
        states = np.tile(usual.numbers, (len(members.x0), 1))
        state = states.view(usual.layout)[:, 0].view(np.recarray)
        state["x"] = members.x0[:, None]
        for name, values in self._theorem.parts.constants(members).items():
            state[name] = values
        if self.method.start:
            self.method.start(state, None)
        return states

    def _against_the_bound(self, members: Members, runs: Runs, every_step: bool) -> Array:
        """The measure over the bound, or the measure itself if there is no bound."""
        measure, since = self._theorem.measure, 1 if every_step else -1
        problems = cast(Problem, members)
        allowance = ROUNDING * measure.scale(problems, runs.block)[since:]
        measured = measure.values(problems, runs.block)[since:] - allowance
        bounds = self._bounds(members, runs, self._t[since:])
        ratios = np.where(measured > TINY, measured, 0.0) / np.maximum(bounds, TINY)
        scores = np.minimum(np.fmax.reduce(ratios), 1e300)
        if self._target.has_bound:
            # Past this the search would only chase overflow.
            scores[(measured[-1] > _HUGE) & (scores > 1)] = LOST
        for k in np.flatnonzero(~runs.sound).tolist():
            block, stop = runs.one(k)
            # A measure such as the least gap so far outlasts a run that overflows.
            is_lost = stop is Stop.NOT_FINITE and measure.values(problems, block)[-1] == np.inf
            lost = LOST if self._target.has_bound else np.inf
            before = np.fmax.reduce(ratios[: len(block.t) - 1, k], initial=-np.inf)
            scores[k] = lost if is_lost and len(block.t) > 1 and bounds[-1, k] < np.inf else np.nan
            scores[k] = np.fmax(scores[k], min(before, 1e300)) if every_step else scores[k]
        return scores

    def _bounds(self, members: Members, runs: Runs, T: Array) -> Array:
        bounds = np.full((len(T), len(members.x0)), np.nan)
        if not self._target.has_bound:
            bounds[:] = 1.0
        elif self.on_arrays:
            parts = self._theorem.parts
            bounds[:] = parts.bound(members, Constants(**parts.constants(members)), T)
        else:
            for k, (problem, c) in runs.made.items():
                bounds[:, k] = self._theorem.bound(problem, c, T[:, 0])
        return bounds


def _usual_method(target: Target, probes: Sequence[Problem]) -> Method:
    """A rule that holds a function's constants in a closure would compile for each function."""
    one, other = (target.theorem.method(p, target.constants(p)) for p in (probes[0], probes[-1]))
    rules = [(one.update, other.update), (one.query, other.query)]
    same = all(a is b or (a and b and compiled_rule(a) is compiled_rule(b)) for a, b in rules)
    if is_a_users(one) and not is_repeatable(target.theorem, probes[0], target.steps):
        raise InputError(RANDOM)
    compiles = one.compiles and same and all(_compiles_as_meant(target, p) for p in probes)
    return replace(one, compiles=compiles)


def _compiles_as_meant(target: Target, problem: Problem) -> bool:
    method = target.theorem.method(problem, target.constants(problem))
    return as_meant(method, problem, target.steps).compiles


def _same_code(one: Method, other: Method) -> bool:
    rules = [(one.update, other.update), (one.query, other.query)]
    return all(getattr(a, "__code__", None) is getattr(b, "__code__", None) for a, b in rules)
