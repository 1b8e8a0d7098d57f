"""All of params.yaml, checked before anything trains.

Only the `check` stage imports this, so that editing the schema retrains nothing.
"""

from collections import Counter
from itertools import compress
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PositiveInt

from shiftshot.bilevel import settings as bilevel_settings
from shiftshot.common.config import Config, parse
from shiftshot.common.errors import InputError, unknown
from shiftshot.common.hardware import Hardware
from shiftshot.data import glyphs, omniglot
from shiftshot.data.colour import ColourDataset
from shiftshot.data.corruptions.choice import corrupted_domains
from shiftshot.data.episodes import TaskShape, check_counts
from shiftshot.data.folders import plan_folder
from shiftshot.data.settings import DataSettings
from shiftshot.images.faults import Faults
from shiftshot.methods.base import lineage, method_class, method_names
from shiftshot.nn.norms import NORMS, NormName
from shiftshot.nn.trunk import Trunk
from shiftshot.pipeline.params import check_run_name, in_study
from shiftshot.pretraining.classifier import Classifier
from shiftshot.pretraining.diva import Diva
from shiftshot.pretraining.mine import MineBudget, MineSettings
from shiftshot.pretraining.vae import Vae
from shiftshot.studies.thesis.embeddings import SCRATCH
from shiftshot.studies.thesis.entries import (
    FEW_SHOT_GROUPS,
    GROUPS_FROM_SCRATCH,
    Choice,
    DivaRun,
    LargeBudget,
    MetaChanges,
    PretrainingRun,
    ProposalRun,
    RefinementRun,
    RobustBudget,
    RobustRun,
    Run,
    SeedCount,
    Shares,
)
from shiftshot.studies.training import ValidationTasks
from shiftshot.training.evaluation import Protocol
from shiftshot.training.meta import MetaBudget
from shiftshot.training.optimiser import Rates
from shiftshot.training.supervised import BatchBudget

Seed = Annotated[int, Field(ge=0, lt=2**32)]
# Results that stages write under names of their own.
TAKEN_NAMES = ("experiment", "aligned_leo", "vae", "diva_conv", "colour_diva")


class ColourBudget(Config):
    dataset: ColourDataset
    per_class: int = Field(ge=2)
    total_images: PositiveInt


class AnalysisBudget(Config):
    images: int = Field(ge=100, le=1_000_000)
    episodes: int = Field(ge=4, le=10_000)


class Profile(Config):
    dataset: Literal["omniglot", "glyphs"]
    trunk: Trunk
    meta: MetaBudget
    head: MetaChanges = MetaChanges()  # For runs on a frozen embedding.
    large: LargeBudget | None = None  # For the runs that ask for it.
    pretrain: BatchBudget
    shares: Shares = Shares()
    validation: ValidationTasks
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
    original_diva: Diva.Settings | None = None
    mine: MineSettings


class Runs(Config):
    classifier: dict[str, PretrainingRun]
    diva: dict[str, DivaRun]
    conv: dict[str, DivaRun] = {}
    vae: PretrainingRun = PretrainingRun()
    diva_conv: DivaRun = DivaRun()
    colour_diva: DivaRun = DivaRun()
    mine: dict[str, RefinementRun]
    train: dict[str, Run]
    extend: dict[str, Run]
    vary: dict[str, Run]
    propose: dict[str, ProposalRun] = {}
    reuse: dict[str, Run]
    inform: dict[str, Run]
    robust: dict[str, RobustRun]
    ablate: dict[str, RobustRun]

    def few_shot(self) -> dict[str, Run]:
        groups = {group: getattr(self, group) for group in FEW_SHOT_GROUPS}
        return {f"runs.{g}.{name}": run for g, runs in groups.items() for name, run in runs.items()}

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
    seeds: SeedCount = 1
    seed: Seed
    extra_seeds: list[Seed] = Field(min_length=1)
    data: DataSettings
    optimiser: Rates
    profiles: dict[str, Profile]
    methods: dict[str, dict[str, Any]]
    pretraining: PretrainingSettings
    bilevel: bilevel_settings.Shared
    runs: Runs
    choices: dict[str, Choice] = {}


