"""Who may talk to the server: this machine's own browser, on the page that holds the token."""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LARGEST_REQUEST = 1 << 25  # Bytes. Labelling the largest collection at once takes less.
HEADERS = {
    "content-security-policy": "default-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


class Guard:
    """The token is the first part of every path. A cookie would reach every port of this host."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self.app, self.token = app, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def sent(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
                MutableHeaders(scope=message).setdefault("cache-control", "no-store")
            await send(message)

        if scope["type"] == "http":
            refusal = self._refusal(scope)
            await (PlainTextResponse(*refusal) if refusal else self.app)(scope, receive, sent)

    def _refusal(self, scope: Scope) -> tuple[str, int] | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        # Any port, so that it can be forwarded. Another name is a site that points at this machine.
        if host.partition(":")[0] not in ("127.0.0.1", "localhost"):
            return "This server answers only to 127.0.0.1 and localhost.", 403
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return "This server answers only to its own page.", 403
        if not secrets.compare_digest(scope["path"].encode()[1:].split(b"/")[0], self.token):
            return (
                "Open the whole address that `shiftshot review` printed when it last started.",
                403,
            )
        length = headers.get("content-length", "" if scope["method"] == "POST" else "0")
        if not length.isdecimal() or int(length) > LARGEST_REQUEST:
            return f"A request needs a length, of at most {LARGEST_REQUEST >> 20} MB.", 413
        return None
