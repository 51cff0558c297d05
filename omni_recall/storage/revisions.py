"""Rewording and replacing rows, so that what they said before can be traced."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from omni_recall.backends.engine import Filter
from omni_recall.errors import RecallError, UsageError
from omni_recall.records import (
    SEARCHABLE_STATES,
    SUMMARY_SOURCE,
    Kind,
    Origin,
    Record,
    Revision,
    State,
    Store,
)
from omni_recall.storage.batch import Batch
from omni_recall.storage.workspace import Workspace
from omni_recall.text.terms import terms
from omni_recall.text.titles import automatic_title


def may_change(record: Record, origin: Origin | None) -> bool:
    """A model can be talked into anything, so it has no say over the user's own instructions."""
    return not (origin is Origin.MCP and record.is_users_instruction)


def require_changeable(records: Sequence[Record], origin: Origin | None) -> None:
    for record in records:
        if not may_change(record, origin):
            raise RecallError(
                f"{record.id} is the user's own instruction, which an agent cannot change or "
                "forget. Tell the user, who can do it with `omni-recall update` or `forget`."
            )


def require_replaceable(records: Sequence[Record]) -> None:
    for record in records:
        if record.kind is Kind.CAPTURED:
            raise UsageError(
                f"{record.id} is an exchange of a conversation, which a note cannot replace or be "
                "merged with. Leave its id out; `forget` hides it."
            )


def reworded(
    record: Record,
    content: str,
    now: datetime,
    origin: Origin,
    title: str | None = None,
    keywords: tuple[str, ...] | None = None,
) -> Record:
    """A title or keyword that is not given stays, unless it says what the text no longer does."""
    dropped = set(terms(record.content)).difference(terms(content))

    def still_holds(label: str) -> bool:
        return dropped.isdisjoint(terms(label))

    if title is None and (title := record.title):
        automatic = title == automatic_title(record.content)
        title = automatic_title(content) if automatic or not still_holds(title) else title
    if keywords is None:
        keywords = tuple(filter(still_holds, record.keywords))
    if (content, title, keywords) == (record.content, record.title, record.keywords):
        return replace(record, origin=origin)
    earlier = Revision(
        content=record.content,
        time=record.updated_at or record.created_at,
        title=record.title if title != record.title else None,
        keywords=record.keywords if keywords != record.keywords else (),
        origin=record.origin,
    )
    return replace(
        record,
        content=content,
        title=title,
        keywords=keywords,
        origin=origin,
        history=(*record.history, earlier),
        updated_at=now,
        vectors=None,
    )


def supersede(batch: Batch, outdated: Sequence[Record], successor: Record) -> Record:
    """Hides the outdated records, and returns their successor with links to them."""
    batch.amend(*(replace(old, state=State.REPLACED, replaced_by=successor.id) for old in outdated))
    links = dict.fromkeys((*successor.replaces, *(old.id for old in outdated)))
    return replace(successor, replaces=tuple(links))


def summaries_of(workspace: Workspace, records: Sequence[Record]) -> list[Record]:
    """Other summaries, in any state, that may quote these records."""
    # Compacting sets `replaced_by`. A later replacement overwrites it, so it cannot be followed.
    if not (compacted := {record.id for record in records if record.replaced_by}):
        return []
    given = {record.id for record in records}
    summaries = workspace.read(Filter(Store.MEMORIES, None, source=SUMMARY_SOURCE))
    return [s for s in summaries if s.id not in given and not compacted.isdisjoint(s.replaces)]


def delete_summaries(workspace: Workspace, batch: Batch, changed: Sequence[Record]) -> None:
    """A summary goes when a record that it quotes is reworded, replaced or hidden."""
    for summary in summaries_of(workspace, changed):
        if not summary.history:
            batch.delete(summary)
        elif summary.state in SEARCHABLE_STATES:  # someone reworded it, so it is only hidden
            batch.amend(replace(summary, state=State.FORGOTTEN))
