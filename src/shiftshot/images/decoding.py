"""Open an image as people save or hold them, and return plain pixels."""

import hashlib
import io
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import Image, ImageCms, UnidentifiedImageError
from pillow_heif import register_heif_opener

from shiftshot.common.errors import InputError
from shiftshot.images import tiff
from shiftshot.images.intensity import Kind, Levels, Window, usual_window, windows_of
from shiftshot.images.tiff import Bands

register_heif_opener()

FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "AVIF", "HEIF", "JPEG2000", "PPM")
MAX_PIXELS = 80_000_000
WORKING_SIDE = 768  # Larger images are reduced to between this and twice this.
LARGEST_HELD = 1 << 28  # Bytes. A larger file is read in place, and has no digest.
NARROWEST, LONGEST = 448, 6144  # But a long one keeps this much across, up to this length.
SHEET_FILL = 0.6  # Of its own bounding box. Bare strokes fill far less of theirs.
_ORIENTATION = 0x0112
# For EXIF's orientations from 2 to 8, the numbers of Pillow's transpositions.
_UPRIGHT = {2: 0, 3: 3, 4: 1, 5: 5, 6: 4, 7: 6, 8: 2}

ImageLike = str | os.PathLike[str] | Image.Image | np.ndarray | Any  # Or a tensor.


@dataclass(frozen=True)
class Picture:
    pixels: np.ndarray  # float32 [rows, columns, 1 or 3] in [0, 1]. Transparency is white.
    # For strokes on a transparent background, their opacity [rows, columns].
    cutout: np.ndarray | None = None
    # For a sheet with transparent margins, the pixels with those margins in the sheet's colour.
    sheet: np.ndarray | None = None
    # Of an image that is not in 8 bits. Its pixels are then on the usual scale for such values.
    levels: Levels | None = None
    note: str | None = None  # What of the image was left out.
    source: str | None = None  # The SHA-256 of the very bytes that were decoded, if of a file.

    def through(self, window: Window) -> "Picture":
        """With the window's ends for black and white. An 8-bit picture stays as it is."""
        return _shown(self.levels, window, self.note) if self.levels else self


def read_picture(path: Path, bands: Sequence[int] = ()) -> Picture:
    """Decode by content, whatever the extension says. A fault is an InputError naming its cause.

    `bands` picks up to three of an image's bands, counted from 1.
    """
    with _naming_faults(f"{path}: "):
        if path.exists() and not (path.is_file() or path.is_dir()):  # A pipe would never end.
            raise InputError("not a regular file")
        # From an open file: given a path, Pillow maps a sideways TIFF with the wrong shape.
        with open(path, "rb") as file:
            if os.fstat(file.fileno()).st_size > LARGEST_HELD:
                return _decoded(file, bands)
            content = file.read()
        picture = _decoded(io.BytesIO(content), bands)
        return replace(picture, source=hashlib.sha256(content).hexdigest())


def _decoded(file: BinaryIO, bands: Sequence[int]) -> Picture:
    if not (start := file.read(26)):
        raise InputError("empty file")
    file.seek(0)
    if start.startswith(tiff.SIGNATURES) and (found := tiff.read_bands(file, MAX_PIXELS)):
        return _from_bands(found.with_measured_alpha_as_band(), bands)
    file.seek(0)
    with Image.open(file, formats=FORMATS) as image:
        _check_size(image)
        # Pillow would drop the lower half of a colour PNG's 16 bits.
        if image.format == "PNG" and start[24] == 16 and image.mode != "I;16":
            return _from_bands(_deep_png(file, image), bands)
        try:
            return _from_pillow(_drafted(image), bands)
        except OSError:
            if image.format != "JPEG" or not (whole := _without_end_marker(file)):
                raise
            return _from_pillow(whole, bands)


def _shrinking(image: Image.Image) -> float:
    longest, shortest = max(image.size), min(image.size)
    return max(1, min(longest / WORKING_SIDE, max(shortest / NARROWEST, longest / LONGEST)))


def _drafted(image: Image.Image) -> Image.Image:
    """A JPEG is then decoded at no more than the size that is needed."""
    shrink = _shrinking(image)
    image.draft(None, (max(1, int(image.width / shrink)), max(1, int(image.height / shrink))))
    return image


