"""The runs behind the `adaptivity` experiment, one job for each problem."""

import math
from dataclasses import replace

import numpy as np

from gensmooth.core.arrays import Array
from gensmooth.core.problem import Problem
from gensmooth.engine.seeds import checkpoints, log_spaced, over_seeds, seed_keys
from gensmooth.methods.gd import gd, tyurin
from gensmooth.problems import catalogue
from gensmooth.problems.catalogue import wall_and_tail
from gensmooth.study.analysis.bands import band
from gensmooth.study.analysis.races import THEOREMS, race_shard
from gensmooth.study.contest_names import CONTESTS
from gensmooth.study.contests import contest, hard_step
from gensmooth.study.shards.files import columns
from gensmooth.theorems.li import nonconvex_gd
from gensmooth.verify.attempts import Goal
from gensmooth.verify.comparison import Comparison, Guaranteed, guaranteed
from gensmooth.verify.statement import Statement
from gensmooth.verify.trajectory import Trajectory
from gensmooth.verify.tuning import Best, Grid, Setting, contained, method_at, tune
from gensmooth.verify.variants import random_rotation, random_start, rotated

NONCONVEX_GD = Statement.of(nonconvex_gd)
NOISY = ["sgd", "clipped", "heavy_ball", "adam"]
TUNING_SEEDS = 32
DRAWS = 5
# The gain is measured against ε on this problem, at quarter decades above its own accuracy.
COARSER_LEVELS = {"log_tail_valley": 6}
RHOS = [0, 0.25, 0.5, 0.75, 1, 1.25, 1.5]


def race(
    index: range, seed: int, starts: int, max_steps: int, trial_steps: int
) -> dict[str, Array]:
    name = CONTESTS[index[0]]
    problem, eps, cost = found = contest(name)
    levels = [eps * 10 ** (k / 4) for k in range(COARSER_LEVELS.get(name, 0), -1, -1)]
    goal = Goal(found.accuracy, levels, max(1, max_steps // cost))
    methods = guaranteed(THEOREMS, problem, goal)
    if name == "hard":
        methods = {"gd": Guaranteed("GD", [], lambda _: gd(hard_step()))} | methods
    # A solver's last digits vary between machines, and some methods would amplify them.
    x_star = None if problem.x_star is None else problem.x_star.round(8)
    problem = replace(problem, f_star=round(problem.f_star, 11), x_star=x_star)
    budget = max(1, trial_steps // cost)
    return race_shard(name, Comparison(problem, goal, methods, budget, starts, seed))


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
            name: Trajectory(problem, "grad_norm", [eps], max_steps).finish(method)
            for name, method in {"gd": gd(c.eta), "tyurin": tyurin()}.items()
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
def controls(_: range, seed: int, trial_steps: int) -> dict[str, Array]:
    """Methods tuned from one start, with and without a feature that may explain their counts.

    The ladders start with equal coordinates and lie along the axes, which suits Adam. The wall of
    `log_tail_valley` gives the heavy ball a first step that throws it down the tail. The quadratic
    ladder has a constant ℓ, so what a method gains there is no gain from ℓ-smoothness.
    """
    ladder, valley = contest("cubic_ladder"), contest("log_tail_valley")
    past_the_wall, quadratic = replace(valley.problem, x0=np.ones(2)), catalogue.quadratic_ladder()
    rng, size = np.random.default_rng(seed), len(ladder.problem.x0)
    starts = [random_start(ladder.problem, rng) for _ in range(DRAWS)]
    axes = [random_rotation(size, rng) for _ in range(DRAWS)]
    variants = [
        ("adam_as_given", "adam", ladder, [ladder.problem]),
        ("adam_random_starts", "adam", ladder, starts),
        ("adam_rotated", "adam", ladder, [rotated(ladder.problem, Q) for Q in axes]),
        ("heavy_ball_as_given", "heavy_ball", valley, [valley.problem]),
        ("heavy_ball_past_the_wall", "heavy_ball", valley, [past_the_wall]),
        ("quadratic_gd", "gd", ladder, [quadratic]),
        ("quadratic_nag", "nag", ladder, [quadratic]),
        ("quadratic_normalised", "normalised", ladder, [quadratic]),
        ("quadratic_adam", "adam", ladder, [rotated(quadratic, Q) for Q in axes]),
    ]
    rows = []
    for control, method, found, problems in variants:
        for problem in problems:
            tuned = tune(method, [problem], Goal(found.accuracy, [found.eps], trial_steps))
            # Adam's first step has the same length in every coordinate.
            direction = {"adam": math.sqrt(size), "normalised": 1.0}.get(method) or problem.g0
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

    bests: dict[str, Best] = {}
    for method in NOISY:

        def late_norms(settings: list[Setting], method: str = method) -> list[float]:
            runs = (norms(method, setting, "tuning", TUNING_SEEDS) for setting in settings)
            return [float(np.median(run[-4:])) for run in runs]

        limits = contained(method, {other: found.setting for other, found in bests.items()})
        bests[method] = Grid.of(method, problem).search(late_norms, also=limits)
        best = bests[method].setting
        same = limits.get(best, method)
        run = norms(same, bests[same].setting, "fresh", seeds)
        head = {
            "instance": problem.name,
            "method": method,
            **best._asdict(),
            "at_edge": bests[same].at_edge,
            "same_as": limits.get(best, ""),
        }
        for t, row in zip(times, run, strict=True):
            rows.append(head | {"calls": t, **band(row), "diverged": np.isinf(row).sum()})
    return columns(rows)
