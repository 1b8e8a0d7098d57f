"""Adaptive feature norm (Xu et al., 2019), as thesis section 7.2 proposes.

Features of an unfamiliar domain tend to be short. The stepwise rule asks each support image for a
feature that is a little longer than it is.
"""

from pydantic import PositiveFloat
from torch import Tensor

from shiftshot.data.episodes import Support
from shiftshot.methods._tuned_norms import Embed, TunedNormsLeo


class AfnLeo(TunedNormsLeo):
    class Settings(TunedNormsLeo.Settings):
        # The length to add, in units of that of a feature whose values are all one.
        norm_step: PositiveFloat = 0.5

    settings: Settings

    def tuning_loss(self, embed: Embed, support: Support) -> Tensor:
        lengths = embed(support.images).norm(dim=-1) / self.embedder.width**0.5
        # The same gradient as (fixed length + step - length)^2, with nothing to detach.
        return -2 * self.settings.norm_step * lengths.mean(1).sum()
