"""The page's requests, each passed to the session's `Api`."""

import json
import mimetypes
from collections.abc import Awaitable, Callable
from functools import lru_cache, partial
from pathlib import Path

from anyio import CapacityLimiter, to_thread
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from shiftshot.common.errors import InputError
from shiftshot.review import export as exports
from shiftshot.review.api import CALLS, Api
from shiftshot.review.guard import Guard
from shiftshot.review.previews import SIDES, preview
from shiftshot.review.session import Session

STATIC = Path(__file__).with_name("static")
TYPES = {
    ".js": "text/javascript",
    ".css": "text/css",
    ".html": "text/html",
    ".svg": "image/svg+xml",
}
DECODERS, KEPT_PREVIEWS = 2, 2000


def application(session: Session, out: Path, token: str) -> ASGIApp:
    api, decoders = Api(session, out), CapacityLimiter(DECODERS)
    # Windows may map these to other types, and a browser would then refuse them.
    for suffix, kind in TYPES.items():
        mimetypes.add_type(kind, suffix)

    @lru_cache(KEPT_PREVIEWS)
    def small(number: int, is_settled: bool) -> bytes:
        return preview(session, number, "small")

    async def image(request: Request) -> Response:
        number, kind = (request.path_params[key] for key in ("number", "kind"))
        if kind not in SIDES or number >= len(session.collection.files):
            return Response(status_code=404)
        # A deep image looks otherwise once the examples have set its window.
        settled = bool(session.framing)
        made = partial(preview, session, number, kind)
        made = partial(small, number, settled) if kind == "small" else made
        content = await to_thread.run_sync(made, limiter=decoders)
        headers = (
            {"cache-control": "private, max-age=86400"}
            if settled and kind in ("small", "large")
            else None
        )
        return Response(content, headers=headers, media_type="image/jpeg")

    def table(request: Request) -> Response:
        content = exports.table(list(exports.answers(session)))
        headers = {"content-disposition": 'attachment; filename="labels.csv"'}
        return Response(content, headers=headers, media_type="text/csv")

    routes = [
        *(Route(f"/api/{name}", _endpoint(getattr(api, name)), methods=["POST"]) for name in CALLS),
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
