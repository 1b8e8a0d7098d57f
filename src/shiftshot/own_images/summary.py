"""The few lines with which `predict` ends."""

from collections import Counter
from dataclasses import dataclass, field

from shiftshot.images.faults import printable
from shiftshot.own_images.storage import ClassifierState

MOST_NAMED = 20
# A trial's accuracy, as a share of the way from chance to 1.
WELL_APART, HARDLY_APART = 0.8, 0.35


@dataclass
class Summary:
    labels: Counter[str] = field(default_factory=Counter)
    far: int = 0

    def lines(self, state: ClassifierState, sorted_into: object = None) -> list[str]:
        counts = Counter(dict.fromkeys(map(str, state.classes), 0) | self.labels)
        named = [f"{printable(name)} {count:,}" for name, count in counts.most_common(MOST_NAMED)]
        if len(counts) > MOST_NAMED:
            named.append(f"and {len(counts) - MOST_NAMED:,} more classes")
        far = f"Far from every example: {self.far:,}."
        if self.far:
            far += " Their labels are only guesses"
            far += f", and their copies are in {sorted_into}." if sorted_into else "."
        return [f"Labelled {self.labels.total():,}: {', '.join(named)}.", far, _separation(state)]


def _separation(state: ClassifierState) -> str:
    examples, distinct = len(state.task.groups), int(state.task.groups.max()) + 1
    copies = ""
    if distinct < examples:
        copies = f"The {examples:,} examples count as {distinct:,}, since some are near copies. "
    if (accuracy := state.trial_accuracy) is None:
        why = (
            "That takes two distinct examples of a class." if distinct == len(state.classes) else ""
        )
        return f"{copies}Whether the classes can be told apart was not measured. {why}".strip()
    chance = 1 / len(state.classes)
    share = (accuracy - chance) / (1 - chance)
    how = "only partly" if share >= HARDLY_APART else "hardly at all"
    if share >= WELL_APART:
        how = "well"
    return (
        f"{copies}The examples can be told apart {how}: each left out in turn, {accuracy:.0%} get "
        f"their own label, where chance gives {chance:.0%}."
    )
