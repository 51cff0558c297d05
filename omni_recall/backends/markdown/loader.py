"""From files to the index: takes in whatever was added, changed, moved or removed."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from omni_recall.backends.markdown.blocks import (
    COMMENT,
    Block,
    find_blocks,
    has_conflict,
    is_in_conflict,
)
from omni_recall.backends.markdown.bullets import from_bullet
from omni_recall.backends.markdown.copies import NO_ROW, ParsedBullet, assign_ids, tombstone_keys
from omni_recall.backends.markdown.index import Index, IndexedBullet
from omni_recall.backends.markdown.layout import place_of
from omni_recall.backends.markdown.marker import MARKER
from omni_recall.backends.markdown.text_files import TextFile, read_text_file
from omni_recall.backends.markdown.tombstones import (
    SALT,
    counts_in,
    is_tombstone_file,
)
from omni_recall.backends.salts import DELETED
from omni_recall.errors import InputError
from omni_recall.feedback import checkpoint
from omni_recall.records import SEARCHABLE_STATES, Record, Store


class Loader:
    """One pass, inside a write transaction of the index."""

    def __init__(self, root: Path, index: Index) -> None:
        self._root, self._index = root, index
        self._by_written_id: dict[str, list[ParsedBullet]] = defaultdict(list)
        self._gone: list[IndexedBullet] = []
        self._conflicted: set[str] = set()
        self._tombstones_changed: set[str] = set()
        self._parsed: dict[str, tuple[TextFile, dict[str, Block]]] = {}

    def run(self, changed: Mapping[str, str | None]) -> None:
        """Takes the digest of each changed file, or None if it is gone."""
        index = self._index
        index.record_files([self._compare(path, changed[path]) for path in sorted(changed)])
        index.replace_bullets(self._gone, ())
        affected_ids = {*self._by_written_id, *(old.written_id for old in self._gone)}
        affected_ids |= self._ids_with_changed_tombstones()
        unchanged_copies = index.bullets("written_id", affected_ids)
        for copy in unchanged_copies:
            self._revisit(copy)
        records = (copy.bullet.record for own in self._by_written_id.values() for copy in own)
        tombstones = index.tombstones([key for r in records for key in tombstone_keys(r)])
        listed: list[IndexedBullet] = []
        wanted: dict[str, ParsedBullet] = {}
        for written_id, copies in self._by_written_id.items():
            for uid, found in assign_ids(written_id, copies, tombstones):
                if uid not in (written_id, NO_ROW) and self._has_moved_on(found.bullet.record):
                    uid = NO_ROW
                number, revision = found.bullet.number, found.bullet.revision
                listed.append(
                    IndexedBullet(found.path, found.block.key, written_id, uid, number, revision)
                )
                if uid != NO_ROW:
                    wanted.setdefault(uid, found)
        index.replace_bullets((), listed)
        # A row goes when its last bullet does.
        orphaned = {old.uid for old in (*self._gone, *unchanged_copies)} - {*wanted, NO_ROW}
        orphaned -= {kept.uid for kept in index.bullets("uid", orphaned)}
        self._store(wanted, orphaned)

    def _ids_with_changed_tombstones(self) -> set[str]:
        """A hash does not tell its id, so the id of each bullet is tried."""
        if not (changed := self._tombstones_changed):
            return set()
        if any(key.startswith(SALT) for key in changed):  # it may arrive after its hashes
            changed = changed | self._index.all_tombstones()
        salts = self._index.salts()
        return {
            uid
            for uid in self._index.written_ids()
            # The index lacks the time that a vault key's tombstone takes in.
            if uid.startswith(Store.VAULT.prefix)
            or not changed.isdisjoint(salts.hashes((uid, DELETED + uid)))
        }

    def _has_moved_on(self, copy: Record) -> bool:
        """Whether a reworded copy has since been written under its own id, or erased."""
        return bool(
            copy.id in self._by_written_id
            or self._index.bullets("written_id", [copy.id])
            or self._index.tombstones(tombstone_keys(copy))
        )

    def _compare(self, path: str, digest: str | None) -> tuple[str, str | None, str | None]:
        checkpoint()
        if path == MARKER:
            return path, digest, None
        if is_tombstone_file(path):
            return self._read_tombstones(path, digest)
        known = {old.key: old for old in self._index.bullets("path", [path])}
        if digest is None:
            self._gone += known.values()
            return path, None, None
        try:
            file, blocks = self._parse(path)
        except InputError as error:
            return path, digest, f"{error} Until then it is left as it is, and not read."
        self._gone += (old for key, old in known.items() if key not in blocks)
        problem = None
        for key, block in blocks.items():
            # Those without a number are few, and may have a problem that is still to be told.
            if key not in known or (known[key].number is None and "<!--" in block.text):
                problem = self._add(path, file, block) or problem
        if path in self._conflicted:
            problem = (
                f"{self._root / path} has a merge conflict. Both sides count until it is resolved."
            )
        return path, file.digest, problem

    def _read_tombstones(self, path: str, digest: str | None) -> tuple[str, str | None, str | None]:
        counts = {}
        if digest is not None:
            try:
                digest, text, _ = read_text_file(self._root / path)
            except InputError as error:
                return path, digest, f"{error} Until then it is left as it is, and not read."
            counts = counts_in(text)
        self._tombstones_changed |= self._index.record_tombstone_lines(path, counts, whole=True)
        return path, digest, None

    def _parse(self, path: str) -> tuple[TextFile, dict[str, Block]]:
        if path not in self._parsed:
            file = read_text_file(self._root / path)
            if has_conflict(file.text):
                self._conflicted.add(path)
            self._parsed[path] = file, {block.key: block for block in find_blocks(file.text)}
        return self._parsed[path]

    def _add(self, path: str, file: TextFile, block: Block) -> str | None:
        """Returns what is wrong with the bullet, if anything."""
        if not (bullet := from_bullet(block.text, place_of(path), file.saved_at)):
            return None
        if bullet.record.store.encrypted and not _has_encrypted_id(block):
            return (
                f"{self._root / path} has a bullet that is not encrypted, which is ignored. "
                "Remove it, and store it with sync-nsfw or sync-vault."
            )
        self._by_written_id[bullet.record.id].append(
            ParsedBullet(
                path, block, bullet, path in self._conflicted and is_in_conflict(file.text, block)
            )
        )
        if bullet.damaged:
            return (
                f"The comment of {bullet.record.id} in {self._root / path} is damaged, so only "
                "its text is read. Restore the comment, or delete it."
            )
        return None

    def _revisit(self, copy: IndexedBullet) -> None:
        """An unchanged bullet may gain or lose its id when a copy of it goes or comes."""
        try:
            file, blocks = self._parse(copy.path)
        except InputError:
            return  # its rows stay as they were
        if block := blocks.get(copy.key):
            self._add(copy.path, file, block)

    def _store(self, wanted: dict[str, ParsedBullet], gone: set[str]) -> None:
        stored = self._index.records([*wanted, *gone])
        records: list[tuple[Record, bool]] = []
        for uid, found in sorted(wanted.items(), key=lambda pair: _order_of_storing(pair[1])):
            record = found.bullet.record
            if old := stored.get(uid):
                record = replace(record, version=old.version, uses=old.uses, used_at=old.used_at)
                if found.bullet.number is None:
                    record = replace(record, created_at=old.created_at, arrived_at=old.arrived_at)
            if record != old:
                same_text = old is not None and old.text == record.text
                keep_vectors = same_text and record.state in SEARCHABLE_STATES
                records.append((record, keep_vectors))
        self._index.store_from_files(records, [stored[uid] for uid in gone if uid in stored])


def _has_encrypted_id(block: Block) -> bool:
    comment = COMMENT.search(block.text)
    return comment is not None and comment[1].startswith(("s-", "vault:"))


def _order_of_storing(found: ParsedBullet) -> tuple[float, str, int]:
    number = found.bullet.number
    return math.inf if number is None else number, found.path, found.block.start
