"""The product's loops, checks included, beside NumPy, JAX and C. Prints Markdown tables."""

import os

# Before any library starts its threads.
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
os.environ |= {"OPENBLAS_NUM_THREADS": "1", "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false"}
os.environ["XDG_CACHE_HOME"] = os.devnull  # So that compiling is timed.

import time
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import peers
from scipy.stats import ks_2samp
from tabulate import tabulate

from gensmooth.checking.language.reading import read_rule
from gensmooth.checking.request import CheckRequest
from gensmooth.checking.typed_rule import as_theorem
from gensmooth.engine import driver
from gensmooth.engine.noise import Added, seed_keys
from gensmooth.engine.seeds import over_seeds
from gensmooth.methods.gd import gd
from gensmooth.problems import catalogue
from gensmooth.theorems.li import convex_gd, nag, nonconvex_gd
from gensmooth.verify.runs import verify
from gensmooth.verify.statement import Statement
from gensmooth.verify.stochastic import running_columns, under_noise

driver.SHARED_STEPS = 0  # The peers inline the function too, as our long runs do.
ROUNDS, STEPS, NUMPY_STEPS = 9, 2_000_000, 20_000
SEEDS, SGD_STEPS, SGD_ETA, SIGMA = 1024, 20_000, 2e-5, 0.6
KEYS = seed_keys(0, "benchmark", range(SEEDS))
JAX_COMPILING = []


@jax.monitoring.register_event_duration_secs_listener
def note_compiling(event, seconds, **_):
    if event.endswith(("jaxpr_to_mlir_module_duration", "backend_compile_duration")):
        JAX_COMPILING.append(seconds)


def ours(theorem, problem, steps):
    run = verify(theorem, problem, [], steps)
    failures = sum(check.failures for check in run.checks.values())
    return np.array(
        [run.trajectory.trace["gap"].iloc[-1], run.checks["bound"].worst_ratio, failures]
    )


def deterministic(module, name):
    """Each implementation as a function of the number of steps."""
    theorem, method = Statement.of(module), "nag" if module is nag else "gd"
    problem = catalogue.instance(name)
    c = theorem.constants(problem)
    top = module.bound(problem, c, 1.0) * (1 if method == "gd" else c.eta + 4)
    others = {"NumPy": peers.numpy_run, "JAX": peers.jax_run, "C": peers.c_run}
    return {"gensmooth": partial(ours, theorem, problem)} | {
        label: lambda steps, run=run: run(method, name, steps, c.eta, c.G, top)
        for label, run in others.items()
    }


def our_sgd():
    problem = catalogue.double_well()
    return lambda steps: over_seeds(gd(SGD_ETA), problem, Added(SIGMA), KEYS, [steps]).grad_sq_sum[
        0
    ]


def plain_sgd():
    others = {"NumPy": peers.numpy_sgd, "JAX": peers.jax_sgd, "C": peers.c_sgd}
    return {"gensmooth": our_sgd()} | {
        label: lambda steps, run=run: run(steps, SEEDS, SGD_ETA, SIGMA)
        for label, run in others.items()
    }


def typed(step, momentum, in_jax):
    """A typed rule as `check` runs it, our SGD, and the same rule under JAX's vmap."""
    request = CheckRequest(step=step, momentum=momentum, sigma=SIGMA, horizon=SGD_STEPS)
    theorem = as_theorem(read_rule(request), "mean_gradient_sq").with_horizon(SGD_STEPS)
    problem = under_noise(theorem, catalogue.double_well(), Added(SIGMA), 0.1)
    method, running = theorem.method(problem, theorem.constants(problem)), running_columns(theorem)
    run = partial(over_seeds, method, problem, problem.noise, KEYS, running=running)
    runs = {
        "typed": lambda T: run([T]).grad_sq_sum[0],
        "SGD": our_sgd(),
        "JAX": lambda T: peers.jax_rule(T, SEEDS, in_jax, float(momentum), SIGMA),
    }
    first = {label: run(SGD_STEPS) for label, run in runs.items()}
    assert same_distribution(first["typed"], first["JAX"]), f"{step}: JAX disagrees"
    rounds = [[timed(run, SGD_STEPS)[0] for run in runs.values()] for _ in range(ROUNDS)]
    own, sgd, in_jax = 1e9 * np.median(rounds, axis=0) / SGD_STEPS / SEEDS
    return [f"`{step}`", momentum, own, sgd, in_jax, own / sgd, in_jax / own]


