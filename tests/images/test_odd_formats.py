"""Files as instruments and cameras really write them."""

import io
import struct
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms

from drawings import drawings
from shiftshot import FewShotClassifier, InputError
from shiftshot.images.decoding import read_picture
from shiftshot.images.reading import Examples

ROWS, COLUMNS = np.indices((48, 64))
RGB = (
    np.stack([np.sin(ROWS / k) * np.cos(COLUMNS / 9) for k in (3, 5, 7)], -1) * 120 + 128
).astype("u1")
DEEP = RGB.astype("u2") * 257


def pixels(path, bands=()):
    return 255 * read_picture(path, bands).pixels


@pytest.mark.parametrize(
    "options",
    [
        *({"compression": c} for c in ("webp", "jpeg2000", "lerc")),
        {"bigtiff": True, "byteorder": ">"},
    ],
)
def test_a_tiff_that_pillow_cannot_read_is_read(tmp_path, options):
    tifffile.imwrite(path := tmp_path / "a.tif", RGB, photometric="rgb", **options)
    assert np.abs(pixels(path) - RGB).mean() < 3


def test_declared_no_data_sets_no_window(tmp_path):
    values = RGB.astype("f4") / 255 * 0.4
    tifffile.imwrite(tmp_path / "whole.tif", values, photometric="rgb")
    values[:12, :12] = -9999
    tifffile.imwrite(
        tmp_path / "corner.tif",
        values,
        photometric="rgb",
        extratags=[(42113, "s", 0, "-9999", True)],
    )
    alone, both = (
        Examples.of([tmp_path / "whole.tif", tmp_path / n], [0, 1])
        for n in ("whole.tif", "corner.tif")
    )
    assert both.windows == alone.windows


def test_a_fourth_band_that_is_tagged_as_alpha_is_a_band(tmp_path):
    infrared = RGB[..., :1] // 2 + 40
    tifffile.imwrite(
        path := tmp_path / "a.tif",
        np.dstack([RGB, infrared]),
        photometric="rgb",
        extrasamples=["unassalpha"],
    )
    assert pixels(path) == pytest.approx(RGB, abs=0.01)
    assert pixels(path, (4, 1, 2)) == pytest.approx(np.dstack([infrared, RGB[..., :2]]), abs=0.01)


def test_sixteen_bits_are_turned_and_profiled_as_eight_are(tmp_path):
    (exif := Image.Exif())[0x0112] = 6
    png, body = imagecodecs.png_encode(DEEP), b"eXIf" + exif.tobytes()[6:]
    chunk = struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))
    (tmp_path / "turned.png").write_bytes(png[:33] + chunk + png[33:])
    assert pixels(tmp_path / "turned.png") == pytest.approx(np.rot90(RGB, -1), abs=0.01)
    primaries = 0.7347, 0.2653, 0.1596, 0.8404, 0.0366, 0.0001
    wide = imagecodecs.cms_profile(
        "rgb", whitepoint=(0.3457, 0.3585, 1), gamma=1.8, primaries=primaries
    )
    held = np.asarray(
        ImageCms.profileToProfile(
            Image.fromarray(RGB), ImageCms.createProfile("sRGB"), io.BytesIO(wide)
        )
    )
    for name, values in (("8.tif", held), ("16.tif", held.astype("u2") * 257)):
        tifffile.imwrite(tmp_path / name, values, photometric="rgb", iccprofile=wide)
    assert pixels(tmp_path / "16.tif") == pytest.approx(pixels(tmp_path / "8.tif"), abs=0.01)


def test_a_raw_file_is_not_taken_for_its_thumbnail(tmp_path):
    with tifffile.TiffWriter(path := tmp_path / "shot.nef") as raw:
        raw.write(RGB, photometric="rgb", subfiletype=1, subifds=1, metadata=None)
        raw.write(np.zeros((200, 200), "u2"), metadata=None)
    with pytest.raises(InputError, match="raw file"):
        read_picture(path)


def test_a_jpeg_may_lack_its_end_marker_but_no_more(tmp_path):
    Image.fromarray(RGB).save(path := tmp_path / "a.jpg")
    whole, content = pixels(path), path.read_bytes()
    path.write_bytes(content[:-2])
    assert np.array_equal(pixels(path), whole)
    path.write_bytes(content[:-60])
    with pytest.raises(InputError, match="damaged"):
        read_picture(path)


def test_a_tiff_that_is_cut_short_is_damaged(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", DEEP, compression="lzw", rowsperstrip=8)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="damaged"):
        read_picture(path)


def test_a_long_picture_keeps_its_width(tmp_path):
    Image.new("L", (6000, 500)).save(tmp_path / "strip.png")
    assert read_picture(tmp_path / "strip.png").pixels.shape[:2] == (500, 6000)


def test_drawings_in_a_narrow_window_of_sixteen_bits_are_not_taken_for_copies():
    deep = [
        (30000 + np.asarray(x) / 255 * 60).round().astype("u2")
        for row in drawings(3, 3)
        for x in row
    ]
    labels = np.arange(9) // 3
    assert FewShotClassifier("drawings").fit(deep[::3], labels[::3]).score(deep, labels) == 1
