"""The training runs, with one job for each seed."""

from collections.abc import Callable, Iterator
from itertools import product

import numpy as np
from autograd import grad, make_hvp
from numpy.linalg import norm

from gensmooth.core.arrays import Array
from gensmooth.core.progress import Progress
from gensmooth.engine.noise import seed_keys
from gensmooth.problems.lanczos import lanczos
from gensmooth.problems.networks import Network, network
from gensmooth.study.shards import Shard, columns

# Least squares needs a step under 2/λ_max, which is about 0.17.
STEP_SIZES = {"mlp": 0.5, "rnn": 0.5, "least_squares": 0.1}
CLIP = 0.25
BATCHES = {"all": None, "128": 128, "32": 32}
"""The samples behind each step, by the name of that arm of the experiment."""
LANCZOS_TOLERANCE = 1e-6


def training(runs: range, seed: int, samples: int, steps: int, every: int) -> Shard:
    """Train each model at each batch size, and return a row for each measurement."""
    rows, progress = [], Progress("curvature")
    for run, (model, eta), (arm, size) in product(runs, STEP_SIZES.items(), BATCHES.items()):
        net = seeded_network(model, samples, seed, run)
        for row in train(net, eta, batches_in_order(samples, size or samples, steps), every):
            rows.append({"model": model, "batch": arm, "seed": run, **row})
            progress.update(f"{model}, batch {arm}, seed %d, step %d", run, row["step"])
    return columns(rows)


def seeded_network(model: str, samples: int, seed: int, run: int) -> Network:
    """Return a model with the starting weights of one run."""
    [key] = seed_keys(seed, model, range(run, run + 1))
    return network(model, samples, np.random.default_rng(key))


def batches_in_order(samples: int, size: int, steps: int) -> Iterator[Array]:
    """Yield the samples of each step. A batch begins where the last ended, unshuffled."""
    return (np.arange(step * size, (step + 1) * size) % samples for step in range(steps))


def train(
    net: Network, eta: float, batches: Iterator[Array], every: int
) -> Iterator[dict[str, float]]:
    """Take a clipped step on each batch, and measure the whole loss along every so many.

    The code of Zhang et al. also steps on a batch, and measures on a larger sample that is fixed.
    """
    gradient, w = grad(net.loss), net.start
    for step, batch in enumerate(batches):
        direction = gradient(w, batch)
        update = -min(eta, CLIP / norm(direction)) * direction
        if step % every == 0:
            g = gradient(w)
            yield {
                "step": step,
                "loss": net.loss(w),
                "gradient": float(norm(g)),
                "hessian": hessian_norm(net.loss, w),
                "secant": float(norm(gradient(w + update / 2) - g) / norm(update / 2)),
            }
        w = w + update


def hessian_norm(loss: Callable[[Array], float], w: Array) -> float:
    """Return the Hessian's spectral norm, by Lanczos on Hessian-vector products."""
    start = np.random.default_rng(0).standard_normal(len(w))
    hessian = make_hvp(loss)(w)[0]
    return lanczos(hessian, start, tolerance=LANCZOS_TOLERANCE, most_products=200, room=20).norm
