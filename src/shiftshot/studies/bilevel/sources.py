"""Find a domain by name: records, an .npz, class folders, a download, or generated images."""

import zipfile
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL.Image import Image
from torch.utils.data import ConcatDataset

from shiftshot.bilevel.settings import Collection, Profile
from shiftshot.common.errors import InputError
from shiftshot.common.seeds import derive_seed
from shiftshot.data import glyphs, sources
from shiftshot.data.omniglot import load_omniglot
from shiftshot.images.decoding import read_picture
from shiftshot.images.listing import list_classes
from shiftshot.studies.bilevel.domain import Domain, split_classes
from shiftshot.studies.bilevel.records import SPEC, from_records

GENERATED = "generated"
THREE_SPLITS = [{"split": split} for split in ("train", "val", "test")]
TEST_IMAGES = [{"train": False}]
# torchvision's class, the arguments of each part that is read, and where it keeps its labels.
DOWNLOADS: dict[str, tuple[str, Sequence[Mapping[str, object]], str]] = {
    "aircraft": ("FGVCAircraft", THREE_SPLITS, "_labels"),
    "dtd": ("DTD", THREE_SPLITS, "_labels"),
    "vgg_flower": ("Flowers102", THREE_SPLITS, "_labels"),
    "vgg_flowers": ("Flowers102", THREE_SPLITS, "_labels"),
    "traffic_sign": ("GTSRB", [{"split": "train"}], "_samples"),
    "gtsrb": ("GTSRB", [{"split": "train"}], "_samples"),
    "mnist": ("MNIST", TEST_IMAGES, "targets"),
    "cifar10": ("CIFAR10", TEST_IMAGES, "targets"),
    "cifar100": ("CIFAR100", TEST_IMAGES, "targets"),
}


def open_domains(profile: Profile | Collection) -> dict[str, Domain]:
    """The seen domains, then the unseen, by name."""
    collection = profile.collection() if isinstance(profile, Profile) else profile
    return {name: _open(collection, name, path) for name, path in locate(collection).items()}


def locate(collection: Collection) -> dict[str, Path | None]:
    """Each domain's file or folder; None for one that is downloaded or generated.

    All that are missing are named at once.
    """
    names, folder = [*collection.seen, *collection.unseen], collection.folder
    if folder == GENERATED:
        return dict.fromkeys(names)
    paths = {name: sources.find(f"{folder}/{name}.npz", f"{folder}/{name}") for name in names}
    if missing := [
        n for n, path in paths.items() if not path and n not in ("omniglot", *DOWNLOADS)
    ]:
        raise InputError(f"missing domains: {', '.join(missing)}. {_advice(folder, missing[0])}")
    return paths


def _advice(folder: str, name: str) -> str:
    return (
        f"In {sources.data_root() / folder}, supply {name}.npz (with `images` and "
        f"`labels`), or a folder {name}/ of class folders or of Meta-Dataset records."
    )


def _open(collection: Collection, name: str, path: Path | None) -> Domain:
    folder, seen, size = collection.folder, name in collection.seen, collection.size

    def indexed(origin: str, labels: np.ndarray, read: Callable[[int], np.ndarray]) -> Domain:
        members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
        splits = split_classes(name, len(members), seen=seen)
        return Domain(
            name,
            origin,
            splits,
            lambda c: len(members[c]),
            lambda key: read(members[key[0]][key[1]]),
            size,
        )

    if folder == GENERATED:
        images, labels = _generate(name, size)
        return indexed("synthetic", labels, images.__getitem__)
    if path and (path / SPEC).exists():
        return from_records(name, path, size)
    if path and path.is_dir():
        classes = list_classes(path)
        files = [file for members in classes.values() for file in members]
        labels = np.repeat(np.arange(len(classes)), [len(members) for members in classes.values()])
        return indexed(
            "class folders",
            labels,
            lambda i: np.rint(read_picture(files[i]).pixels * 255).astype(np.uint8),
        )
    if path:
        images, labels = _read_npz(path)
        return indexed(f"{folder}/{path.name}", labels, images.__getitem__)
    if name == "omniglot":
        clean = load_omniglot(size)
        labels = np.repeat(np.arange(len(clean.counts)), clean.counts)
        return _in_alphabets(
            indexed("Omniglot, Vinyals split", labels, lambda i: clean.images[i, 0]),
            clean.classes,
            seen,
        )
    parts = DOWNLOADS[name][1]
    share = "whole" if len(parts) > 1 else f"{parts[0].get('split', 'test')} split"
    return indexed(f"torchvision's download, {share}", *_download(name, _advice(folder, name)))


def _read_npz(path: Path) -> tuple[np.ndarray, np.ndarray]:
    try:
        with np.load(path) as file:
            images, labels = file["images"], file["labels"]
    except (KeyError, ValueError, OSError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: not an .npz with `images` and `labels` ({error})") from error
    fits = (
        images.ndim in (3, 4)
        and images.shape[3:] in ((), (1,), (3,))
        and labels.shape == images.shape[:1]
    )
    if images.dtype != np.uint8 or not fits:
        raise InputError(
            f"{path}: expected uint8 images [N, rows, columns, 1 or 3] and labels [N], "
            f"got {images.dtype} {list(images.shape)} and {list(labels.shape)}"
        )
    return images, labels


def _in_alphabets(domain: Domain, classes: dict[str, str], seen: bool) -> Domain:
    alphabets: dict[str, dict[str, list[int]]] = {s: defaultdict(list) for s in domain.splits}
    for label, (name, split) in enumerate(classes.items()):
        alphabets[split if seen else "test"][name.partition("/")[0]].append(label)
    groups = {split: list(found.values()) for split, found in alphabets.items()}
    splits = {split: [c for group in found for c in group] for split, found in groups.items()}
    return replace(domain, splits=splits, groups=groups)


def _download(name: str, advice: str) -> tuple[np.ndarray, Callable[[int], np.ndarray]]:
    from torchvision import datasets

    kind, parts, attribute = DOWNLOADS[name]
    root = sources.cache_root() / "torchvision"
    with sources.downloading(name, advice):
        opened = [getattr(datasets, kind)(root, download=True, **part) for part in parts]
    listed = (entry for part in opened for entry in getattr(part, attribute))
    labels = np.array([int(entry[1] if isinstance(entry, tuple) else entry) for entry in listed])
    whole: ConcatDataset[tuple[Image, int]] = ConcatDataset(opened)
    return labels, lambda i: np.asarray(whole[int(i)][0].convert("RGB"))


def _generate(
    name: str, size: int, classes: int = 30, each: int = 12
) -> tuple[np.ndarray, np.ndarray]:
    """Glyphs on a patterned ground, with colours and a pattern that the name decides."""
    rng = np.random.default_rng(derive_seed(name))
    paper, pen, waves = rng.uniform(0, 120, 3), rng.uniform(150, 255, 3), rng.normal(0, 0.6, 2)
    drawn = [glyphs.draw(glyphs.stroke_program(rng), each, size, rng) for _ in range(classes)]
    ink = np.concatenate(drawn)[:, 0, :, :, None] / 255
    phase = np.indices((size, size)).T @ waves + rng.uniform(0, 7, (len(ink), 1, 1))
    ground = paper + 25 * np.sin(phase)[..., None]
    images = np.clip(ground + (pen - ground) * ink, 0, 255).astype(np.uint8)
    return images, np.arange(classes).repeat(each)
