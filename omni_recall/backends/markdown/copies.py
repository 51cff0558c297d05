"""Decides between bullets that give one id: copies made by hand, by git or by a sync service."""

import re
from collections.abc import Iterator, Set
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from omni_recall.backends.markdown.blocks import Block
from omni_recall.backends.markdown.bullets import Bullet
from omni_recall.backends.markdown.tombstones import deletion_key
from omni_recall.records import SEARCHABLE_STATES, Record, State

NO_ROW = ""  # in place of an id, for a copy of a bullet that was purged or deleted
_COPY_NAME = re.compile(
    r"""[ (.](sync-)?(conflict|冲突|衝突|副本)      # Dropbox, Nextcloud, Syncthing
      | [ (]copy\b | \bcopy[ ]of[ ] | [ ]\(\d+\)   # file managers
      | [-_. ](copy|bak|backup|old|orig)\d*\.md$
      | \.[0-9a-f]{6}-\d{3,}+(?!\.md$)             # one of our own names, with anything added""",
    re.IGNORECASE | re.VERBOSE,
)


class ParsedBullet(NamedTuple):
    path: str
    block: Block
    bullet: Bullet
    in_conflict: bool  # between git's conflict marks

    @property
    def looks_copied(self) -> bool:
        """Of two sides of a conflict, the one that nobody reworded is the older."""
        return is_copy(self.path) or (self.in_conflict and not self.bullet.reworded)


@lru_cache(4096)
def is_copy(path: str) -> bool:
    return bool(_COPY_NAME.search(path))


def assign_ids(
    written_id: str, copies: list[ParsedBullet], tombstones: Set[str]
) -> Iterator[tuple[str, ParsedBullet]]:
    """The latest keeps the id, and comes first. Another with a wording of its own gets its own id,
    unless it is encrypted or a capsule."""
    current = []
    for copy in copies:
        if _is_erased(copy, tombstones):
            yield NO_ROW, copy
        else:
            current.append(copy)
    if not current:
        return
    latest, *others = sorted(current, key=_precedence) if len(current) > 1 else current
    if latest.block.outdated:
        return
    yield written_id, latest
    for copy in others:
        if _adds_nothing(copy, latest):
            yield written_id, copy
            continue
        record, shared = copy.bullet.record, latest.bullet.record.history
        uid = record.store.id_for(f"{written_id}\n{record.scope}\n{record.content}")
        # The history that they share stays with the original, and is purged with it.
        history = tuple(earlier for earlier in record.history if earlier not in shared)
        record = replace(record, id=uid, position=None, history=history)
        yield uid, copy._replace(bullet=copy.bullet._replace(record=record))


def tombstone_keys(record: Record) -> tuple[str, str]:
    return record.id, deletion_key(record)


def _is_erased(copy: ParsedBullet, tombstones: Set[str]) -> bool:
    typed_again = copy.bullet.number is None and not (copy.bullet.damaged or copy.looks_copied)
    return not typed_again and not tombstones.isdisjoint(tombstone_keys(copy.bullet.record))


def _adds_nothing(copy: ParsedBullet, latest: ParsedBullet) -> bool:
    record, current = copy.bullet.record, latest.bullet.record
    opaque = record.store.encrypted or State.SEALED in (record.state, current.state)
    if opaque or copy.block.outdated:
        return True
    if (record.scope, record.content) == (current.scope, current.content):
        return True
    known = record.content in (current.content, *(earlier.content for earlier in current.history))
    if copy.bullet.number is None:
        return known and copy.looks_copied
    older = copy.looks_copied or copy.bullet.revision < latest.bullet.revision
    if known:
        return older or (record.content != current.content and not copy.bullet.altered)
    # A correction by hand leaves no history, but leaves the time of the wording that it replaced.
    times = (_worded_at(current), *(earlier.time for earlier in current.history))
    return older and not copy.bullet.reworded and _worded_at(record) in times


def _worded_at(record: Record) -> datetime:
    return record.updated_at or record.created_at


def _precedence(found: ParsedBullet) -> tuple[object, ...]:
    """Revisions tie when two machines each made a change, and in format 1, which has none. Then
    a hidden bullet wins, unless the other was recovered later."""
    bullet = found.bullet
    record, bare = bullet.record, bullet.number is None
    return (
        found.block.outdated,
        bare,
        -bullet.revision,
        0 if bare else -(record.arrived_at or record.created_at).timestamp(),
        bullet.written_state in SEARCHABLE_STATES,
        0 if bare else -_worded_at(record).timestamp(),
        found.looks_copied,
        bullet.altered,
        record.state is State.LIVE,
        found.path,
        found.block.start,
    )
