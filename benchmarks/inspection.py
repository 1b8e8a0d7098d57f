"""What `Inspector` costs with 1,000 normal pictures, and what its bounded bank loses.

The 1,000 are synthetic: random crops, flips and exposures of half of the folder's normal pictures.
The other half, and as many of the unusual ones, are the queries. Exact matching keeps every patch.
"""

import argparse
import resource
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
import torch
from PIL import Image, ImageEnhance
from rivals import machine
from sets import show
from sklearn.metrics import roc_auc_score

from shiftshot import Inspector
from shiftshot.common.hardware import keep_freed_memory
from shiftshot.images.decoding import read_picture
from shiftshot.images.faults import Faults
from shiftshot.images.listing import list_classes
from shiftshot.inspection.bank import Bank, Held, score_of
from shiftshot.inspection.patches import DEPTHS

QUERIES = 12  # Of each kind.


def varied(files: list[Path], folder: Path, count: int) -> list[Path]:
    rng = np.random.default_rng(0)
    for number in range(count):
        image = Image.open(files[number % len(files)]).convert("RGB")
        (left, top), size = rng.uniform(0, 0.1, 2) * image.size, 0.9 * np.array(image.size)
        image = image.resize(image.size, box=(left, top, left + size[0], top + size[1]))
        image = image.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if rng.random() < 0.5 else image
        ImageEnhance.Brightness(image).enhance(rng.uniform(0.8, 1.2)).save(
            folder / f"{number}.jpg", quality=92
        )
    return sorted(folder.iterdir())


def seconds(inspector: Inspector, queries: list[Path]) -> tuple[float, float]:
    """The medians of a whole query, and of the backbone's own pass over it, turn about."""
    reader, whole, passes = inspector._state.reader, [], []
    for file in queries:
        tiles, started = reader.cut(read_picture(file)).flatten(0, 1), time.perf_counter()
        for tile in tiles:
            reader.backbone.cells(tile[None], DEPTHS)
        passes.append(time.perf_counter() - started)
        inspector.score_samples([file])
        whole.append(time.perf_counter() - started - passes[-1])
    return median(whole), median(passes)


def exactly(
    inspector: Inspector, normal: list[Path], queries: list[Path]
) -> tuple[list[float], float, int]:
    """Scores, the seconds of matching for one query, and the bytes that all the patches take."""
    reader, spent, size = inspector._state.reader, 0.0, 0
    asked = [patched.layers for patched in reader.read(queries, Faults())]
    best = [[torch.zeros_like(layer.flatten(0, 1)) for layer in layers] for layers in asked]
    cosines = [[torch.full((len(part),), -2.0) for part in parts] for parts in best]
    for patched in reader.read(normal, Faults()):
        size, started = size + sum(layer.nbytes for layer in patched.layers), time.perf_counter()
        for own in zip(asked, best, cosines, strict=True):
            for layer, kept, highest, other in zip(*own, patched.layers, strict=True):
                found, where = (layer.flatten(0, 1) @ other.flatten(0, 1).T).max(1)
                better = found > highest
                highest[better], kept[better] = (
                    found[better].float(),
                    other.flatten(0, 1)[where[better]],
                )
        spent += time.perf_counter() - started
    banks = (Bank([Held(kept, kept[:, 0], kept[:, 0]) for kept in parts]) for parts in best)
    scores = [score_of(bank.distances(layers)) for bank, layers in zip(banks, asked, strict=True)]
    return scores, spent / len(queries), size


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="Holds class folders.")
    parser.add_argument("normal", help="The class of the normal pictures.")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--real", action="store_true", help="Learn from that half as it is.")
    parser.add_argument("--queries", type=int, default=QUERIES)
    arguments = parser.parse_args()
    keep_freed_memory()
    classes = list_classes(arguments.folder)
    good, bad = (
        classes.pop(arguments.normal),
        [file for files in classes.values() for file in files],
    )
    half, each = len(good) // 2, min(arguments.queries, len(good) // 2)
    queries = [part[n * len(part) // each] for part in (good[half:], bad) for n in range(each)]
    with tempfile.TemporaryDirectory() as scratch:
        normal = (
            good[:half] if arguments.real else varied(good[:half], Path(scratch), arguments.count)
        )
        inspector = Inspector().fit(normal)
        query, backbone = seconds(inspector, queries)
        ours = -inspector.score_samples(queries)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (
            20 if sys.platform == "darwin" else 10
        )
        exact, matching, size = exactly(inspector, normal, queries)
    held = sum(layer.patches.nbytes for layer in inspector._state.normals.bank.layers)
    truth = [False] * each + [True] * each
    print(
        f"{machine()}; {len(normal):,} normal pictures; a pass takes {backbone:.3f} s; the peak is "
        f"{peak:,} MB\n"
    )
    show(
        ["Matching", "A query, in passes of the backbone", "MB of patches", "AUC"],
        [
            ["Bounded", query / backbone, held >> 20, roc_auc_score(truth, ours)],
            ["Exact", 1 + matching / backbone, size >> 20, roc_auc_score(truth, exact)],
        ],
    )
