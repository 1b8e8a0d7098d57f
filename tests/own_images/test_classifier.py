"""`FewShotClassifier`, on drawings and, with a tiny local backbone, on synthetic photographs."""

import csv
import io
import json
import pickle
import re
import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

from drawings import drawings
from photos import COLOURS, LABELS, photographs, write_backbone
from shiftshot import FewShotClassifier, InputError
from shiftshot.common.modelfile import ModelFile
from shiftshot.own_images import storage
from shiftshot.training.loop import seeded
from shiftshot.transfer.base import Encoder, open_backbone
from shiftshot.transfer.calibration import fit_sharpness
from shiftshot.transfer.encoders.backbone import BackboneEncoder
from shiftshot.transfer.heads import ridge

DRAWN = [image for row in drawings(3, 4) for image in row]


@pytest.fixture(params=["drawings", "photos"])
def case(request, as_default):
    return request.param, DRAWN if request.param == "drawings" else photographs()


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
    monkeypatch.setattr("shiftshot.transfer.encoders.model.BUNDLED", tmp_path / "gone")
    opened = FewShotClassifier.load(tmp_path / "parts.safetensors")
    assert opened.get_params() == classifier.get_params()
    assert opened.classes_.tolist() == [-1, 7, 30]
    for copy in (opened, pickle.loads(pickle.dumps(classifier))):
        assert np.array_equal(copy.predict_proba(images), classifier.predict_proba(images))


def test_a_backbone_that_has_changed_is_noticed(tmp_path):
    folder = write_backbone(tmp_path / "backbone")
    FewShotClassifier(backbone=folder).fit(photographs(), LABELS).save(tmp_path / "saved")
    write_backbone(folder, seed=1)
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
    head = ridge.Ridge(ridge.Ridge.Settings(ridge=0.3), Encoder())
    head.fit(features, labels)
    weights = examples / (3 * labels.bincount()[labels])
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
    monkeypatch.setattr("shiftshot.own_images.choosing.find_spec", lambda name: None)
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
    Image.fromarray(photographs(seed=1)[0]).save(new := tmp_path / "new.png")
    doubting = run("predict", "--classifier", saved, "--unknown-below", 1, album, new)[1]
    assert doubting.count(",unknown,") == 1  # An example keeps its label.


def test_evaluate_embeds_each_file_once_and_names_the_confusions(
    run, album, as_default, monkeypatch
):
    for place, image in enumerate(photographs(seed=1)[:4]):
        (album / "lichen").mkdir(exist_ok=True)
        Image.fromarray(image).save(album / "lichen" / f"{place}.jpg")
    monkeypatch.setenv("SHIFTSHOT_FEATURE_CACHE", str(album.parent / "cache"))
    real, embedded = BackboneEncoder.__call__, []

    def counting(self, images):
        embedded.extend(filter(torch.any, images))
        return real(self, images)

    monkeypatch.setattr(BackboneEncoder, "__call__", counting)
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
        open_backbone()
    except InputError as error:
        if "could not be downloaded" not in str(error):
            raise
        pytest.skip("DINOv2 does not download here")
    files = np.array([sorted(folder.iterdir())[:5] for folder in classes])
    classifier = FewShotClassifier().fit(files[:, 0], range(4))
    assert classifier.content_ == "photos"
    assert classifier.score(files[:, 1:].ravel(), np.arange(4).repeat(4)) > 0.85


def test_the_subject_may_be_at_the_edge_and_a_first_release_s_file_still_crops(backbone, tmp_path):
    def wide(colour):
        pixels = np.full((40, 160, 3), 120, np.uint8)
        pixels[:, :40] = colour
        return pixels

    images = [wide(colour) for colour in COLOURS.values()]
    classifier = FewShotClassifier(backbone=backbone, head="ridge").fit(images, list(COLOURS))
    assert classifier.predict(images).tolist() == list(COLOURS)
    classifier.save(path := tmp_path / "saved")
    file = ModelFile.read(path, storage.KIND)
    for key in (
        "whole",
        "windows",
        "reading",
        "familiar_above",
        "own_features",
        "label_type",
        "digests",
        "usual_distance",
    ):
        del file.spec[key]
    del file.spec["params"]["head"]
    file.write(path)
    first = FewShotClassifier.load(path)
    assert first.head == "ridge" and np.ptp(first.predict_proba(images), axis=0).max() < 1e-6


