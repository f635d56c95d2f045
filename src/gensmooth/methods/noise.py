"""Heavy-tailed noise from a counter-based generator.

A draw depends only on its key and its counter. So the seeds can fill the vector lanes, and a
seed's path is the same however the seeds are split into jobs.
"""

import math
from collections.abc import Callable

import numpy as np

from gensmooth.core.arrays import Array
from gensmooth.core.jit import inlined, whole_power

Noise = Callable[[Array, int, Array, Array], None]
"""Given the keys, a counter and working space, it writes one draw per key."""


def seed_keys(seed: int, stream: str, seeds: range) -> Array:
    """One key per run. Deriving it from the stream's name keeps other streams out of it."""
    runs = (np.random.SeedSequence(seed, spawn_key=(run, *stream.encode())) for run in seeds)
    return np.concatenate([run.generate_state(1, np.uint64) for run in runs])


@inlined
def _mix(z: np.uint64) -> np.uint64:
    """The output function of SplitMix64."""
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@inlined
def heavy_tailed(keys: Array, counter: int, roots: Array, out: Array) -> None:
    """±U^(−3/8)/2 with U uniform on (0, 1): mean 0, variance 1 and no third moment.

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
    """The noise of step t: one row of `out` for each coordinate, and one column for each key."""
    for i in range(len(out)):
        noise(keys, t * len(out) + i, roots, out[i])


def draws(noise: Noise, keys: Array, count: int) -> Array:
    """The first `count` draws of each key, one row per key."""
    values = np.empty((count, len(keys)))
    draw_vectors(noise, keys, 0, np.empty(len(keys), np.float32), values)
    return np.ascontiguousarray(values.T)
