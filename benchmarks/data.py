"""The time and the peak memory of `gensmooth check --data`, from start-up and with no cache."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from tabulate import tabulate

FEATURES, ROWS_AT_ONCE = 50, 10_000
CASES = [
    (10_000, "poisson"),
    *((100_000, loss) for loss in ("squared", "logistic", "poisson", "gamma", "lp")),
    (1_000_000, "poisson"),
]


def write_table(file, rows, loss):
    """Correlated features, and a target from the loss's own model."""
    rng = np.random.default_rng(0)
    w = rng.standard_normal(FEATURES) / 15
    for first in range(0, rows, ROWS_AT_ONCE):
        X = rng.standard_normal((ROWS_AT_ONCE, FEATURES)) + rng.random((ROWS_AT_ONCE, 1))
        z = X @ w
        y = {
            "logistic": 1 * (rng.logistic(z) > 0),
            "poisson": rng.poisson(np.exp(z)),
            "gamma": rng.gamma(5, np.exp(z) / 5),
        }.get(loss, rng.normal(z))
        table = pd.DataFrame(X).add_prefix("x").assign(y=y).round(6)
        table.to_csv(file, mode="a" if first else "w", header=not first, index=False)


def measure(file, loss):
    options = [
        "--data",
        file,
        "--target",
        "y",
        "--loss",
        loss,
        *(["--p", "4"] if loss == "lp" else []),
    ]
    command, start = (
        [sys.executable, "-m", "gensmooth", "check", *options, "--json"],
        time.perf_counter(),
    )
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    answer = json.load(process.stdout)
    _, _, usage = os.wait4(process.pid, 0)
    holding = sum(theorem["verdict"] == "holds" for theorem in answer["theorems"].values())
    return time.perf_counter() - start, usage.ru_maxrss / 1e6, holding


def main():
    os.environ["XDG_CACHE_HOME"] = os.devnull
    results = []
    with tempfile.TemporaryDirectory() as folder:
        for rows, loss in CASES:
            write_table(file := Path(folder, "table.csv"), rows, loss)
            results.append([f"{rows:,}", loss, *measure(file, loss)])
    header = ["Rows", "Loss", "Seconds", "Peak GB", "Theorems that hold"]
    print(tabulate(results, header, "github", floatfmt=["", "", ".0f", ".2f"]))


if __name__ == "__main__":
    main()
