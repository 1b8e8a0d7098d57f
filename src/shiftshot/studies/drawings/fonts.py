"""The glyphs of open fonts, as classes: a character, in every font that has it."""

import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from fontTools import unicodedata
from fontTools.ttLib import TTFont
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage
from skimage.morphology import skeletonize

from shiftshot.common.errors import InputError
from shiftshot.common.seeds import derive_seed
from shiftshot.data import sources
from shiftshot.studies.drawings.corpus import Group, framed, in_groups

SOURCE = "fonts"
EM = 80  # Pixels.
PEN = 0.045  # Of a glyph's size, when it is redrawn along its middle.
GROUP = 64
# Of a script. Those with thousands get more, in runs, since neighbours there share their parts.
MOST_CHARACTERS, RUN = {"Hani": 640, "Hang": 320, "Latn": 256, "Zyyy": 320, None: 128}, 16
MOST_FONTS = {"Latn": 40, None: 16}
TWINS = 0.965  # The cosine above which two characters are one shape, as o and O are.
KINDS = ("Lu", "Ll", "Lo", "Nd", "No", "Sm", "Sc", "So")


def font_files(packages: Iterable[str]) -> list[Path]:
    """Of Debian's packages, which are downloaded and unpacked, not installed."""
    folders = (sources.find(f"fonts/{name}") or _downloaded(name) for name in packages)
    files = (file for folder in folders for file in sorted(folder.rglob("*.[ot]tf")))
    return list({file.stem: file for file in files if not file.is_symlink()}.values())


def glyph_groups(
    files: Sequence[Path], wanted: Callable[[str], bool], size: int
) -> Iterator[Group]:
    """Of the scripts that are `wanted`, by their ISO 15924 codes."""
    scripts = defaultdict[str, dict[str, list[Path]]](lambda: defaultdict(list))
    for file in files:
        with TTFont(file, lazy=True) as font:
            for character in map(chr, font.getBestCmap() or ()):
                if script := _script_of(character):
                    scripts[script][character].append(file)
    for script in filter(wanted, sorted(scripts)):
        fonts, most = scripts[script], MOST_FONTS.get(script, MOST_FONTS[None])
        classes = [
            _drawings(c, sorted(fonts[c], key=lambda f: derive_seed(c, f.name))[:most], size)
            for c in _commonest(fonts, MOST_CHARACTERS.get(script, MOST_CHARACTERS[None]))
        ]
        yield from in_groups(SOURCE, _without_twins([c for c in classes if c]), GROUP)


def _script_of(character: str) -> str | None:
    if "!" <= character <= "~":  # Digits and signs are written, and confused, with the letters.
        return None if character in "\"',.`_" else "Latn"
    is_a_copy = bool(unicodedata.decomposition(character))  # Of another, or with an accent.
    script = unicodedata.script(character)
    usable = unicodedata.category(character) in KINDS and (
        script in ("Hira", "Kana") or not is_a_copy
    )
    return script if usable else None


def _commonest(fonts: dict[str, list[Path]], most: int) -> list[str]:
    ranked = sorted(fonts, key=lambda character: -len(fonts[character]))
    least = len(fonts[ranked[:most][-1]])
    sure, tied = (
        [c for c in ranked if test(len(fonts[c]))] for test in (least.__lt__, least.__eq__)
    )
    runs = [sorted(tied)[start : start + RUN] for start in range(0, len(tied), RUN)]
    runs.sort(key=lambda run: derive_seed(run[0]))
    return sorted([*sure, *(character for run in runs for character in run)][:most])


def _drawings(character: str, files: Iterable[Path], size: int) -> list[np.ndarray]:
    """Each font's glyph as it is printed, and as a pen would write it."""
    drawings = []
    for file in files:
        left, top, right, bottom = map(int, _font(file).getbbox(character))
        page = Image.new("L", (right - left + 12, bottom - top + 12))
        ImageDraw.Draw(page).text((6 - left, 6 - top), character, 255, _font(file))
        ink = np.asarray(page) / 255
        spine = skeletonize(ink > 0.4)
        if not EM / 8 < spine.sum() < 10 * EM:  # Blank, a dot, or too intricate to be seen.
            continue
        half_pen = PEN * (max(ink.shape) - 12) / 2
        written = (half_pen + 0.7 - ndimage.distance_transform_edt(~spine)).clip(0, 1)
        drawings += [framed(ink, size), framed(written, size)]
    return drawings


def _without_twins(classes: list[list[np.ndarray]]) -> list[list[np.ndarray]]:
    if not classes:
        return []
    means = np.array([ndimage.gaussian_filter(np.mean(c, 0), 1).ravel() for c in classes])
    means /= np.linalg.norm(means, axis=1, keepdims=True)
    has_twin = (np.tril(means @ means.T, -1) > TWINS).any(1)
    return [images for images, twin in zip(classes, has_twin, strict=True) if not twin]


@cache
def _font(file: Path) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(file, EM, layout_engine=ImageFont.Layout.BASIC)


def _downloaded(package: str) -> Path:
    target = sources.cache_root() / "fonts" / package
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        try:
            subprocess.run(["apt-get", "download", "-qq", package], cwd=scratch, check=True)
            (archive,) = Path(scratch).glob("*.deb")
            subprocess.run(["dpkg-deb", "-x", archive, "files"], cwd=scratch, check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            raise InputError(
                f"could not download {package} ({error}). Put the font files of that package of "
                f"Debian 12 in {sources.data_root() / 'fonts' / package}"
            ) from error
        Path(scratch, "files").replace(target)
    return target
