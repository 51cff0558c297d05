"""Every engine stores a tombstone as a hash of its key, keyed by a random secret of the store."""

import hashlib
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, replace

from omni_recall.backends.engine import Changes

SALTS = "tombstone salts"  # the meta value
DELETED = "deleted:"  # starts the Markdown engine's own keys, and their hashes too


@dataclass(frozen=True, slots=True)
class Salts:
    """A store makes one with its first tombstone. Copies of a folder that each made their own
    have several once they merge, so a key is looked up and lifted under all of them."""

    text: str = ""  # separated by spaces

    def hashes(self, keys: Iterable[str]) -> dict[str, str]:
        """The hashes that may stand for the keys, each with its key."""
        salts = self.text.split()
        return {_hashed(key, salt): key for key in keys for salt in salts}

    def applied(self, changes: Changes) -> Changes:
        """The same changes as an engine stores them. They hold only while these are its salts."""
        salt, meta = min(self.text.split(), default=""), changes.meta
        if changes.tombstones and not salt:
            salt = secrets.token_hex(32)
            meta = meta | {SALTS: salt}
        return replace(
            changes,
            meta=meta,
            tombstones=[],
            lifted=[],
            hashes=[*changes.hashes, *(_hashed(key, salt) for key in changes.tombstones)],
            lifted_hashes=[*changes.lifted_hashes, *self.hashes(changes.all_lifted())],
        )


def _hashed(key: str, salt: str) -> str:
    keyed = hashlib.blake2b(key.encode(errors="replace"), digest_size=16, key=salt.encode()[:64])
    return (DELETED if key.startswith(DELETED) else "") + keyed.hexdigest()
