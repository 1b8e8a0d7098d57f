"""The learning rates of the heads that have one, at 5-way 5-shot. Give it development sets only."""

import numpy as np
from sets import encoded, parser, show

from shiftshot.transfer.base import Recogniser, draw_episodes, open_backbone, score_episodes
from shiftshot.transfer.episodes import accuracy

BACKBONE = "timm/resnet18.a1_in1k"
TRIED: dict[str, list[dict[str, float]]] = {
    "nearest_mean": [{}],
    "subspace": [{"adaptation_rate": rate} for rate in (0.1, 1.0, 3.0)],
    "finetune": [{"rate": rate} for rate in (1e-4, 3e-4, 1e-3)],
    "adapters": [{"rate": rate} for rate in (3e-4, 1e-3, 3e-3)],
}

if __name__ == "__main__":
    arguments, table = parser(__doc__, 4).parse_args(), []
    for head, options in TRIED.items():
        recognisers = [Recogniser.of(open_backbone(BACKBONE), head, each) for each in options]
        sets = [encoded(folder, recognisers[0].encoder) for folder in arguments.folders]
        for recogniser, settings in zip(recognisers, options, strict=True):
            means = []
            for found in sets:
                queries = min(15, *(len(rows) - 5 for rows in found.domains[""].values()))
                drawn = draw_episodes(found.domains[""], 5, 5, queries, arguments.episodes)
                scores = score_episodes(recogniser, found.rows, drawn)
                means.append(np.mean([*map(accuracy, scores, drawn)]))
            table.append([head, *(settings.values() or [""]), *means, np.mean(means)])
    show(["Head", "Rate", *(folder.name for folder in arguments.folders), "Mean"], table, 4)
