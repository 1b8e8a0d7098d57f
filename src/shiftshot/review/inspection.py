"""`review --normal`: a session whose model is an inspector, with the most unusual first."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from shiftshot.common.errors import InputError
from shiftshot.images.faults import Faults, printable
from shiftshot.images.framing import Framing
from shiftshot.inspection.command import NORMAL, UNUSUAL, promise
from shiftshot.inspection.drawing import mapped
from shiftshot.inspection.inspector import Inspector
from shiftshot.own_images.options import Options
from shiftshot.review.changes import Mark
from shiftshot.review.collection import Collection
from shiftshot.review.opinions import Opinions
from shiftshot.review.reading import Reading
from shiftshot.review.session import Session, Tell

KEPT_FRESH = 40  # Of the most unusual pictures, beside all those that are over the threshold.
MOST_JOINING = 1000


class Inspection(Session):
    """A further normal picture can only lower a score. So only high scores are computed again."""

    inspecting = True

    def __init__(
        self,
        collection: Collection,
        journal: Path,
        inspector: Inspector,
        normal: Sequence[Path],
        tell: Tell = print,
    ) -> None:
        super().__init__(collection, journal, {}, Options(content="photos"), tell)
        for name in (NORMAL, UNUSUAL):
            if name not in self.labels.classes:
                self.labels.add(name)
                self.labels.steps.clear()
        self._first, self._normal, self._is_fitted = inspector, normal, False
        self.inspector = inspector
        self.joined: set[int] = set()
        self.scores = np.full(len(collection.files), np.nan)
        self._first_scores = self.scores.copy()  # Against the normal folder alone.
        self._is_fresh = np.zeros(len(self.scores), bool)
        self._scored = 0

    @property
    def framing(self) -> Framing | None:
        return self._first._state.reader.framing if self._is_fitted else None

    def read(self) -> None:
        if not self._is_fitted:
            self.tell(promise(self._first.fit(self._normal)))
            self._is_fitted = True
        while not self._closed.is_set():
            self._join(marks := self.marks())
            if (number := self._next(marks)) is None:
                break
            self._score(number)
        self._edited.set()

    def map_of(self, number: int) -> Image.Image | None:
        if not self._is_fitted:
            return None
        (finding,) = self.inspector._all([self.collection.files[number]])
        return mapped(finding, self._threshold())[1]

    def save_model(self, folder: Path) -> None:
        if not self._is_fitted:
            raise InputError("the normal pictures are still being read.")
        self.inspector.save(folder / "inspector.safetensors")

    def _is_behind(self, reading: Reading, version: int) -> bool:
        return super()._is_behind(reading, version) or self._scored != self.opinions.passes

    def _form_opinions(self, reading: Reading, marks: Mapping[int, Mark], version: int) -> Opinions:
        passes, scores = self._scored, self.scores.copy()
        known, threshold = ~np.isnan(scores), self._threshold()
        order = np.argsort(-scores, kind="stable")[: known.sum()].tolist()
        questions = [n for n in order if n not in marks and n < self.collection.size]
        found = Opinions(reading, version, int(known.sum()), questions=questions, passes=passes)
        if threshold is None:
            return found
        return replace(
            found,
            classes=[NORMAL, UNUSUAL],
            ranked=np.where(known, scores > threshold, -1)[:, None],
            chances=np.full((len(scores), 1), np.nan),
            sureness=np.abs(scores - threshold),
        )

    def _threshold(self) -> float | None:
        """That of the normal folder. What is marked here is unusual, and no fair sample."""
        found = self._first._threshold() if self._is_fitted else None
        return found.score if found else None

    def _join(self, marks: Mapping[int, Mark]) -> None:
        """Those that looked most unusual have the most to teach."""
        normal = [
            n for n, mark in marks.items() if mark.label == NORMAL and n not in self.reading.broken
        ]
        wanted = set(sorted(normal, key=lambda n: (marks[n].guess == NORMAL, n))[:MOST_JOINING])
        if wanted == self.joined:
            return
        if not self.joined <= wanted:  # One was taken back.
            self.inspector, self.joined = self._first, set()
            self.scores = np.where(np.isnan(self.scores), np.nan, self._first_scores)
        state = self.inspector._state
        bank = copy.copy(state.normals.bank)
        files = [self.collection.files[number] for number in sorted(wanted - self.joined)]
        for patched in state.reader.read(files, Faults()):
            if self._closed.is_set():
                return
            bank.add(patched.layers, -1)
        inspector = copy.copy(self._first)
        inspector._held = state._replace(normals=replace(state.normals, bank=bank))
        self.inspector, self.joined = inspector, wanted
        self._is_fresh[:] = False

    def _next(self, marks: Mapping[int, Mark]) -> int | None:
        scores = np.nan_to_num(self.scores, nan=-1.0)
        scores[[*marks, *self.reading.broken]] = -1
        top = np.argsort(-scores, kind="stable")
        over = scores > (self._threshold() or np.inf)
        stale = (scores >= 0) & ~self._is_fresh
        unread = (n for n in self.collection.shuffled if not self.reading.ready[n])
        unread = (n for n in unread if n not in self.reading.broken)
        outside = range(self.collection.size, len(scores))
        candidates = (
            (int(n) for n in top[:KEPT_FRESH] if stale[n]),
            unread,
            (n for n in outside if not self.reading.ready[n] and n not in self.reading.broken),
            (int(n) for n in top[(stale & over)[top]]),
        )
        return next((number for some in candidates for number in some), None)

    def _score(self, number: int) -> None:
        faults, file = Faults(), self.collection.files[number]
        for finding in self.inspector._findings([file], faults):
            self.scores[number], self.reading.ready[number] = finding.score, True
            if not self.joined:
                self._first_scores[number] = finding.score
            elif np.isnan(self._first_scores[number]):
                self._first_scores[number] = np.inf
            if finding.picture.source:
                self.collection.note(number, finding.picture.source)
        if faults.errors:
            self.reading.broken[number] = faults.errors[0].removeprefix(printable(f"{file}: "))
            self.reading.ready[number], self.scores[number] = False, np.nan
        self._is_fresh[number] = True
        self._scored += 1
