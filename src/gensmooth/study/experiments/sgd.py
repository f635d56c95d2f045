"""Theorem 5.3 under heavy-tailed noise, in four parts, since no affordable run shows it all.

statement  the theorem's own T and η; the only part that can violate it
floor      the noise floor at the theorem's η
rate       the steps to reach ε with η free, outside the theorem
stress     the failure rate as η grows, outside the theorem
"""

import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gensmooth.core.records import Record
from gensmooth.core.verdicts import Outcome, expect
from gensmooth.engine.seeds import draws, heavy_tailed, seed_keys
from gensmooth.problems.catalogue import double_well, log_tail_valley
from gensmooth.study.analysis.bands import band
from gensmooth.study.analysis.sgd_rate import (
    Best,
    Runs,
    best_steps,
    bootstrap_interval,
    fitted,
    local_slopes,
)
from gensmooth.study.settings import Sgd
from gensmooth.study.shards import sgd_shards
from gensmooth.study.shards.files import Shard, join_shards
from gensmooth.theorems.li import sgd as theorem
from gensmooth.verify.checks import tallies
from gensmooth.verify.rates import Rate, complexity_table, exponent
from gensmooth.verify.statement import Statement


class Part(NamedTuple):
    findings: dict[str, Any]
    tables: dict[str, pd.DataFrame]
    outcomes: list[Outcome]


def run(settings: Sgd, *shards: Path) -> Record:
    guarantee = theorem.Guarantee(double_well(), settings.sigma, settings.delta)
    parts = [
        _statement(settings, guarantee, join_shards(shards, "statement", settings.seeds)),
        _floor(settings, guarantee, join_shards(shards, "floor", settings.floor_seeds)),
        _rate(settings, join_shards(shards, "rate", settings.rate_seeds)),
        _stress(settings, guarantee, join_shards(shards, "stress", settings.stress_seeds)),
    ]
    return Record.of(
        settings,
        [outcome for part in parts for outcome in part.outcomes],
        {name: table for part in parts for name, table in part.tables.items()},
        labels={"sgd": Statement.of(theorem).labels},
        theorem=theorem.NUMBER,
        **{key: value for part in parts for key, value in part.findings.items()},
    )


def _statement(s: Sgd, guarantee: theorem.Guarantee, shard: Shard) -> Part:
    T = guarantee.steps_promised(s.eps)
    times = np.array(sgd_shards.statement_times(T, s.max_steps))
    runs = s.seeds if times[-1] else 0
    mean_square = shard["grad_sq_sum"] / np.maximum(times, 1)[:, None]
    trial = theorem.Runs(guarantee, s.eps, shard["grad_max"][:runs], mean_square[-1, :runs])
    noise = draws(heavy_tailed, seed_keys(s.seed, "statement", range(64)), 4096)
    hypotheses = [*theorem.hypotheses(guarantee.problem), theorem.unbiased(noise)]
    outcome = trial.outcome(hypotheses, guarantee.problem.name)
    if not runs:
        outcome = expect(False, f"the theorem's T = {T:.3g} is past max_steps")
    instance: dict[str, Any] = {
        "verdict": outcome.verdict,
        "constants": vars(guarantee.constants(T)) | {"F": guarantee.F, "T": T},
        "runs": runs,
        "failures": trial.failures,
        "failure_rate_at_most": trial.failure_rate_bounds[1],
        "confidence": theorem.CONFIDENCE,
        "hypotheses": tallies(hypotheses),
        "checks": tallies(trial.checks),
    }
    worst = instance["checks"]["bound"]["worst_ratio"]
    table = pd.DataFrame({"t": times, **band(np.sqrt(mean_square))})[times > 0]
    findings = {"worst_ratio": worst, "instances": {"double_well": instance}}
    return Part(findings, {"statement": table}, [outcome])


def _floor(s: Sgd, guarantee: theorem.Guarantee, shard: Shard) -> Part:
    horizons = sgd_shards.floor_horizons(s.floor_steps)
    table = pd.DataFrame({"T": horizons, **band(shard["rms"])})
    table.insert(1, "eta", [guarantee.constants(T).eta for T in horizons])
    table["noiseless"] = sgd_shards.floor(range(1), 0, 0.0, s.delta, s.floor_steps)["rms"][:, 0]
    levels = {level: T for level, T in zip(table["median"], horizons, strict=True) if level > 0}
    return Part({"floor": {"exponent": exponent(levels)}}, {"floor": table}, [])


