"""Check the second pipeline's data before anything trains, and describe it.

DVC cannot watch data outside the study, so this stage always runs, and its digests stand for them.
"""

from shiftshot.bilevel.settings import Profile
from shiftshot.common.digests import fingerprint, pixel_digest
from shiftshot.common.errors import InputError
from shiftshot.common.files import write_json
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.pipeline.stamps import Plan
from shiftshot.studies.bilevel.episodes import fixed_episodes
from shiftshot.studies.bilevel.recipes import DOMAINS, SEEN_DOMAINS
from shiftshot.studies.bilevel.sources import locate, open_domains


class DomainsPlan(Plan):
    profile: Profile


def plan(params: ParamReader) -> DomainsPlan:
    return DomainsPlan(profile=params.profile("bilevel", Profile))


def main(stage: Stage, chosen: DomainsPlan) -> None:
    profile, described = chosen.profile, {}
    paths = locate(profile.collection())
    for name, domain in open_domains(profile).items():
        if name in profile.seen:
            fixed_episodes(domain, "val", profile.validation_episodes)
            if len(domain.splits["train"]) < 2:
                raise InputError(f"{name}: a seen domain needs at least 12 classes")
        first, *_ = fixed_episodes(domain, "test", profile.episodes)
        # A download or a generated domain does not change, and one episode tells which it is.
        sample = domain.read([key for way in first.support for key in way]).numpy()
        described[name] = {
            "origin": domain.origin,
            "classes": {split: len(classes) for split, classes in domain.splits.items()},
            "digest": fingerprint(path) if (path := paths[name]) else pixel_digest(sample),
        }
    write_json(DOMAINS, described)
    write_json(SEEN_DOMAINS, {name: described[name]["digest"] for name in profile.seen})
