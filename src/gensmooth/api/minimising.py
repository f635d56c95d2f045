"""`minimise`, which runs a method with no theorem and no check, and the iterates that it gives."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from inspect import Parameter, signature
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from gensmooth.api import arguments
from gensmooth.api.arguments import Gradient, NumpyFunction, Point
from gensmooth.checking.language.reading import read_function
from gensmooth.checking.request import FormulaRequest
from gensmooth.core.arrays import Array
from gensmooth.core.errors import InputError
from gensmooth.core.problem import Objective, Problem
from gensmooth.core.smoothness import Ell
from gensmooth.core.validation import Count, Number, Seed, Settings, validated
from gensmooth.engine.driver import Stop, drive
from gensmooth.engine.rule import Method, Oracle, State
from gensmooth.engine.seeds import checkpoints, seed_keys
from gensmooth.engine.state import reads_ell
from gensmooth.engine.user_code import as_python, located
from gensmooth.problems.callables import check_derivatives
from gensmooth.problems.formula import Formula
from gensmooth.symbolic.floats import stable

MOST_NUMBERS_IN_A_PATH = 10**8
MOST_NOISY_STEPS = 10**6
_ARGUMENTS_OF_ETA = ["t", "u", "gap"]


class _Arguments(Settings):
    """The numbers among the arguments of `minimise`."""

    eta: Annotated[Number, Field(gt=0)] | None
    steps: Annotated[Count, Field(le=10**8)]
    sigma: Annotated[Number, Field(ge=0)]
    seed: Seed
    f_star: Number | None


@dataclass(frozen=True, eq=False)
class Iterates:
    """A run of `minimise`.

    Attributes:
        x: The last iterate. A run that diverges ends in NaN or inf.
        gradient_norms: One for each t from 0 to `steps`: at x_t, or at the query point.
        values: f(x_t), or None under noise, where f is not evaluated.
        path: Every x_t, one per row, or None unless it was asked for.
        stop: "budget" if all went well, "not finite" if the run overflows or leaves the domain,
            and "invalid step" if the rule gives NaN or a negative step size. From such a step on,
            all is NaN.
        stopped_at: The t at which that happened.

    Example:
        >>> from gensmooth import minimise
        >>> run = minimise("gd", "cosh(x)", "x=9", eta=1, steps=100)
        >>> run.stop, run.stopped_at
        ('not finite', 1)
    """

    x: Array
    gradient_norms: Array
    values: Array | None
    path: Array | None
    stop: str
    stopped_at: int


def minimise(
    method: str | Method | Callable[..., float],
    f: str | NumpyFunction,
    x0: Point,
    *,
    eta: float | Callable[..., float] | Sequence[float] | None = None,
    steps: int | None = None,
    gradient: Gradient = None,
    sigma: float = 0.0,
    seed: int = 0,
    ell: str | Ell | None = None,
    f_star: float | None = None,
    path: bool = False,
    **parameters: float,
) -> Iterates:
    """Run a method for a number of steps.

    Args:
        method: "sgd", a name that `Method.named` takes, a `Method`, or just its update rule.
        f: A formula, or a function of a NumPy vector.
        x0: The start, as for `check`.
        eta: The step size: a number, a list with one for each step, or a function whose arguments
            are named from `t`, `u` and `gap`. A list or a function is not compiled.
        steps: At most 1e8, or 1e6 under noise. By default, as many as the list `eta` has.
        gradient: Of a function, or True if f returns (value, gradient).
        sigma: The level of the noise that is added to the gradient. Not for gd or nag.
        seed: Of that noise.
        ell: For a rule that reads ℓ, such as tyurin. It is not checked.
        f_star: For a step size or a rule that reads the gap. A rule takes it to be 0 by default.
        path: Whether to keep every iterate, up to 1e8 numbers.
        parameters: The method's others, such as `beta` or `gamma`.

    Example:
        >>> from gensmooth import minimise
        >>> minimise("gd", "x^2/2", "x=8", eta=[0.5, 0.25], path=True).path.ravel()
        array([8., 4., 3.])
        >>> run = minimise("gd", "cosh(x)", "x=9", eta=lambda u: 1 / (1 + u), steps=50)
        >>> bool(run.gradient_norms[-1] < 1e-9)
        True
    """
    listed = _as_list(eta) if np.iterable(eta) and not isinstance(eta, str) else None
    schedule: Any = eta if callable(eta) else listed
    steps = len(listed) if steps is None and listed is not None else steps
    if steps is None:
        raise InputError("give the number of steps, such as steps=100")
    constant = eta if schedule is None else 1.0  # A schedule overwrites it at each step.
    numbers = {"eta": constant, "steps": steps, "sigma": sigma, "seed": seed, "f_star": f_star}
    asked = validated(_Arguments, numbers, "the argument")
    noisy = method == "sgd" or asked.sigma > 0
    rule = _method(method, parameters if asked.eta is None else parameters | {"eta": asked.eta})
    if schedule is not None:
        rule = _scheduled(rule, schedule)
    if listed is not None and len(listed) < asked.steps:
        raise InputError(f"eta lists {len(listed):,} steps, and {asked.steps:,} are asked for")
    if callable(eta) and "gap" in _arguments_of(eta) and (f_star is None or noisy):
        raise InputError("a step that reads the gap needs f_star, and no noise")
    if method == "polyak" and (f_star is None or noisy):
        raise InputError("polyak needs f_star, and no noise")
    if ell is None and reads_ell(rule):
        raise InputError("this method reads ℓ, so give ell, such as '1 + u'")
    if noisy and (method == "gd" or rule.query):
        raise InputError("sigma is for sgd, and for the other methods that have no query point")
    if noisy and asked.steps > MOST_NOISY_STEPS:
        raise InputError(
            "under noise a run takes at most 1e6 steps, as it stops to record each one"
        )
    objective, x0 = _objective(f, gradient, x0)
    if path and (asked.steps + 1) * len(x0) > MOST_NUMBERS_IN_A_PATH:
        raise InputError("a path may hold at most 1e8 numbers; take fewer steps")
    smoothness = Ell(1) if ell is None else arguments.stated_ell(ell)[0]
    problem = Problem("f", objective, x0, smoothness, asked.f_star or 0.0)
    with np.errstate(all="ignore"):
        return (_with_noise if noisy else _without_noise)(rule, problem, asked, path)


def _as_list(eta: Any) -> Array:
    """Make a vector of the listed step sizes."""
    try:
        return np.array(eta, dtype=float).reshape(len(eta))
    except (TypeError, ValueError):
        raise InputError("a list eta must be flat, and hold numbers") from None


def _method(method: Any, numbers: dict[str, float]) -> Method:
    """Make the method from its name, its update rule or a `Method`, with these numbers."""
    if isinstance(method, str):
        return Method.named("gd" if method == "sgd" else method, **numbers)
    if not isinstance(method, Method):
        return Method(method, numbers)
    if unknown := numbers.keys() - method.numbers.keys():
        raise InputError(f"this method has no number {min(unknown)}")
    return replace(method, numbers={**method.numbers, **numbers})


def _arguments_of(eta: Callable[..., float]) -> list[str]:
    """Name those of t, u and gap that a step size, given as a function, asks for."""
    parameters = signature(eta).parameters.values()
    if any(a.name not in _ARGUMENTS_OF_ETA and a.default is Parameter.empty for a in parameters):
        names = ", ".join(_ARGUMENTS_OF_ETA)
        raise InputError(f"the arguments of a step must be named from {names}")
    return [a.name for a in parameters if a.name in _ARGUMENTS_OF_ETA]


def _scheduled(method: Method, eta: Callable[..., float] | Array) -> Method:
    """Make the method's η follow a list or a function. It then runs as plain Python."""
    if method.query:
        raise InputError("a method with a query point, such as nag, takes only a constant eta")
    names = _arguments_of(eta) if callable(eta) else []
    move = as_python(method.update, is_a_formula=False)

    def update(s: State, f: Oracle) -> float:
        if callable(eta):
            where = {"t": int(s.t), "u": s.u, "gap": np.maximum(s.gap, 0.0)}
            with located(getattr(eta, "__code__", update.__code__)):
                s.eta = eta(**{name: where[name] for name in names})
        else:
            s.eta = eta[int(s.t)]
        return move(s, f)

    return replace(method, update=update, compiles=False)


