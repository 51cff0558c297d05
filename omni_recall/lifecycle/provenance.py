"""Where a row came from: the rows that it replaced, and the exchange that it was taken from."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from omni_recall import validation
from omni_recall.backends.engine import Filter, Read
from omni_recall.errors import InputError
from omni_recall.exchanges import turn_ids
from omni_recall.records import EXTRACT_SOURCE, Kind, Record, State, Store
from omni_recall.storage.lookup import existing
from omni_recall.storage.packing import open_capsule
from omni_recall.storage.workspace import Workspace

_ANY = Filter(Store.MEMORIES, None)
_READS_AT_ONCE = 50


class Said(NamedTuple):
    """The turn of a transcript that a row holds, or was taken from."""

    conversation: str
    turn: str
    time: datetime
    exchange: str | None  # None for a note from format 1


def said(record: Record) -> Said | None:
    if record.state is State.SEALED:
        with suppress(InputError):  # a damaged capsule can still be purged
            record = open_capsule(record)
    time = record.history[0].time if record.history else record.created_at
    turn = str(record.metadata.get("turn"))
    if record.kind is Kind.CAPTURED:
        return Said(record.source or "", turn, time, turn_ids(record.id)[0])
    if record.store is not Store.MEMORIES or record.document or not record.is_from_transcript:
        return None
    exchange = str(record.metadata.get("exchange"))
    conversation = str(record.metadata["conversation"])[: validation.LONGEST_SOURCE]
    return Said(conversation, turn, time, exchange if _is_id(exchange) else None)


def predecessors(
    workspace: Workspace, records: list[Record], opened: bool, only_replaced: bool = False
) -> list[Record]:
    seen, found = {record.id for record in records}, []
    while wanted := [old for record in records for old in record.replaces if old not in seen]:
        records = [
            old
            for old in existing(workspace, wanted, opened).values()
            if not only_replaced or (old.state is State.REPLACED and old.replaced_by in seen)
        ]
        seen.update(record.id for record in records)
        found += records
    return found


def exchanges_saying(workspace: Workspace, notes: Sequence[Record]) -> dict[str, list[str]]:
    """For each note's id, the exchange that it came from and those that said it again.
    They need not be stored."""
    sources = _sources(workspace, notes)
    return {
        note.id: [*sources.get(note.id, ()), *filter(_is_id, note.repeated_in)] for note in notes
    }


def notes_from(workspace: Workspace, turns: Sequence[Record]) -> list[tuple[Record, str]]:
    """The notes, in any state, that were taken from these turns, each with its exchange."""
    spoken = [each for each in map(said, turns) if each]
    candidates = _notes_of(workspace, {each.conversation for each in spoken})
    # A fork has another name than the conversation that it copies, but the same times.
    candidates += _read(workspace, (Read(_at(each.time)) for each in spoken))
    notes = {row.id: row for row in candidates if row.kind is not Kind.CAPTURED}
    wanted = {each.exchange for each in spoken}
    return [
        (notes[note_id], exchange)
        for note_id, exchanges in _sources(workspace, list(notes.values())).items()
        for exchange in exchanges
        if exchange in wanted
    ]


def rows_of(workspace: Workspace, conversations: Sequence[str]) -> dict[str, list[Record]]:
    """By name: the captured turns, oldest first, and then the notes, in any state and scope."""
    turns = replace(_ANY, kinds=(Kind.CAPTURED,))
    reads = (Read(replace(turns, source=name), order="oldest") for name in conversations)
    found: dict[str, list[Record]] = {name: [] for name in conversations}
    for row in _read(workspace, reads) + _notes_of(workspace, set(conversations)):
        if source := said(row):
            found[source.conversation].append(row)
    return found


def _notes_of(workspace: Workspace, conversations: set[str]) -> list[Record]:
    """Turns that `extract --verbatim` stored count as notes here."""
    extracted = replace(_ANY, source=EXTRACT_SOURCE)
    if len(conversations) == 1:  # it passes every extracted note, so it is not done for each
        extracted = replace(extracted, metadata=("conversation", min(conversations)))
    capsules = Filter(Store.MEMORIES, (State.SEALED,), only="capsules")
    verbatim = (replace(_ANY, source=name, kinds=(Kind.CONVERSATION,)) for name in conversations)
    reads = [Read(where, order="oldest") for where in (extracted, capsules, *verbatim)]
    return [
        row
        for row in _read(workspace, reads if conversations else [])
        if row.kind is not Kind.CAPTURED
        and (source := said(row))
        and source.conversation in conversations
    ]


def _sources(workspace: Workspace, notes: Sequence[Record]) -> dict[str, list[str]]:
    """By each note's id. A conversation that was kept in two scopes gives two exchanges."""
    taken = {note.id: source for note in notes if (source := said(note))}
    places = [replace(_ANY, source=name) for name in {each.conversation for each in taken.values()}]
    places += map(_at, {each.time for each in taken.values()})
    # With their text, since a capsule keeps its turn's key there.
    reads = (Read(replace(where, kinds=(Kind.CAPTURED,))) for where in places)
    turns = _Turns(filter(None, map(said, _read(workspace, reads))))
    return {note_id: turns.exchanges_of(source) for note_id, source in taken.items()}


class _Turns:
    def __init__(self, turns: Iterable[Said]) -> None:
        self._by_key: dict[str, list[Said]] = defaultdict(list)
        self._times: dict[str, dict[str, list[datetime]]] = defaultdict(lambda: defaultdict(list))
        for turn in turns:
            self._by_key[turn.turn].append(turn)
            self._times[turn.conversation][turn.exchange or ""].append(turn.time)

    def exchanges_of(self, note: Said) -> list[str]:
        same_turn = (
            turn.exchange
            for turn in self._by_key[note.turn]
            if turn.conversation == note.conversation or turn.time == note.time
        )
        if found := list(dict.fromkeys(filter(None, (note.exchange, *same_turn)))):
            return found
        # Format 1 also took notes from the turns in the middle of an exchange.
        during = [
            exchange
            for exchange, times in self._times[note.conversation].items()
            if min(times) <= note.time <= max(times)
        ]
        return during if len(during) == 1 else []


def _is_id(text: str) -> bool:
    return Store.of(text) is Store.MEMORIES


def _at(time: datetime) -> Filter:
    return _ANY.during((time, time + timedelta(microseconds=1)))


def _read(workspace: Workspace, reads: Iterable[Read]) -> list[Record]:
    every = list(reads)
    parts = (every[n : n + _READS_AT_ONCE] for n in range(0, len(every), _READS_AT_ONCE))
    found = {row.id: row for part in parts for rows in workspace.engine.read(*part) for row in rows}
    return list(found.values())
