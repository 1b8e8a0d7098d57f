"""What makes each extension itself. Without it, a method would still keep the contract."""

from dataclasses import replace

import pytest
import torch
from test_methods import DoubleStore, source
from torch.nn import functional as F
from torch.testing import assert_close

from conftest import tiny_model
from shiftshot.data.augmentation import shifts
from shiftshot.data.episodes import ImageStore
from shiftshot.nn import layers
from shiftshot.training.loop import seeded


def slope(value, inputs):
    return torch.autograd.grad(value, inputs, retain_graph=True)[0]


def adversary_case(method):
    model = tiny_model(method)
    with seeded(1):
        embeddings = torch.randn(6, model.embedder.width, requires_grad=True)
    return model, embeddings, torch.tensor([0, 1, 2, 0, 1, 2])


def test_reversal_trains_the_discriminator_and_pushes_the_embedding_the_other_way():
    model, embeddings, domains = adversary_case("gr_leo")
    loss, _ = model.adversary(embeddings, domains, 0.4)
    plain, weight = (
        F.cross_entropy(model.discriminator(embeddings), domains),
        model.discriminator[0].weight,
    )
    assert_close(slope(loss, embeddings), -0.4 * slope(plain, embeddings))
    assert_close(slope(loss, weight), slope(plain, weight))


def test_the_pair_discriminator_is_reversed_too():
    model, embeddings, domains = adversary_case("pair_leo")
    loss, _ = model.adversary(embeddings, domains, 1.0)
    assert model.adversary(embeddings - 0.01 * slope(loss, embeddings), domains, 1.0)[0] > loss


def test_entropy_leo_pushes_the_embedding_towards_doubt():
    model, embeddings, domains = adversary_case("entropy_leo")
    logits = model.discriminator(embeddings)
    doubt = torch.distributions.Categorical(logits=logits).entropy().mean()
    loss, weight = model.adversary(embeddings, domains, 0.4)[0], model.discriminator[0].weight
    assert_close(slope(loss, embeddings), -0.4 * slope(doubt, embeddings))
    assert_close(slope(loss, weight), slope(F.cross_entropy(logits, domains), weight))


@pytest.mark.parametrize("method", ["gr_leo", "entropy_leo"])
def test_the_adversary_reaches_the_embedder_in_training(method, benchmark):
    def gradient(weight):
        model = tiny_model(method, settings={"adversary_weight": weight})
        return slope(model.losses(source(benchmark))["loss"], model.embedder.blocks[0][0].weight)

    assert (gradient(1.0) - gradient(0.0)).norm() > 1e-3 * gradient(0.0).norm()


@pytest.mark.parametrize("method", ["dme_attention", "dme_fc"])
def test_dme_filters_the_features_by_the_task_s_domain_code(method, benchmark):
    model, tasks = tiny_model(method).eval().requires_grad_(False), source(benchmark).class_tasks()
    with seeded(1):
        model.filter_decoders["domains"].weight.normal_()
    state = model.adapt_tasks(tasks.support)
    x, given = (
        model.embedder(tasks.queries, state.norms),
        model.filter_decoders["domains"](state.task_code),
    )
    filtered = (
        x * given.sigmoid() if method == "dme_attention" else x + x @ given.view(-1, 8, 8) / 8
    )
    columns = model.column_decoders["classes"](state.label_codes)
    expected = model.temperatures["classes"](layers.cosines(filtered, columns))
    assert_close(model.predict_tasks(state, tasks.queries), expected)


def test_dme_learns_from_domain_tasks(benchmark):
    model = tiny_model("dme_attention")
    loss = model.losses(source(benchmark))["loss"]
    assert slope(loss, model.column_decoders["domains"].weight).abs().max() > 1e-4


