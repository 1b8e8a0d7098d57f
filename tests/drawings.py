"""Symbols as a user would scan them, and the many ways in which they get saved."""

import numpy as np
from PIL import Image, ImageOps

from shiftshot.data import glyphs


def drawings(classes, each, seed=5, size=28):
    """Lists of dark-on-light images, 112 pixels square."""
    rng = np.random.default_rng(seed)
    drawn = (glyphs.draw(glyphs.stroke_program(rng), each, size, rng) for _ in range(classes))
    return [
        [Image.fromarray(255 - x[0]).resize((112, 112), Image.Resampling.BICUBIC) for x in images]
        for images in drawn
    ]


def write_classes(folder, classes, each, **options):
    for label, images in enumerate(drawings(classes, each, **options)):
        (folder / f"class {label}").mkdir(parents=True)
        for index, image in enumerate(images):
            image.save(folder / f"class {label}" / f"{index}.png")
    return folder


def cutout(image, colour):
    result = Image.new("RGBA", image.size, colour)
    result.putalpha(ImageOps.invert(image))
    return result


def on_canvas(image, size, place, mode="L", paper=255):
    canvas = Image.new(mode, size, paper)
    canvas.paste(image, place)
    return canvas


def tight(image):
    return image.crop(image.point(lambda shade: 255 * (shade < 250)).getbbox())


def photographed(image):
    """Large, on yellowish paper in uneven light, with grain."""
    page = np.asarray(on_canvas(image.resize((900, 900)), (3000, 2000), (1300, 500))) / np.float32(
        255
    )
    light = np.linspace(0.6, 0.9, 3000, dtype=np.float32) * (0.2 + 0.8 * page)
    light += np.random.default_rng(0).random(page.shape, np.float32) * 0.04
    return ImageOps.colorize(Image.fromarray((light * 255).astype(np.uint8)), "black", "#fff4dc")


def turned_by_exif(image, path):
    exif = Image.Exif()
    exif[0x0112] = 6
    image.rotate(90, expand=True).save(path, "JPEG", exif=exif, quality=95)


def deep(image, dtype, white):
    return Image.fromarray((np.asarray(image) / 255 * white).astype(dtype))


VARIANTS = {
    "one-bit.png": lambda image, path: image.convert("1", dither=Image.Dither.NONE).save(path),
    "palette.gif": lambda image, path: image.convert("RGB").quantize(16).save(path),
    "clear palette.png": lambda image, path: cutout(image, "black").quantize(32).save(path),
    "colour.bmp": lambda image, path: ImageOps.colorize(image, "navy", "ivory").save(path),
    "cmyk.jpg": lambda image, path: image.convert("CMYK").save(path, quality=95),
    "cmyk.tif": lambda image, path: image.convert("CMYK").save(path),
    "lab.tif": lambda image, path: image.convert("RGB").convert("LAB").save(path),
    "lossy.webp": lambda image, path: image.save(path, quality=90),
    "phone.heic": lambda image, path: image.convert("RGB").save(path),
    "web.avif": lambda image, path: image.save(path),
    "archive.jp2": lambda image, path: image.save(path),
    "plain.pgm": lambda image, path: image.save(path),
    "16-bit.png": lambda image, path: deep(image, np.uint16, 65535).save(path),
    "12-bit.tif": lambda image, path: deep(image, ">u2", 4095).save(path),
    "32-bit.tif": lambda image, path: deep(image, np.int32, 2**30).save(path),
    "float.tiff": lambda image, path: deep(image, np.float32, 1).save(path),
    "opaque alpha.png": lambda image, path: image.convert("RGBA").save(path),
    "black on clear.png": lambda image, path: cutout(image, "black").save(path),
    "white on clear.webp": lambda image, path: cutout(image, "white").save(path, lossless=True),
    "grey and alpha.png": lambda image, path: cutout(image, "black").convert("LA").save(path),
    "clear margins.png": lambda image, path: on_canvas(image, (300, 200), (20, 70), "RGBA", 0).save(
        path
    ),
    "exif.JPG": turned_by_exif,
    "really a png.jpeg": lambda image, path: image.save(path, "PNG"),
    "no extension": lambda image, path: image.save(path, "PNG"),
    "wide margins.png": lambda image, path: on_canvas(image, (900, 300), (700, 20)).save(path),
    "cropped tight.png": lambda image, path: tight(image).save(path),
    "pencil.png": lambda image, path: image.point(lambda shade: 170 + shade // 4).save(path),
    "phone, café.jpg": lambda image, path: photographed(image).save(path),
}
