"""Each norm against its equation, computed by hand with plain loops."""

import pytest
import torch
from torch.testing import assert_close

from shiftshot.methods.twbn_leo import MixedNorm
from shiftshot.methods.wbn_leo import WeightedNorm
from shiftshot.nn import norms

TASKS, CHANNELS = 3, 2


@pytest.fixture
def activations():
    generator = torch.Generator().manual_seed(0)
    offset = torch.arange(TASKS).view(-1, 1, 1, 1, 1)
    draw = (
        torch.randn(TASKS, 9, 2, 2, CHANNELS, generator=generator).double() * (1 + offset) + offset
    )
    return draw[:, :4], draw[:, 4:]


def by_hand(values):
    values = values.flatten().tolist()
    mean = sum(values) / len(values)
    return mean, sum((value - mean) ** 2 for value in values) / len(values)


def standardised(x, mean, variance):
    return (x - mean) / (variance + 1e-5) ** 0.5


def normalise(norm, support, queries, context=None):
    norm.double()
    return norm(queries, norm.adapt(support, context))


def cells():
    return [(task, channel) for task in range(TASKS) for channel in range(CHANNELS)]


def test_naive_norm_is_equations_70_and_71_then_their_running_average(activations):
    support, queries = activations
    norm = norms.NaiveNorm(CHANNELS)
    trained = normalise(norm, support, queries)
    evaluated = normalise(norm.eval(), 5 * support, queries)
    for c in range(CHANNELS):
        mean, variance = by_hand(support[..., c])
        assert_close(trained[..., c], standardised(queries[..., c], mean, variance))
        running = norms.MOMENTUM * mean, 1 + norms.MOMENTUM * (variance - 1)
        assert_close(evaluated[..., c], standardised(queries[..., c], *running))


@pytest.mark.parametrize("training", [True, False])
def test_task_specific_norm_is_equations_72_and_73(activations, training):
    support, queries = activations
    norm = norms.TaskSpecificNorm(CHANNELS).train(training)
    norm.log_gain.data.fill_(1.0), norm.bias.data.fill_(0.5)
    result = normalise(norm, support, queries)
    for t, c in cells():
        expected = standardised(queries[t, ..., c], *by_hand(support[t, ..., c]))
        assert_close(result[t, ..., c], torch.e * expected + 0.5)


def test_pretraining_norm_is_equation_80_even_in_training(activations):
    support, queries = activations
    norm = norms.PretrainingNorm(CHANNELS).train()
    norm.running_mean.fill_(2.0), norm.running_variance.fill_(9.0)
    assert_close(normalise(norm, support, queries), standardised(queries, 2, 9))
    assert (norm.running_mean == 2).all()


def test_tasknorm_blends_the_task_s_moments_with_the_image_s(activations):
    support, queries = activations
    norm = norms.TaskNorm(CHANNELS)
    norm.blend_per_image.data.fill_(0.5), norm.blend_offset.data.fill_(-1.0)
    result, blend = normalise(norm, support, queries), 1 / (1 + torch.e ** -(0.5 * 4 - 1))
    for t, c in cells():
        for i, image in enumerate(queries[t]):
            parts = (blend, *by_hand(support[t, ..., c])), (1 - blend, *by_hand(image))
            mean = sum(share * m for share, m, _ in parts)
            variance = sum(share * (v + (m - mean) ** 2) for share, m, v in parts)
            assert_close(result[t, i, ..., c], standardised(image[..., c], mean, variance))


def weighted_by_hand(support, queries, weights):
    """Equations 88-90, with every activation carrying its task's weights."""
    result = torch.zeros_like(queries)
    for d in range(weights.shape[1]):
        alpha = weights[:, d].view(-1, 1, 1, 1).expand(support.shape[:-1])
        alpha = alpha / alpha.sum()
        for t, c in cells():
            mean = (alpha * support[..., c]).sum()
            variance = (alpha * (support[..., c] - mean) ** 2).sum()
            result[t, ..., c] += weights[t, d] * standardised(queries[t, ..., c], mean, variance)
    return result


WEIGHTS = torch.tensor([[0.9, 0.1], [0.3, 0.7], [0.0, 1.0]]).double()


def test_weighted_norm_is_equations_88_to_90(activations):
    result = normalise(WeightedNorm(CHANNELS, 2), *activations, WEIGHTS)
    assert_close(result, weighted_by_hand(*activations, WEIGHTS))


def test_weighted_norm_s_running_moments_converge_and_skip_absent_domains(activations):
    norm, weights = WeightedNorm(CHANNELS, 3), torch.nn.functional.pad(WEIGHTS, (0, 1))
    for _ in range(300):
        trained = normalise(norm, *activations, weights)
    assert_close(normalise(norm.eval(), 0 * activations[0], activations[1], weights), trained)
    assert (norm.domain_variance[2] == 1).all()


def test_mixed_norm_is_a_convex_combination(activations):
    norm = MixedNorm(CHANNELS, 2)
    norm.mix.data.fill_(1.0)
    share = 1 / (1 + torch.e**-1)
    own = normalise(norms.TaskSpecificNorm(CHANNELS), *activations)
    expected = share * weighted_by_hand(*activations, WEIGHTS) + (1 - share) * own
    assert_close(normalise(norm, *activations, WEIGHTS), expected)
