"""How fast a synthetic 12-megapixel page is read and framed, turn about with decoding it whole."""

import json
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from rivals import machine
from step import turn_about

from shiftshot.images.decoding import read_picture
from shiftshot.images.framing import Framing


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
        framing = Framing(56, 1, "drawings", "dark")
        steps = {
            "decode_whole": lambda: Image.open(path).load(),
            "read_and_frame": lambda: framing(read_picture(path)),
        }
        return turn_about(steps, 5)


if __name__ == "__main__":
    print(json.dumps({"machine": machine(), "page_seconds": page_seconds()}, indent=2))
