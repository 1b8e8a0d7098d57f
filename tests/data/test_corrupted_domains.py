"""`data.test_domains` and `data.corruptions`."""

from dataclasses import replace

import pytest

from drawings import write_classes
from shiftshot import InputError
from shiftshot.data import extra_corruptions
from shiftshot.data.build import build_corrupted
from shiftshot.data.corruptions.choice import corrupted_domains
from shiftshot.data.corruptions.mnist_c import CORRUPTIONS
from shiftshot.data.domains import DOMAIN_SPLITS
from shiftshot.data.folders import build_from_folder
from shiftshot.data.settings import DataSettings


def test_the_default_is_the_thesis_s():
    splits, functions = corrupted_domains(DataSettings())
    assert list(splits.items()) == list(DOMAIN_SPLITS.items()) and functions == CORRUPTIONS


def test_other_splits_and_a_further_domain_leave_the_pixels_alone(tmp_path):
    folder = write_classes(tmp_path / "symbols", 4, 2)
    changed = {"test_domains": ["fog"], "corruptions": {"gaussian_noise": "test"}}
    before, after = (
        build_from_folder(folder, DataSettings(source="folder", **keys), tmp_path / name, 1)
        for name, keys in (("before", {}), ("after", changed))
    )
    assert [after.domain_names[i] for i in after.domains("test")] == ["fog", "gaussian_noise"]
    assert (after.images[:-8] == before.images).all()
    assert (after.images[-8:] != before.images[:8]).any()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"test_domains": ["mist"]}, "test_domains: 'mist' is not one of identity"),
        ({"test_domains": list(DOMAIN_SPLITS)}, "leaves no training domain"),
        ({"corruptions": {"fog": "test"}}, "one of the 16 already"),
        ({"corruptions": {"np": "test"}}, "has no function 'np'"),
        ({"corruptions": {"lonely": "test"}}, "should take two arguments"),
        (
            {"corruptions": {"gaussian_noise": "train"}, "test_domains": ["gaussian_noise"]},
            "as a training one",
        ),
    ],
)
def test_a_mistake_is_explained(keys, message, monkeypatch):
    monkeypatch.setattr(extra_corruptions, "lonely", lambda x: x, raising=False)
    with pytest.raises(InputError, match=message):
        corrupted_domains(DataSettings(**keys))


def test_a_corruption_must_keep_the_shape(glyphs, tmp_path):
    with pytest.raises(InputError, match="first turned images"):
        build_corrupted(
            replace(glyphs, images=glyphs.images[:3]),
            tmp_path,
            domains={"first": "train"},
            corruptions={"first": lambda x, rng: x[:1]},
        )
