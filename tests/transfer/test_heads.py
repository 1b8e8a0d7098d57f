"""The contract of every head, and the mathematics of each."""

import json
import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from scipy import optimize, stats
from sklearn.linear_model import LogisticRegression
from torch.nn import functional as F
from torch.testing import assert_close

from photos import LABELS, photographs, write_backbone
from shiftshot import FewShotClassifier, InputError
from shiftshot.bilevel.models import domain_loss
from shiftshot.common.modelfile import ModelFile
from shiftshot.own_images.options import Options, with_head
from shiftshot.training.loop import seeded
from shiftshot.transfer.base import (
    Encoder,
    Recogniser,
    class_means,
    draw_episodes,
    head_class,
    head_names,
    open_backbone,
    score_episodes,
)
from shiftshot.transfer.encoders.base import FINAL
from shiftshot.transfer.episodes import accuracy
from shiftshot.transfer.heads.auto import log_evidence
from shiftshot.transfer.together import domain_shift

WIDTH = 60


def made_up(*parts):
    encoder = Encoder()
    names = [FINAL, *parts]
    encoder.parts = {name: slice(n * WIDTH, (n + 1) * WIDTH) for n, name in enumerate(names)}
    return encoder


def clusters(counts, noise=1.0, seed=0):
    """Examples with those counts, and 30 queries of each class."""
    with seeded(seed):
        means = torch.randn(len(counts), WIDTH)
        labels = torch.arange(len(counts)).repeat_interleave(torch.tensor(counts))
        answers = torch.arange(len(counts)).repeat_interleave(30)
        examples, queries = (
            means[y] + noise * torch.randn(len(y), WIDTH) for y in (labels, answers)
        )
    return examples, labels, queries, answers


def score(recogniser, examples, labels, queries, answers):
    return float(
        (recogniser.learn(examples, labels).scores(queries).argmax(1) == answers).float().mean()
    )


@pytest.mark.filterwarnings("ignore:.*has not been pre-trained")
@pytest.mark.parametrize("head", head_names())
def test_a_head_learns_keeps_queries_apart_and_is_saved(head, backbone, tmp_path):
    classifier = FewShotClassifier(backbone=backbone, head=head).fit(photographs()[1:], LABELS[1:])
    queries = photographs(seed=1)
    together = classifier.predict_proba(queries)
    assert classifier.score(queries, LABELS) > 0.9
    assert classifier.predict_proba(queries[5:6])[0] == pytest.approx(together[5], abs=0.02)
    classifier.save(tmp_path / "saved")
    again = FewShotClassifier.load(tmp_path / "saved").predict_proba(queries)
    assert again == pytest.approx(together, abs=1e-4)


@pytest.mark.parametrize("head", ["finetune", "adapters"])
def test_tuning_widens_the_margins_and_leaves_the_backbone_as_it_was(head, backbone):
    classifier = FewShotClassifier(backbone=backbone, head=head).fit(photographs(), LABELS)
    fitted, encoder = classifier._state.task, classifier._state.task.recogniser.encoder.backbone
    before = {name: value.clone() for name, value in encoder.network.state_dict().items()}
    untuned, tuned = (
        Recogniser.of(encoder, head, {"steps": steps, "rate": 0.01}).learn(
            fitted.inputs, fitted.labels
        )
        for steps in (0, 10)
    )
    losses = [
        F.cross_entropy(10 * t.scores(fitted.inputs), fitted.labels) for t in (untuned, tuned)
    ]
    assert losses[1] < 0.9 * losses[0]
    assert_close(dict(encoder.network.state_dict()), before)


def test_logistic_regression_in_the_examples_span_is_the_whole_one():
    examples, labels, queries, _ = clusters([2, 5, 3])
    whole = LogisticRegression(C=10, class_weight="balanced").fit(F.normalize(examples), labels)
    found = Recogniser.of(made_up(), "logistic").learn(examples, labels).scores(queries)
    assert found.numpy() == pytest.approx(whole.predict_log_proba(F.normalize(queries)), abs=0.01)


