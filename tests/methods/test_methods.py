"""The contract that every method and norm keeps. A new file in methods/ inherits it."""

import copy
import gc

import pytest
import torch

import shiftshot
from conftest import tiny_model
from shiftshot.data.augmentation.shifts import FAMILIES
from shiftshot.data.episodes import ImageStore, Sampler, Support, TaskShape, TaskSource
from shiftshot.methods.base import method_names
from shiftshot.nn.norms import NORMS
from shiftshot.nn.precision import set_training_dtype
from shiftshot.training.loop import Step, take_step
from shiftshot.training.meta import task_losses
from shiftshot.training.optimiser import MuonAdamW, Rates

ORIGINAL_LEO = {
    "code": 6,
    "relation_network": True,
    "stochastic": True,
    "inner_steps": 2,
    "finetune_steps": 2,
    "dropout": 0.3,
    "kl_weight": 0.1,
    "orthogonality": 0.1,
}
CLEANED = {
    "cleaner": [4, 6],
    "shifts": list(FAMILIES),
    "shift_chance": 0.8,
    "clean_share": 0.5,
    "orientations": 4,
}
VARIANTS = {
    **{name: {"method": name} for name in method_names()},
    **{
        f"{name}-{bn}": {"method": name, "bn": bn}
        for name in ("leo", "maml", "robust")
        for bn in NORMS
    },
    "robust-cleaned": {"method": "robust", "settings": CLEANED},
    "leo-original": {"settings": ORIGINAL_LEO},
    "leo-constant": {"settings": {"initial_code": "constant"}},
    "leo-no-step": {"settings": {"inner_steps": 0}},
    "leo-latents": {"latent": 5},
}
SHAPE = TaskShape(way=4, shot=1, queries=2)


def sampler(benchmark, device="cpu"):
    return Sampler(benchmark, benchmark.classes("train"), benchmark.domains("train"), SHAPE, device)


def source(benchmark, tasks=4, store=None):
    generator = torch.Generator().manual_seed(0)
    return TaskSource(sampler(benchmark), store or ImageStore(benchmark), tasks, generator, 0.5)


class DoubleStore(ImageStore):
    def __getitem__(self, rows):
        # A little noise breaks the ties of max-pooling on flat backgrounds.
        images = super().__getitem__(rows).double()
        return images + 0.05 * torch.rand(images.shape, generator=torch.Generator().manual_seed(0))


@pytest.fixture(scope="module", params=VARIANTS)
def model(request, benchmark):
    """Trained for a few steps, so that zero-initialised parts and running moments matter."""
    model = tiny_model(**VARIANTS[request.param])
    losses = task_losses(model, sampler(benchmark), ImageStore(benchmark), 4)
    optimiser = MuonAdamW(model, Rates(rate=0.02))
    for index in range(3):
        take_step(model, losses, optimiser, Step(index, 0.5, torch.Generator().manual_seed(index)))
    return model.double().eval().requires_grad_(False)


@pytest.fixture
def task():
    images = torch.rand(13, 1, 28, 28, generator=torch.Generator().manual_seed(1)).double()
    return images[:6], torch.tensor([0, 1, 2, 2, 1, 2]), images[6:]  # Unequal shots.


def logits_of(model, support, labels, queries):
    return model.predict(model.adapt(support, labels), queries)


def test_a_query_is_scored_the_same_alone_and_in_a_batch(model, task):
    support, labels, queries = task
    state = model.adapt(support, labels)
    together = model.predict(state, queries)
    assert together.shape == (7, 3)
    assert together.std(0).min() > 0 and together.std(1).min() > 0
    torch.testing.assert_close(
        torch.cat([model.predict(state, q[None]) for q in queries]), together
    )
    assert model.predict(state, queries[:0]).shape == (0, 3)


def test_evaluation_changes_nothing_and_samples_nothing(model, task):
    before = copy.deepcopy(model.state_dict())
    first = logits_of(model, *task)
    logits_of(model, 1 - task[0], *task[1:])
    assert torch.equal(logits_of(model, *task), first)
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)


def test_tasks_are_scored_the_same_alone_and_in_eights(model, benchmark):
    tasks = source(benchmark, 8, DoubleStore(benchmark)).class_tasks()
    images, labels = tasks.support.images, tasks.support.labels
    with torch.no_grad():
        together = model.predict_tasks(model.adapt_tasks(Support(images, labels, 4)), tasks.queries)
    for index in (0, 7):
        alone = logits_of(model, images[index], labels[index], tasks.queries[index])
        torch.testing.assert_close(alone, together[index])


def test_permuting_support_queries_or_labels_only_permutes_the_output(model, task):
    support, labels, queries = task
    order, renamed, turn = (
        torch.tensor([3, 0, 5, 1, 4, 2]),
        torch.tensor([2, 0, 1]),
        torch.arange(7).roll(3),
    )
    permuted = logits_of(model, support[order], renamed[labels[order]], queries[turn])
    torch.testing.assert_close(permuted[:, renamed], logits_of(model, *task)[turn])


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_adapting_works_without_gradients_and_keeps_no_graph(model, task, mode):
    trainable = copy.deepcopy(model).requires_grad_()
    with mode():
        logits = logits_of(trainable, *(part.clone() for part in task))
    assert not logits.requires_grad
    torch.testing.assert_close(logits, logits_of(model, *task))


