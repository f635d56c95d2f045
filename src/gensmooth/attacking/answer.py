"""The answer of an attack: each goal's worst case, the verdict, and the record and files.

A *case* is the worst function that the search finds for one goal, run through `verify`, and through
mpmath if a claim fails on it.
"""

import inspect
import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gensmooth.attacking import closed_forms
from gensmooth.attacking.confirmation import Counterexample, confirm, first_failure, is_undefined
from gensmooth.attacking.function_class import FunctionClass
from gensmooth.attacking.scoring import BOUND_AT_T, MARGIN, Target
from gensmooth.attacking.search import Budget, Search, WorstFunction
from gensmooth.core.arrays import Array
from gensmooth.core.errors import InputError
from gensmooth.core.problem import Problem
from gensmooth.core.records import Record
from gensmooth.core.validation import Settings
from gensmooth.core.verdicts import Outcome, Verdict
from gensmooth.engine.driver import Stop, drive
from gensmooth.verify.checks import judge, merge
from gensmooth.verify.runs import Run, verify

SCOPE = (
    "Only functions of one variable were searched. A counterexample is a proof; finding none is "
    "evidence, and not a proof."
)
_FARTHEST_DRAWN = 10
"""In units of R. An iterate that lands further out would leave nothing else to see."""
_STEP_PRECISION = 1e-3
_LONGEST_STEP = 4.0
"""In units of 1/ℓ(0). At half of that, GD no longer converges on a quadratic."""
_KINDS = {1: "steepest", 0: "flat", -1: "concave"}
_POINTS = 600


class WorstCase(NamedTuple):
    """The run on the worst function for one goal, with its counterexample if it has one."""

    run: Run
    measured: float
    """The theorem's measure after the last step. It is infinite if the run overflows before."""
    bound: float
    counterexample: Counterexample | None = None
    doubt: str = ""
    """Why a failure in float64 is no counterexample."""

    @property
    @np.errstate(all="ignore")
    def ratio(self) -> float:
        """The measure over the bound, after the last step."""
        return float(np.float64(self.measured) / self.bound) if self.bound >= 0 else np.nan


@np.errstate(all="ignore")
def worst_cases(target: Target, search: Search) -> dict[str, WorstCase]:
    """Find the worst case for each goal: first the bound at T, then each claim at every step."""
    if (last := search.worst(BOUND_AT_T)) is None:
        # The bound may break before the rule goes wrong.
        earlier = search.worst("bound") if target.has_bound else None
        if earlier and (case := run_and_confirm(target, "bound", earlier)).counterexample:
            return {BOUND_AT_T: case}
        example = verify(target.theorem, search.probes[0], [], target.steps, eta=target.eta)
        why = example.trajectory.fault() or "the bound is not a number"
        raise InputError(f"no run means anything at T = {target.steps:,}. On one function, {why}")
    cases = {BOUND_AT_T: run_and_confirm(target, BOUND_AT_T, last)}
    settled = cases[BOUND_AT_T].counterexample or not (target.has_bound and target.at_every_step)
    for claim in search.claims():
        if not (claim == "bound" and settled) and (worst := search.worst(claim, last)):
            cases[claim] = run_and_confirm(target, claim, worst)
    return cases


def run_and_confirm(target: Target, goal: str, worst: WorstFunction) -> WorstCase:
    """Check every claim on a function that was found, and confirm a failure of the goal."""
    problem, claim, at_T = worst.problem, _claim_of(goal), goal == BOUND_AT_T
    run = verify(target.theorem, problem, [], target.steps, eta=target.eta)
    is_cut_short = run.trajectory.stop is Stop.INVALID_STEP
    measured = np.nan if is_cut_short else float(run.trajectory.last["measured"])
    [bound] = target.theorem.bound(problem, run.constants, np.array([float(target.steps)]))
    case = WorstCase(run, measured, float(bound))
    if claim not in run.failures or (at_T and not worst.score > 1 + MARGIN):
        return case
    steps = target.steps if at_T else first_failure(target, problem, claim)
    if steps is None:
        # Unless a side is NaN, it fails by less than the margin, or where the numbers underflow.
        if (undefined := first_failure(target, problem, claim, is_undefined)) is None:
            return case
        return case._replace(doubt=f"a side of it is not a number at step {undefined:,}")
    again = confirm(target, problem, claim, steps, last=at_T)
    if at_T and again.measured is not None:
        measured = again.measured
    return WorstCase(run, measured, case.bound, again.counterexample, again.doubt)


def _claim_of(goal: str) -> str:
    return "bound" if goal == BOUND_AT_T else goal


def case_to_show(cases: dict[str, WorstCase]) -> WorstCase:
    """Return the first case with a counterexample, or else the worst for the bound at T."""
    return next((case for case in cases.values() if case.counterexample), cases[BOUND_AT_T])


