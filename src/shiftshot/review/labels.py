"""What a person has said of the pictures. Every change goes to the journal before it counts."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pydantic import ValidationError

from shiftshot.common.config import Config
from shiftshot.common.errors import InputError
from shiftshot.review.journal import Journal

NONE = "unknown"  # The label of "none of these", as `predict` writes it.
LONGEST_NAME, MOST_CLASSES = 200, 2000
# `given` came from a folder or a file, `checked` was drawn at random, and `kept` was confirmed.
How = Literal["given", "chosen", "checked", "kept"]


class Mark(NamedTuple):
    label: str
    how: How = "chosen"
    guess: str | None = None  # What the page suggested, if anything.


class Change(Config):
    """One line of the journal."""

    do: Literal["start", "label", "add", "rename", "remove", "undo"]
    marks: dict[str, Mark | None] = {}  # By picture. None takes a label away.
    name: str = ""
    to: str = ""


class _Step(NamedTuple):
    """What `undo` restores."""

    number: int
    words: str
    classes: list[str]
    marks: dict[str, Mark | None]


@dataclass
class Labels:
    journal: Journal
    classes: list[str] = field(default_factory=list)
    marks: dict[str, Mark] = field(default_factory=dict)
    version: int = 0  # The number of changes so far.
    steps: list[_Step] = field(default_factory=list)
    _given: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for number, entry in self.journal.entries():
            try:
                self._apply(Change.model_validate(entry))
            except (ValidationError, ValueError, IndexError) as error:
                raise InputError(f"{self.journal.path}, line {number}: not a change") from error

    def start_from(self, given: Mapping[str, str]) -> None:
        """Take what is new in them. One that was taken before does not undo a later correction."""
        marks = {
            key: Mark(NONE if label.lower() == NONE else label, "given")
            for key, label in given.items()
            if self._given.get(key) != label
        }
        if marks:
            self._commit(Change(do="start", marks=dict(marks)))

    def label(self, marks: Mapping[str, Mark | None]) -> None:
        """A label that is no class yet becomes one."""
        if marks:
            self._commit(Change(do="label", marks=dict(marks)))

    def add(self, name: str) -> None:
        if (name := self.spelled(name)) in self.classes:
            raise InputError(f"There is already a class named {name}.")
        self._commit(Change(do="add", name=name))

    def rename(self, name: str, to: str) -> None:
        """To another class's name, it merges the two."""
        to = checked_name(to) if to.strip().casefold() == name.casefold() else self.spelled(to)
        if self.existing(name) != to:
            self._commit(Change(do="rename", name=name, to=to))

    def remove(self, name: str) -> None:
        """Its pictures are then unlabelled."""
        self._commit(Change(do="remove", name=self.existing(name)))

    def undo(self, number: int) -> None:
        """The last step, if it is still the one with that number."""
        if not self.steps or self.steps[-1].number != number:
            raise InputError("The labels have changed since, perhaps in another tab. Try again.")
        self._commit(Change(do="undo"))

    def existing(self, name: str) -> str:
        if name not in self.classes:
            raise InputError(f"There is no class named {name}. Another tab may have renamed it.")
        return name

    def spelled(self, name: str) -> str:
        """The class of that name in any case, or else a new name."""
        name = checked_name(name)
        alike = [known for known in self.classes if known.casefold() == name.casefold()]
        if not alike and len(self.classes) >= MOST_CLASSES:
            raise InputError(f"There can be at most {MOST_CLASSES:,} classes.")
        return name if name in alike or not alike else alike[0]

    def _commit(self, change: Change) -> None:
        self.journal.append(change.model_dump(exclude_defaults=True))
        self._apply(change)

    def _apply(self, change: Change) -> None:
        self.version += 1
        if change.do == "undo":
            _, _, self.classes, marks = self.steps.pop()
            self._set(marks)
            return
        name, to, marks, classes = change.name, change.to, change.marks, list(self.classes)
        if change.do == "rename":
            marks = {
                key: mark._replace(
                    label=to if mark.label == name else mark.label,
                    guess=to if mark.guess == name else mark.guess,
                )
                for key, mark in self.marks.items()
                if name in (mark.label, mark.guess)
            }
        if change.do == "remove":
            marks = {key: None for key, mark in self.marks.items() if mark.label == name}
        if change.do == "start":
            self._given |= {key: mark.label for key, mark in marks.items() if mark}
            self.steps.clear()
        else:
            earlier = {key: self.marks.get(key) for key in marks}
            self.steps.append(_Step(self.version, self._words(change), classes, earlier))
        if change.do in ("rename", "remove"):
            place = classes.index(name)
            classes = [
                *classes[:place],
                *([] if to in ("", *classes) else [to]),
                *classes[place + 1 :],
            ]
        added = [name] if change.do == "add" else [mark.label for mark in marks.values() if mark]
        self.classes = [known for known in dict.fromkeys([*classes, *added]) if known != NONE]
        self._set(marks)

    def _set(self, marks: Mapping[str, Mark | None]) -> None:
        for key, mark in marks.items():
            self.marks.pop(key, None)  # So that they stay in the order in which they were made.
            if mark:
                self.marks[key] = mark

    def _words(self, change: Change) -> str:
        if change.do == "rename":
            verb = "merge {} into {}" if change.to in self.classes else "rename {} to {}"
            return verb.format(change.name, change.to)
        if change.do != "label":
            return f"{change.do} {change.name}"
        count, mark = len(change.marks), next(iter(change.marks.values()))
        pictures = f"{count:,} picture{'s' if count > 1 else ''}"
        if not mark:
            return f"unlabel {pictures}"
        return f"label {pictures} as {'none of these' if mark.label == NONE else mark.label}"


def checked_name(name: str) -> str:
    name = unicodedata.normalize("NFC", " ".join(name.split()))
    if not name or len(name) > LONGEST_NAME:
        raise InputError(f"A class needs a name of 1 to {LONGEST_NAME} characters.")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise InputError("A class's name cannot hold control characters.")
    if name.lower() == NONE:
        raise InputError(f'"{NONE}" stands for none of these; choose another name.')
    return name
