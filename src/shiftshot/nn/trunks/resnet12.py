"""ResNet-12 (Oreshkin et al., 2018), at the widths of Lee et al. (2019) and without DropBlock."""

from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional as F

from shiftshot.nn.convolution import Layer, halved
from shiftshot.nn.norms import NormFactory
from shiftshot.nn.trunk import Through, TrunkNetwork

WIDTHS = (64, 160, 320, 640)
SLOPE = 0.1


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, norm: NormFactory) -> None:
        super().__init__()
        self.first = Layer(inputs, outputs, norm)
        self.second = Layer(outputs, outputs, norm)
        self.third = Layer(outputs, outputs, norm)
        self.shortcut = Layer(inputs, outputs, norm, kernel=1)

    def forward(self, x: Tensor, through: Through) -> Tensor:
        inner = F.leaky_relu(through(self.first, x), SLOPE)
        inner = F.leaky_relu(through(self.second, inner), SLOPE)
        return F.leaky_relu(halved(through(self.third, inner) + through(self.shortcut, x)), SLOPE)


class ResNet12(TrunkNetwork):
    def __init__(self, channels: int, norm: NormFactory) -> None:
        super().__init__(channels, norm)
        self.blocks = nn.ModuleList(Block(*pair, norm) for pair in pairwise((channels, *WIDTHS)))

    def forward(self, x: Tensor, through: Through) -> list[Tensor]:
        maps = []
        for block in self.blocks:
            x = block(x, through)
            maps.append(x)
        return [*maps[:-1], x.mean((2, 3), keepdim=True)]
