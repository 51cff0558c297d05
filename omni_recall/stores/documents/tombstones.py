"""The hashes that are all that remains of a purged document."""

from collections.abc import Sequence
from collections.abc import Set as AbstractSet
from typing import NamedTuple

from omni_recall.records import digest
from omni_recall.text.redaction import redact

_FIRST_CHUNKS = 8


class Tombstones(NamedTuple):
    names: list[str]  # any one of these tells the document
    chunks: list[str]  # most of these do, when it has both moved and changed

    @property
    def keys(self) -> list[str]:
        return self.names + self.chunks

    def are_among(self, recorded: AbstractSet[str]) -> bool:
        if not recorded.isdisjoint(self.names):
            return True
        return 2 * sum(key in recorded for key in self.chunks) > len(self.chunks)


def tombstones_for(names: Sequence[str], texts: Sequence[str]) -> Tombstones:
    """`names` are a document's keys, its location and the digest of its text."""
    return Tombstones(
        [digest(f"document\n{name}") for name in names if name],
        [digest(f"chunk\n{redact(text)}") for text in texts[:_FIRST_CHUNKS]],
    )
