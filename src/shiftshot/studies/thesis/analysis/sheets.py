"""Sheets of example images: the domains (Figure 11) and DIVA's reconstructions (14 and 16-19)."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.figure import Figure

from shiftshot.data.benchmark import Benchmark
from shiftshot.report.style import new_figure, show_tiles, words

KEPT_LATENTS = ("dxy", "xy", "dy", "dx")


def held_out_example(benchmark: Benchmark, domain: int, choice: int) -> np.ndarray:
    """The last image of a training class, which pre-training never sees, in [0, 1]."""
    present = [c for c in benchmark.classes("train") if benchmark.counts[domain, c]]
    cell = domain, present[(17 + 97 * choice) % len(present)]
    return benchmark.images[benchmark.starts[cell] + benchmark.counts[cell] - 1] / np.float32(255)


def domain_sheet(benchmark: Benchmark) -> Figure:
    def tiles(domain: int) -> np.ndarray:
        return np.stack([held_out_example(benchmark, domain, choice) for choice in range(6)])

    return _by_domain(benchmark, "The domains", tiles, [], 6)


def reconstruction_sheet(
    benchmark: Benchmark, title: str, reconstruct: Callable[[np.ndarray, str], np.ndarray]
) -> Figure:
    def tiles(domain: int) -> np.ndarray:
        image = held_out_example(benchmark, domain, domain)[None]
        return np.concatenate([image, *(reconstruct(image, kept) for kept in KEPT_LATENTS)])

    columns = ["input", *("$" + "".join(f"z_{z}" for z in kept) + "$" for kept in KEPT_LATENTS)]
    return _by_domain(
        benchmark, f"{title}: reconstructions from subsets of latents", tiles, columns, 5
    )


def _by_domain(
    benchmark: Benchmark,
    title: str,
    tiles: Callable[[int], np.ndarray],
    columns: Sequence[str],
    width: int,
) -> Figure:
    groups = {
        "Training domains": benchmark.domains("train"),
        "Test domains": benchmark.domains("test"),
    }
    height = 0.55 * max(map(len, groups.values())) + 0.9
    figure = new_figure(2 * (0.55 * width + 1.1), height, title, benchmark.index.source.name)
    for axes, (heading, domains) in zip(figure.subplots(1, 2), groups.items(), strict=True):
        names = [words(benchmark.domain_names[d]) for d in domains]
        show_tiles(axes, np.stack([tiles(d) for d in domains]), names, list(columns))
        axes.set_title(heading)
    return figure
