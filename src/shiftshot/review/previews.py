"""Pictures as a browser can show them, whatever their files' formats and depths."""

import io
from typing import Literal

import numpy as np
from PIL import Image

from shiftshot.images.decoding import read_picture
from shiftshot.images.framing import dark_on_light
from shiftshot.review.session import Session

Kind = Literal["small", "large", "seen", "map"]
SIDES = {"small": 256, "large": 1536, "seen": 256, "map": 1536}


def preview(session: Session, number: int, kind: Kind) -> bytes:
    """A JPEG. `seen` is what the model was given."""
    framing = session.framing
    picture = read_picture(session.collection.files[number], framing.bands if framing else ())
    if framing and kind == "seen":
        pixels = framing(picture).transpose(1, 2, 0)
    else:
        picture = framing.windowed(picture) if framing else picture
        # White strokes on nothing would vanish on white.
        is_hidden = picture.cutout is not None and picture.pixels.min() > 0.8
        shades = dark_on_light(picture, "dark") if is_hidden else picture.pixels
        pixels = (255 * shades + 0.5).astype(np.uint8)
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    image = (session.map_of(number) if kind == "map" else None) or image
    image.thumbnail((SIDES[kind],) * 2)
    image.save(content := io.BytesIO(), "JPEG", quality=88 if max(image.size) > 100 else 98)
    return content.getvalue()
