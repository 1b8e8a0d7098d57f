"""A benchmark from the user's own folder, with its real domains or under the 16 corruptions."""

import csv
import io
import unicodedata
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from shiftshot.common.errors import InputError, unknown
from shiftshot.common.seeds import derive_seed
from shiftshot.data.benchmark import Benchmark, Index, Source, pixel_digest
from shiftshot.data.build import CleanImages, build_corrupted, write_benchmark
from shiftshot.data.corrupted_domains import corrupted_domains
from shiftshot.data.framing import Framing
from shiftshot.data.images import read_picture
from shiftshot.data.listing import Classes, list_domains
from shiftshot.data.settings import DataSettings

SPLIT_FILE = "split.csv"
SPLITS = {"train": "train", "val": "val", "validation": "val", "test": "test"}
POLARITY_VOTERS = 50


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


def plan_folder(folder: Path, settings: DataSettings) -> Plan:
    files = list_domains(folder)
    if len(files) > 1 and settings.rotations:
        raise InputError("data.rotations: works with the corruptions only, not with domain folders")
    if len(files) > 1 and settings.corruptions:
        raise InputError("data.corruptions: works with class folders only, not with domain folders")
    if len(files) == 1:
        corrupted_domains(settings)
    names = sorted({name for classes in files.values() for name in classes})
    domains = _split_domains(list(files), settings)
    if (folder / SPLIT_FILE).exists():
        return Plan(files, domains, _given_split(folder / SPLIT_FILE, names), SPLIT_FILE)
    shares = {"val": settings.validation_share, "test": settings.test_share}
    return Plan(
        files, domains, _seeded_split(names, shares, settings.seed), f"seed {settings.seed}"
    )


def build_from_folder(
    folder: Path, settings: DataSettings, target: Path, threads: int
) -> Benchmark:
    plan = plan_folder(folder, settings)
    framing = Framing(settings.size, 3 if settings.colour else 1, settings.content, settings.ink)
    images = np.concatenate([frame_domain(classes, framing) for classes in plan.files.values()])
    source = Source(
        name=folder.resolve().name,
        split=plan.split,
        content=settings.content,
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


def frame_domain(classes: Classes, framing: Framing) -> np.ndarray:
    """One domain's images in class order, with one polarity for all of them."""
    files = [file for members in classes.values() for file in members]
    framing = framing.decided_by(map(read_picture, files[:: max(1, len(files) // POLARITY_VOTERS)]))
    return np.stack([framing(read_picture(file)) for file in files])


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


def _given_split(path: Path, names: list[str]) -> dict[str, str]:
    """Rows of `class,split`, with or without that header, as a spreadsheet saves them."""
    try:
        text = unicodedata.normalize("NFC", path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as CSV UTF-8") from error
    delimiter = max(",;\t", key=text.strip().partition("\n")[0].count)
    given: dict[str, str] = {}
    for line, row in enumerate(csv.reader(io.StringIO(text), delimiter=delimiter), 1):
        name, split, *_ = (cell.strip() for cell in [*row, "", ""])
        if not (name or split) or (name.lower(), split.lower()) == ("class", "split"):
            continue
        if split.lower() not in SPLITS:
            raise unknown(f"{path}, line {line}", split, ("train", "val", "test"))
        if name not in names:
            raise InputError(f"{path}, line {line}: there is no class folder named {name!r}")
        if given.setdefault(name, SPLITS[split.lower()]) != SPLITS[split.lower()]:
            raise InputError(f"{path}, line {line}: class {name!r} is in two splits")
    if missing := [name for name in names if name not in given]:
        raise InputError(f"{path}: no split for class {missing[0]!r} ({len(missing)} in all)")
    return {name: given[name] for name in names}
