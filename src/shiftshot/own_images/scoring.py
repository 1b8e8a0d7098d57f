"""`shiftshot evaluate --support`: how right `predict` is, with one fixed folder of examples."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.metrics import precision_recall_fscore_support

from shiftshot.common.errors import InputError
from shiftshot.images.faults import Faults
from shiftshot.images.layouts import list_set
from shiftshot.images.reading import frame
from shiftshot.own_images.classifier import FewShotClassifier
from shiftshot.own_images.examples import fit_files, labelled_files
from shiftshot.own_images.figures import check_picture_path
from shiftshot.own_images.options import Options
from shiftshot.own_images.tally import Tally
from shiftshot.transfer.copies import near_copies, representatives
from shiftshot.transfer.embedding import stacked, thumbnails


def evaluate_support(
    support: Path, folder: Path, options: Options, together: bool, confusions: Path | None
) -> dict[str, Any]:
    check_picture_path("--confusions", confusions)
    faults = Faults(as_they_come=True)
    listed = list_set(folder, faults)
    asked = [
        (f, name, d) for d, classes in listed.items() for name, fs in classes.items() for f in fs
    ]
    classifier = FewShotClassifier(**dict(options), together=together)
    fit_files(classifier, examples := labelled_files(support, None, options, faults), support)
    state, parts = classifier._state, []
    for batch, answers in classifier._answered([file for file, *_ in asked], faults):
        places = torch.tensor([framed.position for framed in batch.images])
        parts.append((places, batch.rows, batch.thumbnails(), *answers))
    if not parts:
        raise InputError(f"none of the images in {folder} could be read")
    places, rows, pictures, probabilities, familiarity = map(torch.cat, zip(*parts, strict=True))
    truth, domains = np.array([asked[place][1:] for place in places], object).T
    said = classifier._labels_for(probabilities.numpy(), familiarity.numpy()).astype(object)

    names = [*state.classes.tolist(), *sorted(set(truth) - set(state.classes))]
    for name in names[len(state.classes) :]:
        faults.warn(f"class {name!r} has no example, so all its pictures count as wrong")
    numbers, task = torch.tensor([names.index(name) for name in truth]), state.task
    every = torch.cat([task.inputs, rows]), torch.cat([task.labels, numbers])
    groups = near_copies(task.recogniser.encoder, *every).numpy()
    is_copy = np.isin(groups[len(task.labels) :], groups[: len(task.labels)])
    if is_copy.any():
        faults.warn(
            f"{is_copy.sum():,} of the {len(truth):,} pictures are examples, or near copies of "
            "one. `accuracy_on_new` leaves those out"
        )

    files, tally = list(examples), Tally()
    first = (frame(0, files[row], state.framing).image for row in representatives(task.labels))
    tally.add(names, numbers, probabilities, thumbnails(stacked(first)), pictures)
    if confusions:
        tally.draw(confusions)
    right = said == truth
    precision, recall, _, counts = precision_recall_fscore_support(
        truth, said, labels=names, zero_division=np.nan
    )
    return tally.summary() | {
        "accuracy": _rounded(right.mean()),
        "ci95": _rounded(_half_width(right, groups[len(task.labels) :])),
        "balanced_accuracy": _rounded(np.nanmean(recall)),
        "accuracy_on_new": _rounded(right[~is_copy].mean()) if not is_copy.all() else None,
        **{
            "queries": len(truth),
            "near_copies": int(is_copy.sum()),
            "content": classifier.content_,
        },
        **{"encoder": task.recogniser.encoder.name, "head": options.head, "transductive": together},
        "faults": faults.failures,
        "per_domain": {
            domain: {"accuracy": _rounded(right[domains == domain].mean())}
            for domain in dict.fromkeys(domains)
        },
        "per_class": {
            name: {"precision": _rounded(p), "recall": _rounded(r), "queries": int(count)}
            for name, p, r, count in zip(names, precision, recall, counts, strict=True)
        },
    }


def _half_width(right: np.ndarray, groups: np.ndarray) -> float:
    """Agresti and Coull's interval, in which a group of near copies is one trial."""
    sizes = np.unique(groups, return_counts=True)[1]
    trials = sizes.sum() ** 2 / np.square(sizes).sum()
    share = (right.mean() * trials + 2) / (trials + 4)
    return 1.96 * float(share * (1 - share) / (trials + 4)) ** 0.5


def _rounded(value: float) -> float | None:
    return None if np.isnan(value) else round(float(value), 4)
