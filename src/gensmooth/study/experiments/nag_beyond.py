"""Algorithm 1 outside Theorem 4.4: at steps up to GD's, and with ρ = 2. A search for failures.

A run fails if it overflows or leaves the domain, or if the theorem's bound or potential breaks at
the step used. That is no counterexample, except at the theorem's own step.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from gensmooth.core.checks import judge, require
from gensmooth.core.progress import Progress
from gensmooth.core.records import Record
from gensmooth.methods.driver import Stop, drive
from gensmooth.problems import catalogue
from gensmooth.problems.problem import Problem
from gensmooth.study.settings import NagBeyond
from gensmooth.theorems.li import convex_gd, nag
from gensmooth.verify.statement import Constants, Statement
from gensmooth.verify.trajectory import Trajectory
from gensmooth.verify.tuning import fate

CONVEX_GD = Statement.of(convex_gd)
NAG = Statement.of(nag)
# Each with the farthest start. The one-sided ones are flat on one side and a wall on the other.
FAMILIES = {
    "cubic_ladder": 30.0, "cosh_ladder": 10.0, "one_sided_exp": 300.0,
    "rational": 300.0, "log_barrier": 300.0, "ball_barrier": 0.999,
}  # fmt: skip
SHORTER_STEPS = 8
"""GD's step is divided by 4 this many times."""
SWINGS = 20
"""A run lasts this many times √(R²/(Δη)), which is about three swings through x*."""


def run(settings: NagBeyond) -> Record:
    rows, progress = [], Progress("nag_beyond")
    for name, farthest in FAMILIES.items():
        base: Problem = getattr(catalogue, name)()
        for problem in starts(base, farthest, settings.starts):
            progress.update(f"{name}, from distance %.3g", problem.R)
            for label, eta in steps(problem).items():
                horizon = math.ceil(SWINGS * problem.R / math.sqrt(problem.Delta * eta))
                outcome = follow(problem, eta, min(horizon, settings.max_steps))
                if outcome == "passes" and horizon > settings.max_steps:
                    outcome = "unfinished"
                rows.append((name, base.ell.rho, problem.R, label, eta, outcome))
    table = pd.DataFrame(rows, columns=["instance", "rho", "R", "step", "eta", "outcome"])
    table["fails"] = ~table["outcome"].isin(["passes", "unfinished"])
    broken = set(table["instance"][table["fails"] & (table["step"] == "theorem")])
    outcomes = [
        judge(
            name,
            CONVEX_GD.hypotheses(getattr(catalogue, name)()),
            [require("the theorem at its own step", name not in broken)],
        )
        for name in FAMILIES
    ]
    return Record.of(
        settings,
        outcomes,
        {"runs": table},
        within_theorem=False,
        runs=len(table),
        steps={
            label: _count(table[table["step"] == label]) for label in ("gd", "relaxed", "theorem")
        },
        instances={name: _summary(runs) for name, runs in table.groupby("instance", sort=False)},
    )


def starts(base: Problem, farthest: float, count: int) -> Iterator[Problem]:
    """In one variable, on the flat side, where the gradient is small and so GD's step is long."""
    rng = np.random.default_rng(0)
    for distance in np.geomspace(farthest / 300, farthest, count):
        direction = np.abs(rng.standard_normal(len(base.x0)))
        yield replace(base, x0=base.centre + distance * direction / np.linalg.norm(direction))


def steps(problem: Problem) -> dict[str, float]:
    longest = CONVEX_GD.constants(problem).eta
    found = {"gd": longest} | {f"gd/4^{k}": longest / 4**k for k in range(1, SHORTER_STEPS + 1)}
    if problem.ell.sub_quadratic:
        c = NAG.constants(problem)
        found |= {"relaxed": nag.relaxed_step(c.L), "theorem": c.eta}
    return found


@np.errstate(all="ignore")
def follow(problem: Problem, eta: float, horizon: int) -> str:
    run, broken = Trajectory(problem, "gap", [], horizon), set()
    # No G is claimed at these steps, so its check is left out.
    c = Constants(G=0, L=0, eta=eta)
    for block in run.follow(drive(NAG.method(problem, c), problem, horizon)):
        broken |= {claim.name for claim in NAG.claims(problem, c, block) if claim.failures}
    if run.stop is Stop.NOT_FINITE:
        return fate(run)
    return next((f"{name} breaks" for name in ("bound", "potential") if name in broken), "passes")


def _count(runs: pd.DataFrame) -> dict[str, int]:
    unfinished = int((runs["outcome"] == "unfinished").sum())
    return {"runs": len(runs), "failures": int(runs["fails"].sum()), "unfinished": unfinished}


def _summary(runs: pd.DataFrame) -> dict[str, object]:
    failed = runs[runs["fails"]]
    return {
        "rho": runs["rho"].iloc[0],
        "farthest": runs["R"].max(),
        "all": _count(runs),
        **{label: _count(runs[runs["step"] == label]) for label in ("gd", "relaxed", "theorem")},
        "nearest_failure": failed["R"].min(),
        "shortest_failing_step": failed["eta"].min(),
    }
