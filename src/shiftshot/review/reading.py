"""A collection as one recogniser reads it: its features, as far as those are known."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from shiftshot.images.faults import Faults, printable
from shiftshot.images.reading import Examples
from shiftshot.own_images.choosing import Choice, bands_of, choose
from shiftshot.own_images.options import Options
from shiftshot.review.collection import Collection
from shiftshot.transfer.embedding import embed

FEWEST_DECIDING = 6  # Labels. With fewer, a sample of the whole collection says more.


def decide(collection: Collection, options: Options, labels: Mapping[int, str]) -> Choice:
    """How the pictures are read: by the examples, or else by a sample of them all."""
    from_outside = all(number >= collection.size for number in labels)
    if len(set(labels.values())) < 2 or (len(labels) < FEWEST_DECIDING and not from_outside):
        labels = dict.fromkeys(range(collection.size), "")
    files = [collection.files[number] for number in labels]
    classes = np.unique([*labels.values()], return_inverse=True)[1].tolist()
    examples = Examples.of(files, classes, bands_of(options))
    found = choose(options, files, classes, examples)
    return replace(found, framing=examples.settle(found.framing))


class Reading:
    def __init__(self, collection: Collection, choice: Choice | None = None) -> None:
        self.collection, self.choice = collection, choice
        self.ready = np.zeros(len(collection.files), bool)
        self.broken: dict[int, str] = {}
        self.pixel_digests: dict[int, str] = {}
        self._rows = torch.empty(0)

    def embed(self, first: Iterable[int]) -> Iterator[None]:
        """Yields after each batch, so that the caller can stop, and later go on."""
        assert self.choice
        collection = self.collection
        every = dict.fromkeys([*first, *collection.shuffled, *range(len(collection.files))])
        order = [n for n in every if not (self.ready[n] or n in self.broken)]
        faults, reached = Faults(), 0

        def pass_over(end: int) -> None:
            for number in order[reached:end]:  # Errors come in the order of their pictures.
                name = printable(f"{collection.files[number]}: ")
                self.broken[number] = faults.errors.pop(0).removeprefix(name)

        files = (collection.files[number] for number in order)
        for batch in embed(files, self.choice.recogniser.encoder, self.choice.framing, faults):
            for framed in batch.images:
                pass_over(framed.position)
                reached, number = framed.position + 1, order[framed.position]
                self.pixel_digests[number] = framed.digest
                if framed.source:
                    collection.note(number, framed.source)
            self.store([order[framed.position] for framed in batch.images], batch.rows)
            yield
        pass_over(len(order))
        yield

    def store(self, numbers: list[int], rows: Tensor) -> None:
        kept = rows.half() if rows.is_floating_point() else rows
        if not len(self._rows):
            self._rows = kept.new_empty(len(self.ready), *kept.shape[1:])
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

    def sample(self, most: int) -> np.ndarray:
        """At random, among the pictures of the folder that have been read."""
        shuffled = np.array(self.collection.shuffled)
        return shuffled[self.ready[shuffled]][:most]

    @property
    def waiting(self) -> int:
        return len(self.ready) - int(self.ready.sum()) - len(self.broken)
