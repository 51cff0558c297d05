"""Updating, forgetting, recovering and purging, where captured turns or their notes are concerned.

A note takes the exchanges that said it, an exchange takes its notes, and a conversation takes both.
What is taken takes nothing more, so a note leaves the other notes of its exchange.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from omni_recall.backends.engine import Filter, Read
from omni_recall.errors import UsageError
from omni_recall.exchanges import (
    ASSISTANT,
    USER,
    exchange_ids,
    halves,
    joined,
    labelled,
    turn_ids,
)
from omni_recall.feedback import notice, remark
from omni_recall.lifecycle import provenance
from omni_recall.records import SEARCHABLE_STATES, Kind, Record, State, Store, Taken
from omni_recall.storage.batch import Batch
from omni_recall.storage.lookup import existing, with_both_turns
from omni_recall.storage.workspace import Workspace
from omni_recall.text.plurals import counted

_MOST_NAMED = 5
_NOTE_KINDS = (Kind.NOTE, Kind.CONVERSATION)  # the second for what `extract --verbatim` stored


@dataclass(slots=True)
class Reach:
    """The rows that go with those that were named."""

    rows: dict[str, Record] = field(default_factory=dict)
    takers: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # by row
    # The keys by which a capture would know the turns that are not stored, and would go too.
    absent: list[str] = field(default_factory=list)

    def add(self, row: Record, taker: str) -> None:
        self.rows[row.id] = row
        self.takers[row.id].append(taker)


def reach(
    workspace: Workspace,
    named: Sequence[Record],
    conversations: Sequence[str],
    only_replaced: bool = True,
) -> Reach:
    found = Reach()
    for name, rows in provenance.rows_of(workspace, conversations).items():
        for row in rows:
            found.add(row, name)
    turns = [row for row in named if row.kind is Kind.CAPTURED]
    for note, exchange in provenance.notes_from(workspace, turns):
        found.add(note, exchange)

    notes = [row for row in named if row.store is Store.MEMORIES and row.kind in _NOTE_KINDS]
    lineages = {
        note.id: [note, *provenance.predecessors(workspace, [note], False, only_replaced)]
        for note in notes
    }
    every_version = [row for lineage in lineages.values() for row in lineage]
    saying = provenance.exchanges_saying(workspace, every_version)
    wanted = [
        (turn_id, note_id)
        for note_id, lineage in lineages.items()
        for row in lineage
        for exchange in saying[row.id]
        for turn_id in turn_ids(exchange)
    ]
    stored = existing(workspace, [turn_id for turn_id, _ in wanted], opened=False)
    for turn_id, note_id in wanted:
        turn = stored.get(turn_id)
        if turn and turn.kind is Kind.CAPTURED:  # metadata can name any row
            found.add(turn, note_id)
        elif stored.keys().isdisjoint(turn_ids(turn_id)):
            found.absent.append(turn_id)
    for row in every_version:
        if not saying[row.id]:  # a note from format 1, whose conversation awaits a backfill
            found.absent += row.capture_keys
    for row in named:
        found.rows.pop(row.id, None)
    return found


def whole(workspace: Workspace, record: Record) -> Record:
    """A captured turn as its exchange. Any other row as it is."""
    return joined(with_both_turns(workspace, [record]))[0]


def labelled_text(exchange: Record, text: str) -> str:
    """A text that names no speaker is the first speaker's."""
    if text.startswith((USER, ASSISTANT)):
        return text
    return labelled(ASSISTANT if exchange.content.startswith(ASSISTANT) else USER, text)


def reword(workspace: Workspace, batch: Batch, exchange: Record) -> Record:
    """Writes a whole exchange as its turns, and returns the first, which keeps its history."""
    ids = turn_ids(exchange.id)
    stored = existing(workspace, ids, opened=False)
    plain = replace(exchange, title=None, keywords=(), history=(), updated_at=None)
    turns: list[Record] = []
    for turn_id, label, text in zip(ids, (USER, ASSISTANT), halves(exchange.content), strict=True):
        old = stored.get(turn_id)
        if text.removeprefix(label).strip():
            metadata = exchange.metadata | {"role": label.rstrip(": ").lower()}
            turn = old or replace(plain, id=turn_id, metadata=metadata, position=None, version=0)
            turns.append(replace(turn, content=text, state=State.LIVE, origin=exchange.origin))
        elif old:
            batch.delete(old)
            batch.changes.tombstones.append(old.id)  # or a later hook would store it again
    if not turns:
        raise UsageError(f"The text has no words in it. `forget {exchange.id}` hides the exchange.")
    first = replace(
        turns[0],
        title=exchange.title,
        keywords=exchange.keywords,
        history=exchange.history,
        updated_at=exchange.updated_at,
    )
    batch.write(first, *(replace(turn, title=None, keywords=(), history=()) for turn in turns[1:]))
    return first


