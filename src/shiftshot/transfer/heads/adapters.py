"""Residual adapters, as in TSA (Li, Liu and Bilen, 2022), learned on the examples.

Each 3x3 convolution gets a 1x1 one beside it, and the features a linear map. Both start by changing
nothing, and the classifier is the nearest class mean by cosine.

Departures, to fit a processor: only the last block gets adapters, where TSA gives them to all, and
it takes 10 steps of Adam where TSA takes 40 of Adadelta. In a transformer, which TSA does not
treat, the square linear layers get them.
"""

from typing import Any

import torch
from pydantic import PositiveFloat
from torch import Tensor, nn
from torch.nn import functional as F

from shiftshot.transfer.encoders.tail import Hook
from shiftshot.transfer.heads._tuned import Tuned


class Adapters(Tuned):
    class Settings(Tuned.Settings):
        rate: PositiveFloat = 3e-3

    def fit(self, examples: Tensor, labels: Tensor) -> None:
        adapters = {
            module: torch.zeros(
                module.get_parameter("weight").shape[:2], device=self.encoder.device
            )
            for _, module in self.encoder.modules()
            if _takes_adapter(module)
        }
        self.hooks = {module: _beside(weight) for module, weight in adapters.items()}
        self.alignment = torch.eye(self.encoder.features(examples[:1]).shape[1])
        learned = [weight.requires_grad_() for weight in (*adapters.values(), self.alignment)]
        self.tune(learned, examples, labels)

    def embed(self, features: Tensor) -> Tensor:
        return F.normalize(
            self.encoder.features(features, hooks=self.hooks) @ self.alignment, dim=1
        )


def _takes_adapter(module: Any) -> bool:
    if isinstance(module, nn.Conv2d):
        return module.kernel_size == (3, 3) and module.padding == (1, 1) and module.groups == 1
    return isinstance(module, nn.Linear) and module.in_features == module.out_features


def _beside(weight: Tensor) -> Hook:
    def add(module: nn.Module, arguments: tuple[Tensor, ...], result: Tensor) -> Tensor:
        x = arguments[0]
        if isinstance(module, nn.Conv2d):
            return result + F.conv2d(x, weight[..., None, None].to(x.dtype), stride=module.stride)
        return result + F.linear(x, weight.to(x.dtype))

    return add
