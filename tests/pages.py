"""Synthetic pages: a drawing, photographed or scanned on many papers and in many lights."""

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

SHAPE = (450, 600)
ROWS, COLUMNS = np.indices(SHAPE)
BIRO, PENCIL, BLUE = (30, 30, 60), (115, 115, 115), (150, 180, 220)


def tilted(rng, most=0.08):
    angle = rng.uniform(-most, most)
    cos, sin = np.cos(angle), np.sin(angle)
    return ROWS * cos + COLUMNS * sin + 100, COLUMNS * cos - ROWS * sin + 100


def wood(rng):
    grain = ndimage.gaussian_filter(rng.normal(0, 120, SHAPE), (6, 1))
    return np.add((130, 90, 50), grain[..., None])


def plain(paper, rng):
    pass


def scanner_edge(paper, rng):
    paper[:4], paper[:, -6:-3] = 15, 40


def desk_edge(paper, rng):
    beyond = tilted(rng)[1] < 160
    paper[beyond] = wood(rng)[beyond]


def desk_all_round(paper, rng):
    down, across = tilted(rng, 0.05)
    paper[(np.abs(down - 325) > 195) | (np.abs(across - 400) > 230)] = 60


def thumb(paper, rng):
    paper[np.hypot((ROWS - rng.uniform(100, 350)) / 30, (COLUMNS - 600) / 80) < 1] = 200, 140, 115


def binding(paper, rng):
    paper[(COLUMNS < 35) & (ROWS % 40 < 6)] = 30
    paper[np.hypot(ROWS % 200 - 120, COLUMNS - 560) < 12] = 20


def margin_line(paper, rng):
    paper[np.abs(tilted(rng, 0.02)[1] - rng.uniform(150, 330)) < 1.2] = 220, 90, 90


def ruled_pencil(paper, rng):
    paper[tilted(rng)[0] % 45 < 2] = BLUE
    return PENCIL


def black_ruling(paper, rng):
    paper[tilted(rng, 0.02)[0] % 70 < 2] = 50


def squared(paper, rng):
    down, across = tilted(rng)
    paper[(down % 28 < 1.5) | (across % 28 < 1.5)] = 165


def dotted(paper, rng):
    paper[(ROWS % 30 < 3) & (COLUMNS % 30 < 3)] = 140


def dust(paper, rng):
    for row, column, side in zip(
        *rng.integers([[0], [0], [2]], [[445], [595], [6]], (3, 15)), strict=True
    ):
        paper[row : row + side, column : column + side] = 40


def shadow(pixels, rng):
    edge = ROWS + COLUMNS - rng.uniform(350, 650)
    return pixels * (0.55 + 0.45 / (1 + np.exp(-np.clip(edge / 3, -30, 30))))[..., None]


def arm_shadow(pixels, rng):
    band = np.abs(tilted(rng, 0.6)[1] - rng.uniform(300, 500)) < 60
    return pixels * (1 - 0.4 * ndimage.gaussian_filter(band * 1.0, 6))[..., None]


def lamp(pixels, rng):
    light = 0.25 + 0.6 * np.exp(-((ROWS - 100) ** 2 + (COLUMNS - 150) ** 2) / 150_000)
    return pixels * light[..., None] * (1, 0.85, 0.6) + rng.normal(0, 4, pixels.shape)


PAPERS = [plain, scanner_edge, desk_edge, desk_all_round, thumb, binding, margin_line]
PAPERS += [ruled_pencil, black_ruling, squared, dotted, dust]
LIGHTS = [shadow, arm_shadow, lamp]
KINDS = {kind.__name__: kind for kind in PAPERS + LIGHTS}


def page(drawing, kind, rng):
    """A dark-on-white `drawing` on a page of that kind."""
    sheet = Image.new("L", SHAPE[::-1], 255)
    place = rng.integers((140, 70), (200, 110))
    sheet.paste(drawing.resize((270, 270), Image.Resampling.BILINEAR), tuple(place.tolist()))
    ink = 1 - np.asarray(sheet)[..., None] / 255
    paper, change = np.full((*SHAPE, 3), 235.0), KINDS[kind]
    pen = (change(paper, rng) if change in PAPERS else None) or BIRO
    pixels = paper * (1 - ink) + ink * pen
    pixels = change(pixels, rng) if change in LIGHTS else pixels
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def bold_letter(name):
    """Cropped to its ink, which covers most of the image."""
    stem, post = (0, 0, 14, 63), (30, 0, 44, 63)
    bars = [(0, top, 44, top + 12) for top in (0, 26, 51)]
    image = Image.new("L", (45, 64), 255)
    for box in {"E": [stem, *bars], "H": [stem, post, bars[1]], "U": [stem, post, bars[2]]}[name]:
        ImageDraw.Draw(image).rectangle(box, fill=0)
    return image
