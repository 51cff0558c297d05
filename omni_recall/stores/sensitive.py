"""Sensitive memories. A vector or a keyword index would give their text away, so the database
holds neither: they are decrypted into an engine in this process's memory and searched there."""

import threading
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from omni_recall.backends.candidates import Candidates, Probe
from omni_recall.backends.engine import Changes, Filter, Link, Read
from omni_recall.backends.opening import open_engine
from omni_recall.config.settings import IN_MEMORY
from omni_recall.records import Record, State, Store
from omni_recall.search.corrections import marked
from omni_recall.storage.batch import Batch, put
from omni_recall.storage.encrypted_rows import read_decrypted
from omni_recall.storage.encryption import keyring
from omni_recall.storage.kinds import with_kinds
from omni_recall.storage.links import IN_PASSING_SECONDS, link_stored
from omni_recall.storage.vectorizer import PrivateVectorizer, Vectorizer
from omni_recall.storage.workspace import Workspace
from omni_recall.stores.collection import Collection


def _stand_in(record_id: str) -> str:
    """The in-memory engine keeps them as ordinary memories."""
    return Store.MEMORIES.prefix + record_id


def _real(stand_in: str) -> str:
    return stand_in.removeprefix(Store.MEMORIES.prefix)


def _on_stand_ins(where: Filter) -> Filter:
    ids = where.ids and [_stand_in(record_id) for record_id in where.ids]
    return replace(where, store=Store.MEMORIES, ids=ids)


def _with_own_ids(found: Candidates) -> Candidates:
    rows = [row._replace(id=_real(row.id)) for row in found.rows]
    return replace(found, rows=rows)


class _DecryptedRows:
    def __init__(self) -> None:
        self.engine = open_engine(IN_MEMORY)
        self.records: dict[str, Record] = {}  # by stand-in id
        self._unembedded: set[str] = set()  # the model failed; tried again at the next call
        self._lock = threading.Lock()

    def read(self, *reads: Read) -> list[list[Record]]:
        found = self.engine.read(*(replace(r, where=_on_stand_ins(r.where)) for r in reads))
        records = self.records
        return [
            [
                replace(
                    records[row.id],
                    vectors=row.vectors,
                    links={_real(later): each for later, each in row.links.items()},
                    awaits_links=row.awaits_links,
                )
                for row in rows
                if row.id in records
            ]
            for rows in found
        ]

    def commit(self, changes: Changes) -> None:
        """Only links. They would tell which rows share a subject, so they too stay in memory."""
        links = [Link(_stand_in(old), _stand_in(new), each) for old, new, each in changes.links]
        self.engine.commit(Changes(linked=list(map(_stand_in, changes.linked)), links=links))

    def candidates(self, searches: Sequence[tuple[Filter, Probe]]) -> list[Candidates]:
        found = self.engine.candidates([(_on_stand_ins(where), probe) for where, probe in searches])
        return [_with_own_ids(candidates) for candidates in found]

    def follow(self, workspace: Workspace, vectorizer: Vectorizer) -> list[Record]:
        with self._lock:
            versions = workspace.engine.versions(Store.SENSITIVE)
            if name := workspace.engine.facts().key:
                keyring(workspace).cipher(name)  # the key file may have gone since
            current = {r.id for r in self.records.values() if versions.get(r.id) == r.version}
            current -= self._unembedded
            stale = [key for key, record in self.records.items() if record.id not in current]
            if changed := [record_id for record_id in versions if record_id not in current]:
                fresh = read_decrypted(workspace, Filter(Store.SENSITIVE, None, ids=changed))
            else:
                fresh = []
            if stale:
                (gone,) = self.engine.read(Read(Filter(Store.MEMORIES, None, ids=stale)))
                self.engine.commit(Changes(deletes=gone))
                self.records = {key: r for key, r in self.records.items() if r.id in current}
            if fresh:
                self._add(with_kinds(sorted(fresh, key=lambda record: record.seq)), vectorizer)
            return list(self.records.values())

    def _add(self, records: list[Record], vectorizer: Vectorizer) -> None:
        puts, self._unembedded = [], set()
        for record in records:
            vectors = record.vectors
            if vectors is None and record.state is State.LIVE:  # stored while the model was away
                (vectors,) = vectorizer.records([record])
                if vectorizer.failure:
                    self._unembedded.add(record.id)
            copy = replace(record, id=_stand_in(record.id), version=0, vectors=vectors)
            puts.append(put(copy))
        self.engine.commit(Changes(puts, unlinked=[each.record.id for each in puts]))
        self.records = self.records | {_stand_in(record.id): record for record in records}


class SensitiveCollection(Collection):
    @cached_property
    def vectorizer(self) -> Vectorizer:
        return PrivateVectorizer(self.workspace)

    def newest(self, where: Filter, limit: int | None) -> list[Record]:
        listed = read_decrypted(self.workspace, replace(where, states=(State.LIVE,)), limit)
        if len(listed) < 2:
            return listed
        (rows,) = self._rows.read(Read(replace(where, ids=[record.id for record in listed])))
        found = {row.id: row for row in marked(self._rows, where, rows)}
        return [found.get(record.id, record) for record in listed]

    def link(self, batch: Batch, record: Record, neighbours: Sequence[Record]) -> None:
        """Left to the next call, which links it as it decrypts it."""

    def batch(self) -> Batch:
        return Batch(self.workspace)

    def unless_written_meanwhile(self, record: Record, where: Filter) -> Filter:
        return Filter(Store.SENSITIVE, None).added_since(self._seen)

    @cached_property
    def _rows(self) -> _DecryptedRows:
        rows = self.workspace.keep(_DecryptedRows, _DecryptedRows)
        self._seen = rows.follow(self.workspace, self.vectorizer)
        deadline, now = time.monotonic() + IN_PASSING_SECONDS, self.workspace.clock()
        calibration = self.vectorizer.calibration() if self._seen else None
        while time.monotonic() < deadline:
            if not link_stored(rows, Filter(Store.SENSITIVE), calibration, now):
                break
        return rows

    def _is_new(self, where: Filter) -> bool:
        return not self._rows.records
