"""Keeps the live exchanges within a cap. The archived ones keep their text and their terms."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from functools import partial
from itertools import islice

from omni_recall.backends.engine import Filter, Read
from omni_recall.exchanges import by_exchange, exchange_ids
from omni_recall.feedback import checkpoint, progress
from omni_recall.records import Record, State, Store
from omni_recall.storage.batch import Batch
from omni_recall.storage.lookup import with_both_turns
from omni_recall.storage.workspace import Workspace, retrying

LATELY = timedelta(days=90)
_PAGE = 1000  # turns
_LIVE = Filter(Store.MEMORIES, (State.LIVE,), only="captured")


def archive_exchanges(workspace: Workspace, cap: int, dry_run: bool) -> list[str]:
    """Archives the oldest that were not used lately, and reads no further than it must."""
    excess = sum(tally.exchanges for tally in retrying(partial(workspace.engine.tallies, _LIVE)))
    excess -= cap
    chosen = islice(_unused(workspace), max(0, excess))
    done: list[str] = []
    while turns := [turn for exchange in islice(chosen, _PAGE // 2) for turn in exchange]:
        if not dry_run:
            turns = retrying(partial(_archive, workspace, [turn.id for turn in turns]))
        done += exchange_ids(turns)
        if excess > _PAGE:
            progress("Archiving", len(done), excess)
    return done


def _archive(workspace: Workspace, ids: list[str]) -> list[Record]:
    turns, batch = workspace.read(replace(_LIVE, ids=ids)), Batch(workspace)
    batch.amend(*(replace(turn, state=State.ARCHIVED) for turn in turns))
    batch.commit()
    return turns[::-1]


def _unused(workspace: Workspace) -> Iterator[list[Record]]:
    """The turns of each such exchange, oldest first. When a backfill stored it does not count."""
    recent = workspace.clock() - LATELY
    where, size = _LIVE, _PAGE
    seen: set[str] = set()
    while True:
        checkpoint()
        (page,) = retrying(partial(workspace.engine.read, Read(where, size, "oldest", text=False)))
        new = [turn for turn in page if turn.id not in seen]
        turns = retrying(partial(with_both_turns, workspace, new))
        seen.update(turn.id for turn in turns)
        for exchange in by_exchange(turns):
            touched = [time for turn in exchange for time in (turn.used_at, turn.updated_at)]
            if all(time is None or time < recent for time in touched):
                yield exchange
        if len(page) < size:
            return
        # A page that holds a single time would be read again for ever, unless it grew.
        size = 2 * size if page[-1].created_at == where.since else _PAGE
        where = replace(where, since=page[-1].created_at)
