"""The thesis's tail, trunks by name, and turned classes."""

import pytest
import torch
from torch.testing import assert_close

from conftest import TINY_TRUNK, tiny_model
from shiftshot import InputError
from shiftshot.data.episodes import ImageStore, Sampler, TaskShape, turned
from shiftshot.nn import trunks
from shiftshot.nn.norms import NORMS


@pytest.mark.parametrize("bn", NORMS)
@pytest.mark.parametrize("trunk", ["conv4", "resnet12"])
def test_a_named_trunk_learns_under_each_norm_and_keeps_queries_apart(trunk, bn):
    model, images = tiny_model(trunk=trunk, bn=bn), torch.rand(4, 1, 28, 28)
    model.predict(model.adapt(images[:2], torch.arange(2)), images[2:])[0, 0].backward()
    assert all(p.grad is not None and p.grad.isfinite().all() for p in model.embedder.parameters())
    with torch.no_grad():
        state = model.eval().adapt(images[:2], torch.arange(2))
        alone, together = model.predict(state, images[3:]), model.predict(state, images[2:])
    assert_close(alone[0], together[1], atol=1e-3, rtol=1e-3)


def test_the_flat_tail_ends_in_a_relu_and_keeps_the_whole_map():
    features = {
        tail: tiny_model(trunk=TINY_TRUNK | {"tail": tail}).embedder.embed_batch(
            torch.rand(5, 1, 28, 28)
        )
        for tail in ("flat", "pooled")
    }
    assert features["flat"].shape == (5, 7 * 7 * 8) and features["flat"].min() == 0
    assert features["pooled"].shape == (5, 8) and features["pooled"].min() < 0


def test_the_eight_turns_are_the_square_s_symmetries():
    image = torch.rand(1, 1, 5, 5)
    found = {
        tuple(x.flatten().tolist()) for x in turned(image.expand(8, -1, -1, -1), torch.arange(8))
    }
    expected = [x.rot90(n, (2, 3)) for x in (image, image.flip(3)) for n in range(4)]
    assert found == {tuple(x.flatten().tolist()) for x in expected}


def test_a_turned_task_turns_its_support_and_queries_alike(benchmark):
    store, shape = ImageStore(benchmark), TaskShape(way=3, shot=1, queries=2)
    sampler = Sampler(benchmark, benchmark.classes("train"), [0], shape, turned=True)
    draw = sampler.class_tasks(torch.zeros(12, dtype=torch.long), torch.Generator().manual_seed(0))
    tasks = draw.load(store)
    assert len(draw.turns.unique()) > 3
    for rows, turn, support, queries in zip(
        draw.rows, draw.turns, tasks.support.images, tasks.queries, strict=True
    ):
        assert torch.equal(support, turned(store[rows[:, 0]], turn.expand(3)))
        assert torch.equal(queries, turned(store[rows[:, 1:].flatten()], turn.expand(6)))


BORROWED = """
from torch import nn
from shiftshot.nn.convolution import on_planes
from shiftshot.nn.trunk import TrunkNetwork

class Borrowed(TrunkNetwork):
    def __init__(self, channels, norm):
        super().__init__(channels, norm)
        self.body = nn.Sequential(nn.Conv2d(channels, 4, 7, 7), nn.BatchNorm2d(4))
        self.body[1].running_mean += 3
        self.body.requires_grad_(False).train({training})

    def forward(self, x, through):
        return [on_planes(self.body, x)]
"""


def test_torch_s_batch_norm_is_accepted_only_in_eval_mode(tmp_path, monkeypatch):
    for name, training in (("still", False), ("moving", True)):
        (tmp_path / f"{name}.py").write_text(BORROWED.format(training=training))
    monkeypatch.setattr(trunks, "__path__", [*trunks.__path__, str(tmp_path)])
    with pytest.raises(InputError, match="lets queries see each other"):
        tiny_model(trunk="moving")
    model, images = tiny_model(trunk="still").train(), torch.rand(3, 1, 28, 28)
    (convolution,) = (m for m in model.modules() if isinstance(m, torch.nn.Conv2d))
    expected = (convolution(images) - 3).permute(0, 2, 3, 1).flatten(1)
    assert_close(model.embedder.embed_batch(images), expected, atol=1e-3, rtol=1e-3)
