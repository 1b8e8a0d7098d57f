"""Adapting the embedder by predicting rotations, as thesis section 7.2 proposes.

As in Loghmani et al. (2020), a head tells by how much one image is turned against another. A
character has no upright of its own to tell, since training turns the classes.
"""

import torch
from pydantic import NonNegativeFloat
from torch import Tensor, nn
from torch.nn import functional as F

from shiftshot.common.limits import Width
from shiftshot.data.episodes import Support, Tasks
from shiftshot.methods._tuned_norms import Embed, TunedNormsLeo
from shiftshot.methods.base import Spec
from shiftshot.methods.leo import Adapted


class RotationLeo(TunedNormsLeo):
    class Settings(TunedNormsLeo.Settings):
        rotation_weight: NonNegativeFloat = 0.3  # Of the head's own loss, in training.
        rotation_width: Width = 128

    settings: Settings

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        width = self.settings.rotation_width
        self.rotation_code = nn.Linear(self.embedder.width, 2 * width, bias=False)
        self.rotation_head = nn.Linear(width, 1, bias=False)

    def rotation_losses(self, upright: Tensor, turned: Tensor) -> Tensor:
        """Each task's loss at telling which way round two images are, a quarter turn apart.

        Swapping the two makes the turn the opposite one, so one turned copy gives both answers.
        """
        codes = (self.rotation_code(F.normalize(x, dim=-1)) for x in (upright, turned))
        (a, b), (c, d) = (code.chunk(2, -1) for code in codes)
        margin = self.rotation_head(a * d - c * b)
        return F.softplus(-(self.embedder.width**0.5) * margin).mean((1, 2))

    def tuning_loss(self, embed: Embed, support: Support) -> Tensor:
        return self.rotation_losses(embed(support.images), embed(_turned(support.images))).sum()

    def head_losses(self, state: Adapted, features: Tensor, tasks: Tasks) -> dict[str, Tensor]:
        losses = super().head_losses(state, features, tasks)
        turned = self.embed_queries(state, _turned(tasks.queries))
        rotation = self.rotation_losses(features, turned).mean()
        total = losses["loss"] + self.settings.rotation_weight * rotation
        return losses | {"loss": total, "rotation": rotation}


def _turned(images: Tensor) -> Tensor:
    return torch.rot90(images, 1, (-2, -1))
