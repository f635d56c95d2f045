"""The runs behind the `adaptivity` experiment, one job for each problem."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import scipy

from gensmooth.core.arrays import Array
from gensmooth.core.progress import Progress
from gensmooth.methods.noise import seed_keys
from gensmooth.methods.seeds import checkpoints, log_spaced, over_seeds
from gensmooth.problems import catalogue
from gensmooth.problems.problem import Problem
from gensmooth.problems.walls import wall_and_tail
from gensmooth.study.analysis.bands import band
from gensmooth.study.contest_names import CONTESTS
from gensmooth.study.contests import Contest, contest, hard_step
from gensmooth.study.shards.files import columns
from gensmooth.theorems.li import convex_gd, nag, nonconvex_gd
from gensmooth.verify.statement import Statement
from gensmooth.verify.trajectory import Trajectory
from gensmooth.verify.tuning import Grid, Setting, contained, fate, method_at, tune

CONVEX_GD = Statement.of(convex_gd)
NAG = Statement.of(nag)
NONCONVEX_GD = Statement.of(nonconvex_gd)
# Each comes after the methods that it contains.
TUNED = ["gd", "nag", "normalised", "clipped", "heavy_ball", "adam"]
NOISY = ["sgd", "clipped", "heavy_ball", "adam"]
TUNING_SEEDS = 32
DRAWS = 5
# The gain is measured against ε on this problem, at quarter decades above its own accuracy.
COARSER_LEVELS = {"log_tail_valley": 6}
RHOS = [0, 0.25, 0.5, 0.75, 1, 1.25, 1.5]


@np.errstate(all="ignore")
def race(index: range, max_steps: int, trial_steps: int) -> dict[str, Array]:
    """One row for each run and accuracy. `role` is "theory", "trial" or "best"."""
    name = CONTESTS[index[0]]
    problem, eps, cost = found = contest(name)
    coarser_levels = COARSER_LEVELS.get(name, 0)
    accuracies = [eps * 10 ** (k / 4) for k in range(coarser_levels, -1, -1)]
    rows: list[dict[str, Any]] = []

    def record(
        method: str,
        role: str,
        setting: Setting,
        run: Trajectory,
        edge: bool = False,
        same_as: str = "",
    ) -> None:
        for level in accuracies:
            outcome = "arrives" if level in run.hits else fate(run)
            rows.append(
                {
                    "instance": name,
                    "convex": problem.convex,
                    "rho": float(problem.ell.rho),
                    "at_zero": problem.ell(0.0),
                    "method": method,
                    "role": role,
                }
                | setting._asdict()
                | {
                    "eps": level,
                    "outcome": outcome,
                    "calls": run.hits.get(level, run.steps),
                    "at_edge": edge,
                    "same_as": same_as,
                }
            )

    for method, eta in _steps_from_theory(found).items():
        run = Trajectory(problem, found.accuracy, accuracies, max(1, max_steps // cost))
        record(method, "theory", Setting(eta), run.finish(method_at(method, Setting(eta))))
    progress = Progress(f"adaptivity on {name}")
    bests: dict[str, Setting] = {}
    at_edge: dict[str, bool] = {}
    for method in TUNED:
        progress.update(f"tuning {method}")
        limits, budget = contained(method, bests), max(1, trial_steps // cost)
        tuned = tune(method, problem, found.accuracy, accuracies, budget, also=limits)
        bests[method] = tuned.best
        at_edge[method] = at_edge[limits[tuned.best]] if tuned.best in limits else tuned.at_edge
        for setting, run in tuned.trials.items():
            best = setting == tuned.best
            role = "best" if best else "trial"
            record(method, role, setting, run, best and at_edge[method], limits.get(setting, ""))
    return columns(rows)


def _steps_from_theory(found: Contest) -> dict[str, float]:
    problem = found.problem
    if problem.name == "hard":
        return {"gd": hard_step(), "tyurin": 0.0}
    steps = {"gd": (CONVEX_GD if problem.convex else NONCONVEX_GD).constants(problem).eta}
    if problem.convex and problem.ell.sub_quadratic:
        steps["nag"] = NAG.constants(problem).eta
    return steps | {"tyurin": 0.0}


def gain(_: range, max_steps: int) -> dict[str, Array]:
    """GD at the step of Theorem 5.2 against Tyurin's: two steps that both come from ℓ alone."""
    tail = catalogue.log_tail()
    sweeps = [
        *(("start", x0, replace(tail, x0=np.array([-x0])), 0.1) for x0 in np.arange(1.0, 9)),
        *(("rho", rho, wall_and_tail(rho, slope=30), 0.3) for rho in RHOS),
    ]
    rows = []
    for sweep, value, problem, eps in sweeps:
        c = NONCONVEX_GD.constants(problem)
        runs = {
            method: Trajectory(problem, "grad_norm", [eps], max_steps).finish(
                method_at(method, Setting(c.eta))
            )
            for method in ("gd", "tyurin")
        }
        calls = {method: run.hits.get(eps, math.nan) for method, run in runs.items()}
        met = not any(check.failures for check in NONCONVEX_GD.hypotheses(problem))
        row = {
            "sweep": sweep,
            "value": float(value),
            "Delta": problem.Delta,
            "hypotheses_hold": met,
        }
        rows.append(row | calls | {"limit": c.L / problem.ell(0.0)})
    return columns(rows)


