"""What the page can ask for. Each call takes a request's body, and gives its answer."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Literal

from shiftshot.common.config import Config
from shiftshot.images.kinds import Content
from shiftshot.review import export as exports
from shiftshot.review.labels import NONE
from shiftshot.review.opinions import RANKED
from shiftshot.review.session import Answer, Session
from shiftshot.review.views import Views

CALLS = ("state", "names", "pictures", "groups", "picture", "label", "edit", "export")
REMEMBERED = 1000  # Actions' results.
FEW = 100  # In a longer list, a picture has only its first suggestion.
Row = tuple[int, str | None, list[tuple[str, float | None]]]  # A picture, its label, its guesses.


class Action(Config):
    """The page sends one again if it got no answer, and it must not be done twice."""

    tab: str = ""
    number: int | None = None


class Labelling(Action):
    answers: list[Answer]
    how: Literal["chosen", "asked", "checked"] = "chosen"
    new: bool = False


class Edit(Action):
    do: Literal["add", "rename", "remove", "undo", "redo", "read"]
    name: str = ""
    to: str = ""
    content: Content = "photos"


class Exporting(Action):
    folders: exports.Folders = "all"


class Numbered(Config):
    number: int


class Listing(Config):
    of: Literal["questions", "sample", "suggested", "labelled", "suspects", "named", "broken"]
    text: str = NONE  # A class, or a part of a file's name.


class Api:
    def __init__(self, session: Session, out: Path) -> None:
        self.session, self.views, self.out = session, Views(session), out
        self._done: OrderedDict[tuple[str, int], dict[str, Any]] = OrderedDict()
        self._acting = threading.Lock()

    def state(self) -> dict[str, Any]:
        session = self.session
        return self.views.state() | {
            "name": session.collection.folder.name,
            "fault": session.fault,
            "journal": str(session.labels.journal.path),
            "out": str(self.out.resolve()),
        }

    def names(self) -> list[str]:
        return [place.path for place in self.session.collection.places]

    def pictures(self, body: Listing) -> list[Any]:
        views = self.views
        if body.of == "broken":
            return sorted(self.session.reading.broken.copy().items())
        if body.of == "sample":  # A label or a suggestion would sway the answer that tests it.
            return [(number, None, []) for number in views.to_check()]
        lists: dict[str, Callable[[], list[int]]] = {
            "questions": views.questions,
            "suggested": partial(views.suggested, body.text),
            "labelled": partial(views.labelled, body.text),
            "named": partial(views.named, body.text),
            "suspects": lambda: views.suspects(self.session.marks()),
        }
        return self._rows(lists[body.of]())

    def groups(self) -> list[list[Row]]:
        return [self._rows(group) for group in self.views.groups(self.session.marks())]

    def picture(self, body: Numbered) -> dict[str, Any]:
        number = self.session.checked(body.number)
        return {"row": self._rows([number])[0], "nearest": self._rows(self.views.nearest(number))}

    def label(self, body: Labelling) -> dict[str, Any]:
        act = partial(self.session.label, body.answers, body.how, new=body.new, tab=body.tab)
        return self._once(body, lambda: {"refused": act()})

    def edit(self, body: Edit) -> dict[str, Any]:
        return self._once(body, partial(self._edit, body))

    def export(self, body: Exporting) -> dict[str, Any]:
        return self._once(body, partial(exports.export, self.session, self.out, body.folders))

    def _edit(self, body: Edit) -> dict[str, Any]:
        if body.do == "read":
            self.session.read_as(body.content)
            return {}
        with self.session.editing() as labels:
            if body.do in ("undo", "redo"):
                step = (labels.undo if body.do == "undo" else labels.redo)(body.tab)
                holders = self.session.collection.holders
                first = [n for key in [*step.marks][:1] for n in holders.get(key, ())[:1]]
                return {"words": step.words, "first": self._rows(first)}
            if body.do == "rename":
                labels.rename(body.name, body.to, body.tab)
            else:
                (labels.add if body.do == "add" else labels.remove)(body.name, body.tab)
        return {}

    def _once(self, action: Action, act: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        with self._acting:
            key = action.tab, action.number or 0
            result = self._done[key] if action.number and key in self._done else act()
            self._done[key] = result
            if len(self._done) > REMEMBERED:
                self._done.popitem(last=False)
        return result | {"state": self.state()}

    def _rows(self, numbers: list[int]) -> list[Row]:
        marks, opinions = self.session.marks(), self.session.opinions
        most, known = RANKED if len(numbers) <= FEW else 1, {*self.session.labels.classes, NONE}
        return [
            (
                number,
                marks[number].label if number in marks else None,
                # Until the model has caught up, it may name a class that has just gone.
                [(c, p and round(p, 3)) for c, p in opinions.guesses(number)[:most] if c in known],
            )
            for number in numbers
        ]
