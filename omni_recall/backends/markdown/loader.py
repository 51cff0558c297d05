"""From files to the index: takes in whatever was added, changed, moved or removed."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from omni_recall.backends.markdown.blocks import COMMENT, Block, find_blocks, has_conflict
from omni_recall.backends.markdown.bullets import Bullet, from_bullet
from omni_recall.backends.markdown.index import Index, IndexedBullet
from omni_recall.backends.markdown.layout import place_of
from omni_recall.backends.markdown.marker import MARKER
from omni_recall.backends.markdown.text_files import TextFile, read_text_file
from omni_recall.backends.markdown.tombstones import counts_in, is_tombstone_file
from omni_recall.errors import InputError
from omni_recall.feedback import checkpoint
from omni_recall.records import SEARCHABLE_STATES, Record, State


class _ParsedBullet(NamedTuple):
    path: str
    block: Block
    bullet: Bullet


class Loader:
    """One pass, inside a write transaction of the index."""

    def __init__(self, root: Path, index: Index) -> None:
        self._root, self._index = root, index
        self._by_written_id: dict[str, list[_ParsedBullet]] = defaultdict(list)
        self._gone: list[IndexedBullet] = []
        self._parsed: dict[str, tuple[TextFile, dict[str, Block]]] = {}

    def run(self, changed: Mapping[str, str | None]) -> None:
        """Takes the digest of each changed file, or None if it is gone."""
        index = self._index
        index.record_files([self._compare(path, changed[path]) for path in sorted(changed)])
        index.replace_bullets(self._gone, ())
        affected_ids = {*self._by_written_id, *(old.written_id for old in self._gone)}
        unchanged_copies = index.bullets("written_id", affected_ids)
        for copy in unchanged_copies:
            self._revisit(copy)
        listed: list[IndexedBullet] = []
        wanted: dict[str, _ParsedBullet] = {}
        for written_id, copies in self._by_written_id.items():
            for uid, found in _assign_ids(written_id, copies):
                listed.append(
                    IndexedBullet(found.path, found.block.key, written_id, uid, found.bullet.number)
                )
                wanted.setdefault(uid, found)
        index.replace_bullets((), listed)
        # A row goes when its last bullet does.
        orphaned = {old.uid for old in (*self._gone, *unchanged_copies)} - wanted.keys()
        orphaned -= {kept.uid for kept in index.bullets("uid", orphaned)}
        self._store(wanted, orphaned)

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
        if has_conflict(file.text):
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
        self._index.record_tombstone_lines(path, counts, whole=True)
        return path, digest, None

    def _parse(self, path: str) -> tuple[TextFile, dict[str, Block]]:
        if path not in self._parsed:
            file = read_text_file(self._root / path)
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
        self._by_written_id[bullet.record.id].append(_ParsedBullet(path, block, bullet))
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

    def _store(self, wanted: dict[str, _ParsedBullet], gone: set[str]) -> None:
        stored = self._index.records([*wanted, *gone])
        records: list[tuple[Record, bool]] = []
        for uid, found in sorted(wanted.items(), key=lambda pair: _order_of_storing(pair[1])):
            record = found.bullet.record
            if record.id != uid:
                record = replace(record, id=uid, position=None)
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


def _assign_ids(
    written_id: str, copies: list[_ParsedBullet]
) -> Iterator[tuple[str, _ParsedBullet]]:
    """Bullets that give one id are one row if they say the same. Otherwise the likeliest original
    keeps the id and each other wording gets its own, unless it is encrypted or a capsule."""
    original, *others = sorted(copies, key=_precedence) if len(copies) > 1 else copies
    if original.block.outdated:
        return
    yield written_id, original
    first = original.bullet.record
    for copy in others:
        record = copy.bullet.record
        opaque = record.store.encrypted or State.SEALED in (record.state, first.state)
        same = (record.scope, record.content) == (first.scope, first.content)
        if same or opaque or copy.block.outdated:
            yield written_id, copy
        else:
            yield record.store.id_for(f"{written_id}\n{record.scope}\n{record.content}"), copy


def _precedence(found: _ParsedBullet) -> tuple[object, ...]:
    record, bare = found.bullet.record, found.bullet.number is None
    return (
        found.block.outdated,
        bare,
        found.bullet.altered,
        0 if bare else -(record.updated_at or record.created_at).timestamp(),
        record.state is not State.LIVE,
        found.path,
        found.block.start,
    )


def _order_of_storing(found: _ParsedBullet) -> tuple[float, str, int]:
    number = found.bullet.number
    return math.inf if number is None else number, found.path, found.block.start
