"""The Python objects that a caller gives (ℓ, callables, tensors, tables), turned into ours."""

from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from gensmooth.checking.formula.curvature import as_ell
from gensmooth.checking.language.reading import read_ell, show_ell
from gensmooth.checking.request import DataRequest
from gensmooth.core.arrays import Array
from gensmooth.core.errors import InputError
from gensmooth.core.smoothness import Ell
from gensmooth.core.validation import validated
from gensmooth.engine.noise import Supplied
from gensmooth.problems.callables import Callables

NumpyFunction = Callable[[Array], Any]
HessianProduct = Callable[[Array, Array], Any]
Gradient = NumpyFunction | bool | None
StochasticGradient = Callable[[Array, np.random.Generator], Any]
Point = str | Mapping[str, float] | ArrayLike
GIVEN_FUNCTION = "the given function"


def stated_ell(ell: str | Ell) -> tuple[Ell, str | None]:
    """Return the caller's ℓ, and how to show it if its three constants may not describe it."""
    if isinstance(ell, Ell):
        return ell, GIVEN_FUNCTION if ell.function else None
    if callable(ell):
        raise InputError("give a callable ell with its envelope: Ell(L0, Lrho, rho, function)")
    typed = read_ell(str(ell))
    return as_ell(typed), show_ell(typed)


def as_formula(ell: Ell) -> str:
    """Write an `Ell` as a formula in u, with every digit."""
    if ell.function:
        raise InputError("to certify a formula, give ell as a formula in u")
    return f"{float(ell.L0)!r} + {float(ell.Lrho)!r} * u^{float(ell.rho)!r}"


def refuse_gradient(gradient: Gradient, hvp: HessianProduct | None = None) -> None:
    """Refuse derivatives that were given with a formula."""
    if gradient is not None:
        raise InputError("a formula is differentiated exactly, so it takes no gradient")
    if hvp is not None:
        raise InputError("a formula is differentiated exactly, so it takes no hvp")


def as_callables(
    f: NumpyFunction, gradient: Gradient, x0: Point, hvp: HessianProduct | None = None
) -> Callables:
    """Wrap a user's functions so that they take and return NumPy's, and try them at the start."""
    if not (callable(f) and (callable(gradient) or gradient is True)):
        raise InputError("f must be a formula, or a callable given together with gradient=")
    wrap = partial(_wrap_and_try, f, gradient, hvp, as_vector(x0, "x0"))
    try:
        return wrap(np.asarray)
    except InputError as error:
        # A tensor as the start may mean that the functions take only tensors.
        if not (hasattr(x0, "new_tensor") and error.__cause__):
            raise
    return wrap(partial(_tensor_like, x0))


def as_supplied(function: StochasticGradient, x0: Array, claims: Mapping[str, Any]) -> Supplied:
    """Wrap a user's stochastic gradient, and require that it draws from its generator alone."""
    if claims.get("noise"):
        raise InputError("give stochastic_gradient or noise, not both")
    if not callable(function):
        raise InputError("stochastic_gradient must be a function of x and a NumPy Generator")

    def sample(x: Array, rng: np.random.Generator) -> Array:
        try:
            drawn = np.asarray(_without_tensors(function(x, rng)), dtype=float).ravel()
        except (ArithmeticError, ValueError) as error:
            if np.array_equal(x, x0):
                raise InputError(f"stochastic_gradient fails at the start: {error!r}") from error
            return np.full(len(x), np.nan)  # As `math.log` fails outside its domain.
        except Exception as error:
            raise InputError(f"stochastic_gradient(x, rng) fails: {error!r}") from error
        if drawn.shape != x0.shape:
            raise InputError(f"stochastic_gradient must return {len(x0)} numbers, as x0 has")
        return drawn

    first, again = (sample(x0.copy(), np.random.default_rng(0)) for _ in range(2))
    if not np.isfinite(first).all():
        raise InputError("stochastic_gradient is not finite at the start")
    if not np.allclose(first, again, rtol=1e-5, atol=0):
        raise InputError(
            "stochastic_gradient gives two results for the same x and rng; "
            "draw every random number from rng"
        )
    return Supplied(sample, claims.get("sigma"))


def _wrap_and_try(f: Any, gradient: Any, hvp: Any, x0: Array, convert: NumpyFunction) -> Callables:
    """Wrap functions that take vectors as `convert` makes them, and test their results' sizes."""

    def wrapped(function: Any) -> Any:
        return lambda *vectors: _without_tensors(function(*map(convert, vectors)))

    value, slope = _apart(wrapped(f)) if gradient is True else (wrapped(f), wrapped(gradient))
    product = None if hvp is None else wrapped(hvp)
    if _size_at_start("f", value, x0) != 1:
        raise InputError("f must return one number, or that and its gradient with gradient=True")
    if _size_at_start("gradient", slope, x0) != len(x0):
        raise InputError(f"f must return one number, and gradient {len(x0)}, as x0 has")
    name = "hvp, called with two vectors x and v,"
    if product and _size_at_start(name, product, x0, np.ones_like(x0)) != len(x0):
        raise InputError(f"hvp(x, v) must return the vector ∇²f(x)v, of {len(x0)} numbers")
    return Callables(value, slope, x0, product)


