"""The page of `shiftshot review` on a large collection: its delays, its scrolling and its memory.

The collection is synthetic. Its files are links to the pictures of the folder given, and its
features are theirs with some noise, since embedding 100,000 would take hours.
"""

import argparse
import os
import resource
import shutil
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from unittest import mock

import numpy as np
import torch
import uvicorn
from playwright.sync_api import Page, sync_playwright
from rivals import machine
from sets import show

from shiftshot.images.faults import Faults
from shiftshot.images.listing import walk_images
from shiftshot.own_images.options import Options
from shiftshot.review.collection import Collection
from shiftshot.review.reading import Reading
from shiftshot.review.server import application
from shiftshot.review.session import Session
from shiftshot.transfer.embedding import embed

LABELLED, ANSWERS = 300, 15
SCROLL = """async () => {
    const [box, times] = [document.querySelector(".scroller"), []];
    for (let frame = 0; frame < 240; frame++) {
        box.scrollTop += 25;
        times.push(await new Promise(requestAnimationFrame));
    }
    return times;
}"""


class Copies(Reading):
    """Each file is a link to an original, and is taken for a picture of its own."""

    originals: list[Path]

    def embed(self, first: object) -> Iterator[None]:
        assert self.choice
        batches = embed(
            self.originals, self.choice.recogniser.encoder, self.choice.framing, Faults()
        )
        rows = torch.cat([batch.rows for batch in batches])
        for start in range(0, len(self.ready), len(rows)):
            noisy = (rows + 0.2 * rows.std(0) * torch.randn_like(rows))[: len(self.ready) - start]
            self.store([*range(start, start + len(noisy))], noisy)
        yield


def linked(originals: list[Path], folder: Path, count: int) -> Collection:
    for number in range(count):
        original = originals[number % len(originals)]
        (folder / f"{number:06}{original.suffix}").symlink_to(original.resolve())
    collection = Collection(folder)
    for number in range(count):
        collection.note(number, f"{number:032}")
    return collection


def timings(page: Page, session: Session) -> list[float]:
    """Medians of the seconds to the next question and to new suggestions; frames' milliseconds."""
    delays = []
    for _ in range(ANSWERS):
        page.wait_for_selector("#main:enabled")
        asked, started = page.get_attribute(".stage", "data-picture"), time.monotonic()
        page.keyboard.press("Enter")
        page.wait_for_function(
            "id => document.querySelector('.stage').dataset.picture != id", arg=asked
        )
        shown = time.monotonic()
        while session.opinions.version < session.labels.version:
            time.sleep(0.01)
        delays.append((shown - started, time.monotonic() - started))
    page.keyboard.press("]")
    page.wait_for_selector(".sheet .tile")
    return [*np.median(delays, 0), *np.quantile(np.diff(page.evaluate(SCROLL)), [0.5, 0.95])]


def measure(source: Path, count: int, scratch: Path) -> list[object]:
    (folder := scratch / "pictures").mkdir()
    Copies.originals = originals = list(walk_images(source))
    collection = linked(originals, folder, count)
    chosen = np.random.default_rng(0).choice(count, LABELLED, replace=False)
    given = {collection.files[n]: originals[n % len(originals)].parent.name for n in chosen}
    session = Session(collection, scratch / "labels.jsonl", given, Options(), len)
    reading = mock.patch("shiftshot.review.session.Reading", Copies)
    with reading, closing(session), socket.create_server(("127.0.0.1", 0)) as listener:
        session.start()
        config = uvicorn.Config(
            application(session, scratch, "t"), lifespan="off", log_level="error"
        )
        threading.Thread(target=uvicorn.Server(config).run, args=[[listener]], daemon=True).start()
        while session.opinions.embedded < count and not session.fault:
            time.sleep(1)
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            (page := browser.new_page()).goto(
                f"http://127.0.0.1:{listener.getsockname()[1]}/t/#questions"
            )
            measured = timings(page, session)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (
        20 if sys.platform == "darwin" else 10
    )
    return [f"{count:,} of {source.name}", *measured, peak]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="Holds class folders.")
    parser.add_argument("count", type=int)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        row = measure(arguments.folder, arguments.count, Path(scratch))
    print(f"{machine()}, {os.cpu_count()} cores\n")
    seconds = ["Seconds to the next question", "... to new suggestions"]
    show(
        ["Pictures", *seconds, "Median ms a frame", "95th percentile", "Server's peak MB"], [row], 2
    )
