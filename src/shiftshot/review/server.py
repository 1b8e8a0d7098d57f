"""The page's requests, each passed to the session."""

import json
from collections.abc import Awaitable, Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Literal

from anyio import CapacityLimiter, to_thread
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from shiftshot.common.config import Config
from shiftshot.common.errors import InputError
from shiftshot.review import export as exports
from shiftshot.review.guard import Guard
from shiftshot.review.labels import NONE
from shiftshot.review.previews import SIDES, preview
from shiftshot.review.session import Session

STATIC = Path(__file__).with_name("static")
DECODERS, KEPT_PREVIEWS = 2, 2000


class Labelling(Config):
    pictures: list[tuple[int, str | None, str | None]]  # Each with the label and the guess seen.
    label: str | None
    how: Literal["chosen", "checked"] = "chosen"
    new: bool = False


class ClassEdit(Config):
    do: Literal["add", "rename", "remove"]
    name: str
    to: str = ""


class Numbered(Config):
    number: int


class Listing(Config):
    of: Literal["questions", "unlabelled", "sample", "suggested", "labelled", "suspects", "broken"]
    label: str = NONE


class Exporting(Config):
    folders: exports.Folders = "all"


class Api:
    """Each method takes a request's body, if it has one, and gives what is sent back as JSON."""

    def __init__(self, session: Session, out: Path) -> None:
        self.session, self.out = session, out

    def state(self) -> dict[str, Any]:
        session, choice = self.session, self.session.collection.choice
        return session.progress() | {
            "name": session.collection.folder.name,
            "content": choice and choice.framing.content,
            "fault": session.fault,
            "journal": str(session.labels.journal.path),
            "out": str(self.out.resolve()),
        }

    def label(self, body: Labelling) -> dict[str, Any]:
        seen = {number: (was, guess) for number, was, guess in body.pictures}
        refused = self.session.label(seen, body.label, body.how, body.new)
        return {"refused": refused, "state": self.state()}

    def classes(self, body: ClassEdit) -> dict[str, Any]:
        with self.session.editing() as labels:
            if body.do == "rename":
                labels.rename(body.name, body.to)
            else:
                (labels.add if body.do == "add" else labels.remove)(body.name)
        return {"state": self.state()}

    def undo(self, body: Numbered) -> dict[str, Any]:
        with self.session.editing() as labels:
            keys = [*labels.steps[-1].marks][:1] if labels.steps else []
            labels.undo(body.number)
        numbers = self.session.collection.numbers
        first = self._rows([numbers[key] for key in keys if key in numbers])
        return {"state": self.state(), "first": first}

    def pictures(self, body: Listing) -> list[list[Any]]:
        session, label = self.session, body.label
        if body.of == "suspects":
            suspects = session.suspects()
            return [[n, was, suspects[n], None] for n, was, *_ in self._rows([*suspects])]
        lists: dict[str, Callable[[], list[int]]] = {
            "questions": session.questions,
            "unlabelled": partial(session.unlabelled, 50),
            "sample": session.to_check,
            "suggested": partial(session.suggested, label),
            "labelled": lambda: [n for n, m in session.marks().items() if m.label == label][::-1],
            "broken": lambda: sorted(session.collection.broken),
        }
        return self._rows(lists[body.of]())

    def groups(self) -> list[list[list[Any]]]:
        return [self._rows(group) for group in self.session.groups()]

    def picture(self, body: Numbered) -> dict[str, Any]:
        session, number = self.session, self.session.checked(body.number)
        return {
            "row": self._rows([number])[0],
            "name": session.collection.keys[number],
            "broken": session.collection.broken.get(number),
            "guesses": session.opinions.guesses(number),
            "nearest": self._rows(session.nearest(number)),
        }

    def export(self, body: Exporting) -> dict[str, object]:
        return exports.export(self.session, self.out, body.folders)

    def _rows(self, numbers: list[int]) -> list[list[Any]]:
        """Each picture's number, its label, and the model's guess with its confidence."""
        marks, opinions = self.session.marks(), self.session.opinions
        guesses = (next(iter(opinions.guesses(number)), (None, 0)) for number in numbers)
        return [
            [number, marks[number].label if number in marks else None, guess, round(chance, 3)]
            for number, (guess, chance) in zip(numbers, guesses, strict=True)
        ]


def application(session: Session, out: Path, token: str) -> ASGIApp:
    api, decoders = Api(session, out), CapacityLimiter(DECODERS)

    @lru_cache(KEPT_PREVIEWS)
    def small(number: int, is_settled: bool) -> bytes:
        return preview(session.collection, number, "small")

    async def image(request: Request) -> Response:
        number, kind = (request.path_params[key] for key in ("number", "kind"))
        if kind not in SIDES or number >= len(session.collection.keys):
            return Response(status_code=404)
        # A deep image looks otherwise once the examples have set its window.
        settled = bool(session.collection.choice)
        made = partial(preview, session.collection, number, kind)
        made = partial(small, number, settled) if kind == "small" else made
        content = await to_thread.run_sync(made, limiter=decoders)
        headers = {"cache-control": "private, max-age=86400"} if settled else None
        return Response(content, headers=headers, media_type="image/jpeg")

    def table(request: Request) -> Response:
        content = exports.table(list(exports.answers(session)))
        headers = {"content-disposition": 'attachment; filename="labels.csv"'}
        return Response(content, headers=headers, media_type="text/csv")

    calls = (api.state, api.label, api.classes, api.undo, api.pictures, api.groups, api.picture)
    routes = [
        *(
            Route(f"/api/{c.__name__}", _endpoint(c), methods=["POST"])
            for c in (*calls, api.export)
        ),
        Route("/pictures/{number:int}/{kind}", image),
        Route("/labels.csv", table),
        Mount("/", StaticFiles(directory=STATIC, html=True)),
    ]
    handlers = dict.fromkeys((InputError, ValidationError, OSError), _explained)
    return Guard(
        Starlette(routes=[Mount(f"/{token}", routes=routes)], exception_handlers=handlers), token
    )


def _endpoint(call: Callable[..., object]) -> Callable[[Request], Awaitable[Response]]:
    body = call.__annotations__.get("body")

    async def endpoint(request: Request) -> Response:
        arguments = [body.model_validate_json(await request.body())] if body else []
        return _json(await to_thread.run_sync(call, *arguments))

    return endpoint


def _explained(request: Request, error: Exception) -> Response:
    if isinstance(error, OSError):
        return _json({"error": f"That was not saved: {error.strerror or error}."}, 507)
    return _json({"error": str(error)}, 422)


def _json(value: object, status: int = 200) -> Response:
    """In ASCII, since a file's name need not be valid Unicode."""
    return Response(json.dumps(value), status, media_type="application/json")
