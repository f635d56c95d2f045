"""`attack`, and the answer that it gives."""

import copy
from pathlib import Path
from typing import Any

import numpy as np

from gensmooth.api.arguments import stated_ell
from gensmooth.api.saving import replace_answer
from gensmooth.attacking.description import as_python
from gensmooth.attacking.examine import findings, shown
from gensmooth.attacking.limits import FunctionClass
from gensmooth.attacking.record import record_of, with_drawn_numbers
from gensmooth.attacking.request import MOST_STEPS_UNCOMPILED, Request, read_request
from gensmooth.attacking.search import Search
from gensmooth.attacking.text import text
from gensmooth.checking.language import reading
from gensmooth.core.errors import InputError
from gensmooth.core.files import write_text
from gensmooth.core.records import Record
from gensmooth.core.smoothness import Ell
from gensmooth.core.validation import validated
from gensmooth.verify.runs import Run

FILES = [
    "curve.csv", "figure.pdf", "figure.png", "iterates.csv", "labels.json", "pieces.csv",
    "result.json", "worst.py",
]  # fmt: skip
"""Those that an attack saves."""


class Attack:
    """What `attack` found. Printing it gives the text of `gensmooth attack`.

    Attributes:
        broken: Whether a claim fails on the function, in mpmath too.
        worst: The measure after the last step. It is None if the run overflows or leaves the
            domain.
        bound: The bound there, or None if there is none.
        ratio: The first over the second, or None.
        x0: The start.

    Example:
        >>> from gensmooth import attack
        >>> found = attack(ell="1", steps=5, convex=True, R=1, step="1")
        >>> round(1 / found.worst, 4), found.x0, round(1 / found.gradient(found.x0), 2)
        (22.0, 1.0, 11.0)
    """

    def __init__(self, record: Record, run: Run) -> None:
        self._record, self._run = record, run
        self.broken: bool = record.result["broken"]
        self.worst: float | None = record.result["worst"]
        self.bound: float | None = record.result["bound"]
        self.ratio: float | None = record.result["ratio"]
        self.x0: float = record.result["function"]["x0"]

    def __str__(self) -> str:
        return text(self._record)

    __repr__ = __str__

    def f(self, x: float) -> float:
        """The worst function. Its least value is 0, and it is infinite outside its domain.

        Args:
            x: A number.
        """
        return float(self._run.problem.values(np.full((1, 1), float(x)))[0])

    def gradient(self, x: float) -> float:
        """Its derivative.

        Args:
            x: A number.
        """
        return float(self._run.problem.gradients(np.full((1, 1), float(x)))[0, 0])

    def as_json(self) -> dict[str, Any]:
        """What `gensmooth attack --json` prints."""
        return copy.deepcopy(self._record.result)

    def save(self, folder: str | Path) -> list[Path]:
        """Write the function as worst.py and as a table of pieces, the record and the figure.

        They take the place of an earlier answer in the folder. If a file of yours is in the way,
        nothing is written, and the error is an `InputError`.

        Args:
            folder: It is made if it does not exist. The paths of all the files are returned.
        """
        return replace_answer(Path(folder), self._write, inputs=[])

    def _write(self, folder: Path) -> None:
        from gensmooth.attacking.figure import draw
        from gensmooth.render import style

        record = with_drawn_numbers(self._record, self._run)
        record.write_to(folder)
        write_text(folder / "worst.py", as_python(self._run.problem))
        with style.using():
            style.save(draw(record), folder / "figure")


def attack(
    theorem: str | Path | None = None, *, ell: str | Ell, steps: int, **options: Any
) -> Attack:
    """Search the ℓ-smooth functions of one variable for the worst, and so for a counterexample.

    Args:
        theorem: The name of one of ours, or the Python file of one of yours. Without it, give
            `step`.
        ell: A formula in u, or an `Ell`.
        steps: The number of steps T, up to 100,000.
        options: convex and mu, for the class; R, g0 and gap0, the upper limits on the distance, the
            gradient norm and the gap at the start; seed; and step, momentum, bound and measure,
            which are formulas for a rule of your own.

    Example:
        >>> from gensmooth import attack
        >>> rule = {"step": "1/ell(u)", "bound": "R^2/(2T)"}
        >>> found = attack(ell="1 + u", steps=5, convex=True, R=10, **rule)
        >>> found.broken, round(found.worst), found.bound
        (True, 147, 10.0)
    """
    if not isinstance(theorem, str | Path | None):
        raise InputError("theorem must be a name, or the path of a Python file")
    given = {key: value for key, value in options.items() if value is not None}
    request = validated(Request, given | {"steps": steps}, "the value of")
    smoothness, words = stated_ell(ell)
    formula = None if isinstance(ell, Ell) else reading.ell(str(ell))
    words = words or f"{smoothness.L0:g} + {smoothness.Lrho:g}*u^{smoothness.rho:g}"
    target, space = read_request(
        theorem, request, FunctionClass(smoothness, False, formula=formula)
    )
    search = Search(target, space, request.seed)
    if not search.trials.method.compiles and request.steps > MOST_STEPS_UNCOMPILED:
        raise InputError(
            f"this rule runs as plain Python, so the limit on steps is {MOST_STEPS_UNCOMPILED:,}. "
            "To be compiled, a rule must get its constants as the Method's numbers"
        )
    found = findings(target, search)
    return Attack(record_of(request, words, target, space, found, search.tried), shown(found).run)
