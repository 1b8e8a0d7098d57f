"""Which convolutional network embeds the images: one described by its widths, or one by name."""

from collections.abc import Callable
from typing import Any, Literal, Self

from pydantic import Field, NonNegativeInt, field_validator, model_validator
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.modules.batchnorm import _BatchNorm

from shiftshot.common.config import Config
from shiftshot.common.errors import InputError
from shiftshot.common.limits import Width
from shiftshot.common.plugins import Plugins
from shiftshot.nn.norms import NormFactory

# Applies a `Layer` or a `Norm` to activations, with the moments of the tasks at hand.
Through = Callable[[nn.Module, Tensor], Tensor]


class Trunk(Config):
    """The `trunk` block of a profile.

    It is either blocks of the given `widths`, or the `name` of a file in nn/trunks/. A name may be
    given as a plain string, and overrides the other keys.

    >>> Trunk.model_validate("resnet12").module
    'shiftshot.nn.trunks.resnet12'
    """

    name: str | None = None
    widths: tuple[Width, ...] = Field(default=(), max_length=5)
    residual_after: tuple[NonNegativeInt, ...] = Field(default=(), max_length=32)
    moments: Literal["before_pooling", "after_pooling"] = "after_pooling"
    # pooled: the last block pools over what is left of the image, and has no ReLU.
    # flat: it is not pooled, and ends as the thesis's does, in norm, ReLU and flatten.
    tail: Literal["pooled", "flat"] = "pooled"

    @property
    def module(self) -> str | None:
        """The module that is imported by name to build this trunk, if there is one."""
        return f"shiftshot.nn.trunks.{self.name}" if self.name else None

    @model_validator(mode="before")
    @classmethod
    def _a_name_stands_alone(cls, values: Any) -> Any:
        if isinstance(values, str):
            return {"name": values}
        if isinstance(values, dict) and values.get("name") is not None:
            return {k: v for k, v in values.items() if k == "name" or k not in cls.model_fields}
        return values

    @field_validator("name")
    @classmethod
    def _names_a_file(cls, name: str | None) -> str | None:
        if name is not None and name not in TRUNKS.names():
            raise ValueError(f"should be a file in nn/trunks/ ({', '.join(TRUNKS.names())})")
        return name

    @model_validator(mode="after")
    def _blocks_fit_together(self) -> Self:
        if not self.name and len(self.widths) < 2:
            raise ValueError("needs a name, or widths with 2 to 5 items")
        if any(block >= len(self.widths) - 1 for block in self.residual_after):
            raise ValueError(f"residual_after takes blocks from 0 to {len(self.widths) - 2}")
        return self


class TrunkNetwork(nn.Module):
    """What a file in nn/trunks/ subclasses. docs/trunks.md has an example.

    `channels` is the images' count, and `norm(width)` makes whichever norm the run uses.
    """

    def __init__(self, channels: int, norm: NormFactory) -> None:
        super().__init__()

    def forward(self, x: Tensor, through: Through) -> list[Tensor]:
        """Each block's output. The last one, flattened, is the features.

        All are [tasks, images, rows, columns, channels], as `x` is.
        """
        raise NotImplementedError


TRUNKS = Plugins("trunk", "shiftshot.nn.trunks", TrunkNetwork)


class FrozenNorm(nn.Module):
    """torch's batch norm, as a layer that can never leave eval mode."""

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


def named_network(name: str, channels: int, norm: NormFactory) -> TrunkNetwork:
    """Build the network that the file of a named trunk defines."""
    network = TRUNKS.find(name)(channels, norm)
    _freeze_idle_norms(network)
    network.train()  # A trunk may keep its norms in eval mode by overriding this.
    _freeze_idle_norms(network)
    if any(isinstance(module, _BatchNorm) for module in network.modules()):
        raise InputError(
            f"nn/trunks/{name}.py uses torch's batch norm, which lets queries see each other; "
            "use norm(width)"
        )
    return network


def _freeze_idle_norms(network: nn.Module) -> None:
    """A batch norm in eval mode, as a pre-trained trunk has it, lets no image see another."""
    for name, norm in list(network.named_modules(remove_duplicate=False)):
        if isinstance(norm, _BatchNorm) and not norm.training and norm.track_running_stats:
            network.set_submodule(name, FrozenNorm(norm))
