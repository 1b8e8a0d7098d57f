"""Receipts: small files, kept in git, that stand for a stage's large outputs in dvc.yaml.

DVC's dry runs fail on a dependency that does not exist, as data and models do not in a fresh
clone. So a stage depends on their receipt, which holds their digest.
"""

from pathlib import Path

from shiftshot.common.digests import content_digest
from shiftshot.common.files import write_text

RECEIPTS = Path(".receipts")
NOT_MADE_YET = "none\n"


def write_receipt(name: str, *outputs: Path) -> None:
    write_text(RECEIPTS / f"{name}.csv", ",".join(map(content_digest, outputs)) + "\n")