def test_the_subspace_adapts_as_plain_descent_on_its_matrix_would():
    examples, labels, queries, _ = clusters([3, 3, 2])
    prior = head_class("subspace").pretrain(
        head_class("subspace").Settings(), [clusters([9] * 4)[:2]]
    )
    basis, x = prior.clone().requires_grad_(), F.normalize(examples)
    for _ in range(10):
        loss = domain_loss(x @ basis, class_means(x @ basis, labels), labels)
        basis = basis - torch.autograd.grad(loss, basis)[0]
    expected = F.normalize(queries @ basis) @ F.normalize(class_means(x @ basis, labels)).T
    found = (
        Recogniser.of(made_up(), "subspace", prior=prior).learn(examples, labels).scores(queries)
    )
    assert prior.shape == (WIDTH, 45)
    assert_close(found, expected, atol=1e-4, rtol=1e-4)


def test_the_evidence_is_a_gaussian_s_likelihood_at_its_best_amplitude():
    examples, labels, *_ = clusters([3, 3])
    centred = [(x - x.mean(0)).double() / 5 for x in examples.split(WIDTH // 2, 1)]
    kernels, signs = torch.stack([x @ x.T for x in centred]), 2.0 * labels - 1
    basis = np.linalg.svd(np.ones((1, 6)))[2][1:]  # Centred labels have five degrees of freedom.

    def best(kernel):
        covariance = basis @ (kernel.numpy() + 0.1 * np.eye(6)) @ basis.T
        return -optimize.minimize_scalar(
            lambda a: (
                -stats.multivariate_normal(cov=np.exp(a) * covariance).logpdf(basis @ signs.numpy())
            )
        ).fun

    found = log_evidence(kernels, labels, 0.1)
    assert float(found[0] - found[1]) == pytest.approx(
        best(kernels[0]) - best(kernels[1]), abs=1e-3
    )


@pytest.mark.parametrize("telling", [0, 1, 2])
def test_auto_trusts_the_layer_that_tells_the_classes_apart(telling):
    examples, labels, queries, answers = clusters([8] * 5, noise=1.5)
    with seeded(1):
        rows = [1 + torch.randn(len(x), 4 * WIDTH) for x in (examples, queries)]
    for whole, part in zip(rows, (examples, queries), strict=True):
        whole[:, telling * WIDTH : (telling + 1) * WIDTH] = part
    auto = Recogniser.of(made_up("early", "late", "colours"))
    assert auto.learn(rows[0], labels)._head.shares.argmax() == telling
    assert score(auto, rows[0], labels, rows[1], answers) > 0.9


def test_more_examples_of_one_class_do_not_bias_auto():
    def mean(head, counts):
        recogniser = Recogniser.of(made_up(), head)
        return np.mean([score(recogniser, *clusters(counts, 1.5, seed)) for seed in range(40)])

    even, uneven = [1] * 5, [14, 1, 1, 1, 1]
    assert mean("ridge", uneven) < mean("ridge", even) == mean("auto", even) < mean("auto", uneven)


def test_auto_is_the_same_with_more_examples_than_features():
    examples, labels, queries, _ = clusters([40, 25, 10])
    narrow = Recogniser.of(made_up()).learn(examples, labels).scores(queries)
    wide = made_up()
    wide.parts = {FINAL: slice(0, 200)}
    padded = [F.pad(x, (0, 200 - WIDTH)) for x in (examples, queries)]
    assert_close(
        narrow, Recogniser.of(wide).learn(padded[0], labels).scores(padded[1]), atol=1e-3, rtol=0
    )


def test_together_undoes_a_domain_s_shift_and_takes_no_skew_for_one():
    examples, labels, queries, answers = clusters([5] * 5)
    with seeded(2):
        shifted = queries + 2 * examples[0] + 2 * torch.randn(WIDTH)
    alone = Recogniser.of(made_up())
    assert score(alone, examples, labels, shifted, answers) < 0.6
    assert score(alone.joined(), examples, labels, shifted, answers) > 0.95
    assert domain_shift(examples, labels, queries[:36])[1] == 0
    assert score(alone.joined(), examples, labels, queries[:36], answers[:36]) == 1


def test_episodes_are_fixed_disjoint_and_may_cross_domains():
    here = {name: list(range(20 * n, 20 * n + 20)) for n, name in enumerate("abcd")}
    there = {name: [row + 80 for row in rows] for name, rows in here.items()}
    within, more = (draw_episodes(here, 3, 2, 5, count) for count in (30, 31))
    across = draw_episodes(here, 3, 2, 5, 30, asked=there, skewed=True)
    assert all(torch.equal(a.queries, b.queries) for a, b in zip(within, more, strict=False))
    for episode in (*within, *across):
        rows = torch.cat([episode.examples, episode.queries])
        classes = [episode.classes[n] for n in torch.cat([episode.labels, episode.answers])]
        assert len(rows.unique()) == 21 and ["abcd"[row % 80 // 20] for row in rows] == classes
    assert all(e.queries.min() >= 80 > e.examples.max() for e in across)
    assert np.mean([e.answers.bincount().max() for e in across]) > 8
    rows = torch.eye(4, WIDTH).repeat_interleave(20, 0)
    scored = score_episodes(Recogniser.of(made_up()), rows, within)
    assert set(map(accuracy, scored, within)) == {1}


def test_evaluate_crosses_domains_and_names_what_it_ran(run, backbone, tmp_path):
    for domain, light in (("day", 1), ("dusk", 0.5)):
        for place, (image, label) in enumerate(zip(photographs(), LABELS, strict=True)):
            (tmp_path / domain / label).mkdir(parents=True, exist_ok=True)
            Image.fromarray((light * image).astype("u1")).save(
                tmp_path / f"{domain}/{label}/{place}.png"
            )
    options = "--backbone", backbone, "--way", 3, "--episodes", 4, "--across"
    result = json.loads(run("evaluate", tmp_path, *options, "--together", "--head", "ridge")[1])
    assert list(result["per_domain"]) == ["day -> dusk", "dusk -> day"] and result["queries"] == 4
    assert [result[k] for k in ("encoder", "head", "seed")] == [str(backbone), "ridge", 0]
    assert result["transductive"] and result["skewed"]["accuracy"] > 0.5
    assert "holds one domain" in run("evaluate", tmp_path / "day", *options)[0]
    assert "is not one of adapters, auto" in run("evaluate", tmp_path, *options, "--head", "x")[0]
    with pytest.raises(InputError, match="needs a head on frozen features"):
        FewShotClassifier(backbone=backbone, head="adapters", together=True).fit(
            photographs(), LABELS
        ).predict(photographs())


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize("head", ["finetune", "adapters"])
def test_tuned_blocks_compute_in_the_encoder_s_precision(backbone, head, precision):
    recogniser = Recogniser.of(open_backbone(str(backbone), "cpu", None, precision), head)
    size, seen = recogniser.framing.size, set()
    rows = recogniser.inputs(torch.randint(256, (4, 3, size, size), dtype=torch.uint8))
    layer = next(m for _, m in recogniser.encoder.modules() if isinstance(m, torch.nn.Linear))
    with layer.register_forward_hook(lambda _, __, result: seen.add(result.dtype)):
        recogniser.learn(rows, torch.tensor([0, 0, 1, 1])).scores(rows)
    assert seen == {getattr(torch, precision)}


def test_a_prior_knows_its_backbone_by_its_weights(backbone, tmp_path, monkeypatch):
    encoder = open_backbone(str(backbone), "cpu", None, "float32")
    prior = torch.eye(encoder.parts["final"].stop)[:, :5]
    spec = {"encoder": "someone/model", "weights": encoder.weights_digest}
    ModelFile("prior", spec, {"final": prior}).write(tmp_path / "subspace.safetensors")
    monkeypatch.setattr("shiftshot.own_images.options.RELEASED", tmp_path)
    copy = open_backbone(str(shutil.copytree(backbone, tmp_path / "copy")), "cpu", None, "bfloat16")
    assert torch.equal(with_head(copy, Options(head="subspace")).prior, prior)
    other = open_backbone(str(write_backbone(tmp_path / "other", 1)))
    with pytest.warns(UserWarning, match="has not been pre-trained"):
        assert with_head(other, Options(head="subspace")).prior is None
