"""A backbone's features as the first saved classifiers hold them; see common/migration.py."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from shiftshot.transfer.encoders.backbone import BackboneEncoder, Precision
from shiftshot.transfer.encoders.base import FINAL


class FirstBackbone(BackboneEncoder):
    """It takes every family for a plain vision transformer or ResNet, and crops photographs."""

    def __init__(self, name: str, device: str, size: int, precision: Precision = "auto") -> None:
        super().__init__(name, device, size, precision)
        self.framing = replace(self.framing, whole=False)

    def final(self, output: Any) -> Tensor:
        last = output.last_hidden_state.float()
        return (
            last.mean((2, 3)) if last.ndim == 4 else torch.cat([last[:, 0], last[:, 1:].mean(1)], 1)
        )

    def _described(self, images: Tensor) -> dict[str, Tensor]:
        return {FINAL: super()._described(images)[FINAL]}

    def _preprocessed(self, images: Tensor) -> Tensor:
        mean, spread = (
            torch.tensor(getattr(self._processor, key, None) or plain).view(-1, 1, 1)
            for key, plain in (("image_mean", 0.0), ("image_std", 1.0))
        )
        return (images / 255 - mean) / spread
