"""The gains of one method over another, from the shards. A *race* compares them on one problem."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gensmooth.core.records import Record
from gensmooth.core.verdicts import expect
from gensmooth.study.experiments import CONTESTS
from gensmooth.study.experiments.adaptivity import AdaptivitySettings
from gensmooth.study.shards import join_shards, read_json_shards
from gensmooth.verify.rates import slope
from gensmooth.verify.tuning import TRIALS

FEWEST_VARIABLES = 3
"""In the problems that `factors` ranges over. With fewer, tuning can hit the solution by luck."""
FACTORS = {
    "tuning": ("theory/gd", ["tuned/gd"]),
    "following_ell": ("theory/gd", ["theory/tyurin"]),
    "tuning_over_following": ("theory/tyurin", ["tuned/gd"]),
    "adaptive_step": ("tuned/gd", ["tuned/normalised", "tuned/clipped"]),
    "momentum": ("tuned/gd", ["tuned/nag", "tuned/heavy_ball"]),
    "adam": ("tuned/gd", ["tuned/adam"]),
    "lbfgs": ("tuned/gd", ["baselines/lbfgs"]),
}
"""Each is the median calls of one method over the least median of some others."""
_RUNS = [
    "instance", "convex", "rho", "at_zero", "method", "role", "eta", "second", "eps", "outcome",
    "calls", "at_edge", "same_as", "start", "gradient_calls", "function_calls", "thrown",
]  # fmt: skip


def run(settings: AdaptivitySettings, *shards: Path) -> Record:
    """Tabulate the races, and check that the gain of Tyurin's step size stays under L/ℓ(0)."""
    gains, noisy, controls = (
        pd.DataFrame(join_shards(shards, part)) for part in ("gain", "noisy", "controls")
    )
    races = read_json_shards(shards, "race")
    runs = pd.DataFrame([row for race in races for row in race["runs"]], columns=_RUNS)
    instances = {race["name"]: race["summary"] for race in races}
    gains["factor"] = gains["gd"] / gains["tyurin"]
    tail = runs.query("instance == 'log_tail_valley' and start == 0")
    by_eps = _gain_by_eps(tail)
    # Tyurin's step is at most 1/ℓ(0), against GD's 1/L, whatever ε is.
    limit = tail.query("role == 'theory' and method == 'gd'").eval("1 / (eta * at_zero)").max()
    tyurin = by_eps["factor"][by_eps["method"] == "tyurin"]
    growth = {
        method: {"exponent": slope(-np.log(rows["eps"]), np.log(rows["factor"])), **_ends(rows)}
        for method, rows in by_eps.groupby("method", sort=False)
    }
    ends = noisy.groupby(["instance", "method"], sort=False).tail(1).set_index("method")
    ours: dict[str, Any] = {name: instances[name] for name in CONTESTS if name in instances}
    factors = _factors(ours)
    larger = [name for name, summary in ours.items() if summary["variables"] >= FEWEST_VARIABLES]
    return Record.of(
        settings,
        [
            *(expect(not race["reason"], f"{race['name']}: {race['reason']}") for race in races),
            expect(gains["hypotheses_hold"].all(), "a problem of the sweeps breaks its ℓ"),
            expect(gains["factor"].notna().all(), "a run of the sweeps outlasts max_steps"),
            expect(
                len(tyurin) > 1 and all(tyurin <= limit) and all(gains["factor"] <= gains["limit"]),
                "the gain of Tyurin's step is not seen to stay under L/ℓ(0)",
            ),
        ],
        {"runs": runs, "gain_by_eps": by_eps, "gains": gains, "noisy": noisy, "controls": controls},
        within_theorem=False,
        trials_per_method=TRIALS,
        controls={
            name: {
                "fewest": rows["calls"].min(),
                "most": rows["calls"].max(skipna=False),
                "draws": len(rows),
                "first_step": rows["first_step"].max(),
            }
            for name, rows in controls.groupby("control", sort=False)
        },
        instances=dict.fromkeys(CONTESTS) | instances,
        not_compared={race["name"]: race["reason"] for race in races if race["reason"]},
        factors=factors.loc[larger].agg(["min", "max"]).to_dict(),
        factors_by_instance=dict.fromkeys(CONTESTS) | factors.to_dict("index"),
        factors_at_constant_ell=_at_constant_ell(controls),
        gain_by_eps=dict.fromkeys(["tyurin", *runs["method"]]) | growth,
        gain_limit=limit,
        gain={
            sweep: _ends(rows) | {"last_limit": rows["limit"].iloc[-1]}
            for sweep, rows in gains.groupby("sweep")
        },
        noisy={
            name: rows.drop(columns=["instance", "calls"]).to_dict("index")
            for name, rows in ends.groupby("instance", sort=False)
        },
    )


def _ends(rows: pd.DataFrame) -> dict[str, float]:
    """Return the first and the last factor of a sweep."""
    return {"first": rows["factor"].iloc[0], "last": rows["factor"].iloc[-1]}


def _factors(summaries: Mapping[str, dict[str, Any]]) -> pd.DataFrame:
    """Return each of `FACTORS` as a column, with a row for each problem."""

    def calls(summary: dict[str, Any], path: str) -> float:
        group, method = path.split("/")
        return summary[group].get(method, {}).get("calls") or np.nan

    rows = [
        {
            name: calls(summary, slow) / np.fmin.reduce([calls(summary, path) for path in fast])
            for name, (slow, fast) in FACTORS.items()
        }
        for summary in summaries.values()
    ]
    return pd.DataFrame(rows, list(summaries), list(FACTORS), dtype=float)


def _at_constant_ell(controls: pd.DataFrame) -> dict[str, float]:
    """Return each method's gain over tuned GD on the quadratic ladder, whose ℓ is constant."""
    calls = controls.groupby("control")["calls"].median()
    return {
        method: calls["quadratic_gd"] / calls[f"quadratic_{method}"]
        for method in ("nag", "normalised", "adam")
    }


def _gain_by_eps(runs: pd.DataFrame) -> pd.DataFrame:
    """Return the calls of GD at the theorem's step size over each other method's fewest, by ε."""
    arrived = runs[runs["outcome"] == "arrives"]
    baseline = (arrived["role"] == "theory") & (arrived["method"] == "gd")
    fewest = (
        arrived[~baseline].groupby(["method", "eps"], sort=False, as_index=False)["calls"].min()
    )
    fewest["factor"] = (
        fewest["eps"].map(arrived[baseline].set_index("eps")["calls"]) / fewest["calls"]
    )
    return fewest.dropna().sort_values(["method", "eps"], ascending=[True, False])