def outcome_of(cases: dict[str, WorstCase]) -> Outcome:
    """Return the verdict. Only what mpmath confirms is a violation, and nothing is proved."""
    shown = case_to_show(cases)
    unmet = judge("", shown.run.hypotheses.values(), [])
    if failure := shown.counterexample:
        return Outcome(Verdict.VIOLATED, f"{failure.claim} fails at step {failure.step}")
    if unmet.verdict is Verdict.NOT_APPLICABLE:
        return unmet
    if doubts := [f"{goal}: {case.doubt}" for goal, case in cases.items() if case.doubt]:
        return Outcome(Verdict.INCONCLUSIVE, "; ".join(doubts))
    if len(cases) == 1 and cases[BOUND_AT_T].bound == np.inf:
        return Outcome(Verdict.INCONCLUSIVE, "there is no finite bound to check")
    return Outcome(Verdict.UNBROKEN)


def least_breaking_step(
    target: Target, space: FunctionClass, claim: str, seed: int, budget: Budget
) -> float | None:
    """Find the least step size at which a claim breaks, by bisection from the theorem's.

    mpmath confirms a counterexample at the result. A search can miss one at a shorter step, so the
    true least step size may be shorter.
    """
    assert target.eta is not None
    short, long = target.eta, _LONGEST_STEP / float(space.ell(0.0))
    least: float | None = None
    hint: WorstFunction | None = None
    eta, budget = long, budget._replace(enough=1 + 100 * MARGIN)
    while long > short * (1 + _STEP_PRECISION):
        at_eta = replace(target, eta=eta)
        worst = Search(at_eta, space, seed, budget).worst(claim, hint)
        if worst and worst.score > 1 and run_and_confirm(at_eta, claim, worst).counterexample:
            least, long, hint = eta, eta, worst
        else:
            short = eta
        # Rounded, so that the steps tried are the same on every processor.
        eta = float(f"{math.sqrt(short * long):.6g}")
    return least


def record_of(
    request: Settings,
    ell: str,
    target: Target,
    space: FunctionClass,
    cases: dict[str, WorstCase],
    tried: int,
) -> Record:
    """Return the record of an attack, from its cases and the number of functions `tried`."""
    case = case_to_show(cases)
    run, failure = case.run, case.counterexample
    problem, pieces = run.problem, _pieces_table(run.problem)
    return Record.of(
        request,
        [outcome_of(cases)],
        {"pieces": pieces},
        {target.theorem.name: target.theorem.labels},
        theorem=target.theorem.name,
        steps=target.steps,
        measure=target.theorem.labels["measure"],
        measure_in_words=target.theorem.measure.words,
        worst=case.measured,
        bound=case.bound,
        ratio=case.ratio if target.has_bound else None,
        broken=failure is not None,
        counterexample=failure and failure._asdict(),
        claims=_claims(cases) if target.has_bound else {},
        function={
            "x0": problem.x0[0],
            "x_star": problem.centre[0],
            **{name: getattr(problem, name) for name in ("R", "g0", "Delta", "convex")},
            "pieces": len(pieces),
        },
        verify=run.as_json(),
        searched={
            "ell": ell,
            "exact_ell": len(space.segments) == 1,
            "convex": space.convex,
            "mu": space.mu,
            "limits": space.limits,
            "eta": target.eta,
            "functions": tried,
        },
        scope=SCOPE,
    )


@np.errstate(all="ignore")
def with_drawn_numbers(record: Record, run: Run) -> Record:
    """Return the record with the tables that its figure needs: the iterates and the curve."""
    problem, iterates = run.problem, _iterates_table(run)
    near = (iterates["x"] - problem.x0[0]).abs() <= _FARTHEST_DRAWN * problem.R
    places = np.r_[iterates["x"][near & np.isfinite(iterates["gap"])], problem.centre]
    margin = 0.12 * np.ptp(places)
    curve = curve_table(problem, places.min() - margin, places.max() + margin)
    return replace(record, tables={**record.tables, "iterates": iterates, "curve": curve})


def _claims(cases: dict[str, WorstCase]) -> dict[str, Any]:
    """Describe each claim, with the largest ratio of its sides at any step of any case."""
    checks = merge(check for case in cases.values() for check in case.run.checks.values())
    claims = {}
    for name in dict.fromkeys(map(_claim_of, cases)):
        own = [case for goal, case in cases.items() if _claim_of(goal) == name]
        failure = next((case.counterexample for case in own if case.counterexample), None)
        claims[name] = {
            "ratio": checks[name].worst_ratio if name in checks else None,
            "broken": failure is not None,
            "step": failure and failure.step,
            "doubt": next((case.doubt for case in own if case.doubt), ""),
        }
    return claims


