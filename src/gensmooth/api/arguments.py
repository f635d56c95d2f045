"""A function, a start and an ℓ, as Python gives them."""

from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gensmooth.checking.formula.claim import as_ell
from gensmooth.checking.language import reading
from gensmooth.core.arrays import Array
from gensmooth.core.errors import InputError
from gensmooth.core.smoothness import Ell
from gensmooth.problems.callables import Callables

NumpyFunction = Callable[[Array], Any]
HessianProduct = Callable[[Array, Array], Any]
Gradient = NumpyFunction | bool | None
Start = str | Mapping[str, float] | ArrayLike
GIVEN_FUNCTION = "the given function"


def stated_ell(ell: str | Ell) -> tuple[Ell, str | None]:
    """The ℓ, and how to show it if its three constants may not describe it."""
    if isinstance(ell, Ell):
        return ell, GIVEN_FUNCTION if ell.function else None
    if callable(ell):
        raise InputError("give a callable ell with its envelope: Ell(L0, Lrho, rho, function)")
    typed = reading.ell(str(ell))
    return as_ell(typed), reading.show_ell(typed)


def refuse_gradient(gradient: Gradient, hvp: HessianProduct | None = None) -> None:
    if gradient is not None:
        raise InputError("a formula is differentiated exactly, so it takes no gradient")
    if hvp is not None:
        raise InputError("a formula is differentiated exactly, so it takes no hvp")


def as_callables(
    f: NumpyFunction, gradient: Gradient, x0: Start, hvp: HessianProduct | None = None
) -> tuple[Callables, Array]:
    """Wrap a user's functions so that they take and return NumPy's, and try them at the start."""
    if not (callable(f) and (callable(gradient) or gradient is True)):
        raise InputError("f must be a formula, or a callable given together with gradient=")
    x = as_vector(x0, "x0")
    try:
        return _tried(f, gradient, hvp, x, np.asarray), x
    except InputError as error:
        # A tensor as the start may mean that the functions take only tensors.
        if not (hasattr(x0, "new_tensor") and error.__cause__):
            raise
    return _tried(f, gradient, hvp, x, partial(_tensor_like, x0)), x


def _tried(f: Any, gradient: Any, hvp: Any, x: Array, convert: Callable[[Array], Any]) -> Callables:
    def wrapped(function: Any) -> Any:
        return lambda *vectors: _without_tensors(function(*map(convert, vectors)))

    value, slope = _apart(wrapped(f)) if gradient is True else (wrapped(f), wrapped(gradient))
    product = None if hvp is None else wrapped(hvp)
    if _size_at_start("f", value, x) != 1:
        raise InputError("f must return one number, or that and its gradient with gradient=True")
    if _size_at_start("gradient", slope, x) != len(x):
        raise InputError(f"f must return one number, and gradient {len(x)}, as x0 has")
    name = "hvp, called with two vectors x and v,"
    if product and _size_at_start(name, product, x, np.ones_like(x)) != len(x):
        raise InputError(f"hvp(x, v) must return the vector ∇²f(x)v, of {len(x)} numbers")
    return Callables(value, slope, x, product)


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


def _tensor_like(start: Any, x: Array) -> Any:
    """Make a tensor with the start's precision and device, and its `requires_grad`."""
    model = start if start.is_floating_point() else start.double()
    return model.new_tensor(x, requires_grad=start.requires_grad)


def as_vector(values: Any, what: str, length: int | None = None) -> Array:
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