def _rate(s: Sgd, shard: Shard) -> Part:
    accuracies, name = s.accuracies(per_decade=10), log_tail_valley().name
    keys = s.model_dump(
        include={"rate_step_sizes", "rate_longer_steps", "rate_refinement", "max_steps"}
    )
    grid = sgd_shards.rate_grid(**keys)
    noisy = _by_step_size(grid, shard)
    best = best_steps(noisy, accuracies)
    rate, slopes = Rate(4, 0.4, {name: fitted(best)}), local_slopes(best)
    low, high = bootstrap_interval(noisy, accuracies, s.seed)

    # Without noise a longer step is always better, until one step throws x down the whole tail.
    # So the control keeps one step size.
    exact = _by_step_size(grid, sgd_shards.rate(range(1), 0, 0.0, **keys))
    control = best_steps([runs for runs in exact if runs.eta == sgd_shards.MIDDLE_STEP], accuracies)
    thrown = best_steps(exact, accuracies)

    half = len(best) // 2
    findings = rate.as_json() | {
        "interval": [low, high],
        "noiseless": fitted(control),
        "within_theorem": False,
        "sigma": s.rate_sigma,
        "grid": {"count": len(grid), "shortest": min(grid), "longest": max(grid)},
        "optima_at_edge": sum(point.at_edge for point in best),
        "local_slopes": slopes,
        "local_slope": {"min": min(slopes, default=None), "max": max(slopes, default=None)},
        "halves": [fitted(best[:half]), fitted(best[half:])],
        "noiseless_step": sgd_shards.MIDDLE_STEP,
        "noiseless_steps_at_best": max((round(point.steps) for point in thrown), default=None),
    }
    tables = {
        "complexity": complexity_table({name: {p.eps: math.ceil(p.steps) for p in best}}),
        "best_steps": _table({s.rate_sigma: best} | {0.0: thrown}),
        "noiseless": _table({0.0: control}).drop(columns="at_edge"),
    }
    outcomes = [
        *rate.outcomes,
        expect(len(best) == len(accuracies), f"{name}: no step size reaches eps_min"),
        expect(0 < high - low <= 2 * rate.tolerance, f"{name}: the rate's interval is too wide"),
        expect(not findings["optima_at_edge"], f"{name}: a best step is at the edge of the grid"),
    ]
    return Part({"rate": findings}, tables, outcomes)


def _by_step_size(grid: dict[float, list[int]], shard: Shard) -> list[Runs]:
    ends = np.cumsum([len(times) for times in grid.values()])
    norms = np.split(shard["grad_norm"], ends[:-1])
    return [Runs(eta, np.array(grid[eta]), rows) for eta, rows in zip(grid, norms, strict=True)]


def _table(by_sigma: dict[float, list[Best]]) -> pd.DataFrame:
    rows = [
        (sigma, point.eps, math.ceil(point.steps), point.eta, point.at_edge)
        for sigma, points in by_sigma.items()
        for point in points
    ]
    return pd.DataFrame(rows, columns=["sigma", "eps", "steps", "eta", "at_edge"])


def _stress(s: Sgd, guarantee: theorem.Guarantee, shard: Shard) -> Part:
    own_T, rows = guarantee.steps_promised(s.eps), []
    for k, (T, eta) in enumerate(sgd_shards.stress_steps(guarantee, s.eps, s.max_steps)):
        trial = theorem.Runs(guarantee, s.eps, shard["grad_max"][k], shard["mean_square"][k])
        rows.append(
            (own_T / T, eta, T, trial.failures / s.stress_seeds, *trial.failure_rate_bounds)
        )
    table = pd.DataFrame(rows, columns=["factor", "eta", "T", "failure_rate", "low", "high"])
    first = table["factor"][table["failure_rate"] > 0].min()
    findings = {
        "within_theorem": False,
        "first_failing_factor": first,
        "largest_safe_factor": table["factor"][table["factor"] < first].max(),
    }
    failed = expect(not math.isnan(first), "no step of the stress test makes a run fail")
    return Part({"stress": findings}, {"stress": table}, [failed])
