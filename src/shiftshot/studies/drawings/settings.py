"""stages/drawings/params.yaml."""

from pathlib import Path
from typing import Any

from pydantic import Field, PositiveInt

from shiftshot.common.config import Config, parse
from shiftshot.common.limits import Count, Side
from shiftshot.nn.norms import NormName
from shiftshot.nn.trunk import Trunk
from shiftshot.pipeline.params import ParamReader, read_params

FILE = Path("stages/drawings/params.yaml")
CORPUS = Path("data/drawings")


class CorpusSettings(Config):
    size: Side
    doodles: str
    validation_scripts: tuple[str, ...]
    test_scripts: tuple[str, ...]
    fonts: dict[str, tuple[str, ...]]  # Packages, by licence.


class Run(Config):
    budget: str
    size: Side
    bn: NormName
    settings: dict[str, Any] = {}


class Task(Config):
    folders: tuple[Path] | tuple[Path, Path]
    way: int = Field(ge=2)
    shots: tuple[Count, ...]


class Comparison(Config):
    omniglot_classes: int = Field(ge=2)
    tasks: dict[str, Task]


class Profile(Config):
    synthetic: bool = False
    trunk: Trunk
    total_images: dict[str, PositiveInt]
    episodes: Count


class Settings(Config):
    corpus: CorpusSettings
    batch: dict[str, Any]
    runs: dict[str, Run]
    recognisers: dict[str, str]
    comparison: Comparison
    profiles: dict[str, Profile]

    def profile(self, params: ParamReader) -> Profile:
        """A profile that this file lacks gets `cpu`'s."""
        return self.profiles.get(params.param("profile", str)) or self.profiles["cpu"]


def read_settings() -> Settings:
    return parse(Settings, read_params(FILE), str(FILE))
