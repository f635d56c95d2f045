"""`attack` beside PEPit, which is exact for a constant ℓ, and beside known values for ℓ = 1 + u.

Name the parts to run, or none for all. It exits with 1 if a function is above PEPit's value or a
proof under it, or if a function is above a proof. Each would be a fault of ours.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["RAYON_NUM_THREADS"] = "1"

import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import NamedTuple

import sympy as sp
from PEPit import PEP
from PEPit.functions import SmoothFunction, SmoothStronglyConvexFunction
from tabulate import tabulate

import gensmooth

# The table shows how accurate the solver is: no share is over 1.
warnings.filterwarnings("ignore", "Solution may be inaccurate")

SEEDS = 10
SOLVER_ACCURACY = 1e-5
SILVER = "[sqrt(2), 2, sqrt(2), 2 + sqrt(2), sqrt(2), 2, sqrt(2)]"
ALGORITHM_1 = """from gensmooth import Method
STATEMENT, HYPOTHESES = "", ["convex", "minimiser"]
def method(problem, c): return Method.named("nag", eta={eta})
def bound(problem, c, T): return 1.0
"""


class Case(NamedTuple):
    """ℓ = 1, and R = 1 if the class is convex, or else Δ = 1."""

    name: str
    T: int
    step: str
    momentum: str = "0"
    mu: float = 0.0
    measure: str = "gap"
    convex: bool = True


def gradient_case(name, T, step, momentum="0", measure="best_gradient_sq"):
    return Case(f"{name}, non-convex", T, step, momentum, measure=measure, convex=False)


CASES = [
    Case("GD, η = 1", 5, "1"),
    Case("GD, η = 1", 30, "1"),
    Case("GD, η = 1.5", 3, "1.5"),
    Case("GD, η = 1.9", 5, "1.9"),
    Case("GD, silver steps", 7, SILVER),
    Case("GD, η = 1, μ = 0.1", 5, "1", mu=0.1),
    Case("Algorithm 1, η = 1", 5, "1"),
    Case("Algorithm 1, η = 1", 20, "1"),
    Case("Algorithm 1, η = ½", 10, "0.5"),
    Case("heavy ball, η = ½, β = 0.9", 8, "0.5", "0.9"),
    Case("heavy ball, η = 1, β = ½", 5, "1", "0.5"),
    gradient_case("GD, η = 1", 3, "1"),
    gradient_case("GD, η = 1", 5, "1"),
    gradient_case("GD, η = ½", 10, "0.5"),
    gradient_case("GD, η = 1.5", 4, "1.5"),
    Case("GD, η = 1/√(t + 1)", 12, "1/sqrt(t + 1)"),
    Case("GD, η = 2.1", 6, "2.1"),
    Case("GD, η = 2/(1 + μ), μ = 0.2", 6, "2/1.2", mu=0.2),
    Case("GD, η = 1, least gradient", 6, "1", measure="best_gradient_sq"),
    Case("GD, steps 2.9 and 1.5 in turn", 6, "[2.9, 1.5]"),
    Case("heavy ball, η = 1/(t + 2), β = t/(t + 2)", 10, "1/(t + 2)", "t/(t + 2)"),
    Case("heavy ball, η = 0.3, β = 0.7, least gap", 8, "0.3", "0.7", measure="best_gap"),
    Case("heavy ball, Polyak's tuning, μ = 1/25", 8, "25/9", "4/9", mu=0.04),
    Case("heavy ball, η = 1, β = 0.8", 10, "1", "0.8"),
    gradient_case("GD, η = 1/√(t + 1)", 8, "1/sqrt(t + 1)"),
    gradient_case("GD, η = 1.2", 6, "1.2"),
    gradient_case("heavy ball, η = ½, β = 0.3", 6, "0.5", "0.3"),
]

SCHEDULE = "[1.7056, 1.4983, 2.9929, 0.9847, 2.386]*log(1 + u)/u"
GROWING = {"ell": "1 + u", "convex": True}
STRONG = {"ell": "1", "mu": 0.1, "gap0": 1, "bound": "Delta"}
KNOWN = [
    (783.89, GROWING | {"step": SCHEDULE, "R": 10, "steps": 5}),
    (0.54220, GROWING | {"step": "gap/u^2", "R": 3, "steps": 4, "measure": "best_gap"}),
    (0.67459, GROWING | {"step": "3/(sqrt(5)*u)", "R": 3, "steps": 4, "measure": "best_gap"}),
    (251.25, GROWING | {"step": "1/ell(u)", "R": 10, "steps": 5}),
    (0.86030, GROWING | {"step": "0.5/ell(u)", "momentum": "0.5", "R": 3, "steps": 5}),
    (13.8386, GROWING | {"step": "1/42", "R": 5, "g0": 10, "steps": 10}),
    (0.090, STRONG | {"step": "2*gap/u^2", "steps": 6}),
]
"""Values that some function is known to reach, from searches with other code."""


def pepit(case, solver="CLARABEL"):
    problem = PEP()
    if case.convex:
        f = problem.declare_function(SmoothStronglyConvexFunction, L=1, mu=case.mu)
    else:
        f = problem.declare_function(SmoothFunction, L=1)
    x_star, x0 = f.stationary_point(), problem.set_initial_point()
    run = algorithm_1 if case.name.startswith("Algorithm 1") else typed_rule
    iterates = [x0, *run(case, f, x0)]
    if case.convex:
        problem.set_initial_condition((x0 - x_star) ** 2 <= 1)
    else:
        problem.set_initial_condition(f(x0) - f(x_star) <= 1)
        # x* is a global minimiser: no step of length 1/L goes under it.
        for x in iterates:
            problem.add_constraint(f(x_star) <= f(x) - f.gradient(x) ** 2 / 2)
    for x in iterates[-1:] if case.measure == "gap" else iterates:
        is_gap = case.measure.endswith("gap")
        problem.set_performance_metric(f(x) - f(x_star) if is_gap else f.gradient(x) ** 2)
    return problem.solve(verbose=0, solver=solver)


def typed_rule(case, f, x):
    step, momentum = (sp.sympify(text) for text in (case.step, case.momentum))
    before = x
    for t in range(case.T):
        size = step[t % len(step)] if isinstance(step, list) else step
        eta, beta = (float(formula.subs("t", t)) for formula in (size, momentum))
        x, before = x - eta * f.gradient(x) + beta * (x - before), x
        yield x


def algorithm_1(case, f, x):
    eta, z, B = float(case.step), x, 0.0
    for _ in range(case.T):
        growth = (1 + (4 * B + 1) ** 0.5) / 2
        y = x + growth / (B + growth + 1 / eta) * (z - x)
        x, z, B = y - eta * f.gradient(y), z - eta * growth * f.gradient(y), B + growth
        yield x


def ours(case, **options):
    limits = {"convex": True, "R": 1, "mu": case.mu} if case.convex else {"gap0": 1}
    common = {"ell": "1", "steps": case.T, **limits, **options}
    if not case.name.startswith("Algorithm 1"):
        rule = {"step": case.step, "momentum": case.momentum, "measure": case.measure}
        return gensmooth.attack(**common, **rule)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "algorithm_1.py")
        file.write_text(ALGORITHM_1.format(eta=case.step))
        return gensmooth.attack(file, **common)


def seconds(function, *arguments, repeats=3):
    def once():
        begin = time.perf_counter()
        function(*arguments)
        return time.perf_counter() - begin

    return statistics.median(once() for _ in range(repeats))


def show(rows, *header):
    print(tabulate(rows, header, "github", disable_numparse=True), "\n", flush=True)


def accuracy():
    """Both ends of the bracket over PEPit's value, and the search with no proof to help it."""
    rows, is_wrong = [], False
    for case in CASES:
        exact, found = pepit(case), [ours(case, seed=seed) for seed in range(SEEDS)]
        lower, upper = [each.worst / exact for each in found], found[0].upper / exact
        alone, in_one = (ours(case, no_proof=True, variables=n).worst / exact for n in (None, 1))
        is_wrong |= max(*lower, alone) > min(1 + SOLVER_ACCURACY, upper)
        is_wrong |= upper < 1 - SOLVER_ACCURACY
        shares = (f"{share:.5f}" for share in (min(lower), upper, alone, in_one))
        rows.append([case.name, case.T, f"{exact:.6g}", *shares])
    show(rows, "Method", "T", "PEPit", "Least of the seeds", "Proof", "No proof", "One variable")
    return is_wrong


