"""Finding a collection's journal, and bringing what it holds up to date."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import platformdirs
from pydantic import ValidationError

from shiftshot.own_images.sorting import folder_name
from shiftshot.review import journal as journals
from shiftshot.review.changes import BY_PATH, Change, Place
from shiftshot.review.collection import Collection
from shiftshot.review.journal import FORMAT, Entry, Journal


def usual_journal(collection: Collection) -> Path:
    """Among the user's data: the pictures' folder may be read-only, and is never written to.

    A folder that has none takes that of a folder that has gone, if it holds most of its pictures.
    """
    reviews = platformdirs.user_data_path("shiftshot") / "reviews"
    reviews.mkdir(parents=True, exist_ok=True)
    reviews.chmod(0o700)
    digest = hashlib.sha256(os.fsencode(collection.folder)).hexdigest()[:8]
    path = reviews / f"{folder_name(collection.folder.name)}-{digest}.jsonl"
    if not path.exists():
        found = [(_share_here(other, collection), other) for other in reviews.glob("*.jsonl")]
        if found and max(found)[0] > 0.5:
            Journal(max(found)[1]).close()  # It refuses one that is in use.
            max(found)[1].rename(path)
    return path


def changes_in(
    journal: Journal, collection: Collection, tell: Callable[[str], object]
) -> list[Change]:
    """The file is rewritten if it is of format 1, damaged or moved. No original is lost."""
    parsed = [_parsed(entry) for entry in journal.entries]
    changes = [change or Change(do="lost") for change in parsed]
    is_first = journal.header.get("format") == 1
    if is_first:
        changes = [_rekeyed(c, {key: (BY_PATH + key, None) for key in c.marks}) for c in changes]
    keys = {key for change in changes for key in change.marks if key.startswith(BY_PATH)}
    found = {key: at for key in keys if (at := collection.identify(key.removeprefix(BY_PATH)))}
    changes = [_rekeyed(change, dict(found)) for change in changes] if found else changes
    damaged = [str(number) for number, change in enumerate(parsed, 2) if change is None]
    if is_first or damaged:
        original = journal.keep_original()
        if damaged:
            tell(
                f"warning: {journal.path}: line {', '.join(damaged[:10])} is damaged. The rest is "
                f"recovered, and the file as it was is kept as {original}."
            )
    is_current = [journal.header.get(key) for key in ("format", "folder")] == [
        FORMAT,
        str(collection.folder),
    ]
    if found or damaged or not is_current:
        journal.rewrite(collection.folder, (c.model_dump(exclude_defaults=True) for c in changes))
    return changes


def _parsed(entry: Entry | None) -> Change | None:
    with suppress(ValidationError):
        return Change.model_validate(entry)
    return None


def _rekeyed(change: Change, keys: dict[str, tuple[str, Place | None]]) -> Change:
    new = {key: keys.get(key, (key, None)) for key in change.marks}
    marks = {new[key][0]: mark for key, mark in change.marks.items()}
    places = change.places | {key: place for key, place in new.values() if place}
    return change.model_copy(update={"marks": marks, "places": places})


def _share_here(path: Path, collection: Collection) -> float:
    """Of the labelled pictures of a journal whose folder has gone."""
    with suppress(OSError):
        header, entries = journals.read(path)
        if "folder" in header and not os.path.exists(header["folder"]):
            changes = filter(None, map(_parsed, entries))
            places = {
                k: p for c in changes for k, p in c.places.items() if not os.path.isabs(p.path)
            }
            return len(collection.find(places)) / max(1, len(places))
    return 0.0
