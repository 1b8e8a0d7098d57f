"""All of params.yaml, checked before anything trains.

Only the `check` stage imports this. Other stages read just their own keys, so that editing the
schema retrains nothing.
"""

from typing import Any, Literal

import numpy as np
from pydantic import Field

from shiftshot.analysis.budget import AnalysisBudget
from shiftshot.bilevel import settings as bilevel_settings
from shiftshot.common.config import Config, parse
from shiftshot.common.errors import InputError, unknown
from shiftshot.data import glyphs, omniglot
from shiftshot.data.colour import ColourDataset
from shiftshot.data.episodes import TaskShape, check_counts
from shiftshot.data.folders import plan_folder
from shiftshot.data.settings import DataSettings
from shiftshot.methods.base import lineage, method_class, method_names
from shiftshot.nn.embedder import Trunk
from shiftshot.nn.norms import NORMS, NormName
from shiftshot.pipeline.embeddings import SCRATCH
from shiftshot.pipeline.meta_training import Run
from shiftshot.pipeline.pretraining import PretrainingRun
from shiftshot.pipeline.robust_runs import RobustBudget, RobustRun
from shiftshot.pretraining.classifier import Classifier
from shiftshot.pretraining.diva import Diva
from shiftshot.pretraining.mine import MineBudget, MineRun, MineSettings
from shiftshot.pretraining.vae import Vae
from shiftshot.training.evaluation import Protocol
from shiftshot.training.hardware import Hardware
from shiftshot.training.loop import Validation
from shiftshot.training.meta import MetaBudget
from shiftshot.training.optimiser import Rates
from shiftshot.training.supervised import BatchBudget


class ColourBudget(Config):
    dataset: ColourDataset
    per_class: int = Field(ge=2)
    total_images: int = Field(ge=1)


class Profile(Config):
    dataset: Literal["omniglot", "glyphs"]
    trunk: Trunk
    meta: MetaBudget
    pretrain: BatchBudget
    validation: Validation
    evaluation: Protocol
    mine: MineBudget
    colour: ColourBudget
    analysis: AnalysisBudget
    robust: RobustBudget
    leo_switches: list[str]
    bilevel: bilevel_settings.Profile


class PretrainingSettings(Config):
    classifier: Classifier.Settings
    vae: Vae.Settings
    diva: Diva.Settings
    mine: MineSettings


class Runs(Config):
    classifier: dict[str, PretrainingRun]
    diva: dict[str, PretrainingRun]
    mine: dict[str, MineRun]
    train: dict[str, Run]
    extend: dict[str, Run]
    vary: dict[str, Run]
    reuse: dict[str, Run]
    inform: dict[str, Run]
    robust: dict[str, RobustRun]
    ablate: dict[str, RobustRun]

    def few_shot(self) -> dict[str, Run]:
        groups = ("train", "extend", "vary", "reuse", "inform")
        return {f"runs.{g}.{name}": run for g in groups for name, run in getattr(self, g).items()}

    def embeddings(self) -> list[str]:
        classifiers = [name + when for name in self.classifier for when in ("", "_early")]
        encoders = [
            f"{name}_{part}" for name in (*self.diva, "vae") for part in ("features", "latents")
        ]
        return [SCRATCH, *classifiers, *encoders]


class Params(Hardware):
    profile: str
    method: str
    embedding: str
    bn: NormName
    seed: int
    extra_seeds: list[int] = Field(min_length=1)
    data: DataSettings
    optimiser: Rates
    profiles: dict[str, Profile]
    methods: dict[str, dict[str, Any]]
    pretraining: PretrainingSettings
    bilevel: bilevel_settings.Shared
    runs: Runs


def check_params(values: dict[str, Any]) -> Params:
    """Raise an InputError, of one line, for the first key that is wrong."""
    params = parse(Params, values)
    if params.profile not in params.profiles:
        raise unknown("profile", params.profile, params.profiles)
    if len({params.seed, *params.extra_seeds}) <= len(params.extra_seeds):
        raise InputError("extra_seeds: must differ from `seed` and from each other")
    params.torch_device()

    for name, settings in params.methods.items():
        if name not in method_names():
            raise unknown("methods", name, method_names())
        parse(method_class(name).Settings, settings, f"methods.{name}")
    _check_run("", Run(method=params.method, embedding=params.embedding, bn=params.bn), params)
    for key, run in params.runs.few_shot().items():
        _check_run(f"{key}.", run, params)
    for name, mine in params.runs.mine.items():
        parse(MineSettings, mine.settings, f"runs.mine.{name}.settings")
    for group in ("robust", "ablate"):
        for name, robust in getattr(params.runs, group).items():
            for settings in (robust.settings, *robust.rescore.values()):
                parse(method_class("robust").Settings, settings, f"runs.{group}.{name}.settings")

    profile = params.profiles[params.profile]
    for switch in profile.leo_switches:
        if switch not in (parts := params.runs.train["leo_original"].settings):
            raise unknown(f"profiles.{params.profile}.leo_switches", switch, parts)
    _check_task_shapes(params, profile)
    return params


def _check_run(key: str, run: Run, params: Params) -> None:
    if run.method not in method_names():
        raise unknown(f"{key}method", run.method, method_names())
    for name in lineage(run.method):
        if name not in params.methods:
            raise InputError(f"methods: add an entry `{name}: {{}}` for methods/{name}.py")
    if run.embedding not in params.runs.embeddings():
        raise unknown(f"{key}embedding", run.embedding, params.runs.embeddings())
    method = method_class(run.method)
    parse(method.Settings, run.settings, f"{key}settings")
    if run.bn == "pretraining" and not method.own_norm and not run.is_frozen():
        raise InputError(
            f"{key}bn: pretraining needs a frozen pre-trained embedder, but {run.method} on "
            f"{run.embedding} trains its own; "
            f"choose from {', '.join(n for n in NORMS if n != run.bn)}"
        )
    with_z_d = [e for e in params.runs.embeddings() if e.rpartition("_")[0] in params.runs.diva]
    if method.needs_domain_encoder and run.embedding not in with_z_d:
        raise InputError(
            f"{key}embedding: {run.method} needs DIVA's z_d; choose from {', '.join(with_z_d)}"
        )


def _check_task_shapes(params: Params, profile: Profile) -> None:
    """Every task must fit the data, which is known without building it."""
    if params.data.source == "folder":
        plan = plan_folder(params.data.folder, params.data)
        domains, classes, counts = list(plan.domains), plan.classes, plan.counts
    else:
        source = {
            "omniglot": (omniglot.CLASSES, omniglot.DRAWINGS),
            "glyphs": (glyphs.CLASSES, glyphs.WRITERS),
        }
        sizes, drawings = source[profile.dataset]
        classes = {
            f"{split} class {i + 1}": split for split, size in sizes.items() for i in range(size)
        }
        domains, counts = [profile.dataset], np.full((1, len(classes)), drawings)

    needs: list[tuple[str, str, TaskShape]] = [("meta", "train", profile.meta)]
    needs += [("evaluation", split, profile.evaluation) for split in ("train", "val", "test")]
    for key, split, shape in needs:
        chosen = [i for i, its_split in enumerate(classes.values()) if its_split == split]
        chosen *= 4 if params.data.rotations else 1
        names = list(classes)
        try:
            check_counts(counts[:, chosen], domains, [names[i] for i in chosen], shape)
        except InputError as error:
            raise InputError(
                f"profiles.{params.profile}.{key}: in the {split} split, {error}"
            ) from None
