"""The Python interface: check a function against the theorems, and run the three methods."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gensmooth.checking import checked, text
from gensmooth.checking.diagnosis import callables
from gensmooth.checking.diagnosis.claim import as_ell
from gensmooth.checking.diagnosis.formula import diagnose
from gensmooth.checking.diagnosis.gradient import check_gradient
from gensmooth.checking.language import statement
from gensmooth.checking.settings import Claims, MethodRun, OwnProblem
from gensmooth.core.arrays import Array
from gensmooth.core.errors import InputError
from gensmooth.core.files import write_text
from gensmooth.core.records import Record
from gensmooth.core.smoothness import Ell
from gensmooth.core.validation import validated
from gensmooth.core.verdicts import Verdict
from gensmooth.methods.driver import drive
from gensmooth.methods.gd import gd
from gensmooth.methods.nag import nag
from gensmooth.methods.noise import seed_keys
from gensmooth.methods.seeds import checkpoints
from gensmooth.problems.callables import Callables
from gensmooth.problems.formula import Formula
from gensmooth.problems.problem import Objective, Problem

__all__ = ["Answer", "Ell", "InputError", "Iterates", "Theorem", "check", "minimise"]

NumpyFunction = Callable[[Array], Any]
Start = str | Mapping[str, float] | ArrayLike


@dataclass(frozen=True)
class Theorem:
    """One theorem on one function. What does not apply, or was not reached, is None."""

    verdict: str
    reason: str
    steps_promised: float | None
    steps_observed: int | None
    G: float | None = None
    L: float | None = None
    eta: float | None = None


class Answer:
    """What `check` found. Printing it gives the text of `gensmooth check`."""

    def __init__(self, record: Record) -> None:
        self._record = record

    def __str__(self) -> str:
        return text.text(self._record)

    __repr__ = __str__

    @property
    def ok(self) -> bool:
        """No claim is refuted, and no theorem is violated."""
        result = self._record.result
        return not result["claim_refuted"] and result["verdict"] != Verdict.VIOLATED

    @property
    def theorems(self) -> dict[str, Theorem]:
        keys = ["verdict", "reason", "steps_promised", "steps_observed"]
        return {
            name: Theorem(*(found[key] for key in keys), **found["constants"] or {})
            for name, found in self._record.result["theorems"].items()
        }

    def as_json(self) -> dict[str, Any]:
        return copy.deepcopy(self._record.result)

    def save(self, folder: str | Path) -> list[Path]:
        """Write the record, its plotted numbers, a LaTeX table and the figure."""
        from gensmooth.checking.figure import draw
        from gensmooth.checking.table import theorems_table
        from gensmooth.render import style

        folder = Path(folder)
        self._record.write_to(folder)
        write_text(folder / "table.tex", theorems_table(self._record).latex())
        style.save(draw(self._record), folder / "figure")
        return [folder / name for name in ("figure.pdf", "figure.png", "table.tex", "result.json")]


def check(
    f: str | NumpyFunction,
    x0: Start,
    *,
    gradient: NumpyFunction | None = None,
    ell: str | Ell | None = None,
    x_star: Start | None = None,
    **options: Any,
) -> Answer:
    """Check a formula, or NumPy callables with a stated ℓ, against each upper-bound theorem.

    The options are the keys of a problem file: convex, mu, f_star, eps, sigma, delta, seeds, seed
    and max_steps, and for a formula also name, box and domain.
    """
    if isinstance(f, str):
        _refuse_gradient(gradient)
        if isinstance(ell, Ell):
            if ell.function:
                raise InputError("to certify a formula, give ell as a formula in u")
            ell = f"{float(ell.L0)!r} + {float(ell.Lrho)!r} * u^{float(ell.rho)!r}"
        typed = {"formula": f, "x0": x0, "ell": ell, "x_star": x_star}
        return answer_to(validated(OwnProblem, options | typed, "the argument"))
    objective, start = _callables(f, gradient, x0)
    if ell is None:
        raise InputError("callables need a stated ell, such as Ell(1, 1, 1) or '1 + u'")
    claims = validated(Claims, options, "the argument")
    minimiser = None if x_star is None else _vector(x_star, "x_star", len(start))
    if callable(ell) and not isinstance(ell, Ell):
        raise InputError("give a callable ell with its envelope: Ell(L0, Lrho, rho, function)")
    claim = None
    if not isinstance(ell, Ell):
        typed_ell = statement.ell(str(ell))
        ell, claim = as_ell(typed_ell), statement.show_ell(typed_ell)
    elif ell.function:
        claim = "the given function"
    found = callables.diagnose(objective, start, ell, claim, claims, minimiser)
    return Answer(checked.apply_theorems(found, claims).record())


def answer_to(problem: OwnProblem) -> Answer:
    return Answer(checked.apply_theorems(diagnose(problem), problem).record())


class Iterates(NamedTuple):
    x: Array
    """The last iterate."""
    gradient_norms: Array
    """One for each t from 0 to `steps`: at x_t, or for NAG at y_t."""
    values: Array | None
    """f(x_t), which SGD does not evaluate."""


def minimise(
    method: Literal["gd", "nag", "sgd"],
    f: str | NumpyFunction,
    x0: Start,
    *,
    eta: float,
    steps: int,
    gradient: NumpyFunction | None = None,
    sigma: float = 0.0,
    seed: int = 0,
) -> Iterates:
    """Run GD, Algorithm 1 or SGD at a constant step. A run that diverges gives NaN or inf."""
    given = {"method": method, "eta": eta, "steps": steps, "sigma": sigma, "seed": seed}
    run = validated(MethodRun, given, "the argument")
    objective: Objective
    if isinstance(f, str):
        _refuse_gradient(gradient)
        typed = validated(OwnProblem, {"formula": f, "x0": x0}, "the argument")
        read = statement.function(typed.formula, typed.x0)
        objective, x = Formula(read.stable, read.symbols, domain=read.domain), read.x0
    else:
        objective, x = _callables(f, gradient, x0)
        check_gradient(objective, x)
    # The methods read neither ℓ nor f*.
    problem = Problem("f", objective, x.copy(), Ell(1), 0.0)
    with np.errstate(all="ignore"):
        if run.method == "sgd":
            keys, times = seed_keys(run.seed, "own", range(1)), range(run.steps + 1)
            norms = []
            for at in checkpoints(gd(run.eta), problem, run.sigma, keys, times):
                norms.append(np.linalg.norm(at.gradient))
            return Iterates(at.x[:, 0], np.array(norms), None)
        rows = []
        for b in drive((gd if run.method == "gd" else nag)(run.eta), problem, run.steps):
            rows.append((b.grad_norm[b.new], b.gap[b.new]))
    return Iterates(b.x, *np.hstack(rows))


def _refuse_gradient(gradient: NumpyFunction | None) -> None:
    if gradient is not None:
        raise InputError("a formula is differentiated exactly, so it takes no gradient")


def _callables(
    f: NumpyFunction, gradient: NumpyFunction | None, x0: Start
) -> tuple[Callables, Array]:
    if not (callable(f) and callable(gradient)):
        raise InputError("f must be a formula, or a callable given together with gradient=")
    x = _vector(x0, "x0")
    with np.errstate(all="ignore"):
        value = f(x.copy())
        if value is None or np.size(value) != 1 or np.size(gradient(x.copy())) != len(x):
            raise InputError(f"f must return one number, and gradient {len(x)}, as x0 has")
    return Callables(f, gradient, x), x


def _vector(values: Any, what: str, length: int | None = None) -> Array:
    try:
        x = np.array(values, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        raise InputError(f"for callables, {what} must be a vector of numbers") from None
    if x.shape != (length or len(x),) or not (x.size and np.isfinite(x).all()):
        raise InputError(
            f"{what} must be a flat vector of {length or 'one or more'} finite numbers"
        )
    return x
