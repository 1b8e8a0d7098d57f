"""Score one head: on all of an encoder's sets, or on one set if it runs the backbone itself."""

from collections.abc import Iterable

from torch import Tensor

from shiftshot.common.files import write_json
from shiftshot.common.hardware import Hardware
from shiftshot.common.modelfile import ModelFile
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.pipeline.stamps import Plan
from shiftshot.studies.scoring import scoring_settings
from shiftshot.studies.transfer import inputs
from shiftshot.studies.transfer.inputs import EncoderSource, SetSource
from shiftshot.studies.transfer.scoring import score_set
from shiftshot.studies.transfer.settings import HeadEntry, Protocol, read_settings
from shiftshot.transfer.base import Encoder, Recogniser
from shiftshot.transfer.encoders.base import FINAL


class ScorePlan(Plan):
    encoder: EncoderSource
    entry: HeadEntry
    sets: list[SetSource]
    protocol: Protocol
    episodes: int
    hardware: Hardware

    def recogniser(self, encoder: Encoder, prior: Tensor | None = None) -> Recogniser:
        entry = self.entry
        return Recogniser.of(
            encoder, entry.head, entry.settings, together=entry.together, prior=prior
        )

    def description(self) -> dict[str, object]:
        return {
            "encoder": self.encoder.source,
            "head": self.entry.head,
            "settings": self.entry.settings,
            "transductive": self.entry.together,
        }


def _plan(
    params: ParamReader, encoder: str, head: str, sets: Iterable[str], episodes: int
) -> ScorePlan:
    settings, source = read_settings(), EncoderSource.named(params, encoder)
    return ScorePlan(
        imports=(f"shiftshot.transfer.heads.{settings.head(head).head}", *source.imports()),
        encoder=source,
        entry=settings.head(head),
        sets=[SetSource.named(params, name) for name in sets],
        protocol=settings.protocol,
        episodes=episodes,
        hardware=scoring_settings(params)["hardware"],
    )


def plan(params: ParamReader, encoder: str, head: str) -> ScorePlan:
    settings = read_settings()
    return _plan(params, encoder, head, settings.sets, settings.budget(params).episodes)


def main(stage: Stage, chosen: ScorePlan, encoder_name: str, head: str) -> None:
    chosen.hardware.claim()
    encoder = (
        chosen.encoder.open(chosen.hardware.device) if chosen.encoder.is_model() else Encoder()
    )
    found, groups, synthetic = {}, {}, False
    for source in chosen.sets:
        file = stage.input(inputs.features_file(encoder_name, source.name))
        found[source.name], encoder.parts, made_up, weights, groups[source.name] = (
            inputs.read_features(file)
        )
        synthetic |= made_up
    # A few-shot model has no features but in a task, so there is nothing to pre-train on.
    development = {
        s.name: (found[s.name].rows[:, encoder.parts[FINAL]], found[s.name].labels())
        for s in chosen.sets
        if s.role == "development" and not chosen.encoder.is_model()
    }

    def prior(without: str | None) -> Tensor | None:
        untrained = chosen.recogniser(encoder)
        others = [pair for name, pair in development.items() if name != without]
        return untrained.head.pretrain(untrained.settings, others)

    whole, results = prior(None), {}
    for name, encoded in found.items():
        recogniser = chosen.recogniser(encoder, prior(name) if name in development else whole)
        options = {"skewed": chosen.entry.skewed, "across": True}
        results[name] = score_set(
            recogniser, encoded, chosen.protocol, chosen.episodes, groups=groups[name], **options
        )
    result = chosen.description() | {"synthetic": synthetic, "sets": results}
    write_json(f"metrics/transfer/runs/{encoder_name}/{head}.json", result)
    learned = {} if whole is None else {FINAL: whole.half()}
    ModelFile("prior", chosen.description() | {"weights": weights}, learned).write(
        f"models/transfer/{encoder_name}/{head}.safetensors"
    )


def plan_tuned(params: ParamReader, head: str, name: str) -> ScorePlan:
    settings = read_settings()
    return _plan(params, settings.tuned_on, head, [name], settings.budget(params).tuned_episodes)


def tuned(stage: Stage, chosen: ScorePlan, head: str, name: str) -> None:
    write_json(f"metrics/transfer/tuned/{head}/{name}.json", _from_pictures(stage, chosen, name))


def plan_patched(params: ParamReader, head: str, name: str) -> ScorePlan:
    settings = read_settings()
    assert settings.patches_on
    return _plan(params, settings.patches_on, head, [name], settings.budget(params).tuned_episodes)


def patched(stage: Stage, chosen: ScorePlan, head: str, name: str) -> None:
    """A picture's patches take 0.4 MB, so they are not kept among the features."""
    write_json(f"metrics/transfer/patched/{head}/{name}.json", _from_pictures(stage, chosen, name))


def _from_pictures(stage: Stage, chosen: ScorePlan, name: str) -> dict[str, object]:
    chosen.hardware.claim()
    stage.input(inputs.DESCRIBED / "sets" / f"{name}.json")
    recogniser = chosen.recogniser(chosen.encoder.open(chosen.hardware.device))
    (source,) = chosen.sets
    found = inputs.encoded(source, recogniser.encoder)
    options = {"skewed": chosen.entry.skewed, "across": False}
    scores = score_set(
        recogniser,
        found,
        chosen.protocol,
        chosen.episodes,
        groups=source.groups(found.files),
        **options,
    )
    synthetic = chosen.encoder.is_random() or source.is_generated()
    return chosen.description() | {"synthetic": synthetic, "sets": {name: scores}}
