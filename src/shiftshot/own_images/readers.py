"""A labelled set as each recogniser reads it, so that an episode chooses as `predict` would."""

from collections import Counter
from dataclasses import replace
from functools import cache
from pathlib import Path

import torch
from torch import Tensor

from shiftshot.images.decoding import read_picture
from shiftshot.images.faults import Faults
from shiftshot.images.kinds import Content
from shiftshot.images.reading import Examples, file_digest
from shiftshot.own_images.choosing import Choice, is_left_to_examples, symbol_framing
from shiftshot.own_images.content import Trial, content_of, looked_at, trial
from shiftshot.own_images.look import Look, look_of
from shiftshot.own_images.options import Options
from shiftshot.transfer.embedding import embed
from shiftshot.transfer.recogniser import AUTO, Recogniser
from shiftshot.transfer.sets import EncodedSet, Members


class Readers:
    """`found` is the set as `first` reads it. The other recogniser reads it only if it must."""

    def __init__(self, options: Options, first: Choice, found: EncodedSet, is_fixed: bool) -> None:
        self.options, self.found, self.first = options, found, first
        self.is_fixed = is_fixed or not is_left_to_examples(options)
        self.chosen: Counter[Content] = Counter()
        self._read = {first.framing.content: (first.recogniser, found.rows)}
        self._look, self._digest = cache(self._look_of), cache(file_digest)
        if not self.is_fixed:
            windows = self._examples(list(range(len(found.files)))).windows
            self._framing = replace(symbol_framing(options), windows=windows)

    def for_examples(self, rows: Tensor, labels: Tensor) -> tuple[Recogniser, Tensor]:
        """The recogniser that these examples choose, and all the set's rows as it reads them."""

        def tried(content: Content) -> Trial | None:
            recogniser, every = self.read_as(content)
            return trial(Recogniser.of(recogniser.encoder, AUTO), every[rows], labels)

        content = self.first.framing.content
        if not self.is_fixed:
            files = [self.found.files[row] for row in rows]
            looks = [self._look(files[n]) for n in looked_at([*map(self._digest, files)])]
            content, _ = content_of(looks, labels.tolist(), tried)
        self.chosen[content] += 1
        return self.read_as(content)

    def read_as(self, content: Content) -> tuple[Recogniser, Tensor]:
        if content not in self._read:
            choice = Choice.of(self.options, content, "")
            parts = [self._domain(members, choice) for members in self.found.domains.values()]
            self._read[content] = choice.recogniser, torch.cat(parts)
        return self._read[content]

    def _domain(self, members: Members, choice: Choice) -> Tensor:
        examples, faults = (
            self._examples(sorted(r for rs in members.values() for r in rs)),
            Faults(),
        )
        framing = examples.settle(choice.framing)
        rows = [b.rows for b in embed(examples.images, choice.recogniser.encoder, framing, faults)]
        faults.raise_all()
        return torch.cat(rows)

    def _examples(self, rows: list[int]) -> Examples:
        files = [self.found.files[row] for row in rows]
        return Examples.of(files, self.found.labels()[rows].tolist(), self.first.framing.bands)

    def _look_of(self, file: str) -> Look:
        return look_of(read_picture(Path(file), self._framing.bands), self._framing)
