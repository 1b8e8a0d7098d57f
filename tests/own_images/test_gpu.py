"""A GPU gives the CPU's answers, and what is saved on one opens on the other."""

import numpy as np
import pytest
import torch

from cloth import cloth
from drawings import drawings
from photos import LABELS, photographs
from shiftshot import FewShotClassifier, Inspector
from shiftshot.transfer.head import head_names

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def assert_alike(on_gpu, on_cpu, answer, file):
    expected = answer(on_cpu)
    on_gpu.save(file)
    for other in (on_gpu, *(type(on_cpu).load(file, device) for device in ("cpu", "cuda"))):
        np.testing.assert_allclose(answer(other), expected, atol=0.02)


def test_drawings(tmp_path):
    classes = drawings(4, 5)
    examples = [image for images in classes for image in images[:3]]
    queries = [image for images in classes for image in images[3:]]
    fitted = (
        FewShotClassifier("drawings", device=device).fit(examples, np.repeat(list("abcd"), 3))
        for device in ("cuda", "cpu")
    )
    assert_alike(*fitted, lambda one: one.predict_proba(queries), tmp_path / "saved")


@pytest.mark.parametrize(
    "options", [{"together": True}, *({"head": name} for name in head_names())], ids=str
)
def test_photographs(backbone, tmp_path, options):
    on_gpu, on_cpu = (
        FewShotClassifier("photos", backbone, device=device, **options).fit(photographs(), LABELS)
        for device in ("cuda", "cpu")
    )
    queries = photographs(seed=1)
    assert_alike(on_gpu, on_cpu, lambda one: one.predict_proba(queries), tmp_path / "saved")


def test_inspection(backbone, tmp_path):
    fitted = (
        Inspector(backbone=backbone, size=56, device=device).fit([cloth(n) for n in range(6)])
        for device in ("cuda", "cpu")
    )
    queries = [cloth(10), cloth(11, spot=(20, 30))]
    assert_alike(*fitted, lambda one: one.score_samples(queries), tmp_path / "saved")
