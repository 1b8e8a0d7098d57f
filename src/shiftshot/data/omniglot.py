"""Omniglot (Lake, Salakhutdinov and Tenenbaum, 2015) at 28x28, with the split of Vinyals et al."""

import hashlib
import io
import re
import zipfile
import zlib
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from shiftshot.common.errors import InputError
from shiftshot.data import sources
from shiftshot.data.benchmark import Source
from shiftshot.data.build import CleanImages

# Each archive, and the digest of its decoded pixels.
ARCHIVES = {"images_background": "f32435a80e3966c7", "images_evaluation": "eb68a59f8009779a"}
CLASSES = {"train": 1028, "val": 172, "test": 423}
DRAWINGS = 20
DRAWING_PATH = re.compile(r"(?:^|/)([^/]+/character\d\d)/(\d{4}_\d\d)\.png$")

VALIDATION_ALPHABETS = {"Armenian", "Bengali", "Early_Aramaic", "Hebrew", "Mkhedruli_(Georgian)"}
TEST_ALPHABETS = {
    *("Kannada", "Keble", "Malayalam", "Manipuri", "Mongolian", "Oriya", "Sylheti", "Tengwar"),
    *("Old_Church_Slavonic_(Cyrillic)", "Syriac_(Serto)", "Tibetan", "ULOG"),
}

Drawings = dict[tuple[str, str], np.ndarray]  # (class, drawing) -> uint8 [size, size]


def vinyals_split(name: str) -> str:
    """The split of a class such as `Greek/character01`."""
    alphabet, character = name.split("/")
    # The standard split cuts through one alphabet. It is kept, so that results are comparable.
    if alphabet in TEST_ALPHABETS or (alphabet == "Gurmukhi" and character > "character41"):
        return "test"
    return "val" if alphabet in VALIDATION_ALPHABETS else "train"


def load_omniglot(size: int = 28) -> CleanImages:
    """All 32,460 drawings, as bright strokes on black."""
    drawings: Drawings = {}
    for archive in ARCHIVES:
        drawings |= _load_archive(archive, size)
    order = sorted(drawings)
    counts = Counter(name for name, _ in order)
    digest = hashlib.sha256("".join(ARCHIVES.values()).encode()).hexdigest()[:16]
    return CleanImages(
        Source(name="Omniglot", split="Vinyals", digest=digest),
        np.stack([drawings[key] for key in order])[:, None],
        {name: vinyals_split(name) for name in counts},
        list(counts.values()),
    )


def download_url(archive: str) -> str:
    from torchvision.datasets import Omniglot

    return f"{Omniglot.download_url_prefix}/{archive}.zip"


def _load_archive(archive: str, size: int) -> Drawings:
    read = partial(read_archive, digest=ARCHIVES[archive], size=size)
    if found := sources.find(f"omniglot/{archive}.zip", f"omniglot/{archive}"):
        return read(found)
    advice = (
        f"Put {' and '.join(f'{name}.zip' for name in ARCHIVES)}, or their unpacked folders, in "
        f"{sources.data_root() / 'omniglot'}, or set SHIFTSHOT_DATA to a folder that holds "
        "omniglot/. `make demo` needs no data."
    )
    target = sources.cache_root() / "omniglot" / f"{archive}.zip"
    return sources.download(download_url(archive), target, read, advice)


def read_archive(path: Path, digest: str, size: int) -> Drawings:
    """Decode a zip or a folder, and refuse it unless its pixels have the expected digest."""
    pixels, drawings = hashlib.sha256(), {}
    try:
        for key, content in sorted(_png_files(path).items()):
            image = Image.open(io.BytesIO(content)).convert("L")
            pixels.update(image.tobytes())
            drawings[key] = 255 - np.asarray(image.resize((size, size), Image.Resampling.LANCZOS))
    except (OSError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path.name} is damaged or not an Omniglot archive: {error}") from error
    if (found := pixels.hexdigest()[:16]) != digest and not _is_official_zip(path):
        raise InputError(
            f"{path} is not Omniglot: "
            f"its {len(drawings)} drawings have digest {found}, not {digest}"
        )
    return drawings


def _png_files(path: Path) -> dict[tuple[str, str], bytes]:
    if path.is_dir():
        files = ((DRAWING_PATH.search(file.as_posix()), file) for file in path.rglob("*.png"))
        return {(found[1], found[2]): file.read_bytes() for found, file in files if found}
    with zipfile.ZipFile(path) as archive:
        matches = filter(None, map(DRAWING_PATH.search, archive.namelist()))
        return {(found[1], found[2]): archive.read(found.string) for found in matches}


def _is_official_zip(path: Path) -> bool:
    from torchvision.datasets import Omniglot

    md5 = path.is_file() and hashlib.md5(path.read_bytes(), usedforsecurity=False).hexdigest()
    return md5 == Omniglot.zips_md5.get(path.stem)
