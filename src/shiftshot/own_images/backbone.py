"""Kept for programs written against earlier releases. Backbones now live in `transfer`."""

from functools import lru_cache
from importlib.util import find_spec

from torch import Tensor

from shiftshot.common.errors import InputError
from shiftshot.transfer import _backbone
from shiftshot.transfer._encoder import FINAL
from shiftshot.transfer._hub import DEFAULT_BACKBONE, INSTALL_ADVICE

__all__ = ["DEFAULT_BACKBONE", "INSTALL_ADVICE", "Backbone", "can_open_backbones", "open_backbone"]


def can_open_backbones() -> bool:
    return find_spec("transformers") is not None


class Backbone:
    """Maps uint8 images [N, 3, size, size] to features [N, width], each image on its own."""

    def __init__(self, name: str, device: str, size: int | None = None) -> None:
        if not can_open_backbones():
            raise InputError(INSTALL_ADVICE)
        self.encoder = encoder = _backbone.open_backbone(name, device, size)
        self.name, self.size, self.network = name, encoder.size, encoder.network
        self.device, self.dtype = encoder.device, encoder.dtype

    def __call__(self, images: Tensor) -> Tensor:
        return self.encoder(images)[:, self.encoder.parts[FINAL]]


@lru_cache(maxsize=2)
def open_backbone(name: str, device: str, size: int | None = None) -> Backbone:
    return Backbone(name, device, size)
