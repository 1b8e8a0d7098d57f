"""Embedding files: the part of a pre-trained model that meta-learning reloads (section 5.3.1)."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

from shiftshot.common.config import Config
from shiftshot.common.modelfile import ModelFile
from shiftshot.nn.embedder import Embedder, Trunk

SCRATCH = "scratch"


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
        """Copy what `model` has a place for. Whatever its norms add stays trainable."""
        for name, value in model.state_dict(keep_vars=True).items():
            if name in self.tensors:
                value.copy_(self.tensors[name])
                value.requires_grad_(value.requires_grad and not frozen)
