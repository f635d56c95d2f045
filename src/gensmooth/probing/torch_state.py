"""All that a call of a PyTorch loss may change in a training, set aside and put back to the bit."""

from contextlib import ExitStack
from functools import reduce
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn import Module
from torch.nn.modules.module import register_module_forward_pre_hook


class TrainingState(ExitStack):
    """A block that leaves the weights, each `.grad`, the buffers and the generators as they were.

    The probe is given no model, so a hook meets each module as it is called, and lends it copies of
    its buffers. The originals are never written to, so a graph that awaits `backward` is valid.

    Attributes:
        weights: A copy of the parameters as one vector. Half precision becomes float32, in which
            the sums of Lanczos keep their digits.
    """

    def __init__(self, parameters: list[Tensor]) -> None:
        super().__init__()
        self._parameters = parameters
        self._devices = {p.device for p in parameters if p.device.type != "cpu"}
        self._buffers: dict[Module, dict[str, Tensor | None]] = {}
        self._dtype = reduce(torch.promote_types, (p.dtype for p in parameters), torch.float32)
        self.weights = self.flat([p.detach() for p in parameters])

    def __enter__(self) -> Self:
        # Even a call of the loss may change a weight, as an embedding's `max_norm` does.
        self.callback(self.load, self.weights)
        for p in self._parameters:
            self.callback(setattr, p, "grad", p.grad)
            p.grad = None
        on_cpu, *on_devices = self.generators()
        self.callback(torch.set_rng_state, on_cpu)
        for device, state in zip(self._devices, on_devices, strict=True):
            self.callback(torch.get_device_module(device).set_rng_state, state, device)
        self.callback(self.renew_buffers)
        self.callback(register_module_forward_pre_hook(self._lend_buffers).remove)
        return self

    def flat(self, parts: list[Tensor]) -> Tensor:
        """Join a tensor for each parameter into one vector. The list is used up, to save memory."""
        for k in range(len(parts)):
            parts[k] = parts[k].to_dense().reshape(-1).to(self._parameters[0].device, self._dtype)
        return torch.cat(parts)

    def load(self, weights: Tensor) -> None:
        """Write a vector into the parameters, unseen by the graphs that hold them."""
        pieces = weights.split([p.numel() for p in self._parameters])
        for p, piece in zip(self._parameters, pieces, strict=True):
            p.data.copy_(piece.view(p.shape))

    def generators(self) -> list[Tensor]:
        """Return the state of PyTorch's generator on the CPU, and on each parameter's device."""
        others = (torch.get_device_module(device).get_rng_state(device) for device in self._devices)
        return [torch.get_rng_state(), *others]

    @property
    def has_buffers(self) -> bool:
        """Whether the last call of the loss met any."""
        return any(self._buffers.values())

    def renew_buffers(self) -> None:
        """Give each module its own buffers back, so that its next call starts from those."""
        for module, originals in self._buffers.items():
            for name in set(module._buffers.keys()) - set(originals):
                del module._buffers[name]
            for name, original in originals.items():
                module._buffers[name] = original
        self._buffers.clear()

    def _lend_buffers(self, called: Module, _: Any) -> None:
        # Its descendants too, as it may use one without calling it.
        for module in () if called in self._buffers else called.modules():
            if module not in self._buffers:
                self._buffers[module] = dict(module._buffers.items())
                for name, original in self._buffers[module].items():
                    module._buffers[name] = None if original is None else original.clone()
