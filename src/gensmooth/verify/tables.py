"""Several runs in one table, as a record holds them."""

from collections.abc import Iterable

import pandas as pd

from gensmooth.verify.runs import Run


def traces(runs: Iterable[Run], *more: str) -> pd.DataFrame:
    columns = ["t", "gap", "grad_norm", "distance", *more, "bound"]
    named = {run.problem.name: run.trace[columns] for run in runs}
    return pd.concat(named, names=["instance"]).reset_index(level=0)


def promises(runs: Iterable[Run]) -> pd.DataFrame:
    """The steps that the theorem promises, at every accuracy that each run aimed for."""
    rows = [
        (run.problem.name, eps, run.theorem.steps_promised(run.problem, run.constants, eps))
        for run in runs
        for eps in run.trajectory.accuracies
    ]
    return pd.DataFrame(rows, columns=["instance", "eps", "steps"])
