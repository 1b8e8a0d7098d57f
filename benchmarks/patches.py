"""The head `patches` beside `auto`, on the same episodes of up to 5 ways."""

import numpy as np
from sets import encoded, parser, show

from shiftshot.transfer.base import Recogniser, draw_episodes, open_backbone, score_episodes
from shiftshot.transfer.episodes import accuracy
from shiftshot.transfer.heads.patches import PATCHES

SHOTS = (1, 5)

if __name__ == "__main__":
    arguments, backbone = parser(__doc__, 40).parse_args(), open_backbone()
    auto, patches = Recogniser.of(backbone), Recogniser.of(backbone, "patches")
    table = []
    for folder in arguments.folders:
        found, cells = encoded(folder, patches.encoder), []
        members, groups = found.domains[""], found.groups(backbone).tolist()
        plain = found.rows[:, : patches.encoder.parts[PATCHES].start]
        for shot in SHOTS:
            drawn = draw_episodes(
                members, min(5, len(members)), shot, 4, arguments.episodes, groups=groups
            )
            for recogniser, rows in ((auto, plain), (patches, found.rows)):
                cells.append(
                    np.mean([*map(accuracy, score_episodes(recogniser, rows, drawn), drawn)])
                )
        table.append([folder.name, *cells])
    show(["Set", *(f"`{head}`, {k}-shot" for k in SHOTS for head in ("auto", "patches"))], table)