def forgotten(found: Reach) -> Iterator[Record]:
    """A row that is hidden for a reason of its own is left as it is."""
    for row in found.rows.values():
        takers = found.takers[row.id]
        if row.state in SEARCHABLE_STATES:
            taken = Taken(tuple(dict.fromkeys(takers)), row.state)
            yield replace(row, state=State.FORGOTTEN, taken=taken)
        elif row.state is State.FORGOTTEN and row.taken:
            by = tuple(dict.fromkeys((*row.taken.by, *takers)))
            yield replace(row, taken=replace(row.taken, by=by))


def released(found: Reach, named: Sequence[Record], conversations: Sequence[str]) -> list[Record]:
    """The rows that `recover` changes. One comes back when nothing that took it is forgotten."""
    # An exchange that went with its conversation still brings its own notes back.
    conversation_of = {turn_ids(r.id)[0]: r.source for r in named if r.kind is Kind.CAPTURED}
    changed = []
    for row in found.rows.values():
        if row.state is not State.FORGOTTEN or not row.taken:
            continue
        undone = {*found.takers[row.id], *map(conversation_of.get, found.takers[row.id])}
        by = tuple(taker for taker in row.taken.by if taker not in undone)
        if not by:
            changed.append(replace(row, state=row.taken.state, taken=None))
        elif by != row.taken.by:
            changed.append(replace(row, taken=replace(row.taken, by=by)))
    # A conversation that was not forgotten can be taken out of the archive.
    archived = set(conversations).difference(row.source for row in changed)
    return changed + [
        replace(row, state=State.LIVE)
        for row in found.rows.values()
        if row.kind is Kind.CAPTURED and row.state is State.ARCHIVED and row.source in archived
    ]


def listed_once(workspace: Workspace, others: list[Record], where: Filter) -> list[Record]:
    """`others`, with the forgotten exchanges. A conversation that was forgotten whole is one
    record, whose id is its name. Archived exchanges are too many to list."""
    hidden = replace(where, states=(State.FORGOTTEN,), only="captured")
    (turns,) = workspace.engine.read(Read(hidden, order="oldest"))
    listed: list[Record] = []
    conversations: dict[str, list[Record]] = defaultdict(list)
    for row in joined(turns) + others:
        taken = row.taken if row.state is State.FORGOTTEN else None
        name = taken and next((taker for taker in taken.by if not Store.of(taker)), None)
        (conversations[name] if name else listed).append(row)
    for name, rows in conversations.items():
        content = f"A conversation of {_counts(rows, 0)}. {rows[0].content}"
        metadata = {"conversation": name}
        listed.append(replace(rows[0], id=name, content=content, metadata=metadata, history=()))
    return listed


def report(verb: str, rows: Sequence[Record], conversations: Sequence[str]) -> None:
    """Says what came or went beside the rows that were named."""
    if rows and conversations:
        which = conversations[0] if len(conversations) == 1 else None
        which = which or counted(len(conversations), "conversation")
        remark(f"{verb} {which}: {_counts(rows, _MOST_NAMED)}.")
    elif rows:
        remark(f"{verb} along with it: {_counts(rows, _MOST_NAMED)}.")


def report_what_stays(found: Reach, named: Sequence[Record], purged: bool) -> None:
    going = {*found.rows, *(row.id for row in named)}
    rows = found.rows.values()
    successors = [r.replaced_by for r in rows if r.state is State.REPLACED and r.replaced_by]
    if staying := [each for each in dict.fromkeys(successors) if each not in going]:
        notice(f"Left {_some(staying)}, which replaced one of its notes and may repeat it.")
    if not purged and (sealed := exchange_ids(r for r in rows if r.state is State.SEALED)):
        notice(f"Left {_some(sealed)} sealed in a time capsule. --purge erases a capsule too.")


def report_what_stays_hidden(found: Reach, back: Sequence[Record]) -> None:
    shown = {row.id for row in back}
    hidden = (r for r in found.rows.values() if r.state is State.FORGOTTEN and r.id not in shown)
    if ids := exchange_ids(hidden):
        notice(f"Another `forget` still hides {_some(ids)}. `recover` takes those ids too.")


def _counts(rows: Sequence[Record], most_named: int) -> str:
    """Such as "2 exchanges and 1 note", with the ids where they are few."""
    exchanges = exchange_ids(row for row in rows if row.kind is Kind.CAPTURED)
    notes = [row.id for row in rows if row.kind is not Kind.CAPTURED]
    return " and ".join(
        counted(len(ids), noun) + (f" ({', '.join(ids)})" if len(ids) <= most_named else "")
        for noun, ids in (("exchange", exchanges), ("note", notes))
        if ids
    )


def _some(ids: Sequence[str]) -> str:
    more = len(ids) - _MOST_NAMED
    return ", ".join(ids[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
