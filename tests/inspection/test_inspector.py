"""`Inspector` and `inspect`, on synthetic cloth with a tiny local backbone."""

import csv
import io
import pickle

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors import safe_open
from sklearn.base import clone, is_outlier_detector
from sklearn.exceptions import NotFittedError
from torch.nn import functional as F

from cloth import cloth, write_cloth
from shiftshot import FewShotClassifier, InputError, Inspector
from shiftshot.inspection.bank import Bank
from shiftshot.inspection.normals import Normals


@pytest.fixture(scope="module")
def inspector(backbone):
    return Inspector(backbone=backbone, size=56).fit([cloth(seed) for seed in range(6)])


def units(*shape, seed=0):
    return F.normalize(torch.randn(shape, generator=torch.Generator().manual_seed(seed)), dim=-1)


def test_a_map_is_the_geometric_mean_of_the_distances_to_the_nearest_patches():
    normal, query, bank = units(3, 2, 20, 20, 8), units(2, 20, 20, 8, seed=1), Bank()
    for group, layers in enumerate(normal):
        bank.add(list(layers), group)
    for without, kept in ((None, [0, 1, 2]), (1, [0, 2])):
        plain = [1 - (query[n] @ normal[kept, n].reshape(-1, 8).T).amax(-1) for n in range(2)]
        torch.testing.assert_close(
            bank.distances(list(query), without), (plain[0] * plain[1]).sqrt()
        )


def test_a_full_bank_keeps_the_rare_patches():
    common, rare, bank = units(8), units(5, 8, seed=1), Bank(most=20)
    for group in range(5):
        patches = F.normalize(common + 0.01 * units(6, 6, 8, seed=group + 2), dim=-1)
        patches[3, 3] = rare[group]
        bank.add([patches], group)
    assert len(bank.layers[0].patches) == 20 and bank.distances([rare[None]]).max() < 1e-3


@pytest.mark.parametrize(
    ("count", "asked", "promised"), [(5, 0.05, 1 / 6), (19, 0.05, 0.05), (50, 0.1, 5 / 51)]
)
def test_the_threshold_keeps_its_promise(count, asked, promised):
    rng = np.random.default_rng(0)
    found = [
        Normals(Bank(), rng.random(count), np.ones(count)).threshold(asked) for _ in range(3000)
    ]
    assert found[0].promised == pytest.approx(promised)
    assert np.mean([1 - threshold.score for threshold in found]) == pytest.approx(
        promised, rel=0.06
    )


def test_it_finds_a_spot_and_says_where_even_on_a_long_picture(inspector):
    good, spotted = cloth(50, across=4), cloth(51, across=4, spot=(20, 190))
    scores, (_, found) = inspector.score_samples([good, spotted]), inspector.maps([good, spotted])
    assert scores[1] < scores[0] and inspector.predict([spotted]).tolist() == [-1]
    assert found.shape == spotted.shape[:2]
    assert np.unravel_index(found.argmax(), found.shape) == pytest.approx((20, 190), abs=8)


def test_it_keeps_the_contract_of_a_novelty_detector(inspector):
    images = [cloth(0), cloth(60, spot=(30, 30))]
    assert is_outlier_detector(inspector) and not hasattr(inspector, "fit_predict")
    assert clone(inspector).get_params() == inspector.get_params()
    decisions = inspector.decision_function(images)
    assert decisions == pytest.approx(inspector.score_samples(images) - inspector.offset_)
    assert inspector.predict(images).tolist() == [1, -1] and inspector.predict([]).shape == (0,)
    assert np.array_equal(
        pickle.loads(pickle.dumps(inspector)).decision_function(images), decisions
    )
    with pytest.raises(NotFittedError):
        Inspector().predict(images)


def test_a_saved_inspector_holds_no_picture_and_gives_the_same_answers(inspector, tmp_path):
    inspector.save(path := tmp_path / "saved")
    images = [cloth(60), cloth(61, spot=(30, 30))]
    assert np.array_equal(
        Inspector.load(path).decision_function(images), inspector.decision_function(images)
    )
    with safe_open(path, "pt") as file:
        assert "U8" not in {file.get_slice(key).get_dtype() for key in file.keys()}  # noqa: SIM118
    with pytest.raises(InputError, match="of kind 'inspector'"):
        FewShotClassifier.load(path)


def test_copies_and_groups_promise_no_more_than_one_picture_does(backbone):
    inspector, images = Inspector(backbone=backbone, size=56), [cloth(n) for n in range(4)]
    promised = inspector.fit(images).false_alarms_
    assert inspector.fit(images * 3).false_alarms_ == promised
    assert np.isnan(inspector.fit(images, groups=[7] * 4).offset_)
    with pytest.raises(InputError, match="sets no threshold"):
        inspector.predict(images)
    with pytest.raises(InputError, match="1 to 1,000 normal pictures"):
        inspector.fit(["missing.png"] * 1001)


def test_the_command_reads_mvtec_s_layout_and_draws_maps(run, backbone, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_cloth(tmp_path / "cloth/train/good", range(6))
    write_cloth(tmp_path / "cloth/test/good", [0])
    write_cloth(tmp_path / "cloth/test/spot", [0], spot=(30, 30))
    write_cloth(tmp_path / "cloth/ground_truth/spot", [9])
    fitting = "--normal", "cloth", "--backbone", backbone, "--size", 56
    for _ in range(2):
        outputs = "--maps", "cloth/test/maps", "--sheet", "cloth/test/sheet.png", "--save", "saved"
        status, table, errors = run("inspect", *fitting, *outputs, "cloth")
    rows = [(row["path"], row["label"]) for row in csv.DictReader(io.StringIO(table))]
    assert rows == [("cloth/test/good/0.png", "normal"), ("cloth/test/spot/0.png", "unusual")]
    assert not status and "can promise only" in errors and "5.0% takes 19" in errors
    maps = sorted(tmp_path.glob("cloth/test/maps/*.png"))
    assert [file.name for file in maps] == ["good_0.png", "spot_0.png"]
    assert Image.open(maps[0]).height == 448
    assert run("inspect", "--inspector", "saved", "cloth")[1] == table

    _, table, errors = run("inspect", "--normal", "cloth/test/good", *fitting[2:], "cloth")
    assert "no labels" in errors and table.count(",,") == 2


def test_the_head_patches_tells_small_spots_apart_and_marks_them(run, backbone, tmp_path):
    rng = np.random.default_rng(0)
    for label, shade in (("dark", 0), ("light", 255)):
        for seed in range(5):
            write_cloth(
                tmp_path / "set" / label, [seed + shade], spot=rng.integers(10, 46, 2), shade=shade
            )
    files = sorted(tmp_path.glob("set/*/*.png"))
    classifier = FewShotClassifier(backbone=backbone, size=56, head="patches")
    classifier.fit(files, [file.parent.name for file in files])
    queries = [cloth(90 + n, spot=(17, 38), shade=255 * (n % 2)) for n in range(6)]
    assert classifier.predict(queries).tolist() == ["dark", "light"] * 3
    maps, share = classifier._state.task.where(torch.cat([*classifier._inputs(queries)]))
    assert share > 0.1 and maps.shape[1:] == (4, 4)  # Patches of 14 pixels.
    assert (maps[:, 17 // 14, 38 // 14] > maps.flatten(1).median(1).values).all()
    classifier.save(saved := tmp_path / "saved")
    assert not run("predict", "--classifier", saved, files[0], "--sheet", tmp_path / "sheet.png")[0]
