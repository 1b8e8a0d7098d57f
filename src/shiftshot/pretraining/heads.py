"""The linear layers that follow a trunk or a latent."""

from collections.abc import Callable

from torch import Tensor, nn
from torch.nn import functional as F

from shiftshot.nn.trunk import Trunk

# The number of inputs for which the optimiser's default rate suits a linear layer.
SUITED_INPUTS = 128


def damping(trunk: Trunk, features: int) -> float:
    """The factor on a linear layer that reads `features` values from the trunk.

    Adam moves every weight about equally far, so a layer's output jumps the more, the more inputs
    it has. The flat tail has many, and all of one sign.
    """
    return min(1.0, SUITED_INPUTS / features) ** 0.5 if trunk.tail == "flat" else 1.0


def by_orientation(
    compute: Callable[[int, slice], Tensor], images: int, orientations: int
) -> Tensor:
    """`compute(turn, its images)` for each orientation of a `Batch`, back in the batch's order."""
    turns = range(min(orientations, images))
    parts = [compute(turn, slice(turn, None, orientations)) for turn in turns]
    return nn.utils.rnn.pad_sequence(parts).flatten(0, 1)[:images]


class ClassHead(nn.Linear):
    """A linear classifier for each orientation: [images, width] -> [images, classes].

    An image is told only from the classes of its own orientation. That takes an eighth of the
    arithmetic, and never sets a symmetric character against its own mirror image.
    """

    def __init__(self, width: int, classes: int, orientations: int) -> None:
        super().__init__(width, orientations * classes)
        self.classes = classes

    def forward(self, input: Tensor, orientations: int = 1) -> Tensor:
        weights, biases = self.weight.split(self.classes), self.bias.split(self.classes)
        return by_orientation(
            lambda turn, images: F.linear(input[images], weights[turn], biases[turn]),
            len(input),
            orientations,
        )
