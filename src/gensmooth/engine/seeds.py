"""The driver over seeds: a rule on noisy gradients, with one seed in each vector lane.

A draw depends only on its key and its counter. So the seeds can fill the vector lanes, and a
seed's path is the same however the seeds are split into jobs.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from gensmooth.core.arrays import Array
from gensmooth.core.problem import Problem
from gensmooth.core.progress import Progress
from gensmooth.engine.driver import as_meant, errors_of, is_valid
from gensmooth.engine.jit import compiled, entry_point, inlined
from gensmooth.engine.numba_internals import whole_power
from gensmooth.engine.rule import Method, Oracle, coordinates, squared_norm
from gensmooth.engine.state import Layout, named, prepare

Noise = Callable[[Array, int, Array, Array], None]
"""Given the keys, a counter and working space, it writes one draw per key."""
# Short enough for progress lines and Ctrl-C.
_DRAWS_PER_CALL = 2**24
# Few enough that their state stays in the processor's first cache.
_SEEDS_AT_ONCE = 256
# In a high dimension fewer, so that memory stays a few vectors.
_NUMBERS_AT_ONCE = 2**14


def seed_keys(seed: int, stream: str, seeds: range) -> Array:
    """Return one key for each run. The stream's name keeps other streams' keys apart."""
    runs = (np.random.SeedSequence(seed, spawn_key=(run, *stream.encode())) for run in seeds)
    return np.concatenate([run.generate_state(1, np.uint64) for run in runs])


@inlined
def _mix(z: np.uint64) -> np.uint64:
    """Scramble 64 bits, by the output function of SplitMix64."""
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@inlined
def heavy_tailed(keys: Array, counter: int, roots: Array, out: Array) -> None:
    """Draw ±U^(−3/8)/2 with U uniform on (0, 1): mean 0, variance 1 and no third moment.

    The roots have a loop of their own, whose vectors then hold twice as many float32 numbers.
    """
    mixed = _mix(np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15))
    for k in range(len(keys)):
        bits = _mix(keys[k] ^ mixed)
        one_to_two = np.uint64((bits >> np.uint64(12)) | np.uint64(0x3FF << 52)).view(np.float64)
        U = one_to_two - (1 - 2.0**-53)
        out[k] = U if bits & np.uint64(1) else -U
        roots[k] = U
    # Roots are far cheaper in float32.
    for k in range(len(keys)):
        roots[k] = np.float32(1) / np.sqrt(np.sqrt(np.sqrt(roots[k])))
    # Two terms of (1 − d)^(−3/8) then restore every digit.
    for k in range(len(keys)):
        y = np.float64(roots[k])
        d = 1 - abs(out[k]) * whole_power(y, 8)
        out[k] = math.copysign(0.5, out[k]) * whole_power(y, 3) * (1 + d * (3 / 8 + d * (33 / 128)))


@inlined
def draw_vectors(noise: Noise, keys: Array, t: int, roots: Array, out: Array) -> None:
    """Draw the noise of step t: a row of `out` for each coordinate, and a column for each key."""
    for i in range(len(out)):
        noise(keys, t * len(out) + i, roots, out[i])


def draws(noise: Noise, keys: Array, count: int) -> Array:
    """Return the first `count` draws of each key, one row per key."""
    values = np.empty((count, len(keys)))
    draw_vectors(noise, keys, 0, np.empty(len(keys), np.float32), values)
    return np.ascontiguousarray(values.T)


class Checkpoint(NamedTuple):
    """The runs after T steps, one column per seed. The next steps overwrite these arrays."""

    x: Array
    gradient: Array
    grad_sq_sum: Array
    grad_sq_max: Array


class Paths(NamedTuple):
    """The gradients of noisy runs, with a row for each time T and a column for each seed.

    A seed that diverged holds NaN or inf.
    """

    grad_norm: Array
    """‖∇f(x_T)‖"""
    grad_sq_sum: Array
    """Σ_{t<T} ‖∇f(x_t)‖²"""
    grad_max: Array
    """max_{t<T} ‖∇f(x_t)‖"""


def log_spaced(last: float, count: int) -> list[int]:
    """Return up to `count` times from 1 to `last`, evenly spaced in log t."""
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
    """Run a method on noisy gradients, once for each key, and measure it at these times."""
    at_once = int(np.clip(_NUMBERS_AT_ONCE // len(problem.x0), 1, _SEEDS_AT_ONCE))
    rows = np.empty((3, len(times), len(keys)))
    for first in range(0, len(keys), at_once):
        some = slice(first, first + at_once)
        runs = checkpoints(method, problem, sigma, keys[some], times, progress, noise)
        for k, at in enumerate(runs):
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
    """Run a method on noisy gradients, for all keys side by side, and yield the runs at each time.

    The noise has E‖noise‖² = σ², split evenly over the coordinates.
    """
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
    """Take the steps from `start` to `stop` for every seed.

    `lanes` holds what each seed carries from step to step, x last, and `s` is one seed's copy. A
    step size that is negative or not finite makes that seed's x NaN.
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
