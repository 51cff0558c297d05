"""Erases rows, with every copy of them that omni-recall made in its own folders."""

from collections.abc import Sequence

from omni_recall.errors import StorageError
from omni_recall.lifecycle.documents import Purge, to_purge
from omni_recall.lifecycle.editing import predecessors
from omni_recall.records import Record, Store
from omni_recall.storage.batch import Batch
from omni_recall.storage.lookup import load
from omni_recall.storage.revisions import summaries_of
from omni_recall.storage.workspace import Workspace
from omni_recall.stores.secrets import unreferenced


def purge(workspace: Workspace, ids: Sequence[str], whole_documents: bool) -> list[str]:
    """Needs no key. What a record replaced is its history, and goes with it."""
    plan = to_purge(workspace, load(workspace, ids, opened=False), whole_documents)
    records = plan.rows + predecessors(workspace, plan.rows, opened=False, only_replaced=True)
    # The copies go first: once the rows have gone, a failed purge could not be repeated.
    _delete_views(workspace)
    return [record.id for record in _erase(workspace, records, plan)]


def _erase(workspace: Workspace, records: list[Record], plan: Purge) -> list[Record]:
    """Returns the records, and the secrets that went with them."""
    summaries = summaries_of(workspace, records)
    secrets = unreferenced(workspace, records + summaries)
    batch = Batch(workspace)
    batch.delete(*records, *summaries, *secrets)
    # A vault id is a name that the user chose, so it is neither opaque nor theirs to lose.
    batch.changes.tombstones += (r.id for r in records + summaries if r.store is not Store.VAULT)
    batch.amend(*plan.amended)
    batch.changes.tombstones += plan.tombstones
    batch.changes.tombstones += {key for record in records for key in record.capture_keys}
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
