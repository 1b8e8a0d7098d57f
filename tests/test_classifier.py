"""`FewShotClassifier`, on drawings and, with a tiny local backbone, on synthetic photographs."""

import csv
import io
import json
import pickle
import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from scipy import ndimage
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

from drawings import drawings
from shiftshot import FewShotClassifier, InputError
from shiftshot.own_images import backbone as backbones
from shiftshot.own_images.calibration import fit_sharpness
from shiftshot.own_images.recognisers import RidgeHead
from shiftshot.training.loop import seeded

COLOURS = {"moss": (60, 150, 60), "rust": (170, 80, 40), "sky": (70, 110, 190)}
DRAWN = [image for row in drawings(3, 4) for image in row]
LABELS = np.repeat(list(COLOURS), 4)


def photographs(each=4, seed=0):
    rng = np.random.default_rng(seed)

    def photograph(colour):
        texture = ndimage.gaussian_filter(rng.normal(0, 150, (*rng.integers(50, 90, 2), 1)), 1.5)
        return np.clip(colour + texture, 0, 255).astype(np.uint8)

    return [photograph(colour) for colour in COLOURS.values() for _ in range(each)]


def write_backbone(folder, seed=0):
    from transformers import BitImageProcessor, Dinov2Config, Dinov2Model

    shape = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    with seeded(seed):
        Dinov2Model(Dinov2Config(**shape, image_size=28, patch_size=14)).save_pretrained(folder)
    BitImageProcessor(crop_size={"height": 28, "width": 28}).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    return write_backbone(tmp_path_factory.mktemp("backbone"))


@pytest.fixture
def as_default(backbone, monkeypatch):
    monkeypatch.setattr("shiftshot.own_images.choosing.DEFAULT_BACKBONE", str(backbone))


@pytest.fixture(params=["drawings", "photos"])
def case(request, as_default):
    return request.param, DRAWN if request.param == "drawings" else photographs()


@pytest.fixture
def album(tmp_path):
    for place, (image, label) in enumerate(zip(photographs(), LABELS, strict=True)):
        (tmp_path / "album" / label).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(tmp_path / "album" / label / f"{place}.jpg")
    return tmp_path / "album"


def test_it_chooses_its_recogniser_and_scores_each_query_alone(case):
    content, images = case
    classifier = FewShotClassifier().fit(images[::4], LABELS[::4])
    assert classifier.content_ == content and classifier.score(images, LABELS) > 0.9
    together = classifier.predict_proba(images)
    assert together.shape == (12, 3) and together.sum(1) == pytest.approx(1)
    assert classifier.predict_proba(images[5:6])[0] == pytest.approx(together[5], abs=0.02)
    assert classifier.predict([]).shape == (0,) and len(classifier.transform([])) == 0


def test_it_works_with_scikit_learn_s_tools(case):
    _, images = case
    classifier = FewShotClassifier(ridge=0.2)
    assert clone(classifier).get_params() == classifier.get_params()
    assert cross_val_score(classifier, images, LABELS, cv=2).mean() > 0.9
    search = GridSearchCV(classifier, {"ridge": [0.1, 1]}, cv=2, error_score="raise")
    assert search.fit(images, LABELS).best_score_ > 0.9
    pipeline = make_pipeline(classifier, LogisticRegression()).fit(images[::2], LABELS[::2])
    assert pipeline.score(images[1::2], LABELS[1::2]) > 0.8
    with pytest.raises(NotFittedError):
        FewShotClassifier().predict(images)


