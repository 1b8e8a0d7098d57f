"""`--content auto`, which sees only an episode's examples, beside each of the two recognisers."""

from pathlib import Path

import numpy as np
import torch
from sets import parser, show

from shiftshot.images.faults import Faults
from shiftshot.images.listing import list_classes
from shiftshot.images.reading import Examples
from shiftshot.own_images.choosing import choose, open_recogniser
from shiftshot.own_images.options import Options
from shiftshot.transfer.base import draw_episodes, score_episodes
from shiftshot.transfer.embedding import embed
from shiftshot.transfer.episodes import accuracy

CLASSES, EACH, QUERIES = 7, 14, 9
SHOTS = (1, 5)


def measure(folder: Path, episodes: int) -> list[object]:
    classes = [files[:EACH] for files in list_classes(folder).values()][:CLASSES]
    files = [file for members in classes for file in members]
    members = {str(label): [*map(files.index, own)] for label, own in enumerate(classes)}
    examples, readers, cells = Examples.of(files, [file.parent for file in files]), {}, []
    for content in ("drawings", "photos"):
        recogniser = open_recogniser(Options(), content)
        batches = embed(files, recogniser.encoder, examples.settle(recogniser.framing), Faults())
        readers[content] = recogniser, torch.cat([batch.rows for batch in batches])
    for shot in SHOTS:
        if (queries := min(QUERIES, min(map(len, classes)) - shot)) < 1:
            shot, queries = min(map(len, classes)) - 1, 1
        drawn = draw_episodes(members, min(5, len(classes)), shot, queries, episodes)
        scores = {
            content: [*map(accuracy, score_episodes(*reader, drawn), drawn)]
            for content, reader in readers.items()
        }
        chosen = (
            choose(Options(), [files[r] for r in e.examples], e.labels.tolist()) for e in drawn
        )
        auto = [scores[choice.framing.content][place] for place, choice in enumerate(chosen)]
        cells += [np.mean(values) for values in (*scores.values(), auto)]
    return [folder.name, *cells]


if __name__ == "__main__":
    arguments = parser(__doc__, 10).parse_args()
    headings = [f"{name}, {k}-shot" for k in SHOTS for name in ("Drawings", "Photos", "`auto`")]
    show(["Set", *headings], [measure(folder, arguments.episodes) for folder in arguments.folders])
