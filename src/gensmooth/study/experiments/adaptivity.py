"""What adaptive steps and momentum gain over a constant step, counted in gradient calls.

The original (Section 5.3) says that for non-convex f and a sub-quadratic ℓ the gain is at most a
factor that does not depend on ε. That is about the worst case, so no single problem can violate
it. Convex problems and ρ ≥ 2 are outside the claim. Every tuned run is outside the theorems.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gensmooth.core.records import Record
from gensmooth.core.verdicts import expect
from gensmooth.study.contest_names import CONTESTS
from gensmooth.study.settings import Adaptivity
from gensmooth.study.shards.files import join_shards
from gensmooth.verify.rates import slope
from gensmooth.verify.tuning import COARSE, FINE


def run(settings: Adaptivity, *shards: Path) -> Record:
    runs, gains, noisy, controls = (
        pd.DataFrame(join_shards(shards, part)) for part in ("race", "gain", "noisy", "controls")
    )
    final = runs[runs["eps"] == runs.groupby("instance")["eps"].transform("min")]
    instances = {name: _summary(rows) for name, rows in final.groupby("instance", sort=False)}
    gains["factor"] = gains["gd"] / gains["tyurin"]
    tail = runs[runs["instance"] == "log_tail_valley"]
    by_eps = _gain_by_eps(tail)
    # Tyurin's step is at most 1/ℓ(0), against GD's 1/L, whatever ε is.
    limit = tail.query("role == 'theory' and method == 'gd'").eval("1 / (eta * at_zero)").max()
    tyurin = by_eps["factor"][by_eps["method"] == "tyurin"]
    growth = {
        method: {"exponent": slope(-np.log(rows["eps"]), np.log(rows["factor"])), **_ends(rows)}
        for method, rows in by_eps.groupby("method", sort=False)
    }
    ends = noisy.groupby(["instance", "method"], sort=False).tail(1).set_index("method")
    return Record.of(
        settings,
        [
            expect(gains["hypotheses_hold"].all(), "a problem of the sweeps breaks its ℓ"),
            expect(gains["factor"].notna().all(), "a run of the sweeps outlasts max_steps"),
            expect(
                len(tyurin) > 1 and all(tyurin <= limit) and all(gains["factor"] <= gains["limit"]),
                "the gain of Tyurin's step is not seen to stay under L/ℓ(0)",
            ),
        ],
        {"runs": runs, "gain_by_eps": by_eps, "gains": gains, "noisy": noisy, "controls": controls},
        within_theorem=False,
        trials_per_method=COARSE + FINE,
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
        gain_by_eps=dict.fromkeys(runs["method"]) | growth,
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
    return {"first": rows["factor"].iloc[0], "last": rows["factor"].iloc[-1]}


def _summary(rows: pd.DataFrame) -> dict[str, Any]:
    """The calls of each method, which are null if it does not arrive."""
    first, trials = rows.iloc[0], rows[rows["role"] != "theory"]

    def entry(run: pd.Series) -> dict[str, Any]:
        calls = run["calls"] if run["outcome"] == "arrives" else None
        return {
            "outcome": run["outcome"],
            "calls": calls,
            "budget": run["calls"],
            "eta": run["eta"],
            "at_edge": run["at_edge"],
            "same_as": run["same_as"] or None,
        }

    def entries(role: str) -> dict[str, Any]:
        return {run["method"]: entry(run) for _, run in rows[rows["role"] == role].iterrows()}

    return {
        "eps": first["eps"],
        "within_claim": not first["convex"] and first["rho"] < 2,
        "theory": entries("theory"),
        "tuned": entries("best"),
        "trials": len(trials),
        "failed_trials": int(trials["outcome"].isin(["diverges", "leaves the domain"]).sum()),
    }


def _gain_by_eps(runs: pd.DataFrame) -> pd.DataFrame:
    """The calls of GD at the theorem's step over those of each other method, at its best for ε."""
    arrived = runs[runs["outcome"] == "arrives"]
    baseline = (arrived["role"] == "theory") & (arrived["method"] == "gd")
    fewest = (
        arrived[~baseline].groupby(["method", "eps"], sort=False, as_index=False)["calls"].min()
    )
    fewest["factor"] = (
        fewest["eps"].map(arrived[baseline].set_index("eps")["calls"]) / fewest["calls"]
    )
    return fewest.dropna().sort_values(["method", "eps"], ascending=[True, False])
