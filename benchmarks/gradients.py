"""One gradient of a loss on a table, beside one read of that table and beside scikit-learn's."""

import os

os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
os.environ |= {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}

import tempfile
from functools import partial
from pathlib import Path
from timeit import timeit

import numpy as np
import pandas as pd
from data import write_table
from sklearn._loss import HalfBinomialLoss, HalfGammaLoss, HalfPoissonLoss, HalfSquaredError
from sklearn.linear_model._linear_loss import LinearModelLoss
from tabulate import tabulate

from gensmooth.problems.data.regression import regression

ROWS, ROUNDS = 100_000, 99
# What scikit-learn's own solvers call. It has no loss in the p-norm.
THEIRS = {
    "squared": HalfSquaredError, "logistic": HalfBinomialLoss, "poisson": HalfPoissonLoss,
    "gamma": HalfGammaLoss, "lp": None,
}  # fmt: skip


def measure(loss, file):
    write_table(file, ROWS, loss)
    model = regression(pd.read_csv(file), "y", loss, 4 if loss == "lp" else None)
    problem, w = model.problem, model.fit.point / 2
    cells, g = problem.parameters.blocks.ravel(), np.empty_like(w)
    calls = [partial(problem.objective.gradient, w, problem.parameters, g), lambda: cells @ cells]
    if THEIRS[loss]:
        theirs = LinearModelLoss(THEIRS[loss](), fit_intercept=False).loss_gradient
        calls.append(partial(theirs, w, model.design.A, model.design.y.astype(float)))
        calls[0]()
        assert np.allclose(g, calls[2]()[1]), f"{loss}: scikit-learn disagrees"
    # Each call is warmed up by one of its own, so that none finds another's table in the cache.
    rounds = [[timeit(call, call, number=1) for call in calls] for _ in range(ROUNDS)]
    ours, read, *others = 1000 * np.median(rounds, axis=0)
    return [f"`{loss}`", ours, read, cells.nbytes / read / 1e6, ours / read, *others]


def main():
    with tempfile.TemporaryDirectory() as folder:
        rows = [measure(loss, Path(folder, "table.csv")) for loss in THEIRS]
    header = ["Loss", "Gradient, ms", "One read, ms", "GB/s", "Over one read", "scikit-learn, ms"]
    print(tabulate(rows, header, "github", floatfmt=".1f"))


if __name__ == "__main__":
    main()
