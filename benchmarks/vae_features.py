"""How much of the class a linear head can read from each block of the VAE's trunk.

The head is Fisher's discriminant, fitted in closed form on training classes, so no training budget
limits it. The same trunk with random filters stands beside it. Run it after `dvc repro vae`.
"""

import numpy as np
import torch
from scipy.linalg import eigh
from tabulate import tabulate
from torch import Tensor
from torch.nn import functional as F

from shiftshot.data.benchmark import Benchmark
from shiftshot.nn.embedder import Embedder
from shiftshot.pretraining.vae import Vae

WAY, CODE, EPISODES, RIDGE = 20, 128, 200, 0.1


def drawings(benchmark: Benchmark, split: str, domains: np.ndarray) -> Tensor:
    """[classes, drawings, 1, size, size], with class n in the domain `domains[n]`."""
    starts = benchmark.starts[domains, benchmark.classes(split)]
    rows = starts[:, None] + np.arange(benchmark.counts.min())
    return torch.from_numpy(benchmark.images[rows]) / 255


@torch.no_grad()
def blocks(embedder: Embedder, images: Tensor, moments_from: Tensor) -> list[Tensor]:
    """The flattened maps [classes, drawings, values] of the last three blocks."""
    state = embedder.train().maps(moments_from[None], None)[1]
    maps = [embedder.maps(of_class[None], state)[0][1:] for of_class in images]
    return [torch.cat(block).flatten(2).float() for block in zip(*maps, strict=True)]


def discriminant(features: Tensor) -> tuple[Tensor, Tensor]:
    means = features.mean(1)
    within, between = (features - means[:, None]).flatten(0, 1).T.cov(), means.T.cov()
    within += RIDGE * within.diagonal().mean() * torch.eye(len(within))
    last = [len(within) - CODE, len(within) - 1]
    return means.mean(0), torch.from_numpy(eigh(between, within, subset_by_index=last)[1])


def one_shot_accuracy(codes: Tensor, generator: torch.Generator) -> float:
    codes, right = F.normalize(codes, dim=-1), []
    for _ in range(EPISODES):
        task = codes[torch.randperm(len(codes), generator=generator)[:WAY]]
        task = task[:, torch.randperm(task.shape[1], generator=generator)]
        right.append((task[:, 1:] @ task[:, 0].T).argmax(-1) == torch.arange(WAY)[:, None])
    return float(torch.stack(right).float().mean())


def measure(embedder: Embedder, benchmark: Benchmark) -> list[float]:
    """Each block's accuracy on validation classes, over the training domains."""
    domains, generator = benchmark.domains("train"), torch.Generator().manual_seed(0)
    training = drawings(benchmark, "train", np.resize(domains, len(benchmark.classes("train"))))
    heads = [discriminant(block) for block in blocks(embedder, training, training[:, 0])]
    scores = []
    for domain in domains:
        maps = blocks(embedder, drawings(benchmark, "val", np.array(domain)), training[:, 0])
        codes = [(block - mean) @ axes for block, (mean, axes) in zip(maps, heads, strict=True)]
        scores.append([one_shot_accuracy(block, generator) for block in codes])
    return np.mean(scores, 0).tolist()


if __name__ == "__main__":
    torch.manual_seed(0)
    benchmark, vae = Benchmark.open("data/benchmark"), Vae.load("models/vae.safetensors")
    trunks = {"VAE": vae.class_embedder(), "Random filters": Vae(vae.spec).class_embedder()}
    shapes = ["x".join(map(str, shape)) for shape in trunks["VAE"].map_shapes[1:]]
    rows = [[name, *measure(trunk, benchmark)] for name, trunk in trunks.items()]
    print(tabulate(rows, ["Trunk", *shapes], "github", ".3f"))
