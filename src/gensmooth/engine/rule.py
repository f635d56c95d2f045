"""The form of a method, and the compiling of its rules.

A *rule* is a plain function `(s, f)` of the state and the oracle. The update rule is a few lines
that take the state one step on. A rule's *helpers* are the plain functions that it calls from its
own file or from its closure.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from dis import get_instructions
from functools import cache, lru_cache
from importlib import import_module
from inspect import signature
from numbers import Real
from types import CellType, CodeType, FunctionType
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload, overload_method

from gensmooth.core.arrays import Array
from gensmooth.core.discovery import modules_in
from gensmooth.core.errors import InputError
from gensmooth.engine.jit import Compiled, Fingerprint, enclosed, is_ours, mentioned, names_in
from gensmooth.engine.numba_internals import ALLOCATES, INLINED, compiles_to_indices

State = Any
"""The `s` of a rule, whose attributes are listed under `Method`."""


MEASURED = ["gap", "u", "distance", "grad_sq_sum"]
"""The numbers of the state that the deterministic driver works out at each iterate."""
DESCENT = "x ← x − η∇f(x) with η = "
"""How most methods are `written`."""
by_index = ContextVar("by_index", default=False)
"""Whether `coordinates` gives each index as plain Python too."""
_TAKEN = ["x", "y", "g", "t", *MEASURED, "grad_norm", "step_size", "path", "new"]


class Oracle(NamedTuple):
    """The `f` of a rule: what it may ask of the function, beyond the gradient that it is handed."""

    value_kernel: Any
    gradient_kernel: Any
    parameters: Any
    ell: Any

    def value(self, x: Array) -> float:
        """Return f(x)."""
        return self.value_kernel(x, self.parameters)

    def gradient(self, x: Array) -> Array:
        """Return ∇f(x), as a new vector."""
        g = np.empty_like(x)
        self.gradient_kernel(x, self.parameters, g)
        return g


# Compiled code does not see the methods of a named tuple by itself.
_AS_A_METHOD: Any = {"strict": False, "jit_options": INLINED | ALLOCATES}
overload_method(types.NamedTuple, "value", **_AS_A_METHOD)(lambda self, x: Oracle.value)
overload_method(types.NamedTuple, "gradient", **_AS_A_METHOD)(lambda self, x: Oracle.gradient)


@dataclass(frozen=True)
class Method:
    """An update rule, with its parameters and its state.

    Args:
        update: `update(s, f)` moves `s.x` by one step, and returns the step size. It may read the
            gradient `s.g`, its norm `s.u`, `s.gap` = f(x) − f* and the step count `s.t`, a float.
            For a line search or an adaptive step it may call `f.value(x)`, `f.gradient(x)` and
            `f.ell(u)`.
        numbers: The rule's parameters and the numbers that it keeps, with their first values.
            Each is an attribute of `s`.
        vectors: The names of the vectors that it keeps in `s`. They start at 0. Assigning to one
            stores a copy. A rule compiles only if it keeps an old value as `old = s.x.copy()`.
        start: `start(s, f)` runs once, before the first step.
        query: `query(s, f)` moves `s.y` away from `s.x`, and the gradient is then taken there. It
            runs first, when `s.g`, `s.u` and `s.gap` are still NaN.
        recorded: Those of `numbers` that a theorem's claims read at every iterate.
        distance_of: The vector whose distance from x* is recorded.
        compiles: If false, the rule runs as plain Python, which is far slower.
        written: The rule as text for a reader, with `{name}` for any of its numbers.

    Example:
        >>> from gensmooth import Method, minimise
        >>> def halving(s, f):
        ...     s.eta /= 2
        ...     s.x -= s.eta * s.g
        ...     return s.eta
        >>> minimise(Method(halving, {"eta": 1.0}), "x^2/2", "x=8", steps=2).x
        array([3.])
    """

    update: Callable[[State, Oracle], float]
    numbers: Mapping[str, float] = field(default_factory=dict)
    vectors: Sequence[str] = ()
    start: Callable[[State, Oracle], None] | None = None
    query: Callable[[State, Oracle], None] | None = None
    recorded: Sequence[str] = ()
    distance_of: str = "x"
    compiles: bool = True
    written: str = ""

    def __post_init__(self) -> None:
        for rule in (self.update, self.start or self.update, self.query or self.update):
            if not isinstance(rule, FunctionType):
                raise InputError(f"a method's rules must be plain functions, not {rule!r:.60}")
        if not isinstance(self.numbers, Mapping) or str in map(type, (self.vectors, self.recorded)):
            raise InputError("numbers must be a dict, and vectors and recorded lists of names")
        _require_free_names(*self.numbers, *self.vectors)
        for name, value in self.numbers.items():
            if not isinstance(value, (float, Real)):  # The first test is the far quicker one.
                raise InputError(f"{name} must be a number (got {value!r:.60})")
        if not set(self.recorded) <= set(self.numbers):
            raise InputError("only a method's own numbers can be recorded")
        if self.distance_of not in ["x", *self.vectors]:
            raise InputError("distance_of must be x, or one of the method's vectors")

    @staticmethod
    def named(name: str, **parameters: float) -> "Method":
        """Return one of our methods, by its name.

        Args:
            name: gd, nag, clipped, normalised, heavy_ball, normalised_momentum, adam, tyurin,
                polyak, optimal, smoothed or accelerated.
            parameters: `eta` for the first seven, to which clipped adds `gamma`, and heavy_ball
                and normalised_momentum `beta`. `L0` and `L1` for the last three, to which
                smoothed adds `c`.

        Example:
            >>> from gensmooth import Method
            >>> Method.named("heavy_ball", eta=0.1, beta=0.9).vectors
            ['m']
        """
        makers = _named_methods()
        if name not in makers:
            raise InputError(f"there is no method {name!r}; those are {', '.join(makers)}")
        try:
            signature(makers[name]).bind(**parameters)
        except TypeError:
            wanted = ", ".join(signature(makers[name]).parameters) or "no parameter"
            raise InputError(
                f"{name} takes {wanted} (got {', '.join(parameters) or 'none'})"
            ) from None
        L0, L1 = parameters.get("L0", 1), parameters.get("L1", 0)
        if not (isinstance(L0, Real) and isinstance(L1, Real) and L0 > 0 and L1 >= 0):
            raise InputError(f"{name} needs numbers L0 > 0 and L1 ≥ 0")
        return makers[name](**parameters)


@cache
def _require_free_names(*names: str) -> None:
    for name in names:
        if name in _TAKEN or names.count(name) > 1 or not re.fullmatch(r"[^\W\d_]\w*", name):
            raise InputError(f"{name!r} is taken, or is no name; taken are {', '.join(_TAKEN)}")


@cache
def _named_methods() -> dict[str, Callable[..., Method]]:
    """Collect the list `NAMED` of each file under methods/, late, as those import this one."""
    files = [import_module(f"gensmooth.{module}") for module in modules_in("methods").values()]
    makers = {make.__name__: make for file in files for make in getattr(file, "NAMED", [])}
    return dict(sorted(makers.items()))


@compiles_to_indices
def coordinates(vector: Array) -> Any:
    """Return what to loop over, so that one rule is fast both compiled and as plain Python.

    It is each index of `vector` in turn, and compiled the loop allocates nothing. For callables of
    over 1,000 variables it is one slice of the whole vector, and NumPy does the loop. Whole-vector
    code such as `s.x -= s.eta * s.g` works too, but compiled it allocates a vector at each step.

    Args:
        vector: One of the state's vectors.

    Example:
        >>> from gensmooth import coordinates, minimise
        >>> def descend(s, f):
        ...     for i in coordinates(s.x):
        ...         s.x[i] -= s.eta * s.g[i]
        ...     return s.eta
        >>> minimise(descend, "x^2/2", "x=8", eta=0.5, steps=2).x
        array([2.])
    """
    return range(len(vector)) if by_index.get() else [slice(None)]


def squared_norm(vector: Array) -> Any:
    """Return ‖vector‖². Compiled code adds the squares in order."""
    return vector.dot(vector)


@overload(squared_norm, jit_options=INLINED)
def _squared_norm(vector: Any) -> Any:
    def in_order(vector: Any) -> Any:
        total = 0.0
        for i in coordinates(vector):
            total += vector[i] * vector[i]
        return total

    return in_order


# A wrong index in a user's rule must be an error. In ours the compiler drops the test.
_ANY_RULE = INLINED | ALLOCATES | {"boundscheck": True}
_compiled_rules: dict[str, Any] = {}


def compiled_rule(rule: Any, options: Mapping[str, Any] = _ANY_RULE) -> Any:
    """Return a plain function in compiled form, together with the helpers that it calls.

    Compiled code keeps the outer values that it saw, so other values make another copy.
    """
    helpers = _helpers(rule)

    def converted(value: Any) -> Any:
        return compiled_rule(value, options) if any(value is f for f in helpers) else value

    scope = {name: converted(value) for name, value in mentioned(rule).items()}
    cells = tuple(CellType(converted(value)) for value in enclosed(rule))
    copy = FunctionType(rule.__code__, rule.__globals__ | scope, None, rule.__defaults__, cells)
    fresh = Compiled(copy, **options)
    return _compiled_rules.setdefault(Fingerprint(fresh).digest, fresh)


def mentions(rule: Any, name: str) -> bool:
    """Return whether the rule, or a helper of it, uses that name."""
    return name in names_in(rule.__code__) or any(mentions(f, name) for f in _helpers(rule))


@lru_cache(maxsize=64)
def assigns(rule: Any, names: tuple[str, ...]) -> bool:
    """Return whether the rule, or a helper of it, may assign to an attribute with such a name.

    A user's code can reach more than we see, so it always may.
    """
    is_direct = not (is_ours(rule) and _assigned_in(rule.__code__).isdisjoint(names))
    return is_direct or any(assigns(helper, names) for helper in _helpers(rule))


@cache
def _assigned_in(code: CodeType) -> set[str]:
    return {each.argval for each in get_instructions(code) if each.opname == "STORE_ATTR"}


def _helpers(rule: Any) -> list[Any]:
    own = [f for f in mentioned(rule).values() if getattr(f, "__globals__", 0) is rule.__globals__]
    return [f for f in [*own, *enclosed(rule)] if isinstance(f, FunctionType) and f is not rule]