def test_a_saved_or_pickled_classifier_gives_the_same_answers(case, tmp_path, monkeypatch):
    _, images = case
    classifier = FewShotClassifier(unknown_below=0.2).fit(images[::2], [7, 7, -1, -1, 30, 30])
    classifier.save(tmp_path / "parts.safetensors")
    monkeypatch.setattr("shiftshot.own_images.bundled.BUNDLED_MODEL", tmp_path / "gone")
    opened = FewShotClassifier.load(tmp_path / "parts.safetensors")
    assert opened.get_params() == classifier.get_params()
    assert opened.classes_.tolist() == [-1, 7, 30]
    for copy in (opened, pickle.loads(pickle.dumps(classifier))):
        assert np.array_equal(copy.predict_proba(images), classifier.predict_proba(images))


def test_a_backbone_that_has_changed_is_noticed(tmp_path):
    folder = write_backbone(tmp_path / "backbone")
    FewShotClassifier(backbone=folder).fit(photographs(), LABELS).save(tmp_path / "saved")
    write_backbone(folder, seed=1)
    backbones.open_backbone.cache_clear()
    with pytest.raises(InputError, match="has changed since"):
        FewShotClassifier.load(tmp_path / "saved")


def test_paths_pil_images_arrays_and_tensors_are_alike(tmp_path):
    DRAWN[1].save(tmp_path / "query.png")
    pixels = np.array(DRAWN[1])
    forms = [tmp_path / "query.png", str(tmp_path / "query.png"), DRAWN[1], pixels, pixels / 255]
    forms += [pixels[..., None].repeat(3, 2), torch.tensor(pixels)[None], pixels.astype(int)]
    answers = FewShotClassifier().fit(DRAWN[::4], [0, 1, 2]).predict_proba(forms)
    assert np.ptp(answers, axis=0).max() < 1e-3


@pytest.mark.parametrize(
    ("images", "labels", "options", "message"),
    [
        (DRAWN, [0, 1], {}, "12 images but 2 labels"),
        (DRAWN[:2], [0, 0], {}, "at least two classes"),
        ("one.png", [0], {}, "put a single one in a list"),
        ([DRAWN[0], np.zeros(9), "gone.png"], [0, 1, 2], {}, r"(?s)image 1: expected.*gone\.png"),
        (DRAWN, LABELS, {"content": "paintings"}, "content: "),
        (DRAWN, LABELS, {"ridge": 0}, "ridge: "),
    ],
)
def test_bad_input_is_explained(images, labels, options, message):
    with pytest.raises(InputError, match=message):
        FewShotClassifier(**options).fit(images, labels)


def test_an_unclear_support_set_is_decided_by_leaving_one_out(as_default):
    mixed = [DRAWN[place] if place % 2 else image for place, image in enumerate(photographs())]
    classifier = FewShotClassifier().fit(mixed, LABELS)
    assert "6 of 12 examples look drawn" in classifier.reason_
    as_drawings, as_photos = (float(w) for w in classifier.reason_.split() if "." in w)
    assert classifier.content_ == ("photos" if as_photos > as_drawings else "drawings")


@pytest.mark.parametrize("examples", [6, 40])
def test_the_head_is_weighted_ridge_regression(examples):
    with seeded(0):
        features, queries = torch.randn(examples, 10), torch.randn(5, 10)
    labels = torch.tensor([0, 1] + [2] * (examples - 2))
    head, weights = RidgeHead(features, labels, 0.3), examples / (3 * labels.bincount()[labels])
    assert head.centre == pytest.approx(
        sum(features[labels == c].mean(0) for c in range(3)) / 3, abs=1e-6
    )
    plain = Ridge(0.3, fit_intercept=False).fit(
        head.embed(features), np.eye(3)[labels] - 1 / 3, weights
    )
    assert head.scores(queries).numpy() == pytest.approx(
        plain.predict(head.embed(queries)), abs=1e-4
    )


def test_calibration_finds_the_true_sharpness_and_falls_back_on_the_usual_one():
    with seeded(0):
        scores = torch.randn(4000, 5)
        labels = torch.multinomial((0.8 * scores).softmax(1), 1)[:, 0]
    assert fit_sharpness(scores, labels, usual=3) == pytest.approx(0.8, rel=0.08)
    assert fit_sharpness(scores[:0], labels[:0], usual=3) == pytest.approx(3)


