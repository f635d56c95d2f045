"""The fits of curvature against gradient norm, and the checks of the two estimates."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from autograd import make_hvp
from scipy.stats import spearmanr

from gensmooth.core.records import Record
from gensmooth.core.verdicts import expect
from gensmooth.problems.networks import Network
from gensmooth.study.experiments.curvature import CurvatureSettings
from gensmooth.study.experiments.curvature.simulation import (
    BATCHES,
    LANCZOS_TOLERANCE,
    STEP_SIZES,
    hessian_norm,
    seeded_network,
)
from gensmooth.study.shards import join_shards
from gensmooth.verify.rates import slope

ESTIMATES = ["hessian", "secant"]


def run(settings: CurvatureSettings, *shards: Path) -> Record:
    """Check Lanczos against the dense Hessian, and fit each estimate along each training run."""
    outcomes = []
    for model in STEP_SIZES:
        net = seeded_network(model, settings.samples, settings.seed, 0)
        agrees = np.isclose(hessian_norm(net.loss, net.start), dense_norm(net), LANCZOS_TOLERANCE)
        outcomes.append(expect(bool(agrees), f"{model}: Lanczos disagrees with the dense Hessian"))
    runs = pd.DataFrame(join_shards(shards, "training"))
    table = pd.concat(runs[runs["model"] == model] for model in STEP_SIZES)
    fits = pd.DataFrame(
        {"model": model, "batch": arm, "seed": seed, "estimate": estimate, **_fit(path, estimate)}
        for (model, arm, seed), path in table.groupby(["model", "batch", "seed"], sort=False)
        for estimate in ESTIMATES
    )
    control = table["hessian"][table["model"] == "least_squares"]
    outcomes += [
        expect(_constant(control), "the control's Hessian norm is not constant"),
        expect(fits["slope"].notna().all(), "too few points to fit a slope"),
    ]
    full = fits["batch"] == "all"
    return Record.of(
        settings,
        outcomes,
        {"paths": table, "fits": fits},
        models=_ranges(fits[full]),
        mini_batches={
            "sizes": [size for size in BATCHES.values() if size],
            "models": _ranges(fits[~full]),
            "by_size": {arm: _ranges(part) for arm, part in fits[~full].groupby("batch")},
        },
    )


def _ranges(fits: pd.DataFrame) -> dict[str, Any]:
    """Return the least and the largest of the fits, by model and estimate."""
    models: dict[str, Any] = {model: {} for model in STEP_SIZES}
    for (model, estimate), fit in fits.groupby(["model", "estimate"]):
        models[model][estimate] = fit[["correlation", "slope"]].agg(["min", "max"]).to_dict()
    return models


def dense_norm(net: Network) -> float:
    """Return the spectral norm of the whole Hessian at the start."""
    product = make_hvp(net.loss)(net.start)[0]
    return float(abs(np.linalg.eigvalsh([product(e) for e in np.eye(len(net.start))])).max())


def _constant(values: pd.Series) -> bool:
    return bool(np.ptp(values) <= LANCZOS_TOLERANCE * values.max())


def _fit(path: pd.DataFrame, estimate: str) -> dict[str, float]:
    """Return an estimate's rank correlation with the gradient norm, and its log-log slope."""
    if len(path) > 1 and _constant(path[estimate]):
        return {"correlation": np.nan, "slope": 0.0}
    return {
        "correlation": spearmanr(path["gradient"], path[estimate]).statistic,
        "slope": slope(np.log(path["gradient"]), np.log(path[estimate])),
    }
