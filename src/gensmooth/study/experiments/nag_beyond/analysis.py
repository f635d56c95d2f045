"""The search for the least step size at which NAG breaks its bound, from each distance R."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gensmooth.attacking.confirmation import confirm, first_failure
from gensmooth.attacking.families import slope_and_wall
from gensmooth.attacking.function_class import FunctionClass
from gensmooth.attacking.scoring import Scorer, Target
from gensmooth.core.problem import Problem
from gensmooth.core.progress import Progress
from gensmooth.core.records import Record
from gensmooth.core.smoothness import Ell
from gensmooth.core.verdicts import expect
from gensmooth.engine.driver import Stop, drive
from gensmooth.study.experiments.nag_beyond import NagBeyondSettings
from gensmooth.theorems.li import convex_gd, nag
from gensmooth.verify.checks import judge, require
from gensmooth.verify.runs import Trajectory, ending, verify
from gensmooth.verify.statement import Statement

CONVEX_GD, NAG = Statement.of(convex_gd), Statement.of(nag)
# No G is claimed at other steps, so its check is not read.
AT_ANY_STEP = NAG.but(constants=lambda problem: {"G": 0.0, "L": 0.0})
DISTANCES = {0.0: (100, 6400), 0.5: (100, 6400), 1.0: (100, 6400), 1.5: (50, 800), 2.0: (20, 50)}
"""By ρ, the nearest and the farthest start. A constant ℓ is the baseline."""
PHASES = 32
"""Starts within one step's length, since it matters where on the wall an iterate lands."""
SAFE_IN_A_ROW = 2
"""The step is divided by √2 until so many in a row keep the bound."""
SWINGS = 6
"""A run lasts this many times √(R/η). It meets the wall after √8 of those."""
BREAKS = ["leaves the domain", "diverges", "bound breaks"]
LONGEST_CONFIRMED = 2000
GD_ACCURACY = 1e-9
COLUMNS = ["instance", "rho", "R", "step", "eta", "outcome", "x0"]


def run(settings: NagBeyondSettings) -> Record:
    """Find the failing step sizes for each ρ, fit their law, and confirm one failure in mpmath."""
    rows, outcomes, instances, progress = [], [], {}, Progress("nag_beyond")
    for rho, ends in DISTANCES.items():
        name, space = f"wall_rho={rho:g}", FunctionClass(Ell(1, 1, rho), convex=True)
        spaced = np.linspace if rho == 2 else np.geomspace
        own: list[tuple[Any, ...]] = []
        for R in np.unique(np.round(spaced(*ends, settings.starts))):
            progress.update(f"{name}, from distance %.3g", R)
            # What failed from a nearer start shows where to begin.
            failed = min((eta for *_, eta, outcome, _x0 in own if outcome in BREAKS), default=2.0)
            own += [
                (name, rho, R, *row) for row in runs_from(space, R, 2 * failed, settings.max_steps)
            ]
        rows += own
        runs = _with_failures(own)
        instances[name] = entry = _summary(runs) | _law(space, runs)
        entry["counterexample"] = example = counterexample(space, runs)
        # The control: from the farthest start, GD at its own step has no trouble with the wall.
        gd = verify(CONVEX_GD, wall(space, ends[1]), [GD_ACCURACY], settings.max_steps).judged(name)
        entry["gd_itself"] = gd.verdict
        at_its_step = require("the theorem at its own step", not entry["theorem"]["failures"])
        outcomes += [gd, judge(name, [], [at_its_step])]
        outcomes.append(expect(example is not None, f"{name}: mpmath confirms no failure"))
    table = _with_failures(rows)
    return Record.of(
        settings,
        outcomes,
        {"runs": table},
        within_theorem=False,
        runs=len(table),
        steps=_counts(table),
        instances=instances,
    )


def runs_from(
    space: FunctionClass, R: float, longest: float, budget: int
) -> Iterator[tuple[str, float, str, float]]:
    """Run NAG from the distance R at the theorems' step sizes, and at ever smaller ones.

    Yield each step size's label and value, its outcome, and the start that gave it.
    """
    problem = wall(space, R)
    named = {"gd": CONVEX_GD.constants(problem).eta}
    if space.ell.sub_quadratic:
        c = NAG.constants(problem)
        named |= {"relaxed": nag.relaxed_step(c.L), "theorem": c.eta}
    for label, eta in named.items():
        yield label, eta, follow(problem, eta, budget), R
    halvings, safe = round(-2 * math.log2(longest)), 0
    while safe < SAFE_IN_A_ROW:
        eta = 2 ** (-halvings / 2)
        x0 = failing_start(space, R, eta, budget)
        outcome = follow(wall(space, x0 or R), eta, budget)
        yield f"2^({-halvings}/2)", eta, outcome, x0 or R
        halvings, safe = halvings + 1, 0 if outcome in BREAKS else safe + 1


def wall(space: FunctionClass, x0: float) -> Problem:
    """Return the function with the slope 1 and the steepest wall of its class, started at x₀."""
    return slope_and_wall(space, np.array([x0], float)).problem(0)