def check_params(values: dict[str, Any]) -> Params:
    """Raise an InputError, of one line, for the first key that is wrong."""
    params = parse(Params, values)
    if params.profile not in params.profiles:
        raise unknown("profile", params.profile, params.profiles)
    if len(set(params.extra_seeds)) < len(params.extra_seeds):
        raise InputError("extra_seeds: must differ from each other")
    params.torch_device()
    _check_names(params)
    _check_settings(params)
    _check_run("", Run(method=params.method, embedding=params.embedding, bn=params.bn), params)
    for key, run in params.runs.few_shot().items():
        _check_run(f"{key}.", run, params)
        _check_group(key, run)
    _check_task_shapes(params, params.profiles[params.profile])
    return params


def _check_names(params: Params) -> None:
    groups = {f"runs.{group}": runs for group, runs in params.runs if isinstance(runs, dict)}
    # An ablation's files have a folder of their own.
    named = [(key, name) for key, runs in groups.items() if key != "runs.ablate" for name in runs]
    uses = Counter([*TAKEN_NAMES, *(name.lower() for _, name in named)])
    for key, names in (groups | {"bilevel.variants": params.bilevel.variants}).items():
        for name in names:
            check_run_name(key, name)
    for key, name in reversed(named):
        if uses[name.lower()] > 1:
            raise InputError(f"{key}: another run is already named {name!r}")


def _check_settings(params: Params) -> None:
    runs = params.runs
    for name, settings in params.methods.items():
        if name not in method_names():
            raise unknown("methods", name, method_names())
        parse(method_class(name).Settings, settings, f"methods.{name}")
    for group, kind in (("classifier", Classifier), ("diva", Diva), ("conv", Diva)):
        for name, pretrained in getattr(runs, group).items():
            parse(kind.Settings, pretrained.settings, f"runs.{group}.{name}.settings")
    for name, single in (("vae", Vae), ("diva_conv", Diva), ("colour_diva", Diva)):
        parse(single.Settings, getattr(runs, name).settings, f"runs.{name}.settings")
    for name, mine in runs.mine.items():
        parse(MineSettings, mine.settings, f"runs.mine.{name}.settings")
        if mine.refines not in (divas := [*runs.diva, *runs.conv, "diva_conv"]):
            raise unknown(f"runs.mine.{name}.refines", mine.refines, divas)
    for group in ("robust", "ablate"):
        for name, robust in getattr(runs, group).items():
            for settings in (robust.settings, *robust.rescore.values()):
                parse(method_class("robust").Settings, settings, f"runs.{group}.{name}.settings")
    original = {k.rpartition(".")[2]: run for k, run in runs.few_shot().items()}.get("leo_original")
    for switch in params.profiles[params.profile].leo_switches:
        if original and switch not in original.settings:
            raise unknown(f"profiles.{params.profile}.leo_switches", switch, original.settings)


def _check_group(key: str, run: Run) -> None:
    """DVC knows of an embedding only in the groups whose stages depend on one."""
    if key.split(".")[1] in GROUPS_FROM_SCRATCH and run.embedding != SCRATCH:
        raise InputError(f"{key}.embedding: a run on a pre-trained embedding goes under runs.reuse")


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
    if isinstance(run, ProposalRun):
        parse(method.Settings, run.unadapted, f"{key}unadapted")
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
        # The `data` stage names the faults.
        plan = plan_folder(in_study(params.data.folder), params.data, Faults())
        domains, classes, counts = plan.domains, plan.classes, plan.counts
    else:
        corrupted_domains(params.data)
        source = {
            "omniglot": (omniglot.CLASSES, omniglot.DRAWINGS),
            "glyphs": (glyphs.CLASSES, glyphs.WRITERS),
        }
        sizes, drawings = source[profile.dataset]
        classes = {
            f"{split} class {i + 1}": split for split, size in sizes.items() for i in range(size)
        }
        domains, counts = {str(profile.dataset): "train"}, np.full((1, len(classes)), drawings)

    needs: list[tuple[str, str, TaskShape]] = [("meta", "train", profile.meta)]
    needs += [("evaluation", split, profile.evaluation) for split in ("train", "val", "test")]
    for key, split, shape in needs:
        chosen = [i for i, its_split in enumerate(classes.values()) if its_split == split]
        chosen *= 4 if params.data.rotations else 1
        names = list(classes)
        # Held-out domains are only tested on.
        used = [split == "test" or its_split == "train" for its_split in domains.values()]
        try:
            shown = list(compress(domains, used)), [names[i] for i in chosen]
            check_counts(counts[used][:, chosen], *shown, shape)
        except InputError as error:
            raise InputError(
                f"profiles.{params.profile}.{key}: in the {split} split, {error}"
            ) from None
