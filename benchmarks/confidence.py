"""What answering "unknown" costs and catches.

Give it several sets of one content. A set's strangers are the pictures of the other sets.
"""

from itertools import product

import numpy as np
import torch
from sets import encoded, parser, show
from torch import Tensor

from shiftshot.transfer.base import Recogniser, draw_episodes, open_backbone, open_model
from shiftshot.transfer.calibration import STRANGER, calibrated
from shiftshot.transfer.fitted import Answers
from shiftshot.transfer.sets import EncodedSet

TASKS = list(product((2, 5), (1, 5)))  # Ways and shots.
THRESHOLDS = (STRANGER, 0.7, 0.9)  # At the first, only the distance from the examples counts.
STRANGERS = 60  # In an episode.


def is_unknown(answers: Answers, below: float) -> Tensor:
    return (answers.probabilities.amax(1) < below) | (answers.familiarity <= STRANGER)


def measure(
    recogniser: Recogniser, found: EncodedSet, foreign: Tensor, way: int, shot: int, count: int
) -> list[float]:
    """Accuracy, mean confidence, and at each threshold the shares that are lost and caught."""
    members, generator = found.domains[""], torch.Generator().manual_seed(0)
    queries, results = min(15, *(len(rows) - shot for rows in members.values())), []
    for episode in draw_episodes(members, min(way, len(members)), shot, queries, count):
        task = calibrated(recogniser, found.rows[episode.examples], episode.labels)
        own = task.answers(found.rows[episode.queries])
        others = task.answers(
            foreign[torch.randint(len(foreign), (STRANGERS,), generator=generator)]
        )
        right = own.probabilities.argmax(1) == episode.answers
        unknown = [(is_unknown(own, t) & right, is_unknown(others, t)) for t in THRESHOLDS]
        shares = [right, own.probabilities.amax(1), *(part for pair in unknown for part in pair)]
        results.append([float(part.double().mean()) for part in shares])
    means = np.mean(results, 0)
    means[2::2] /= means[0]
    return means.tolist()


if __name__ == "__main__":
    options = parser(__doc__, 50)
    options.add_argument("--drawings", action="store_true")
    arguments = options.parse_args()
    recogniser = Recogniser.of(open_model() if arguments.drawings else open_backbone())
    sets = {folder.name: encoded(folder, recogniser.encoder) for folder in arguments.folders}
    scores = {}
    for (name, found), (way, shot) in product(sets.items(), TASKS):
        foreign = torch.cat([other.rows for other in sets.values() if other is not found])
        scores[name, (way, shot)] = measure(
            recogniser, found, foreign, way, shot, arguments.episodes
        )
    columns = [f"{what} at {t:g}" for t in THRESHOLDS for what in ("Lost", "Caught")]
    by_task = {task: np.mean([scores[name, task] for name in sets], 0) for task in TASKS}
    show(["Task", *columns], ([f"{w}-way, {k}-shot", *m[2:]] for (w, k), m in by_task.items()))
    by_set = {name: np.mean([scores[name, task] for task in TASKS], 0) for name in sets}
    show(["Set", *columns], ([name, *means[2:]] for name, means in by_set.items()))
