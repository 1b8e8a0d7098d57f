"""From the command's arguments to a page in the browser."""

import hashlib
import os
import secrets
import socket
import sys
import threading
import webbrowser
from contextlib import closing, suppress
from importlib.util import find_spec
from pathlib import Path

import platformdirs

from shiftshot.common.errors import InputError
from shiftshot.images.faults import Faults
from shiftshot.own_images.options import Options
from shiftshot.own_images.predict import labelled_files
from shiftshot.own_images.sorting import folder_name
from shiftshot.review.collection import Collection
from shiftshot.review.session import Session
from shiftshot.transfer.head import head_class

LOOPBACK = "127.0.0.1"


def usual_journal(pictures: Path) -> Path:
    """Among the user's data: the pictures' folder may be read-only, and is never written to."""
    digest = hashlib.sha256(os.fsencode(folder := pictures.resolve())).hexdigest()[:8]
    name = f"{folder_name(folder.name)}-{digest}.jsonl"
    return platformdirs.user_data_path("shiftshot") / "reviews" / name


def serve(
    pictures: Path,
    support: Path | None,
    labels: Path | None,
    options: Options,
    *,
    journal: Path | None,
    out: Path | None,
    port: int,
    browser: bool,
) -> None:
    """Until the process is interrupted."""
    if not (find_spec("starlette") and find_spec("uvicorn")):
        raise InputError("the page needs the `review` extra: pip install 'shiftshot[review]'")
    import uvicorn

    from shiftshot.review.server import application

    if head_class(options.head).reads == "network":
        raise InputError(f"--head: {options.head} is too slow to learn after every label")
    out = out or Path(f"{folder_name(pictures.resolve().name)}-labelled")
    if out.resolve() == pictures.resolve() or (out.exists() and not out.is_dir()):
        raise InputError(f"--out: {out} should be a folder, and not that of the pictures")
    collection = Collection(pictures, leaving_out=out)
    given = labelled_files(support, labels, Faults(as_they_come=True), pictures)
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise InputError(f"--port: {port} cannot be used ({error.strerror})") from error
    journal = journal or usual_journal(pictures)
    with listener, closing(Session(collection, journal, given, options)) as session:
        token = secrets.token_urlsafe(24)
        address = f"http://{LOOPBACK}:{listener.getsockname()[1]}/{token}/"
        print(address, flush=True)
        _tell(f"Open that address to label {collection.size:,} pictures. Ctrl-C stops.")
        _tell(f"Each label is saved at once, in {journal}.")
        if gone := len(session.labels.marks) - len(session.marks()):
            _tell(f"warning: {gone:,} labelled pictures have gone. Their labels are kept.")
        session.start(_tell)
        if browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        config = uvicorn.Config(
            application(session, out, token), lifespan="off", ws="none", log_level="warning"
        )
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _tell(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
