"""Embedding files: the part of a pre-trained model that meta-learning reloads (section 5.3.1)."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

from shiftshot.common.config import Config
from shiftshot.common.errors import InputError
from shiftshot.common.modelfile import ModelFile
from shiftshot.nn.embedder import Embedder
from shiftshot.nn.norms import Norm
from shiftshot.nn.trunk import Trunk

SCRATCH = "scratch"
PARTS = ("embedder", "domain_embedder")
MOMENTS = (".running_mean", ".running_variance")
OF_EVERY_NORM = (".log_gain", ".norm.bias")


class EmbeddingSpec(Config):
    trunk: Trunk | None = None  # None for `scratch`, which holds no weights.
    latent: int | None = None
    domain_latent: int | None = None
    oracle: bool = False


@dataclass(frozen=True)
class Embedding:
    spec: EmbeddingSpec
    tensors: dict[str, Tensor]

    @staticmethod
    def path(name: str) -> Path:
        return Path("models", "embeddings", f"{name}.safetensors")

    @classmethod
    def scratch(cls) -> "Embedding":
        return cls(EmbeddingSpec(), {})

    @classmethod
    def of(
        cls,
        embedder: Embedder,
        trunk: Trunk,
        *,
        oracle: bool,
        latents: bool = False,
        domain_embedder: Embedder | None = None,
    ) -> "Embedding":
        """The convolutional features of `embedder`, or with `latents` all of it."""
        tensors = embedder.state_dict(prefix="embedder.")
        if not latents:
            tensors = {k: v for k, v in tensors.items() if not k.startswith("embedder.latent.")}
        if domain_embedder:
            tensors |= domain_embedder.state_dict(prefix="domain_embedder.")
        spec = EmbeddingSpec(
            trunk=trunk,
            latent=embedder.width if latents else None,
            domain_latent=domain_embedder.width if domain_embedder else None,
            oracle=oracle,
        )
        return cls(spec, tensors)

    @classmethod
    def read(cls, path: Path) -> "Embedding":
        file = ModelFile.read(path, "embedding")
        return cls(EmbeddingSpec(**file.spec), file.tensors)

    def write(self, name: str) -> None:
        ModelFile("embedding", self.spec.model_dump(mode="json"), self.tensors).write(
            self.path(name)
        )

    @torch.no_grad()
    def load_into(self, model: nn.Module, *, frozen: bool) -> None:
        """Copy the weights into `model`. Whatever its norms add to them stays trainable."""
        if self.spec.trunk:
            self._check_fit(model)
        for name, value in model.state_dict(keep_vars=True).items():
            if name in self.tensors:
                value.copy_(self.tensors[name])
                value.requires_grad_(value.requires_grad and not frozen)

    def _check_fit(self, model: nn.Module) -> None:
        """A weight that was passed over would stay random, in an embedder that is called frozen."""
        parts = tuple(f"{part}." for part in PARTS if hasattr(model, part))
        places = {k: v.shape for k, v in model.state_dict().items() if k.startswith(parts)}
        stored = {k: v.shape for k, v in self.tensors.items() if k.startswith(parts)}
        norms = tuple(f"{name}." for name, m in model.named_modules() if isinstance(m, Norm))
        for name in sorted(places | stored):
            if name not in places and name.endswith(MOMENTS):
                continue  # Task-specific norms keep none.
            if name not in stored and name.startswith(norms) and not name.endswith(OF_EVERY_NORM):
                continue
            if places.get(name) != stored.get(name):
                ours, theirs = (list(s[name]) if name in s else "absent" for s in (places, stored))
                raise InputError(
                    f"the embedding does not fit the model: {name} is {theirs} in the embedding "
                    f"and {ours} in the model"
                )