def test_polyak_s_steps_align_where_plain_ones_barely_move(benchmark):
    def aligned(step):
        model = tiny_model("aligned_leo", settings={"alignment_step": step}).eval()
        model.typical_spread.fill_(3.0)
        with torch.no_grad():
            return model.adapt_tasks(source(benchmark).class_tasks().support)

    plain, polyak = aligned("plain"), aligned("polyak")
    assert plain.moved.max() < 0.01 < polyak.moved.min()
    assert polyak.errors[1].mean() < 0.8 * plain.errors[1].mean()


def test_maml_adapts_its_tasks_in_one_pass(benchmark, monkeypatch):
    def convolutions(tasks):
        calls.clear()
        model.adapt_tasks(source(benchmark, tasks, DoubleStore(benchmark)).class_tasks().support)
        return len(calls)

    model, calls, real = tiny_model("maml").double(), [], F.conv2d
    monkeypatch.setattr(F, "conv2d", lambda *a, **k: calls.append(1) or real(*a, **k))
    assert convolutions(1) == convolutions(6) > 0


def test_only_the_shifts_that_were_drawn_are_computed(benchmark, monkeypatch):
    computed, tasks = [], source(benchmark, 40, ImageStore(benchmark)).class_tasks()
    monkeypatch.setitem(shifts.FAMILIES, "tone", lambda x, _: computed.append(len(x)) or 1 - x)
    result = shifts.shifted(tasks.queries, {"tone": 0.25}, torch.Generator().manual_seed(0), "")
    changed = (result.images != tasks.queries).flatten(1).any(1).sum()
    assert computed == [changed] and 3 < changed < 18


def test_a_task_played_both_ways_has_the_mean_of_the_two_losses(benchmark):
    model = tiny_model().double()
    one_way = source(benchmark, 2, DoubleStore(benchmark))
    tasks = one_way.class_tasks()
    state = model.adapt_tasks(tasks.support)
    support, queries = (
        model.embed_queries(state, x) for x in (tasks.support.images, tasks.queries)
    )

    def loss(examples, given, others):
        adapted = model.adapt_head(examples, state.norms, given.support)
        return model.head_losses(adapted, others, given)["loss"]

    expected = (loss(support, tasks, queries) + loss(queries, tasks.reversed(), support)) / 2
    both = replace(source(benchmark, 2, DoubleStore(benchmark)), both_ways=True)
    assert_close(model.losses(both)["loss"], expected)


@pytest.mark.parametrize("method", ["warped_leo", "rotation_leo", "afn_leo"])
def test_tuning_the_norms_lowers_the_method_s_own_loss_on_the_support_set(method, benchmark):
    support = source(benchmark, 3, DoubleStore(benchmark)).class_tasks().support

    def after(steps):
        model = tiny_model(method, settings={"tuning_steps": steps}).double().eval()
        state = model.adapt_tasks(support)
        return model.tuning_loss(lambda x: model.embed_queries(state, x), support), state.moved

    (before, still), (tuned, moved) = after(0), after(1)
    assert tuned < before and still.max() < 1e-9 < moved.min()


def test_without_interpolation_a_task_takes_one_domain_s_moments():
    logits = torch.randn(3, 10, generator=torch.Generator().manual_seed(0))
    soft, hard = (
        tiny_model("interpolating_wbn_leo", settings={"interpolate": on}).domain_weights(logits)
        for on in (True, False)
    )
    assert_close(soft, logits.softmax(1))
    assert_close(hard, (soft == soft.amax(1, keepdim=True)).float())


def test_aligning_the_last_block_changes_no_weight_of_the_model(benchmark):
    model = tiny_model("aligned_leo").eval()
    model.typical_spread.fill_(3.0)
    before = {name: value.clone() for name, value in model.state_dict().items()}
    with torch.no_grad():
        state = model.adapt_tasks(source(benchmark).class_tasks().support)
    assert state.moved.min() > 0.01 and state.offsets.shape[1] > 9 * 6 * 8
    assert_close(model.state_dict(), before)