def _objective(f: Any, gradient: Gradient, x0: Point) -> tuple[Objective, Array]:
    """Return the objective of a formula or of callables, and x₀ as a vector."""
    if isinstance(f, str):
        arguments.refuse_gradient(gradient)
        typed = validated(FormulaRequest, {"formula": f, "x0": x0}, "the argument")
        read = read_function(typed.formula, typed.x0)
        return _formula(read.expression, tuple(read.symbols), tuple(read.domain)), read.x0
    callables = arguments.as_callables(f, gradient, x0)
    check_derivatives(callables)
    return callables, callables.x0


@lru_cache(maxsize=32)
def _formula(expression: Any, symbols: tuple[Any, ...], domain: tuple[Any, ...]) -> Formula:
    """Make a formula once, so that a further call finds its kernels compiled."""
    return Formula(stable(expression), symbols, domain=domain)


def _without_noise(
    method: Method, problem: Problem, asked: _Arguments, keep_path: bool
) -> Iterates:
    """Run the method with exact gradients, block by block."""
    norms, gaps = np.full((2, asked.steps + 1), np.nan)
    path = np.full((asked.steps + 1, len(problem.x0)), np.nan) if keep_path else None
    stop, last = Stop.BUDGET, asked.steps
    for block in drive(method, problem, asked.steps, keep_path):
        first, count, x = int(block.t[0]), len(block.t), block.x
        if stop is Stop.BUDGET and (fault := block.fault()):
            stop, last = fault[0], first + fault[1]
        if stop is Stop.INVALID_STEP:
            count, x = last - first + 1, np.full_like(x, np.nan)
        rows = slice(first, first + count)
        norms[rows], gaps[rows] = block.grad_norm[:count], block.gap[:count]
        if path is not None and block.path is not None:
            path[rows] = block.path[:count]
        if stop is Stop.INVALID_STEP:
            break
    return Iterates(x, norms, gaps + problem.f_star, path, stop.value, last)


def _with_noise(method: Method, problem: Problem, asked: _Arguments, keep_path: bool) -> Iterates:
    """Run the method on one seed of the noise, and stop at every step to record it."""
    keys, times = seed_keys(asked.seed, "own", range(1)), range(asked.steps + 1)
    norms, path, stop, last = [], [], Stop.BUDGET, asked.steps
    for t, at in enumerate(checkpoints(method, problem, asked.sigma, keys, times)):
        x = at.x[:, 0].copy()
        norms.append(math.sqrt((at.gradient * at.gradient).cumsum()[-1]))
        if keep_path:
            path.append(x)
        if stop is Stop.BUDGET and not math.isfinite(norms[-1] + x[0]):
            stop, last = (Stop.INVALID_STEP, t - 1) if np.isnan(x).any() else (Stop.NOT_FINITE, t)
    kept = np.array(path) if keep_path else None
    return Iterates(x, np.array(norms), None, kept, stop.value, last)
