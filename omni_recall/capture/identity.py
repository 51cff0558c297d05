"""Knows a turn again in a fork or a copy of its conversation, so that it is stored only once.

A dated turn is known by its time, speaker and text, which a fork keeps. The ids of its exchange
and its notes follow from that, so one that was hidden, reworded or purged is found by id.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from secrets import token_hex

from omni_recall.backends.engine import Filter, Read
from omni_recall.capture.transcripts import Turn
from omni_recall.exchanges import turn_ids
from omni_recall.records import Kind, Record, Store, digest
from omni_recall.storage.workspace import Workspace

_CATEGORIES = ("conversation", "decision", "preference", "fact", "task", "correction")
_EXTRACTED = (Kind.NOTE, Kind.CONVERSATION)
_READS_AT_ONCE = 50
_IDS_AT_ONCE = 5000


def identities(turns: Sequence[Turn], from_file: bool) -> list[str]:
    seen: Counter[tuple[str, str]] = Counter()
    found = []
    for turn in turns:
        if turn.time:
            said = f"{turn.time.timestamp()} {turn.role} {turn.text}"
        elif from_file:
            said = f"{turn.conversation} {turn.key}"
        else:  # an undated turn on stdin is new each time: it may change a fact back
            said = token_hex(16)
        said = digest(said)
        seen[turn.conversation, said] += 1  # some exports give many turns one time
        found.append(digest(f"{said} {seen[turn.conversation, said]}"))
    return found


def identified(turns: Sequence[Turn]) -> Iterator[tuple[Turn, str]]:
    """Each turn of a whole file, with its identity."""
    return zip(turns, identities(turns, from_file=True), strict=True)


def exchange_id(identity: str) -> str:
    """Of the exchange that this turn opens. It is the same in any scope, so that what one project
    has forgotten cannot turn up in another."""
    return turn_ids(Store.MEMORIES.id_for(f"exchange {identity}"))[0]


def note_id(scope: str, identity: str, number: int) -> str:
    """Even numbers are a turn's notes, and odd ones the parts of its verbatim text."""
    return Store.MEMORIES.id_for(f"{scope} {identity} {number}")


def retraction_key(identity: str) -> str:
    return digest(f"retracted {identity}")


def wording_key(purpose: str, conversation: str, turn: Turn) -> str:
    """Stands for a turn whose time cannot be relied on."""
    return digest(f"{purpose} {conversation} {turn.role} {turn.text}")


def is_redated_by_forks(conversation: str) -> bool:
    return conversation.startswith("codex:")


def format_1_id(scope: str, turn: Turn, content: str) -> str:
    return Store.MEMORIES.id_for(f"{scope} {turn.conversation} {turn.key} {content}")


def taken(workspace: Workspace, keys: Sequence[str]) -> set[str]:
    """Those that are the id of a row in any state, or a tombstone."""
    rows, tombstones = look_up(workspace, keys)
    return tombstones.union(rows)


def look_up(workspace: Workspace, keys: Sequence[str]) -> tuple[dict[str, Record], set[str]]:
    """The rows, in any state, that have such ids, and the keys that are tombstones."""
    rows: dict[str, Record] = {}
    tombstones: set[str] = set()
    for start in range(0, len(keys), _IDS_AT_ONCE):
        part = keys[start : start + _IDS_AT_ONCE]
        tombstones |= workspace.engine.tombstones(part)
        if ids := [key for key in part if Store.of(key)]:
            rows |= {row.id: row for row in workspace.read(Filter(Store.MEMORIES, None, ids=ids))}
    return rows, tombstones


def captured_at(workspace: Workspace, scope: str, times: Sequence[datetime]) -> list[Record]:
    """The notes, in any state, from turns of these times. It finds those with format 1's ids."""
    everything = Filter(Store.MEMORIES, None, (scope,), _CATEGORIES, kinds=_EXTRACTED)
    reads = [Read(everything.during((t, t + timedelta(microseconds=1)))) for t in set(times)]
    return [
        row
        for start in range(0, len(reads), _READS_AT_ONCE)
        for rows in workspace.engine.read(*reads[start : start + _READS_AT_ONCE])
        for row in rows
        if row.is_from_transcript
    ]
