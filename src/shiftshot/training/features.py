"""Embed each image once, when the embedder is frozen and its moments are fixed."""

import torch
from torch import Tensor

from shiftshot.data.episodes import ImageStore
from shiftshot.nn.embedder import Embedded, Embedder
from shiftshot.nn.precision import true_float32
from shiftshot.training.batching import images_at_once


class FeatureStore(ImageStore):
    """Stands in for an ImageStore, and hands out features [..., width] in place of images.

    Images are embedded in fixed blocks of rows, when first needed. The features therefore do not
    depend on the order of the requests, which a resumed run would change.
    """

    def __init__(self, images: ImageStore, embedder: Embedder) -> None:
        self.images, self.embedder, self.device = images, embedder, images.device
        self.pixels = images.pixels
        self.block = max(1, images_at_once(self.device, self.size) // 4)
        self.features = torch.empty(len(images.pixels), embedder.width, device=self.device)
        self.missing = set(range(-(-len(self.features) // self.block)))
        if self.device.type != "cpu":  # Asking which blocks are missing would synchronise.
            self._embed(set(self.missing))

    def __getitem__(self, rows: Tensor) -> Tensor:
        if self.missing:
            self._embed(self.missing.intersection((rows.flatten() // self.block).tolist()))
        return self.features[rows.to(self.device)].as_subclass(Embedded)

    @torch.no_grad()
    def turned(self, rows: Tensor, turns: Tensor) -> Tensor:
        """Turned images seldom recur, and would take eight times the memory: they are not kept."""
        return self.embedder.adapt(self.images.turned(rows, turns))[0].as_subclass(Embedded)

    @torch.no_grad()
    @true_float32()
    def _embed(self, blocks: set[int]) -> None:
        if not blocks:
            return
        was_training = self.embedder.training
        self.embedder.eval()
        for block in blocks:
            first, end = block * self.block, min((block + 1) * self.block, len(self.features))
            rows = torch.arange(first, end, device=self.device)
            self.features[first:end] = self.embedder.embed_batch(self.images[rows])
        self.embedder.train(was_training)
        self.missing -= blocks
