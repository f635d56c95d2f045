"""A run that fails in float64, made again in mpmath: the function, the method and the claim."""

from collections.abc import Callable
from dataclasses import replace
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from gensmooth.attacking.precise import Precise
from gensmooth.attacking.precise_problem import precise_problem
from gensmooth.attacking.target import MARGIN, Target, excess, is_broken
from gensmooth.core.errors import InputError
from gensmooth.core.problem import Problem
from gensmooth.engine.assignments import as_python
from gensmooth.engine.driver import Block, Stop, drive, fill_block, row_names
from gensmooth.engine.state import Oracle, first_state
from gensmooth.engine.user_code import located
from gensmooth.verify.checks import Sides
from gensmooth.verify.statement import Constants

DIGITS = (40, 160, 640)
"""More are used until two runs in a row, the first in float64, end at the same point."""
_SAME_POINT = 1e-6


class Counterexample(NamedTuple):
    """At this step the claim lhs ≤ rhs is false. An infinite lhs is a run that is lost.

    `measured` and `bound` are the theorem's own, whichever claim it is.
    """

    claim: str
    step: int
    lhs: float
    rhs: float
    measured: float
    bound: float
    digits: int


class Recheck(NamedTuple):
    counterexample: Counterexample | None
    doubt: str = ""
    """Why there is none."""
    measured: float | None = None
    """The theorem's measure at the last step, if mpmath got there."""


def first_failure(
    target: Target, problem: Problem, claim: str, test: Callable[[Sides], bool] = is_broken
) -> int | None:
    """In float64. By default a claim fails if it does so by more than the margin."""
    c = target.constants(problem)

    def fails(block: Block) -> bool:
        sides = target.sides(problem, c, block)
        return any(test(side) for side in sides if side.name == claim)

    with np.errstate(all="ignore"):
        for whole in drive(target.theorem.method(problem, c), problem, target.steps):
            fault = whole.fault()
            if fails(block := whole.head(fault[1] + 1) if fault else whole):
                return int(block.t[block.first(fails)])
            if fault:
                break
    return None


@np.errstate(all="ignore")
def recheck(target: Target, problem: Problem, claim: str, steps: int, last: bool) -> Recheck:
    """Run for so many steps. With `last`, the claim must fail at the last of them."""
    c, length = target.constants(problem), max(steps, 1)
    in_floats: list[float] = []
    for block in drive(target.theorem.method(problem, c), problem, length):
        in_floats += [lhs - rhs for lhs, rhs in _failures(target.sides(problem, c, block), claim)]
    before = float(block.x[0])
    for digits in DIGITS:
        try:
            end, found = _in_mpmath(target, problem, claim, length, last, Precise(digits))
        except InputError as error:
            return Recheck(None, f"it cannot run in mpmath ({error})")
        if not (failure := found.counterexample):
            return found
        if end == before or abs(end - before) <= _SAME_POINT * abs(end) < np.inf:
            if not _outlasts_rounding(failure, in_floats, target, problem):
                return Recheck(None, "the size of its failure depends on rounding", found.measured)
            return found._replace(counterexample=failure._replace(step=min(failure.step, steps)))
        before = end
    return Recheck(None, f"its run still depends on rounding with {DIGITS[-1]} digits")


def _outlasts_rounding(
    failure: Counterexample, in_floats: list[float], target: Target, problem: Problem
) -> bool:
    """A float can get into the precise run, and its last digit can then make a claim fail.

    Such a failure is no larger than the errors of the run in floats, so the two runs disagree on
    its size. An unstable run makes them disagree too, but its failure is not small.
    """
    size = failure.lhs - failure.rhs
    at_start = problem.Delta if target.theorem.measure.accuracy == "gap" else problem.g0**2
    if size == np.inf or (failure.claim == "bound" and size > 1e-6 * at_start):
        return True
    return any(abs(other - size) <= 1e-3 * size for other in in_floats)


def _failures(sides: list[Sides], claim: str, last: bool = False) -> list[tuple[float, float]]:
    """The two sides at each point where the claim fails. With `last`, only at its last point."""
    found = []
    for side in (side for side in sides if side.name == claim):
        lhs, rhs, shares = (a.ravel() for a in np.broadcast_arrays(*side[1:3], excess(side)))
        failing = [k for k in np.flatnonzero(shares > MARGIN) if not last or k == len(shares) - 1]
        found += [(float(lhs[k]), float(rhs[k])) for k in failing]
    return found


def _in_mpmath(
    target: Target, problem: Problem, claim: str, steps: int, last: bool, precise: Precise
) -> tuple[Any, Recheck]:
    """The last iterate, and what the run shows."""
    functions = {k: v for k, v in vars(target.theorem.parts).items() if isinstance(v, FunctionType)}
    theorem = target.theorem.but(**{name: precise.function(f) for name, f in functions.items()})
    problem, c = precise_problem(problem, precise), Constants()
    if "constants" in functions:
        with located(functions["constants"].__code__):
            c = Constants(**theorem.parts.constants(problem))
    c = c if target.eta is None else c.but(eta=precise.as_meant(target.eta))
    block, stop = _run(theorem.method(problem, c), problem, steps, precise)
    t, measured = int(block.t[-1]), float(theorem.measure.values(problem, block)[-1])
    [bound] = theorem.bound(problem, c, precise.numbers([steps]))
    if last and stop is Stop.NOT_FINITE and measured == np.inf:
        sides = [Sides(claim, np.inf, bound, 0.0)]
    else:
        sides = replace(target, theorem=theorem).sides(problem, c, block)
    if failures := _failures(sides, claim, last):
        found = Counterexample(claim, t, *failures[-1], measured, float(bound), precise.mp.dps)
        return block.x[0], Recheck(found, measured=measured)
    doubt = f"it holds with {precise.mp.dps} digits, so the cause is rounding"
    return block.x[0], Recheck(None, doubt, measured if t == steps else None)


def _run(method: Any, problem: Problem, steps: int, precise: Precise) -> tuple[Block, Stop | None]:
    """By the ordinary driver. The block ends where the run first goes wrong."""
    rules = {name: getattr(method, name) for name in ("update", "query", "start")}
    method = replace(method, **{name: r and precise.function(r) for name, r in rules.items()})
    update, query = as_python(method.update), as_python(method.query)
    numbers, layout = first_state(method, problem)
    numbers, f = precise.numbers(numbers), problem.objective
    rows = np.empty((len(row_names(method)), steps + 1), object)
    step_sizes, path = np.empty(steps + 1, object), np.empty((steps + 1, 1), object)
    kept = np.empty(layout["_kept"].shape, object)
    with located(method.update.__code__):
        precise.function(fill_block)(
            update, query, numbers, layout,
            Oracle(f.value, f.gradient, problem.parameters, problem.ell),
            0.0, problem.centre, precise.mp.zero, kept, rows, step_sizes, path,
        )  # fmt: skip
    columns = dict(zip(row_names(method), rows, strict=True))
    columns |= {"t": np.arange(steps + 1.0), "step_size": step_sizes}
    columns = {name: precise.numbers(column) for name, column in columns.items()}
    # A number that is finite, however large, is no fault here.
    tamed = np.frompyfunc(lambda x: x if not precise.mp.isfinite(x) else precise.mp.sign(x), 1, 1)
    signs = {name: tamed(column).astype(float) for name, column in columns.items()}
    stop, end = Block(signs, path[-1]).fault() or (None, steps)
    return Block(columns, path[end]).head(end + 1), stop
