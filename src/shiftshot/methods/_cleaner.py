"""The cleaner: a small U-Net that redraws a shifted image as the drawing under it."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from shiftshot.nn.convolution import Layer, convolve
from shiftshot.nn.embedder import EmbedderState
from shiftshot.nn.norms import TaskSpecificNorm, widened
from shiftshot.nn.precision import MixedPrecision

PAPER_LOGIT = -2.5  # Most pixels are paper.


class Cleaner(MixedPrecision):
    """For grey images. It works on 2x2 patches, since thin layers at full size are slow."""

    def __init__(self, fine: int, coarse: int) -> None:
        super().__init__()
        norm = TaskSpecificNorm  # The task's moments tell it which shifts there are.
        self.enter = Layer(4, fine, norm)
        self.down = Layer(fine, coarse, norm, "halve")
        self.middle = nn.ModuleList(Layer(coarse, coarse, norm) for _ in range(2))
        self.up = Layer(coarse, 4 * fine, norm, kernel=1)
        self.merge = Layer(fine, fine, norm)
        self.leave = nn.Parameter(torch.randn(4, fine, 3, 3) / (9 * fine))

    def forward(self, images: Tensor, state: EmbedderState | None) -> tuple[Tensor, EmbedderState]:
        """The logits of ink, shaped as `images`. Without a `state`, they are the support set."""
        used: EmbedderState = []

        def through(layer: nn.Module, x: Tensor) -> Tensor:
            x, norm_state = layer(x, state[len(used)] if state else None, None)
            used.append(norm_state)
            return x

        size = images.shape[-1]
        # With the paper near zero, the convolutions' zero padding draws no frame.
        x = images - images.mean((3, 4), keepdim=True)
        x = F.pad(self.narrowed(x), (0, -size % 4, 0, -size % 4)).permute(0, 1, 3, 4, 2)
        fine = through(self.enter, _into_patches(x)).relu()
        coarse = through(self.down, fine).relu()
        for layer in self.middle:
            coarse = coarse + through(layer, coarse).relu()
        fine = (fine + _out_of_patches(through(self.up, coarse))).relu()
        fine = through(self.merge, fine).relu()
        logits = _out_of_patches(convolve(fine, self.leave.to(fine.dtype)))[:, :, :size, :size]
        return widened(logits).permute(0, 1, 4, 2, 3) + PAPER_LOGIT, used

    def loss(self, images: Tensor, drawings: Tensor) -> Tensor:
        return F.binary_cross_entropy_with_logits(self(images, None)[0], drawings)


def _into_patches(x: Tensor) -> Tensor:
    """[..., 2 rows, 2 columns, channels] -> [..., rows, columns, 4 channels]."""
    return x.unflatten(3, (-1, 2)).unflatten(2, (-1, 2)).transpose(3, 4).flatten(4)


def _out_of_patches(x: Tensor) -> Tensor:
    return x.unflatten(4, (2, 2, -1)).transpose(3, 4).flatten(4, 5).flatten(2, 3)
