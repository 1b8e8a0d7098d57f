"""What the page's views list, and the figures beside them."""

import threading
from collections import Counter
from collections.abc import Mapping
from itertools import islice
from typing import Any

import numpy as np

from shiftshot.inspection.command import NORMAL
from shiftshot.review.advice import Facts, advise, advise_inspection
from shiftshot.review.changes import Mark
from shiftshot.review.estimate import FEWEST_CHECKED, Estimate, share_right
from shiftshot.review.groups import CLUSTERED, SHOWN, look_alikes
from shiftshot.review.labels import NONE
from shiftshot.review.reading import Reading
from shiftshot.review.session import Session

NEAREST, AHEAD = 4, 12
REGROUPING = 1.5  # Groups are made again when this many times as many pictures have been read.
GROWTH = 1.02  # A check stands for a collection until that has grown by this factor.


class Views:
    def __init__(self, session: Session) -> None:
        self.session, self.collection = session, session.collection
        self._grouping = threading.Lock()
        self._grouped: tuple[Reading, int, list[list[int]]] = session.reading, 0, []

    def questions(self) -> list[int]:
        """Without a model, they are drawn at random."""
        marks, ready = self.session.marks(), self.session.reading.ready
        asked = [number for number in self.session.opinions.questions if number not in marks]
        if self.session.inspecting:
            return asked
        others = (n for n in self.collection.shuffled if ready[n] and n not in marks)
        return list(dict.fromkeys([*asked, *islice(others, max(0, AHEAD - len(asked)))]))

    def to_check(self) -> list[int]:
        """The next few of the random sample, whether they have labels or not."""
        holders, digests = self.collection.holders, self.collection.digests
        done = {
            *self.session.reading.broken,
            *(c for n in self._checks() for c in holders[digests[n]]),
        }
        return list(islice((n for n in self.collection.to_check if n not in done), AHEAD))

    def groups(self, marks: Mapping[int, Mark]) -> list[list[int]]:
        """The middles of the clusters in which no picture has a label yet."""
        if not self.session.reading.choice:
            return []
        with self._grouping:
            reading, (earlier, count, groups) = self.session.reading, self._grouped
            now = min(CLUSTERED, int(reading.ready[: self.collection.size].sum()))
            is_final = now == CLUSTERED or not reading.waiting
            if reading is not earlier or now > (count if is_final else REGROUPING * count):
                numbers = reading.sample(CLUSTERED)
                found = look_alikes(reading.points(numbers)) if len(numbers) else []
                groups = [numbers[group].tolist() for group in found]
                self._grouped = reading, len(numbers), groups
        return [group[:SHOWN] for group in groups if marks.keys().isdisjoint(group)]

    def suggested(self, label: str) -> list[int]:
        """The unlabelled pictures that the model gives this label, the surest first."""
        marks, size = self.session.marks(), self.collection.size
        return [
            n for n in self.session.opinions.guessed(label).tolist() if n < size and n not in marks
        ]

    def labelled(self, label: str) -> list[int]:
        return [number for number, mark in self.session.marks().items() if mark.label == label][
            ::-1
        ]

    def named(self, text: str) -> list[int]:
        places = enumerate(self.collection.places)
        return [number for number, place in places if text.casefold() in place.path.casefold()]

    def suspects(self, marks: Mapping[int, Mark]) -> list[int]:
        doubted = ((n, to, marks.get(n)) for n, to in self.session.opinions.suspects.items())
        return [n for n, to, mark in doubted if mark and mark.how != "kept" and mark.label != to]

    def nearest(self, number: int) -> list[int]:
        """The labelled pictures most like it."""
        opinions = self.session.opinions
        reading, others = (
            opinions.reading,
            np.array([n for n in opinions.taught if n != number], int),
        )
        if not (len(others) and reading.ready[number]):
            return []
        likeness = reading.points(others) @ reading.points(np.array([number]))[0]
        marks, order = self.session.marks(), likeness.argsort(descending=True).tolist()
        return [int(n) for n in others[order] if n in marks][:NEAREST]

    def estimate(self, marks: Mapping[int, Mark]) -> tuple[dict[str, int], Estimate | None]:
        """The checks' tally, and what it says of the labels that would be exported now."""
        opinions, reading = self.session.opinions, self.session.reading
        tally = Counter({"right": 0, "wrong": 0, "skipped": 0})
        for number, answer in self._checks().items():
            label = marks[number].label if number in marks else opinions.guess(number)
            tally["skipped" if not answer else "right" if label == answer else "wrong"] += 1
        pictures = self.collection.size - sum(n < self.collection.size for n in [*reading.broken])
        answered, is_known = (
            tally["right"] + tally["wrong"],
            opinions.embedded == reading.ready.sum(),
        )
        if (
            reading.waiting
            or not is_known
            or not answered
            or answered < min(FEWEST_CHECKED, pictures)
        ):
            return tally, None
        return tally, share_right(pictures, **tally)

    def state(self) -> dict[str, Any]:
        session, size = self.session, self.collection.size
        opinions, reading = session.opinions, session.reading
        with session.looking() as labels:
            marks, classes, version = session.marks(), labels.classes, labels.version
            undo, redo = (
                steps[-1].words if steps else None for steps in (labels.steps, labels.undone)
            )
        counts, guessed = Counter(mark.label for mark in marks.values()), Counter[str]()
        inside = [number for number in marks if number < size]
        if opinions.classes:
            is_open = opinions.ranked[:size, 0] >= 0
            is_open[inside] = False
            totals = np.bincount(opinions.ranked[:size, 0][is_open]).tolist()
            guessed.update(dict(zip(opinions.classes, totals, strict=False)))
        (tally, estimate), suspects = self.estimate(marks), len(self.suspects(marks))
        broken = [number for number in [*reading.broken] if number < size]
        facts = Facts(
            pictures=size - len(broken),
            waiting=min(reading.waiting, size - len(broken)),
            unlabelled=size - len({*inside, *broken}),
            groups=len(self.groups(marks)),
            has_examples=any(mark.how == "given" for mark in marks.values()),
            can_guess=bool(opinions.classes),
            agreed=[mark.guess == mark.label for mark in marks.values() if mark.how == "asked"],
            suspects=suspects,
            checks=sum(tally.values()),
            estimate=estimate,
        )
        advice = advise(facts)
        if session.inspecting:
            advice = advise_inspection(facts, [mark.label == NORMAL for mark in marks.values()])
        return {
            "pictures": size,
            "labelled": len(inside),
            "waiting": reading.waiting,
            "broken": len(reading.broken),
            "classes": [
                {"name": name, "key": key, "labelled": counts[name], "suggested": guessed[name]}
                for name, key in (classes | {NONE: ""}).items()
            ],
            "groups": facts.groups,
            "suspects": suspects,
            "checks": tally,
            "estimate": estimate and estimate._asdict(),
            "advice": advice._asdict(),
            "inspecting": session.inspecting,
            **{"undo": undo, "redo": redo, "version": version},
            "learned": [opinions.version, opinions.embedded, opinions.passes],
            "content": session.framing and session.framing.content,
            "can_choose": session.can_choose,
        }

    def _checks(self) -> dict[int, str]:
        """One file for each answer. A check says nothing of pictures that were added since."""
        size, digests = self.collection.size, self.collection.digests
        checks = {
            digests[n]: (n, c.label)
            for n, c in self.session.checks().items()
            if c.among * GROWTH >= size
        }
        return dict(checks.values())
