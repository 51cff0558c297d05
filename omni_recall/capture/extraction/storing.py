"""Makes rows of turns, and stores those that no earlier run has."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path

from omni_recall import validation
from omni_recall.backends.engine import Changes
from omni_recall.capture import identity
from omni_recall.capture.extraction.find import find_memories
from omni_recall.capture.transcripts import Turn
from omni_recall.records import (
    DEFAULT_IMPORTANCE,
    EXTRACT_SOURCE,
    Kind,
    Origin,
    Record,
    Written,
    storable,
)
from omni_recall.services.chat import configured_chat
from omni_recall.storage.workspace import Workspace, retrying
from omni_recall.stores.collection import Collection
from omni_recall.stores.secrets import SecretGuard
from omni_recall.stores.sync import NEAR_DUPLICATE, sync
from omni_recall.text.redaction import redact
from omni_recall.transfer.importing import add_records


@dataclass(frozen=True, slots=True)
class Options:
    scope: str
    origin: Origin
    verbatim: bool
    dry_run: bool
    encoding: str | None
    follows: str | None = None  # the transcript or session that turns given as bytes continue
    exchanges: bool = False  # keep those too, as hooks do
    since: datetime | None = None  # earlier exchanges are passed over
    may_ask_model: bool = True  # the chat model, if one is configured


@dataclass(frozen=True, slots=True)
class _Note:
    record: Record
    turn: Turn
    identity: str


class Keeper:
    """For one run over some turns. A turn that is withheld has no text."""

    def __init__(self, workspace: Workspace, options: Options, path: Path | None) -> None:
        self._workspace, self._options, self._path = workspace, options, path
        self._now = workspace.clock()

    def keep(
        self, turns: Sequence[Turn], identities: Sequence[str], earlier: Sequence[Turn]
    ) -> tuple[list[Record], int]:
        """Returns the new rows, and how many more were found that are already known."""
        notes, skipped = self._notes(turns, identities, earlier)
        new = retrying(partial(self._unknown, notes))
        stored = [note.record for note in new] if self._options.dry_run else self._store(new)
        return stored, skipped + len(notes) - len(stored)

    def _notes(
        self, turns: Sequence[Turn], identities: Sequence[str], earlier: Sequence[Turn]
    ) -> tuple[list[_Note], int]:
        """Also returns how many turns were passed over because they have been read before."""
        chat = None if self._options.verbatim else configured_chat(self._workspace.settings)
        # A chat model words a turn differently each time, so it never reads one twice.
        read = retrying(partial(self._read_before, turns, identities)) if chat else set()
        gone = retrying(
            partial(identity.taken, self._workspace, [*map(identity.retraction_key, identities)])
        )
        # The findings' turns are copies, so each carries its identity in place of its key.
        originals = dict(zip(identities, turns, strict=True))
        open_turns = [
            replace(
                turn,
                key=each,
                time=turn.time or self._now,
                text="" if each in read or identity.retraction_key(each) in gone else turn.text,
            )
            for each, turn in zip(identities, turns, strict=True)
        ]
        if self._options.verbatim:
            found = [
                (turn.key, part, "conversation", DEFAULT_IMPORTANCE)
                for turn in open_turns
                for part in _labelled(turn)
            ]
        else:
            findings = find_memories(open_turns, chat, earlier)
            found = [(f.turn.key, f.content, f.category, f.importance) for f in findings]
        notes, counts = [], Counter[str]()
        for each, content, category, importance in dict.fromkeys(found):
            note_id = identity.note_id(each, 2 * counts[each] + self._options.verbatim)
            counts[each] += 1
            record = self._record(note_id, originals[each], content, category, importance)
            notes.append(_Note(record, originals[each], each))
        return list({note.record.id: note for note in notes}.values()), len(read)

    def _record(
        self, note_id: str, turn: Turn, content: str, category: str, importance: float
    ) -> Record:
        link = {"conversation": turn.conversation, "turn": turn.key, "role": turn.role}
        source = turn.conversation if self._options.verbatim else EXTRACT_SOURCE
        place = {"transcript": str(self._path)} if self._path else {}
        return Record(
            id=note_id,
            content=storable(content),
            created_at=turn.time or self._now,
            source=storable(source)[: validation.LONGEST_SOURCE],
            category=category,
            importance=importance,
            metadata=validation.metadata(link | place),
            scope=self._options.scope,
            origin=self._options.origin,
            kind=Kind.CONVERSATION if self._options.verbatim else Kind.NOTE,
            arrived_at=self._now,
        )

    def _read_before(self, turns: Sequence[Turn], identities: Sequence[str]) -> set[str]:
        firsts = [
            _Note(self._record(identity.note_id(each, 0), turn, each, "fact", 0), turn, each)
            for turn, each in zip(turns, identities, strict=True)
            if turn.text
        ]
        return {note.identity for note in firsts} - {n.identity for n in self._unknown(firsts)}

    def _unknown(self, notes: list[_Note]) -> list[_Note]:
        keys = {note.record.id: self._keys(note) for note in notes}
        known = identity.taken(self._workspace, [key for each in keys.values() for key in each])
        new = [note for note in notes if known.isdisjoint(keys[note.record.id])]
        times = [note.turn.time for note in new if note.turn.time]
        for row in identity.captured_at(self._workspace, self._options.scope, times):
            known.update(() if row.id in keys else row.capture_keys)
        return [note for note in new if known.isdisjoint(keys[note.record.id])]

    def _keys(self, note: _Note) -> list[str]:
        """Whatever would show that this note has been stored before."""
        record, turn = note.record, note.turn
        keys = [record.id]
        if turn.time or self._path:
            keys.append(identity.format_1_id(record.scope, turn, record.content))
        if turn.time:
            keys += record.capture_keys
        if turn.copied_from:
            keys.append(self._wording_key(turn.copied_from, turn))
        if turn.role == "assistant" and self._path:
            keys.append(self._wording_key(str(self._path), turn))
        return keys

    def _wording_key(self, conversation: str, turn: Turn) -> str:
        return identity.wording_key(self._options.scope, conversation, turn, self._options.verbatim)

    def _store(self, notes: list[_Note]) -> list[Record]:
        workspace, follows = self._workspace, self._options.follows
        marks = []
        if self._options.verbatim:
            stored = [note.record for note in notes]
            add_records(workspace, stored, "Storing")
        else:
            stored = []
            for note in notes:
                written = retrying(partial(self._sync, note))
                if written.status == "stored":
                    stored.append(replace(note.record, id=written.id or note.record.id))
                if written.id != note.record.id:  # another row says it, and may be forgotten later
                    marks.append(note.record.id)
        for turn in (note.turn for note in notes):
            if turn.conversation.startswith("codex:"):  # a fork of it gives each turn a new time
                marks.append(self._wording_key(turn.conversation, turn))
            if follows and turn.role == "assistant":  # the transcript will have it too, dated
                marks.append(self._wording_key(follows, turn))
        if marks:
            workspace.engine.commit(Changes(tombstones=[*dict.fromkeys(marks)]))
        return stored

    def _sync(self, note: _Note) -> Written:
        # Another run of the same transcript may have got there first, or read an opt-out since.
        if identity.taken(
            self._workspace, [note.record.id, identity.retraction_key(note.identity)]
        ):
            return Written("duplicate", note.record.id)
        guard = SecretGuard(self._workspace, Origin.HOOK, keep_text=True)  # it is redacted already
        return sync(Collection(self._workspace), note.record, NEAR_DUPLICATE, guard)


def _labelled(turn: Turn) -> list[str]:
    text, size = redact(turn.text), validation.LONGEST_TEXT - 20
    return [f"{turn.role.capitalize()}: {text[n : n + size]}" for n in range(0, len(text), size)]
