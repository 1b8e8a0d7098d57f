"""The cost of the model for drawings as its examples grow, on synthetic glyphs and one thread."""

import multiprocessing
import os
import resource
import sys
import time

import numpy as np
import torch
from rivals import machine
from sets import show

from shiftshot import FewShotClassifier
from shiftshot.data import glyphs

SIZES = ((20, 10), (200, 1), (200, 10), (200, 100))  # Classes, and examples of each.
QUERIES = 400


def measure(classes: int, each: int) -> list[object]:
    torch.set_num_threads(1)
    rng, more = np.random.default_rng(0), QUERIES // classes
    programs = [glyphs.stroke_program(rng) for _ in range(classes)]
    images = 255 - np.stack([glyphs.draw(p, each + more, 28, rng)[:, 0] for p in programs])
    examples, queries = (list(part.reshape(-1, 28, 28)) for part in np.split(images, [each], 1))
    started = time.process_time()
    classifier = FewShotClassifier("drawings").fit(examples, np.arange(classes).repeat(each))
    classifier.predict(queries[:1])
    fitted = time.process_time()
    right = classifier.score(queries, np.arange(classes).repeat(more))
    query = 1000 * (time.process_time() - fitted) / len(queries)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (
        20 if sys.platform == "darwin" else 10
    )
    return [f"{classes} x {each}", fitted - started, query, peak, f"{right:.0%}"]


if __name__ == "__main__":
    os.environ |= {"SHIFTSHOT_FEATURE_CACHE": "off", "OMP_NUM_THREADS": "1"}
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        rows = pool.starmap(measure, SIZES, 1)
    print(f"{machine()}\n")
    show(
        ["Classes x examples", "Core-seconds to fit", "Core-ms a query", "Peak MB", "Right"],
        rows,
        1,
    )
