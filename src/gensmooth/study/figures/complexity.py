"""The panel that most figures share: steps against 1/ε, on logarithmic axes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gensmooth.core.records import Record
from gensmooth.render.labels import readable
from gensmooth.render.style import GREY, REFERENCE, bound, label_at, series

# Past this, the ticks of a logarithmic axis overflow.
_MOST_STEPS = 1e150


def rows_of(table: pd.DataFrame, instance: str) -> pd.DataFrame:
    return table[table["instance"] == instance]


def steps_curve(axes: Axes, rows: pd.DataFrame, **style: Any) -> None:
    rows = rows[rows["steps"].between(1, _MOST_STEPS)]
    axes.plot(1 / rows["eps"], rows["steps"], markevery=max(1, len(rows) // 8), **style)
    axes.set(xscale="log", yscale="log", xlabel=r"$1/\varepsilon$", ylabel="steps")


def reference_slope(axes: Axes, x: pd.Series, y: pd.Series, slope: float, shift: float) -> None:
    """A power law over the last part of a curve, `shift` times its height."""
    if len(x) < 2:
        return
    ends = np.array([x.min() ** 0.55 * x.max() ** 0.45, x.max()])
    heights = shift * y.max() * (ends / x.max()) ** slope
    axes.plot(ends, heights, **REFERENCE)
    middle = math.sqrt(ends.prod()), math.sqrt(heights.prod())
    label_at(axes, f"slope {slope:g}", middle, (0, -3), va="top", color=GREY)


def complexity_panel(
    axes: Axes, record: Record, shift: float, leave_out: Sequence[str] = ()
) -> None:
    """Measured and promised steps of each instance, and the theorem's slope under the first."""
    measured, promised = record.tables["complexity"], record.tables["promised"]
    instances = [name for name in promised["instance"].unique() if name not in leave_out]
    for k, name in enumerate(instances):
        steps_curve(axes, rows_of(measured, name), label=readable(name), **series(k))
        steps_curve(axes, rows_of(promised, name), **bound(k))
    first = rows_of(measured, instances[0])
    reference_slope(axes, 1 / first["eps"], first["steps"], record.result["rate"]["theory"], shift)
    axes.legend(loc="upper left")
