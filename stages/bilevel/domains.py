"""Check the second pipeline's params and data before anything trains, and describe the data."""

from shiftshot.bilevel.episodes import fixed_episodes
from shiftshot.bilevel.settings import Profile, Shared
from shiftshot.bilevel.sources import open_domains
from shiftshot.common.errors import InputError
from shiftshot.common.files import write_json
from shiftshot.data.benchmark import pixel_digest
from shiftshot.pipeline.stage import Stage


def main(stage: Stage) -> None:
    stage.param("bilevel", Shared)
    profile, described = stage.profile("bilevel", Profile), {}
    for name, domain in open_domains(profile).items():
        if name in profile.seen:
            fixed_episodes(domain, "val", profile.validation_episodes)
            if len(domain.splits["train"]) < 2:
                raise InputError(f"{name}: a seen domain needs at least 12 classes")
        first, *_ = fixed_episodes(domain, "test", profile.episodes)
        described[name] = {
            "origin": domain.origin,
            "classes": {split: len(classes) for split, classes in domain.splits.items()},
            # Of one episode: a whole domain may be terabytes.
            "digest": pixel_digest(
                domain.read([key for way in first.support for key in way]).numpy()
            ),
        }
    write_json("metrics/bilevel/domains.json", described)
