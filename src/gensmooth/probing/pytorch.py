"""A PyTorch loss as the probe's source of derivatives, at the weights as they stand."""

import logging
import math
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from gensmooth.core.errors import InputError
from gensmooth.probing.torch_losses import Evaluation, Loss, Losses
from gensmooth.probing.torch_state import TrainingState
from gensmooth.probing.tracking import Derivatives, secant
from gensmooth.problems.lanczos import length

_HAS_CHANGED = (
    "loss() has changed since the last point, so the probe's points are of different functions. "
    "Running statistics do that. If you have none: does your loop replace the batch?"
)
_log = logging.getLogger("gensmooth")


class _Visit(NamedTuple):
    """A point that was measured. `trained` has the identities of the parameters."""

    trained: list[int]
    weights: Tensor
    evaluation: Evaluation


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
        if not any(p.requires_grad for p in self._parameters):
            raise InputError("every parameter is frozen, so there is no gradient to measure")
        with ExitStack() as stack:
            _allow_second_derivatives(stack)
            yield self._derivatives(TrainingState(self._parameters, stack))

    def _derivatives(self, state: TrainingState) -> Derivatives | None:
        last, self._last = self._last, None
        if not math.isfinite(length(state.weights)):
            return None
        losses, trained = Losses(self._losses, state), [*map(id, state.trained)]
        # The last point is seen again with today's loss, so that the secant is of one function.
        before, repeats = None, False
        if last and last.trained == trained:
            state.load(last.weights)
            repeats = losses.repeat(last.evaluation.values)
            before = last.evaluation if repeats else losses.evaluate()
            state.load(state.weights)
        if (here := losses.evaluate() if repeats else losses.evaluate_twice()) is None:
            return None
        self._last = _Visit(trained, state.weights, here)
        if not (last and before):
            return Derivatives(here.gradient, math.nan, losses.product)
        if not (self._has_warned or before.has_values(last.evaluation.values)):
            self._has_warned = True
            _log.warning(_HAS_CHANGED)
        mean_curvature = secant(state.weights, here.gradient, last.weights, before.gradient)
        return Derivatives(here.gradient, mean_curvature, losses.product)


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


def _allow_second_derivatives(stack: ExitStack) -> None:
    """Record gradients, and avoid the fused and compiled kernels, until the stack is closed."""
    stack.enter_context(torch.inference_mode(False))
    stack.enter_context(torch.enable_grad())
    stack.enter_context(sdpa_kernel(SDPBackend.MATH))
    stack.callback(setattr, torch.backends.cudnn, "enabled", torch.backends.cudnn.enabled)
    torch.backends.cudnn.enabled = False
    # Under autocast, a cached copy of one point's weights would serve for another's.
    stack.callback(torch.set_autocast_cache_enabled, torch.is_autocast_cache_enabled())
    torch.set_autocast_cache_enabled(False)
    stack.enter_context(torch.autograd.set_detect_anomaly(False))  # It raises at NaN.
    if "torch._dynamo" in sys.modules:  # Otherwise nothing is compiled, and it is slow to load.
        stack.enter_context(torch.compiler.set_stance("force_eager"))
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", "Using `torch.compile.* global hooks")
