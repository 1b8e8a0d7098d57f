"""`shipped/`: outputs of a long stage, kept in git so that a fresh clone need not run it.

They are only put in DVC's cache. DVC takes them if its lock names exactly these files for today's
data, settings and code, so a stale one is never used.
"""

from pathlib import Path

from dvc.fs import localfs
from dvc.repo import Repo
from dvc_data.hashfile.build import build
from dvc_data.hashfile.transfer import transfer

SHIPPED = Path("shipped")


def offer_to_cache(repo: Repo) -> None:
    cache = repo.cache.local
    for out in repo.index.outs:
        if (copy := SHIPPED / out.def_path).exists():
            staging, _, content = build(cache, str(copy.resolve()), localfs, "md5")
            transfer(staging, cache, {content.hash_info}, shallow=False)
