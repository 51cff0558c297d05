"""Hides the documents whose files have gone or are now left out, and shows those that are back."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from omni_recall.documents.git import is_ignored
from omni_recall.documents.locations import some
from omni_recall.documents.reader import ReadOptions, Skipped, read_file
from omni_recall.errors import InputError
from omni_recall.feedback import notice
from omni_recall.records import SEARCHABLE_STATES, Cause, Record, State
from omni_recall.scopes import project_names
from omni_recall.storage.workspace import Workspace, retrying
from omni_recall.stores.documents.catalog import Catalog, location_of
from omni_recall.stores.documents.places import is_under
from omni_recall.stores.documents.revising import cleaned, digest_of
from omni_recall.stores.documents.stored import (
    StoredDocument,
    arranged,
    changes,
    checksum,
    in_state,
    is_edited,
    load_documents,
    name_of,
    sync_of,
    with_sync,
)
from omni_recall.text.redaction import MARK

_AT_ONCE = 100

Change = Callable[[StoredDocument], Sequence[Record]]


def retire(
    workspace: Workspace,
    catalog: Catalog,
    entries: Sequence[Record],
    target: Path | None,
    skipped: Skipped,
    root: Path | None,
) -> int:
    """Of the entries that this sync, made in the checkout at `root`, did not read. Returns how
    many chunks it hid."""
    projects = project_names(root) if root else ()
    ignored, credentials = set(map(str, skipped.ignored)), set(map(str, skipped.credentials))
    missing, left_out, secret = [], [], []
    for entry in entries:
        sync, location = sync_of(entry), location_of(entry)
        covered = target is not None and is_under(location, str(target))
        is_shown = sync.cause not in (Cause.DOCUMENT, Cause.MISSING, Cause.SKIPPED)
        is_ours = catalog.is_local(entry) or (covered and not sync.machine)
        if location in credentials and entry.metadata:  # without any, it is blank already
            secret.append(entry)
        elif not (is_shown and is_ours):
            continue
        elif catalog.places.is_gone(location):
            checkout = catalog.places.checkout(location)
            from_other_clone = sync.project in projects and checkout not in (root, None)
            if covered or not (sync.kept or (from_other_clone and _is_its_own(entry, checkout))):
                missing.append(entry)
        elif covered and not sync.ignored and _is_in_any(location, ignored):
            left_out.append(entry)

    hidden = _apply(workspace, missing, partial(_retired, cause=Cause.MISSING))
    hidden += _apply(workspace, left_out, partial(_retired, cause=Cause.SKIPPED))
    hidden += _apply(workspace, secret, _blanked)
    if hidden:
        names = some(sorted({row.location or "" for row in hidden}))
        notice(f"Retired, as gone or now left out: {names}. Each returns with its file.")
    return len(hidden)


def inherit(
    workspace: Workspace,
    catalog: Catalog,
    entries: Sequence[Record],
    root: Path | None,
    options: ReadOptions,
) -> list[Record]:
    """Gives the checkout at `root` the documents of a removed worktree or clone whose files it
    has too, word for word. Returns the entries as they then are."""
    if root is None:
        return list(entries)
    projects = project_names(root)

    def is_here(entry: Record) -> bool:
        sync, location = sync_of(entry), location_of(entry)
        is_wanted = entry.state in SEARCHABLE_STATES or sync.cause is Cause.MISSING
        if not (is_wanted and sync.machine == catalog.machine and sync.project in projects):
            return False
        path = root / sync.relative
        return (
            not _is_its_own(entry, catalog.places.checkout(location))
            and catalog.places.is_gone(location)
            and not catalog.places.is_gone(str(path))
            and digest_on_disk(path) == sync.digest
            and not is_ignored(path, options.environment)
        )

    moved: dict[str, Record] = {}

    def relocated(stored: StoredDocument) -> list[Record]:
        sync = sync_of(stored.entry)
        rows = arranged(stored.rows, replace(sync, location=str(root / sync.relative)))
        moved[rows[0].id] = rows[0]
        return rows

    _apply(workspace, list(filter(is_here, entries)), relocated)
    return [moved.get(entry.id, entry) for entry in entries]


def bring_back(
    workspace: Workspace, catalog: Catalog, entries: Sequence[Record], options: ReadOptions
) -> int:
    """Shows the documents whose files are back as they were. One that differs waits for a sync of
    its own, since nobody asked for its new text. Returns how many chunks it showed."""
    same: list[Record] = []
    different: list[Record] = []
    for entry in entries:
        sync, location = sync_of(entry), location_of(entry)
        is_missed = entry.state is State.RETIRED and sync.cause is Cause.MISSING
        if is_missed and sync.machine == catalog.machine and not catalog.places.is_gone(location):
            wanted = sync.ignored or not is_ignored(Path(location), options.environment)
            unchanged = wanted and digest_on_disk(Path(location)) == sync.digest
            (same if unchanged else different).append(entry)
    _apply(workspace, different, lambda stored: [with_sync(stored.entry, cause=Cause.SKIPPED)])
    return len(
        _apply(workspace, same, lambda stored: [in_state(r, State.LIVE) for r in stored.body])
    )


def digest_on_disk(path: Path) -> str | None:
    try:
        return digest_of(read_file(path, ReadOptions(), Skipped()))
    except InputError:
        return None


def _is_its_own(entry: Record, checkout: Path | None) -> bool:
    """Not so for a worktree that was inside another checkout, and has been removed."""
    return checkout is not None and str(checkout / sync_of(entry).relative) == location_of(entry)


def _is_in_any(location: str, paths: set[str]) -> bool:
    while location not in paths:
        if (parent := os.path.dirname(location)) == location:
            return False
        location = parent
    return True


def _retired(stored: StoredDocument, cause: Cause) -> list[Record]:
    if stored.forgotten:  # in format 1; marked so that no later sync reads it again
        return [with_sync(stored.entry, cause=Cause.SKIPPED)]
    searchable = (row for row in stored.rows if row.state in SEARCHABLE_STATES)
    rows = [in_state(row, State.RETIRED, cause) for row in searchable]
    return (
        rows if sync_of(stored.entry).digest else list(map(cleaned, rows))
    )  # format 1 kept secrets


def _blanked(stored: StoredDocument) -> list[Record]:
    """A credential's text goes too, or `recover` and the export would go on showing it."""
    retired = {row.id: row for row in _retired(stored, Cause.SKIPPED)}
    rows = []
    for row in stored.rows:
        blank = replace(cleaned(retired.get(row.id, row)), metadata={}, history=())
        if not is_edited(row):
            blank = with_sync(replace(blank, content=MARK), checksum=checksum(MARK))
        rows.append(blank)
    return rows


def _apply(workspace: Workspace, entries: Sequence[Record], change: Change) -> list[Record]:
    """Returns the rows whose state changed."""

    def step(part: Sequence[Record]) -> list[Record]:
        documents = load_documents(workspace, (entry.document or "" for entry in part))
        before: dict[str, Record] = {}
        after: list[Record] = []
        for entry in part:
            stored = documents.pop(name_of(entry), None)
            if stored and stored.entry.sync == entry.sync:  # or it was synced meanwhile
                before |= {row.id: row for row in stored.rows}
                after += change(stored)
        batch = changes(workspace, [before[row.id] for row in after], after)
        batch.changes.scrub = any(row.content != before[row.id].content for row in after)
        batch.commit()
        return [row for row in after if row.state is not before[row.id].state]

    parts = (entries[start : start + _AT_ONCE] for start in range(0, len(entries), _AT_ONCE))
    return [row for part in parts for row in retrying(partial(step, part))]
