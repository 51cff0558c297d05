"""Makes one document of the copies that format 1 kept for each clone and worktree."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from omni_recall.documents.locations import is_url
from omni_recall.records import SEARCHABLE_STATES, Cause, Record, State
from omni_recall.storage.workspace import Workspace, retrying
from omni_recall.stores.documents.catalog import Catalog, location_of
from omni_recall.stores.documents.stored import (
    StoredDocument,
    arranged,
    changes,
    in_state,
    is_edited,
    load_documents,
    name_of,
    sync_of,
)

_AT_ONCE = 100


def merged(copies: Sequence[StoredDocument]) -> StoredDocument:
    """The other copies' chunks stay among its rows, hidden."""
    best, *others = sorted(copies, key=_precedence, reverse=True)
    entry, rows = best.entry, list(best.rows)
    for copy in others:
        for row in copy.body:
            rows.append(
                replace(in_state(row, State.REPLACED, Cause.SUPERSEDED), replaced_by=entry.id)
            )
            if row.history or is_edited(row):
                rows[0] = replace(rows[0], replaces=(*rows[0].replaces, row.id))
        rows += copy.apart
    return StoredDocument([replace(r, document=entry.document, scope=entry.scope) for r in rows])


def _precedence(copy: StoredDocument) -> tuple[object, ...]:
    # In format 1, a forgotten copy beside a live one was only the stale one of the two.
    return (
        sync_of(copy.entry).cause is Cause.DOCUMENT,
        any(row.state in SEARCHABLE_STATES for row in copy.rows),
        bool(sync_of(copy.entry).digest),
        any(map(is_edited, copy.body)),
        max(row.created_at for row in copy.rows),
    )


def take_over(workspace: Workspace, catalog: Catalog) -> bool:
    """Records the project and checkout of each format 1 document whose file is on this machine.
    Returns whether there were any. No stored format can do this, since it takes the files."""
    groups: dict[tuple[str, str], list[Record]] = defaultdict(list)
    for entry in catalog.entries:
        location = location_of(entry)
        if not (sync_of(entry).machine or is_url(location) or catalog.places.is_gone(location)):
            place = catalog.places.of(location)
            groups[entry.scope, place.keys[0]] += [
                found for found in catalog.find(place) if found.scope == entry.scope
            ]
    waiting = list(groups.values())
    for start in range(0, len(waiting), _AT_ONCE):
        retrying(partial(_take_over, workspace, catalog, waiting[start : start + _AT_ONCE]))
    return bool(groups)


def _take_over(workspace: Workspace, catalog: Catalog, groups: list[list[Record]]) -> None:
    stored = load_documents(workspace, (entry.document or "" for g in groups for entry in g))
    before: list[Record] = []
    after: list[Record] = []
    for group in groups:
        copies = [stored.pop(name) for name in set(map(name_of, group)) if name in stored]
        if not copies:
            continue
        document = merged(copies)
        whole = sync_of(document.entry)
        if not whole.machine:
            place = catalog.places.of(location_of(document.entry))
            whole = replace(
                whole,
                location=place.location,
                machine=catalog.machine,
                project=place.project,
                relative=place.relative,
            )
        rows = arranged([*document.body, *document.apart], whole)
        if len(copies) == 1 and not document.apart:  # then the other rows need not be written
            before.append(document.entry)
            after.append(rows[0])
        else:
            before += (row for copy in copies for row in copy.rows)
            after += rows
    changes(workspace, before, after).commit()
