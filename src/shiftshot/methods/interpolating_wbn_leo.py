"""WBN with a domain network that interpolates, as thesis section 6.3.2 proposes.

It also learns from blends of two tasks' images, for which it must give the shares of their domains
(mixup; Zhang et al., 2018). It is then less sure of a domain that lies between those it knows.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from shiftshot.data.episodes import Tasks
from shiftshot.methods.wbn_leo import WbnLeo, Weighted


class InterpolatingWbnLeo(WbnLeo):
    class Settings(WbnLeo.Settings):
        interpolate: bool = True  # Without it, a task gets the likeliest domain's moments alone.

    settings: Settings

    def domain_weights(self, logits: Tensor) -> Tensor:
        if self.settings.interpolate:
            return super().domain_weights(logits)
        return F.one_hot(logits.argmax(-1), self.spec.domains).to(logits)

    def domain_loss(self, state: Weighted, tasks: Tasks) -> Tensor:
        images, generator = tasks.support.images, tasks.support.generator
        shares = torch.rand(len(images), generator=generator, device=images.device).to(images)
        blends = torch.lerp(images.roll(1, 0), images, shares.view(-1, 1, 1, 1, 1))
        logits = self.read_domain(blends)
        own, other = (
            F.cross_entropy(logits, domains, reduction="none")
            for domains in (tasks.domains, tasks.domains.roll(1))
        )
        return super().domain_loss(state, tasks) + torch.lerp(other, own, shares).mean()