@np.errstate(all="ignore")
def _size_at_start(name: str, function: Any, *vectors: Array) -> int:
    """Count the numbers that the function returns. There are none if it returns anything else."""
    try:
        result = function(*map(np.copy, vectors))
    except (InputError, MemoryError):
        raise
    except Exception as error:
        hint = ". It is given tensors only if x0 is one" if "Tensor" in str(error) else ""
        raise InputError(
            f"{name} fails at the start: {type(error).__name__}: {error}{hint}"
        ) from error
    try:
        return 0 if result is None else np.asarray(result, dtype=float).size
    except (TypeError, ValueError):
        return 0


def _apart(both: NumpyFunction) -> tuple[NumpyFunction, NumpyFunction]:
    """Split a function that returns f and its gradient. Both at one point cost one call."""

    @lru_cache(maxsize=1)
    def at(point: bytes) -> Any:
        pair = both(np.frombuffer(point).copy())
        if not (isinstance(pair, tuple | list) and len(pair) == 2):
            raise InputError("with gradient=True, f must return the pair (value, gradient)")
        return pair

    return (lambda x: at(x.tobytes())[0]), (lambda x: at(x.tobytes())[1])


def _without_tensors(value: Any) -> Any:
    """Turn PyTorch's tensors into arrays, also in a list. They are known by their methods alone."""
    if isinstance(value, tuple | list):
        return [_without_tensors(item) for item in value]
    if not hasattr(value, "detach"):
        return value
    if "float16" in str(getattr(value, "dtype", "")):
        raise InputError("half precision is too coarse for differences; use float32 or float64")
    return value.detach().cpu().numpy()


def _tensor_like(x0: Any, x: Array) -> Any:
    """Make x a tensor with the precision, the device and the `requires_grad` of x0."""
    model = x0 if x0.is_floating_point() else x0.double()
    return model.new_tensor(x, requires_grad=x0.requires_grad)


def as_vector(values: Any, what: str, length: int | None = None) -> Array:
    """Make a flat vector of finite floats, or refuse the argument that is named `what`."""
    values = _without_tensors(values)
    try:
        x = np.array(values, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        raise InputError(f"for callables, {what} must be a vector of numbers") from None
    if x.shape != (length or len(x),) or not (x.size and np.isfinite(x).all()):
        raise InputError(
            f"{what} must be a flat vector of {length or 'one or more'} finite numbers"
        )
    return x


def data_request(keys: dict[str, Any]) -> DataRequest:
    """Validate a request whose data is a path, a DataFrame, an array or a sparse matrix."""
    if np.ndim(keys.get("features", "")) == 1:
        keys = keys | {"features": list(map(str, keys["features"]))}
    if isinstance(keys.get("data"), str | PathLike | None):
        return validated(DataRequest, keys, "the argument")
    from gensmooth.checking.data import TableRequest

    table, target = _as_table(keys["data"], keys.get("target"))
    keys = keys | {"data": "a table in memory", "target": target}
    return TableRequest(**validated(DataRequest, keys, "the argument").model_dump(), table=table)


def _as_table(data: Any, target: Any) -> tuple[pd.DataFrame, str]:
    """Return the table with its target, and the target's name. Values with no name are named y."""
    from gensmooth.problems.data.reading import as_table

    if target is None:
        raise InputError("the argument target is missing")
    try:
        table = data if isinstance(data, pd.DataFrame) else as_table(data)
    except InputError:
        raise
    except (TypeError, ValueError):
        raise InputError("data must be a path, a DataFrame, or a matrix of rows") from None
    if np.ndim(target) == 0:
        return table, str(target)
    if np.shape(target) not in [(len(table),), (len(table), 1)]:
        raise InputError(
            f"target must name a column, or have a value for each of {len(table):,} rows"
        )
    labelled = isinstance(data, pd.DataFrame) and isinstance(target, pd.Series)
    if labelled and not target.index.equals(table.index):
        raise InputError("target and data have different indexes, so their rows may not match")
    name = "y" if getattr(target, "name", None) is None else str(target.name)
    table = table.set_axis([*map(str, table.columns)], axis=1)
    if name in table:
        raise InputError(f"data has a column {name!r} already; give that name as the target")
    return table.assign(**{name: np.ravel(target)}), name
