import math

import pytest
import torch
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from torch.distributions import Bernoulli, Categorical, Normal, kl_divergence
from torch.testing import assert_close

from conftest import TINY_TRUNK
from shiftshot.data.batches import LabelledImages
from shiftshot.data.episodes import ImageStore
from shiftshot.pretraining.base import PretrainingSpec
from shiftshot.pretraining.diva import Diva, unlabelled_kl
from shiftshot.pretraining.mine import MineSettings, Refinement, fresh_bounds
from shiftshot.pretraining.variational import Gaussian
from shiftshot.studies.thesis.analysis.discriminant import fit_discriminant
from shiftshot.training.loop import seeded


def generator():
    return torch.Generator().manual_seed(0)


def diva(**settings):
    spec = PretrainingSpec(
        settings=settings, trunk=TINY_TRUNK, channels=1, size=28, classes=200, domains=10
    )
    with seeded(0):
        return Diva(spec)


def labelled(benchmark, held_out=False):
    return LabelledImages(
        benchmark, ImageStore(benchmark), benchmark.domains("train"), held_out=held_out
    )


def test_the_last_drawing_of_every_class_is_held_out_in_every_domain(benchmark):
    train, test = labelled(benchmark)[:], labelled(benchmark, held_out=True)[:]
    assert (len(train.rows), len(test.rows)) == (10 * 200 * 9, 10 * 200)
    assert set((test.rows % 10).tolist()) == {9} and 9 not in (train.rows % 10)
    assert (train.rows // 10 == train.domains * 270 + train.classes).all()


def test_an_epoch_shows_each_image_once(benchmark):
    images = labelled(benchmark)
    first, second = (
        torch.cat([images.batch(s, 6000, seed=0).rows for s in range(e, e + 3)]) for e in (0, 3)
    )
    assert len(first.unique()) == len(images) and not torch.equal(first, second)


@pytest.mark.parametrize("convolutional", [False, True])
def test_diva_s_loss_is_minus_equations_54_to_60(benchmark, convolutional):
    model = diva(
        alpha_d=3,
        alpha_y=5,
        beta_d=0.7,
        beta_x=1.1,
        beta_y=1.3,
        likelihood="bernoulli",
        free_nats_x=0,
        convolutional=convolutional,
    )
    batch = labelled(benchmark).batch(0, 8, seed=0)
    losses, z = model.losses_and_samples(batch, generator(), progress=1.0)

    q = {name: Normal(*posterior) for name, posterior in model.encode(batch.images).items()}
    pixels = Bernoulli(
        logits=model.decoder(torch.cat([z["d"], z["x"], z["y"]], 1)), validate_args=False
    )
    objective = (
        pixels.log_prob(batch.images).sum((1, 2, 3))
        - 0.7 * kl_divergence(q["d"], Normal(*model.domain_prior(batch.domains))).sum(1)
        - 1.1 * kl_divergence(q["x"], Normal(0.0, 1.0)).sum(1)
        - 1.3 * kl_divergence(q["y"], Normal(*model.class_prior(batch.classes))).sum(1)
        + 3 * Categorical(logits=model.domain_head(z["d"])).log_prob(batch.domains)
        + 5 * Categorical(logits=model.class_head(z["y"])).log_prob(batch.classes)
    )
    assert_close(losses["loss"], -objective.mean())


def test_the_unlabelled_kl_equals_a_loop_over_classes():
    with seeded(0):
        posterior, priors = (Gaussian(torch.randn(n, 3), torch.rand(n, 3) + 0.2) for n in (4, 5))
        q = Categorical(logits=torch.randn(4, 5))
    expected = kl_divergence(q, Categorical(torch.ones(4, 5))) + sum(
        q.probs[:, y]
        * kl_divergence(Normal(*posterior), Normal(priors.mean[y], priors.spread[y])).sum(1)
        for y in range(5)
    )
    assert_close(unlabelled_kl(posterior, priors, q.logits), expected)


def test_hidden_labels_do_not_reach_the_loss(benchmark):
    model, batch = diva(unlabelled_share=0.5), labelled(benchmark).batch(0, 40, seed=0)
    before, unread = model.losses(batch, generator(), 1.0)["loss"], 0
    for index in range(40):
        batch.classes[index] = 199 - batch.classes[index]
        after = model.losses(batch, generator(), 1.0)["loss"]
        unread, before = unread + int(after == before), after
    assert 12 <= unread <= 28


def test_only_an_unbounded_critic_recovers_the_information_of_correlated_gaussians():
    with seeded(0):
        a, noise = torch.randn(2, 20_000, 2)
        latents, truth = {"a": a, "b": 0.9 * a + math.sqrt(1 - 0.81) * noise}, -math.log(1 - 0.81)
        estimates = {}
        for bound in ("none", "sigmoid"):
            settings = MineSettings(bound=bound, critic_width=32, critic_rate=0.005)
            estimates[bound] = sum(fresh_bounds(latents, settings, 500, generator())["ab"]) / 10
    assert estimates["none"] == pytest.approx(truth, abs=0.15)
    assert 0.3 < estimates["sigmoid"] < 1 < truth


def test_the_critics_take_five_steps_to_each_of_diva_s(benchmark):
    refinement = Refinement(diva(), MineSettings(), torch.device("cpu"))
    steps = []
    for index in range(8):
        refinement.losses(labelled(benchmark).batch(index, 8, seed=0), generator())
        steps.append(
            int(refinement.critics.optimiser.state_dict()["state"].get(0, {"step": 0})["step"])
        )
    assert steps[-1] - steps[-2] == 5
    assert list(refinement.critics.networks) == ["dx", "dy", "xy"]


def test_the_categorical_likelihood_is_a_distribution_over_each_pixel_s_levels():
    logits = torch.randn(2, 3 * 256, 4, 4, generator=generator())
    levels = torch.randint(256, (2, 3, 4, 4), generator=generator())
    pixels = Categorical(logits=logits.unflatten(1, (3, 256)).movedim(2, -1))
    settings = Diva.Settings(likelihood="categorical")
    expected = -pixels.log_prob(levels).sum((1, 2, 3))
    assert_close(settings.reconstruction_loss(logits, levels / 255), expected)
    assert_close(settings.mean_pixels(logits), (pixels.probs * torch.arange(256) / 255).sum(-1))


def test_the_side_trunk_is_that_of_z_d_and_z_x_alone():
    model = diva(side_trunk={"widths": [2, 2, 2, 3], "residual_after": []})
    depths = {z: model.embedder_of(z).map_shape[2] for z in "dxy"}
    assert depths == {"d": 3, "x": 3, "y": TINY_TRUNK["widths"][-1]}


def test_the_discriminant_answers_as_scikit_learn_s():
    labels = torch.arange(600) % 5
    noise = torch.randn(600, 6, generator=generator())
    values = noise @ torch.randn(6, 6, generator=generator()).triu().add(3 * torch.eye(6))
    values += 3 * torch.eye(6)[labels]
    read = fit_discriminant(zip(values.split(128), labels.split(128), strict=True), 5)
    theirs = LinearDiscriminantAnalysis().fit(values.numpy(), labels.numpy())
    expected = torch.from_numpy(theirs.predict_proba(values.numpy()))
    assert_close(
        read(values).softmax(1), expected.float(), atol=0.02, rtol=0
    )  # Ours shrinks a little.
