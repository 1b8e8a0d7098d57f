"""The errors that are left after three more labels a class, asked for by `suggest` or at random.

It starts from one example of every class, and asks for five labels at a time. Errors are a share
of the whole set, in which a picture that has been labelled counts as right.
"""

import numpy as np
import torch
from sets import encoded, parser, show
from torch import Tensor

from shiftshot.own_images.asking import most_worth_asking
from shiftshot.transfer.base import Recogniser, open_backbone
from shiftshot.transfer.calibration import calibrated

MORE_EACH, AT_A_TIME = 3, 5


def errors_left(
    recogniser: Recogniser, rows: Tensor, labels: Tensor, seed: int, at_random: bool
) -> float:
    order = torch.randperm(len(rows), generator=torch.Generator().manual_seed(seed))
    known = [int(order[labels[order] == label][0]) for label in labels.unique()]
    wanted = len(known) * (1 + MORE_EACH)
    if at_random:
        known += [row for row in order.tolist() if row not in known][: wanted - len(known)]
    while True:
        rest = torch.tensor([row for row in order.tolist() if row not in known])
        task = calibrated(recogniser, rows[known], labels[known])
        probabilities = task.answers(rows[rest]).probabilities
        if not (count := min(AT_A_TIME, wanted - len(known))):
            return float((probabilities.argmax(1) != labels[rest]).sum() / len(rows))
        asked = most_worth_asking(probabilities, task.narrow_points(rows[rest]), count)
        known += rest[asked].tolist()


if __name__ == "__main__":
    arguments = parser(__doc__, 10).parse_args()
    recogniser, errors = Recogniser.of(open_backbone()), {}
    for folder in arguments.folders:
        found = encoded(folder, recogniser.encoder)
        given, seeds = (recogniser, found.rows, found.labels()), range(arguments.episodes)
        errors[folder.name] = [
            np.mean([errors_left(*given, seed, at_random) for seed in seeds])
            for at_random in (True, False)
        ]
    errors["Mean"] = np.mean([*errors.values()], 0)
    rows = ([name, a, b, b / a if a else None] for name, (a, b) in errors.items())
    show(["Set", "At random", "By `suggest`", "Ratio"], rows)
