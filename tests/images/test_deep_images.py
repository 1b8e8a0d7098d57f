"""Images as instruments, editors and arrays store them."""

import io

import imagecodecs
import numpy as np
import pytest
import tifffile
import torch
from PIL import Image, ImageCms

from shiftshot import FewShotClassifier, InputError
from shiftshot.images.decoding import as_picture, read_picture
from shiftshot.images.faults import Faults, ImageWarning
from shiftshot.images.framing import Framing
from shiftshot.images.reading import Examples, read_framed

ROWS, COLUMNS = np.indices((48, 48))
COLOUR = np.stack([np.sin(ROWS / k) * np.cos(COLUMNS / 4) for k in (3, 5, 7)], -1) / 2 + 0.5
GREY = COLOUR[..., 0]
PLANES = COLOUR.transpose(2, 0, 1)
HOT = np.where((ROWS == 5) & (COLUMNS == 5), 65535, GREY * 1000)
SIXTEEN = (COLOUR * 65535).astype("u2")
FRAMING = Framing(48, 3, "photos", whole=True)
# The pixels, tifffile's options, and the plain picture.
TIFFS = {
    "12 bits": ((COLOUR * 4095).astype("u2"), {}, COLOUR),
    "floats": (COLOUR.astype("f4"), {"photometric": "rgb"}, COLOUR),
    "doubles": (GREY, {}, GREY),
    "halves": (GREY.astype("f2"), {}, GREY),
    "overshoot": ((1.03 * GREY).astype("f4"), {}, GREY),
    "signed floats": ((2 * GREY - 1).astype("f4"), {}, GREY),
    "signed integers": ((GREY * 3000 - 1000).astype("i2"), {}, GREY),
    "signed bytes": ((GREY * 255 - 128).astype("i1"), {}, GREY),
    "offset": ((33000 + GREY * 3800).astype("u2"), {}, GREY),
    "hot pixel": (HOT.astype("u2"), {}, GREY),
    "no data": (np.where(GREY < 0.004, np.nan, GREY).astype("f4"), {}, GREY),
    "white is zero": (((1 - GREY) * 65535).astype("u2"), {"photometric": "miniswhite"}, GREY),
    "32 bits": ((GREY * (2**32 - 1)).astype("u4"), {}, GREY),
    "compressed": (SIXTEEN, {"compression": "lzw", "predictor": True}, COLOUR),
    "tiled, big-endian": (SIXTEEN, {"tile": (16, 16), "byteorder": ">", "bigtiff": True}, COLOUR),
    "planar": ((PLANES * 65535).astype("u2"), {"photometric": "rgb"}, COLOUR),
    "ImageJ": ((PLANES * 65535).astype("u2"), {"imagej": True}, COLOUR),
    "ImageJ bytes": ((PLANES * 255).astype("u1"), {"imagej": True}, COLOUR),
    "a stack": (
        (np.stack([PLANES, 0 * PLANES]) * 4095).astype("u2"),
        {"ome": True, "photometric": "minisblack", "metadata": {"axes": "ZCYX"}},
        COLOUR,
    ),
    "sideways": (np.rot90(SIXTEEN), {"extratags": [(274, "H", 1, 6, True)]}, COLOUR),
    "opaque": (np.dstack([SIXTEEN, 0 * SIXTEEN[..., 0] + 65535]), {"photometric": "rgb"}, COLOUR),
}


def seen(examples, queries=None, bands=(), faults=None):
    framing = Examples.of(examples, range(len(examples)), bands).settle(FRAMING)
    framed = read_framed(queries or examples, framing, faults or Faults())
    return [f.image.transpose(1, 2, 0) / 255 for f in framed]


def is_like(image, plain):
    return np.quantile(np.abs(image - np.atleast_3d(plain)), 0.999) < 0.04


@pytest.mark.parametrize("name", TIFFS)
def test_a_tiff_is_seen_as_the_plain_picture(name, tmp_path):
    pixels, options, plain = TIFFS[name]
    tifffile.imwrite(tmp_path / "a.tif", pixels, **options)
    assert is_like(*seen([tmp_path / "a.tif"]), plain)


def test_a_colour_png_keeps_all_its_16_bits(tmp_path):
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode((COLOUR * 1023).astype("u2")))
    assert is_like(*seen([tmp_path / "a.png"]), COLOUR)


def test_the_examples_set_one_window_which_the_queries_and_the_file_keep(backbone, tmp_path):
    def exposure(level, seed):
        return (level + np.random.default_rng(seed).normal(0, 20, (30, 30))).astype("u2")

    dim, bright = (image.mean() for image in seen([exposure(30000, 0), exposure(30400, 1)]))
    assert dim < 0.2 and bright > 0.8
    examples = [exposure(level, seed) for seed, level in enumerate((30000, 30400) * 2)]
    FewShotClassifier(backbone=backbone).fit(examples, list("dbdb")).save(tmp_path / "saved")
    answers = FewShotClassifier.load(tmp_path / "saved").predict(
        [exposure(30400, 8), exposure(30000, 9)]
    )
    assert answers.tolist() == ["b", "d"]


