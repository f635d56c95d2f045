"""The driver over seeds: a rule on noisy gradients, with one seed in each vector lane."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from gensmooth.core.arrays import Array
from gensmooth.core.jit import compiled, entry_point
from gensmooth.core.problem import Problem
from gensmooth.core.progress import Progress
from gensmooth.methods.driver import as_meant, errors_of, is_valid
from gensmooth.methods.noise import Noise, draw_vectors, heavy_tailed
from gensmooth.methods.rule import Method, coordinates, squared_norm
from gensmooth.methods.state import Layout, Oracle, named, prepare

# Short enough for progress lines and Ctrl-C.
_DRAWS_PER_CALL = 2**24
# Few enough that their state stays in the processor's first cache.
_SEEDS_AT_ONCE = 256
# In a high dimension fewer, so that memory stays a few vectors.
_NUMBERS_AT_ONCE = 2**14


class Checkpoint(NamedTuple):
    """The runs after T steps, one column per seed. The next steps overwrite these arrays."""

    x: Array
    gradient: Array
    grad_sq_sum: Array
    grad_sq_max: Array


class Paths(NamedTuple):
    """One row per checkpoint T, one column per seed. A seed that diverged holds NaN or inf."""

    grad_norm: Array
    """‖∇f(x_T)‖"""
    grad_sq_sum: Array
    """Σ_{t<T} ‖∇f(x_t)‖²"""
    grad_max: Array
    """max_{t<T} ‖∇f(x_t)‖"""


def log_spaced(last: float, count: int) -> list[int]:
    """Checkpoints from 1 to `last`."""
    return sorted({round(t) for t in np.geomspace(1, last, count)})


@np.errstate(all="ignore")
def over_seeds(
    method: Method,
    problem: Problem,
    sigma: float,
    keys: Array,
    times: Sequence[int],
    progress: Progress | None = None,
    noise: Noise = heavy_tailed,
) -> Paths:
    at_once = int(np.clip(_NUMBERS_AT_ONCE // len(problem.x0), 1, _SEEDS_AT_ONCE))
    rows = np.empty((3, len(times), len(keys)))
    for first in range(0, len(keys), at_once):
        some = slice(first, first + at_once)
        for k, at in enumerate(
            checkpoints(method, problem, sigma, keys[some], times, progress, noise)
        ):
            # A cumulative sum adds in one order, however many seeds run side by side.
            norms = np.sqrt(np.cumsum(at.gradient**2, axis=0)[-1])
            rows[:, k, some] = norms, at.grad_sq_sum, np.sqrt(at.grad_sq_max)
    return Paths(*rows)


def checkpoints(
    method: Method,
    problem: Problem,
    sigma: float,
    keys: Array,
    times: Sequence[int],
    progress: Progress | None = None,
    noise: Noise = heavy_tailed,
) -> Iterator[Checkpoint]:
    """The noise has E‖noise‖² = σ², split evenly over the coordinates."""
    assert method.query is None, "this driver takes the gradient at x"
    method = as_meant(method, problem, times[-1])
    is_compiled, update, _, numbers, layout, f = prepare(method, problem)
    advance = entry_point(_advance, is_compiled)
    lanes = np.repeat(named(numbers, layout)._carried[:, None], len(keys), axis=1)
    x, gradient = lanes[-len(problem.x0) :], problem.objective.lane_gradient
    at = Checkpoint(x, np.empty_like(x), *np.zeros((2, len(keys))))
    working_space = np.empty_like(x), np.empty(len(keys), np.float32)
    t, scale = 0, sigma / math.sqrt(len(x))
    for time in times:
        while t < time:
            stop = min(time, t + max(1, _DRAWS_PER_CALL // x.size))
            with errors_of(method, problem, is_compiled):
                advance(
                    update, numbers, layout, f, gradient, noise, scale, keys, t, stop, lanes,
                    *at[1:], *working_space,
                )  # fmt: skip
            t = stop
            if progress:
                progress.update("step %.3g of %.3g", t, times[-1])
        gradient(x, problem.parameters, at.gradient)
        yield at


@compiled
def _advance(
    update: Any,
    numbers: Array,
    layout: Layout,
    f: Oracle,
    gradient: Any,
    noise: Noise,
    scale: float,
    keys: Array,
    start: int,
    stop: int,
    lanes: Array,
    g: Array,
    total: Array,
    largest: Array,
    drawn: Array,
    roots: Array,
) -> None:
    """`lanes` holds what each seed carries from step to step, x last. `s` is one seed's copy.

    A step size that is negative or not finite makes that seed's x NaN.
    """
    s, x = named(numbers, layout), lanes[-len(g) :]
    for t in range(start, stop):
        gradient(x, f.parameters, g)
        draw_vectors(noise, keys, t, roots, drawn)
        for lane in range(len(keys)):
            for i in coordinates(s.g):
                s.g[i] = g[i, lane]
            grad_sq = squared_norm(s.g)
            total[lane] += grad_sq
            # Without the sum this compiles to a masked store, which is slow under AVX2.
            largest[lane] = max(largest[lane], grad_sq) + 0.0
            for i in coordinates(s.g):
                s.g[i] += scale * drawn[i, lane]
            for i in coordinates(s._carried):
                s._carried[i] = lanes[i, lane]
            s.t, s.u = t, math.sqrt(squared_norm(s.g))
            step = update(s, f)
            s.x[0] = s.x[0] if is_valid(step) else math.nan
            for i in coordinates(s._carried):
                lanes[i, lane] = s._carried[i]
