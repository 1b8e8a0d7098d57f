"""Meta-Dataset's record folders, streamed without TensorFlow: only byte offsets stay in memory."""

import io
import struct
from functools import cache
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError
from PIL import Image
from tfrecord.example_pb2 import Example
from tfrecord.reader import tfrecord_iterator

from shiftshot.common.errors import InputError
from shiftshot.common.files import read_json
from shiftshot.studies.bilevel.domain import Domain, Key

SPEC = "dataset_spec.json"
SPLITS = {"train": "TRAIN", "val": "VALID", "test": "TEST"}
HEADER_BYTES, FOOTER_BYTES = 12, 4  # Around each record: its length, and checksums.
MOST_LEAVES = 392  # Meta-Dataset draws no episode from a node of ImageNet wider than this.


def from_records(name: str, folder: Path, size: int) -> Domain:
    try:
        spec = read_json(folder / SPEC)
        splits, groups = _splits_and_groups(spec)
        files = {
            c: folder / spec["file_pattern"].format(c)
            for classes in splits.values()
            for c in classes
        }
    except (KeyError, ValueError) as error:
        raise InputError(
            f"{folder / SPEC}: not a Meta-Dataset specification ({error!r})"
        ) from error
    if missing := [file for file in files.values() if not file.is_file()]:
        raise InputError(f"{missing[0]} is missing ({len(missing)} record files in all)")

    @cache
    def offsets(label: int) -> np.ndarray:
        try:
            lengths = [len(record) for record in tfrecord_iterator(str(files[label]))]
        except (RuntimeError, struct.error, MemoryError, OverflowError) as error:
            raise InputError(f"{files[label]}: truncated, or not a record file") from error
        return np.cumsum([0, *(HEADER_BYTES + length + FOOTER_BYTES for length in lengths)])

    def pixels(key: Key) -> np.ndarray:
        label, index = key
        start, end = offsets(label)[index : index + 2]
        with files[label].open("rb") as file:
            file.seek(start + HEADER_BYTES)
            record = file.read(end - start - HEADER_BYTES - FOOTER_BYTES)
        try:
            encoded = Example.FromString(record).features.feature["image"].bytes_list.value[0]
            return np.asarray(Image.open(io.BytesIO(encoded)).convert("RGB"))
        except (DecodeError, IndexError, OSError) as error:
            raise InputError(f"{files[label]}: record {index} holds no readable image") from error

    def count(label: int) -> int:
        return len(offsets(label)) - 1

    hierarchical = "split_subgraphs" in spec
    return Domain(name, "Meta-Dataset records", splits, count, pixels, size, groups, hierarchical)


def _splits_and_groups(
    spec: dict[str, Any],
) -> tuple[dict[str, list[int]], dict[str, list[list[int]]]]:
    if "classes_per_split" in spec:
        runs = _consecutive([spec["classes_per_split"][key] for key in SPLITS.values()])
        return dict(zip(SPLITS, runs, strict=True)), {}
    if "superclasses_per_split" in spec:
        sizes = spec["classes_per_superclass"]
        members = _consecutive([sizes[key] for key in sorted(sizes, key=int)])
        runs = _consecutive([spec["superclasses_per_split"][key] for key in SPLITS.values()])
        groups = {split: [members[i] for i in run] for split, run in zip(SPLITS, runs, strict=True)}
    else:
        labels = {synset: int(label) for label, synset in spec["class_names"].items()}
        groups = {
            split: _leaves(spec["split_subgraphs"][key], labels) for split, key in SPLITS.items()
        }
    splits = {
        split: sorted({c for group in found for c in group}) for split, found in groups.items()
    }
    return splits, {
        split: [g for g in found if len(g) <= MOST_LEAVES] for split, found in groups.items()
    }


def _consecutive(sizes: list[int]) -> list[list[int]]:
    return [list(range(*ends)) for ends in pairwise(accumulate(sizes, initial=0))]


def _leaves(nodes: list[dict[str, Any]], labels: dict[str, int]) -> list[list[int]]:
    """The classes under each node of a hierarchy."""
    children = {node["wn_id"]: node["children_ids"] for node in nodes}

    @cache
    def under(node: str) -> frozenset[int]:
        return (
            frozenset().union(*map(under, children[node]))
            if children[node]
            else frozenset([labels[node]])
        )

    return [sorted(under(node)) for node in sorted(children)]
