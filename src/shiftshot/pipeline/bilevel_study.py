"""`Study`, for a stage script of your own that trains and scores on the second pipeline's data."""

from collections.abc import Callable, Sequence
from functools import partial

from shiftshot.bilevel.evaluation import score_test_classes, summarise
from shiftshot.bilevel.models import MultiDomain
from shiftshot.bilevel.saving import save_model
from shiftshot.bilevel.settings import Adaptation, Profile, Schedule
from shiftshot.bilevel.sources import open_domains
from shiftshot.bilevel.training import Trained, train_model
from shiftshot.common.files import write_json
from shiftshot.pipeline.recipes.bilevel import DOMAINS
from shiftshot.pipeline.recipes.training import read_hardware, write_curve
from shiftshot.pipeline.stage import Stage
from shiftshot.training.loop import Job

MakeModel = Callable[[int, list[int]], MultiDomain]  # From the width and each domain's classes.


class Study:
    def __init__(self, stage: Stage) -> None:
        stage.input(DOMAINS)
        self.stage, self.hardware = stage, read_hardware(stage)
        self.hardware.claim()
        self.seed, self.profile = stage.param("seed", int), stage.profile("bilevel", Profile)
        self.domains = open_domains(self.profile)

    def train(
        self, name: str, make: MakeModel, batches: dict[str, int], schedule: Schedule
    ) -> Trained:
        """Train on the training classes of some domains, with a batch size for each."""
        return train_model(
            partial(make, self.profile.width),
            [self.domains[domain] for domain in batches],
            list(batches.values()),
            schedule,
            self.profile.validation_episodes,
            Job(name, self.seed, self.hardware, checkpoint=self.stage.checkpoint(name)),
        )

    def train_jointly(self, name: str, make: MakeModel, rate: float) -> Trained:
        profile = self.profile
        return self.train(f"{name}-{rate:g}", make, profile.joint_batches(), profile.joint.at(rate))

    def rates(self, schedule: Schedule) -> list[float]:
        return [schedule.rate * factor for factor in self.profile.rate_factors]

    def candidates(self, name: str, make: MakeModel) -> list[Trained]:
        """One model for each learning rate."""
        return [self.train_jointly(name, make, rate) for rate in self.rates(self.profile.joint)]

    def finish(
        self, name: str, candidates: Sequence[Trained], adaptation: Adaptation | None = None
    ) -> None:
        """Choose a model and an adaptation rate on validation classes, then test and write it."""
        steps, rates = (adaptation.steps, adaptation.rates) if adaptation else (0, (0.0,))
        tried = [(run.validate(steps, rate), run, rate) for run in candidates for rate in rates]
        _, best, best_rate = max(tried, key=lambda entry: entry[0])
        scores = score_test_classes(
            best.model, self.domains, self.profile.episodes, steps, best_rate
        )
        result = {
            "profile": self.stage.param("profile", str),
            "seed": self.seed,
            "rate": best.schedule.rate,
            "adaptation_rate": best_rate,
            "tuning": [
                {"rate": run.schedule.rate, "adaptation_rate": rate, "validation": score}
                for score, run, rate in tried
            ],
            **summarise(scores, list(self.profile.seen)),
        }
        write_json(f"metrics/bilevel/runs/{name}.json", result)
        write_curve(f"bilevel/runs/{name}", best.curve)
        save_model(best.model, self.profile.size, f"models/bilevel/{name}.safetensors")
