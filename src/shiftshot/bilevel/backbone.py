"""ResNet-18 as Meta-Dataset's baselines use it, and its augmentation."""

import torch
from torch import Generator, Tensor, nn
from torch.nn import functional as F

from shiftshot.nn.precision import MixedPrecision


class _Halving(nn.Conv2d):
    """A 1x1 convolution of stride 2.

    It drops the pixels itself: with few channels, oneDNN's strided kernel for AVX2 writes past its
    workspace in the backward pass, which crashes the process.
    """

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 1, bias=False)

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input[..., ::2, ::2].contiguous(memory_format=torch.channels_last))


class ResNet18(MixedPrecision):
    """A 5x5 stem of stride 2 and no max-pool. `width` 64 is the usual network."""

    def __init__(self, width: int) -> None:
        # Imported here because it takes seconds, and `check` opens this module for every run.
        from torchvision.models.resnet import BasicBlock

        super().__init__()
        layers: list[nn.Module] = [
            nn.Conv2d(3, width, 5, 2, 2, bias=False),
            nn.BatchNorm2d(width),
            nn.ReLU(),
        ]
        layers += [BasicBlock(width, width), BasicBlock(width, width)]
        for _ in range(3):
            shortcut = nn.Sequential(_Halving(width, 2 * width), nn.BatchNorm2d(2 * width))
            layers += [BasicBlock(width, 2 * width, 2, shortcut), BasicBlock(2 * width, 2 * width)]
            width *= 2
        self.layers, self.width = nn.Sequential(*layers), width
        for module in self.modules():
            if isinstance(module, nn.Conv2d):
                module.weight.data = module.weight.contiguous(memory_format=torch.channels_last)
            elif isinstance(module, BasicBlock):  # Each block starts near the identity.
                nn.init.constant_(module.bn2.weight, 0.2)

    def forward(self, images: Tensor) -> Tensor:
        """Images [N, 3, size, size] in [0, 1] -> features [N, width]."""
        x = self.narrowed(2 * images - 1).contiguous(memory_format=torch.channels_last)
        with torch.autocast(x.device.type, x.dtype, enabled=x.dtype != images.dtype):
            return self.layers(x).to(images.dtype).mean((2, 3))


def augment(images: Tensor, generator: Generator) -> Tensor:
    """A random crop of 70-100% of each side, then random brightness, contrast and saturation."""

    def uniform(low: float, high: float, *shape: int) -> Tensor:
        return low + (high - low) * torch.rand(
            len(images), *shape, generator=generator, device=images.device
        )

    side = uniform(0.7, 1, 2)
    crops = torch.cat([side.diag_embed(), ((1 - side) * uniform(-1, 1, 2))[..., None]], -1)
    grid = F.affine_grid(crops, list(images.shape), align_corners=False)
    x = F.grid_sample(images, grid, padding_mode="border", align_corners=False)
    x = x * uniform(0.7, 1.3, 1, 1, 1)
    x = x.mean((1, 2, 3), keepdim=True).lerp(x, uniform(0.7, 1.3, 1, 1, 1))
    return x.mean(1, keepdim=True).lerp(x, uniform(0.7, 1.3, 1, 1, 1)).clamp(0, 1)
