"""Draw docs/inspect.png: `shiftshot inspect` on a brick wall, with a crack drawn on it.

The wall is scikit-image's sample of a CC0 texture. Five crops of its upper half are the normal
pictures, and the query is from its lower half.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from skimage.data import brick

SIDE = 224


def main() -> None:
    wall, rng = Image.fromarray(brick()), np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch:
        (good := Path(scratch, "good")).mkdir()
        for number, left in enumerate(range(0, wall.width - SIDE + 1, 72)):
            top = 8 * number
            wall.crop((left, top, left + SIDE, top + SIDE)).save(good / f"{number}.png")
        query = wall.crop((140, 280, 140 + SIDE, 280 + SIDE))
        crack = np.add((95, 60), rng.normal((3, 4), 2.5, (14, 2)).cumsum(0))
        ImageDraw.Draw(query).line(crack.ravel().tolist(), fill=50)
        query.save(Path(scratch, "wall.png"))
        command = ["inspect", "--normal", "good", "wall.png", "--maps", "maps"]
        subprocess.run([sys.executable, "-m", "shiftshot", *command], cwd=scratch, check=True)
        shutil.copy(Path(scratch, "maps", "wall.png"), "docs/inspect.png")


if __name__ == "__main__":
    main()
