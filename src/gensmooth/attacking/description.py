"""A function that was found, as tables and as a Python file that stands alone."""

import inspect
import math
from dataclasses import replace

import numpy as np
import pandas as pd

from gensmooth.attacking import closed_forms
from gensmooth.core.arrays import Array
from gensmooth.core.problem import Problem
from gensmooth.engine.driver import drive
from gensmooth.verify.runs import Run

KINDS = {1: "steepest", 0: "flat", -1: "concave"}
_POINTS = 600


def pieces_table(problem: Problem) -> pd.DataFrame:
    """From left to right, with f and f′ where each piece begins and ends."""
    segments, left, right = problem.parameters
    # Seen from the right, the pieces of the left side begin where they end.
    knots = np.r_[-_reach(left, segments), -left["d"][:0:-1], right["d"], _reach(right, segments)]
    values = np.r_[np.nan, left["f"][:0:-1], right["f"], np.nan]
    slopes = np.r_[np.nan, -left["g"][:0:-1], right["g"], np.nan] + 0.0
    signs = np.r_[left["sign"][::-1], right["sign"]]
    real = np.flatnonzero(np.diff(knots) > 0)
    first = real[np.diff(signs[real], prepend=np.nan) != 0]
    last = np.r_[first[1:], real[-1] + 1]
    table = {"kind": [KINDS[sign] for sign in signs[first]]}
    for name, column in {"x": knots + 0.0, "f": values, "gradient": slopes}.items():
        table |= {f"{name}_from": column[first], f"{name}_to": column[last]}
    return pd.DataFrame(table)


def _reach(side: Array, segments: Array) -> float:
    """Where the domain ends."""
    piece, first = side[-1], segments[0]
    if not (first["square"] and piece["sign"]):
        return math.inf
    return piece["d"] + math.pi / 2 / math.sqrt(first["ell"] * first["square"]) - piece["p"]


def iterates_table(run: Run) -> pd.DataFrame:
    """Those that the run stored, with their places."""
    # The compiled loop keeps no path, and one that does would take longer to compile than this.
    method = replace(run.theorem.method(run.problem, run.constants), compiles=False)
    with np.errstate(all="ignore"):
        blocks = drive(method, run.problem, run.trajectory.steps, keep_path=True)
        path = [run.problem.x0, *(block.path[1:, 0] for block in blocks if block.path is not None)]
        trace = run.trace[["t", "gap", "grad_norm", "measured", "bound"]]
    return trace.assign(x=np.concatenate(path)[trace["t"]])


def curve_table(problem: Problem, low: float, high: float) -> pd.DataFrame:
    """f, f′, f″ and ℓ(|f′|) between two points, and on both sides of a few knots."""
    pieces, segments = pieces_table(problem), problem.parameters[0]
    knots = pieces["x_from"][pieces["x_from"].between(low, high)].to_numpy()[:_POINTS]
    beside = 1e-9 * (high - low)
    x = np.sort(np.r_[np.linspace(low, high, _POINTS), knots - beside, knots + beside, problem.x0])
    f, g = problem.values(x[:, None]), problem.gradients(x[:, None])[:, 0]
    x, f, g = (column[np.isfinite(f + g)] for column in (x, f, g))
    s = segments[np.searchsorted(segments["u"], np.abs(g), "right") - 1]
    steepest = s["ell"] + s["slope"] * (np.abs(g) - s["u"]) + s["square"] * g * g
    kinds = pieces["kind"].to_numpy()[np.searchsorted(pieces["x_from"], x, "right") - 1]
    curvature = np.select(
        [kinds == "steepest", kinds == "concave"], [steepest, -steepest], problem.mu
    )
    columns = {"x": x, "f": f, "gradient": g, "curvature": curvature, "ell": problem.ell(np.abs(g))}
    return pd.DataFrame(columns)


def as_python(problem: Problem) -> str:
    segments, left, right = problem.parameters
    lines = [
        inspect.getsource(closed_forms).replace("import math\n", "import math\n" + _IMPORTS, 1),
        "",
        f"Segment = namedtuple('Segment', {segments.dtype.names})",
        f"Piece = namedtuple('Piece', {right.dtype.names})",
        "inf, nan = math.inf, math.nan",
    ]
    for name, table in {"SEGMENTS": segments, "LEFT": left, "RIGHT": right}.items():
        row_type = "Segment" if table is segments else "Piece"
        lines += [f"{name} = [", *(f"    {row_type}{row}," for row in table.tolist()), "]"]
    lines.append(f"x0 = {float(problem.x0[0])!r}")
    if problem.convex:
        lines.append(f"x_star = {float(problem.centre[0])!r}")
    return "\n".join([*lines, _FUNCTIONS])


_IMPORTS = "from collections import namedtuple\n"
_FUNCTIONS = '''

def _evaluate(x: float) -> tuple[float, float]:
    try:
        return value_and_slope(x, SEGMENTS, LEFT, RIGHT)
    except OverflowError:
        return inf, math.copysign(inf, x)


def f(x: float) -> float:
    """Its least value is 0."""
    return _evaluate(x)[0]


def gradient(x: float) -> float:
    return _evaluate(x)[1]
'''
