"""A labelled set, in one domain or several, with each image read and encoded once."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from shiftshot.common.errors import InputError
from shiftshot.images.faults import Faults
from shiftshot.images.framing import Framing
from shiftshot.images.listing import Classes
from shiftshot.images.reading import Examples, Originals
from shiftshot.transfer.copies import near_copies
from shiftshot.transfer.embedding import embed
from shiftshot.transfer.encoders.base import Encoder

Members = dict[str, list[int]]  # The rows of each class, in one domain.
Encoded = tuple[str, str, Tensor, Tensor]  # An image's domain, class, row and thumbnail.


@dataclass(frozen=True)
class EncodedSet:
    rows: Tensor
    thumbnails: Tensor
    domains: dict[str, Members]
    files: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, images: Iterable[Encoded]) -> "EncodedSet":
        rows, pictures, domains = [], [], dict[str, Members]()
        for place, (domain, label, row, picture) in enumerate(images):
            domains.setdefault(domain, {}).setdefault(label, []).append(place)
            rows.append(row)
            pictures.append(picture)
        return cls(torch.stack(rows), torch.stack(pictures), domains)

    @classmethod
    def read(
        cls,
        listed: Mapping[str, Classes],
        encoder: Encoder,
        framing: Framing,
        faults: Faults,
        cached: bool = True,
    ) -> "EncodedSet":
        """Without broken images and copies. Each domain's own images settle its framing."""

        def encoded(domain: str, classes: Classes) -> Iterable[Encoded]:
            labels = [name for name, files in classes.items() for _ in files]
            files = [file for members in classes.values() for file in members]
            examples, originals = Examples.of(files, labels, framing.bands), Originals(faults)
            batches = embed(
                examples.images, encoder, examples.settle(framing), faults, cached=cached
            )
            with tqdm(desc=domain, total=len(files), leave=False, disable=None) as progress:
                for batch in batches:
                    for framed, row, picture in zip(*batch, batch.thumbnails(), strict=True):
                        if originals.admit(framed.name, framed.digest, labels[framed.position]):
                            names.append(framed.name)
                            yield domain, labels[framed.position], row, picture
                    progress.update(len(batch.images))
            if not originals:
                raise InputError(f"none of the images in {domain!r} could be read")
            originals.report()

        names: list[str] = []
        found = cls.of(image for pair in listed.items() for image in encoded(*pair))
        return replace(found, files=names)

    def groups(self, encoder: Encoder) -> Tensor:
        """Each row's group of near copies. None reaches into another class or domain."""
        groups, labels = torch.zeros(len(self.rows), dtype=torch.long), self.labels()
        for members in self.domains.values():
            rows = torch.tensor([row for rows in members.values() for row in rows])
            groups[rows] = groups.max() + 1 + near_copies(encoder, self.rows[rows], labels[rows])
        return groups

    def labels(self) -> Tensor:
        """Each row's class, by number. Classes of one name in two domains are one class."""
        names = sorted({name for members in self.domains.values() for name in members})
        labels = np.zeros(len(self.rows), int)
        for members in self.domains.values():
            for name, rows in members.items():
                labels[rows] = names.index(name)
        return torch.from_numpy(labels)
