"""What a run did in the end: whether it converged, diverged, cycled or stalled.

The last stretch, which is the last nine tenths of the steps, is compared with what came before.
"""

from typing import NamedTuple

import numpy as np

from gensmooth.engine.driver import Stop
from gensmooth.verify.trajectory import Trajectory

_CHANGE = 0.01
"""A rise or a fall by less than this share is none."""
_FEWEST_STEPS = 20


class Course(NamedTuple):
    name: str
    """converged, diverged, cycled, wandered, stalled or unfinished."""
    words: str


def course(path: Trajectory, eps: float) -> Course:
    """Say what the run did, going by what ε refers to: the gap, or the gradient norm."""
    what = "the gap" if path.accuracy == "gap" else "the gradient norm"
    last = path.last[path.accuracy]
    ends = f"{what} is {last:.3g} after {path.steps:,} steps"
    if path.stop is Stop.NOT_FINITE:
        how = f"it overflows, or leaves the domain, at step {path.steps:,}"
        return Course("diverged", f"the run diverged: {how}")
    trace = path.trace
    recent = trace[trace["t"] > 0.5 * path.steps][path.accuracy]
    has_stayed = (
        path.stop is not Stop.BUDGET
        or last < (1 - _CHANGE) * recent[:-1].min()
        or recent.max() <= eps
    )
    if eps in path.hits and last <= eps and has_stayed:
        how = f"{what} is under ε = {eps:.3g} after {path.hits[eps]:,} steps"
        return Course("converged", f"the run converged: {how}")
    if path.stop is Stop.ROUNDING:
        return Course("converged", f"the run converged to rounding level, which is above ε: {ends}")
    early, late = (
        trace[side] for side in (trace["t"] <= path.steps / 10, trace["t"] > path.steps / 10)
    )
    before, after = early[path.accuracy], late[path.accuracy]
    if path.steps < _FEWEST_STEPS or path.stop is Stop.INVALID_STEP:
        return Course("unfinished", f"the run is too short to judge: {ends}")
    keeps_rising = after.is_monotonic_increasing and last > (1 + _CHANGE) * before.max()
    if keeps_rising or after.max() > 100 * before.max():
        return Course("diverged", f"the run diverged: {ends}, and rising")
    # A run that keeps moving, but gets no further, covers the same ground many times.
    way = np.nanmedian(late["step_size"] * late["grad_norm"]) * path.steps
    goes_round = way > 10 * trace["distance"].max()
    if goes_round and after.round(3 - int(np.log10(after.max()))).nunique() <= len(after) / 4:
        return Course("cycled", f"the run cycled: it repeats its values, and {ends}")
    first_half, second_half = np.array_split(after.to_numpy(), 2)
    if second_half.max() < (1 - _CHANGE) * first_half.max():
        return Course("unfinished", f"the run is unfinished: {ends}, and still falling")
    if goes_round:
        return Course("wandered", f"the run wandered: it keeps moving with no descent, and {ends}")
    return Course("stalled", f"the run stalled: {ends}, and hardly changes")
