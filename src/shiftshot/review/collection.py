"""The pictures of a review, and their features as far as those are known."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from shiftshot.common.errors import InputError
from shiftshot.images.faults import Faults
from shiftshot.images.listing import walk_images
from shiftshot.images.reading import Examples
from shiftshot.own_images.choosing import Choice, bands_of, choose
from shiftshot.own_images.options import Options
from shiftshot.transfer.embedding import embed

MOST_PICTURES = 200_000
SAMPLED = 50  # Pictures that decide how all are read, where there are no examples.


class Collection:
    """A picture's number is its place here. Examples from outside the folder come last.

    Its key, which the journal knows it by, is its path within the folder, or else its whole path.
    """

    def __init__(self, folder: Path, leaving_out: Path | None = None) -> None:
        if not folder.is_dir():
            raise InputError(f"{folder}: not a folder")
        self.folder = folder.resolve()
        files = walk_images(self.folder)
        if leaving_out and leaving_out.resolve() != self.folder:
            outputs = leaving_out.resolve()
            files = (file for file in files if not file.is_relative_to(outputs))
        self.files = list(islice(files, MOST_PICTURES + 1))
        if not 0 < len(self.files) <= MOST_PICTURES:
            fault = f"more than {MOST_PICTURES:,} pictures" if self.files else "no pictures"
            raise InputError(f"{folder}: holds {fault}")
        self.size = len(self.files)
        self.keys = [file.relative_to(self.folder).as_posix() for file in self.files]
        self.numbers = {key: number for number, key in enumerate(self.keys)}
        # Shuffles that a restart or a new file does not change. Only random checks use the second,
        # so that any start of it is a fair sample.
        digests = [hashlib.sha256(os.fsencode(key)).digest() for key in self.keys]
        self.shuffled = sorted(range(self.size), key=lambda number: digests[number][:16])
        self.to_check = sorted(range(self.size), key=lambda number: digests[number][16:])
        self.ready = np.zeros(self.size, bool)
        self.broken: dict[int, str] = {}
        self.choice: Choice | None = None
        self._rows = torch.empty(0)

    def key_of(self, file: Path) -> str:
        for path in (
            Path(os.path.abspath(file)),
            file.parent.resolve() / file.name,
            file.resolve(),
        ):
            if path.is_relative_to(self.folder):
                return path.relative_to(self.folder).as_posix()
        return str(file.resolve())

    def include(self, keys: Iterable[str]) -> None:
        """Examples from elsewhere. Call this before anything is embedded."""
        for key in keys:
            if key not in self.numbers and os.path.isabs(key):
                self.numbers[key] = len(self.keys)
                self.keys.append(key)
                self.files.append(Path(key))
        self.ready = np.zeros(len(self.keys), bool)

    def decide(self, options: Options, labels: Mapping[int, str]) -> None:
        """How the pictures are read: by the examples, or else by a sample of them all."""
        if len(set(labels.values())) < 2:
            labels = dict.fromkeys(self.shuffled[:SAMPLED], "")
        files = [self.files[number] for number in labels]
        classes = np.unique([*labels.values()], return_inverse=True)[1].tolist()
        examples = Examples.of(files, classes, bands_of(options))
        found = choose(options, files, classes, examples)
        self.choice = Choice(found.recogniser, examples.settle(found.framing), found.reason)

    def embed(self, first: Iterable[int]) -> Iterator[None]:
        """Yields after each batch, so that the caller can tell of it, or stop."""
        assert self.choice
        order = list(dict.fromkeys([*first, *self.shuffled, *range(self.size, len(self.keys))]))
        faults, reached = Faults(), 0

        def pass_over(end: int) -> None:
            for number in order[reached:end]:  # Errors come in the order of their pictures.
                self.broken[number] = faults.errors.pop(0).removeprefix(f"{self.files[number]}: ")

        files = (self.files[number] for number in order)
        for batch in embed(files, self.choice.recogniser.encoder, self.choice.framing, faults):
            for framed in batch.images:
                pass_over(framed.position)
                reached = framed.position + 1
            self.store([order[framed.position] for framed in batch.images], batch.rows)
            yield
        pass_over(len(order))
        yield

    def store(self, numbers: list[int], rows: Tensor) -> None:
        kept = rows.half() if rows.is_floating_point() else rows
        if not len(self._rows):
            self._rows = kept.new_empty(len(self.keys), *kept.shape[1:])
        self._rows[numbers] = kept
        self.ready[numbers] = True

    def rows(self, numbers: np.ndarray) -> Tensor:
        rows = self._rows[torch.from_numpy(numbers)]
        return rows.float() if rows.is_floating_point() else rows

    def points(self, numbers: np.ndarray) -> Tensor:
        """Unit vectors whose cosines say how alike the pictures are."""
        assert self.choice
        parts = np.array_split(numbers, len(numbers) // 512 + 1)
        encoder = self.choice.recogniser.encoder
        return torch.cat([encoder.likeness_points(self.rows(part)).flatten(1) for part in parts])

    @property
    def waiting(self) -> int:
        return len(self.keys) - int(self.ready.sum()) - len(self.broken)
