"""From a user's images to an encoder's rows: decoded on other threads, and never encoded twice."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from shiftshot.common.ahead import read_ahead
from shiftshot.common.digests import pixel_digest
from shiftshot.common.errors import InputError
from shiftshot.images.decoding import ImageLike
from shiftshot.images.faults import Faults
from shiftshot.images.framing import Framing
from shiftshot.images.reading import Framed, file_of, frame, source_of
from shiftshot.transfer.cache import Entry, FeatureCache
from shiftshot.transfer.encoders.base import Encoder

PIXELS_AT_ONCE = 4 * 224**2  # Larger batches fall out of a processor's cache.
MOST_AT_ONCE = 256
THUMBNAIL = 56


class EncodedBatch(NamedTuple):
    images: list[Framed]  # Those that came from the cache hold only a thumbnail.
    rows: Tensor

    def thumbnails(self) -> Tensor:
        return torch.cat([thumbnails(torch.from_numpy(f.image)[None]) for f in self.images])

    @staticmethod
    def joined(batches: Iterable["EncodedBatch"]) -> Iterator["EncodedBatch"]:
        """One batch of them all, if there are any. It keeps only thumbnails."""
        images, rows = [], []
        for batch in batches:
            small = batch.thumbnails().numpy()
            images += [f._replace(image=x) for f, x in zip(batch.images, small, strict=True)]
            rows.append(batch.rows)
        if rows:
            yield EncodedBatch(images, torch.cat(rows))


@dataclass
class _Read:
    framed: Framed
    content: str
    row: Tensor | None


def embed(
    images: Iterable[ImageLike],
    encoder: Encoder,
    framing: Framing,
    faults: Faults,
    *,
    cached: bool = True,
) -> Iterator[EncodedBatch]:
    """Batches in the order given. Broken images go to `faults`, and are left out."""
    identity = cached and encoder.identity and f"{encoder.identity} {framing}"
    cache = FeatureCache.of_user(identity) if identity else None

    def read(numbered: tuple[int, ImageLike]) -> _Read | InputError:
        position, image = numbered
        name = file_of(image) or ""
        content = source_of(image) if cache else None
        entry = cache.get(content) if cache and content else None
        if entry:
            return _Read(_recalled(position, name, entry, content), "", torch.tensor(entry["row"]))
        try:
            framed = frame(position, image, framing)
        except InputError as error:
            return error
        # The file may have changed since it was hashed, so the key is of what was decoded.
        content = framed.source or pixel_digest(framed.image) + framed.digest
        entry = cache.get(content) if cache else None
        return _Read(framed, content, torch.tensor(entry["row"]) if entry else None)

    def finished(batch: list[_Read]) -> EncodedBatch:
        new = [item for item in batch if item.row is None]
        rows = encoder(stacked(item.framed.image for item in new)) if new else torch.empty(0)
        for item, row in zip(new, rows, strict=True):
            item.row = row
            if cache:
                cache.put(item.content, _entry(item.framed, row))
        whole = [item.row for item in batch if item.row is not None]
        return EncodedBatch([item.framed for item in batch], torch.stack(whole))

    batch, at_once = list[_Read](), batch_size(framing, encoder.device)
    for item in read_ahead(read, enumerate(images)):
        if isinstance(item, InputError):
            faults.error(str(item))
            continue
        faults.note(item.framed.name, item.framed.note)
        batch.append(item)
        waiting = sum(other.row is None for other in batch)
        if waiting >= at_once or len(batch) >= MOST_AT_ONCE:
            yield finished(batch)
            batch = []
    if batch:
        yield finished(batch)


def batch_size(framing: Framing, device: torch.device) -> int:
    return max(1, min(64, PIXELS_AT_ONCE // framing.size**2 * (1 if device.type == "cpu" else 8)))


def stacked(images: Iterable[np.ndarray]) -> Tensor:
    return torch.from_numpy(np.stack(list(images)))


def thumbnails(framed: Tensor) -> Tensor:
    if framed.shape[-1] <= THUMBNAIL:
        return framed
    return F.adaptive_avg_pool2d(framed.float(), THUMBNAIL).round().to(torch.uint8)


def _entry(framed: Framed, row: Tensor) -> Entry:
    picture = thumbnails(stacked([framed.image]))[0].contiguous().numpy()
    texts = {"digest": framed.digest, "note": framed.note or ""}
    words = {key: np.frombuffer(text.encode(), np.uint8) for key, text in texts.items()}
    return {"row": row.numpy(), "thumbnail": picture, **words}


def _recalled(position: int, name: str, entry: Entry, source: str | None) -> Framed:
    digest, note = (entry[key].tobytes().decode() for key in ("digest", "note"))
    return Framed(position, name, entry["thumbnail"], digest, note or None, source)
