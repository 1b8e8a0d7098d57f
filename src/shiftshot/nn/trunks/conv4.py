"""Conv-4-64 (Vinyals et al., 2016): four times convolution, norm, ReLU and 2x2 max-pooling."""

from torch import Tensor, nn

from shiftshot.nn.convolution import Layer
from shiftshot.nn.norms import NormFactory
from shiftshot.nn.trunk import Through, TrunkNetwork


class Conv4(TrunkNetwork):
    def __init__(self, channels: int, norm: NormFactory) -> None:
        super().__init__(channels, norm)
        self.layers = nn.ModuleList(
            Layer(inputs, 64, norm, "halve", early_moments=True)
            for inputs in (channels, 64, 64, 64)
        )

    def forward(self, x: Tensor, through: Through) -> list[Tensor]:
        maps = []
        for layer in self.layers:
            x = through(layer, x).relu()
            maps.append(x)
        return maps
