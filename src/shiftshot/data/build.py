"""Turn clean images into a benchmark, by corrupting them once for each domain."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from shiftshot.common.errors import InputError
from shiftshot.common.files import atomic, reserve, write_json
from shiftshot.common.seeds import derive_seed
from shiftshot.data.benchmark import Benchmark, Index, Source
from shiftshot.data.corruptions import imaging
from shiftshot.data.corruptions.mnist_c import CORRUPTIONS, chunks
from shiftshot.data.domains import DOMAIN_SPLITS


@dataclass(frozen=True)
class CleanImages:
    source: Source
    images: np.ndarray  # uint8 [images, channels, size, size], sorted by class
    classes: dict[str, str]  # name -> split
    counts: list[int]

    def with_rotations(self) -> "CleanImages":
        """Add each class turned by 90, 180 and 270 degrees as new classes of the same split."""
        turned = {
            f"{name}/rot{90 * turns:03}": split
            for turns in (1, 2, 3)
            for name, split in self.classes.items()
        }
        return replace(
            self,
            source=self.source.model_copy(update={"split": f"{self.source.split}, rotated"}),
            images=np.concatenate([np.rot90(self.images, turns, (2, 3)) for turns in range(4)]),
            classes=self.classes | turned,
            counts=self.counts * 4,
        )


def build_corrupted(
    clean: CleanImages,
    folder: Path,
    *,
    seed: int = 0,
    threads: int | None = None,
    domains: Mapping[str, str] = DOMAIN_SPLITS,
    corruptions: Mapping[str, imaging.Corruption] = CORRUPTIONS,
) -> Benchmark:
    """Write `clean` under each of `domains` (name -> split). `threads` changes only the speed."""
    count, *shape = clean.images.shape
    with atomic(folder / "images.npy") as partial:
        stored = np.lib.format.open_memmap(partial, "w+", np.uint8, (len(domains) * count, *shape))
        reserve(partial)
        by_domain = dict(zip(domains, stored.reshape(len(domains), count, *shape), strict=True))

        def fill(domain: str, chunk: slice) -> None:
            chunk_seed = derive_seed(seed, domain, chunk.start)
            result = imaging.apply(corruptions[domain], clean.images[chunk], chunk_seed)
            if result.shape != clean.images[chunk].shape:
                raise InputError(
                    f"the corruption {domain} turned images {list(clean.images[chunk].shape)} "
                    f"into {list(result.shape)}; it should keep their shape"
                )
            by_domain[domain][chunk] = result

        with ThreadPoolExecutor(threads) as pool:
            jobs = [pool.submit(fill, d, chunk) for d in domains for chunk in chunks(clean.images)]
            for job in jobs:
                job.result()
        stored.flush()
    counts = [clean.counts] * len(domains)
    index = Index(source=clean.source, domains=dict(domains), classes=clean.classes, counts=counts)
    write_json(folder / "index.json", index.model_dump())
    return Benchmark.open(folder)


def write_benchmark(index: Index, images: np.ndarray, folder: Path) -> Benchmark:
    """Write images that already come in domains."""
    with atomic(folder / "images.npy") as partial:
        np.save(partial, images)
    write_json(folder / "index.json", index.model_dump())
    return Benchmark.open(folder)
