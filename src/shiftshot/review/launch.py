"""From the command's arguments to a page in the browser."""

import secrets
import socket
import sys
import threading
import webbrowser
from contextlib import closing, suppress
from importlib.util import find_spec
from pathlib import Path

from shiftshot.common.errors import InputError
from shiftshot.images.faults import Faults, printable
from shiftshot.inspection.inspector import Inspector
from shiftshot.inspection.layout import normal_files, to_inspect
from shiftshot.own_images.examples import labelled_files
from shiftshot.own_images.options import Options
from shiftshot.own_images.sorting import folder_name
from shiftshot.review.collection import Collection
from shiftshot.review.export import clear_unfinished
from shiftshot.review.inspection import Inspection
from shiftshot.review.opening import usual_journal
from shiftshot.review.session import Session
from shiftshot.transfer.head import head_class

LOOPBACK = "127.0.0.1"


def serve(
    pictures: Path,
    support: Path | None,
    labels: Path | None,
    options: Options,
    *,
    normal: Path | None,
    false_alarms: float | None,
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
    if support and out.resolve().is_relative_to(support.resolve()):
        raise InputError(f"--out: {out} is among the examples; name another folder")
    clear_unfinished(out)
    collection = Collection(to_inspect(pictures) if normal else pictures, leaving_out=out)
    given = labelled_files(support, labels, options, Faults(as_they_come=True), [pictures])
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise InputError(f"--port: {port} cannot be used ({error.strerror})") from error
    journal = journal or usual_journal(collection)

    def opened() -> Session:
        if not normal:
            return Session(collection, journal, given, options, _tell)
        own = options.model_dump(include={"backbone", "size", "device", "channels"})
        inspector = Inspector(**own)
        inspector.set_params(false_alarms=false_alarms or inspector.false_alarms)
        return Inspection(collection, journal, inspector, normal_files(normal, Faults(True)), _tell)

    with listener, closing(opened()) as session:
        token = secrets.token_urlsafe(24)
        address = f"http://{LOOPBACK}:{listener.getsockname()[1]}/{token}/"
        print(address, flush=True)
        _tell(f"Open that address to label {collection.size:,} pictures. Ctrl-C stops.")
        _tell(f"Each label is saved at once, in {journal}.")
        session.start()
        if browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        config = uvicorn.Config(
            application(session, out, token), lifespan="off", ws="none", log_level="warning"
        )
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _tell(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)
