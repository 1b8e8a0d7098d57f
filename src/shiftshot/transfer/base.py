"""Encoders, heads and episodes: all that is needed to write a head, or to score one.

>>> import torch
>>> recogniser = Recogniser.of(open_model(), "nearest_mean")
>>> recogniser.head is head_class("nearest_mean")
True
"""

from shiftshot.transfer.encoders.backbone import open_backbone
from shiftshot.transfer.encoders.base import FINAL as FINAL
from shiftshot.transfer.encoders.base import Encoder
from shiftshot.transfer.encoders.model import open_model
from shiftshot.transfer.episodes import draw_episodes, score_episodes
from shiftshot.transfer.head import Head, class_means, class_shares, head_class, head_names
from shiftshot.transfer.recogniser import Recogniser

__all__ = [
    "Encoder",
    "Head",
    "Recogniser",
    "class_means",
    "class_shares",
    "draw_episodes",
    "head_class",
    "head_names",
    "open_backbone",
    "open_model",
    "score_episodes",
]
