"""What a probe prints: the envelope, the slope, and how far they can be trusted."""

import textwrap
from collections.abc import Iterator

import numpy as np
import pandas as pd

from gensmooth.core.smoothness import Ell
from gensmooth.probing import trend
from gensmooth.probing.tracking import MOST_PRODUCTS
from gensmooth.render.table import SCREEN

_FAR_ABOVE = 1.25


def text(points: pd.DataFrame) -> str:
    """Describe the points, in paragraphs that fit a terminal."""
    return "\n".join(textwrap.fill(paragraph, SCREEN) for paragraph in _paragraphs(points))


def written(ell: Ell) -> str:
    """Write an envelope as a formula in u, which `check` can read."""
    power = f" + {ell.Lrho:g} u" + ("" if ell.rho == 1 else f"^{ell.rho:g}")
    return f"{ell.L0:g}{power if ell.Lrho else ''}"


def interval(slope: trend.Slope) -> str:
    """Write a slope with its limits. They are rounded outwards, but never across 0."""
    low, high = np.floor(100 * slope.low) / 100, np.ceil(100 * slope.high) / 100
    low, high = (f"{a:.2f}" if a else f"{b:.1g}" for a, b in [(low, slope.low), (high, slope.high)])
    return f"{round(slope.value, 2) + 0:.2f} ({trend.CONFIDENCE:.0%} interval {low} to {high})"


def _paragraphs(points: pd.DataFrame) -> Iterator[str]:
    good = trend.finite(points)
    if points.empty:
        yield "No point has been measured yet."
        return
    if count := (points["grad_norm"].notna() & points["curvature"].isna()).sum():
        yield (
            f"At {_count(count)} the gradient is finite, and the Hessian's products are not. They "
            "may overflow, as they soon do in float16, or differences may not resolve them."
        )
    if not (good["curvature"] > 0).any():
        yield f"No point of {len(points):,} has a finite and positive curvature: nothing is fitted."
        return
    u, curvature = good["grad_norm"], good["curvature"]
    yield (
        f"At {_count(len(good))} of one run, the gradient norm u is {_range(u)}, and the "
        f"curvature ‖∇²f‖ is {_range(curvature)}."
    )
    yield f"The least envelope over them is ℓ(u) = {written(trend.envelope(points))}."
    yield _slope(points)
    # One row down, the secant and the two curvatures belong to the same move.
    ends = np.maximum(points["curvature"], points["curvature"].shift())
    if count := (points["secant"] > _FAR_ABOVE * ends).sum():
        yield (
            f"On the move to {_count(count)} the secant is over {_FAR_ABOVE} times the curvature "
            "at both ends. So the loss has kinks, as of ReLU, or is sharper between the points, or "
            "the move is lost in rounding. The envelope does not cover that."
        )
    if count := len(points) - len(good):
        yield f"Left out, as not finite: {_count(count)}."
    if count := (good["products"] >= MOST_PRODUCTS).sum():
        yield f"At {_count(count)} Lanczos did not settle, so the curvature may be too low."
    yield "This is a measurement along one run, and no proof. It says nothing of other points."


def _slope(points: pd.DataFrame) -> str:
    if (slope := trend.log_slope(points)) is None:
        return (
            "The data cannot tell the curvature from a constant: a slope takes "
            f"{trend.FEWEST_POINTS} points with different gradient norms."
        )
    finding = "The data cannot tell the curvature from a constant."
    if slope.differs_from_constant:
        way = "rises" if slope.value > 0 else "falls"
        finding = f"The curvature differs from a constant: on this run it {way} as u rises."
    return (
        f"The slope of log ‖∇²f‖ on log u is {interval(slope)}, allowing for dependence along "
        f"the run. {finding}"
    )


def _count(points: int) -> str:
    return "1 point" if points == 1 else f"{points:,} points"


def _range(values: pd.Series) -> str:
    return " to ".join(dict.fromkeys(f"{end:.3g}" for end in (values.min(), values.max())))
