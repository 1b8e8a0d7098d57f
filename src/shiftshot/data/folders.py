"""A benchmark from the user's own folder, with its real domains or under the 16 corruptions."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from shiftshot.common.digests import pixel_digest
from shiftshot.common.errors import InputError, unknown
from shiftshot.common.seeds import derive_seed
from shiftshot.data.benchmark import Benchmark, Index, Source
from shiftshot.data.build import CleanImages, build_corrupted, write_benchmark
from shiftshot.data.corruptions.choice import corrupted_domains
from shiftshot.data.settings import DataSettings
from shiftshot.data.split_file import SPLIT_FILE, find_split_file, read_split
from shiftshot.images.faults import Faults
from shiftshot.images.framing import Framing
from shiftshot.images.kinds import TrainedFraming
from shiftshot.images.listing import Classes, list_domains
from shiftshot.images.reading import read_classes


@dataclass(frozen=True)
class Plan:
    """What a folder will become. Making one opens no image."""

    files: dict[str, Classes]
    domains: dict[str, str]  # name -> split
    classes: dict[str, str]
    split: str

    @property
    def counts(self) -> np.ndarray:
        return np.array(
            [[len(held.get(c, ())) for c in self.classes] for held in self.files.values()]
        )


def plan_folder(folder: Path, settings: DataSettings, faults: Faults | None = None) -> Plan:
    """What cannot be used is added to `faults`. Without those, it is all raised as one error."""
    files = list_domains(folder, faults)
    if len(files) > 1 and settings.rotations:
        raise InputError("data.rotations: works with the corruptions only, not with domain folders")
    if len(files) > 1 and settings.corruptions:
        raise InputError("data.corruptions: works with class folders only, not with domain folders")
    if len(files) == 1:
        corrupted_domains(settings)
    names = sorted({name for classes in files.values() for name in classes})
    domains = _split_domains(list(files), settings)
    if given := find_split_file(folder):
        return Plan(files, domains, read_split(given, names), SPLIT_FILE)
    shares = {"val": settings.validation_share, "test": settings.test_share}
    return Plan(
        files, domains, _seeded_split(names, shares, settings.seed), f"seed {settings.seed}"
    )


def build_from_folder(
    folder: Path, settings: DataSettings, target: Path, threads: int
) -> Benchmark:
    """What cannot be used is named on standard error, and the benchmark is built from the rest."""
    faults = Faults(as_they_come=True)
    plan = plan_folder(folder, settings, faults)
    framing = Framing(settings.size, 3 if settings.colour else 1, settings.content, settings.ink)
    trained = TrainedFraming(whole=settings.whole, bands=settings.channels)
    framing = replace(framing, **dict(trained))
    framed, files = [], {}
    for domain, classes in plan.files.items():
        files[domain] = kept = {name: list[Path]() for name in classes}
        for name, read in read_classes(classes, framing, faults):
            kept[name].append(Path(read.name))
            framed.append(read.image)
    if not framed:
        raise InputError(f"{folder}: none of its images could be read")
    plan, images = replace(plan, files=files), np.stack(framed)
    source = Source(
        name=folder.resolve().name,
        split=plan.split,
        content=settings.content,
        framing=trained,
        digest=pixel_digest(images),
    )
    counts = plan.counts.tolist()
    if len(plan.files) > 1:
        index = Index(source=source, domains=plan.domains, classes=plan.classes, counts=counts)
        return write_benchmark(index, images, target)
    clean = CleanImages(source, images, plan.classes, counts[0])
    clean = clean.with_rotations() if settings.rotations else clean
    splits, functions = corrupted_domains(settings)
    return build_corrupted(
        clean, target, seed=settings.seed, threads=threads, domains=splits, corruptions=functions
    )


def _seeded_split(names: list[str], shares: dict[str, float], seed: int) -> dict[str, str]:
    order = sorted(names, key=lambda name: derive_seed(seed, "split", name))
    splits = [
        split for split, share in shares.items() for _ in range(max(1, round(share * len(names))))
    ]
    chosen = dict(zip(order, splits, strict=False))
    return {name: chosen.get(name, "train") for name in names}


def _split_domains(names: list[str], settings: DataSettings) -> dict[str, str]:
    if len(names) == 1:  # Its domains will be corruptions.
        return {names[0]: "train"}
    for name in settings.test_domains:
        if name not in names:
            raise unknown("data.test_domains", name, names)
    if set(settings.test_domains) == set(names):
        raise InputError("data.test_domains: leaves no training domain")
    if settings.test_domains:
        return {name: "test" if name in settings.test_domains else "train" for name in names}
    return _seeded_split(names, {"test": 1 / 3}, settings.seed)
