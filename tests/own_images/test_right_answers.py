"""Near copies, unequal classes, confidence, and what `evaluate` measures."""

import json
import shutil
import socket

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw, ImageFilter

from drawings import drawings, write_classes
from photos import LABELS, photographs
from shiftshot import FewShotClassifier, InputError
from shiftshot.own_images.content import Trial, content_of
from shiftshot.transfer.base import Encoder, Recogniser, draw_episodes
from shiftshot.transfer.calibration import calibrated
from shiftshot.transfer.encoders import backbone as backbones
from shiftshot.transfer.encoders import hub
from shiftshot.transfer.encoders.shortlist import DescribingEncoder
from shiftshot.transfer.heads._regression import discriminant


def recogniser(width=48):
    encoder = Encoder()
    encoder.parts, encoder.strangers = {"final": slice(0, width)}, (0.08, 0.27)
    encoder.framing = backbones.Framing(8, 3, "photos")
    return Recogniser.of(encoder)


def sample(counts, generator, apart=0.5, offset=1.0):
    """Classes that differ along a few of 48 axes, whose spreads fall off as a picture's do."""
    labels = torch.arange(len(counts)).repeat_interleave(torch.tensor(counts))
    noise = torch.randn(len(labels), 48, generator=generator) / torch.arange(1, 49).sqrt()
    return offset + noise + apart * torch.eye(48)[labels + 3], labels


def test_copies_of_the_examples_change_neither_answers_nor_confidence():
    generator = torch.Generator().manual_seed(0)
    (rows, labels), (queries, _) = sample([4] * 3, generator), sample([9] * 3, generator)
    times = torch.tensor([1, 5, 2, 9] * 3)
    burst = rows.repeat_interleave(times, 0)
    burst += 1e-3 * torch.randn(burst.shape, generator=generator)
    once, often = (
        calibrated(recogniser(), x, y).answers(queries).probabilities
        for x, y in ((rows, labels), (burst, labels.repeat_interleave(times)))
    )
    torch.testing.assert_close(often, once, atol=0.02, rtol=0)


def test_a_user_s_groups_count_once_too(as_default):
    images, groups = photographs(), ["a", "a", None, np.nan] * 3
    assert FewShotClassifier().fit(images, LABELS, ["same"] * 12)._state.task.groups.max() == 2
    found = FewShotClassifier().fit(images, LABELS, groups)._state.task.groups.view(3, 4)
    assert (found[:, 0] == found[:, 1]).all() and len(found[:, 0].unique()) == 3
    with pytest.raises(InputError, match="groups: needs one value for each"):
        FewShotClassifier().fit(images, LABELS, groups[1:])


@pytest.mark.parametrize("apart", [0.0, 0.8])
def test_more_examples_of_one_class_cost_neither_class_its_recall(apart):
    def recalls(counts):
        generator, found = torch.Generator().manual_seed(0), []
        for _ in range(60):
            task = recogniser().learn(*sample(counts, generator, apart))
            queries, truth = sample([40, 40], generator, apart)
            found.append((task.scores(queries).argmax(1) == truth).float().view(2, -1).mean(1))
        return torch.stack(found).mean(0)

    assert (recalls([30, 3]) > recalls([3, 3]) - 0.07).all()


