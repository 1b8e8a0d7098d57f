"""Drawings as they are photographed, scanned and cropped."""

from functools import partial

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps
from scipy import ndimage

import shiftshot
from drawings import drawings, on_canvas, tight
from pages import KINDS, bold_letter, page
from shiftshot.images.decoding import as_picture, read_picture
from shiftshot.images.faults import ImageWarning
from shiftshot.images.framing import Framing
from shiftshot.images.kinds import LATEST_READING
from shiftshot.images.pages.morphology import closed
from shiftshot.own_images.look import looks_drawn

SYMBOLS = [[image.point(lambda v: 255 * (v > 150)) for image in row] for row in drawings(4, 2)]


def frame(image, ink="dark", reading=LATEST_READING):
    return Framing(28, 1, "drawings", ink, reading=reading)(as_picture(image))[0]


def likeness(a, b):
    return np.corrcoef(a.ravel(), b.ravel())[0, 1]


def span(framed, axis):
    return np.ptp(np.flatnonzero((framed > 80).any(axis))) + 1


def drawn(size, draw):
    image = Image.new("L", size, 255)
    draw(ImageDraw.Draw(image))
    return image


@pytest.mark.parametrize("kind", KINDS)
def test_any_page_frames_like_the_plain_one(kind):
    rng = np.random.default_rng(0)
    pages = [page(row[0], kind, rng) for row in SYMBOLS[:3]]
    for image, row in zip(pages, SYMBOLS, strict=False):
        assert likeness(frame(image), frame(page(row[0], "plain", rng))) > 0.85
    pictures = [as_picture(image) for image in pages]
    assert Framing(28, 1, "drawings").decided_by(pictures).ink == "dark"
    assert looks_drawn(pictures[0])


@pytest.mark.parametrize("reach", [0, 1, 2, 5, 12])
def test_the_morphology_is_scipy_s(reach):
    plane = np.random.default_rng(0).random((9, 31))
    assert np.array_equal(
        closed(plane, reach), ndimage.grey_closing(plane, 2 * reach + 1, mode="nearest")
    )


def test_bold_letters_cropped_to_their_ink_are_read():
    examples = [ImageOps.expand(bold_letter(name), 20, 255) for name in "EHU"]
    cropped = [bold_letter(name) for name in "EHU"]
    for support, queries in ((examples, cropped), (cropped, examples)):
        classifier = shiftshot.FewShotClassifier().fit(support, list("EHU"))
        assert classifier.predict(queries).tolist() == list("EHU")
    assert likeness(frame(cropped[0]), frame(examples[0])) > 0.98


def test_a_solid_shape_stays_solid():
    disc = frame(drawn((300, 300), lambda pen: pen.ellipse((60, 60, 240, 240), 0)))
    assert disc[10:18, 10:18].min() > 200 and span(disc, 0) == pytest.approx(18, abs=1)


def test_a_pixel_of_margin_changes_nothing():
    def cross(margin):
        bars = (margin, 13, 27 - margin, 14), (13, margin, 14, 27 - margin)
        return drawn((28, 28), lambda pen: [pen.rectangle(bar, 0) for bar in bars])

    assert span(frame(cross(0)), 0) == span(frame(cross(1)), 0) == 18


def test_a_glyph_keeps_its_dots_and_thin_strokes_and_loses_the_dust():
    def letter(pen):
        pen.line((200, 170, 200, 300), 0, 9)
        pen.line((200, 298, 260, 280), 0, 2)
        pen.ellipse((194, 125, 206, 137), 0)

    def dusty(pen):
        letter(pen)
        for box in ((30, 30, 38, 38), (360, 350, 366, 356), (230, 200, 232, 202)):
            pen.ellipse(box, 0)

    framed = frame(drawn((400, 400), letter))
    assert np.array_equal(framed, frame(drawn((400, 400), dusty)))
    rows = (framed > 60).any(1)
    assert (np.diff(rows.astype(int)) == 1).sum() == 2 and span(framed, 0) >= 6


