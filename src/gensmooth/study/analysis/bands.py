"""The median and the middle 90% of the seeds."""

import numpy as np

from gensmooth.core.arrays import Array

QUANTILES = {"low": 0.05, "median": 0.5, "high": 0.95}


def band(values: Array) -> dict[str, Array]:
    """Over the last axis, with a run that diverged counted as the largest."""
    values = np.where(np.isnan(values), np.inf, values)
    return {name: np.quantile(values, q, axis=-1, method="lower") for name, q in QUANTILES.items()}
