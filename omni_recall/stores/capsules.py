"""Time capsules: memories whose text is out of every index and view until their date."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from omni_recall import validation
from omni_recall.backends.engine import Filter
from omni_recall.errors import InputError, RecallError, UsageError
from omni_recall.exchanges import joined
from omni_recall.feedback import notice
from omni_recall.records import CAPSULE_SOURCE, Record, State, Store
from omni_recall.storage import lookup, revisions
from omni_recall.storage.batch import Batch
from omni_recall.storage.packing import open_capsule, seal_capsule
from omni_recall.storage.workspace import Workspace
from omni_recall.stores.secrets import SecretGuard

DEFAULT_WAIT = timedelta(days=30)


def lock(
    workspace: Workspace,
    content: str | None,
    record_id: str | None,
    until: str | datetime | None,
    scope: str,
    guard: SecretGuard,
) -> Record:
    now = workspace.clock()
    unlock_at = _date(until, now)
    if record_id is None and content is not None:
        new_id, content = Store.MEMORIES.new_id(), guard.protect(validation.text(content))
        record = Record(
            new_id, content, now, CAPSULE_SOURCE, "time", scope=scope, origin=guard.origin
        )
    elif record_id is not None and content is None:
        (record,) = lookup.load_visible(workspace, [record_id])
        if record.store is not Store.MEMORIES or record.document:
            raise UsageError(f"{record.id} is not a plain memory, so it cannot be sealed.")
    else:
        raise UsageError("Give the text to seal, or --id with a memory's id, but not both.")
    sealed = [
        replace(seal_capsule(row), state=State.SEALED, unlock_at=unlock_at)
        for row in lookup.with_both_turns(workspace, [record])
    ]
    batch = Batch(workspace)
    batch.amend(*sealed)
    revisions.delete_summaries(workspace, batch, [record])
    guard.commit(batch)
    return joined(sealed)[0]


def capsules(workspace: Workspace, scopes: Sequence[str] | None) -> list[Record]:
    """Sealed and opened ones, soonest first."""
    found = workspace.read(
        Filter(Store.MEMORIES, (State.SEALED, State.LIVE), scopes, only="capsules")
    )
    return sorted(joined(found), key=lambda record: record.unlock_at or record.created_at)


def unseal(workspace: Workspace, record_id: str, force: bool) -> Record:
    (record,) = lookup.load(workspace, [record_id])
    if record.unlock_at is None:
        raise UsageError(f"{record.id} is not a time capsule. `capsule list` shows them.")
    if record.state is not State.SEALED:
        visible = lookup.load_visible(workspace, [record_id])
        return joined(lookup.with_both_turns(workspace, visible))[0]
    now = workspace.clock()
    if record.unlock_at > now and not force:
        date = f"{record.unlock_at.astimezone():%Y-%m-%d %H:%M}"
        raise RecallError(f"{record.id} is sealed until {date}. Add --force to open it early.")
    opened = [
        replace(_opened(row, now), unlock_at=min(now, record.unlock_at))
        for row in lookup.with_both_turns(workspace, [record])
        if row.state is State.SEALED
    ]
    batch = Batch(workspace)
    batch.write(*opened)
    batch.commit()
    return joined(opened)[0]


def open_due(workspace: Workspace) -> None:
    """Embedding is left to the next search, so that a listing still loads no model."""
    now, batch = workspace.clock(), Batch(workspace)
    for record in workspace.read(Filter(Store.MEMORIES, (State.SEALED,), only="capsules")):
        if record.unlock_at and record.unlock_at <= now:
            try:
                batch.amend(_opened(record, now))
            except InputError as damaged:
                notice(str(damaged))
    batch.commit()


def _opened(record: Record, now: datetime) -> Record:
    return replace(open_capsule(record), state=State.LIVE, arrived_at=now)


def _date(until: str | datetime | None, now: datetime) -> datetime:
    if isinstance(until, str):
        from omni_recall.text.dates.parsing import parse_future

        try:
            until = parse_future(until, now)
        except InputError as error:
            raise UsageError(str(error)) from None
    moment = until.astimezone() if until else now + DEFAULT_WAIT
    if moment <= now:
        raise UsageError(f"{moment:%Y-%m-%d %H:%M} has passed. Give a date in the future.")
    return moment