def row_of_letters():
    row = Image.new("L", (900, 200), 255)
    for place in range(6):
        row.paste(tight(SYMBOLS[place % 4][0]).resize((100, 100)), (60 + 130 * place, 50))
    return row


def test_the_vote_on_rows_hears_the_later_classes_too():
    row, letter = as_picture(row_of_letters()), as_picture(SYMBOLS[0][0])
    framing = Framing(28, 1, "drawings", "dark", reading=1)
    assert framing.decided_by([letter] * 12 + [row] * 28).rows
    assert not framing.decided_by([row] * 12 + [letter] * 28).rows


def test_a_row_of_letters_is_folded_and_a_dash_is_not():
    """By the first ink finder. Today's folds only writing, and test_any_pen.py holds it to that."""
    row, framed = row_of_letters(), partial(frame, reading=1)
    lines = Image.new("L", (500, 300), 255)
    for place in range(6):
        letter = tight(SYMBOLS[place % 4][0]).resize((100, 100))
        lines.paste(letter, (60 + 130 * (place % 3) + 15 * (place // 3), 50 + 110 * (place // 3)))
    expected = np.asarray(ImageOps.invert(tight(lines)).resize((26, 26), Image.Resampling.LANCZOS))
    assert likeness(framed(row)[1:-1, 1:-1], expected) > 0.8
    assert likeness(framed(row.transpose(Image.Transpose.TRANSPOSE)).T, framed(row)) > 0.95
    assert Framing(28, 1, "drawings", reading=1).decided_by([as_picture(row)]).rows
    dash = frame(drawn((300, 200), lambda pen: pen.line((50, 100, 250, 103), 0, 8)))
    assert span(dash, 0) <= 19 and span(dash, 1) <= 3


def test_one_clear_pixel_leaves_a_page_a_page():
    ring = drawn((400, 400), lambda pen: pen.ellipse((190, 190, 210, 210), outline=0, width=3))
    clear = ring.convert("RGBA")
    clear.putpixel((0, 0), (0, 0, 0, 0))
    assert frame(ring).any() and np.array_equal(frame(clear), frame(ring))


def test_a_cut_out_photograph_lies_on_white():
    pixels = np.zeros((64, 64, 4), np.uint8)
    pixels[16:48, 16:48], pixels[24:32, 24:40] = (20, 60, 20, 255), (240, 240, 240, 255)
    framed = Framing(64, 3, "photos")(as_picture(pixels))
    assert (framed[:, :10] == 255).all() and framed[:, 40, 40].tolist() == [20, 60, 20]


def test_a_sideways_tiff_is_upright(tmp_path):
    upright, exif = SYMBOLS[0][0].resize((96, 64)), Image.Exif()
    exif[0x0112] = 6
    upright.rotate(90, expand=True).save(tmp_path / "sideways.tif", exif=exif)
    assert np.array_equal(
        read_picture(tmp_path / "sideways.tif").pixels, as_picture(upright).pixels
    )


def test_an_image_that_frames_to_nothing_is_named():
    classifier = shiftshot.FewShotClassifier().fit([row[0] for row in SYMBOLS], range(4))
    blank_by_a_desk = on_canvas(Image.new("L", (30, 300), 60), (400, 300), (0, 0), paper=230)
    with pytest.warns(ImageWarning, match="image 1: no ink was found"):
        classifier.predict([SYMBOLS[0][1], blank_by_a_desk])


def test_photographs_survive_the_corruptions_alike_at_every_size():
    def photo(size):
        pale = np.full((8, 3, size, size), 210, np.uint8)
        pale[..., size // 4 : -size // 4, size // 4 : -size // 4] = 140
        return pale

    def small(images):
        return images.reshape(8, 3, 16, -1, 16, images.shape[-1] // 16).mean((3, 5))

    assert np.ptp(shiftshot.corrupt(photo(32), "brightness")) == pytest.approx(35, abs=1)
    for domain in ("fog", "glass_blur", "motion_blur"):
        changes = [
            np.abs(small(shiftshot.corrupt(photo(size), domain)) - small(photo(size))).mean()
            for size in (32, 128)
        ]
        assert changes[1] == pytest.approx(changes[0], rel=0.2), domain
