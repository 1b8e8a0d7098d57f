"""Seeds derived by hashing, so that no random stream depends on what ran before it."""

import hashlib


def derive_seed(*parts: object) -> int:
    digest = hashlib.sha256("/".join(map(str, parts)).encode()).digest()
    return int.from_bytes(digest[:8]) >> 1