@pytest.mark.parametrize("counts", [[12, 3, 1], [70, 4, 2]])
def test_the_discriminant_is_that_of_a_plain_loop_that_leaves_each_example_out(counts):
    points, labels = sample(counts, torch.Generator().manual_seed(0))
    weights, biases = discriminant(points, labels, 0.4)
    x, sizes = points.double(), labels.bincount()

    def fitted(kept):
        means = torch.stack([x[kept & (labels == c)].mean(0) for c in range(3)])
        return means, (x - means[labels])[kept]

    means, apart = fitted(torch.ones(len(x), dtype=torch.bool))
    ridge = 0.4 * apart.square().sum() / (len(x) - 3) * torch.eye(48)
    noises = []
    for row in torch.where(sizes[labels] > 1)[0]:
        own, others = fitted(torch.arange(len(x)) != row)
        gap, size = x[row] - own[labels[row]], sizes[labels[row]]
        noises.append(gap @ torch.linalg.solve(others.T @ others + ridge, gap) * (size - 1) / size)
    plain = torch.linalg.solve(apart.T @ apart + ridge, means.T)
    noise, offsets = torch.stack(noises).mean() / sizes, -(means @ plain).diagonal() / 2
    for a in range(3):
        shares = [
            (means[a] - means[b]) @ (plain[:, a] - plain[:, b]) / (noise[a] + noise[b])
            for b in {0, 1, 2} - {a}
        ]
        offsets[a] += min(1, (1 - 0.3 / sizes[a] ** 2) * min(shares)) * noise[a] / 2
    scale = plain.norm() / weights.norm()
    torch.testing.assert_close(weights * scale, plain.float(), atol=2e-3, rtol=0.01)
    torch.testing.assert_close(biases * scale, offsets.float(), atol=2e-3, rtol=0.01)


def test_a_class_of_one_example_does_not_take_the_pictures_of_classes_with_hard_examples():
    generator, recalls = torch.Generator().manual_seed(0), []
    for _ in range(20):
        rows, labels = sample([1, 8, 8], generator, apart=2.0)
        centres = 1 + 2 * torch.eye(48)[labels + 3]
        hard = centres + (rows - centres) * torch.where(labels > 0, 2.5, 1.0)[:, None]
        queries, _ = sample([0, 30, 30], generator, apart=2.0)
        recalls.append((recogniser().learn(hard, labels).scores(queries).argmax(1) > 0).float())
    assert torch.cat(recalls).mean() > 0.7  # With the noise as measured, it takes them all.


def test_one_example_of_classes_that_look_alike_gives_little_confidence():
    generator, gaps = torch.Generator().manual_seed(0), []
    for _ in range(30):
        task = calibrated(recogniser(), *sample([1] * 5, generator, apart=0.1))
        queries, truth = sample([10] * 5, generator, apart=0.1)
        sure, said = task.answers(queries).probabilities.max(1)
        gaps.append(sure.mean() - (said == truth).float().mean())
    assert np.mean(gaps) < 0.15


def test_queries_from_another_domain_get_less_confidence():
    generator = torch.Generator().manual_seed(0)
    task = calibrated(recogniser(), *sample([5] * 3, generator, apart=2))
    queries, _ = sample([20] * 3, generator, apart=2)

    def confidence_lost(rows):
        answers, unsoftened = task.answers(rows), task.calibration.sharpness * task.scores(rows)
        assert answers.familiarity.min() > 0.99  # Strangers lose theirs by another rule.
        return (unsoftened.softmax(1).amax(1) - answers.probabilities.amax(1)).mean()

    assert confidence_lost(queries) < 0.005
    assert confidence_lost(queries + 8 * torch.eye(48)[20]) > 0.03


def test_no_episode_has_a_group_on_both_sides():
    groups = np.arange(40) // 4
    members = {"a": range(20), "b": range(20, 40)}
    for episode in draw_episodes(members, 2, 3, 5, 20, groups=groups):
        examples = groups[episode.examples]
        assert len({*examples}) == 6 and not {*examples} & {*groups[episode.queries]}


def test_a_noisy_trial_overrules_no_plain_look():
    def tried(content):
        return Trial(0.9, 0.8, 6) if content == "drawings" else Trial(0.5, 0.5, 6)

    labels = [0] * 30 + [1] * 3
    assert content_of(["photo"] * 11 + ["symbol"], labels, tried)[0] == "photos"
    assert content_of(["symbol"] * 4 + ["photo"] * 8, labels, tried)[0] == "drawings"


def organism(seed):
    """A dark body with faint limbs, cut out on white."""
    rng, image = np.random.default_rng(seed), Image.new("L", (120, 120), 255)
    for end in rng.uniform(10, 110, (6, 2)):
        ImageDraw.Draw(image).line([60, 60, *end], int(rng.uniform(110, 170)), 2)
    ImageDraw.Draw(image).ellipse((42, 54, 78, 66), 20)
    return image.filter(ImageFilter.GaussianBlur(0.6))


