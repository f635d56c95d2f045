"""The gradient and the Hessian's products of a PyTorch loss, at the weights as they stand."""

import logging
import math
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from gensmooth.core.errors import InputError, is_out_of_memory
from gensmooth.probing.torch_state import TrainingState
from gensmooth.probing.tracking import Derivatives, secant
from gensmooth.problems.lanczos import length

Loss = Callable[[], Tensor]
_SAME_LOSS = 1e-5
"""Two calls that draw nothing may differ by this fraction, as a GPU may add in any order."""
_HAS_CHANGED = (
    "loss() has changed since the last point, so the points are of different functions. Does your "
    "loop give new values to the names of its batch?"
)
_log = logging.getLogger("gensmooth")


class _Visit(NamedTuple):
    """A point that was measured."""

    parameters: list[int]
    """The identities of those that were not frozen."""
    weights: Tensor
    gradient: Tensor
    values: list[float]


class TorchLoss:
    """A sum of losses, as a function of those parameters that are not frozen."""

    xp = torch

    def __init__(self, parameters: Any, losses: Sequence[Loss]) -> None:
        self._parameters, self._losses = _distinct_tensors(parameters), losses
        self._last: _Visit | None = None
        self._has_warned = False

    def gaussian(self, like: Tensor, seed: int) -> Tensor:
        """Draw a vector from a generator of our own."""
        generator = torch.Generator(like.device).manual_seed(seed)
        return torch.empty_like(like).normal_(generator=generator)

    @contextmanager
    def at(self, x: None) -> Iterator[Derivatives | None]:
        """Give the derivatives for the length of the block. None if the loss is not finite."""
        if x is not None:
            raise InputError("this probe reads the parameters itself, so measure() takes no x")
        if not (trained := [p for p in self._parameters if p.requires_grad]):
            raise InputError("every parameter is frozen, so there is no gradient to measure")
        with _twice_differentiable(), TrainingState(trained) as state:
            yield self._derivatives(trained, state)

    def _derivatives(self, trained: list[Tensor], state: TrainingState) -> Derivatives | None:
        last, self._last = self._last, None
        if not math.isfinite(length(state.weights)):
            return None
        losses, identities = _Losses(trained, state, self._losses), [*map(id, trained)]
        before = _revisited(last, losses, state) if last and last.parameters == identities else None
        # A loss that gives the last point's values again needs no further test that it repeats.
        here = losses.differentiated(require_repeat=before is None or before is not last)
        if here is None:
            return None
        self._last = _Visit(identities, state.weights, here.gradient, here.values)
        if not (last and before):
            return Derivatives(here.gradient, math.nan, here.product)
        # Running statistics move in any training, and that is no mistake of the user's.
        is_excused = self._has_warned or state.has_buffers
        if not (is_excused or np.allclose(before.values, last.values, _SAME_LOSS, 0)):
            self._has_warned = True
            _log.warning(_HAS_CHANGED)
        mean_curvature = secant(state.weights, here.gradient, before.weights, before.gradient)
        return Derivatives(here.gradient, mean_curvature, here.product)


def _revisited(last: _Visit, losses: "_Losses", state: TrainingState) -> _Visit | None:
    """Return the last point as today's loss sees it, so that a secant is of one function."""
    state.load(last.weights)
    if losses.give(last.values):
        visit: _Visit | None = last
    else:
        again = losses.differentiated()
        visit = again and last._replace(gradient=again.gradient, values=again.values)
    state.load(state.weights)
    return visit


class _Differentiated(NamedTuple):
    """The value of each loss at some weights, and the derivatives of their sum."""

    values: list[float]
    gradient: Tensor
    product: Callable[[Tensor], Tensor]


