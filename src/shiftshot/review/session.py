"""A labelling session, with no interface: pictures, labels, and a model that keeps up."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import binomtest

from shiftshot.common.errors import InputError
from shiftshot.own_images.options import Options
from shiftshot.review.collection import Collection
from shiftshot.review.groups import CLUSTERED, look_alikes
from shiftshot.review.journal import Journal
from shiftshot.review.labels import NONE, How, Labels, Mark
from shiftshot.review.opinions import Opinions, form_opinions

NEAREST = 4
FEWEST_CHECKED = 10  # For an accuracy to be shown.
PATIENCE = 10  # While pictures are embedded, learning takes one part in this many of the time.


class Session:
    def __init__(
        self, collection: Collection, journal: Path, given: Mapping[Path, str], options: Options
    ) -> None:
        self.collection, self.options = collection, options
        self.opinions, self.fault = Opinions(), ""
        self._journal = Journal(journal)
        try:
            self.labels = Labels(self._journal)
            self.labels.start_from({collection.key_of(f): label for f, label in given.items()})
        except BaseException:
            self._journal.close()
            raise
        collection.include(self.labels.marks)
        self._editing, self._learning = threading.RLock(), threading.Lock()
        self._edited, self._closed = threading.Event(), threading.Event()
        self._threads: list[threading.Thread] = []

    def start(self, tell: Callable[[str], object] = print) -> None:
        """Embed and learn in the background. Labelling need not wait for either."""

        def guarded(work: Callable[[], None]) -> None:
            try:
                work()
            except Exception as error:
                self.fault = str(error) or type(error).__name__
                tell(f"error: {self.fault}")
                if not isinstance(error, InputError | OSError):
                    raise

        for work in (lambda: self.read(tell), self._keep_learning):
            self._threads.append(threading.Thread(target=guarded, args=[work], daemon=True))
            self._threads[-1].start()

    def close(self) -> None:
        self._closed.set()
        self._edited.set()
        for thread in self._threads:
            thread.join(5)
        with self._editing:
            self._journal.close()

    def read(self, tell: Callable[[str], object] = print) -> None:
        """Embed every picture, the examples first."""
        marks = self.marks()
        self.collection.decide(self.options, {n: m[0] for n, m in marks.items() if m[0] != NONE})
        tell(f"Reading {self.collection.choice}.")
        for _ in self.collection.embed(marks):
            if self._closed.is_set():
                return
        self._edited.set()

    def learn(self) -> Opinions:
        """Bring the model's opinions up to date."""
        with self._learning:
            with self._editing:
                marks, version = self.marks(), self.labels.version
            if (version, self.collection.ready.sum()) != self._known():
                self.opinions = form_opinions(self.collection, marks, version)
            return self.opinions

    @contextmanager
    def editing(self) -> Iterator[Labels]:
        """For any change to the labels."""
        with self._editing:
            yield self.labels
        self._edited.set()

    def marks(self) -> dict[int, Mark]:
        """By picture. Those of files that have gone stay in the journal."""
        numbers = self.collection.numbers
        with self._editing:
            return {numbers[key]: mark for key, mark in self.labels.marks.items() if key in numbers}

    def label(
        self,
        seen: Mapping[int, tuple[str | None, str | None]],
        label: str | None,
        how: How = "chosen",
        new: bool = False,
    ) -> list[int]:
        """Label pictures, or with None unlabel them. A `new` label may become a class.

        `seen` has each picture's label and suggestion as the person saw them. Those that another
        person has since labelled otherwise are left alone, and returned.
        """
        with self.editing() as labels:
            if label is not None and (new or label != NONE):
                label = labels.spelled(label) if new else labels.existing(label)
            marks, refused = dict[str, Mark | None](), []
            for number, (was, guess) in seen.items():
                old = labels.marks.get(key := self.collection.keys[self.checked(number)])
                if old and old.label not in (was, label):
                    refused.append(number)
                elif label is None:
                    marks[key] = None
                elif old:  # Looking again changes neither what was suggested nor how it was drawn.
                    again: How = "kept" if old.label == label else "chosen"
                    marks[key] = Mark(label, old.how if old.how == "checked" else again, old.guess)
                else:
                    marks[key] = Mark(label, how, guess)
            labels.label(marks)
        return refused

    def checked(self, number: int) -> int:
        if not 0 <= number < len(self.collection.keys):
            raise InputError(f"There is no picture {number}.")
        return number

    def unlabelled(self, most: int) -> list[int]:
        """At random, among those that are embedded, and the same ones until they are labelled."""
        marks, ready = self.marks(), self.collection.ready
        return list(
            islice((n for n in self.collection.shuffled if ready[n] and n not in marks), most)
        )

    def to_check(self) -> list[int]:
        """The next few of the random sample."""
        done = self.marks().keys() | set(self.collection.broken)
        return list(islice((n for n in self.collection.to_check if n not in done), 3))

    def questions(self) -> list[int]:
        marks = self.marks()
        asked = [number for number in self.opinions.questions if number not in marks]
        return list(dict.fromkeys([*asked, *self.unlabelled(3 if len(asked) < 3 else 0)]))

    def groups(self) -> list[list[int]]:
        numbers = np.array(self.unlabelled(CLUSTERED), int)
        groups = look_alikes(self.collection.points(numbers)) if len(numbers) else []
        return [numbers[group].tolist() for group in groups]

    def suggested(self, label: str) -> list[int]:
        """The unlabelled pictures that the model gives this label, the surest first."""
        marks, size = self.marks(), self.collection.size
        return [n for n in self.opinions.guessed(label).tolist() if n < size and n not in marks]

    def suspects(self) -> dict[int, str]:
        marks = self.marks()
        doubted = ((n, to, marks.get(n)) for n, to in self.opinions.suspects.items())
        return {n: to for n, to, mark in doubted if mark and mark.how != "kept" and mark[0] != to}

    def nearest(self, number: int) -> list[int]:
        """The labelled pictures most like it."""
        others = np.array([n for n in self.opinions.taught if n != number], int)
        if not (len(others) and self.collection.ready[number]):
            return []
        likeness = self.collection.points(others) @ self.collection.points(np.array([number]))[0]
        marks, order = self.marks(), likeness.argsort(descending=True).tolist()
        return [int(n) for n in others[order] if n in marks][:NEAREST]

    def progress(self) -> dict[str, Any]:
        collection, opinions = self.collection, self.opinions
        with self._editing:
            marks, classes, version = self.marks(), self.labels.classes, self.labels.version
            step = self.labels.steps[-1] if self.labels.steps else None
        counts, guessed = Counter(mark.label for mark in marks.values()), Counter[str]()
        if opinions.classes:
            open_ = opinions.ranked[: collection.size, 0] >= 0
            open_[[number for number in marks if number < collection.size]] = False
            totals = np.bincount(opinions.ranked[: collection.size, 0][open_]).tolist()
            guessed.update(dict(zip(opinions.classes, totals, strict=False)))
        shown = [mark.guess == mark.label for mark in marks.values() if mark.guess]
        return {
            "pictures": collection.size,
            "labelled": sum(number < collection.size for number in marks),
            "waiting": collection.waiting,
            "broken": len(collection.broken),
            "classes": [
                {"name": name, "labelled": counts[name], "suggested": guessed[name]}
                for name in (*classes, NONE)
            ],
            "suggestions": {"right": sum(shown), "of": len(shown)},
            "sample": self._sample(marks, opinions),
            "suspects": len(self.suspects()),
            "undo": step and {"number": step.number, "words": step.words},
            "version": version,
            "learned": [*self._known()],
            "can_guess": bool(opinions.classes),
        }

    def _sample(self, marks: Mapping[int, Mark], opinions: Opinions) -> dict[str, Any]:
        """The whole collection's accuracy, from the random pictures up to the last check.

        One that the person had labelled anyway is right. A check tests today's model, and counts
        as wrong if the model had to learn from it.
        """
        broken, taught = self.collection.broken, set(opinions.taught)
        readable = (number for number in self.collection.to_check if number not in broken)
        drawn = list(takewhile(marks.__contains__, readable))
        checks = [number for number in drawn if marks[number].how == "checked"]
        right = sum(n not in taught and opinions.guess(n) == marks[n].label for n in checks)
        size = drawn.index(checks[-1]) + 1 if checks else 0
        sample: dict[str, Any] = {"right": right, "of": len(checks), "size": size}
        if len(checks) >= FEWEST_CHECKED and all(map(opinions.guess, checks)):
            test = binomtest(size - len(checks) + right, size)
            sample |= {
                "accuracy": test.statistic,
                "interval": [*test.proportion_ci(method="wilson")],
            }
        return sample | {"needed": FEWEST_CHECKED}

    def _known(self) -> tuple[int, int]:
        return self.opinions.version, self.opinions.embedded

    def _keep_learning(self) -> None:
        while not self._closed.is_set():
            self._edited.clear()
            started = time.monotonic()
            self.learn()
            self._edited.wait(max(1, PATIENCE * (time.monotonic() - started)))
