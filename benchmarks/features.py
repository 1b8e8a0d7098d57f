"""Labelling photographs twice, beside the usual `transformers` loop, and where the time goes.

Each gets the same files and one thread. Opening the network and fitting are not timed.
"""

import argparse
import cProfile
import os
import pstats
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import torch
from PIL import Image
from rivals import machine
from sets import show
from transformers import AutoImageProcessor, AutoModel

from shiftshot import FewShotClassifier
from shiftshot.common.hardware import Hardware
from shiftshot.images.listing import walk_images
from shiftshot.transfer.encoders.hub import DEFAULT_BACKBONE

ROUNDS, EACH = 5, 32  # They take turns, since a shared machine's speed drifts.
Work = Callable[[list[Path]], object]


def stock_loop(batch: int) -> Work:
    processor = AutoImageProcessor.from_pretrained(DEFAULT_BACKBONE)
    network = AutoModel.from_pretrained(DEFAULT_BACKBONE).eval()

    @torch.no_grad()
    def features(files: list[Path]) -> None:
        for start in range(0, len(files), batch):
            images = [Image.open(file).convert("RGB") for file in files[start : start + batch]]
            network(**processor(images, return_tensors="pt"))

    return features


def core_seconds(work: Work, files: list[Path]) -> float:
    started = time.process_time()
    work(files)
    return time.process_time() - started


def profile(work: Work, files: list[Path]) -> str:
    """The shares of the calling thread's time, by the function in which it is spent."""
    with cProfile.Profile(time.thread_time) as profiler:
        work(files)
    found = pstats.Stats(profiler).get_stats_profile().func_profiles
    seconds = {
        name.strip("<>").split()[-1 if "built-in" in name else 0]: p.tottime
        for name, p in found.items()
    }
    most = sorted(seconds, key=seconds.__getitem__, reverse=True)[:5]
    return ", ".join(f"{name} {seconds[name] / sum(seconds.values()):.0%}" for name in most)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help=f"With {(ROUNDS + 1) * EACH + 10} photographs.")
    files = list(walk_images(parser.parse_args().folder))
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as cache:
        os.environ |= {"SHIFTSHOT_FEATURE_CACHE": cache, "OMP_NUM_THREADS": "1"}
        classifier = FewShotClassifier("photos").fit(files[-10:], [0, 1, 2, 3, 4] * 2)
        loops = {f"The usual loop, {batch} at a time": stock_loop(batch) for batch in (32, 8, 1)}
        loops |= dict.fromkeys(("shiftshot, first pass", "... second pass"), classifier.predict)
        *turns, profiled = (files[turn * EACH :][:EACH] for turn in range(ROUNDS + 1))
        seconds = torch.tensor([[core_seconds(w, part) for w in loops.values()] for part in turns])
        rates = (EACH / seconds.median(0).values).tolist()
        print(f"{machine()}, {Hardware().training_dtype()}\n")
        show(
            ["", "Images a core-second", "Ratio"],
            ([name, rate, rate / rates[0]] for name, rate in zip(loops, rates, strict=True)),
            2,
        )
        for name in ("The usual loop, 32 at a time", "shiftshot, first pass"):
            print(f"{name}: {profile(loops[name], profiled)}")
