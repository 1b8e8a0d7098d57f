import subprocess
import sys

import numpy as np
import pytest
from skimage import feature, transform

import shiftshot
from shiftshot.data.build import build_corrupted
from shiftshot.data.corruptions import imaging
from shiftshot.data.corruptions.unseen import SHIFTS

DOMAINS = (*shiftshot.TRAIN_DOMAINS, *shiftshot.TEST_DOMAINS)
# A weighted mean of each seeded output. A library release that changes a corruption fails here.
PINNED = {
    "identity": 1162.87,
    "shot_noise": 987.92,
    "glass_blur": 1150.2,
    "shear": 1245.2,
    "scale": 566.06,
    "translate": 1156.32,
    "stripe": 6876.13,
    "fog": 5109.32,
    "spatter": 1387.57,
    "dotted_line": 1461.25,
    "brightness": 6943.03,
    "canny_edges": 1448.47,
    "impulse_noise": 2028.26,
    "motion_blur": 1153.95,
    "rotate": 1145.34,
    "zigzag": 1781.99,
}


@pytest.fixture(scope="module")
def images(glyphs):
    return glyphs.images[::40, 0]


@pytest.mark.parametrize("domain", DOMAINS)
def test_seeded_outputs_are_pinned(images, domain):
    result = shiftshot.corrupt(images, domain, seed=0)
    assert result.dtype == np.uint8 and result.shape == images.shape
    weights = np.arange(result.size).reshape(result.shape) % 97
    assert (result * weights).mean() == pytest.approx(PINNED[domain], abs=0.02)


def test_the_seed_matters_and_the_input_is_left_alone(images):
    before = images.copy()
    differs = {
        d
        for d in DOMAINS
        if (shiftshot.corrupt(images, d, 0) != shiftshot.corrupt(images, d, 1)).any()
    }
    assert set(DOMAINS) - differs == {"identity", "scale", "stripe", "brightness", "canny_edges"}
    assert (images == before).all()


def test_canny_equals_scikit_image_s(images):
    expected = np.stack([feature.canny(image / 255) for image in images])
    assert ((shiftshot.corrupt(images, "canny_edges") > 0) == expected).mean() > 0.9999


def test_affine_maps_equal_scikit_image_s(images):
    matrix, image = np.array([[1.1, 0.3], [-0.2, 0.9]]), images[0] / 255 + 0.2
    full = np.vstack([np.column_stack([matrix, 13.5 - matrix @ [13.5, 13.5]]), [0, 0, 1]])
    expected = transform.warp(image, full, clip=False)
    np.testing.assert_allclose(
        imaging.affine(image[None, None], matrix.tolist())[0, 0], expected, atol=1e-6
    )


@pytest.mark.parametrize("shape", [(0, 28, 28), (2, 3, 45, 45), (1, 1, 128, 128)])
def test_every_corruption_takes_any_size_and_colour(shape):
    images = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    assert {shiftshot.corrupt(images, domain).shape for domain in DOMAINS} == {shape}
    if len(images):
        assert {imaging.apply(shift, images, 0).shape for shift in SHIFTS.values()} == {shape}


def test_the_benchmark_does_not_depend_on_threads_and_equals_corrupt(glyphs, tmp_path):
    domains = {"identity": "train", "shot_noise": "test"}
    one, four = (
        build_corrupted(glyphs, tmp_path / str(n), threads=n, domains=domains) for n in (1, 4)
    )
    assert isinstance(one.images, np.memmap) and (one.images == four.images).all()
    assert (
        one.images[len(glyphs.images) :] == shiftshot.corrupt(glyphs.images, "shot_noise")
    ).all()


def test_bad_input_is_explained(images):
    with pytest.raises(shiftshot.InputError, match="'mist' is not one of identity, shot_noise"):
        shiftshot.corrupt(images, "mist")
    with pytest.raises(shiftshot.InputError, match=r"expected uint8 .* got float64"):
        shiftshot.corrupt(images / 255, "fog")


def test_importing_the_package_imports_nothing_heavy():
    code = (
        "import sys, shiftshot; shiftshot.TEST_DOMAINS; assert not {'torch', 'numpy'} & "
        "set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
