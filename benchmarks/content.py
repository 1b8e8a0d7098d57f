"""`--content auto`, which sees only an episode's examples, beside each of the two recognisers."""

from pathlib import Path

import numpy as np
import torch
from sets import balanced_accuracy, draw_task, parser, show

from shiftshot.images.faults import Faults
from shiftshot.images.listing import list_classes
from shiftshot.own_images.choosing import Choice
from shiftshot.own_images.options import Options
from shiftshot.own_images.readers import Readers
from shiftshot.transfer.sets import EncodedSet

CLASSES, EACH = 6, 20
TASKS = {"1-shot": [1] * 5, "3-shot": [3] * 5, "5-shot": [5] * 5, "15 and 3": [15, 3]}


def measure(folder: Path, episodes: int) -> list[str]:
    classes = {name: files[:EACH] for name, files in [*list_classes(folder).items()][:CLASSES]}
    first = Choice.of(Options(), "photos", "")
    found = EncodedSet.read({"": classes}, first.recogniser.encoder, first.framing, Faults())
    readers, cells = Readers(Options(), first, found, is_fixed=False), []
    for counts in TASKS.values():
        scores = []
        for seed in range(episodes):
            task = draw_task(found.domains[""], counts, seed, queries=5)
            chosen, _ = readers.for_examples(task.examples, task.labels)
            both = [readers.read_as(content) for content in ("drawings", "photos")]
            own = [balanced_accuracy(recogniser, rows, task) for recogniser, rows in both]
            scores.append([*own, own[chosen is both[1][0]]])
        cells.append("{:.2f} / {:.2f} / {:.3f}".format(*np.mean(scores, 0)))
    return [folder.name, *cells]


if __name__ == "__main__":
    arguments = parser(__doc__, 20).parse_args()
    torch.set_num_threads(1)
    print("Each cell has the balanced accuracy as drawings / as photos / as `auto` chooses.\n")
    show(["Set", *TASKS], [measure(folder, arguments.episodes) for folder in arguments.folders])
