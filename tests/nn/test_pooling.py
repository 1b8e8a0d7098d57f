import pytest
import torch
from torch.nn import functional as F
from torch.testing import assert_close

from shiftshot.nn.pooling import max_pool


@pytest.mark.parametrize("shape", [(2, 6, 4, 3), (1, 7, 5, 2), (2, 2, 2, 1)])
def test_pooling_and_its_gradient_are_torch_s_even_among_ties(shape):
    generator = torch.Generator().manual_seed(0)
    x = torch.randint(3, shape, generator=generator).float().requires_grad_()
    ours, theirs = max_pool(x, (2, 2)), F.max_pool2d(x.permute(0, 3, 1, 2), 2).permute(0, 2, 3, 1)
    weights = torch.randn(theirs.shape, generator=generator)
    assert_close(ours, theirs)
    assert_close(*(torch.autograd.grad(pooled, x, weights) for pooled in (ours, theirs)))


def test_pooling_has_a_second_derivative():
    x = torch.randn(1, 4, 4, 2, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    assert torch.autograd.gradgradcheck(lambda x: max_pool(x, (2, 2)) ** 2, x.requires_grad_())