def _pieces_table(problem: Problem) -> pd.DataFrame:
    """Tabulate a member's pieces from left to right, with f and f′ at both ends of each."""
    segments, left, right = problem.parameters
    # Seen from the right, the pieces of the left side begin where they end.
    knots = np.r_[-_reach(left, segments), -left["d"][:0:-1], right["d"], _reach(right, segments)]
    values = np.r_[np.nan, left["f"][:0:-1], right["f"], np.nan]
    slopes = np.r_[np.nan, -left["g"][:0:-1], right["g"], np.nan] + 0.0
    signs = np.r_[left["sign"][::-1], right["sign"]]
    real = np.flatnonzero(np.diff(knots) > 0)
    first = real[np.diff(signs[real], prepend=np.nan) != 0]
    last = np.r_[first[1:], real[-1] + 1]
    table = {"kind": [_KINDS[sign] for sign in signs[first]]}
    for name, column in {"x": knots + 0.0, "f": values, "gradient": slopes}.items():
        table |= {f"{name}_from": column[first], f"{name}_to": column[last]}
    return pd.DataFrame(table)


def _reach(side: Array, segments: Array) -> float:
    """Return the distance at which the domain ends on this side."""
    piece, first = side[-1], segments[0]
    if not (first["square"] and piece["sign"]):
        return math.inf
    return piece["d"] + math.pi / 2 / math.sqrt(first["ell"] * first["square"]) - piece["p"]


def _iterates_table(run: Run) -> pd.DataFrame:
    """Tabulate the iterates that the run stored, with their positions x."""
    # The compiled loop keeps no path, and one that does would take longer to compile than this.
    method = replace(run.theorem.method(run.problem, run.constants), compiles=False)
    with np.errstate(all="ignore"):
        blocks = drive(method, run.problem, run.trajectory.steps, keep_path=True)
        path = [run.problem.x0, *(block.path[1:, 0] for block in blocks if block.path is not None)]
        trace = run.trace[["t", "gap", "grad_norm", "measured", "bound"]]
    return trace.assign(x=np.concatenate(path)[trace["t"]])


def curve_table(problem: Problem, low: float, high: float) -> pd.DataFrame:
    """Tabulate f, f′, f″ and ℓ(|f′|) between two points, and on both sides of a few knots."""
    pieces, segments = _pieces_table(problem), problem.parameters[0]
    knots = pieces["x_from"][pieces["x_from"].between(low, high)].to_numpy()[:_POINTS]
    beside = 1e-9 * (high - low)
    x = np.sort(np.r_[np.linspace(low, high, _POINTS), knots - beside, knots + beside, problem.x0])
    f, g = problem.values(x[:, None]), problem.gradients(x[:, None])[:, 0]
    x, f, g = (column[np.isfinite(f + g)] for column in (x, f, g))
    segment = segments[np.searchsorted(segments["u"], np.abs(g), "right") - 1]
    steepest = (
        segment["ell"] + segment["slope"] * (np.abs(g) - segment["u"]) + segment["square"] * g * g
    )
    kinds = pieces["kind"].to_numpy()[np.searchsorted(pieces["x_from"], x, "right") - 1]
    curvature = np.select(
        [kinds == "steepest", kinds == "concave"], [steepest, -steepest], problem.mu
    )
    columns = {"x": x, "f": f, "gradient": g, "curvature": curvature, "ell": problem.ell(np.abs(g))}
    return pd.DataFrame(columns)


def worst_py(problem: Problem) -> str:
    """Return the source of worst.py, which defines a member and needs only plain Python."""
    segments, left, right = problem.parameters
    imports = "import math\nfrom collections import namedtuple\n"
    lines = [
        inspect.getsource(closed_forms).replace("import math\n", imports, 1),
        "",
        f"Segment = namedtuple('Segment', {segments.dtype.names})",
        f"Piece = namedtuple('Piece', {right.dtype.names})",
        "inf, nan = math.inf, math.nan",
    ]
    for name, table in {"SEGMENTS": segments, "LEFT": left, "RIGHT": right}.items():
        row_type = "Segment" if table is segments else "Piece"
        lines += [f"{name} = [", *(f"    {row_type}{row}," for row in table.tolist()), "]"]
    lines.append(f"x0 = {float(problem.x0[0])!r}")
    if problem.convex:
        lines.append(f"x_star = {float(problem.centre[0])!r}")
    return "\n".join([*lines, _FUNCTIONS])


_FUNCTIONS = '''

def _evaluate(x: float) -> tuple[float, float]:
    try:
        return value_and_slope(x, SEGMENTS, LEFT, RIGHT)
    except OverflowError:
        return inf, math.copysign(inf, x)


def f(x: float) -> float:
    """Return the worst function at x. Its least value is 0."""
    return _evaluate(x)[0]


def gradient(x: float) -> float:
    return _evaluate(x)[1]
'''
