import io
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageFile, ImageOps

import shiftshot
from drawings import VARIANTS, drawings, on_canvas
from shiftshot import InputError
from shiftshot.images.decoding import FORMATS, Picture, read_picture
from shiftshot.images.faults import Faults
from shiftshot.images.framing import Framing
from shiftshot.images.listing import list_domains, walk_images
from shiftshot.images.reading import read_framed

FRAMING = Framing(28, 1, "drawings")
IMAGES = [images[0] for images in drawings(4, 1)]
seeded = settings(max_examples=60, derandomize=True, deadline=None, database=None)


def picture(image):
    return Picture(np.atleast_3d(np.asarray(image, np.float32) / 255))


def likeness(a, b):
    return np.corrcoef(a.ravel(), b.ravel())[0, 1]


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("images")


@pytest.mark.parametrize("name", VARIANTS)
def test_a_saved_variant_frames_like_the_clean_image(name, scratch):
    VARIANTS[name](IMAGES[0], scratch / name)
    framed = FRAMING(read_picture(scratch / name))
    clean, other = (FRAMING(picture(image)) for image in IMAGES[:2])
    assert likeness(framed, clean) > 0.95 > 0.7 > likeness(framed, other)
    assert framed.max() == 255 and np.median(framed) < 10


@seeded
@given(
    st.sampled_from(IMAGES),
    st.tuples(*[st.integers(0, 150)] * 4),
    st.booleans(),
    st.sampled_from([1, 3]),
)
def test_margins_and_polarity_do_not_matter(image, margins, negative, channels):
    left, top, right, bottom = margins
    page = on_canvas(image, (left + 112 + right, top + 112 + bottom), (left, top))
    framed = Framing(28, channels, "drawings")(picture(ImageOps.invert(page) if negative else page))
    assert framed.shape == (channels, 28, 28)
    assert np.abs(framed.astype(int) - FRAMING(picture(image))).max() <= 20


@seeded
@given(st.sampled_from(FORMATS), st.integers(0, 2**16), st.booleans())
def test_a_damaged_file_is_read_or_refused_but_never_crashes(scratch, kind, seed, truncate):
    IMAGES[0].resize((20, 20)).save(buffer := io.BytesIO(), kind)
    content, rng = np.frombuffer(buffer.getvalue(), np.uint8).copy(), np.random.default_rng(seed)
    content[rng.integers(min(len(content), 150), size=2)] = rng.integers(256, size=2)
    (scratch / "damaged").write_bytes(content[: rng.integers(len(content)) if truncate else None])
    try:
        assert FRAMING(read_picture(scratch / "damaged")).shape == (1, 28, 28)
    except InputError as error:
        assert "damaged: " in str(error)


@seeded
@given(
    st.integers(1, 60),
    st.integers(1, 60),
    st.sampled_from(["drawings", "photos"]),
    st.integers(0, 9),
)
def test_any_shape_can_be_framed(rows, columns, content, seed):
    pixels = np.random.default_rng(seed).random((rows, columns, 3), np.float32) * (seed > 0)
    assert Framing(32, 3, content)(Picture(pixels)).shape == (3, 32, 32)


def test_the_support_set_decides_the_polarity_unless_overridden():
    dark, light = picture(IMAGES[0]), picture(ImageOps.invert(IMAGES[0]))
    assert FRAMING.decided_by([dark, dark, light]).ink == "dark"
    assert FRAMING.decided_by([light, light, dark]).ink == "light"
    assert Framing(28, 1, "drawings", "light").decided_by([dark]).ink == "light"


def test_prepared_images_with_clutter_and_photos_are_left_as_they_are(glyphs):
    noisy = shiftshot.corrupt(glyphs.images[:1], "impulse_noise")[0]
    assert (Framing(28, 1, "drawings", "light")(picture(noisy[0])) == noisy).all()
    photo = np.random.default_rng(0).integers(0, 256, (32, 48, 3), np.uint8)
    assert (
        Framing(32, 3, "photos", whole=False)(picture(photo)) == photo[:, 8:40].transpose(2, 0, 1)
    ).all()


@pytest.mark.parametrize("side", [9000, 60_000])
def test_an_oversized_image_is_refused_before_decoding(tmp_path, side, monkeypatch):
    def chunk(content):
        return (
            struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))
        )

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0))
    (tmp_path / "huge.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT"))
    monkeypatch.setattr(ImageFile.ImageFile, "load", lambda _: pytest.fail("decoded"))
    with pytest.raises(InputError, match=r"huge\.png: larger than the limit of 80 megapixels"):
        read_picture(tmp_path / "huge.png")


def test_hidden_and_system_files_and_link_loops_are_skipped(tmp_path):
    for name in (
        "b/2.PNG",
        "b/1.png",
        "b/.DS_Store",
        "b/._1.png",
        "b/Thumbs.db",
        "b/notes.txt",
        "b/1.png:Zone.Identifier",
        "b/Picasa.ini",
        "System Volume Information/IndexerVolumeGuid",
        "__MACOSX/b/1.png",
        ".git/x/y",
        "cafe\u0301/1.png",
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (classes,) = list_domains(tmp_path).values()
    assert {name: [f.name for f in files] for name, files in classes.items()} == {
        "b": ["1.png", "2.PNG"],
        "caf\u00e9": ["1.png"],
    }
    (tmp_path / "b/loop").symlink_to(tmp_path)
    assert len(list(walk_images(tmp_path))) == 3
    with pytest.raises(InputError, match="'b' holds folders but 'café' does not"):
        list_domains(tmp_path)


def test_image_modes_mix_within_one_benchmark(tmp_path):
    names = [name for name in VARIANTS if "phone" not in name]
    for name in names:
        VARIANTS[name](IMAGES[0], tmp_path / name)
    Image.new("L", (5, 5), 200).save(tmp_path / "blank.png")
    files, framing = [tmp_path / name for name in (*names, "blank.png")], Framing(40, 3, "drawings")
    framed = np.stack([read.image for read in read_framed(files, framing, Faults())])
    assert framed.shape == (len(names) + 1, 3, 40, 40) and not framed[-1].any()
    assert min(likeness(image, framed[4]) for image in framed[:-1]) > 0.85
