"""The question that an attack poses to a proof, if its method and its class are covered.

A theorem's file is Python, so its parts are *traced*: they are called with stand-ins for a
function's R, Δ and g₀, which write down the formulas that they enter, and refuse all else.
"""

import math
from collections.abc import Callable, Mapping
from numbers import Real
from types import SimpleNamespace
from typing import Any

from gensmooth.attacking.function_class import FunctionClass
from gensmooth.attacking.proof.question import MOST_STEPS, Question
from gensmooth.attacking.proof.relaxation import Relaxation
from gensmooth.attacking.scoring import Target
from gensmooth.core.errors import InputError
from gensmooth.core.smoothness import Ell
from gensmooth.core.validation import validated
from gensmooth.engine.rule import Method
from gensmooth.methods import gd, momentum, nag

_FORMS: list[tuple[Method, dict[str, str]]] = [
    (gd.gd(1), {"step": "{eta}"}),
    (nag.nag(1), {"step": "{eta}", "method": "nag"}),
    (momentum.heavy_ball(1, 1), {"step": "{eta}", "momentum": "{beta}"}),
    (gd.smoothed(1, 1, 1), {"step": "{c}/({L0} + {L1}*u)"}),
    (gd.optimal(1, 1), {"step": gd.WRITTEN_OPTIMAL_STEP}),
]
"""Our methods that are rules of a known form."""
_UFUNCS = {
    "add": "({} + {})", "subtract": "({} - {})", "multiply": "({}*{})", "divide": "({}/{})",
    "power": "({}^{})", "negative": "(-{})", "square": "({}^2)", "sqrt": "sqrt({})",
    "exp": "exp({})", "log": "log({})", "expm1": "(exp({}) - 1)", "log1p": "log(1 + {})",
    "maximum": "max({}, {})", "minimum": "min({}, {})",
}  # fmt: skip


class _Untraceable(BaseException):
    """A part looked at the value of a stand-in. A user's `except Exception` must not hide that."""


_refusals: list[None] = []
"""An entry for each refusal of this attempt, since a bare `except` can hide the error."""


def _refuse(*_: Any) -> Any:
    _refusals.append(None)
    raise _Untraceable


def _operator(name: str, order: int = 1) -> Callable[..., "_Traced"]:
    return lambda *parts: _Traced(_UFUNCS[name].format(*map(_written, parts[::order])))


@Real.register
class _Traced:
    """A number that is known only as a formula."""

    def __init__(self, formula: str) -> None:
        self.formula = formula if len(formula) < 2000 else _refuse()

    __add__, __radd__ = _operator("add"), _operator("add", -1)
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", -1)
    __mul__, __rmul__ = _operator("multiply"), _operator("multiply", -1)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", -1)
    __pow__, __rpow__, __neg__ = _operator("power"), _operator("power", -1), _operator("negative")
    __bool__ = __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __hash__ = _refuse
    __float__ = __index__ = __array__ = __array_function__ = __getattr__ = __repr__ = _refuse
    # Without these Python would raise a TypeError, which a part might catch.
    __abs__ = __pos__ = __round__ = __trunc__ = __mod__ = __rmod__ = __format__ = _refuse
    __floordiv__ = __rfloordiv__ = __divmod__ = __rdivmod__ = __len__ = __getitem__ = _refuse

    def __array_ufunc__(self, ufunc: Any, how: str, *parts: Any, **options: Any) -> "_Traced":
        is_plain = ufunc.__name__ in _UFUNCS and how == "__call__" and not options
        return _operator(ufunc.__name__)(*parts) if is_plain else _refuse()


def _written(number: Any) -> str:
    if isinstance(number, _Traced):
        return number.formula
    if not isinstance(number, Real):
        _refuse()
    if not math.isfinite(number):
        _refuse()
    text = repr(float(number)).removesuffix(".0")
    return f"({text})" if text.startswith("-") else text


class _Only(SimpleNamespace):
    """Some attributes, and a refusal for any other."""

    __getattr__ = _refuse


class _TracedEll:
    """ℓ, whose values are formulas."""

    def __init__(self, ell: Ell) -> None:
        self._ell = ell

    def __call__(self, norm: Any) -> _Traced:
        return _Traced(f"ell({_written(norm)})")

    def __getattr__(self, name: str) -> Any:
        return getattr(self._ell, name)


def question_of(
    target: Target, space: FunctionClass, typed: Mapping[str, str] | None, ell_text: str | None
) -> Question | str:
    """Return the question for a proof, or the reason why none can be tried.

    `typed` has the texts of a typed rule, and `ell_text` is ℓ as it was typed, if it was.
    """
    ell, limits = space.ell, {name: getattr(space, name) for name in ("R", "g0", "Delta")}
    if target.steps > MOST_STEPS:
        return f"proofs go up to T = {MOST_STEPS}"
    if ell_text is None and ell.function:
        return "a proof needs ℓ as a formula"
    if typed:
        rule = {k: str(typed[k]) for k in ("step", "momentum", "bound") if typed.get(k) is not None}
    elif not (rule := _traced_rule(target, space)):
        return "the method is not one of the forms that proofs cover"
    power = f"{float(ell.L0)!r} + {float(ell.Lrho)!r}*u^{float(ell.rho if ell.Lrho else 0)!r}"
    fields = {name: limit for name, limit in limits.items() if limit < math.inf} | {
        "ell": ell_text or power, "convex": space.convex, "mu": space.mu, "steps": target.steps,
        "measure": target.theorem.labels["measure"], "at_every_step": target.at_every_step,
    }  # fmt: skip
    try:
        question = validated(Question, fields | rule, "for a proof,")
        Relaxation(question)
    except InputError as error:
        return str(error)
    return question


def _traced_rule(target: Target, space: FunctionClass) -> dict[str, str]:
    """Return the formulas of a theorem's method, with that of its bound if it has one."""
    parts, own = target.theorem.parts, {name: _Traced(name) for name in ("R", "g0", "Delta")}
    problem = _Only(**own, mu=_Traced("mu"), ell=_TracedEll(space.ell))
    constants = _attempt(
        lambda: dict(parts.constants(problem)) if hasattr(parts, "constants") else {}
    )
    if constants is None and target.theorem.conjecture:
        return {}  # A user's other parts might read what it has left behind.
    constants = constants or {}
    if target.eta is not None:
        constants["eta"] = _Traced(repr(float(target.eta)))
    rule = _attempt(lambda: _form_of(parts.method(problem, _Only(**constants))))
    bound = _attempt(lambda: _written(parts.bound(problem, _Only(**constants), _Traced("T"))))
    return rule | {"bound": bound} if rule and bound else rule or {}


def _form_of(method: Method) -> dict[str, str] | None:
    """Return the formulas of a method whose rules are those of one of ours."""
    for ours, form in _FORMS:
        is_same = all(getattr(method, k) is getattr(ours, k) for k in ("update", "start", "query"))
        if is_same and method.numbers.get("B", 0) == 0:
            numbers = {name: _written(number) for name, number in method.numbers.items()}
            return {key: text.format(**numbers) for key, text in form.items()}
    return None


def _attempt(trace: Callable[[], Any]) -> Any:
    """Return what a part gives on the stand-ins, or None if it cannot take them."""
    _refusals.clear()
    try:
        traced = trace()
    except (_Untraceable, Exception):
        return None
    return None if _refusals else traced
