"""How fast a user's images are read, each beside the plain way, turn about in one process.

A synthetic 12-megapixel page is read and framed, beside decoding it whole. The photographs of a
folder are labelled, beside the usual `transformers` loop over them.
"""

import argparse
import json
import tempfile
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageDraw
from rivals import machine
from step import turn_about

from shiftshot import FewShotClassifier
from shiftshot.data.framing import Framing
from shiftshot.data.images import read_picture
from shiftshot.data.listing import walk_images
from shiftshot.own_images.backbone import DEFAULT_BACKBONE
from shiftshot.training.hardware import keep_freed_memory

PHOTOGRAPHS = 16


def write_page(path: Path) -> None:
    """Ruled, on a desk, in uneven light, with grain: every step of the framing has work."""
    page = Image.new("RGB", (4000, 3000), (235, 232, 225))
    pen = ImageDraw.Draw(page)
    for row in range(100, 3000, 240):
        pen.line((0, row, 4000, row + 60), (150, 180, 220), 10)
    pen.line([(1500, 900), (2400, 1000), (1700, 2100), (2500, 2000)], (30, 30, 60), 40)
    pen.rectangle((0, 0, 250, 3000), (110, 75, 45))
    lit = np.asarray(page) * np.linspace(0.7, 1, 4000, dtype=np.float32)[:, None]
    grain = np.random.default_rng(0).integers(0, 14, (3000, 4000, 1), np.uint8)
    Image.fromarray(lit.astype(np.uint8) + grain).save(path, quality=92)


def page_seconds() -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        write_page(path := Path(scratch, "page.jpg"))
        framing = Framing(28, 1, "drawings", "dark")
        steps = {
            "decode_whole": lambda: Image.open(path).load(),
            "read_and_frame": lambda: framing(read_picture(path)),
        }
        return turn_about(steps, 5)


def photographs_per_second(folder: Path) -> dict[str, float]:
    from transformers import AutoImageProcessor, AutoModel

    files = list(islice(walk_images(folder), PHOTOGRAPHS))
    processor = AutoImageProcessor.from_pretrained(DEFAULT_BACKBONE)
    network = AutoModel.from_pretrained(DEFAULT_BACKBONE).eval()

    @torch.no_grad()
    def stock() -> None:
        for file in files:
            network(**processor(Image.open(file).convert("RGB"), return_tensors="pt"))

    rates = {"stock": len(files) / turn_about({"": stock}, 0)[""]}
    keep_freed_memory()  # As the commands do. It cannot be undone, so the stock loop goes first.
    for size in (224, 154):
        fitted = FewShotClassifier("photos", size=size).fit(files[:2], [0, 1])
        seconds = turn_about({"": partial(fitted.predict, files)}, 0)[""]
        rates[f"shiftshot_at_{size}"] = len(files) / seconds
    return rates


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photographs", type=Path, nargs="?")
    folder = parser.parse_args().photographs
    result: dict[str, object] = {"machine": machine(), "page_seconds": page_seconds()}
    if folder:
        result["photographs_per_second"] = photographs_per_second(folder)
    print(json.dumps(result, indent=2))
