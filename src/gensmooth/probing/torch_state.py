"""All that a call of a PyTorch loss may change in a training, set aside and put back to the bit."""

from collections.abc import MutableMapping
from contextlib import ExitStack
from functools import reduce
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module
from torch.nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook

_ABSENT = object()


class TrainingState:
    """The parameters, their `.grad`, the generators and the modules, which `stack` will put back.

    The probe is given no model, so a hook meets each module as it is called, and lends it copies of
    its buffers. The originals are never written to, so a graph that awaits `backward` stays valid.

    Attributes:
        trained: The parameters that are not frozen.
        weights: A copy of those as one vector. Half precision becomes float32, in which the sums of
            Lanczos keep their digits.
    """

    def __init__(self, parameters: list[Tensor], stack: ExitStack) -> None:
        self.trained = [p for p in parameters if p.requires_grad]
        self._dtype = reduce(torch.promote_types, (p.dtype for p in self.trained), torch.float32)
        self.weights = self.flat([p.detach() for p in self.trained])
        # Even a call of the loss may change a weight, as an embedding's `max_norm` does.
        stack.callback(self.load, self.weights)
        for p in parameters:
            if p.requires_grad:
                _set_aside_grad_and_hooks(p, stack)
            elif p.is_floating_point() and not p.is_meta:
                stack.callback(_put_back_frozen, p, p.detach().to("cpu", copy=True))

        self._devices = {p.device for p in self.trained if p.device.type != "cpu"}
        on_cpu, *on_devices = self.generators()
        stack.callback(torch.set_rng_state, on_cpu)
        for device, state in zip(self._devices, on_devices, strict=True):
            stack.callback(torch.get_device_module(device).set_rng_state, state, device)

        self._buffers: dict[Module, dict[str, Tensor | None]] = {}
        self._attributes_at_call: dict[Module, dict[str, Any]] = {}
        self._changed: dict[tuple[Module, str], Any] = {}
        stack.callback(self.renew_modules)
        stack.enter_context(register_module_forward_pre_hook(self._before_a_call))
        stack.enter_context(register_module_forward_hook(self._after_a_call, always_call=True))

    def flat(self, parts: list[Tensor]) -> Tensor:
        """Join a tensor for each parameter into one vector. The list is used up, to save memory."""
        for k in range(len(parts)):
            parts[k] = parts[k].to_dense().reshape(-1).to(self.trained[0].device, self._dtype)
        return torch.cat(parts)

    def load(self, weights: Tensor) -> None:
        """Write a vector into the parameters, unseen by the graphs that hold them."""
        pieces = weights.split([p.numel() for p in self.trained])
        for p, piece in zip(self.trained, pieces, strict=True):
            p.data.copy_(piece.view(p.shape))

    def generators(self) -> list[Tensor]:
        """Return the state of PyTorch's generator on the CPU, and on each parameter's device."""
        others = (torch.get_device_module(device).get_rng_state(device) for device in self._devices)
        return [torch.get_rng_state(), *others]

    def renew_modules(self) -> None:
        """Give each module back its own buffers, and the attributes that its calls have changed."""
        for module, originals in self._buffers.items():
            for name in {*module._buffers.keys(), *originals}:
                _put(module._buffers, name, originals.get(name, _ABSENT))
        for (module, name), original in self._changed.items():
            _put(vars(module), name, original)
        self._buffers, self._changed = {}, {}

    def _before_a_call(self, called: Module, _: Any) -> None:
        self._attributes_at_call[called] = vars(called).copy()
        # Its descendants too, as it may use one without calling it.
        for module in () if called in self._buffers else called.modules():
            if module not in self._buffers:
                self._buffers[module] = dict(module._buffers.items())
                for name, original in self._buffers[module].items():
                    module._buffers[name] = None if original is None else original.clone()

    def _after_a_call(self, called: Module, *_: Any) -> None:
        # An attribute may describe a buffer, as the length of a cache does, and must go with it.
        before, after = self._attributes_at_call.pop(called, vars(called)), vars(called)
        # Elsewhere a new one stays, as it may note something that we do not undo, such as a hook.
        for name in before.keys() | (after.keys() if called._buffers.keys() else ()):
            if (original := before.get(name, _ABSENT)) is not after.get(name, _ABSENT):
                self._changed.setdefault((called, name), original)


def _set_aside_grad_and_hooks(parameter: Tensor, stack: ExitStack) -> None:
    """Empty `.grad` for now. A hook, such as one that clips, would falsify the derivatives."""
    stack.callback(setattr, parameter, "grad", parameter.grad)
    parameter.grad = None
    if hooks := parameter._backward_hooks:
        stack.callback(hooks.update, hooks.copy())
        hooks.clear()


def _put_back_frozen(parameter: Tensor, original: Tensor) -> None:
    if not torch.equal(parameter.detach().cpu(), original):
        parameter.data.copy_(original)


def _put(items: MutableMapping[str, Any], name: str, value: Any) -> None:
    if value is not _ABSENT:
        items[name] = value
    elif name in items:
        del items[name]
