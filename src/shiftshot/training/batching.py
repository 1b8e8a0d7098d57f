"""How many images pass through a network at once, and the memory that they take."""

import torch

from shiftshot.nn.embedder import Embedder
from shiftshot.nn.norms import TaskSpecificNorm
from shiftshot.nn.trunk import Trunk

IMAGES_AT_ONCE = {"cpu": 700, "cuda": 8000}  # Of 28x28 pixels. Other GPUs count as cuda.

# Live values for each one that a convolution puts out. MAML's second order sets the bound.
COPIES_IN_TRAINING = 8
COPIES_IN_EVALUATION = 2
COPIES_OF_WEIGHTS = 32  # Gradients, optimiser state, DIVA's three encoders and MAML's copies.
GPU_OVERHEAD = 1 << 30  # A CUDA context, cuDNN's workspaces and the heads.


def images_at_once(device: torch.device, size: int) -> int:
    """Larger images come in fewer, so that memory does not grow with their `size`."""
    return max(1, IMAGES_AT_ONCE["cpu" if device.type == "cpu" else "cuda"] * 28**2 // size**2)


def gpu_bytes_per_job(trunk: Trunk, size: int, channels: int, images_per_step: int) -> int:
    """A bound on the GPU memory of one run, in training or evaluation, without its data set.

    >>> gpu_bytes_per_job(Trunk(name="conv4"), 28, 1, images_per_step=2560) >> 30
    6
    """
    with torch.random.fork_rng([]):
        embedder = Embedder(channels, trunk, TaskSpecificNorm, size=size)
    weights = sum(parameter.numel() for parameter in embedder.parameters())
    evaluation = COPIES_IN_EVALUATION * images_at_once(torch.device("cuda"), size)
    images = max(COPIES_IN_TRAINING * images_per_step, evaluation)
    return GPU_OVERHEAD + 4 * (COPIES_OF_WEIGHTS * weights + images * embedder.values_per_image)
