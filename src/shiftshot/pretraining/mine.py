"""Mutual Information Neural Estimation (Belghazi et al., 2018) on DIVA (thesis section 5.2.5)."""

import math
from itertools import combinations
from typing import Any, Literal

import torch
from pydantic import Field
from torch import Generator, Tensor, nn

from shiftshot.common.config import Config
from shiftshot.common.limits import Width
from shiftshot.data.batches import Batch
from shiftshot.nn.layers import mlp
from shiftshot.pretraining.base import Weight
from shiftshot.pretraining.diva import Diva

Bound = Literal["sigmoid", "none"]
Latents = dict[str, Tensor]  # name -> [images, width]

# No sample can vouch for this many nats: a critic whose bound is larger in size has diverged.
DIVERGED_NATS = 100.0


class MineSettings(Config):
    weight: Weight = 100.0
    bound: Bound = "sigmoid"
    critic_steps: int = Field(default=5, gt=0, le=1000)
    critic_width: Width = 128
    critic_rate: float = Field(default=0.001, gt=0, le=10)
    # DIVA's learning rates, against those of its first training.
    rate_factor: float = Field(default=0.2, gt=0, le=100)


class MineBudget(Config):
    total_images: int = Field(gt=0, le=10**10)
    samples: int = Field(ge=100, le=10**7)  # Of latents, for the fresh critics.
    fresh_steps: int = Field(gt=0, le=10**7)


def donsker_varadhan(joint: Tensor, marginal: Tensor) -> Tensor:
    """Equation 79, from the critic's scores on true pairs and on shuffled ones."""
    return joint.mean() - marginal.logsumexp(0) + math.log(len(marginal))


class Critics(nn.Module):
    """One critic for each pair of latents, with the optimiser that keeps its bound tight."""

    def __init__(
        self, widths: dict[str, int], settings: MineSettings, device: torch.device
    ) -> None:
        super().__init__()
        self.settings, hidden = settings, settings.critic_width
        self.networks = nn.ModuleDict(
            {
                a + b: mlp(widths[a] + widths[b], hidden, hidden, 1)
                for a, b in combinations(widths, 2)
            }
        ).to(device)
        self.optimiser = torch.optim.AdamW(
            self.parameters(), settings.critic_rate, (0.9, 0.99), weight_decay=0, fused=True
        )

    def bounds(self, latents: Latents, generator: Generator) -> dict[str, Tensor]:
        bounds = {}
        for a, b in combinations(latents, 2):
            first, second = latents[a], latents[b]
            order = torch.rand(len(second), generator=generator, device=second.device).argsort()
            pairs = torch.cat([first.repeat(2, 1), torch.cat([second, second[order]])], 1)
            scores = self.networks[a + b](pairs)[:, 0]
            scores = scores.sigmoid() if self.settings.bound == "sigmoid" else scores
            bounds[a + b] = donsker_varadhan(*scores.chunk(2))
        return bounds

    def total(self, latents: Latents, generator: Generator) -> Tensor:
        return torch.stack(list(self.bounds(latents, generator).values())).sum()

    def tighten(self, latents: Latents, generator: Generator) -> None:
        # Each critic has weights of its own, so one that overflows does not harm the others.
        self.zero_grad()
        with torch.enable_grad():
            (-self.total(latents, generator)).backward()
        self.optimiser.step()


class Refinement:
    """DIVA's loss plus the three bounds. Each call first lets the critics catch up.

    Beside DIVA's own scalars, `losses` reports `bounds`, the sum of the three, and `diverged`, the
    share of the critics that have diverged. Those add nothing to the sum, and do not reach DIVA.
    """

    def __init__(self, diva: Diva, settings: MineSettings, device: torch.device) -> None:
        self.diva, self.settings = diva, settings
        self.critics = Critics(diva.widths, settings, device)
        # Earlier steps' latents: new images for each critic step, with no more encoder passes.
        self.recent: list[Latents] = []

    def losses(self, batch: Batch, generator: Generator) -> dict[str, Tensor]:
        for latents in self.recent:
            self.critics.tighten(latents, generator)
        losses, latents = self.diva.losses_and_samples(batch, generator, progress=1.0)
        self.recent.append({name: value.detach() for name, value in latents.items()})
        del self.recent[: -self.settings.critic_steps]
        bounds = self.critics.bounds(latents, generator).values()
        # DIVA could push an unbounded critic's bound down for ever; a sigmoid's stops at -1.
        sound = [bound.clamp(min=-1) for bound in bounds if bound.abs() < DIVERGED_NATS]
        total = sum(sound, losses["loss"].new_zeros(()))
        return losses | {
            "loss": losses["loss"] + self.settings.weight * total,
            "bounds": total,
            "diverged": total.new_tensor(1 - len(sound) / len(bounds)),
        }

    def state_dict(self) -> dict[str, Any]:
        critics, optimiser = self.critics.state_dict(), self.critics.optimiser.state_dict()
        return {"critics": critics, "optimiser": optimiser, "recent": self.recent}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.critics.load_state_dict(state["critics"])
        self.critics.optimiser.load_state_dict(state["optimiser"])
        self.recent = state["recent"]


@torch.no_grad()
def sample_latents(diva: Diva, images: Tensor, generator: Generator) -> Latents:
    parts = [diva.encode(chunk) for chunk in images.split(256)]
    return {z: torch.cat([part[z].sample(generator) for part in parts]) for z in diva.widths}


def fresh_bounds(
    latents: Latents, settings: MineSettings, steps: int, generator: Generator
) -> dict[str, list[float]]:
    """Train new critics on four fifths of some shuffled samples, and score the rest in ten folds.

    The critics of a refinement are no judges: DIVA was trained to fool exactly them. A critic
    that diverges has shown nothing, and scores the bound of a constant one, which is 0.
    """
    sample = next(iter(latents.values()))
    cut = 4 * len(sample) // 5
    critics = Critics({name: z.shape[1] for name, z in latents.items()}, settings, sample.device)
    for _ in range(steps):
        chosen = torch.randint(cut, (256,), generator=generator, device=sample.device)
        critics.tighten({name: z[chosen] for name, z in latents.items()}, generator)
    folds = torch.arange(cut, len(sample), device=sample.device).tensor_split(10)
    with torch.no_grad():
        bounds = [
            critics.bounds({n: z[fold] for n, z in latents.items()}, generator) for fold in folds
        ]
    by_pair = {pair: torch.stack([fold[pair] for fold in bounds]) for pair in bounds[0]}
    return {pair: b.where(b.abs() < DIVERGED_NATS, 0).tolist() for pair, b in by_pair.items()}