@np.errstate(all="ignore")
def controls(_: range, trial_steps: int) -> dict[str, Array]:
    """Two suspiciously low counts, tuned again without the feature that may explain each.

    The ladders start with equal coordinates and lie along the axes, which suits Adam. The wall of
    `log_tail_valley` gives the heavy ball a first step that throws it down the tail.
    """
    ladder, valley = contest("cubic_ladder"), contest("log_tail_valley")
    past_the_wall = replace(valley.problem, x0=np.ones(2))
    rng, size = np.random.default_rng(0), len(ladder.problem.x0)
    starts = [replace(ladder.problem, x0=rng.uniform(2, 4, size)) for _ in range(DRAWS)]
    rotated = [
        catalogue.rotated_cubic_ladder(scipy.stats.ortho_group.rvs(size, random_state=rng))
        for _ in range(DRAWS)
    ]
    variants = [
        ("adam_as_given", "adam", ladder, [ladder.problem]),
        ("adam_random_starts", "adam", ladder, starts),
        ("adam_rotated", "adam", ladder, rotated),
        ("heavy_ball_as_given", "heavy_ball", valley, [valley.problem]),
        ("heavy_ball_past_the_wall", "heavy_ball", valley, [past_the_wall]),
    ]
    rows = []
    for control, method, found, problems in variants:
        for problem in problems:
            tuned = tune(method, problem, found.accuracy, [found.eps], trial_steps)
            # Adam's first step has the same length in every coordinate.
            direction = math.sqrt(size) if method == "adam" else problem.g0
            rows.append(
                {"control": control, "calls": tuned.steps, "first_step": tuned.best.eta * direction}
            )
    return columns(rows)


@np.errstate(all="ignore")
def noisy(index: range, seed: int, seeds: int, sigma: float, noisy_steps: int) -> dict[str, Array]:
    """Tuned on some seeds for the lowest late gradient norm, and then run on fresh ones."""
    problem: Problem = (catalogue.log_tail_valley, catalogue.double_well)[index[0]]()
    times, rows = log_spaced(noisy_steps, 80), []

    def norms(method: str, setting: Setting, stream: str, count: int) -> Array:
        keys = seed_keys(seed, f"{stream} {problem.name}", range(count))
        runs = method_at(method, setting), problem, sigma, keys, times
        if method == "sgd":
            found = over_seeds(*runs).grad_norm
        else:
            # This norm differs from that of `over_seeds` in the last digit, which results keep.
            found = np.array(
                [np.hypot.reduce(at.gradient, initial=0.0) for at in checkpoints(*runs)]
            )
        return np.where(np.isnan(found), np.inf, found)

    bests: dict[str, Setting] = {}
    for method in NOISY:

        def late_norms(settings: list[Setting], method: str = method) -> list[float]:
            runs = (norms(method, setting, "tuning", TUNING_SEEDS) for setting in settings)
            return [float(np.median(run[-4:])) for run in runs]

        grid, limits = Grid.of(method, problem), contained(method, bests)
        best = bests[method] = grid.search(late_norms, also=limits)
        same = limits.get(best, method)
        run = norms(same, bests[same], "fresh", seeds)
        head = {
            "instance": problem.name,
            "method": method,
            **best._asdict(),
            "at_edge": Grid.of(same, problem).at_edge(bests[same]),
            "same_as": limits.get(best, ""),
        }
        for t, row in zip(times, run, strict=True):
            rows.append(head | {"calls": t, **band(row), "diverged": np.isinf(row).sum()})
    return columns(rows)
