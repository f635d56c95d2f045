"""The first and second derivatives of a sum of PyTorch losses, and what may be wrong with them."""

import math
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from gensmooth.core.errors import InputError, is_out_of_memory
from gensmooth.probing.torch_state import TrainingState
from gensmooth.probing.tracking import ACCURACY
from gensmooth.problems.lanczos import length

Loss = Callable[[], Tensor]
_SAME_VALUE = 1e-5
"""Two calls may differ by this fraction, as a GPU may add in any order."""
_SCALES = 2.0**16, 2.0**8, 1.0
"""A loss is multiplied by the first of these that does not overflow, or float16 would underflow.
A power of two changes no digit."""
_DROPOUT = (
    "It draws PyTorch's random numbers, as dropout does in training mode, or for a fresh batch. "
    "Keep the batch fixed. For dropout, put model.eval() before measure() and model.train() after "
    "it, or begin loss() with torch.manual_seed(0)"
)
_FRESH_BATCH = "It may take a fresh batch, or draw random numbers: give it a batch that stays fixed"


class Evaluation(NamedTuple):
    """The value of each loss, and the gradient of their sum."""

    values: list[float]
    gradient: Tensor

    def has_values(self, values: list[float]) -> bool:
        """Say whether these are its values, but for rounding."""
        pairs = zip(self.values, values, strict=True)
        return all(math.isclose(*pair, rel_tol=_SAME_VALUE) for pair in pairs)


class Losses:
    """The losses at whatever weights are loaded.

    The graph of the last loss is kept for the products, and the others are made anew for each.
    """

    def __init__(self, losses: Sequence[Loss], state: TrainingState) -> None:
        self._losses, self._state = losses, state
        self._scales = list(_SCALES)
        self._kept: Any = None
        self._last_value: Callable[[], Tensor | None] = lambda: None

    def repeat(self, values: list[float]) -> bool:
        """Say whether the losses give exactly these values, and draw no random number."""
        before = self._state.generators()
        again = [self._value(loss).item() for loss in self._losses]
        return again == values and not self._has_drawn_since(before)

    def evaluate(self, checking: bool = False) -> Evaluation | None:
        """Differentiate the losses once. Returns None if that is not finite."""
        values, gradient = [], None
        for loss in self._losses:
            self._kept = None  # Frees one graph before the next is made.
            values.append((value := self._value(loss)).item())
            if not math.isfinite(values[-1]):
                return None
            self._kept = self._scaled_gradient(value, checking)
            del value
            # In place, to save a copy. The graph does not read it, and stays that of the multiple.
            part = self._kept.data.div_(self._scales[0])
            gradient = part if gradient is None else gradient + part
        if math.isfinite(length(gradient)):
            return Evaluation(values, gradient)
        return self.evaluate(checking) if self._lower_the_scale() else None

    def evaluate_twice(self) -> Evaluation | None:
        """Evaluate, and refuse losses that differ between two calls, or lack second derivatives."""
        first, before = self.evaluate(checking=True), self._state.generators()
        if first is None or (second := self.evaluate()) is None:
            return None
        # In half precision, or behind a layer of zeros, dropout may show in the gradient alone.
        change = length(first.gradient - second.gradient)
        if second.has_values(first.values) and change <= ACCURACY * length(first.gradient):
            return second
        raise InputError(
            f"loss() differs between two calls: it gives {sum(first.values):.8g} and "
            f"{sum(second.values):.8g}, and the gradients are {change:.3g} apart. "
            + (_DROPOUT if self._has_drawn_since(before) else _FRESH_BATCH)
        )

    def product(self, v: Tensor) -> Tensor:
        """Return the Hessian's product with v, at the weights of the last evaluation."""
        total = self._flat(self._differentiate(self._kept, v))
        for loss in self._losses[:-1]:
            total += self._flat(self._differentiate(self._scaled_gradient(self._value(loss)), v))
        total /= self._scales[0]
        if math.isfinite(length(total)) or not self._lower_the_scale():
            return total
        return self.product(v) if self.evaluate() else total

    def _lower_the_scale(self) -> bool:
        """Go on to the next scale, and say whether there was one."""
        if there_is_one := len(self._scales) > 1:
            del self._scales[0]
        return there_is_one

    def _has_drawn_since(self, generators: list[Tensor]) -> bool:
        return not all(map(torch.equal, generators, self._state.generators()))

    def _value(self, loss: Loss) -> Tensor:
        """Call a loss, and require that it computes one number and does nothing more."""
        self._state.renew_modules()
        value = loss()
        if not (isinstance(value, Tensor) and value.numel() == 1):
            shape = f" of shape {tuple(value.shape)}" if isinstance(value, Tensor) else ""
            is_from_a_model = value is None or hasattr(value, "loss")
            hint = ". Give a Hugging Face model labels, and return its .loss" * is_from_a_model
            kind = type(value).__name__
            raise InputError(f"loss() must return a scalar tensor, and gives a {kind}{shape}{hint}")
        if any(p.grad is not None for p in self._state.trained):
            raise InputError("loss() must return the loss without calling backward()")
        if value.grad_fn and value is self._last_value():
            raise InputError("loss() must compute the loss anew, and returns a stored tensor")
        self._last_value = weakref.ref(value)
        return value

    def _scaled_gradient(self, value: Tensor, checking: bool = False) -> Tensor:
        """Return the scale times the gradient, as one vector with a graph of its own."""
        # PyTorch marks a missing second derivative only if what flows back into it has a graph.
        scale = torch.tensor(self._scales[0], device=value.device, requires_grad=checking)
        wide = value.to(torch.promote_types(value.dtype, torch.float32))
        parts = self._differentiate(wide * scale, None)
        if all(part is None for part in parts):
            raise InputError(
                "loss() does not depend on these parameters. Are they another model's, or is the "
                "loss detached, or made under torch.no_grad()?"
            )
        gradient = self._flat(parts)
        if checking:
            _require_second_derivatives(gradient)
        return gradient

    def _differentiate(self, output: Tensor, along: Tensor | None) -> list[Any]:
        """Differentiate a loss, or a gradient along a vector. An unused parameter gets None."""
        trained = self._state.trained
        if not output.requires_grad:
            return [None] * len(trained)
        try:
            parts = torch.autograd.grad(
                output, trained, along, True, create_graph=along is None, allow_unused=True
            )
        except RuntimeError as error:
            if is_out_of_memory(error):
                raise
            raise RuntimeError(f"PyTorch cannot differentiate loss() twice: {error}") from error
        return list(parts)

    def _flat(self, parts: list[Any]) -> Tensor:
        for k, p in enumerate(self._state.trained):
            if parts[k] is None:
                parts[k] = torch.zeros_like(p)
        return self._state.flat(parts)


def _require_second_derivatives(gradient: Tensor) -> None:
    """Refuse a graph with a `once_differentiable` function, which PyTorch would take as linear."""
    waiting: list[Any] = [gradient.grad_fn]
    seen = {None}
    while waiting:
        if (node := waiting.pop()) in seen:
            continue
        if node.name() == "torch::autograd::Error":
            raise InputError("loss() calls a function that is marked once_differentiable")
        seen.add(node)
        waiting += [earlier for earlier, _ in node.next_functions]
