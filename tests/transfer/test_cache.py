"""The cache of features."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from drawings import drawings
from photos import LABELS, photographs, write_backbone
from shiftshot import FewShotClassifier
from shiftshot.images.faults import Faults
from shiftshot.images.reading import Examples
from shiftshot.transfer.base import open_model
from shiftshot.transfer.cache import FeatureCache
from shiftshot.transfer.embedding import embed
from shiftshot.transfer.encoders.backbone import BackboneEncoder


@pytest.fixture
def encoded(tmp_path, monkeypatch):
    """How many images the network has seen, with an empty cache."""
    counts, real = [], BackboneEncoder.__call__
    monkeypatch.setenv("SHIFTSHOT_FEATURE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(
        BackboneEncoder, "__call__", lambda s, x: counts.append(len(x)) or real(s, x)
    )
    return counts


def test_an_image_is_known_by_its_content(album, backbone, encoded, monkeypatch):
    files = sorted(album.rglob("*.jpg"))
    classifier = FewShotClassifier(backbone=backbone).fit(files, LABELS)
    first = classifier.predict_proba(files)
    moved = shutil.copyfile(files[0], album / "moved.jpg")
    with monkeypatch.context() as patch:
        patch.setattr(Image, "open", lambda *_, **__: pytest.fail("decoded"))
        assert classifier.predict_proba([moved])[0] == pytest.approx(first[0], abs=1e-5)
    assert sum(encoded) == 12
    Image.fromarray(photographs(seed=3)[-1]).save(moved)
    assert classifier.predict([moved, photographs()[0]]).tolist() == ["sky", "moss"]
    classifier.predict(photographs()[:1])
    assert sum(encoded) == 14


def test_other_weights_or_another_size_share_nothing(album, encoded, tmp_path):
    files = sorted(album.rglob("*.jpg"))
    for seed, size in ((0, None), (None, 42), (1, None)):
        folder = (
            tmp_path / "backbone" if seed is None else write_backbone(tmp_path / "backbone", seed)
        )
        FewShotClassifier(backbone=folder, size=size).fit(files, LABELS)
    assert sum(encoded) == 36


def test_a_damaged_deleted_or_unwritable_cache_changes_no_answer(
    album, backbone, encoded, tmp_path
):
    files, cache = sorted(album.rglob("*.jpg")), tmp_path / "cache"
    classifier = FewShotClassifier(backbone=backbone).fit(files, LABELS)
    expected = pytest.approx(classifier.predict_proba(files), abs=1e-4)
    for entry in filter(Path.is_file, cache.rglob("*")):
        entry.write_bytes(entry.read_bytes()[:100])
    assert classifier.predict_proba(files) == expected
    shutil.rmtree(cache)
    cache.write_text("not a folder")
    assert classifier.predict_proba(files) == expected and sum(encoded) == 36


def test_it_keeps_to_its_cap_and_drops_the_oldest(tmp_path):
    cache = FeatureCache(tmp_path, "encoder", most_bytes=2_000_000)
    for number in range(200):
        cache.put(str(number), {"row": np.zeros(10_000, "f4")})
    assert sum(file.stat().st_size for file in tmp_path.rglob("*.val")) <= 2_000_000
    assert not cache.get("0") and cache.get("199")


def test_a_pickled_entry_is_not_opened(tmp_path):
    class Loud:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    cache = FeatureCache(tmp_path, "encoder")
    cache._entries.set(cache._salt + "picture", Loud())
    assert cache.get("picture") is None and not (tmp_path / "ran").exists()


def test_an_entry_whose_bytes_are_damaged_is_not_served(tmp_path):
    cache = FeatureCache(tmp_path, "encoder")
    cache.put("picture", {"row": np.ones(20_000, np.float32)})
    (file,) = tmp_path.rglob("*.val")
    file.write_bytes(file.read_bytes()[:-4] + b"\xff" * 4)
    assert cache.get("picture") is None


def test_a_file_that_changes_after_it_is_decoded_gets_no_other_picture_s_features(tmp_path):
    first, second = (row[0] for row in drawings(2, 1, seed=77))
    first.save(path := tmp_path / "example.png")
    examples, encoder = Examples.of([path], [0]), open_model()
    second.save(path)
    old, new, true = (
        next(embed(images, encoder, encoder.framing, Faults(), cached=cached)).rows
        for images, cached in ((examples.images, True), ([path], True), ([path], False))
    )
    assert torch.equal(new, true) and not torch.equal(old, true)
