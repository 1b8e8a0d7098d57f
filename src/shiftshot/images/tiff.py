"""TIFFs as instruments write them: of any depth, sign and number of bands."""

import logging
import math
from typing import BinaryIO, NamedTuple

import numpy as np
import tifffile
from PIL import Image
from tifffile import COMPRESSION, PHOTOMETRIC

from shiftshot.common.errors import InputError

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
BAND_AXES = "CSQ"  # Channels, samples, and an array's own leading axis. Others count frames.
MEASURED = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB)
MOST_BANDS = 4  # At the largest size. A smaller image may have more.
# Pillow decodes these. tifffile knows many more.
USUAL = {
    COMPRESSION[name]
    for name in ("NONE", "LZW", "JPEG", "OJPEG", "ADOBE_DEFLATE", "DEFLATE", "PACKBITS")
}
UNASSOCIATED_ALPHA = 2
MASK_SHARE = 0.25  # At least so much of a real opacity is all or nothing.


class Bands(NamedTuple):
    values: np.ndarray  # [rows, columns, bands]
    has_alpha: bool = False  # As its last band.
    orientation: int = 1  # As EXIF numbers it.
    frames: int = 1  # Of which this is the first.
    profile: bytes | None = None  # Its ICC profile.
    no_data: float | None = None  # The value that it declares to mean that nothing was measured.

    def with_measured_alpha_as_band(self) -> "Bands":
        """Many programs tag any fourth band as opacity, such as near infrared."""
        if not self.has_alpha or self.values.shape[2] != 4:
            return self
        last = self.values[::2, ::2, -1]
        return self._replace(has_alpha=((last == 0) | (last == last.max())).mean() >= MASK_SHARE)


def read_bands(file: BinaryIO, most_pixels: int) -> Bands | None:
    """The first frame's own numbers; None for an ordinary 8-bit picture, which Pillow knows."""
    with tifffile.TiffFile(file, _multifile=False) as tiff:
        _refuse_raw(tiff.pages.first)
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
        usual = page.compression in USUAL and not (tiff.is_bigtiff and tiff.byteorder == ">")
        ordinary = shallow and single and usual and page.extrasamples[-1:] != (UNASSOCIATED_ALPHA,)
        if page.photometric not in MEASURED or ordinary or page.bitspersample == 1:
            return None

        # Only the first frame's pages are decoded, since a stack may be larger than memory.
        chosen = tuple(slice(None) if axis in f"{BAND_AXES}YX" else 0 for axis, _ in sizes)
        leading = len(sizes) - page.ndim
        pages = np.arange(series.size // page.size).reshape(series.shape[:leading])
        keys = np.ravel(pages[chosen[:leading]]).tolist()
        for frame in filter(None, (series[key] for key in keys)):
            ends = np.add(frame.dataoffsets, frame.databytecounts)
            if ends.max(initial=0) > tiff.filehandle.size:
                raise InputError("damaged image (the file is cut short)")
        values = tiff.asarray(keys, series=0).reshape(len(keys), *page.shaped)
        # From [pages, planes, depth, rows, columns, samples].
        values = values[:, :, 0].transpose(2, 3, 0, 1, 4).reshape(*page.shaped[2:4], -1)
        if page.photometric == PHOTOMETRIC.MINISWHITE:
            white = 2**page.bitspersample - 1 if values.dtype.kind == "u" else 1
            values[..., :1] = white - values[..., :1]
        orientation = int(page.tags.valueof("Orientation", 1))
        no_data = page.nodata if "GDAL_NODATA" in page.tags else None
        frames = series.size // values.size
        return Bands(values, has_alpha, orientation, frames, page.iccprofile, no_data)


def _refuse_raw(first: tifffile.TiffPage) -> None:
    """Most cameras' raw files are TIFFs whose first picture is only a thumbnail."""
    if first.is_dng or first.photometric == PHOTOMETRIC.CFA or (first.is_reduced and first.subifds):
        raise InputError(
            "a camera's raw file, which is not developed here; export it as a JPEG or a TIFF"
        )


# It logs every oddity of a file's metadata. What matters is raised.
logging.getLogger("tifffile").setLevel(logging.CRITICAL)