def _without_end_marker(file: BinaryIO) -> Image.Image | None:
    """A JPEG that lacks only its last two bytes. One that lacks more depends on what follows it."""
    file.seek(0)
    content = file.read()
    first, second = (
        _drafted(Image.open(io.BytesIO(content + filling * 64 + b"\xff\xd9")))
        for filling in (b"\x00", b"\x6d")
    )
    return first if first.tobytes() == second.tobytes() else None


def as_picture(image: ImageLike, bands: Sequence[int] = ()) -> Picture:
    """From a path, a PIL image, or an array [rows, columns] with any bands last or first."""
    if isinstance(image, Picture):
        return image
    if isinstance(image, str | os.PathLike):
        return read_picture(Path(image), bands)
    if isinstance(image, Image.Image):
        with _naming_faults():
            _check_size(image)
            return _from_pillow(image, bands)
    if hasattr(image, "detach"):  # NumPy has no bfloat16, and takes no tensor with a gradient.
        image = image.detach().cpu()
        image = image.float() if image.is_floating_point() else image
    with _naming_faults():
        values = np.asarray(image)
    if values.ndim not in (2, 3) or not values.size or values.dtype.kind not in "biuf":
        raise InputError(
            "expected a path, a PIL image, or an array [rows, columns] of numbers with or without "
            f"channels; got {type(image).__name__} of {values.dtype} {list(values.shape)}"
        )
    if values.ndim == 3 and values.shape[2] not in (1, 3, 4) and len(values) < values.shape[2]:
        values = np.moveaxis(values, 0, 2)  # Channels first, as torch has them.
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        raise InputError("an image's array holds NaN or infinite values")
    is_mask = values.dtype == np.uint8 and values.max() <= 1
    values = np.atleast_3d(values.astype(bool) if is_mask else values)
    found = Bands(values, has_alpha=values.shape[2] == 4 and not bands)
    return _from_bands(found.with_measured_alpha_as_band(), bands)


@contextmanager
def _naming_faults(prefix: str = "") -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{prefix}{error}") from None
    except Image.DecompressionBombError as error:
        limit = f"the limit of {MAX_PIXELS // 1_000_000} megapixels"
        raise InputError(f"{prefix}larger than {limit}") from error
    except UnidentifiedImageError as error:
        kinds = f"{', '.join(FORMATS[:-1])} or {FORMATS[-1]}"
        raise InputError(f"{prefix}not a {kinds} image") from error
    # The decoders report damage with errors of every kind.
    except Exception as error:
        cause = getattr(error, "strerror", None) or f"damaged image ({str(error).strip()})"
        raise InputError(f"{prefix}{cause}") from error


def _check_size(image: Image.Image) -> None:
    if image.width * image.height > MAX_PIXELS:
        raise Image.DecompressionBombError


def _deep_png(file: BinaryIO, image: Image.Image) -> Bands:
    from imagecodecs import png_decode

    orientation, profile = _orientation(image), image.info.get("icc_profile")
    file.seek(0)
    values = np.atleast_3d(png_decode(file.read()))
    return Bands(values, values.shape[2] in (2, 4), orientation, profile=profile)


def _orientation(image: Image.Image) -> Any:
    with suppress(Exception):  # Damaged metadata says nothing against the pixels.
        return image.getexif().get(_ORIENTATION)
    return None


def _from_pillow(image: Image.Image, bands: Sequence[int]) -> Picture:
    try:
        image.load()
    except (AssertionError, AttributeError) as error:
        raise InputError("its file was closed before its pixels were read") from error
    upright, profile = _upright(image, _orientation(image)), image.info.get("icc_profile")
    if image.mode.startswith(("I", "F")):
        values = np.asarray(upright)
        picture = _from_bands(Bands(values[..., None], profile=profile), bands)
        if picture.levels and "transparency" in image.info:
            opacity = 255 * (values != image.info["transparency"]).astype(np.uint8)
            return _as_usual(replace(picture.levels, opacity=_reduced(opacity).astype(np.uint8)))
        return picture
    if bands and image.mode not in ("1", "L", "LA"):
        every = upright.convert("RGBA" if image.mode == "RGBA" and 4 in bands else "RGB")
        return _from_bands(Bands(np.asarray(every)), bands)
    return _plain(upright)


def _upright(image: Image.Image, orientation: Any) -> Image.Image:
    if isinstance(orientation, int) and orientation in _UPRIGHT:
        return image.transpose(Image.Transpose(_UPRIGHT[orientation]))
    return image


