"""Takes notes from turns, and stores those that no earlier run has."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from omni_recall import validation
from omni_recall.backends.engine import Changes
from omni_recall.capture import identity
from omni_recall.capture.extraction.find import find_memories
from omni_recall.capture.options import Options
from omni_recall.capture.privacy.screening import Heard
from omni_recall.capture.rows import Rows
from omni_recall.capture.transcripts import Turn
from omni_recall.records import (
    DEFAULT_IMPORTANCE,
    Kind,
    Origin,
    Record,
    Written,
)
from omni_recall.services.chat import configured_chat
from omni_recall.storage.vectorizer import Vectorizer
from omni_recall.storage.workspace import Workspace, retrying
from omni_recall.stores.collection import Collection
from omni_recall.stores.secrets import SecretGuard
from omni_recall.stores.sync import NEAR_DUPLICATE, sync
from omni_recall.transfer.importing import add_records


@dataclass(frozen=True, slots=True)
class _Note:
    record: Record
    turn: Turn
    identity: str


class NoteKeeper:
    """For one run over some turns, which are redacted already."""

    def __init__(self, workspace: Workspace, options: Options, rows: Rows) -> None:
        self._workspace, self._options, self._rows = workspace, options, rows

    def keep(self, heard: Sequence[Heard], earlier: Sequence[Turn]) -> tuple[list[Record], int]:
        """Returns the new rows, and how many more were found that are already known."""
        notes, skipped = self._notes(heard, earlier)
        new = retrying(partial(self._unknown, notes))
        stored = [note.record for note in new] if self._options.dry_run else self._store(new)
        return stored, skipped + len(notes) - len(stored)

    def _notes(self, heard: Sequence[Heard], earlier: Sequence[Turn]) -> tuple[list[_Note], int]:
        """Also returns how many turns were passed over because they have been read before."""
        settings = self._workspace.settings
        # What is captured unasked leaves this machine only if the user has said that it may.
        may_leave = settings.conversations or not self._options.exchanges
        chat = configured_chat(settings) if may_leave and not self._options.verbatim else None
        # A chat model words a turn differently each time, so it never reads one twice.
        read = retrying(partial(self._read_before, heard)) if chat else set()
        # The findings' turns are copies, so each carries its identity in place of its key.
        originals = {each.identity: each for each in heard}
        open_turns = [
            replace(
                turn,
                key=key,
                time=turn.time or self._rows.now,
                text="" if key in read else turn.text,
            )
            for turn, key, _ in heard
        ]
        if self._options.verbatim:
            found = [
                (turn.key, part, "conversation", DEFAULT_IMPORTANCE)
                for turn in open_turns
                for part in _labelled(turn)
            ]
        else:
            embedder = Vectorizer(self._workspace).built_in()
            kept_whole = self._options.exchanges and self._workspace.captures_conversations
            findings = find_memories(open_turns, chat, earlier, embedder, not kept_whole)
            found = [(f.turn.key, f.content, f.category, f.importance) for f in findings]
        notes, counts = [], Counter[str]()
        for key, content, category, importance in dict.fromkeys(found):
            number = 2 * counts[key] + self._options.verbatim
            counts[key] += 1
            notes.append(self._note(originals[key], number, content, category, importance))
        return list({note.record.id: note for note in notes}.values()), len(read)

    def _note(
        self, heard: Heard, number: int, content: str, category: str, importance: float
    ) -> _Note:
        id = identity.note_id(self._rows.scope, heard.identity, number)
        kind = Kind.CONVERSATION if self._options.verbatim else Kind.NOTE
        exchange = identity.exchange_id(heard.opened_by)
        record = self._rows.record(id, heard.turn, content, kind, category, exchange=exchange)
        return _Note(replace(record, importance=importance), heard.turn, heard.identity)

    def _read_before(self, heard: Sequence[Heard]) -> set[str]:
        firsts = [self._note(each, 0, each.identity, "fact", 0) for each in heard if each.turn.text]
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
        if turn.time or self._rows.path:
            keys.append(identity.format_1_id(record.scope, turn, record.content))
        if turn.time:
            keys += record.capture_keys
        if turn.copied_from:
            keys.append(self._wording_key(turn.copied_from, turn))
        if turn.role == "assistant" and self._rows.path:
            keys.append(self._wording_key(str(self._rows.path), turn))
        return keys

    def _wording_key(self, conversation: str, turn: Turn) -> str:
        purpose = f"{self._options.scope} {self._options.verbatim}"
        return identity.wording_key(purpose, conversation, turn)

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
            if identity.is_redated_by_forks(turn.conversation):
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
    text, size = turn.text, validation.LONGEST_TEXT - 20
    return [f"{turn.role.capitalize()}: {text[n : n + size]}" for n in range(0, len(text), size)]
