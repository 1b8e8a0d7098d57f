"""Listing a labelled set: class folders, or BSCD-FSL's targets in their owners' layouts."""

import csv
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path

from shiftshot.common.errors import InputError
from shiftshot.images.faults import Faults
from shiftshot.images.listing import Classes, list_domains, walk_images

# The findings that BSCD-FSL keeps, of images that have no other.
FINDINGS = (
    "Atelectasis",
    "Cardiomegaly",
    "Effusion",
    "Infiltration",
    "Mass",
    "Nodule",
    "Pneumothorax",
)
ISIC_CLASSES = ("MEL", "NV", "BCC", "AKIEC", "BKL", "DF", "VASC")
Row = Mapping[str, str]


def _lesion(row: Row) -> tuple[str, str | None]:
    marked = [name for name in ISIC_CLASSES if float(row[name]) == 1]
    return row["image"], marked[0] if len(marked) == 1 else None


def _finding(row: Row) -> tuple[str, str | None]:
    findings = row["Finding Labels"]
    return Path(row["Image Index"]).stem, findings if findings in FINDINGS else None


TABLES: dict[str, Callable[[Row], tuple[str, str | None]]] = {
    "*Training_GroundTruth.csv": _lesion,
    "Data_Entry_2017*.csv": _finding,
}


def list_set(folder: Path, faults: Faults) -> dict[str, Classes]:
    """Each domain's classes, with their files."""
    for pattern, read in TABLES.items():
        if tables := sorted([*folder.glob(pattern), *folder.glob(f"*/{pattern}")]):
            return {folder.resolve().name: _by_table(folder, tables[0], read, faults)}
    # CropDisease comes as `train` and `test`, inside one more folder. BSCD-FSL reads the first.
    splits = [train for at in ("train", "*/train") for train in folder.glob(at)]
    beside = {path.name for train in splits for path in train.parent.glob("[!.]*") if path.is_dir()}
    if len(splits) == 1 and beside == {"train", "test"} and any(splits[0].glob("*/*")):
        faults.warn(f"{folder}: it is split into train and test, so only {splits[0]} is read")
        return list_domains(splits[0], faults)
    return list_domains(folder, faults)


def _by_table(
    folder: Path, table: Path, read: Callable[[Row], tuple[str, str | None]], faults: Faults
) -> Classes:
    try:
        with table.open(encoding="utf-8-sig", newline="") as file:
            rows = [read(row) for row in csv.DictReader(file)]
    except (KeyError, ValueError, TypeError, csv.Error) as error:
        raise InputError(f"{table}: not as its owners distribute it; see {error}") from error
    files, classes = {file.stem: file for file in walk_images(folder)}, defaultdict(list)
    labelled = sorted((name, label) for name, label in rows if label)
    for name, label in labelled:
        if name in files:
            classes[label].append(files[name])
    if not classes:
        raise InputError(f"{folder}: holds none of the images that {table.name} labels")
    if missing := sum(name not in files for name, _ in labelled):
        faults.warn(f"{folder}: lacks {missing} of the {len(labelled)} images of {table.name}")
    return dict(sorted(classes.items()))
