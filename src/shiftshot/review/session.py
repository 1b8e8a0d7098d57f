"""A labelling session, with no interface: pictures, labels, and a model that keeps up."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from PIL import Image

from shiftshot.common.errors import InputError
from shiftshot.images.framing import Framing
from shiftshot.images.kinds import Content
from shiftshot.own_images import storage
from shiftshot.own_images.choosing import is_left_to_examples
from shiftshot.own_images.options import Options
from shiftshot.own_images.storage import Answering, ClassifierState
from shiftshot.review.changes import Change, Check, Mark
from shiftshot.review.collection import Collection
from shiftshot.review.journal import Journal
from shiftshot.review.labels import NONE, Labels
from shiftshot.review.opening import changes_in
from shiftshot.review.opinions import Opinions, form_opinions
from shiftshot.review.reading import FEWEST_DECIDING, Reading, decide
from shiftshot.transfer.calibration import STRANGER

PATIENCE = 10  # While pictures are embedded, learning takes one part in this many of the time.
LAST_DECIDING = 100  # Labels, after which the recogniser is not chosen again.
Tell = Callable[[str], object]


class Answer(NamedTuple):
    """What a person says of a picture, with what was on the screen."""

    number: int
    label: str | None  # None takes its label away, or skips a check.
    was: str | None = None
    guess: str | None = None


class Session:
    inspecting = False

    def __init__(
        self,
        collection: Collection,
        journal: Path,
        given: Mapping[Path, str],
        options: Options,
        tell: Tell = print,
    ) -> None:
        self.collection, self.options, self.tell, self.fault = collection, options, tell, ""
        self._journal = Journal(journal)
        try:
            self.labels = Labels(self._journal, changes_in(self._journal, collection, tell))
            self._start_from(given)
        except BaseException:
            self._journal.close()
            raise
        self.reading = Reading(collection)
        self.opinions = Opinions(self.reading)
        self._editing, self._learning = threading.RLock(), threading.Lock()
        self._edited, self._to_read, self._closed = (threading.Event() for _ in range(3))
        self._decided: tuple[str, int] | None = None
        self._threads: list[threading.Thread] = []

    def start(self) -> None:
        """Read and learn in the background. Labelling need not wait for either."""
        for work, wake in ((self.read, self._to_read), (self.learn, self._edited)):
            self._threads.append(
                threading.Thread(target=self._repeat, args=[work, wake], daemon=True)
            )
            self._threads[-1].start()

    def close(self) -> None:
        for event in (self._closed, self._edited, self._to_read):
            event.set()
        for thread in self._threads:
            thread.join(5)
        with self._editing:
            self._journal.close()

    def read(self) -> None:
        """Embed every picture, the examples first, with the recogniser that the labels choose."""
        while self._decided != self._grounds() or (self.reading.choice and self.reading.waiting):
            if self._decided != self._grounds():
                self._decide()
            for _ in self.reading.embed(self.marks()):
                if self._closed.is_set():
                    return
                if self._decided != self._grounds():
                    break
            self._edited.set()

    def learn(self) -> Opinions:
        """Bring the model's opinions up to date."""
        with self._learning:
            with self._editing:
                marks, version, reading = self.marks(), self.labels.version, self.reading
            if self._is_behind(reading, version):
                self.opinions = self._form_opinions(reading, marks, version)
            return self.opinions

    @contextmanager
    def editing(self) -> Iterator[Labels]:
        """For any change to the labels."""
        with self._editing:
            yield self.labels
        self._edited.set()
        self._to_read.set()

    @contextmanager
    def looking(self) -> Iterator[Labels]:
        with self._editing:
            yield self.labels

    def marks(self) -> dict[int, Mark]:
        """By file. Identical files share one, and those of pictures that have gone are left out."""
        holders = self.collection.holders
        with self._editing:
            return {
                n: mark for key, mark in self.labels.marks.items() for n in holders.get(key, ())
            }

    def checks(self) -> dict[int, Check]:
        holders, size = self.collection.holders, self.collection.size
        with self._editing:
            checks = self.labels.checks.items()
            return {n: check for key, check in checks for n in holders.get(key, ()) if n < size}

    def label(
        self,
        answers: Sequence[Answer],
        how: Literal["chosen", "asked", "checked"] = "chosen",
        *,
        new: bool = False,
        tab: str = "",
    ) -> list[int]:
        """All of them are one step. A `new` label may become a class.

        A picture that another tab has labelled otherwise since it was shown is left alone. So is a
        file that has changed. Those are returned.
        """
        change, refused = Change(do="label", marks={}, checks={}, places={}), []
        with self.editing() as labels:
            for number, label, was, guess in answers:
                if label is not None:
                    label = labels.new_name(label) if new else labels.existing(label)
                key = self.collection.digest(self.checked(number))
                old = labels.marks.get(key or "")
                is_unseen = old and old.label not in (was, label) and how != "checked"
                if not key or (is_unseen and (not tab or labels.last_tab.get(key) != tab)):
                    refused.append(number)
                    continue
                change.places[key] = self.collection.places[number]
                if how == "checked":
                    change.checks[key] = Check(label or "", self.collection.size)
                elif label is None:
                    change.marks[key] = None
                elif old:  # Looking again does not change what was suggested at first.
                    change.marks[key] = Mark(
                        label, "kept" if old.label == label else "chosen", old.guess
                    )
                else:
                    change.marks[key] = Mark(label, how, guess)
                # A label in bulk, or as suggested, is less careful than a check.
                is_deliberate = len(answers) == 1 and label not in (None, guess)
                if is_deliberate and how != "checked" and key in labels.checks:
                    change.checks[key] = labels.checks[key]._replace(label=label or "")
            labels.label(change, tab)
        return refused

    def save_model(self, folder: Path) -> None:
        """The very model of the page, which answers "unknown" where that suggests none of these."""
        opinions = self.learn()
        if not (opinions.task and (choice := opinions.reading.choice)):
            raise InputError("it needs examples of two classes.")
        if storage.holds_pictures(choice.recogniser):
            raise InputError(
                "with --model it would show the examples. See predict --save-pictures."
            )
        classes = np.array(opinions.classes[: int(opinions.task.labels.max()) + 1])
        digests = [opinions.reading.pixel_digests.get(number, "") for number in opinions.taught]
        state = ClassifierState(opinions.task, choice.framing, digests, classes, self.options)
        storage.write(folder / "classifier.safetensors", state, Answering(unknown_below=STRANGER))

    def read_as(self, content: Content) -> None:
        if not self.can_choose:
            raise InputError("The command's options say how the pictures are read.")
        with self.editing() as labels:
            labels.read_as(content)

    @property
    def can_choose(self) -> bool:
        return is_left_to_examples(self.options)

    @property
    def framing(self) -> Framing | None:
        return self.reading.choice.framing if self.reading.choice else None

    def map_of(self, number: int) -> Image.Image | None:
        """The picture under a map of where it is unusual, if the model has one."""
        return None

    def checked(self, number: int) -> int:
        if not 0 <= number < len(self.collection.files):
            raise InputError(f"There is no picture {number}.")
        return number

    def _is_behind(self, reading: Reading, version: int) -> bool:
        known = self.opinions.reading, self.opinions.version, self.opinions.embedded
        return (reading, version, reading.ready.sum()) != known

    def _form_opinions(self, reading: Reading, marks: Mapping[int, Mark], version: int) -> Opinions:
        return form_opinions(reading, marks, version)

    def _start_from(self, given: Mapping[Path, str]) -> None:
        labels, collection = self.labels, self.collection
        known = {
            key: labels.places[key]
            for key in (*labels.marks, *labels.checks)
            if key in labels.places
        }
        collection.find(known)
        found = {file: collection.identify(file) for file in given}
        for file in (file for file, picture in found.items() if not picture):
            raise InputError(f"{file}: this example cannot be read")
        pictures = {file: picture for file, picture in found.items() if picture}
        collection.find(dict(pictures.values()), every_copy=len(pictures) < collection.size / 10)
        overtaken = labels.start_from(
            {key: given[f] for f, (key, _) in pictures.items()}, dict(pictures.values())
        )
        for key, place in known.items():
            if key not in collection.holders:
                collection.identify(place.path)
        if overtaken:
            self.tell(
                f"{overtaken:,} of the given labels were changed on the page since, and stay so."
            )
        if gone := len(labels.marks.keys() - collection.holders.keys()):
            self.tell(f"warning: {gone:,} labelled pictures have gone. Their labels are kept.")

    def _grounds(self) -> tuple[str, int]:
        """What the choice of recogniser rests on. It is made again each time the labels double."""
        if not self.can_choose or self.labels.content:
            return self.labels.content, 0
        count = min(len(self.labels.marks), LAST_DECIDING) if len(self.labels.classes) > 1 else 0
        return "", (count // FEWEST_DECIDING).bit_length()

    def _decide(self) -> None:
        grounds = self._grounds()
        asked = {"content": grounds[0]} if grounds[0] and self.can_choose else {}
        labelled = {n: m.label for n, m in self.marks().items() if m.label != NONE}
        self._decided, before = grounds, self.reading.choice
        choice = decide(self.collection, self.options.model_copy(update=asked), labelled)
        self.fault = ""
        if not before or before.framing.content != choice.framing.content:
            self.tell(f"Reading {choice}.")
            self.reading = Reading(self.collection, choice)

    def _repeat(self, work: Callable[[], object], wake: threading.Event) -> None:
        while not self._closed.is_set():
            wake.clear()
            started = time.monotonic()
            try:
                work()
            except Exception as error:
                self.fault = str(error) or type(error).__name__
                self.tell(f"error: {self.fault}")
                if not isinstance(error, InputError | OSError):
                    raise
                wake.wait()
            wake.wait(max(1, PATIENCE * (time.monotonic() - started)))
