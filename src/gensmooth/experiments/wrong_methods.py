"""Methods with a deliberate mistake, for the controls."""

import math
from dataclasses import replace

from gensmooth.arrays import Array
from gensmooth.jit import inlined
from gensmooth.methods.gd import gd
from gensmooth.methods.nag import nag
from gensmooth.methods.noise import heavy_tailed
from gensmooth.methods.rule import Method, Oracle, State
from gensmooth.problems.problem import Problem
from gensmooth.theorems.statement import Constants


def no_momentum(problem: Problem, c: Constants) -> Method:
    return replace(nag(c.eta), update=_keep_z_at_x)


def _keep_z_at_x(s: State, f: Oracle) -> float:
    s.B += s.growth
    s.x = s.y - s.eta * s.g
    s.z = s.x
    return s.eta


def doubled_z_step(problem: Problem, c: Constants) -> Method:
    return replace(nag(c.eta), update=_double_the_z_step)


def _double_the_z_step(s: State, f: Oracle) -> float:
    s.B += s.growth
    s.x = s.y - s.eta * s.g
    s.z -= 2 * s.eta * s.growth * s.g
    return s.eta


@inlined
def biased(keys: Array, counter: int, roots: Array, out: Array) -> None:
    """The bias is large enough to hold the gradient above the control's ε."""
    heavy_tailed(keys, counter, roots, out)
    out += 20


def stalled(problem: Problem, c: Constants) -> Method:
    return gd(0.0)


def one_nan(problem: Problem, c: Constants) -> Method:
    return replace(gd(c.eta), query=_lose_one_value)


def _lose_one_value(s: State, f: Oracle) -> None:
    s.y = s.x
    if s.t == 100:
        s.gap = math.nan
