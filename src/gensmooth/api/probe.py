"""`Probe`, which measures the curvature along a user's own training."""

import math
import operator
import sys
from collections.abc import Callable, Sequence
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gensmooth.api.saving import disown, replace_answer, require_room
from gensmooth.core.errors import InputError
from gensmooth.core.files import write_text
from gensmooth.core.smoothness import Ell
from gensmooth.probing import points, trend
from gensmooth.probing.arrays import ArrayFunctions
from gensmooth.probing.text import text
from gensmooth.probing.tracking import TOLERANCE, Point, Source, Tracker

Loss = Callable[[], Any]
_LEDGER = "probe.written.json"
"""The list of a probe's saved files. It is apart, so that no answer of `check` replaces them."""


class Probe:
    """The gradient norm and the curvature along a training, which it leaves exactly as it was.

    Call `measure` in your loop. Printing the probe then gives the least envelope ℓ over the points,
    and says whether they tell the curvature from a constant. It is never a proof.

    Args:
        parameters: PyTorch's, such as `model.parameters()`. Frozen ones are left out.
        loss: A function of no arguments that returns a scalar tensor, on a batch that stays fixed.
            A list of such functions is added up, with at most two of their graphs in memory.
        gradient: For NumPy or JAX, in place of those two: x → ∇f(x). A point is an array, or a dict
            or list of arrays.
        hvp: With `gradient`, if you have it: (x, v) → ∇²f(x)v.
        log: A CSV file to which each point is added as it comes.
        resume: Whether to go on from the points that the log holds. Otherwise it must hold none.
        tolerance: Lanczos stops at this residual, as a fraction of its estimate.

    Example:
        >>> import numpy as np
        >>> from gensmooth import Probe
        >>> probe = Probe(gradient=lambda x: 4 * x**3)
        >>> for x in np.linspace(3, 1, 10):
        ...     point = probe.measure([x, 0.5 / x**3 - 0.5])
        >>> round(point.curvature, 3), probe.fit().rho
        (12.0, 0.67)
    """

    def __init__(
        self,
        parameters: Any = None,
        loss: Loss | Sequence[Loss] | None = None,
        *,
        gradient: Callable[[Any], Any] | None = None,
        hvp: Callable[[Any, Any], Any] | None = None,
        log: str | Path | None = None,
        resume: bool = False,
        tolerance: float = TOLERANCE,
    ) -> None:
        if not (isinstance(tolerance, Real) and 0 < tolerance < 1):
            raise InputError(f"tolerance must lie between 0 and 1, and is {tolerance!r}")
        if resume and log is None:
            raise InputError("resume needs a log to go on from")
        self._tracker: Tracker | None = Tracker(_source(parameters, loss, gradient, hvp), tolerance)
        self._file: Path | None = None
        self._rows: list[points.Row] = []
        if log is not None:
            self._file = _path(log, "log")
            self._rows = points.opened(self._file, resume)
            disown(self._file, _LEDGER)

    @classmethod
    def load(cls, path: str | Path) -> "Probe":
        """Read the points of a log, or of a folder that `save` wrote. It cannot measure more."""
        probe, path = cls.__new__(cls), _path(path, "path")
        probe._file = path / points.FILE if path.is_dir() else path
        probe._tracker, probe._rows = None, points.read(probe._file)
        return probe

    def measure(self, x: Any = None, *, step: int | None = None) -> Point:
        """Measure here, and return the `grad_norm`, `curvature`, `secant` and `products`.

        A loss that is not finite gives NaN. One that differs between two calls is an `InputError`.

        Args:
            x: The point, for a probe that was given `gradient`.
            step: Your own count of steps, which labels the point. By default, one after the last.
        """
        if self._tracker is None:
            raise InputError("a loaded probe has no loss; use Probe(..., log=FILE, resume=True)")
        if step is None:
            step = self._rows[-1][0] + 1 if self._rows else 0
        try:
            step = int(np.int64(operator.index(step)))
        except (TypeError, OverflowError):
            raise InputError(f"step must be a whole number, and is {step!r}") from None
        point = self._tracker.measure(x)
        self._rows.append((step, *point))
        if self._file is not None:
            points.append(self._file, self._rows)
        return point

    @property
    def points(self) -> pd.DataFrame:
        """A row for each measurement, by step: `grad_norm`, `curvature`, `secant`, `products`."""
        return points.as_table(self._rows)

    @property
    def slope(self) -> trend.Slope | None:
        """The slope of log curvature on log gradient norm: `value`, `low` and `high`, or None."""
        return trend.log_slope(self.points)

    def fit(self, rho: float | None = None) -> Ell:
        """Return the least envelope L₀ + L_ρu^ρ over the finite points.

        Args:
            rho: The exponent, such as 1 for (L₀, L₁)-smoothness. By default, the best up to 3.
        """
        if not (rho is None or (isinstance(rho, Real) and 0 <= rho < math.inf)):
            raise InputError(f"rho must be a number that is at least 0, and is {rho!r}")
        return trend.envelope(self.points, rho)

    def __str__(self) -> str:
        return text(self.points)

    __repr__ = __str__

    def save(self, folder: str | Path) -> list[Path]:
        """Write the points, the printed answer and the figure, and return their paths.

        They take the place of what a probe saved there before. If a log or a file of yours is in
        the way, nothing is written, and the error is an `InputError`.
        """
        from gensmooth.probing.figure import draw
        from gensmooth.render import style

        table = _path(folder, "folder") / points.FILE
        # The probe's own log stays as it is.
        is_own = (
            self._file is not None and table.exists() and table.resolve() == self._file.resolve()
        )
        is_log = is_own and table.name not in require_room(table.parent, [], [], _LEDGER)

        def write(scratch: Path) -> None:
            if not is_log:
                points.write(scratch / points.FILE, self._rows)
            write_text(scratch / "probe.txt", f"{self}\n")
            with style.using():
                style.save(draw(self.points), scratch / "probe")

        return [table] * is_log + replace_answer(table.parent, write, [], _LEDGER)


def _path(path: Any, name: str) -> Path:
    """Return a path that outlasts a change of folder."""
    if not isinstance(path, str | PathLike):
        raise InputError(f"{name} must be a path, and is {path!r}")
    return Path(path).expanduser().absolute()


def _source(parameters: Any, loss: Any, gradient: Any, hvp: Any) -> Source:
    """Choose between PyTorch and arrays by the arguments that were given."""
    losses = list(loss) if isinstance(loss, list | tuple) else [loss]
    if parameters is None and loss is None and callable(gradient):
        if not (hvp is None or callable(hvp)):
            raise InputError("hvp must be a function of x and v")
        return ArrayFunctions(gradient, hvp)
    # Whoever has PyTorch's parameters has imported it.
    is_pytorch = parameters is not None and loss is not None and "torch" in sys.modules
    if not (is_pytorch and gradient is None and hvp is None):
        raise InputError(
            "for PyTorch write Probe(model.parameters(), loss), and for NumPy or JAX "
            "Probe(gradient=g), where g is a function"
        )
    if not (losses and all(map(callable, losses))):
        raise InputError(
            "loss must be a function that returns the loss, such as lambda: f(model(x))"
        )
    from gensmooth.probing.pytorch import TorchLoss

    return TorchLoss(parameters, losses)
