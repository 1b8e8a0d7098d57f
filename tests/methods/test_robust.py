"""The parts of `robust`: its shifts, its cleaner and its views."""

import pytest
import torch
from test_methods import CLEANED, logits_of, source

from conftest import tiny_model
from shiftshot.data.augmentation import shifts
from shiftshot.data.episodes import TURNS, turned
from shiftshot.methods._cleaner import Cleaner, _into_patches, _out_of_patches
from shiftshot.studies.thesis.embeddings import Embedding
from shiftshot.studies.thesis.few_shot import with_settings
from shiftshot.training.loop import seeded
from shiftshot.training.optimiser import MuonAdamW, Rates


def seed(value=0):
    return torch.Generator().manual_seed(value)


@pytest.fixture
def drawings(benchmark):
    return source(benchmark, 6).class_tasks(torch.zeros(6, dtype=torch.long)).queries


@pytest.mark.parametrize("family", shifts.FAMILIES)
def test_a_shift_changes_images_and_keeps_their_range(family, drawings):
    images, under = shifts.shifted(drawings, {family: 1}, seed(), "")
    assert images.shape == drawings.shape and images.min() >= 0 and images.max() <= 1
    assert (images - drawings).abs().mean() > 0.003
    assert torch.equal(under, images if family == "warp" else drawings)


def test_each_task_has_its_own_chance(drawings):
    images, _ = shifts.shifted(drawings, {"noise": [1, 0, 0, 1, 0, 0]}, seed(), "")
    assert (images != drawings).flatten(1).any(1).tolist() == [1, 0, 0, 1, 0, 0]


def test_patches_are_torch_s_own():
    planes = torch.rand(3, 1, 8, 8, generator=seed())
    patches = _into_patches(planes.permute(0, 2, 3, 1)[None])
    assert torch.equal(patches[0].permute(0, 3, 1, 2), torch.pixel_unshuffle(planes, 2))
    assert torch.equal(_out_of_patches(patches)[0].permute(0, 3, 1, 2), planes)


@pytest.mark.parametrize("size", [28, 29, 34])
def test_the_cleaner_keeps_the_size(size):
    images = torch.rand(2, 3, 1, size, size, generator=seed())
    assert Cleaner(4, 6)(images, None)[0].shape == images.shape


def test_the_cleaner_learns_to_remove_noise(drawings):
    with seeded(0):
        cleaner = Cleaner(8, 8)
    optimiser = MuonAdamW(cleaner, Rates(rate=0.02))
    for step in range(150):
        cleaner.zero_grad()
        cleaner.loss(*shifts.shifted(drawings[:4], {"noise": 1}, seed(step), "")).backward()
        optimiser.step((step + 0.5) / 150)
    noisy, clean = shifts.shifted(drawings[4:], {"noise": 1}, seed(), "")
    cleaned = cleaner(noisy, None)[0].sigmoid()
    assert (cleaned - clean).abs().mean() < 0.8 * (noisy - clean).abs().mean()


def test_the_cleaner_learns_from_its_own_loss_alone(benchmark):
    model = tiny_model("robust", settings=CLEANED)
    losses = model.losses(source(benchmark))
    whole, own = (
        torch.autograd.grad(losses[name], model.cleaner.leave, retain_graph=True)[0]
        for name in ("loss", "cleaning")
    )
    assert own.any() and torch.equal(whole, own)


@torch.no_grad()
def test_eight_orientations_are_the_mean_of_a_plain_loop(drawings):
    model = tiny_model("robust", settings={"orientations": 8, "cleaner": None}).double().eval()
    plain = with_settings(model, settings={"orientations": 1, "cleaner": None}).double()
    plain.load_state_dict(model.state_dict())
    images, labels = drawings[0].double(), torch.arange(4)
    views = [turned(images, torch.full((len(images),), turn)) for turn in range(TURNS)]
    expected = sum(logits_of(plain, view[:4], labels, view[4:]) for view in views) / TURNS
    torch.testing.assert_close(logits_of(model, images[:4], labels, images[4:]), expected)


@pytest.mark.parametrize("channels", [1, 3])
def test_a_pre_trained_embedding_fits_under_the_cleaner(channels):
    donor = tiny_model(channels=channels)
    model = tiny_model("robust", settings=CLEANED, channels=channels)
    donor.embedder.blocks[0][0].weight.data.normal_(generator=seed())
    Embedding.of(donor.embedder, donor.spec.trunk, oracle=False).load_into(model, frozen=False)
    filters = [m.embedder.blocks[0][0].weight for m in (model, donor)]
    assert torch.equal(filters[0][:, :channels], filters[1])
    assert (model.cleaner is None) == (channels == 3)