def test_a_backbone_s_own_code_is_never_run(backbone, tmp_path):
    folder = shutil.copytree(backbone, tmp_path / "custom")
    (folder / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    mapping = {"AutoConfig": "custom.Config", "AutoModel": "custom.Model"}
    (folder / "config.json").write_text(json.dumps({"model_type": "custom", "auto_map": mapping}))
    with pytest.raises(InputError, match="can build by itself"):
        FewShotClassifier(backbone=folder).fit(photographs(), LABELS)
    assert not (tmp_path / "ran").exists()


def test_offline_or_without_the_extra_the_message_says_what_to_do(run, album, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    status = run("predict", "--support", album, "--backbone", "example/absent", album)[0]
    assert "hf download example/absent" in status
    backbones.open_backbone.cache_clear()
    monkeypatch.setattr(backbones, "find_spec", lambda name: None)
    assert "pip install 'shiftshot[photos]'" in run("predict", "--support", album, album)[0]


def test_the_command_saves_ranks_and_abstains(run, album, as_default, tmp_path):
    saved, sheet = tmp_path / "colours.safetensors", tmp_path / "sheet.png"
    status, first, errors = run("predict", "--support", album, "--save", saved, "--top", 9, album)
    assert not status and "Reading photos, as 0 of 12 examples look drawn" in errors
    assert run("predict", "--classifier", saved, "--top", 9, "--sheet", sheet, album)[1] == first
    rows = list(csv.DictReader(io.StringIO(first)))
    assert [row["label"] for row in rows] == LABELS.tolist() and sheet.exists()
    confidences = [float(rows[0][f"confidence{rank}"]) for rank in ("", "_2", "_3")]
    assert confidences == sorted(confidences)[::-1] and sum(confidences) == pytest.approx(1, 1e-3)
    assert (
        run("predict", "--classifier", saved, "--unknown-below", 1, album)[1].count("unknown") == 12
    )


def test_evaluate_embeds_each_file_once_and_names_the_confusions(
    run, album, as_default, monkeypatch
):
    for place, image in enumerate(photographs(seed=1)[:4]):
        (album / "lichen").mkdir(exist_ok=True)
        Image.fromarray(image).save(album / "lichen" / f"{place}.jpg")
    real, embedded = backbones.Backbone.__call__, []

    def counting(self, images):
        embedded.extend(filter(torch.any, images))
        return real(self, images)

    monkeypatch.setattr(backbones.Backbone, "__call__", counting)
    picture = album.parent / "confusions.png"
    result = json.loads(run("evaluate", album, "--way", 4, "--confusions", picture)[1])
    assert len(embedded) == 16 and result["content"] == "photos" and picture.exists()
    assert {result["confusions"][0][key] for key in ("class", "taken_for")} == {"moss", "lichen"}
    assert result["per_class"]["sky"] > 0.95 > 0.8 > min(result["per_class"].values())
    assert np.mean([*result["per_class"].values()]) == pytest.approx(result["accuracy"], abs=1e-3)


def test_the_real_backbone_tells_flowers_apart(real_data):
    classes = sorted((real_data / "photos/flowers17").glob("*/"))[:4]
    if not classes:
        pytest.skip("needs photos/flowers17 under $SHIFTSHOT_DATA")
    try:
        backbones.open_backbone(backbones.DEFAULT_BACKBONE, "auto", None)
    except InputError as error:
        if "could not be downloaded" not in str(error):
            raise
        pytest.skip("DINOv2 does not download here")
    files = np.array([sorted(folder.iterdir())[:5] for folder in classes])
    classifier = FewShotClassifier().fit(files[:, 0], range(4))
    assert classifier.content_ == "photos"
    assert classifier.score(files[:, 1:].ravel(), np.arange(4).repeat(4)) > 0.85
