"""One sync: reads a file, a folder or a page, and brings the stored documents in step."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from omni_recall.backends.engine import Read
from omni_recall.documents.chunks import Chunk, Document
from omni_recall.documents.locations import some
from omni_recall.documents.reader import ReadOptions, Skipped, read_documents
from omni_recall.errors import InputError
from omni_recall.feedback import notice
from omni_recall.records import SEARCHABLE_STATES, Cause, Origin, Record, State, SyncState, storable
from omni_recall.results import DocumentReport
from omni_recall.scopes import project_root
from omni_recall.storage.backlog import EMBEDDING_BATCH
from omni_recall.storage.workspace import Workspace, retrying
from omni_recall.stores.documents.catalog import Catalog, is_in_scope
from omni_recall.stores.documents.copies import merged, take_over
from omni_recall.stores.documents.moves import Moves
from omni_recall.stores.documents.places import Place
from omni_recall.stores.documents.retiring import bring_back, inherit, retire
from omni_recall.stores.documents.revising import (
    cleaned,
    digest_of,
    has_edits,
    is_unchanged,
    revised,
)
from omni_recall.stores.documents.stored import (
    Embedded,
    StoredDocument,
    arranged,
    as_documents,
    changes,
    chunks_of,
    in_state,
    name_of,
    new_chunk,
    sync_of,
    with_free_ids,
    with_ids_of,
)
from omni_recall.stores.documents.tombstones import tombstones_for
from omni_recall.text.duplicates import fingerprint
from omni_recall.text.private import without_private
from omni_recall.text.redaction import MARK
from omni_recall.validation import Labels

_NOTICES = {
    "redacted": f"Secrets were redacted, as {MARK}, or <private> text left out, in: {{}}. "
    "--keep-text stores them as they are.",
    "forgotten": "Left out, as forgotten: {}. `omni-recall recover PATH` or ID brings one back.",
    "chunks": "Left out chunks that were forgotten: {}. `omni-recall recover ID` brings one back.",
    "purged": "Left out, as purged: {}. To store one again, name it to `batch-sync-doc` yourself.",
    "kept": "Kept the edits made by hand, since the file has not changed: {}.",
    "overruled": "The file has changed, so it replaced the edits made by hand: {}. "
    "`omni-recall history ID` still shows them.",
}


class _Incoming(NamedTuple):
    document: Document
    place: Place
    chunks: list[Record]
    entries: list[Record]  # what it is stored as, in any scope
    forgotten: bool  # under a name that another file now has


class _Result:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.notices: dict[str, list[str]] = defaultdict(list)
        self.shown: list[str] = []  # the ids of entries
        self.hidden: list[str] = []

    def add(self, other: _Result) -> None:
        self.counts += other.counts
        self.shown += other.shown
        self.hidden += other.hidden
        for kind, names in other.notices.items():
            self.notices[kind] += names


def sync_documents(
    workspace: Workspace,
    target: Path | str,
    labels: Labels,
    threshold: float,
    options: ReadOptions,
    cwd: Path,
) -> DocumentReport:
    catalog = Catalog(workspace)
    if take_over(workspace, catalog):
        catalog = Catalog(workspace)
    path = Path(os.path.realpath(storable(str(target)))) if isinstance(target, Path) else None
    named_by_user = labels.origin is not Origin.MCP and not (path and os.path.isdir(path))
    sync = _Sync(workspace, catalog, labels, threshold, options.keep_text, named_by_user)
    result, skipped, root = _Result(), Skipped(), project_root(path or cwd)
    try:
        for group in _groups(read_documents(target, skipped, **vars(options))):
            result.add(sync.store(group))
    except InputError:
        # The named file may be one that has gone, or that is now known to be a credential.
        retire(workspace, catalog, sync.unread(), path, skipped, root)
        raise
    finally:
        for kind, names in result.notices.items():
            notice(_NOTICES[kind].format(some(names)))
    counts = result.counts
    unread = inherit(workspace, catalog, sync.unread(), root, options)
    counts["removed"] += retire(workspace, catalog, unread, path, skipped, root)
    counts["added"] += bring_back(workspace, catalog, unread, options)
    if counts["added"] >= EMBEDDING_BATCH:
        workspace.engine.optimize()
    changed = counts["added"] or counts["removed"] or counts["amended"]
    return DocumentReport(
        status="stored" if changed else "duplicate",
        id=next(iter(result.shown + result.hidden), None),
        similar=[],
        documents=counts["documents"],
        added=counts["added"],
        unchanged=counts["unchanged"],
        removed=counts["removed"],
    )


def _groups(documents: Iterator[Document]) -> Iterator[list[Document]]:
    """Small documents share a transaction; none is split across two."""
    group: list[Document] = []
    size = 0
    for document in documents:
        group.append(document)
        size += len(document.chunks) + 1
        if size >= EMBEDDING_BATCH:
            yield group
            group, size = [], 0
    if group:
        yield group


class _Sync:
    def __init__(
        self,
        workspace: Workspace,
        catalog: Catalog,
        labels: Labels,
        threshold: float,
        keep_text: bool,
        named_by_user: bool,
    ) -> None:
        self._workspace, self._catalog, self._labels = workspace, catalog, labels
        self._threshold, self._keep_text, self._named_by_user = threshold, keep_text, named_by_user
        self._moves = Moves(workspace, catalog)
        self._read: set[str] = set()  # the ids of rows

    def unread(self) -> list[Record]:
        return [entry for entry in self._catalog.entries if entry.id not in self._read]

    def store(self, documents: Sequence[Document]) -> _Result:
        return retrying(partial(self._commit, list(map(self._identify, documents)), {}))

    def _identify(self, document: Document) -> _Incoming:
        place = self._catalog.places.of(storable(document.location))
        entries, forgotten = self._catalog.find(place), False
        if not any(self._in_scope(entry, place) for entry in entries):
            entries += self._moves.earlier(document, place)
            forgotten = not entries and self._moves.left_forgotten(document)
        return _Incoming(document, place, self._chunks(document, place), entries, forgotten)

    def _chunks(self, document: Document, place: Place) -> list[Record]:
        """One that repeats an earlier chunk is left out: exactly, at a threshold of 1."""
        labels = self._labels
        distinct: dict[str, Chunk] = {}
        for chunk in document.chunks:
            same = chunk.text if self._threshold == 1 else fingerprint(chunk.text)
            distinct.setdefault(same, chunk)
        name = place.location.rstrip("/").replace(os.sep, "/").rpartition("/")[2]
        template = Record(
            id="",
            content="",
            created_at=self._workspace.clock(),
            source=labels.source or name,
            category=labels.category,
            importance=labels.importance,
            metadata={"title": storable(document.title)},
            scope=labels.scope,
            origin=labels.origin,
            document=place.keys[0],
        )
        return [new_chunk(template, chunk) for chunk in distinct.values()]

    def _in_scope(self, entry: Record, place: Place) -> bool:
        return is_in_scope(entry, self._labels.scope, place)

    def _commit(self, group: Sequence[_Incoming], embedded: Embedded) -> _Result:
        workspace, result = self._workspace, _Result()
        stored_as = [entry.document or "" for each in group for entry in each.entries]
        where = chunks_of([*stored_as, *(key for each in group for key in each.place.keys)])
        seen, holders = workspace.engine.read(
            Read(where), with_ids_of(chunk for each in group for chunk in each.chunks)
        )
        stored, taken = as_documents(seen), {row.id for row in holders}
        stones = [
            tombstones_for(
                [*each.place.keys, digest_of(each.document) if each.chunks else ""],
                [chunk.content for chunk in each.chunks],
            )
            for each in group
        ]
        # Only a new document needs them, so a re-sync saves the round trip.
        keys_asked = [key for own in stones for key in own.keys]
        recorded = cache(partial(workspace.engine.tombstones, keys_asked))
        planned: list[tuple[_Incoming, list[Record], list[Record]]] = []
        lifted: list[str] = []
        for each, own_stones in zip(group, stones, strict=True):
            names, keys = set(map(name_of, each.entries)), each.place.keys
            known = [copy for name, copy in stored.items() if name in names or name[1] in keys]
            copies = [copy for copy in known if self._in_scope(copy.entry, each.place)]
            result.counts["documents"] += 1
            if not copies and own_stones.are_among(recorded()):
                if not self._named_by_user:
                    result.notices["purged"].append(each.place.location)
                    continue
                lifted += own_stones.names
            old = [row for copy in copies for row in stored.pop(name_of(copy.entry)).rows]
            planned.append((each, old, self._rows(each, copies, known, result)))

        before: list[Record] = []
        after: list[Record] = []
        for each, old, rows in planned:
            rows = with_free_ids(rows, taken)
            _describe(each, old, rows, result)
            before += old
            after += rows
        batch = changes(workspace, before, after, embedded)
        batch.require_none(where.added_since(seen))
        batch.changes.lifted += lifted
        # A secret that an earlier sync stored must leave the file's free pages too.
        texts = {row.content for row in after}
        batch.changes.scrub = any(_holds_secret(row) for row in before if row.content not in texts)
        batch.commit()
        self._read.update(row.id for row in before)
        return result

    def _rows(
        self,
        each: _Incoming,
        copies: Sequence[StoredDocument],
        in_any_scope: Sequence[StoredDocument],
        result: _Result,
    ) -> list[Record]:
        """What the document's rows are to be. A forgotten one follows its file while hidden, so
        that `recover` shows the present text."""
        place, earlier, edited = each.place, SyncState(), False
        if not copies:
            rows = each.chunks
            forgotten = each.forgotten or any(copy.forgotten for copy in in_any_scope)
        else:
            stored = merged(copies)
            earlier, forgotten = sync_of(stored.entry), stored.forgotten
            if forgotten and not each.chunks:
                rows = list(stored.rows)
            elif has_edits(stored) and is_unchanged(stored, each.document, each.chunks):
                result.notices["kept"].append(place.location)
                rows = [self._keeping_text(row, each) for row in stored.body] + stored.apart
                edited = earlier.edited
            else:
                if has_edits(stored):
                    result.notices["overruled"].append(f"{place.location} ({stored.entry.id})")
                rows = revised(stored, each.chunks, keep_old_text=earlier.edited)
            if not self._keep_text:
                current = {chunk.content for chunk in each.chunks}  # these are clean already
                rows = [r if r.content in current and not r.history else cleaned(r) for r in rows]
        if forgotten:
            rows = [
                in_state(row, State.FORGOTTEN, Cause.DOCUMENT)
                if row.state in SEARCHABLE_STATES
                else row
                for row in rows
            ]
        whole = SyncState(
            location=place.location,
            machine=self._catalog.machine,
            project=place.project,
            relative=place.relative,
            digest=digest_of(each.document),
            edited=edited,
            ignored=each.document.ignored,
            purged=earlier.purged,
        )
        scope, key = self._labels.scope, place.keys[0]
        return arranged((replace(row, scope=scope, document=key) for row in rows), whole)

    def _keeping_text(self, row: Record, each: _Incoming) -> Record:
        labels = self._labels
        source = each.chunks[0].source if each.chunks else row.source
        row = replace(row, source=source, category=labels.category, importance=labels.importance)
        return row if row.state in SEARCHABLE_STATES else in_state(row, State.LIVE)


def _holds_secret(row: Record) -> bool:
    return cleaned(row) is not row or without_private(row.content) != row.content


def _describe(each: _Incoming, old: list[Record], rows: list[Record], result: _Result) -> None:
    was = Counter(row.content for row in old if row.state in SEARCHABLE_STATES)
    now = Counter(row.content for row in rows if row.state in SEARCHABLE_STATES)
    result.counts.update(
        added=(now - was).total(), unchanged=(now & was).total(), removed=(was - now).total()
    )
    if not rows:
        return
    entry, location = rows[0], each.place.location
    if StoredDocument(rows).forgotten:
        result.notices["forgotten"].append(f"{location} ({entry.id})")
        result.hidden.append(entry.id)
        return
    result.shown.append(entry.id)
    if list(map(_labels_of, old)) != list(map(_labels_of, rows)):
        result.counts["amended"] += 1
    if each.document.redacted:
        result.notices["redacted"].append(location)
    for row in rows:
        if sync_of(row).cause is Cause.CHUNK:
            result.notices["chunks"].append(f"{row.id} of {location}")


def _labels_of(row: Record) -> tuple[object, ...]:
    return row.id, row.source, row.category, row.importance, row.metadata, row.scope
