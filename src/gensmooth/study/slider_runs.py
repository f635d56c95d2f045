"""The runs behind the report's three sliders, so that the page has only to look them up."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import sympy as sp

from gensmooth.core.arrays import Array
from gensmooth.core.problem import Problem
from gensmooth.core.records import Record
from gensmooth.core.smoothness import Ell
from gensmooth.core.validation import Settings
from gensmooth.core.verdicts import expect
from gensmooth.engine.driver import drive
from gensmooth.methods.gd import gd
from gensmooth.problems import catalogue
from gensmooth.problems.formula import Formula
from gensmooth.problems.hard import Adversary
from gensmooth.render.table import for_drawing
from gensmooth.study.experiments.lower_bound.simulation import OUTCOMES, step_sizes
from gensmooth.theorems.li import convex_gd, lower_bound, nonconvex_gd
from gensmooth.verify.statement import Constants

Tables = dict[str, pd.DataFrame]
_FACTORS = [1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10, 12, 15, 18, 20, 22, 24, 25, 26, 30, 40]
"""Of Theorem 4.2's step. From x₀ = 3, a step lands higher than it started beyond 25.2."""
_ENOUGH_TO_OVERFLOW = 10_000
_DRAWN_IN_THE_TRAP, _DRAWN_IF_DIVERGING = 20, 50
_RHO = np.arange(19) / 10
_DELTA = [0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0]


class SliderSettings(Settings):
    """The sliders' settings. They are not in the config, since the axes are made for them."""

    x0: float = 3.0
    gap: float = 1e-6
    L0: float = 16.0
    L2: float = 1.0
    G0: float = 2.0
    F0: float = 10.0
    eps: float = 0.1
    max_steps: int = 300


def run() -> Record:
    """Compute every position of the three sliders, to the digits that are drawn."""
    settings = SliderSettings()
    tables = _steep(settings) | _hard(settings) | _promises(settings)
    shown = [
        expect(set(tables[f"{name}_runs"]["outcome"]) == ends, f"{name}: an outcome is missing")
        for name, ends in [
            ("steep", {"arrives", "diverges"}),
            ("hard", {"arrives", "stuck", "diverges"}),
        ]
    ]
    return for_drawing(Record.of(settings, shown, tables))


def _steep(settings: SliderSettings) -> Tables:
    """Run GD at each step size on cosh x − 1, written so that nothing cancels near 0."""
    f = Formula(2 * sp.sinh(catalogue.x / 2) ** 2, [catalogue.x])
    problem = Problem("cosh", f, np.array([settings.x0]), Ell(1, 1, 1), 0.0, np.zeros(1))
    c = Constants(**convex_gd.constants(problem))
    runs, paths = [], []
    for run, factor in enumerate(_FACTORS):
        path = _path(problem, factor * c.eta, settings.max_steps)
        arrived = path["t"][path["gap"] <= settings.gap]
        outcome, steps = ("arrives", arrived.min()) if len(arrived) else ("diverges", len(path))
        runs.append((run, float(factor), factor * c.eta, outcome, steps))
        paths.append(path[path["t"] <= steps].assign(run=run))
    T = np.array([1, settings.max_steps])
    return {
        "steep_runs": pd.DataFrame(runs, columns=["run", "factor", "eta", "outcome", "steps"]),
        "steep_paths": pd.concat(paths),
        "steep_function": _graph(problem, np.linspace(0, 1.5 * settings.x0, 46)),
        "steep_bound": pd.DataFrame({"t": T, "bound": convex_gd.bound(problem, c, T)}),
    }


def _hard(settings: SliderSettings) -> Tables:
    """Run GD against the adversary, at the step sizes of the experiment `lower_bound`."""
    adversary = Adversary(settings.L0, settings.L2, settings.G0, settings.F0)
    runs, paths, graphs = [], [], []
    for run, eta in enumerate(step_sizes(adversary)):
        instance = adversary.against(eta)
        stop, steps = lower_bound.follow(instance, eta, _ENOUGH_TO_OVERFLOW)
        outcome = OUTCOMES[stop]
        low, high = instance.trap or (math.nan, math.nan)
        runs.append((run, eta, adversary.regime(eta), outcome, steps, low, high))
        drawn = {"stuck": steps + _DRAWN_IN_THE_TRAP, "diverges": _DRAWN_IF_DIVERGING}
        paths.append(_path(instance.problem, eta, drawn.get(outcome, steps)).assign(run=run))
        graphs.append(_graph(instance.problem, _between([0, *instance.joints, 1])).assign(run=run))
    columns = ["run", "eta", "regime", "outcome", "steps", "trap_from", "trap_to"]
    return {
        "hard_runs": pd.DataFrame(runs, columns=columns),
        "hard_paths": pd.concat(paths),
        "hard_functions": pd.concat(graphs),
    }


def _promises(settings: SliderSettings) -> Tables:
    """Compute Theorem 5.2's constants for each ρ and Δ, on x²/2, which is in every such class."""

    def promise(rho: float, Delta: float) -> dict[str, Any]:
        x0 = np.array([math.sqrt(2 * Delta)])
        problem = replace(catalogue.quadratic(), ell=Ell(1, 1, rho), x0=x0)
        constants = nonconvex_gd.constants(problem)
        steps = nonconvex_gd.steps_promised(problem, Constants(**constants), settings.eps)
        return {"rho": rho, "Delta": Delta, **constants, "steps": steps}

    return {"promises": pd.DataFrame([promise(rho, Delta) for rho in _RHO for Delta in _DELTA])}


def _path(problem: Problem, eta: float, steps: int) -> pd.DataFrame:
    """Return the iterates of GD, up to the last whose numbers are finite."""
    parts = []
    for block in drive(gd(eta), problem, steps, keep_path=True, uncompiled=steps):
        assert block.path is not None
        columns = [block.t, block.path[:, 0], block.gap, block.grad_norm]
        parts.append(np.column_stack(columns)[block.new])
    rows = np.concatenate(parts)
    finite = np.logical_and.accumulate(np.isfinite(rows).all(axis=1))
    return pd.DataFrame(rows[finite], columns=["t", "x", "gap", "slope"]).astype({"t": int})


def _between(joints: Iterable[float]) -> Array:
    """Return points that crowd towards the joints, where the graph bends most."""
    # A piece that is empty may come out 1e-16 wide, on some processors only.
    edges = np.unique(np.round(list(joints), 9))
    fractions = (1 - np.cos(np.linspace(0, np.pi, 20)[:-1])) / 2
    return np.append(edges[:-1, None] + np.diff(edges)[:, None] * fractions, edges[-1])


def _graph(problem: Problem, half: Array) -> pd.DataFrame:
    """Return the graph of an even function, from the points of its right half."""
    x = np.concatenate([-half[:0:-1], half])
    return pd.DataFrame({"x": x, "f": problem.values(x[:, None])})
