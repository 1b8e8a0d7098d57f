"""`any_pen` as an encoder. Its norms are fixed, so an image is described once, for every task.

A query is compared as a whole with every example, which is one small product each. Only a
shortlist is matched cell by cell, so its cost hardly grows with the number of examples.
"""

import hashlib

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from shiftshot.methods.any_pen import AnyPen, Description
from shiftshot.nn.precision import true_float32
from shiftshot.transfer.encoders.base import FINAL, Encoder
from shiftshot.transfer.head import class_means

CLASSES, EXAMPLES = 6, 2  # The shortlist: the likeliest classes, and the nearest examples of each.
MOST_MEMBERS = 1000  # Of a class, among which its nearest are sought.
WHOLE_SHARE = 0.4  # Of a score. The rest is the matching's.
CONTENDING = 0.3  # A class that is less like the query than the best, by this cosine, is left out.
QUERIES_AT_ONCE = 64
PAIRS_AT_ONCE = 48  # Their cosines then stay in a processor's cache.


class DescribingEncoder(Encoder):
    own_sharpness = 30.0
    strangers = 0.4, 0.2

    def __init__(self, model: AnyPen, plain: Encoder) -> None:
        self.model, self.name, self.device = model, plain.name, plain.device
        self.framing, width = plain.framing, model.settings.width
        self.parts = {FINAL: slice(0, width), "cells": slice(width, None)}
        weights = hashlib.sha256(model.spec.model_dump_json().encode())
        for weight in model.state_dict().values():
            weights.update(weight.cpu().numpy().tobytes())
        self.identity = f"{weights.hexdigest()} {self.device.type}"

    @torch.no_grad()
    @true_float32()
    def __call__(self, images: Tensor) -> Tensor:
        """A blank image gets a row of zeros."""
        described, _ = self.model.describe(images.to(self.device)[None] / 255)
        rows = torch.cat([part[0].flatten(1) for part in described], 1).cpu()
        return rows * images.flatten(1).any(1, keepdim=True)

    def own_task(self, examples: Tensor, labels: Tensor) -> "Shortlist":
        return Shortlist(self, examples, labels)

    def description(self, rows: Tensor) -> Description:
        settings, cells = self.model.settings, self.model.grid**2
        widths = [settings.width, cells * settings.cell_width, cells]
        whole, directions, importance = rows.to(self.device).float().split(widths, -1)
        return Description(whole, directions.unflatten(-1, (cells, -1)), importance)


class Shortlist:
    def __init__(self, encoder: DescribingEncoder, examples: Tensor, labels: Tensor) -> None:
        self.encoder, self.examples = encoder, examples
        self.wholes = self.embed(examples).contiguous()
        self.means = F.normalize(class_means(self.wholes, labels), dim=1)
        self.means *= _amends_for_few(self.wholes, labels)[:, None]
        members = labels.argsort(stable=True).split(labels.bincount().tolist())
        spread = [rows[:: -(-len(rows) // MOST_MEMBERS)] for rows in members]
        self.members = pad_sequence(spread, batch_first=True, padding_value=-1)

    def embed(self, inputs: Tensor) -> Tensor:
        return inputs[:, self.encoder.parts[FINAL]].float()

    def scores(self, queries: Tensor) -> Tensor:
        return torch.cat([self._scores(part) for part in queries.split(QUERIES_AT_ONCE)])

    @true_float32()
    def _scores(self, queries: Tensor) -> Tensor:
        wholes = self.embed(queries)
        alike = wholes @ self.means.T
        likeliest, classes = alike.topk(min(CLASSES, alike.shape[1]))
        members = self.members[classes]  # [queries, classes, members]
        nearness = (wholes @ self.wholes.T).gather(1, members.clamp(min=0).flatten(1))
        nearness = nearness.view_as(members).masked_fill(members < 0, -2)
        nearest = members.gather(2, nearness.topk(min(EXAMPLES, members.shape[2])).indices)

        contends = likeliest > likeliest[:, :1] - CONTENDING
        # With one contender, matching would decide nothing.
        tried = (nearest >= 0) & (contends & contends[:, 1:].any(1, keepdim=True))[..., None]
        found = torch.zeros(nearest.shape)
        if tried.any():
            found[tried] = self._match(queries, tried.nonzero()[:, 0], nearest[tried])
        # A class that is not matched gets the correction of the one that matching favours least.
        corrections = found.sum(2) / tried.sum(2).clamp(min=1) - likeliest
        corrections = corrections.masked_fill(~tried.any(2), torch.inf)
        least = corrections.amin(1, keepdim=True)
        gains = (corrections - least).nan_to_num(0, 0).clamp(min=0)
        return alike.scatter_add(1, classes, (1 - WHOLE_SHARE) * gains)

    def _match(self, queries: Tensor, asked: Tensor, given: Tensor) -> Tensor:
        """How well each pair matches, from its places among the queries and the examples."""
        describe, found = self.encoder.description, []
        at_once = PAIRS_AT_ONCE if self.encoder.device.type == "cpu" else len(asked)
        for query, example in zip(asked.split(at_once), given.split(at_once), strict=True):
            seekers, targets = (
                queries.index_select(0, query),
                self.examples.index_select(0, example),
            )
            found.append(self.encoder.model.match(describe(seekers), describe(targets[:, None])))
        return torch.cat(found).cpu()[:, 0]


def _amends_for_few(units: Tensor, labels: Tensor) -> Tensor:
    """A factor for each mean. One of few examples is partly noise, and less like any query."""
    counts = labels.bincount()
    if counts.min() == counts.max():
        return torch.ones(len(counts))
    pairs = counts * (counts - 1)
    sums = class_means(units, labels) * counts[:, None]
    alike = ((sums.square().sum(1) - counts) / pairs)[pairs > 0].mean().clamp(0.1, 1)
    lengths = (alike + (1 - alike) / counts).sqrt()
    return lengths / lengths.min()
