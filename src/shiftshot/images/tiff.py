"""TIFFs as instruments write them: of any depth, sign and number of bands."""

import logging
import math
from typing import BinaryIO, NamedTuple

import numpy as np
import tifffile
from PIL import Image
from tifffile import PHOTOMETRIC

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
BAND_AXES = "CSQ"  # Channels, samples, and an array's own leading axis. Others count frames.
MEASURED = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB)
MOST_BANDS = 4  # At the largest size. A smaller image may have more.


class Bands(NamedTuple):
    values: np.ndarray  # [rows, columns, bands]
    has_alpha: bool = False  # As its last band.
    orientation: int = 1  # As EXIF numbers it.
    frames: int = 1  # Of which this is the first.


def read_bands(file: BinaryIO, most_pixels: int) -> Bands | None:
    """The first frame's own numbers; None for an ordinary 8-bit picture, which Pillow knows."""
    with tifffile.TiffFile(file, _multifile=False) as tiff:
        series = tiff.series[0]
        page, sizes = series.keyframe, list(zip(series.axes, series.shape, strict=True))
        bands = math.prod(size for axis, size in sizes if axis in BAND_AXES)
        pixels = page.imagelength * page.imagewidth
        if pixels * max(1, bands / MOST_BANDS) > most_pixels:
            raise Image.DecompressionBombError
        has_alpha = any(page.extrasamples[-1:]) and page.samplesperpixel in (2, 4)
        colours = 3 if page.photometric == PHOTOMETRIC.RGB else 1
        shallow = page.bitspersample <= 8 and page.sampleformat == 1
        single = bands == colours + has_alpha and series.size == page.size
        if page.photometric not in MEASURED or (shallow and single) or page.bitspersample == 1:
            return None

        # Only the first frame's pages are decoded, since a stack may be larger than memory.
        chosen = tuple(slice(None) if axis in f"{BAND_AXES}YX" else 0 for axis, _ in sizes)
        leading = len(sizes) - page.ndim
        pages = np.arange(series.size // page.size).reshape(series.shape[:leading])
        keys = np.ravel(pages[chosen[:leading]]).tolist()
        values = tiff.asarray(keys, series=0).reshape(len(keys), *page.shaped)
        # From [pages, planes, depth, rows, columns, samples].
        values = values[:, :, 0].transpose(2, 3, 0, 1, 4).reshape(*page.shaped[2:4], -1)
        if page.photometric == PHOTOMETRIC.MINISWHITE:
            white = 2**page.bitspersample - 1 if values.dtype.kind == "u" else 1
            values[..., :1] = white - values[..., :1]
        orientation = int(page.tags.valueof("Orientation", 1))
        return Bands(values, has_alpha, orientation, series.size // values.size)


# It logs every oddity of a file's metadata. What matters is raised.
logging.getLogger("tifffile").setLevel(logging.CRITICAL)
