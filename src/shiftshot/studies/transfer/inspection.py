"""`Inspector` on one set, beside the distance between whole pictures and plain patch matching."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from torch import Tensor

from shiftshot.common.config import Config
from shiftshot.common.errors import InputError
from shiftshot.common.seeds import derive_seed
from shiftshot.images.faults import Faults
from shiftshot.images.listing import list_classes, walk_images
from shiftshot.inspection.bank import nearest_distances, score_of
from shiftshot.inspection.inspector import reader_for
from shiftshot.inspection.layout import is_mvtec
from shiftshot.inspection.normals import Normals
from shiftshot.inspection.storage import Settings
from shiftshot.studies.transfer import settings as benchmark
from shiftshot.studies.transfer.inputs import SetSource
from shiftshot.transfer.copies import near_copies
from shiftshot.transfer.embedding import embed
from shiftshot.transfer.encoders.backbone import open_backbone

NORMAL_COUNTS = (1, 5, 20)
FEWEST_NORMAL_QUERIES = 5
MOST_QUERIES = 30  # Of each kind, in one draw.
PLAIN_SHARE = 0.01  # Of the patches, in AnomalyDINO's score.


class Files(NamedTuple):
    to_learn: list[Path]
    normal: list[Path]  # To ask about. They may be those to learn from too.
    unusual: list[Path]


class InspectionSource(SetSource):
    normal: str

    @staticmethod
    def entries(settings: benchmark.Settings) -> Mapping[str, Config]:
        return settings.inspection

    def pictures(self) -> Files:
        if not (folder := self.locate()):
            raise InputError(f"{self.name}: there is no folder {self.folder}")

        def sample(files: Sequence[Path]) -> list[Path]:
            return sorted(files, key=lambda f: derive_seed(f.parent.name, f.name))[: self.per_class]

        classes = list_classes(folder / "test" if is_mvtec(folder) else folder)
        name = next(iter(classes)) if self.is_generated() else self.normal
        if name not in classes or len(classes) < 2:
            raise InputError(f"{self.name}: needs a class {name!r}, and at least one other")
        normal = sample(classes.pop(name))
        to_learn = sample([*walk_images(folder / "train" / name)]) if is_mvtec(folder) else normal
        return Files(to_learn, normal, [f for files in classes.values() for f in sample(files)])


@dataclass(frozen=True)
class Read:
    patches: list[list[Tensor]]
    wholes: Tensor  # Unit vectors.


def score_inspection(
    source: InspectionSource, backbone: str, device: str, draws: int
) -> dict[str, Any]:
    """By the number of normal pictures: the means over the draws, and our AUC in each."""
    files, faults = source.pictures(), Faults()
    every = list(dict.fromkeys([*files.to_learn, *files.normal, *files.unusual]))
    settings = Settings.model_validate({"backbone": backbone, "device": device})
    reader, whole = reader_for(files.to_learn, settings), open_backbone(backbone, device)
    rows = torch.cat([b.rows for b in embed(every, whole, whole.framing, faults, cached=False)])
    patches = [patched.layers for patched in reader.read(every, faults)]
    faults.raise_all()
    visits = np.array(source.groups(every) or range(len(every)))
    read = Read(patches, whole.likeness_points(rows))
    to_learn, normal, unusual = (np.array([*map(every.index, part)]) for part in files)
    spare = FEWEST_NORMAL_QUERIES if files.to_learn == files.normal else 0

    results = {}
    for count in dict.fromkeys(min(n, len(to_learn) - spare) for n in NORMAL_COUNTS):
        found = []
        for draw in range(draws):
            rng = np.random.default_rng(derive_seed("inspection", count, draw))
            learned = _draw(rng, to_learn, visits, count)
            held_out = normal[~np.isin(visits[normal], visits[learned])]
            asked = [rng.permutation(part)[:MOST_QUERIES] for part in (held_out, unusual)]
            groups = near_copies(whole, rows[learned], torch.zeros(len(learned), dtype=torch.long))
            found.append(_score_draw(read, learned, groups.tolist(), *asked))
        means = {
            key: float(np.mean([f[key] for f in found if key in f]))
            for key in {k: 0 for f in found for k in f}
        }
        results[f"normal{count}"] = means | {"auc_by_draw": [f["auc"] for f in found]}
    return {
        "size": reader.backbone.size,
        "precision": str(reader.backbone.dtype),
        "scores": results,
    }


def _draw(
    rng: np.random.Generator, among: np.ndarray, visits: np.ndarray, count: int
) -> np.ndarray:
    """From as many visits as may be used, which leaves a third of them to ask about."""
    own = rng.permutation(np.unique(visits[among]))
    has_bursts = len(own) < len(among)
    usable = own[: max(1, 2 * len(own) // 3)] if has_bursts else own
    frames = [rng.permutation(among[visits[among] == visit]) for visit in usable]
    in_turn = [
        part[rank] for rank in range(max(map(len, frames))) for part in frames if rank < len(part)
    ]
    return np.array(in_turn[:count])


def _score_draw(
    read: Read, learned: np.ndarray, groups: list[int], normal: np.ndarray, unusual: np.ndarray
) -> dict[str, float]:
    asked, truth = np.concatenate([normal, unusual]), [False] * len(normal) + [True] * len(unusual)
    normals = Normals.of((read.patches[row] for row in learned), groups)
    ours = np.array([score_of(normals.bank.distances(read.patches[row])) for row in asked])
    last = torch.cat([read.patches[row][-1].flatten(0, 1) for row in learned])
    distances = (nearest_distances(read.patches[row][-1].flatten(0, 1), last) for row in asked)
    plain = [float(d.topk(max(1, round(PLAIN_SHARE * len(d)))).values.mean()) for d in distances]
    whole = -(read.wholes[asked.tolist()] @ read.wholes[learned.tolist()].T).amax(1)
    scores = {"auc": ours, "auc_whole_pictures": whole.numpy(), "auc_last_layer": plain}
    found = {name: float(roc_auc_score(truth, values)) for name, values in scores.items()}
    if threshold := normals.threshold(Settings().false_alarms):
        flagged = ours > threshold.score
        found |= {
            "false_alarms": flagged[: len(normal)].mean(),
            "caught": flagged[len(normal) :].mean(),
        }
        found["promised"] = threshold.promised
    return found