def horizon(R: float, eta: float) -> int:
    """Return the number of steps in which a run from R meets the wall and swings back."""
    return math.ceil(SWINGS * math.sqrt(R / eta))


def failing_start(space: FunctionClass, R: float, eta: float, budget: int) -> float | None:
    """Return a start near R from which the bound breaks, or None.

    The starts are a power of 2 apart, so that each can be written out.
    """
    length_of_a_step = 2.0 ** math.ceil(math.log2(eta * R / 2) / 2 - 1e-9)
    target = Target(AT_ANY_STEP.but(claims=None), min(horizon(R, eta), budget), eta)
    trials = Scorer(target, [wall(space, R)])
    for starts in np.split(R - length_of_a_step * np.arange(PHASES) / PHASES, 8):
        if len(failing := starts[trials.scores(slope_and_wall(space, starts), "bound") > 1]):
            return float(failing[0])
    return None


@np.errstate(all="ignore")
def follow(problem: Problem, eta: float, budget: int) -> str:
    """Run NAG at one step size, and return its outcome as the table words it."""
    c, steps = AT_ANY_STEP.constants(problem).but(eta=eta), horizon(problem.R, eta)
    run, broken = Trajectory(problem, "gap", [], min(steps, budget)), set()
    for block in run.follow(drive(NAG.method(problem, c), problem, run.max_steps)):
        broken |= {claim.name for claim in NAG.claims(problem, c, block) if claim.failures}
    if run.stop is Stop.NOT_FINITE:
        return ending(run.stop, run.problem)
    otherwise = "passes" if steps <= budget else "unfinished"
    return next((f"{name} breaks" for name in ("bound", "potential") if name in broken), otherwise)


def counterexample(space: FunctionClass, runs: pd.DataFrame) -> dict[str, Any] | None:
    """Confirm a failure at the least failing step size, from as far as mpmath can afford."""
    for row in least_failing(runs[runs["step"].str.startswith("2^")])[::-1].itertuples():
        problem = wall(space, row.x0)
        target = Target(AT_ANY_STEP, LONGEST_CONFIRMED, row.eta)
        if (t := first_failure(target, problem, "bound")) is None:
            continue
        if confirmed := confirm(
            replace(target, steps=t), problem, "bound", t, last=True
        ).counterexample:
            how = "bound breaks" if math.isfinite(confirmed.lhs) else row.outcome
            log2_eta = round(2 * math.log2(row.eta)) / 2
            start = {"R": row.R, "x0": row.x0, "eta": row.eta, "log2_eta": log2_eta}
            return start | {"step": t, "gap": confirmed.lhs, "bound": confirmed.rhs, "outcome": how}
    return None


def least_failing(runs: pd.DataFrame) -> pd.DataFrame:
    """Return the run with the least step size that breaks the bound, for each distance."""
    broken = runs[runs["outcome"].isin(BREAKS)]
    return broken.loc[broken.groupby("R")["eta"].idxmin()]


def _law(space: FunctionClass, runs: pd.DataFrame) -> dict[str, Any]:
    """Fit the least failing step size as R^(−rate), or for ρ = 2 as exp(−rate·R)."""
    least, rho = least_failing(runs), space.ell.rho
    R, eta = least["R"].to_numpy(), least["eta"].to_numpy()
    if len(R) < 2:
        return dict.fromkeys(["least_failing_step", "rate", "times_curvature"])
    curvature = space.ell(np.array([space.steepest(space.level_at_height(r / 4))[1] for r in R]))
    slope = np.polyfit(R if rho == 2 else np.log(R), np.log(eta), 1)[0]
    return {
        "least_failing_step": {
            "nearest": eta[0],
            "farthest": eta[-1],
            "times_R": np.median(eta * R),
        },
        "rate": {
            "measured": round(-slope, 9) + 0.0,
            "predicted": 0.5 if rho == 2 else rho / (2 - rho),
        },
        "times_curvature": {"least": (eta * curvature).min(), "most": (eta * curvature).max()},
    }


def _with_failures(rows: list[tuple[Any, ...]]) -> pd.DataFrame:
    """Return the runs as a table, with a column that says whether each fails."""
    table = pd.DataFrame(rows, columns=COLUMNS)
    table.insert(COLUMNS.index("x0"), "fails", ~table["outcome"].isin(["passes", "unfinished"]))
    return table


def _count(runs: pd.DataFrame) -> dict[str, int]:
    unfinished = int((runs["outcome"] == "unfinished").sum())
    return {"runs": len(runs), "failures": int(runs["fails"].sum()), "unfinished": unfinished}


def _counts(runs: pd.DataFrame) -> dict[str, dict[str, int]]:
    return {label: _count(runs[runs["step"] == label]) for label in ("gd", "relaxed", "theorem")}


def _summary(runs: pd.DataFrame) -> dict[str, Any]:
    failed = runs[runs["fails"]]
    return {
        "rho": runs["rho"].iloc[0],
        "nearest": runs["R"].min(),
        "farthest": runs["R"].max(),
        "all": _count(runs),
        **_counts(runs),
        "nearest_failure": failed["R"].min(),
        "shortest_failing_step": failed["eta"].min(),
    }
