"""Time and peak memory of `shiftshot predict`, for each number of queries given."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from shiftshot.data import glyphs

CLASSES = 5


def write_job(folder: Path, queries: int) -> None:
    rng = np.random.default_rng(0)
    for label in range(CLASSES):
        (folder / "support" / str(label)).mkdir(parents=True)
        image = glyphs.draw(glyphs.stroke_program(rng), 1, 28, rng)[0, 0]
        Image.fromarray(image).save(folder / "support" / str(label) / "example.png")
    (folder / "queries").mkdir()
    content = (folder / "support" / "0" / "example.png").read_bytes()
    for index in range(queries):
        (folder / "queries" / f"{index}.png").write_bytes(content)


if __name__ == "__main__":
    os.environ["SHIFTSHOT_FEATURE_CACHE"] = "off"  # The queries are all one picture.
    for count in map(int, sys.argv[1:] or ["10", "1000", "100000"]):
        with tempfile.TemporaryDirectory() as scratch:
            write_job(Path(scratch), count)
            command = [
                sys.executable,
                "-m",
                "shiftshot",
                "predict",
                "--support",
                "support",
                "queries",
            ]
            started = time.monotonic()
            child = subprocess.Popen(command, cwd=scratch, stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(child.pid, 0)
            if status:
                sys.exit("predict failed")
            megabytes = usage.ru_maxrss >> (20 if sys.platform == "darwin" else 10)
            print(
                f"{count:7} queries: {time.monotonic() - started:6.1f} s, "
                f"{usage.ru_utime + usage.ru_stime:6.1f} core-s, {megabytes} MB"
            )