def seeds():
    """The search against the known values, with each seed."""
    rows = []
    for known, options in KNOWN:
        attacks = [gensmooth.attack(**options, no_proof=True, seed=seed) for seed in range(SEEDS)]
        in_one = gensmooth.attack(**options, no_proof=True, variables=1)
        one, *found = (each.ratio or each.worst for each in [in_one, *attacks])
        values = (f"{value:.6g}" for value in (known, min(found), max(found), one))
        rows.append([options["step"], options["steps"], *values, attacks[0].variables])
    show(rows, "Step", "T", "Known", "Least", "Largest", "In one variable", "Variables")


def brackets():
    """The width of the bracket for ℓ = 1 + u, and the time of the whole call."""
    constant = [
        {"step": step, "momentum": momentum, "R": 5, "g0": 10, "steps": T}
        for step, momentum in [("1/42", "0"), ("1/11", "0"), ("1/11", "0.5"), ("1/ell(g0)", "0")]
        for T in (5, 10, 20)
    ]
    adaptive = [
        {"step": "1/ell(u)", "momentum": "0", "R": R, "steps": T}
        for R in (3, 10)
        for T in (1, 2, 3, 5)
    ]
    rows, is_wrong = [], False
    for options in constant + adaptive:
        begin, found = time.perf_counter(), gensmooth.attack(**GROWING, **options)
        width = "no proof" if found.upper is None else f"{found.upper / found.worst - 1:.1%}"
        is_wrong |= found.worst > (found.upper or float("inf"))
        case = [options[key] for key in ("step", "momentum", "R", "steps")]
        rows.append([*case, f"{found.worst:.6g}", width, f"{time.perf_counter() - begin:.0f}"])
    show(rows, "Step", "Momentum", "R", "T", "Found", "Width", "Seconds")
    return is_wrong


