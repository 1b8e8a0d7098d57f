"""What a person has said of the pictures. Every change goes to the journal before it counts."""

import unicodedata
from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeVar

from shiftshot.common.errors import InputError
from shiftshot.own_images.inputs import UNKNOWN
from shiftshot.review.changes import Change, Check, Mark, Place
from shiftshot.review.journal import Journal

NONE, NONE_IN_WORDS = UNKNOWN, "none of these"
LONGEST_NAME, MOST_CLASSES = 200, 2000
KEYS = "1234567890"
Value = TypeVar("Value")


class Step(NamedTuple):
    """A change that can be undone, with what it replaced."""

    change: Change
    words: str
    tab: str  # Of the browser that made it. Empty for one of an earlier run.
    classes: dict[str, str]
    marks: dict[str, Mark | None]
    checks: dict[str, Check | None]


class Labels:
    def __init__(self, journal: Journal, changes: Iterable[Change] = ()) -> None:
        self.journal = journal
        self.classes: dict[str, str] = {}  # Each with its key on the keyboard, if it has one.
        self.marks: dict[str, Mark] = {}
        self.checks: dict[str, Check] = {}
        self.places: dict[str, Place] = {}
        self.content = ""  # How the person asked for the pictures to be read.
        self.version = 0  # The number of changes so far.
        self.steps: list[Step] = []
        self.undone: list[Step] = []
        self.last_tab: dict[str, str] = {}  # By picture.
        self._ever: set[tuple[str, str]] = set()
        for change in changes:
            self._apply(change, "")

    def start_from(self, given: Mapping[str, str], places: Mapping[str, Place]) -> int:
        """Take the labels that are news, and return how many a later correction has overtaken."""
        differing = {k: label for k, label in given.items() if self.label_of(k) != label}
        marks: dict[str, Mark | None] = {
            key: Mark(label, "given")
            for key, label in differing.items()
            if (key, label) not in self._ever or self._is_as_given(key)
        }
        self._check_count(mark.label for mark in marks.values() if mark)
        moved = {key: place for key, place in places.items() if self.places.get(key) != place}
        checks: dict[str, Check | None] = {
            key: self.checks[key]._replace(label=given[key]) for key in marks if key in self.checks
        }
        if marks or moved:
            self._commit(Change(do="start", marks=marks, checks=checks, places=moved), "")
        return len(differing) - len(marks)

    def label_of(self, key: str) -> str | None:
        """The person's last word on a picture: a check's answer, or else its label."""
        check, mark = self.checks.get(key), self.marks.get(key)
        return check.label if check and check.label else mark.label if mark else None

    def label(self, change: Change, tab: str = "") -> None:
        """A label that is no class yet becomes one."""
        if change.marks or change.checks:
            self._commit(change, tab)

    def add(self, name: str, tab: str = "") -> None:
        if (name := self.new_name(name)) in self.classes:
            raise InputError(f"There is already a class named {name}.")
        self._commit(Change(do="add", name=name), tab)

    def rename(self, name: str, to: str, tab: str = "") -> None:
        """To another class's name, it merges the two."""
        if self.existing(name) != (to := to if to in self.classes else checked_name(to)):
            self._commit(Change(do="rename", name=name, to=to), tab)

    def remove(self, name: str, tab: str = "") -> None:
        """Its pictures are then unlabelled."""
        self._commit(Change(do="remove", name=self.existing(name)), tab)

    def read_as(self, content: str) -> None:
        self._commit(Change(do="read", name=content), "")

    def undo(self, tab: str = "") -> Step:
        step = _own_last(self.steps, tab, "undo")
        self._commit(Change(do="undo"), tab)
        return step

    def redo(self, tab: str = "") -> Step:
        step = _own_last(self.undone, tab, "redo")
        self._commit(Change(do="redo"), tab)
        return step

    def existing(self, name: str) -> str:
        if name not in self.classes and name != NONE:
            raise InputError(f"There is no class named {name}. Another tab may have renamed it.")
        return name

    def new_name(self, name: str) -> str:
        self._check_count([name := name if name in self.classes else checked_name(name)])
        return name

    def _check_count(self, names: Iterable[str]) -> None:
        if (count := len({*self.classes, *names} - {NONE})) > MOST_CLASSES:
            raise InputError(f"There can be at most {MOST_CLASSES:,} classes, not {count:,}.")

    def _is_as_given(self, key: str) -> bool:
        """Whether nothing has been done to a picture on the page, such as renaming its class."""
        mark = self.marks.get(key)
        return bool(mark and mark.how == "given" and key not in self.checks)

    def _commit(self, change: Change, tab: str) -> None:
        self.journal.append(change.model_dump(exclude_defaults=True))
        self._apply(change, tab)

    def _apply(self, change: Change, tab: str) -> None:
        self.version += 1
        self.places |= change.places
        if change.do == "read":
            self.content = change.name
        elif change.do == "undo" and self.steps:
            self.undone.append((step := self.steps.pop())._replace(tab=tab))
            self.classes = step.classes
            self._set(step.marks, step.checks, tab)
        elif change.do == "redo" and self.undone:
            self._take(self.undone.pop().change, tab)
        elif change.do not in ("undo", "redo") and (change.marks or change.do != "start"):
            self.undone.clear()
            self._take(change, tab)
            if change.do == "start":
                self.steps.clear()

    def _take(self, change: Change, tab: str) -> None:
        name, to, marks, checks = change.name, change.to, change.marks, change.checks
        classes, words = dict(self.classes), self._words(change)
        if change.do == "rename":
            marks = {
                k: _renamed(m, name, to)
                for k, m in self.marks.items()
                if name in (m.label, m.guess)
            }
            checks = {k: c._replace(label=to) for k, c in self.checks.items() if c.label == name}
            merging = to in classes
            classes = {
                to if c == name else c: key
                for c, key in classes.items()
                if not (merging and c == name)
            }
        if change.do == "remove":
            marks = {key: None for key, mark in self.marks.items() if mark.label == name}
            checks = {key: None for key, check in self.checks.items() if check.label == name}
            classes.pop(name, None)
        named = [value.label for value in (*marks.values(), *checks.values()) if value]
        for new in dict.fromkeys([name] if change.do == "add" else named):
            if new not in classes and new not in (NONE, ""):
                classes[new] = key_for(new, classes.values())
        earlier = {k: self.marks.get(k) for k in marks}, {k: self.checks.get(k) for k in checks}
        self.steps.append(Step(change, words, tab, self.classes, *earlier))
        self.classes = classes
        self._set(marks, checks, tab)

    def _set(
        self, marks: Mapping[str, Mark | None], checks: Mapping[str, Check | None], tab: str
    ) -> None:
        _update(self.marks, marks)
        _update(self.checks, checks)
        self._ever |= {(k, v.label) for k, v in (*marks.items(), *checks.items()) if v}
        self.last_tab |= dict.fromkeys(marks, tab)

    def _words(self, change: Change) -> str:
        if change.do == "rename":
            verb = "merge {} into {}" if change.to in self.classes else "rename {} to {}"
            return verb.format(change.name, change.to)
        if change.do != "label":
            return "a change that was lost" if change.do == "lost" else f"{change.do} {change.name}"
        if not change.marks:
            return "check a picture"
        count, names = len(change.marks), {mark and mark.label for mark in change.marks.values()}
        pictures = f"{count:,} picture{'s' if count > 1 else ''}"
        if len(names) > 1:
            return f"label {pictures}"
        name = names.pop()
        return (
            f"label {pictures} as {NONE_IN_WORDS if name == NONE else name}"
            if name
            else f"unlabel {pictures}"
        )


