"""The one way that rows are written: indexed, embedded or encrypted as their store needs."""

from dataclasses import replace
from typing import TYPE_CHECKING

from omni_recall.backends.candidates import IndexEntry
from omni_recall.backends.engine import Changes, Filter, Link, Put
from omni_recall.feedback import checkpoint
from omni_recall.records import SEARCHABLE_STATES, Kind, Record, State, Store
from omni_recall.search.corrections import is_statement
from omni_recall.search.indexing import index_entry
from omni_recall.storage.encryption import encrypt, store_cipher
from omni_recall.storage.vectorizer import PrivateVectorizer, Vectorizer
from omni_recall.storage.workspace import Workspace

if TYPE_CHECKING:
    from omni_recall.crypto import Cipher

UNINDEXED = IndexEntry({}, 0, None, None, 0, "")


class Batch:
    """Changes that are stored together or not at all. Pass the vectorizer that made any vectors."""

    def __init__(self, workspace: Workspace, vectorizer: Vectorizer | None = None) -> None:
        self._workspace = workspace
        self._vectorizer = vectorizer
        self._written: list[Record] = []
        self._cipher: Cipher | None = None
        self.changes = Changes()

    def write(self, *records: Record) -> None:
        """New, reworded or newly visible records. Those without vectors are embedded."""
        self._written += records
        self.unlink(*records)

    def unlink(self, *records: Record) -> None:
        """Drops their links, and queues them for new ones."""
        self.changes.unlinked += [record.id for record in records if is_linked(record)]

    def link(self, record: Record, links: list[Link]) -> None:
        """The links of a record that is written or unlinked here, which then need not wait."""
        self.changes.linked.append(record.id)
        self.changes.links += links

    def amend(self, *records: Record) -> None:
        """Records whose text is as stored, which keep their vectors while they are searchable."""
        for record in records:
            if record.store.encrypted:
                self.write(record)
            else:
                self.changes.puts.append(put(record, keep_vectors=True))

    def write_encrypted(self, *records: Record) -> None:
        """Records that are already encrypted under this batch's key."""
        self.changes.puts += [Put(record, UNINDEXED) for record in records]

    def delete(self, *records: Record) -> None:
        self.changes.deletes += records

    def require_none(self, where: Filter) -> None:
        self.changes.absent.append(where)

    def use_key(self, cipher: Cipher, replacing: str | None) -> None:
        self._cipher = cipher
        self.changes.assumes["key"] = replacing
        if cipher.name != replacing:
            self.changes.meta["key"] = cipher.name

    def commit(self) -> None:
        workspace, changes = self._workspace, self.changes
        if public := [record for record in self._written if not record.store.encrypted]:
            vectorizer = self._vectorizer or Vectorizer(workspace)
            changes.puts += map(put, _embedded(public, vectorizer))
            changes.assumes["space"] = vectorizer.space
        if secret := [record for record in self._written if record.store.encrypted]:
            if not (cipher := self._cipher):
                stored_key = workspace.engine.facts().key
                self.use_key(cipher := store_cipher(workspace), stored_key)
            secret = _embedded(secret, PrivateVectorizer(workspace))
            self.write_encrypted(*(encrypt(record, cipher) for record in secret))
        keys = (changes.meta, changes.tombstones, changes.lifted, changes.unlinked)
        if any((changes.puts, changes.deletes, *keys)):
            checkpoint()
            workspace.engine.commit(changes)
        if set(changes.unlinked).difference(changes.linked):
            workspace.links_checked.clear()


def is_linked(record: Record) -> bool:
    """Whether the store keeps links for it."""
    return record.state in SEARCHABLE_STATES and not record.store.encrypted and is_statement(record)


def put(record: Record, keep_vectors: bool = False) -> Put:
    """A hidden row leaves every index, so that no search can stumble on it."""
    entry = index_entry(record) if record.state in SEARCHABLE_STATES else UNINDEXED
    if _has_vectors(record):
        return Put(record, entry, keep_vectors)
    return Put(replace(record, vectors=None), entry)


def _has_vectors(record: Record) -> bool:
    """Archiving is what bounds the room that conversations take, and most of that is vectors."""
    if record.kind is Kind.CAPTURED:
        return record.state is State.LIVE
    return record.state in SEARCHABLE_STATES


def _embedded(records: list[Record], vectorizer: Vectorizer) -> list[Record]:
    lacking = [
        record
        for record in records
        if record.vectors is None and _has_vectors(record) and record.store is not Store.VAULT
    ]
    made = vectorizer.records(lacking)
    vectors = {record.id: matrix for record, matrix in zip(lacking, made, strict=True)}
    return [replace(r, vectors=vectors[r.id]) if r.id in vectors else r for r in records]
