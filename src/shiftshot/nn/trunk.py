"""Which convolutional network embeds the images: one described by its widths, or one by name."""

import pkgutil
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, NonNegativeInt, field_validator, model_validator
from torch import Tensor, nn

from shiftshot.common.config import Config
from shiftshot.common.errors import InputError
from shiftshot.common.limits import Width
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
        if name is not None and name not in trunk_names():
            raise ValueError(f"should be a file in nn/trunks/ ({', '.join(trunk_names())})")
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


def trunk_names() -> list[str]:
    modules = pkgutil.iter_modules([str(Path(__file__).with_name("trunks"))])
    return sorted(module.name for module in modules if not module.name.startswith("_"))


def named_network(trunk: Trunk, channels: int, norm: NormFactory) -> TrunkNetwork:
    """Build the network that the file of a named trunk defines."""
    assert trunk.module
    classes = [
        value
        for value in vars(import_module(trunk.module)).values()
        if isinstance(value, type)
        and issubclass(value, TrunkNetwork)
        and value.__module__ == trunk.module
    ]
    file = f"nn/trunks/{trunk.name}.py"
    if len(classes) != 1:
        raise InputError(f"{file} should define one subclass of TrunkNetwork, not {len(classes)}")
    network = classes[0](channels, norm)
    if any(isinstance(module, nn.modules.batchnorm._BatchNorm) for module in network.modules()):
        raise InputError(
            f"{file} uses torch's batch norm, which lets queries see each other; use norm(width)"
        )
    return network
