"""The fast path against the plain equations, and the small layers against closed forms."""

import pytest
import torch
from torch.distributions import Normal, kl_divergence
from torch.nn import functional as F
from torch.testing import assert_close

from shiftshot.nn import embedder as embedder_module
from shiftshot.nn import layers
from shiftshot.nn.embedder import Embedder
from shiftshot.nn.norms import TaskSpecificNorm
from shiftshot.nn.trunk import Trunk
from shiftshot.training.loop import seeded


def plain(embedder, trunk, images, shots):
    """One task in one pass, with stock operations, in the textbook order where there is one."""

    def norm(layer, x):
        variance, mean = torch.var_mean(x[:shots], (0, 2, 3), correction=0, keepdim=True)
        gain, bias = layer.norm.log_gain.exp()[:, None, None], layer.norm.bias[:, None, None]
        return (x - mean) / (variance + 1e-5).sqrt() * gain + bias

    def convolve(layer, x):
        return F.conv2d(x, layer.weight, padding=1)

    x = images
    for index, (first, *residual) in enumerate(embedder.blocks):
        last = index == len(embedder.blocks) - 1
        window, relu = (x.shape[-1], lambda x: x) if last else (2, F.relu)
        if trunk.moments == "before_pooling":
            x = F.max_pool2d(relu(norm(first, convolve(first, x))), window)
        else:
            x = relu(norm(first, F.max_pool2d(convolve(first, x), window)))
        if residual:
            inner, outer = residual
            x = F.relu(x + norm(outer, convolve(outer, F.relu(norm(inner, convolve(inner, x))))))
    return x.flatten(1)


@pytest.mark.parametrize("moments", ["before_pooling", "after_pooling"])
@pytest.mark.parametrize(("channels", "size"), [(1, 28), (3, 37)])
def test_the_fast_path_equals_the_plain_one_with_gradients(moments, channels, size, monkeypatch):
    monkeypatch.setattr(embedder_module, "CHUNK_VALUES", 20_000)
    trunk = Trunk(widths=(4, 5, 6, 7), residual_after=(1,), moments=moments)
    with seeded(0):
        embedder = Embedder(channels, trunk, TaskSpecificNorm).double()
        for parameter in embedder.parameters():
            parameter.data += 0.3 * torch.randn_like(parameter)
        images = torch.rand(2, 12, channels, size, size).double().requires_grad_()
        direction = torch.randn(2, 12, 7).double()
    assert len(embedder.chunks(images[:, 5:])) > 1

    support, state = embedder.adapt(images[:, :5])
    fast = torch.cat([support, embedder(images[:, 5:], state)], 1)
    slow = torch.stack([plain(embedder, trunk, task, 5) for task in images])
    assert_close(fast, slow)
    inputs = [images, *embedder.parameters()]
    assert_close(*(torch.autograd.grad(result, inputs, direction) for result in (fast, slow)))


def test_descent_on_a_quadratic_has_the_closed_form_and_its_derivative():
    start, curvature = torch.tensor(2.0, requires_grad=True), torch.tensor(3.0, requires_grad=True)
    (end,) = layers.descend(lambda x: curvature * x * x / 2, [start], [0.1], 4)
    assert end.item() == pytest.approx(2 * 0.7**4)
    by_start, by_curvature = torch.autograd.grad(end, (start, curvature))
    assert by_start.item() == pytest.approx(0.7**4)
    assert by_curvature.item() == pytest.approx(2 * 4 * 0.7**3 * -0.1)


def test_the_support_loss_sums_class_means():
    logits = torch.randn(2, 4, 2, generator=torch.Generator().manual_seed(0))
    labels = torch.tensor([[0, 1, 1, 1], [1, 0, 0, 1]])
    expected = sum(
        F.cross_entropy(x[y == c], y[y == c])
        for x, y in zip(logits, labels, strict=True)
        for c in (0, 1)
    )
    assert_close(layers.support_loss(logits, labels), expected)


def test_gaussian_kl_matches_torch_distributions():
    a, b, c, d = torch.rand(4, 5, generator=torch.Generator().manual_seed(0)) + 0.1
    assert_close(layers.gaussian_kl(a, b, c, d), kl_divergence(Normal(a, b), Normal(c, d)))


def test_gradient_reversal_keeps_the_value_and_negates_the_gradient():
    x = torch.tensor(3.0, requires_grad=True)
    y = layers.reverse_gradient(x, 0.5)
    (y * y).backward()
    assert (y.item(), x.grad.item()) == (3.0, -3.0)
