"""t-SNE maps with named centroids (Figures 20 and 22)."""

from collections.abc import Sequence

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from threadpoolctl import threadpool_limits

from shiftshot.report.style import words


def tsne(values: np.ndarray) -> np.ndarray:
    from sklearn.manifold import TSNE

    with threadpool_limits(1):
        perplexity = min(30, (len(values) - 1) / 3)
        return np.asarray(
            TSNE(perplexity=perplexity, max_iter=500, random_state=0).fit_transform(values)
        )


def draw_map(axes: Axes, points: np.ndarray, labels: Sequence[str], title: str) -> None:
    names, colours = list(dict.fromkeys(labels)), mpl.colormaps["tab20"]
    low, extent = points.min(0), np.ptp(points, axis=0) + 1e-9
    points = (points - low) / extent
    taken: list[np.ndarray] = []
    for index, name in enumerate(names):
        members = points[np.asarray(labels) == name]
        colour = colours((2 * index + index // 10) % 20)
        axes.scatter(members[:, 0], members[:, 1], s=10, color=colour, alpha=0.75, linewidths=0)
        centroid = members.mean(0)
        axes.scatter(
            centroid[0],
            centroid[1],
            s=26,
            color=colour,
            edgecolors="black",
            linewidths=0.7,
            zorder=3,
        )
        taken.append(_free_spot(centroid, len(name), taken))
        x, y, _ = taken[-1]
        axes.plot([centroid[0], x], [centroid[1], y], color="0.45", linewidth=0.4)
        backing = {"facecolor": "white", "alpha": 0.85, "pad": 0.6, "linewidth": 0}
        axes.text(x, y, words(name), ha="center", va="center", size=7, bbox=backing, zorder=4)
    axes.set(title=title, xticks=[], yticks=[], xlim=(-0.12, 1.12), ylim=(-0.08, 1.1))
    axes.spines[:].set(visible=True, color="0.8")


def _free_spot(centroid: np.ndarray, letters: int, taken: list[np.ndarray]) -> np.ndarray:
    """The nearest place, and the half-width, for a name that covers no other."""
    half_width = 0.009 * letters + 0.01
    offsets = [(0.12 * across, 0.05 * up) for across in range(-3, 4) for up in range(-8, 9) if up]
    for across, up in sorted(offsets, key=lambda offset: (np.hypot(*offset), -offset[1])):
        x, y = centroid[0] + across, centroid[1] + up
        if all(
            abs(x - other[0]) > half_width + other[2] or abs(y - other[1]) > 0.045
            for other in taken
        ):
            break
    return np.array([x, y, half_width])
