"""Where data sets live, and how one is downloaded without keeping a bad copy."""

import http.client
import os
import socket
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import platformdirs

from shiftshot.common.errors import InputError

TIMEOUT_SECONDS = 8
T = TypeVar("T")


def data_root() -> Path:
    """`$SHIFTSHOT_DATA` if it is set, else the user's cache folder."""
    chosen = os.environ.get("SHIFTSHOT_DATA")
    return Path(chosen).expanduser() if chosen else cache_root()


def cache_root() -> Path:
    return platformdirs.user_cache_path("shiftshot")


def find(*names: str) -> Path | None:
    """The first of `names` that exists under `$SHIFTSHOT_DATA`, or else in the cache."""
    candidates = (root / name for root in (data_root(), cache_root()) for name in names)
    return next((path for path in candidates if path.exists()), None)


@contextmanager
def downloading(what: str, advice: str) -> Iterator[None]:
    """Fail within seconds, with `advice`, when the network is absent or the answer is wrong."""
    previous = socket.getdefaulttimeout()
    socket.setdefaulttimeout(TIMEOUT_SECONDS)
    try:
        yield
    except (OSError, RuntimeError, http.client.HTTPException, InputError) as error:
        raise InputError(f"could not download {what} ({error}). {advice}") from error
    finally:
        socket.setdefaulttimeout(previous)


def download(url: str, target: Path, read: Callable[[Path], T], advice: str) -> T:
    """Fetch `url` and return `read` of it. The file becomes `target` only if `read` accepts it."""
    from torchvision.datasets.utils import download_url

    with downloading(url, advice):
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            download_url(url, scratch, target.name)
            fetched = Path(scratch) / target.name
            content = read(fetched)
            fetched.replace(target)
    return content
