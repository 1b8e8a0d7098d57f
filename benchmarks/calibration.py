"""Mean confidence beside accuracy, within each set, or with --across from one domain to another.

An episode has up to 5 ways, and its queries are no near copies of its examples.
"""

from itertools import permutations

import numpy as np
from sets import parser, show

from shiftshot.images.faults import Faults
from shiftshot.images.listing import list_domains
from shiftshot.transfer.base import (
    Recogniser,
    draw_episodes,
    open_backbone,
    open_model,
    score_episodes,
)
from shiftshot.transfer.sets import EncodedSet, Members

SHOTS, QUERIES, EACH = (1, 3, 5), 8, 30


def measure(
    recogniser: Recogniser, found: EncodedSet, given: Members, asked: Members | None, count: int
) -> list[str]:
    groups, cells = found.groups(recogniser.encoder).numpy(), []
    for shot in SHOTS:
        sizes = {
            name: len(rows) - (np.bincount(groups[rows]).max() if not asked else 0)
            for name, rows in given.items()
        }
        members = {name: rows for name, rows in given.items() if sizes[name] >= shot}
        if len(members) < 2:
            cells.append("")
            continue
        drawn = draw_episodes(
            members,
            min(5, len(members)),
            shot,
            QUERIES,
            count,
            asked=asked,
            groups=None if asked else groups.tolist(),
        )
        scored = zip(
            score_episodes(recogniser, found.rows, drawn, calibrated=True), drawn, strict=True
        )
        means = [((p.argmax(1) == e.answers).double().mean(), p.amax(1).mean()) for p, e in scored]
        cells.append("{:.3f} / {:.3f}".format(*np.mean(means, 0)))
    return cells


if __name__ == "__main__":
    options = parser(__doc__, 30)
    options.add_argument("--drawings", action="store_true")
    options.add_argument("--across", action="store_true")
    arguments, table = options.parse_args(), []
    recogniser = Recogniser.of(open_model() if arguments.drawings else open_backbone())
    for folder in arguments.folders:
        listed = {
            d: {c: f[:EACH] for c, f in classes.items()}
            for d, classes in list_domains(folder).items()
        }
        found = EncodedSet.read(listed, recogniser.encoder, recogniser.framing, Faults())
        domains = found.domains
        for first, second in (
            permutations(domains, 2) if arguments.across else zip(domains, domains, strict=True)
        ):
            asked = domains[second] if arguments.across else None
            name = f"{first} to {second}" if asked else first
            table.append(
                [name, *measure(recogniser, found, domains[first], asked, arguments.episodes)]
            )
    print("Each cell has the accuracy / the mean confidence.\n")
    show(["Set", *(f"{shot}-shot" for shot in SHOTS)], table)