def test_organisms_on_white_are_photos_and_without_a_backbone_that_is_an_error(
    as_default, monkeypatch
):
    images = [*map(organism, range(4))]
    assert FewShotClassifier().fit(images, range(4)).content_ == "photos"
    monkeypatch.setattr("shiftshot.own_images.choosing.DEFAULT_BACKBONE", "example/absent")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match="could not be downloaded"):
        FewShotClassifier().fit(images, range(4))
    symbols = [image for row in drawings(3, 3) for image in row]
    assert FewShotClassifier().fit(symbols, np.arange(9) // 3).content_ == "drawings"


def test_evaluate_with_a_support_scores_what_predict_answers(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_classes(tmp_path / "all", 2, 6)
    for label in range(2):
        (tmp_path / f"support/class {label}").mkdir(parents=True)
        shutil.copy(f"all/class {label}/0.png", f"support/class {label}")
    shutil.move("all/class 0/5.png", "all/class 1/misplaced.png")
    result = json.loads(run("evaluate", "--support", "support", "all")[1])
    _, table, errors = run("predict", "--support", "support", "all")
    rows = [line.split(",") for line in table.splitlines()[1:]]
    assert result["accuracy"] == round(np.mean([label in path for path, label, _ in rows]), 4) < 1
    assert result["per_class"] == {
        "class 0": {"precision": 0.8333, "recall": 1.0, "queries": 5},
        "class 1": {"precision": 1.0, "recall": 0.8571, "queries": 7},
    }
    assert (result["near_copies"], result["accuracy_on_new"]) == (2, 0.9)
    assert "Labelled 12: class 0 6, class 1 6.\nFar from every example: 0.\nWhether" in errors
    assert json.loads(run("evaluate", "all", "--episodes", 3)[1])["way"] == 2


def test_a_stranger_is_sorted_into_unknown_and_counted(run, tmp_path, monkeypatch):
    monkeypatch.setattr(DescribingEncoder, "strangers", (0.7, 0.1))
    support, queries = write_classes(tmp_path / "support", 2, 3), tmp_path / "queries"
    queries.mkdir()
    drawings(1, 1, seed=9)[0][0].save(queries / "other.png")
    errors = run("predict", "--support", support, queries, "--into", tmp_path / "sorted")[2]
    assert "Far from every example: 1." in errors and "told apart well" in errors
    assert (tmp_path / "sorted/unknown/other.png").exists()


def test_a_run_that_is_all_cached_loads_no_network(run, album, as_default, monkeypatch):
    first = run("predict", "--support", album, album)[1]
    backbones._opened.cache_clear()
    monkeypatch.setattr(hub, "load", lambda *_: pytest.fail("the network was loaded"))
    assert run("predict", "--support", album, album)[1] == first


def test_a_hub_that_never_answers_has_a_deadline(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setattr(
            "huggingface_hub.hf_api.api.endpoint", f"http://127.0.0.1:{silent.getsockname()[1]}"
        )
        monkeypatch.setattr(hub, "DEADLINE_SECONDS", 0.2)
        with pytest.raises(InputError, match="timed out"):
            hub.locate("example/silent")


def test_a_gated_model_says_to_log_in(monkeypatch):
    from huggingface_hub.errors import GatedRepoError

    def gated(*_, **__):
        raise GatedRepoError.__new__(GatedRepoError)

    monkeypatch.setattr("huggingface_hub.model_info", gated)
    with pytest.raises(InputError, match="hf auth login"):
        hub.locate("example/gated")


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (torch.OutOfMemoryError("CUDA out of memory"), "out of memory"),
        (RuntimeError("CUDA error: no kernel image is available"), "cannot run on this GPU"),
    ],
)
def test_a_fault_of_the_gpu_is_named(backbone, monkeypatch, error, cause):
    def fail(*_, **__):
        raise error

    monkeypatch.setenv("SHIFTSHOT_FEATURE_CACHE", "off")
    monkeypatch.setattr(backbones.BackboneEncoder, "output", fail)
    with pytest.raises(InputError, match=cause):
        backbones.BackboneEncoder(str(backbone))
