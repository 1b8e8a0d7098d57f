"""The `data` block of params.yaml."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from shiftshot.common.config import Config
from shiftshot.images.kinds import Bands, Content, Ink

DEFAULT_FOLDER = Path("images")
FOR_ANY_SOURCE = ("rotations", "test_domains", "corruptions", "seed")


class DataSettings(Config):
    source: Literal["builtin", "folder"] = "builtin"
    folder: Path = DEFAULT_FOLDER
    content: Content = "drawings"
    ink: Ink = "auto"
    colour: bool = False
    whole: bool = False  # Squash a photograph into the square, rather than crop it.
    channels: Bands = ()
    size: int = Field(default=28, ge=28, le=128)
    rotations: bool = False
    validation_share: float = Field(default=0.15, gt=0, lt=1)
    test_share: float = Field(default=0.25, gt=0, lt=1)
    test_domains: tuple[str, ...] = ()
    corruptions: dict[str, Literal["train", "test"]] = {}
    seed: int = 0

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.validation_share + self.test_share >= 1:
            raise ValueError("validation_share and test_share leave no training classes")
        for key, field in type(self).model_fields.items():
            ignored = self.source == "builtin" and key not in FOR_ANY_SOURCE
            if ignored and getattr(self, key) != field.default:
                raise ValueError(
                    f"{key} applies only to your own images; set data.source to folder"
                )
        return self
