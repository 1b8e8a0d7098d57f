"""The actions that a collection takes, for a simulated person who follows the page's advice.

The person knows each picture's class, from its folder, and never slips. One key or click is an
action, and so is typing a name. The page starts from nothing, and has no option set.
"""

import shutil
import tempfile
from collections import Counter
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import Literal

import numpy as np
from sets import parser, show

from shiftshot.images.listing import list_classes
from shiftshot.own_images.options import Options
from shiftshot.review.collection import Collection
from shiftshot.review.export import answers
from shiftshot.review.session import Answer, Session
from shiftshot.review.views import Views

EXAMPLES = 3  # Of each class, where one class is left out.


class Person:
    def __init__(self, session: Session, truth: list[str]) -> None:
        self.session, self.views, self.truth = session, Views(session), truth
        self.actions = Counter[str]()

    def say(self, numbers: list[int], how: Literal["chosen", "asked", "checked"]) -> None:
        marks, guess = self.session.marks(), self.session.opinions.guess
        said = [
            Answer(n, self.truth[n], marks[n].label if n in marks else None, guess(n))
            for n in numbers
        ]
        self.session.label(said, how, new=True)

    def follow_advice(self) -> None:
        while True:
            self.session.read()
            self.session.learn()
            state, marks = self.views.state(), self.session.marks()
            view = state["advice"]["view"]
            if view == "export" or (view == "check" and sum(state["checks"].values()) >= 30):
                return
            self.actions[view] += 1
            if view == "groups":
                group = self.views.groups(marks)[0]
                name = Counter(self.truth[number] for number in group).most_common(1)[0][0]
                self.say(
                    kept := [number for number in group if self.truth[number] == name], "chosen"
                )
                self.actions[view] += len(group) - len(kept)
            elif view == "questions":
                self.say(self.views.questions()[:1], "asked")
            elif view == "mislabelled":
                self.say(self.views.suspects(marks)[:1], "chosen")
            else:
                self.say(self.views.to_check()[:1], "checked")


def from_nothing(folder: Path, seed: int, scratch: Path) -> list[float]:
    """The files get new names for each seed, which changes the page's random orders."""
    (pictures := scratch / "pictures").mkdir()
    files = [(file, name) for name, members in list_classes(folder).items() for file in members]
    for place, (file, _) in enumerate(files):
        shutil.copyfile(file, pictures / f"{seed}-{place:06}{file.suffix}")
    with closing(Session(Collection(pictures), scratch / "j", {}, Options(), len)) as session:
        (person := Person(session, [name for _, name in files])).follow_advice()
        right = np.mean(
            [
                row.cells.label == name
                for row, (_, name) in zip(answers(session), files, strict=True)
            ]
        )
    return [
        *(person.actions[v] for v in ("groups", "questions", "mislabelled", "check")),
        float(right),
    ]


def until_found(folder: Path, missing: str, scratch: Path) -> int:
    """The question at which a class that the examples lack is first asked about."""
    given = {
        f: name
        for name, files in list_classes(folder).items()
        for f in files[:EXAMPLES]
        if name != missing
    }
    with closing(Session(Collection(folder), scratch / "j", given, Options(), len)) as session:
        person = Person(session, [file.parent.name for file in session.collection.files])
        for question in range(1, session.collection.size):
            session.read()
            session.learn()
            if person.truth[number := person.views.questions()[0]] == missing:
                return question
            person.say([number], "asked")
    return session.collection.size


if __name__ == "__main__":
    options = parser(__doc__, 3)
    options.add_argument("--missing", action="store_true", help="Leave each class out in turn.")
    arguments = options.parse_args()
    for folder in arguments.folders:
        with tempfile.TemporaryDirectory() as scratch:
            rooms = (Path(tempfile.mkdtemp(dir=scratch)) for _ in count())
            if arguments.missing:
                found = [until_found(folder, name, next(rooms)) for name in list_classes(folder)]
                print(f"{folder.name}: first asked about at {found}; median {np.median(found):g}")
                continue
            rows = (
                [folder.name, *from_nothing(folder, seed, next(rooms))]
                for seed in range(arguments.episodes)
            )
            show(
                ["Set", "Actions on groups", "Questions", "Labels in doubt", "Checks", "Right"],
                rows,
            )
