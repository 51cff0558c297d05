"""From the index to files: the edits that make the bullets say what a commit stored."""

import os
from collections import defaultdict
from collections.abc import Collection
from itertools import count, starmap
from pathlib import Path

from omni_recall.backends.markdown import tombstones
from omni_recall.backends.markdown.blocks import Edit, key_of
from omni_recall.backends.markdown.bullets import to_bullet
from omni_recall.backends.markdown.copies import NO_ROW, is_copy
from omni_recall.backends.markdown.index import Index, IndexedBullet, IndexedFiles
from omni_recall.backends.markdown.layout import file_prefix, place_of
from omni_recall.records import Record

# A write rewrites a whole file, and every call looks at each file: this keeps both cheap.
FULL_FILE = 96 << 10


class EditPlanner:
    """One commit's edits, inside the write transaction that stored its rows."""

    def __init__(self, root: Path, writer: str, index: Index, files: IndexedFiles) -> None:
        self._root, self._writer, self._index, self._files = root, writer, index, files
        self._edits: dict[str, list[Edit]] = defaultdict(list)
        self._open_files: dict[str, tuple[int, int]] = {}  # each prefix's last number and size

    def edits(self, ids: Collection[str]) -> dict[str, list[Edit]]:
        index = self._index
        # Reworded copies are given their own ids in writing, or they would inherit this one.
        copies = index.bullets("written_id", ids)
        self.remove([copy for copy in copies if copy.uid == NO_ROW])
        ids = {*ids, *(copy.uid for copy in copies)} - {NO_ROW}
        old, added = index.bullets("uid", ids), []
        by_id = defaultdict(list)
        for bullet in old:
            by_id[bullet.uid].append(bullet)
        numbers = count(index.last_number() + 1)
        for record in index.records(ids).values():
            own = by_id[record.id]
            number = next((bullet.number for bullet in own if bullet.number), 0) or next(numbers)
            revision = max((bullet.revision + 1 for bullet in own), default=0)
            text = to_bullet(record, number, revision)
            # It stays in a file whose path agrees with its scope, category and state.
            # Not in a conflict copy, which someone is about to delete.
            homes = [bullet for bullet in own if not is_copy(bullet.path)] or own
            fitting = (b for b in homes if place_of(b.path).applied_to(record) is record)
            if home := next(fitting, None):
                own.remove(home)
            path = home.path if home else self._file_for(record, len(text.encode()))
            self._edits[path].append(Edit(home.key if home else None, text))
            added.append(IndexedBullet(path, key_of(text), record.id, record.id, number, revision))
        # Last, so that a bullet on the move is never in no file.
        for bullets in by_id.values():
            for bullet in bullets:
                self._edits[bullet.path].append(Edit(bullet.key, None))
        index.replace_bullets(old, added)
        return self._edits

    def remove(self, bullets: Collection[IndexedBullet]) -> None:
        for bullet in bullets:
            self._edits[bullet.path].append(Edit(bullet.key, None))
        self._index.replace_bullets(bullets, ())

    def add_tombstones(self, keys: Collection[str]) -> None:
        """Takes hashes that were just recorded or just lifted, and new salts."""
        earlier = self._index.tombstone_counts(keys)
        counts = {key: earlier.get(key, 0) + 1 for key in sorted(keys)}
        for salt in [key for key in counts if key.startswith(tombstones.SALT)]:
            self._add_lines(tombstones.salt_file(salt), {salt: counts.pop(salt)})
        if counts:
            prefix = f"{tombstones.FOLDER}{self._writer}-"
            self._add_lines(self._next_file(prefix, tombstones.SUFFIX, 0), counts)

    def _add_lines(self, path: str, counts: dict[str, int]) -> None:
        self._edits[path].append(Edit(None, "\n".join(starmap(tombstones.to_line, counts.items()))))
        self._index.record_tombstone_lines(path, counts, whole=False)

    def _file_for(self, record: Record, length: int) -> str:
        return self._next_file(file_prefix(record, self._writer), ".md", length)

    def _next_file(self, prefix: str, suffix: str, length: int) -> str:
        number, size = self._open_files.get(prefix) or self._last_file(prefix, suffix)
        if size >= FULL_FILE:
            number, size = number + 1, 0
        self._open_files[prefix] = number, size + length
        return _path(prefix, number, suffix)

    def _last_file(self, prefix: str, suffix: str) -> tuple[int, int]:
        endings = (
            p[len(prefix) : -len(suffix)] for p in self._files.digests if p.startswith(prefix)
        )
        number = max((int(ending) for ending in endings if ending.isdecimal()), default=1)
        if (path := _path(prefix, number, suffix)) in self._files.problems:
            return number, FULL_FILE
        try:
            return number, os.path.getsize(self._root / path)
        except OSError:
            return number, 0


def _path(prefix: str, number: int, suffix: str) -> str:
    return f"{prefix}{number:03}{suffix}"
