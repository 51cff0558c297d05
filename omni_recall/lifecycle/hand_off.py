"""What a conversation needs of the one before it, or of its own start after a compaction."""

from collections.abc import Sequence
from itertools import chain

from omni_recall.backends.engine import Filter, Read
from omni_recall.exchanges import halves, turn_ids, whole
from omni_recall.records import Kind, Record, State, Store, split_label
from omni_recall.search.revisions import with_revisions
from omni_recall.storage.workspace import Workspace
from omni_recall.text.settling import weight

_NEWEST_TURNS = 24
_LAST_EXCHANGES = 3
_MOST_READ = 400  # of a conversation's latest ids
_ROUTINE = 0.9
_RECENCY = 0.5  # in weight, from a conversation's first exchange to its last


def last_exchanges(workspace: Workspace, scopes: Sequence[str]) -> list[Record]:
    """Newest first: the very last, and those before it that last settled something."""
    reads = (
        Read(
            Filter(Store.MEMORIES, (State.LIVE,), (scope,), only="notes", kinds=(Kind.CAPTURED,)),
            _NEWEST_TURNS,
            "newest of kind",
        )
        for scope in scopes
    )
    turns = sorted(chain(*workspace.engine.read(*reads)), key=_order)
    exchanges = _exchanges([turn for turn in turns if turn.source == turns[-1].source])
    worth = _worth(exchanges)
    kept = [each for each in exchanges if worth[each.id] >= _ROUTINE or each is exchanges[-1]]
    return kept[::-1][:_LAST_EXCHANGES]


def settled(workspace: Workspace, ids: Sequence[str]) -> list[Record]:
    wanted = [id for given in ids[-_MOST_READ:] if Store.of(given) for id in turn_ids(given)]
    rows = sorted(workspace.read(Filter(Store.MEMORIES, ids=wanted)), key=_order)
    exchanges = _exchanges([row for row in rows if row.kind is Kind.CAPTURED])
    worth = _worth(exchanges)
    places = {each.id: place / len(exchanges) for place, each in enumerate(exchanges)}
    kept = [each for each in exchanges if worth[each.id] >= _ROUTINE]
    kept.sort(key=lambda each: -worth[each.id] - _RECENCY * places[each.id])
    return [row for row in reversed(rows) if row.kind is Kind.NOTE] + kept


def _exchanges(turns: list[Record]) -> list[Record]:
    by_id = {turn.id: turn for turn in turns}
    return with_revisions([*{(each := whole(turn, by_id)).id: each for turn in turns}.values()])


def _worth(exchanges: list[Record]) -> dict[str, float]:
    """A revision is worth as much as what it revises, however few its words."""
    worth: dict[str, float] = {}
    for each in exchanges:
        prompt, reply = (split_label(half)[1] for half in halves(each.content))
        worth[each.id] = max(weight(prompt, reply), worth.get(each.id, 0))
        if each.corrected_by:
            worth[each.corrected_by] = max(worth[each.id], _ROUTINE)
    return worth


def _order(row: Record) -> tuple[float, int]:
    return row.created_at.timestamp(), row.seq