def _from_bands(found: Bands, bands: Sequence[int]) -> Picture:
    if found.values.shape[2] in bands:  # Whatever it is tagged as, it is asked for as a band.
        found = found._replace(has_alpha=False)
    count, notes = found.values.shape[2] - found.has_alpha, []
    if found.frames > 1:
        notes.append(f"only the first of its {found.frames} frames is read")
    if count > 3 and not bands:
        notes.append(f"only the first 3 of its {count} bands are read; --channels picks others")
    if count > 1 and max(bands, default=1) > count:
        raise InputError(f"it has {count} bands, and --channels asks for band {max(bands)}")
    chosen = [band - 1 for band in bands] if bands and count > 1 else list(range(min(3, count)))
    if len(chosen) == 2:  # Magenta and green, as microscopists show two.
        chosen += chosen[:1]

    def plane(band: int) -> np.ndarray:
        own = found.values[..., band]
        measured = own if found.no_data is None else np.where(own == found.no_data, np.nan, own)
        image = Image.fromarray(_reduced(measured))
        return np.asarray(_upright(image, found.orientation))

    values, opacity = np.stack([plane(band) for band in chosen], -1), None
    if found.has_alpha:
        alpha = Levels(plane(count), "integer")
        opacity = alpha.through(Window(0, max(alpha.values.max(), 1e-6)))
    kind: Kind = "float" if found.values.dtype.kind == "f" else "integer"
    levels = Levels(values, kind, opacity, None if bands else found.profile)
    note = ", and ".join(notes) or None
    if found.values.dtype == np.uint8:
        return replace(_shown(levels, Window(0, 255), note), levels=None)
    return _as_usual(levels, note)


def _reduced(plane: np.ndarray) -> np.ndarray:
    image = Image.fromarray(plane.astype(np.float32))
    return np.asarray(image.reduce(int(_shrinking(image))))


def _as_usual(levels: Levels, note: str | None = None) -> Picture:
    window = usual_window(levels.span, levels.kind) or windows_of([levels])[levels.kind]
    return _shown(levels, window, note)


def _shown(levels: Levels, window: Window, note: str | None) -> Picture:
    shades = levels.through(window)
    image = Image.fromarray(shades[..., 0] if shades.shape[2] == 1 else shades)
    image.info["icc_profile"] = levels.profile
    if levels.opacity is not None:
        image.putalpha(Image.fromarray(levels.opacity))
    return replace(_plain(image), levels=levels, note=note)


def _plain(image: Image.Image) -> Picture:
    grey, profile = image.mode in ("1", "L", "LA"), image.info.get("icc_profile")
    if image.mode != "CMYK":
        mode = "L" if grey else "RGB"
        image = image.convert(f"{mode}A" if image.has_transparency_data else mode)
    if (factor := int(_shrinking(image))) > 1:
        image = image.reduce(factor)
    values = np.atleast_3d(np.asarray(_in_srgb(image, profile), np.float32) / 255)
    if not image.mode.endswith("A"):
        return Picture(values)

    colours, opacity = values[..., :-1], values[..., -1:]
    on_white = colours * opacity + 1 - opacity
    solid = opacity[..., 0] > opacity.max() / 2
    # A sheet is solid, and shows ink. Anything else is bare strokes, whatever their colours.
    filled = solid.sum() > SHEET_FILL * solid.any(0).sum() * solid.any(1).sum()
    if solid.all() or (filled and np.ptp(colours[solid].mean(-1)) > 0.15):
        paper = np.median(colours[solid], 0)
        return Picture(on_white, sheet=colours * opacity + paper * (1 - opacity))
    return Picture(on_white, opacity[..., 0])


def _in_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """A profile that is damaged, or is for another kind of image, is passed over."""
    colours = image.mode.removesuffix("A")
    with suppress(OSError, ImageCms.PyCMSError):
        own = ImageCms.ImageCmsProfile(io.BytesIO(profile)) if profile else None
        if own and not (own.profile.profile_description or "").startswith("sRGB"):
            srgb = ImageCms.createProfile("sRGB")
            shown = ImageCms.profileToProfile(image.convert(colours), own, srgb, outputMode="RGB")
            assert shown
            shown = shown.convert("L") if colours == "L" else shown
            if image.mode.endswith("A"):
                shown.putalpha(image.getchannel("A"))
            return shown
    return image.convert("RGB") if colours == "CMYK" else image


# Pillow warns of large images and of odd metadata. Those that matter become errors above.
# The filter is for the whole process: images are read on threads, where a scoped one is not safe.
warnings.filterwarnings("ignore", module=r"PIL\.")
