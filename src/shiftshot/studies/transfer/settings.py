"""stages/transfer/params.yaml."""

from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveInt

from shiftshot.common.config import Config, parse
from shiftshot.common.errors import InputError
from shiftshot.common.limits import MOST_EPISODES, Count
from shiftshot.images.kinds import Bands
from shiftshot.pipeline.params import ParamReader, check_run_name, read_params
from shiftshot.transfer.base import head_class

FILE = Path("stages/transfer/params.yaml")
Episodes = Annotated[int, Field(ge=2, le=MOST_EPISODES)]


class SetEntry(Config):
    folder: Path
    role: Literal["target", "development"] = "target"
    channels: Bands = ()
    # Files of a class whose names share this many first letters are one burst, on one side of a
    # task.
    visit: PositiveInt | None = None


class InspectionEntry(Config):
    folder: Path  # Of class folders, or a category of MVTec AD.
    normal: str = "good"  # The class of the normal pictures. All the others are unusual.
    visit: PositiveInt | None = None


class HeadEntry(Config):
    head: str = ""  # By default, the entry's own name.
    together: bool = False
    skewed: bool = False  # Also score it with skewed queries. One that is `together` always is.
    settings: dict[str, Any] = {}


class Protocol(Config):
    way: int = Field(ge=2, le=1000)
    shots: tuple[Count, ...] = Field(min_length=1)
    queries: Count
    seed: int = 0


class Budget(Config):
    episodes: Episodes
    tuned_episodes: Episodes
    inspection_draws: Count = 5
    per_class: PositiveInt  # A seeded sample of at most this many images.
    synthetic: bool = False  # Generated sets and tiny random networks stand in for the named ones.


class Settings(Config):
    encoders: dict[str, str] = Field(min_length=1)
    sets: dict[str, SetEntry] = Field(min_length=1)
    heads: dict[str, HeadEntry] = Field(min_length=1)
    tuned_on: str
    tuned_heads: dict[str, HeadEntry]
    tuned_sets: list[str] = []
    patches_on: str | None = None
    patch_heads: dict[str, HeadEntry] = {}
    inspection: dict[str, InspectionEntry] = {}
    protocol: Protocol
    profiles: dict[str, Budget]

    def budget(self, params: ParamReader) -> Budget:
        """A profile that this file lacks gets `cpu`'s."""
        return self.profiles.get(params.param("profile", str)) or self.profiles["cpu"]

    @property
    def all_heads(self) -> dict[str, HeadEntry]:
        return self.heads | self.tuned_heads | self.patch_heads

    def only_encoder(self, head: str) -> str | None:
        """The encoder of a head that runs the backbone itself. The other heads run on them all."""
        if head in self.tuned_heads:
            return self.tuned_on
        return self.patches_on if head in self.patch_heads else None

    def head(self, name: str) -> HeadEntry:
        """With its file's name, and all of its settings."""
        entry = self.all_heads[name]
        kind = head_class(entry.head or name)
        if (kind.reads == "network") != (name in self.tuned_heads):
            raise InputError(f"{FILE}: heads that back-propagate, and only those, are tuned_heads")
        if kind.needs_backbone and name in self.heads:
            raise InputError(f"{FILE}: {name} reads patches, so it belongs under patch_heads")
        settings = parse(kind.Settings, entry.settings, f"{FILE}: {name}.settings")
        changes = {"head": entry.head or name, "settings": settings.model_dump(mode="json")}
        return entry.model_copy(update=changes | {"skewed": entry.skewed or entry.together})


def read_settings(root: Path = Path()) -> Settings:
    return _parsed((root / FILE).resolve(), (root / FILE).read_bytes())


@lru_cache(maxsize=1)  # Every stage's plan asks for it.
def _parsed(path: Path, _content: bytes) -> Settings:
    try:
        settings = parse(Settings, read_params(path))
        for group in ("encoders", "sets", "heads", "tuned_heads", "patch_heads", "inspection"):
            for name in getattr(settings, group):
                check_run_name(group, name)
        if settings.tuned_on not in settings.encoders:
            raise InputError(f"tuned_on: {settings.tuned_on!r} is not one of the encoders")
        if settings.patch_heads and settings.patches_on not in settings.encoders:
            raise InputError(f"patches_on: {settings.patches_on!r} is not one of the encoders")
        for name in set(settings.tuned_sets) - settings.sets.keys():
            raise InputError(f"tuned_sets: {name!r} is not one of the sets")
    except InputError as error:
        raise InputError(f"{FILE}: {error}") from None
    return settings
