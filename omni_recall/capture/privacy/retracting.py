"""Takes back what capture had stored before the user asked it not to."""

from collections.abc import Collection
from datetime import datetime

from omni_recall.backends.candidates import Probe
from omni_recall.backends.engine import Changes, Filter, Read
from omni_recall.capture.identity import exchange_id, note_id, retraction_key
from omni_recall.capture.privacy.screening import states
from omni_recall.exchanges import turn_ids
from omni_recall.lifecycle.editing import forget
from omni_recall.lifecycle.purging import purge
from omni_recall.records import Origin, Store, digest
from omni_recall.storage.workspace import Workspace
from omni_recall.text.terms import terms

_PAGE = 32
_CANDIDATES = 200


def bar_turns(workspace: Workspace, identities: Collection[str]) -> None:
    """No later run will store these turns, from any copy of the conversation."""
    workspace.engine.commit(Changes(tombstones=[*map(retraction_key, identities)]))


def erase_turns(workspace: Workspace, scope: str, identities: Collection[str]) -> int:
    """Returns how many rows went."""
    bar_turns(workspace, identities)
    captured = [id for each in identities for id in turn_ids(exchange_id(each))]
    stored = [row.id for row in workspace.read(Filter(Store.MEMORIES, None, ids=captured))]
    first = 0
    while identities:
        numbers = range(first, first + _PAGE)
        ids = {note_id(scope, each, number): each for each in identities for number in numbers}
        found = [row.id for row in workspace.read(Filter(Store.MEMORIES, None, ids=[*ids]))]
        stored += found
        identities, first = {ids[each] for each in found}, first + _PAGE
    if stored:
        purge(workspace, stored, False)
    return len(stored)


def hide_fact(workspace: Workspace, subject: str, request: str, asked_at: datetime) -> int:
    """Forgets what was captured that states it. A request takes each row once, since `recover`
    may follow, and is good for older rows that `backfill` brings later."""
    # By keywords alone, since the subject must not reach an embedding service.
    probe = Probe(None, tuple(dict.fromkeys(terms(subject))), seeds=_CANDIDATES)
    (rows,) = workspace.engine.read(Read(Filter(Store.MEMORIES, only="notes"), near=probe))
    stating = {
        digest(f"forgot {request} {row.id}"): row.id
        for row in rows
        if row.is_from_transcript and row.created_at <= asked_at and states(row.content, subject)
    }
    done = workspace.engine.tombstones([*stating])
    if notes := [id for key, id in stating.items() if key not in done]:
        forget(workspace, notes, False, Origin.HOOK)
        workspace.engine.commit(Changes(tombstones=[*stating]))
    return len(notes)
