"""Rewording and replacing rows, so that what they said before can be traced."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from omni_recall.records import SUMMARY_SOURCE, Record, Revision, State
from omni_recall.storage.batch import Batch
from omni_recall.storage.lookup import existing
from omni_recall.storage.workspace import Workspace
from omni_recall.text.titles import automatic_title


def reworded(record: Record, content: str, now: datetime) -> Record:
    if content == record.content:
        return record
    automatic = record.title == automatic_title(record.content)
    return replace(
        record,
        content=content,
        title=automatic_title(content) if automatic else record.title,
        history=(*record.history, Revision(record.content, record.updated_at or record.created_at)),
        updated_at=now,
        vectors=None,
    )


def retire(batch: Batch, outdated: Sequence[Record], successor: Record) -> Record:
    """Hides the outdated records, and returns their successor with links to them."""
    batch.amend(*(replace(old, state=State.REPLACED, replaced_by=successor.id) for old in outdated))
    links = dict.fromkeys((*successor.replaces, *(old.id for old in outdated)))
    return replace(successor, replaces=tuple(links))


def delete_summaries(workspace: Workspace, batch: Batch, changed: list[Record]) -> None:
    """A summary quotes its originals, so it goes when one of them is reworded or forgotten."""
    changed_ids = {record.id for record in changed}
    successors = [
        r.replaced_by for r in changed if r.replaced_by and r.replaced_by not in changed_ids
    ]
    for summary in existing(workspace, successors, opened=False).values():
        if summary.source == SUMMARY_SOURCE:
            batch.delete(summary)
