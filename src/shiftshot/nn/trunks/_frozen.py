"""torch's batch norm in eval mode, as a pre-trained trunk has it. No image sees another there.

`named_network` refuses every batch norm, and editing it would retrain the whole study. So each
one that a trunk leaves in eval mode is swapped first for a layer that can never leave that mode.
"""

from functools import wraps
from typing import Any

import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

from shiftshot.nn.trunk import TrunkNetwork


class FrozenNorm(nn.Module):
    running_mean: Tensor
    running_var: Tensor

    def __init__(self, norm: _BatchNorm) -> None:
        super().__init__()
        self.weight, self.bias, self.eps = norm.weight, norm.bias, norm.eps
        for name, buffer in norm.named_buffers():
            self.register_buffer(name, buffer)

    def forward(self, x: Tensor) -> Tensor:
        moments = self.running_mean, self.running_var
        return F.batch_norm(x, *moments, self.weight, self.bias, eps=self.eps)


def freeze_norms_of_subclasses() -> None:
    def wrap(cls: Any, /) -> None:
        build = cls.__init__

        @wraps(build)
        def built_and_frozen(self: TrunkNetwork, *arguments: Any, **options: Any) -> None:
            build(self, *arguments, **options)
            if type(self) is cls:
                _freeze(self)
                self.train()  # A trunk may keep its norms in eval mode by overriding this.
                _freeze(self)

        cls.__init__ = built_and_frozen

    TrunkNetwork.__init_subclass__ = classmethod(wrap)  # type: ignore[method-assign, assignment]


def _freeze(network: nn.Module) -> None:
    for name, norm in list(network.named_modules(remove_duplicate=False)):
        if isinstance(norm, _BatchNorm) and not norm.training and norm.track_running_stats:
            network.set_submodule(name, FrozenNorm(norm))
