"""The training runs behind the `curvature` experiment, one job for each seed."""

from collections.abc import Callable, Iterator

import numpy as np
from autograd import grad, make_hvp
from numpy.linalg import norm
from scipy.sparse.linalg import LinearOperator, eigsh

from gensmooth.core.arrays import Array
from gensmooth.core.progress import Progress
from gensmooth.methods.noise import seed_keys
from gensmooth.problems.networks import Network, network
from gensmooth.study.shards.files import columns

# Least squares needs a step under 2/λ_max, which is about 0.17.
STEP_SIZES = {"mlp": 0.5, "rnn": 0.5, "least_squares": 0.1}
CLIP = 0.25
LANCZOS_TOLERANCE = 1e-6


def training(runs: range, seed: int, samples: int, steps: int, every: int) -> dict[str, Array]:
    rows, progress = [], Progress("curvature")
    for run in runs:
        for model, eta in STEP_SIZES.items():
            for row in train(seeded_network(model, samples, seed, run), eta, steps, every):
                rows.append({"model": model, "seed": run, **row})
                progress.update(f"{model}, seed %d, step %d", run, row["step"])
    return columns(rows)


def seeded_network(model: str, samples: int, seed: int, run: int) -> Network:
    [key] = seed_keys(seed, model, range(run, run + 1))
    return network(model, samples, np.random.default_rng(key))


def train(net: Network, eta: float, steps: int, every: int) -> Iterator[dict[str, float]]:
    gradient, w = grad(net.loss), net.start
    for step in range(steps):
        g = gradient(w)
        update = -min(eta, CLIP / norm(g)) * g
        if step % every == 0:
            yield {
                "step": step,
                "loss": net.loss(w),
                "gradient": float(norm(g)),
                "hessian": hessian_norm(net.loss, w),
                "secant": float(norm(gradient(w + update / 2) - g) / norm(update / 2)),
            }
        w = w + update


def hessian_norm(loss: Callable[[Array], float], w: Array) -> float:
    """By Lanczos, on Hessian-vector products."""
    hessian = LinearOperator((len(w), len(w)), make_hvp(loss)(w)[0], dtype=float)
    start = np.random.default_rng(0).standard_normal(len(w))
    [largest] = eigsh(
        hessian, 1, v0=start, ncv=12, tol=LANCZOS_TOLERANCE, return_eigenvectors=False
    )
    return abs(float(largest))
