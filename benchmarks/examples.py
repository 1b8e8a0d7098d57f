"""Examples as real jobs give them: in bursts, and with far more of one class than of another.

With --bursts, the first 8 letters of a file's name say which visit it is from.
"""

from pathlib import Path

import numpy as np
import torch
from sets import balanced_accuracy, encoded, parser, recalls, show, task_of

from shiftshot.transfer.base import Recogniser, open_backbone, open_model
from shiftshot.transfer.fitted import FittedTask
from shiftshot.transfer.sets import EncodedSet

VISITS = (1, 2, 3)
MANY, FEW = (3, 10, 30), 3


def in_bursts(auto: Recogniser, found: EncodedSet, visits: int, seed: int) -> list[float]:
    """Balanced accuracy on the other visits: of `auto`, and of `ridge` with and without merging."""
    rng, members = np.random.default_rng(seed), found.domains[""]
    names, examples, asked = np.array([Path(file).name[:8] for file in found.files]), [], []
    for rows in map(np.array, members.values()):
        is_example = np.isin(names[rows], rng.permutation(np.unique(names[rows]))[:visits])
        examples.append(rows[is_example])
        asked.append(rows[~is_example])
    task, ridge = task_of([*members], examples, asked), Recogniser.of(auto.encoder, "ridge")
    apart = torch.arange(len(task.labels))
    said = FittedTask(ridge, found.rows[task.examples], task.labels, apart).scores(
        found.rows[task.queries]
    )
    right = (
        task.answers.bincount((said.argmax(1) == task.answers).float()) / task.answers.bincount()
    )
    return [*(balanced_accuracy(r, found.rows, task) for r in (auto, ridge)), float(right.mean())]


def lopsided(auto: Recogniser, found: EncodedSet, many: int, seed: int) -> list[float]:
    """Balanced accuracy, and the recall of the larger class, which is `good` if there is one."""
    rng, members = np.random.default_rng(seed), found.domains[""]
    classes = sorted(rng.permutation(sorted(members))[:2].tolist(), key=lambda name: name != "good")
    large, small = (rng.permutation(members[name]) for name in classes)
    held = min(15, len(large) // 4)
    task = task_of(classes, [large[held:][:many], small[:FEW]], [large[:held], small[FEW:][:15]])
    own = recalls(auto, found.rows, task)
    return [float(own.mean()), float(own[0])]


if __name__ == "__main__":
    options = parser(__doc__, 40)
    options.add_argument("--bursts", action="store_true")
    options.add_argument("--drawings", action="store_true")
    arguments = options.parse_args()
    auto = Recogniser.of(open_model() if arguments.drawings else open_backbone())
    sets = {folder.name: encoded(folder, auto.encoder) for folder in arguments.folders}
    seeds = range(arguments.episodes)
    if arguments.bursts:
        show(
            ["Set", "Visits a class", "`auto`", "`ridge`", "`ridge`, counting every frame"],
            (
                [name, n, *np.mean([in_bursts(auto, s, n, seed) for seed in seeds], 0)]
                for name, s in sets.items()
                for n in VISITS
            ),
        )
    else:
        means = {
            name: [np.mean([lopsided(auto, s, n, seed) for seed in seeds], 0) for n in MANY]
            for name, s in sets.items()
        }
        show(
            ["Set", *(f"{n} and {FEW}" for n in MANY)],
            (
                [name, *("{:.3f} / {:.3f}".format(*cell) for cell in cells)]
                for name, cells in means.items()
            ),
        )