def key_for(name: str, taken: Iterable[str]) -> str:
    """A class that is named with a digit gets no other digit. The page has the same rule."""
    used = set(taken)
    return next((k for k in (name if name in [*KEYS] else KEYS) if k not in used), "")


def checked_name(name: str) -> str:
    name = unicodedata.normalize("NFC", " ".join(name.split()))
    if not name or len(name) > LONGEST_NAME:
        raise InputError(f"A class needs a name of 1 to {LONGEST_NAME} characters.")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise InputError("A class's name cannot hold control characters.")
    if name == NONE or name.lower() == NONE_IN_WORDS:
        raise InputError(f'"{name}" stands for none of the classes; choose another name.')
    return name


def _own_last(steps: list[Step], tab: str, verb: str) -> Step:
    if not steps:
        raise InputError(f"There is nothing to {verb}.")
    if steps[-1].tab not in ("", tab):
        raise InputError(
            f"The last change was made in another tab, and only that tab can {verb} it."
        )
    return steps[-1]


def _renamed(mark: Mark, name: str, to: str) -> Mark:
    label, guess = (to if own == name else own for own in (mark.label, mark.guess))
    return Mark(label or to, "chosen" if mark.how == "given" else mark.how, guess)


def _update(values: dict[str, Value], changed: Mapping[str, Value | None]) -> None:
    for key, value in changed.items():
        if value:
            values[key] = value
        else:
            values.pop(key, None)
