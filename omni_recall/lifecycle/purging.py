"""Erases rows, with every copy of them that omni-recall made in its own folders."""

from collections.abc import Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

from omni_recall.errors import ConflictError, DamagedStoreError, StorageError
from omni_recall.exchanges import both_turn_ids, exchange_ids
from omni_recall.feedback import notice
from omni_recall.lifecycle import barring, exchanges
from omni_recall.lifecycle.documents import Purge, to_purge
from omni_recall.lifecycle.provenance import predecessors
from omni_recall.records import Record, Store
from omni_recall.storage import backups, blanking
from omni_recall.storage.batch import Batch
from omni_recall.storage.lookup import existing, full_id, load, with_both_turns
from omni_recall.storage.revisions import summaries_of
from omni_recall.storage.workspace import Workspace
from omni_recall.stores.secrets import unreferenced


class _Request(NamedTuple):
    named: list[Record]
    whole_documents: bool
    conversations: Sequence[str]


def purge(
    workspace: Workspace,
    ids: Sequence[str],
    whole_documents: bool,
    conversations: Sequence[str] = (),
) -> list[str]:
    """Needs no key. What a record replaced is its history, and goes with it."""
    folder = workspace.settings.storage.backups
    with backups.locked(folder) if folder.is_dir() else nullcontext():
        files = backups.files_in(folder)
        only_there = _only_in_backups(workspace, files, ids)
        here = [each for each in ids if full_id(each) not in only_there]
        records = load(workspace, here, opened=False) if here or not (ids or conversations) else []
        records = with_both_turns(workspace, records)
        reach = exchanges.reach(workspace, records, conversations)
        plan = _plan(workspace, [*records, *reach.rows.values()], whole_documents)
        # So that a turn which is not stored yet never is.
        plan.tombstones.extend([*reach.absent, *both_turn_ids(plan.rows)])
        if files:
            workspace.engine.require_writable()
        # The copies go first: once the rows have gone, a failed purge could not be repeated.
        _delete_views(workspace)
        copies: list[Record] = []
        if files:
            doomed = [*plan.rows, *unreferenced(workspace, plan.rows), *only_there.values()]
            request = _Request([*records, *only_there.values()], whole_documents, conversations)
            for path in files:
                copies += _purge_backup(workspace, path, doomed, request)
        erased = _erase(workspace, plan)
    exchanges.report("Purged", list(reach.rows.values()), conversations)
    exchanges.report_what_stays(reach, erased, purged=True)
    return exchange_ids([*erased, *only_there.values(), *copies])


def _plan(workspace: Workspace, records: list[Record], whole_documents: bool) -> Purge:
    plan = to_purge(workspace, records, whole_documents)
    earlier = predecessors(workspace, plan.rows, opened=False, only_replaced=True)
    return plan._replace(rows=plan.rows + earlier)


def _only_in_backups(
    workspace: Workspace, files: list[Path], ids: Sequence[str]
) -> dict[str, Record]:
    """Such as a row that a restore took out of the store."""
    found: dict[str, Record] = {}
    wanted = set(map(full_id, ids))
    if files and (absent := wanted - existing(workspace, [*wanted], opened=False).keys()):
        for path in files:
            with suppress(DamagedStoreError), backups.opened(workspace, path) as backup:
                found |= existing(backup, [*absent], opened=False) if backup else {}
    return found


def _purge_backup(
    workspace: Workspace, path: Path, doomed: list[Record], request: _Request
) -> list[Record]:
    """Returns the rows that it held, where it can be read."""
    try:
        with backups.opened(workspace, path) as backup:
            if backup:
                plan = _plan_for(backup, workspace, doomed, request)
                if plan.rows or plan.amended:
                    _erase(backup, plan)
                return plan.rows
    except DamagedStoreError:
        pieces = blanking.pieces_of(workspace, doomed)
        for suffix in ("", *backups.SIDE_FILES):
            blanking.blank(Path(f"{path}{suffix}"), pieces)
        notice(
            f"{path} is damaged, so the text was overwritten wherever it could be recognised. "
            "Delete that file once you no longer need it."
        )
    except ConflictError:
        raise
    except StorageError as error:
        raise StorageError(
            f"The backup {path} may hold the text, so nothing was purged from the store. {error}"
        ) from None
    return []


def _plan_for(
    backup: Workspace, workspace: Workspace, doomed: list[Record], request: _Request
) -> Purge:
    """The rows themselves, and what went with them then, unless the store is keeping it."""
    ids = {record.id for record in doomed}
    then = existing(backup, [*ids], opened=False)
    versions = [*request.named, *(then[row.id] for row in request.named if row.id in then)]
    named = with_both_turns(backup, versions)
    taken = exchanges.reach(backup, named, request.conversations).rows
    plan = _plan(
        backup, [*doomed, *then.values(), *named, *taken.values()], request.whole_documents
    )
    related = {*ids, *(record.id for record in plan.rows)}
    staying = existing(workspace, [*related - ids], opened=False)
    rows = existing(backup, [*related - staying.keys()], opened=False)
    amended = [entry for entry in plan.amended if entry.id not in rows]
    return plan._replace(rows=list(rows.values()), amended=amended)


def _erase(workspace: Workspace, plan: Purge) -> list[Record]:
    """Returns the records, and the secrets that went with them."""
    records = plan.rows
    summaries = summaries_of(workspace, records)
    secrets = unreferenced(workspace, records + summaries)
    batch = Batch(workspace)
    batch.delete(*records, *summaries, *secrets)
    # A vault id is a name that the user chose, so it is neither opaque nor theirs to lose.
    batch.changes.tombstones += (r.id for r in records + summaries if r.store is not Store.VAULT)
    batch.amend(*plan.amended)
    batch.changes.tombstones += plan.tombstones
    batch.changes.tombstones += {key for record in records for key in record.capture_keys}
    barring.make_lasting(batch.changes)
    batch.changes.scrub = True
    workspace.uses.flush()
    batch.commit()
    return records + secrets


def _delete_views(workspace: Workspace) -> None:
    for page in workspace.settings.storage.default_views.values():
        try:
            page.unlink(missing_ok=True)
        except OSError as error:
            raise StorageError(
                f"Cannot delete {page}, which may show the text: {error.strerror}. "
                "Nothing was purged."
            ) from None