class _Losses:
    """The calls of the losses, at whatever weights are loaded."""

    def __init__(self, trained: list[Tensor], state: TrainingState, losses: Sequence[Loss]) -> None:
        self._trained, self._state, self._losses = trained, state, losses

    def give(self, values: list[float]) -> bool:
        """Say whether each loss has exactly this value."""
        pairs = zip(self._losses, values, strict=True)
        return all(self._value(loss).item() == value for loss, value in pairs)

    def differentiated(self, require_repeat: bool = False) -> _Differentiated | None:
        """Differentiate the losses, or return None if one is not finite.

        The graph of the last is kept for the products, and the others are made anew for each.
        """
        values, gradient = [], None
        for loss in self._losses:
            kept = None  # Frees one graph before the next is made.
            kept = self._repeated(loss) if require_repeat else self._value(loss)
            values.append(kept.item())
            if not math.isfinite(values[-1]):
                return None
            if require_repeat:
                # PyTorch marks such a function only if what flows back into it has a graph.
                kept = self._gradient(kept * torch.ones_like(kept, requires_grad=True))
                _require_second_derivatives(kept)
            else:
                kept = self._gradient(kept)
            gradient = kept.detach() if gradient is None else gradient + kept.detach()
        return _Differentiated(values, gradient, partial(self._product, kept))

    def _product(self, kept: Tensor, v: Tensor) -> Tensor:
        total = self._flat(self._differentiate(kept, v))
        for loss in self._losses[:-1]:
            total += self._flat(self._differentiate(self._gradient(self._value(loss)), v))
        return total

    def _value(self, loss: Loss) -> Tensor:
        """Call the loss, and require that it gives one number and does nothing more."""
        self._state.renew_buffers()
        value = loss()
        if not (isinstance(value, Tensor) and value.numel() == 1):
            shape = f" of shape {tuple(value.shape)}" if isinstance(value, Tensor) else ""
            hint = ": return its .loss" if hasattr(value, "loss") else ""
            kind = type(value).__name__
            raise InputError(f"loss() must return a scalar tensor, and gives a {kind}{shape}{hint}")
        if any(p.grad is not None for p in self._trained):
            raise InputError("loss() must return the loss without calling backward()")
        return value

    def _repeated(self, loss: Loss) -> Tensor:
        """Return the loss, unless two calls give finite values that differ."""
        first = self._value(loss).item()
        before = self._state.generators()
        second = (value := self._value(loss)).item()
        drew = not all(map(torch.equal, before, self._state.generators()))
        agree = math.isclose(first, second, rel_tol=0 if drew else _SAME_LOSS)
        if agree or not math.isfinite(first + second):
            return value
        cause = (
            "It may take a fresh batch, or draw random numbers: give it a batch that stays fixed"
        )
        if drew:
            cause = (
                "It draws PyTorch's random numbers, as dropout does in training mode, or for a "
                "fresh batch. Keep the batch fixed. For dropout, put model.eval() before "
                "measure() and model.train() after it, or begin loss() with torch.manual_seed(0)"
            )
        raise InputError(f"loss() differs between two calls, {first:.8g} and {second:.8g}. {cause}")

    def _gradient(self, value: Tensor) -> Tensor:
        """Return the gradient as one vector, with the graph that differentiates it again."""
        parts = self._differentiate(value, None)
        if all(part is None for part in parts):
            raise InputError(
                "loss() does not depend on these parameters. Are they another model's, or is the "
                "loss detached, or made under torch.no_grad()?"
            )
        return self._flat(parts)

    def _differentiate(self, output: Tensor, along: Tensor | None) -> list[Any]:
        """Differentiate a loss, or a gradient along a vector. An unused parameter gets None."""
        if not output.requires_grad:
            return [None] * len(self._trained)
        try:
            parts = torch.autograd.grad(
                output, self._trained, along, True, create_graph=along is None, allow_unused=True
            )
        except RuntimeError as error:
            if is_out_of_memory(error):
                raise
            raise InputError(f"PyTorch cannot differentiate loss() twice: {error}") from error
        return list(parts)

    def _flat(self, parts: list[Any]) -> Tensor:
        for k, p in enumerate(self._trained):
            if parts[k] is None:
                parts[k] = torch.zeros_like(p)
        return self._state.flat(parts)


def _distinct_tensors(parameters: Any) -> list[Tensor]:
    """List the parameters once each. They may come as a model, or as an optimiser takes them."""

    def tensors(item: Any) -> Iterable[Tensor]:
        if isinstance(item, Tensor):
            return [item]
        if isinstance(item, torch.nn.Module):
            return item.parameters()
        if isinstance(item, Mapping):
            return tensors(item["params"] if "params" in item else item.values())
        if not isinstance(item, Iterable) or hasattr(item, "shape"):
            raise InputError(
                f"parameters must be PyTorch's tensors, and hold a {type(item).__name__}. "
                "For NumPy or JAX, write Probe(gradient=g)"
            )
        return [p for part in item if not isinstance(part, str) for p in tensors(part)]

    distinct = [*{id(p): p for p in tensors(parameters)}.values()]
    if not distinct:
        raise InputError("parameters is empty. If an optimiser used it up, call parameters() again")
    if any(p.is_complex() for p in distinct):
        raise InputError("the parameters must be real, and some are complex")
    return distinct


@contextmanager
def _twice_differentiable() -> Iterator[None]:
    """Record gradients, and avoid the fused and compiled kernels that have no second derivative."""
    with ExitStack() as stack:
        stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.enable_grad())
        stack.enter_context(sdpa_kernel(SDPBackend.MATH))
        stack.callback(setattr, torch.backends.cudnn, "enabled", torch.backends.cudnn.enabled)
        torch.backends.cudnn.enabled = False
        # Under autocast, a cached copy of one point's weights would serve for another's.
        stack.callback(torch.set_autocast_cache_enabled, torch.is_autocast_cache_enabled())
        torch.set_autocast_cache_enabled(False)
        if "torch._dynamo" in sys.modules:  # Otherwise nothing is compiled, and it is slow to load.
            stack.enter_context(torch.compiler.set_stance("force_eager"))
            stack.enter_context(warnings.catch_warnings())
            warnings.filterwarnings("ignore", "Using `torch.compile.* global hooks")
        yield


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