def ell_of_the_well(u):
    ell = catalogue.double_well().ell
    return ell.L0 + ell.Lrho * u**ell.rho


L = ell_of_the_well(2 * catalogue.double_well().g0)
TYPED = [
    ("2e-5", "0", lambda u, t: 2e-5),
    ("min(2e-5, 1e-5/u)", "0", lambda u, t: jnp.minimum(2e-5, 1e-5 / u)),
    ("min(2e-5, 1e-5/u)", "0.9", lambda u, t: jnp.minimum(2e-5, 1e-5 / u)),
    ("1/(ell(2*g0)*(t + 1)^(3/4))", "0", lambda u, t: 1 / (L * (t + 1) ** 0.75)),
    ("1/(sqrt(T)*ell(u))", "0", lambda u, t: 1 / (SGD_STEPS**0.5 * ell_of_the_well(u))),
]  # fmt: skip


def same_iterates(a, b):
    return np.allclose(a, b, rtol=1e-9, atol=0)


def same_distribution(a, b):
    return ks_2samp(a, b).pvalue > 1e-3


def timed(run, steps):
    start = time.perf_counter()
    result = run(steps)
    return time.perf_counter() - start, result


def measure(title, runs, steps, lanes, agree):
    lengths = {label: min(steps, NUMPY_STEPS) if label == "NumPy" else steps for label in runs}
    # A short run of ours does little but compile. JAX compiles for each length, and says how long.
    our_compiling, _ = timed(runs["gensmooth"], 100)
    JAX_COMPILING.clear()
    first = {label: run(lengths[label]) for label, run in runs.items()}
    for label, result in first.items():
        assert agree(result, runs["gensmooth"](lengths[label])), f"{title}: {label} disagrees"
    rounds = [[timed(run, lengths[label])[0] for label, run in runs.items()] for _ in range(ROUNDS)]
    seconds = dict(zip(runs, np.median(rounds, axis=0), strict=True))
    ns = {label: 1e9 * seconds[label] / lengths[label] / lanes for label in runs}
    lead, lag = min(ns["NumPy"], ns["JAX"]) / ns["gensmooth"], ns["gensmooth"] / ns["C"]
    return [title, *ns.values(), lead, lag, our_compiling, sum(JAX_COMPILING)]


def main():
    rows = [
        measure(f"{label} on `{name}`", deterministic(theorem, name), STEPS, 1, same_iterates)
        for label, theorem, name in [
            ("GD", nonconvex_gd, "log_tail"),
            ("GD", convex_gd, "cubic_ladder"),
            ("NAG", nag, "cubic_ladder"),
            ("NAG", nag, "cosh_ladder"),
        ]
    ]
    rows.append(measure("SGD on `double_well`", plain_sgd(), SGD_STEPS, SEEDS, same_distribution))
    header = ["Row", "gensmooth", "NumPy", "JAX", "C", "Lead", "Lag", "Compile", "JAX's"]
    print(tabulate(rows, header, "github", floatfmt=["", *[".1f"] * 4, ".2f", ".2f", ".1f", ".1f"]))
    header = ["Typed step", "Momentum", "Typed", "Our SGD", "JAX", "Over SGD", "Lead"]
    print(
        "", tabulate([typed(*rule) for rule in TYPED], header, "github", floatfmt=".2f"), sep="\n"
    )


if __name__ == "__main__":
    main()
