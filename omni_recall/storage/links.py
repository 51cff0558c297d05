"""Links a note to the later ones that seem to correct it. See docs/CORRECTIONS.md.

Links are derived, like terms and vectors: they change no row, and no export or file holds them.
A note that is written without its links waits in a queue until `link_waiting` reaches it.
"""

import math
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial

from omni_recall.backends.candidates import Probe
from omni_recall.backends.engine import Changes, Filter, Link, Linkable, Read
from omni_recall.errors import StorageError
from omni_recall.records import GLOBAL_SCOPE, SEARCHABLE_STORES, Kind, Record, Store
from omni_recall.search.calibration import Calibration
from omni_recall.search.corrections import is_later, is_statement
from omni_recall.search.subjects import CERTAIN, FAINT, LIKELY, confidences
from omni_recall.storage.vectorizer import known_calibration
from omni_recall.storage.workspace import Workspace, retrying
from omni_recall.text.duplicates import fingerprint
from omni_recall.text.terms import terms

NEIGHBOURS = 8  # by meaning, and as many by terms
IN_PASSING_SECONDS = 1.0  # what a call spends on notes that were waiting
_PROBE_TERMS = 32
_PAGE = 32
_MOST_LINKS = 3  # for one text, beside those that are certain


def neighbourhood(record: Record) -> Read:
    """The notes that this one could correct, or be corrected by."""
    # No reader sees two projects, but every reader sees the global scope.
    scopes = None if record.scope == GLOBAL_SCOPE else (record.scope, GLOBAL_SCOPE)
    return nearest(record, Filter(record.store, scopes=scopes, kinds=(Kind.NOTE,)))


def nearest(record: Record, where: Filter) -> Read:
    vector = None if record.vectors is None else record.vectors[0]
    wanted = tuple(dict.fromkeys(terms(record.text)))[:_PROBE_TERMS]
    return Read(where, vectors=True, near=Probe(vector, wanted, seeds=NEIGHBOURS))


def find_links(
    record: Record,
    neighbours: Iterable[Record],
    calibration: Calibration | None,
    now: datetime | None = None,
) -> list[Link]:
    """Without `now`, the record is being written, and so is the latest whatever the dates say."""
    if not is_statement(record):
        return []
    wording = fingerprint(record.content)
    others = [
        other
        for other in neighbours
        if is_statement(other) and fingerprint(other.content) != wording
    ]
    later = [now is not None and _follows(other, record, now) for other in others]
    judged = confidences(record, others, later, calibration)
    direct = {other.id: each for other, each in zip(others, judged, strict=True)}
    links = []
    for other, comes_later in zip(others, later, strict=True):
        older, newer = (record, other) if comes_later else (other, record)
        # What corrects a fact also corrects the versions since, however those are worded.
        inherited = [
            min(direct[version.id], version.links[other.id])
            for version in others
            if not comes_later and version.links.get(other.id, 0) >= LIKELY
        ]
        confidence = max([direct[other.id], *inherited])
        if confidence >= FAINT and _may_correct(newer, older):
            links.append(Link(older.id, newer.id, round(confidence, 3)))
    links.sort(key=lambda link: -link.confidence)
    return [
        link for rank, link in enumerate(links) if rank < _MOST_LINKS or link.confidence >= CERTAIN
    ]


def _follows(other: Record, record: Record, now: datetime) -> bool:
    """A link that was made as its text was written knows the order better than the dates do."""
    return record.id not in other.links and is_later(other, record, now)


def _may_correct(newer: Record, older: Record) -> bool:
    return newer.is_users_instruction or not older.is_users_instruction


def link_stored(
    engine: Linkable, where: Filter, calibration: Calibration | None, now: datetime
) -> int:
    """Links a page of the waiting notes that match, and returns how many there were."""
    (waiting,) = engine.read(Read(replace(where, only="unlinked"), _PAGE, vectors=True))
    if waiting:
        changes = Changes(linked=[record.id for record in waiting])
        for record, found in zip(waiting, engine.read(*map(neighbourhood, waiting)), strict=True):
            changes.links += find_links(record, found, calibration, now)
        engine.commit(changes)
    return len(waiting)


def link_waiting(workspace: Workspace, seconds: float = math.inf) -> None:
    """Newest first. It uses the stored vectors, and so needs no model."""

    def waiting_stores() -> Sequence[Store]:
        reads = (Read(Filter(store, only="unlinked"), 1) for store in SEARCHABLE_STORES)
        return [rows[0].store for rows in workspace.engine.read(*reads) if rows]

    def link_page(store: Store) -> int:
        calibration = known_calibration(workspace)
        return link_stored(workspace.engine, Filter(store), calibration, workspace.clock())

    deadline = time.monotonic() + seconds
    workspace.links_checked.set()
    with suppress(StorageError):  # a read-only store can still be read
        for store in reversed(retrying(waiting_stores)):  # memories last: they are the most
            while retrying(partial(link_page, store)) == _PAGE:
                if time.monotonic() > deadline:
                    workspace.backlog.set()
                    break


def link_in_passing(workspace: Workspace) -> None:
    if not workspace.links_checked.is_set():
        link_waiting(workspace, IN_PASSING_SECONDS)