def test_evaluation_leaves_no_tensor_behind(task):
    def tensors():
        gc.collect()
        return sum(type(thing) is torch.Tensor for thing in gc.get_objects())

    models = [tiny_model(name).double().eval() for name in method_names()]
    before = tensors()
    with torch.no_grad():
        for model in models:
            logits_of(model, *task)
    assert tensors() <= before


def test_the_meta_gradient_matches_finite_differences(model, benchmark):
    """Through `adapt` and `predict`: a first-order inner loop would fail this."""
    model = copy.deepcopy(model).requires_grad_()
    if model.spec.method == "aligned_leo":  # Polyak's steps are for evaluation, and keep no graph.
        model.settings = model.settings.model_copy(update={"alignment_step": "plain"})
    tasks = source(benchmark, 1, DoubleStore(benchmark)).class_tasks()
    # WBN's domain weights are detached by design.
    weights = [
        p for name, p in model.named_parameters() if not name.startswith(("domain_n", "domain_h"))
    ]
    generator = torch.Generator().manual_seed(0)
    direction = [torch.randn(p.shape, generator=generator).double() for p in weights]

    def loss():
        logits = logits_of(
            model, tasks.support.images[0], tasks.support.labels[0], tasks.queries[0]
        )
        return torch.nn.functional.cross_entropy(logits, tasks.query_labels[0])

    gradients = torch.autograd.grad(loss(), weights, materialize_grads=True)
    slope = sum((g * d).sum() for g, d in zip(gradients, direction, strict=True))
    ends = []
    with torch.no_grad():
        for step in (1e-8, -2e-8):
            torch._foreach_add_(weights, direction, alpha=step)
            ends.append(loss())
    assert (ends[0] - ends[1]).item() / 2e-8 == pytest.approx(slope.item(), rel=1e-3)


def test_a_saved_model_gives_the_same_logits(model, task, tmp_path):
    model = copy.deepcopy(model).float()
    model.save(tmp_path / "model.safetensors")
    loaded = shiftshot.load(tmp_path / "model.safetensors")
    assert torch.equal(logits_of(loaded, *task), logits_of(model, *task))


def test_the_budget_counts_the_labelled_images_drawn(model, benchmark):
    class Counting(ImageStore):
        drawn = 0

        def __getitem__(self, rows):
            self.drawn += rows.numel()
            return super().__getitem__(rows)

    store, model = Counting(benchmark), copy.deepcopy(model).float().train()
    model.losses(source(benchmark, 4, store))
    unlabelled = getattr(model.settings, "unseen_tasks", 0) * SHAPE.images
    assert store.drawn - unlabelled == model.images_per_step(SHAPE, 4)


def test_a_step_touches_no_cpu_tensor_and_never_synchronises(model, benchmark):
    """On the meta device, mixing devices or reading any value raises."""
    model = copy.deepcopy(model).float().to("meta").requires_grad_().train()
    set_training_dtype(model, torch.bfloat16)
    losses = task_losses(model, sampler(benchmark, "meta"), ImageStore(benchmark, "meta"), 4)
    optimiser = MuonAdamW(model, Rates())
    optimiser.rest.param_groups[0]["fused"] = False  # That has no kernel for the meta device.
    scalars = take_step(model, losses, optimiser, Step(0, 0.5, torch.Generator()))
    assert {value.device.type for value in scalars.values()} == {"meta"}


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_agrees_with_the_cpu(model, task):
    on_gpu = logits_of(copy.deepcopy(model).cuda(), *task)
    torch.testing.assert_close(on_gpu.cpu(), logits_of(model, *task))


@pytest.mark.parametrize(
    ("support", "labels", "message"),
    [
        (torch.rand(2, 28, 28), [0, 1], r"expected float images \[N, 1, 28, 28\]"),
        (torch.zeros(2, 1, 28, 28, dtype=torch.uint8), [0, 1], "got torch.uint8"),
        (torch.rand(2, 1, 28, 28), [0, 2], r"without gaps, got \[0, 2\]"),
        (torch.rand(2, 1, 28, 28), [0], "each of the 2 support images"),
    ],
)
def test_bad_input_is_explained(support, labels, message):
    with pytest.raises(shiftshot.InputError, match=message):
        tiny_model().adapt(support, torch.tensor(labels))


def test_alignment_aims_at_the_error_of_support_sets_and_lowers_those_above_it(
    benchmark, monkeypatch
):
    monkeypatch.setattr("shiftshot.methods.gr_leo.MOMENTUM", 1.0)
    model, tasks = tiny_model("aligned_leo"), source(benchmark, 8).class_tasks()
    model.solve_and_embed(source(benchmark, 8))
    with torch.no_grad():
        before, after = model.eval().adapt_tasks(tasks.support).errors
    assert before.mean().item() == pytest.approx(model.typical_error.item(), rel=1e-3)
    above = before > model.typical_error
    assert above.any() and (after < before)[above].all() and (after == before)[~above].all()
