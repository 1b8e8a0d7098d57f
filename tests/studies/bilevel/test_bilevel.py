import io
import json
import threading

import numpy as np
import pytest
import torch
from PIL import Image
from tfrecord.writer import TFRecordWriter
from torch.testing import assert_close

from conftest import TINY_PROFILE, TINY_SCHEDULE
from shiftshot import InputError
from shiftshot.bilevel import models
from shiftshot.bilevel.backbone import ResNet18
from shiftshot.bilevel.saving import load_model, save_model
from shiftshot.bilevel.settings import Profile, Schedule, Subspace
from shiftshot.common.ahead import read_ahead
from shiftshot.data import sources
from shiftshot.studies.bilevel.domain import Domain
from shiftshot.studies.bilevel.episodes import fixed_episodes
from shiftshot.studies.bilevel.evaluation import Embedded, accuracies
from shiftshot.studies.bilevel.sources import open_domains
from shiftshot.training.loop import seeded


def test_lemma_1_both_gradients_need_no_hessian():
    with seeded(0):
        # Each point recurs with other labels, so the loss has a finite minimum.
        inputs, labels = torch.randn(8, 3).double().repeat(4, 1), torch.randint(3, (32,))
        theta, common, phi = (
            torch.randn(3, 3).double(),
            torch.randn(3, 2).double(),
            torch.randn(3, 2).double(),
        )
        directions = torch.randn_like(theta), torch.randn_like(common)

    def objective(theta, common, basis, classifier):
        return models.domain_objective(
            (inputs @ theta).tanh(), labels, basis, classifier, common, 0.7
        )

    def solve(theta, common, start):
        lower = [value.detach().clone().requires_grad_() for value in start]
        search = torch.optim.LBFGS(
            lower,
            max_iter=2000,
            tolerance_grad=1e-10,
            tolerance_change=0,
            line_search_fn="strong_wolfe",
        )

        def closure():
            search.zero_grad()
            (value := objective(theta, common, *lower)).backward()
            return value

        search.step(closure)
        minimum = closure().item()
        assert max(value.grad.abs().max() for value in lower) < 1e-6
        return minimum, [value.detach() for value in lower]

    _, best = solve(theta, common, (common, phi))
    upper = [theta.clone().requires_grad_(), common.clone().requires_grad_()]
    gradients = torch.autograd.grad(objective(*upper, *best), upper)
    assert_close(gradients[1], 2 * 0.7 * (common @ common.T - best[0] @ best[0].T) @ common)

    for index, (gradient, direction) in enumerate(zip(gradients, directions, strict=True)):
        ends = []
        for step in (1e-5, -1e-5):
            moved = [theta, common]
            moved[index] = moved[index] + step * direction
            ends.append(solve(*moved, best)[0])
        slope = (gradient * direction).sum().item()
        assert abs(slope) > 1e-3 and (ends[0] - ends[1]) / 2e-5 == pytest.approx(slope, rel=1e-3)


def test_the_lower_level_moves_only_its_own_and_w_c_feels_only_the_penalty():
    with seeded(0):
        model = models.TwoLevelMeta(2, [3, 4], Subspace(lower_steps=3, penalty=0.5))
        features = list(model.backbone(torch.rand(12, 3, 16, 16)).split(6))
    model.optimisers(Schedule(**TINY_SCHEDULE))
    start, labels = model.common.detach().clone(), [torch.arange(6) % 3, torch.arange(6) % 4]
    loss = model.loss(features, labels, 0.1)
    assert torch.equal(model.common, start) and model.common.shape == (16, 12)
    assert not any(torch.equal(basis, start) for basis in model.bases)
    assert all(parameter.grad is None for parameter in model.backbone.parameters())
    loss.backward()
    assert_close(
        model.common.grad, sum(2 * 0.5 * (start @ start.T - w @ w.T) @ start for w in model.bases)
    )


def test_the_common_and_the_domains_subspaces_do_not_drive_each_other_apart():
    with seeded(0):
        model = models.TwoLevelMeta(2, [20] * 4, Subspace())
        schedule = Schedule(**TINY_SCHEDULE | {"rate": 0.03, "period": 1000, "steps": 1000})
        upper = model.optimisers(schedule)["upper"]
        for step in range(80):
            loss = model.loss(torch.rand(4, 24, 16), torch.randint(20, (4, 24)), step / 1000)
            model.zero_grad()
            loss.backward()
            upper.step(step / 1000)
    assert model.common.norm() < 1.5 * model.rank**0.5  # It starts orthonormal.


def test_the_rate_follows_a_cosine_that_restarts():
    sgd = models.AnnealedSgd(
        [torch.zeros(1)], [], Schedule(**TINY_SCHEDULE | {"period": 40, "steps": 100})
    )
    rates = []
    for step in (0, 20, 41, 60):
        sgd.step(step / 100)
        rates.append(sgd.sgd.param_groups[0]["lr"])
    assert rates == pytest.approx([0.03, 0.015, 0.03, 0.015], rel=0.01)