@pytest.mark.parametrize(
    "query", [1.03 * COLOUR, 2 * COLOUR - 1, COLOUR * 255, SIXTEEN, (COLOUR * 4095).astype(int)]
)
def test_beside_8_bit_examples_a_usual_scale_is_known(query):
    (image,) = seen([(255 * COLOUR).astype("u1")], [query], faults=(faults := Faults()))
    assert is_like(image, COLOUR) and not faults.warnings


def test_a_dim_picture_is_the_same_as_bytes_or_as_floats():
    dim = (60 * COLOUR).astype("u1")
    assert np.array_equal(seen([dim]), seen([dim / 255]))


@pytest.mark.parametrize("example", [(255 * COLOUR).astype("u1"), COLOUR])
def test_a_query_on_another_scale_is_named_with_its_values(backbone, example):
    classifier = FewShotClassifier(backbone=backbone).fit([example, example[::-1]], [0, 1])
    with pytest.warns(ImageWarning, match=r"image 0: its values run from -2 to 2\.4"):
        classifier.predict([(COLOUR - 0.45) / 0.225])


def test_more_than_three_bands_are_picked_by_channels(run, backbone, tmp_path):
    for label, plain in (("a", COLOUR), ("b", 1 - COLOUR)):
        (tmp_path / label).mkdir()
        bands = (np.dstack([COLOUR, plain[..., :2]]) * 65535).astype("u2")
        options = {"photometric": "minisblack", "planarconfig": "contig"}
        tifffile.imwrite(tmp_path / label / "0.tif", bands, **options)
    assert is_like(*seen([tmp_path / "b/0.tif"], bands=[5]), 1 - COLOUR[..., 1])
    command = "predict", "--support", tmp_path, "--backbone", backbone, tmp_path / "b"
    assert "first 3 of its 5 bands are read; --channels picks" in run(*command)[2]
    status, output, errors = run(*command, "--channels", "5,4,1")
    assert not status and ",b," in output and "warning" not in errors
    assert "it has 5 bands" in run(*command, "--channels", "6")[0]
    assert "counted from 1" in run(*command, "--channels", "0,1,2")[0]


def test_an_oversized_tiff_is_refused_before_decoding(tmp_path, monkeypatch):
    tifffile.imwrite(tmp_path / "huge.tif", shape=(10_000, 9_000), dtype="u2")
    monkeypatch.setattr(tifffile.TiffFile, "asarray", lambda *_, **__: pytest.fail("decoded"))
    with pytest.raises(InputError, match="limit of 80 megapixels"):
        read_picture(tmp_path / "huge.tif")


def test_damaged_metadata_does_not_spoil_the_pixels(tmp_path):
    image = Image.fromarray((255 * COLOUR).astype("u1"))
    image.save(tmp_path / "junk.png", exif=b"Exif\0\0not a TIFF block", icc_profile=b"nor this")
    # An orientation of 6, and a resolution that is a string.
    fields = b"\x12\x01\3\0\1\0\0\0\6\0\0\0" + b"\x1a\x01\2\0\3\0\0\0no\0\0"
    exif = b"Exif\0\0II*\0\x08\0\0\0\2\0" + fields + bytes(4)
    image.rotate(90).save(tmp_path / "mistyped.jpg", exif=exif, quality=100, subsampling=0)
    for name in ("junk.png", "mistyped.jpg"):
        assert is_like(read_picture(tmp_path / name).pixels, COLOUR)


def test_a_colour_profile_is_followed(tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    renamed = swapped.replace("sRGB".encode("utf-16-be"), "BGR ".encode("utf-16-be"))
    Image.fromarray((255 * COLOUR[..., ::-1]).astype("u1")).save(
        tmp_path / "a.png", icc_profile=renamed
    )
    assert is_like(read_picture(tmp_path / "a.png").pixels, COLOUR)


def test_tensors_of_any_type_are_read_and_spent_pil_images_are_named(tmp_path):
    for tensor in (torch.tensor(PLANES).bfloat16(), torch.tensor(PLANES, requires_grad=True)):
        assert is_like(as_picture(tensor).pixels, COLOUR)
    Image.fromarray((255 * COLOUR).astype("u1")).save(tmp_path / "a.png")
    with Image.open(tmp_path / "a.png") as unread:
        pass
    (closed := Image.new("L", (3, 3))).close()
    cut = Image.open(io.BytesIO((tmp_path / "a.png").read_bytes()[:900]))
    for image, cause in ((unread, "closed"), (closed, "closed"), (cut, "truncated")):
        with pytest.raises(InputError, match=cause):
            as_picture(image)
