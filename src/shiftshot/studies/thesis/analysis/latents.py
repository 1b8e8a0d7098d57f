"""How well DIVA's three latents keep apart: correlations, probes and maps (Figures 13, 15, 20)."""

from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np
import torch
from matplotlib.figure import Figure

from shiftshot.data.benchmark import Benchmark
from shiftshot.data.episodes import ImageStore
from shiftshot.pretraining.diva import Diva
from shiftshot.pretraining.variational import Gaussian
from shiftshot.report.style import new_figure
from shiftshot.studies.thesis.analysis.maps import draw_map, tsne
from shiftshot.studies.thesis.analysis.probes import probe

FOLDS = 10


@dataclass(frozen=True)
class Encoded:
    latents: dict[str, np.ndarray]  # Posterior means [images, width].
    classes: np.ndarray
    domains: np.ndarray
    drawings: np.ndarray  # Each image's position within its class.
    nats: dict[str, np.ndarray] = field(default_factory=dict)  # Each posterior's KL to its prior.


@torch.no_grad()
def encode(diva: Diva, benchmark: Benchmark, classes: int, drawings: int) -> Encoded:
    """Encode a seeded choice of training classes, in the domains that `diva` was trained on."""
    domains = benchmark.domains("train", "test")
    if diva.spec.domains != len(domains):
        domains = benchmark.domains("train")[: diva.spec.domains]
    chosen = np.random.default_rng(0).permutation(benchmark.classes("train"))[:classes]
    cells = [
        (d, c, i)
        for d in domains
        for c in chosen
        for i in range(min(drawings, benchmark.counts[d, c]))
    ]
    domain, label, drawing = np.transpose(cells)
    rows, store = torch.from_numpy(benchmark.starts[domain, label] + drawing), ImageStore(benchmark)
    parts = [diva.encode(store[chunk]) for chunk in rows.split(256)]
    posteriors = {
        z: Gaussian(*map(torch.cat, zip(*(part[z] for part in parts), strict=True)))
        for z in diva.widths
    }
    nats = diva.divergences(
        posteriors,
        torch.from_numpy(np.searchsorted(domains, domain)),
        torch.from_numpy(np.searchsorted(benchmark.classes("train"), label)),
    )
    means = {z: posterior.mean.numpy() for z, posterior in posteriors.items()}
    return Encoded(means, label, domain, drawing, {z: kl.numpy() for z, kl in nats.items()})


def correlation(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Pearson's correlation between columns. A constant column correlates with nothing."""
    a, b = ((x - x.mean(0)) / np.maximum(x.std(0), 1e-12) for x in (first, second))
    return np.asarray(a.T @ b / len(a))


def disentanglement(encoded: Encoded) -> dict[str, Any]:
    """Correlations between the latents, what a linear probe reads from each, and its nats.

    A latent's nats are its mean KL to its prior: what it says about an image beyond the image's
    label. A latent with none is unused, and a probe's failure to read it then means nothing.
    """

    def between(rows: np.ndarray | slice) -> dict[str, float]:
        return {
            a + b: float(
                np.abs(correlation(encoded.latents[a][rows], encoded.latents[b][rows])).mean()
            )
            for a, b in combinations(encoded.latents, 2)
        }

    pairs = between(slice(None))
    # Folds of drawings, so that each has the same classes and domains.
    folds = [encoded.drawings % FOLDS == fold for fold in np.unique(encoded.drawings % FOLDS)]
    train = encoded.drawings % 4 != 1
    targets = {"class": encoded.classes, "domain": encoded.domains}
    return {
        "mean_absolute_correlation": float(np.mean(list(pairs.values()))),
        "correlation_by_pair": pairs,
        "correlation_by_fold": [float(np.mean(list(between(fold).values()))) for fold in folds],
        "probe_accuracy": {
            f"z_{z}": {name: float(probe(values, y, train).mean()) for name, y in targets.items()}
            for z, values in encoded.latents.items()
        },
        "nats": {f"z_{z}": float(kl.mean()) for z, kl in encoded.nats.items()},
        "probe_chance": {name: 1 / len(np.unique(y)) for name, y in targets.items()},
    }


def class_leak(encoded: Encoded) -> dict[str, Any]:
    """What probes read of the class from z_y, and from the two latents that should not hold it."""
    train = encoded.drawings % 4 != 1
    read = {f"z_{z}": values for z, values in encoded.latents.items()}
    read["z_d_and_z_x"] = np.hstack([read["z_d"], read["z_x"]])
    hits = {name: probe(values, encoded.classes, train) for name, values in read.items()}
    # An image recurs in every domain, so the sample is one of images.
    _, image = np.unique(
        [encoded.classes[~train], encoded.drawings[~train]], axis=1, return_inverse=True
    )
    by_image = np.bincount(image, hits["z_d_and_z_x"]) / np.bincount(image)
    return {
        "accuracy": {name: float(found.mean()) for name, found in hits.items()},
        "chance": 1 / len(np.unique(encoded.classes)),
        "correct": {"z_d_and_z_x": by_image.tolist()},
    }


def correlation_figure(encoded: Encoded, title: str, data: str) -> Figure:
    joined = np.concatenate(list(encoded.latents.values()), 1)
    figure = new_figure(5.8, 5.1, f"{title}: correlation of latents", data)
    axes = figure.subplots()
    image = axes.imshow(correlation(joined, joined), cmap="RdBu_r", vmin=-1, vmax=1)
    edges = np.cumsum([0, *(z.shape[1] for z in encoded.latents.values())]) - 0.5
    for edge in edges:
        axes.axhline(edge, color="black", linewidth=0.7)
        axes.axvline(edge, color="black", linewidth=0.7)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(
            (edges[1:] + edges[:-1]) / 2, [f"$z_{z}$" for z in encoded.latents], fontsize=12
        )
    axes.tick_params(length=0)
    figure.colorbar(image, shrink=0.8, label="Pearson correlation of posterior means")
    return figure


def latent_maps(encoded: Encoded, benchmark: Benchmark, title: str) -> Figure:
    figure = new_figure(9, 8.6, f"{title}: t-SNE of latents", benchmark.index.source.name)
    labels = {
        "domain": [benchmark.domain_names[d] for d in encoded.domains],
        "class": [_short(benchmark.class_names[c]) for c in encoded.classes],
    }
    for row, z in zip(figure.subplots(2, 2), "dy", strict=True):
        points = tsne(encoded.latents[z])
        for axes, (kind, names) in zip(row, labels.items(), strict=True):
            draw_map(axes, points, names, f"$z_{z}$ by {kind}")
    return figure


def _short(name: str) -> str:
    """`Japanese_(katakana)/character07` -> `Japanese 07`."""
    alphabet, found, number = name.partition("/character")
    return f"{alphabet.partition('_(')[0].replace('_', ' ')} {number}" if found else name
