"""Finding and opening the benchmark's sets and encoders, or at `demo` their stand-ins."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch
from PIL import Image
from scipy import ndimage

from shiftshot.common.config import Config
from shiftshot.common.errors import InputError
from shiftshot.common.modelfile import ModelFile
from shiftshot.common.seeds import derive_seed
from shiftshot.data import sources
from shiftshot.images.faults import Faults
from shiftshot.images.layouts import list_set
from shiftshot.images.listing import Classes
from shiftshot.methods.base import method_names
from shiftshot.pipeline.params import ParamReader, in_study
from shiftshot.studies.transfer.settings import SetEntry, Settings, read_settings
from shiftshot.training.loop import seeded
from shiftshot.transfer.base import Encoder, open_backbone, open_model
from shiftshot.transfer.sets import EncodedSet

DESCRIBED = Path("metrics/transfer/inputs")
STAND_INS = Path(".work/stand-ins")
KIND = "features"


class Features(NamedTuple):
    encoded: EncodedSet
    parts: dict[str, slice]  # Where each kind of feature lies in a row.
    synthetic: bool
    weights: str  # The encoder's `weights_digest`.
    groups: list[int] | None  # Of each row, if the set comes in bursts.


class SetSource(SetEntry):
    name: str
    per_class: int
    synthetic: bool

    @classmethod
    def named(cls, params: ParamReader, name: str) -> Self:
        settings = read_settings()
        budget = settings.budget(params).model_dump(include={"per_class", "synthetic"})
        return cls(name=name, **dict(cls.entries(settings)[name]), **budget)

    @staticmethod
    def entries(settings: Settings) -> Mapping[str, Config]:
        return settings.sets

    def locate(self) -> Path | None:
        """A folder of the study's own is used at any profile."""
        if (own := in_study(self.folder)).is_dir():
            return own
        return _generated(self) if self.synthetic else sources.find(str(self.folder))

    def files(self) -> dict[str, Classes]:
        if not (folder := self.locate()):
            raise InputError(f"{self.name}: there is no folder {self.folder}")

        def sample(files: list[Path]) -> list[Path]:
            return sorted(sorted(files, key=lambda file: derive_seed(file.name))[: self.per_class])

        listed = list_set(folder, Faults(as_they_come=True))
        return {
            domain if len(listed) > 1 else "": {
                name: sample(files) for name, files in classes.items()
            }
            for domain, classes in listed.items()
        }

    def groups(self, files: Sequence[str | Path]) -> list[int] | None:
        if not self.visit or self.is_generated():
            return None
        visits = [f"{Path(file).parent}/{Path(file).name[: self.visit]}" for file in files]
        return np.unique(visits, return_inverse=True)[1].tolist()

    def is_generated(self) -> bool:
        return self.synthetic and not in_study(self.folder).is_dir()


class EncoderSource(Config):
    source: str
    synthetic: bool

    @classmethod
    def named(cls, params: ParamReader, name: str) -> "EncoderSource":
        settings = read_settings()
        return cls(source=settings.encoders[name], synthetic=settings.budget(params).synthetic)

    def is_model(self) -> bool:
        return self.source.endswith(".safetensors")

    def is_random(self) -> bool:
        return self.synthetic and not self.is_model() and not in_study(Path(self.source)).is_dir()

    def imports(self) -> tuple[str, ...]:
        """A model's file says which method it needs, and may not exist yet."""
        return tuple(f"shiftshot.methods.{name}" for name in method_names() if self.is_model())

    def open(self, device: str) -> Encoder:
        if self.is_model():
            return open_model(in_study(Path(self.source)), device)
        return open_backbone(self.located(), device, None, "float32")

    def located(self) -> str:
        """A backbone's folder, or else its name."""
        folder = _random_backbone(self.source) if self.is_random() else in_study(Path(self.source))
        return str(folder) if folder.is_dir() else self.source


def encoded(source: SetSource, encoder: Encoder) -> EncodedSet:
    """Never from the user's cache: what a stage gives should depend on its inputs alone."""
    framing = replace(encoder.framing, bands=source.channels or encoder.framing.bands)
    return EncodedSet.read(
        source.files(), encoder, framing, Faults(as_they_come=True), cached=False
    )


def features_file(encoder: str, name: str) -> Path:
    return Path("data", "features", encoder, f"{name}.safetensors")


def write_features(
    path: Path, found: EncodedSet, encoder: Encoder, synthetic: bool, groups: list[int] | None
) -> None:
    parts = [[name, part.start, part.stop] for name, part in encoder.parts.items()]
    spec = {"parts": parts, "domains": json.dumps(found.domains), "synthetic": synthetic}
    spec |= {"weights": encoder.weights_digest, "groups": groups}
    ModelFile(KIND, spec, {"rows": found.rows}).write(path)


def read_features(path: Path) -> Features:
    file = ModelFile.read(path, KIND)
    found = EncodedSet(file.tensors["rows"], torch.empty(0), json.loads(file.spec["domains"]))
    parts = {name: slice(*ends) for name, *ends in file.spec["parts"]}
    return Features(found, parts, file.spec["synthetic"], file.spec["weights"], file.spec["groups"])


def _generated(source: SetSource) -> Path:
    """Classes of coloured textures. A set under styles/ gets two domains."""
    folder, rng = STAND_INS / "sets" / source.name, np.random.default_rng(derive_seed(source.name))
    if (finished := folder / f".{source.per_class}").exists():
        return folder
    looks = rng.uniform((70, 70, 70, 0.6), (180, 180, 180, 2.5), (6, 4))
    for domain, light in (
        {"day": 1, "dusk": 0.7}.items() if "styles" in source.folder.parts else [("", 1)]
    ):
        for label, (*colour, grain) in enumerate(looks):
            (folder / domain / f"class_{label}").mkdir(parents=True, exist_ok=True)
            for number in range(source.per_class):
                texture = ndimage.gaussian_filter(rng.normal(0, 60 * grain, (32, 32, 1)), grain)
                pixels = (light * (rng.normal(colour, 22) + texture)).clip(0, 255).astype(np.uint8)
                Image.fromarray(pixels).save(folder / domain / f"class_{label}" / f"{number}.png")
    finished.touch()
    return folder


def _random_backbone(name: str) -> Path:
    folder = STAND_INS / "encoders" / name.replace("/", "-")
    if not (folder / "preprocessor_config.json").exists():
        from transformers import BitImageProcessor, Dinov2Config, Dinov2Model

        shape = {"hidden_size": 24, "num_hidden_layers": 3, "num_attention_heads": 2}
        with seeded(name):
            Dinov2Model(Dinov2Config(**shape, image_size=28, patch_size=7)).save_pretrained(folder)  # type: ignore[arg-type]
        BitImageProcessor(crop_size={"height": 28, "width": 28}).save_pretrained(folder)
    return folder