def speed():
    """The whole bracket beside PEPit's two solvers, and then long horizons."""
    rows = []
    for T in (10, 30):
        heavy_ball = Case("heavy ball, η = ½, β = 0.9", T, "0.5", "0.9")
        for case in [Case("GD, η = 1", T, "1"), gradient_case("GD, η = 1", T, "1"), heavy_ball]:
            ours(case)
            theirs = [seconds(pepit, case, solver) for solver in ("CLARABEL", "SCS")]
            rows.append([case.name, T, *(f"{s:.2g}" for s in (seconds(ours, case), *theirs))])
    show(rows, "Method", "T", "attack, s", "PEPit, Clarabel", "PEPit, SCS")
    rows = []
    for T in (100, 1000, 10_000, 100_000):
        rows.append([T])
        for case, exact in [
            (Case("", T, "1"), 1 / (4 * T + 2)),
            (gradient_case("", T, "1"), 4 / (3 * T + 2)),
        ]:
            begin = time.perf_counter()
            share = ours(case).worst / exact
            rows[-1] += [f"{time.perf_counter() - begin:.3g}", f"{share:.5f}"]
    show(rows, "T", "convex, s", "share", "non-convex, s", "share")


def command():
    """The default command at T = 10 from start-up, with an empty cache, and then again."""
    rule = "--ell=1+u --step=1/ell(u) --bound=ell(0)*Delta/T --measure=best_gradient_sq"
    commands = {
        "convex, a constant step": "--ell=1+u --convex --R=5 --g0=10 --step=1/11",
        "convex, 1/ℓ(u) and a bound": f"--convex --R=10 {rule}",
        "non-convex, likewise": f"--gap0=1 {rule}",
        "Theorem 4.2, with its three claims": "convex_gd --ell=1+u --R=5 --g0=10",
    }

    def run(words, cache):
        done = subprocess.run(
            [sys.executable, "-m", "gensmooth", "attack", "--steps=10", *words.split()],
            env=os.environ | {"XDG_CACHE_HOME": cache},
            capture_output=True,
        )
        assert done.returncode in (0, 1), done.stderr

    rows = []
    for name, words in commands.items():
        with tempfile.TemporaryDirectory() as cache:
            rows.append([name, *(f"{seconds(run, words, cache, repeats=1):.0f}" for _ in range(2))])
    show(rows, "T = 10", "no cache, s", "again")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, seeds, brackets, speed, command)}
    faults = [parts[name]() for name in sys.argv[1:] or parts]
    sys.exit(any(faults))