def test_episodes_keep_meta_dataset_s_bounds_and_skip_small_groups():
    sizes = np.random.default_rng(0).integers(4, 300, 90)
    groups = [list(range(4)), list(range(4, 20)), list(range(20, 90))]
    domain = Domain("d", "", {"test": list(range(90))}, sizes.item, None, 16, {"test": groups})
    episodes = fixed_episodes(domain, "test", 200)
    for support, queries in episodes:
        classes, keys = (
            [way[0][0] for way in support],
            [key for way in support + queries for key in way],
        )
        assert 5 <= len(classes) <= 50 and any(set(classes) <= set(group) for group in groups[1:])
        assert {len(way) for way in queries} == {min(10, sizes[classes].min() // 2)}
        assert sum(map(len, support)) <= 500 and min(map(len, support)) >= 1
        assert len(set(keys)) == len(keys) and all(index < sizes[label] for label, index in keys)
    assert len({len(episode.support) for episode in episodes}) > 20
    assert fixed_episodes(domain, "test", 3) == episodes[:3]


def test_adaptation_learns_to_ignore_a_noisy_feature():
    with seeded(0):
        labels = torch.arange(200) % 2
        features = torch.stack([2.0 * labels - 1, 8 * torch.randn(200)], 1) + 0.1 * torch.randn(
            200, 2
        )
    embedded = Embedded(
        features, [(torch.arange(20), labels[:20], torch.arange(20, 200), labels[20:])]
    )
    assert (
        accuracies(embedded, torch.eye(2))[0]
        < 0.8
        < 0.95
        < accuracies(embedded, torch.eye(2), 40, 0.05)[0]
    )


def test_adaptation_cannot_bring_back_a_direction_that_the_basis_dropped():
    with seeded(0):
        labels = torch.arange(120) % 4
        features = torch.eye(5)[labels] + 0.3 * torch.randn(120, 5)
    episodes = [(torch.arange(20), labels[:20], torch.arange(20, 120), labels[20:])]
    swamped = features + torch.tensor([0, 0, 0, 0, 300])
    plain, shifted = (
        accuracies(Embedded(x, episodes), torch.eye(5, 4), 10, 0.3) for x in (features, swamped)
    )
    assert plain == shifted and plain[0] > 0.9


def test_a_saved_model_opens_and_gives_the_same_features(tmp_path):
    with seeded(0):
        model, images = (
            models.TwoLevelMeta(2, [3, 4], Subspace(rank=0.5)).eval(),
            torch.rand(2, 3, 16, 16),
        )
    save_model(model, 16, tmp_path / "model")
    opened, size = load_model(tmp_path / "model")
    assert size == 16 and opened.settings == model.settings
    assert torch.equal(*(m.backbone(images) @ m.test_basis() for m in (opened, model)))


def test_batches_are_read_in_parallel_ahead_of_the_step_and_in_order():
    meeting, started = threading.Barrier(3, timeout=60), []

    def read(item):
        started.append(item)
        if item < 3:
            meeting.wait()  # It passes only if three threads read at once.
        return -item

    batches = read_ahead(read, range(100), threads=3)
    assert [next(batches), next(batches)] == [0, -1]
    batches.close()
    assert sorted(started) == list(range(5))


def test_an_imagenet_episode_takes_all_the_leaves_of_its_node_up_to_50():
    groups = {"test": [list(range(7)), list(range(10, 80))]}
    domain = Domain("d", "", {"test": list(range(80))}, lambda _: 6, None, 16, groups, True)
    assert {len(episode.support) for episode in fixed_episodes(domain, "test", 20)} == {7, 50}


def shade(label, index):
    return np.full((16, 16, 3), 10 * label + index, np.uint8)


def write_records(folder, spec):
    folder.mkdir(parents=True)
    for label in range(18):
        writer = TFRecordWriter(str(folder / f"{label}.tfrecords"))
        for index in range(3 + label % 2):
            Image.fromarray(shade(label, index)).save(png := io.BytesIO(), "PNG")
            writer.write({"image": (png.getvalue(), "byte"), "label": (label, "int")})
        writer.close()
    names = {str(label): f"n{label}" for label in range(18)}
    (folder / "dataset_spec.json").write_text(
        json.dumps({"file_pattern": "{}.tfrecords", "class_names": names} | spec)
    )


def tree(first):
    leaves = [f"n{label}" for label in range(first, first + 6)]
    nodes = {"root": ["inner", leaves[0]], "inner": leaves[1:]} | {leaf: [] for leaf in leaves}
    return [{"wn_id": node, "children_ids": children} for node, children in nodes.items()]


SPECS = {
    "flat": {"classes_per_split": {"TRAIN": 6, "VALID": 6, "TEST": 6}},
    "alphabets": {
        "superclasses_per_split": {"TRAIN": 1, "VALID": 1, "TEST": 2},
        "classes_per_superclass": {"0": 6, "1": 6, "2": 5, "3": 1},
    },
    "hierarchy": {"split_subgraphs": {"TRAIN": tree(0), "VALID": tree(6), "TEST": tree(12)}},
}


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.setenv("SHIFTSHOT_DATA", str(tmp_path))
    monkeypatch.setattr(sources, "cache_root", lambda: tmp_path / "cache")
    (tmp_path / "sets").mkdir()
    return tmp_path / "sets"


def open_sets(seen, *unseen):
    changes = {"folder": "sets", "seen": {seen: TINY_SCHEDULE}, "unseen": unseen}
    return open_domains(Profile(**TINY_PROFILE["bilevel"] | changes))


def test_records_npz_and_class_folders_read_alike(data):
    for name, spec in SPECS.items():
        write_records(data / name, spec)
    keys = [(label, index) for label in range(18) for index in range(3 + label % 2)]
    np.savez(
        data / "array.npz",
        images=[shade(*key)[..., :1] for key in keys],
        labels=[key[0] for key in keys],
    )
    for label, index in keys:
        (data / f"files/{label:02}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(shade(label, index)).resize((40, 40)).save(
            data / f"files/{label:02}/{index}.bmp"
        )

    domains = open_sets("array", "files", *SPECS)
    for domain in domains.values():
        assert [domain.count(label) for label in (4, 5)] == [3, 4]
        assert (
            domain.read([(13, 3), (2, 0)])
            == torch.tensor([133, 20]).view(2, 1, 1, 1).expand(2, 3, 16, 16)
        ).all()
    assert {tuple(domains[name].splits["test"]) for name in SPECS} == {tuple(range(12, 18))}
    assert domains["alphabets"].groups["test"] == [[12, 13, 14, 15, 16], [17]]
    assert [13, 14, 15, 16, 17] in domains["hierarchy"].groups["test"]
    assert sorted(c for classes in domains["array"].splits.values() for c in classes) == list(
        range(18)
    )
    assert len(domains["files"].splits["test"]) == 18


def test_missing_and_damaged_domains_are_named(data):
    with pytest.raises(
        InputError, match=r"missing domains: fungi, mscoco\. In .*sets, supply fungi\.npz"
    ):
        open_sets("fungi", "mscoco", "mnist")
    write_records(data / "flat", SPECS["flat"])
    (data / "bad.npz").write_text("<html>")
    with pytest.raises(InputError, match=r"bad\.npz: not an \.npz"):
        open_sets("flat", "bad")
    write_records(data / "other", SPECS["flat"])
    (record := data / "flat/3.tfrecords").write_bytes(record.read_bytes()[:-30])
    with pytest.raises(InputError, match=r"3\.tfrecords: truncated"):
        open_sets("flat", "other")["flat"].count(3)


def test_a_source_that_torchvision_offers_is_downloaded(data, monkeypatch):
    class Fake(list):
        def __init__(self, root, download, train):
            assert download
            super().__init__((Image.new("L", (28, 28), 9 * (i % 6)), i % 6) for i in range(24))
            self.targets = torch.arange(24) % 6

    monkeypatch.setattr("torchvision.datasets.MNIST", Fake)
    write_records(data / "flat", SPECS["flat"])
    mnist = open_sets("flat", "mnist")["mnist"]
    assert mnist.count(5) == 4 and (mnist.read([(5, 3)]) == 45).all()
    assert "test split" in mnist.origin


def test_torchvision_s_three_splits_are_read_whole(data, monkeypatch):
    class Fake(list):
        def __init__(self, root, download, split):
            super().__init__((Image.new("RGB", (9, 9), len(split)), i % 6) for i in range(12))
            self._labels = [label for _, label in self]

    monkeypatch.setattr("torchvision.datasets.DTD", Fake)
    write_records(data / "flat", SPECS["flat"])
    dtd = open_sets("flat", "dtd")["dtd"]
    assert dtd.count(0) == 6 and "whole" in dtd.origin
    assert dtd.read([(0, 0), (0, 2), (0, 4)])[:, 0, 0, 0].tolist() == [5, 3, 4]


@pytest.mark.parametrize("width", [2, 4])
def test_a_narrow_backbone_s_shortcut_is_a_strided_convolution(width):
    with seeded(0):
        shortcut = ResNet18(width).layers[5].downsample[0]
        x = torch.randn(32, width, 31, 31).contiguous(memory_format=torch.channels_last)
    weight = shortcut.weight.detach().double().requires_grad_()
    ours, plain = shortcut(x), torch.conv2d(x.double(), weight, stride=2)
    assert_close(ours, plain.float())
    (ours.square().mean() + plain.square().mean()).backward()
    assert_close(shortcut.weight.grad, weight.grad.float())