def test_integer_labels_may_be_unknown_and_that_counts_as_wrong():
    classifier, labels = FewShotClassifier(unknown_below=1), np.arange(3).repeat(4)
    assert cross_val_score(classifier, DRAWN, labels, cv=2, error_score="raise").max() < 0.2
    assert classifier.set_params(unknown_below=0.4).fit(DRAWN, labels).score(DRAWN, labels) == 1


@pytest.mark.parametrize(
    "one", [np.zeros((30, 40, 3), np.uint8), np.zeros((30, 40)), DRAWN[0], torch.zeros(30, 40, 4)]
)
def test_a_single_image_must_be_in_a_list(one):
    with pytest.raises(InputError, match="in a list"):
        FewShotClassifier().fit(DRAWN[::4], [0, 1, 2]).predict(one)


@pytest.mark.parametrize(
    "labels", [[0.5, 1.5, 2.2], [0, 1, np.nan], ["a", "b", None], ["a", "b", np.nan], [1, 2, 2**70]]
)
def test_labels_that_are_not_classes_are_refused(labels):
    with pytest.raises(InputError, match="labels: "):
        FewShotClassifier().fit(DRAWN[::4], labels)


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["2020-01-01", "2021-02-03", "2022-04-05"], "datetime64[ns]"),
        np.array([1, 2**63 + 1, 2**64 - 1], np.uint64),
        np.array([1, 2, 3], np.float32),
        np.array(["a", "007", "é"], object),
    ],
)
def test_labels_and_numpy_options_come_back_the_same(labels, tmp_path):
    options = {"unknown_below": np.float32(0.25), "ridge": np.float32(0.5), "size": np.int64(28)}
    classifier = FewShotClassifier(**options).fit(DRAWN[::4], labels)
    classifier.save(tmp_path / "saved")
    opened = FewShotClassifier.load(tmp_path / "saved")
    assert opened.classes_.dtype == labels.dtype and (opened.classes_ == np.sort(labels)).all()
    assert opened.get_params() == classifier.get_params()


def test_what_is_saved_is_what_was_fitted(backbone, tmp_path):
    classifier = FewShotClassifier(backbone=backbone).fit(photographs(), LABELS)
    before = classifier.predict_proba(photographs(seed=1))
    classifier.set_params(ridge=100, head="nearest_mean").save(tmp_path / "saved")
    after = FewShotClassifier.load(tmp_path / "saved").predict_proba(photographs(seed=1))
    assert np.array_equal(before, after)


def test_saving_replaces_no_other_file(run, album, as_default, tmp_path):
    example = next(album.rglob("*.jpg"))
    before = example.read_bytes()
    with pytest.raises(InputError, match="is not a saved classifier"):
        FewShotClassifier().fit(DRAWN[::4], [0, 1, 2]).save(example)
    both = "--save", tmp_path / "x.png", "--sheet", tmp_path / "x.png"
    assert "a name of its own" in run("predict", "--support", album, *both, album)[0]
    assert example.read_bytes() == before and not (tmp_path / "x.png").exists()


def test_a_backbone_that_has_moved_is_found_again(run, album, tmp_path):
    old, saved = write_backbone(tmp_path / "old"), tmp_path / "saved"
    first = run("predict", "--support", album, "--backbone", old, "--save", saved, album)[1]
    new = old.rename(tmp_path / "new")
    assert "--backbone" in run("predict", "--classifier", saved, album)[0]
    assert run("predict", "--classifier", saved, "--backbone", new, album)[:2] == (0, first)


def test_a_file_in_two_classes_is_named(run, album, as_default):
    shutil.copyfile(album / "moss/0.jpg", album / "sky/copy.jpg")
    errors = run("predict", "--support", album, album / "rust")[2]
    assert re.search(r"copy\.jpg: .*another class: .*0\.jpg", errors)


def test_an_example_is_decoded_once(album, as_default, monkeypatch):
    opened, real = [], Image.open
    monkeypatch.setattr(Image, "open", lambda f, **o: opened.append(f.getvalue()) or real(f, **o))
    FewShotClassifier().fit(files := sorted(album.rglob("*.jpg")), LABELS)
    assert sorted(opened) == sorted(file.read_bytes() for file in files)
