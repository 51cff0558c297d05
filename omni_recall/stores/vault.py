"""The vault: encrypted values by name. The names themselves are not secret."""

from dataclasses import replace

from omni_recall import validation
from omni_recall.backends.engine import Filter
from omni_recall.errors import InputError, NotFoundError
from omni_recall.records import Origin, Record, State, Store, Written, storable
from omni_recall.storage.batch import Batch
from omni_recall.storage.encrypted_rows import read_decrypted
from omni_recall.storage.revisions import reworded
from omni_recall.storage.workspace import Workspace

_LIVE = Filter(Store.VAULT)


def sync_vault(workspace: Workspace, key: str, value: str, origin: Origin) -> Written:
    record_id, now = _id(key), workspace.clock()
    if storable(value) != value:  # dropping characters, as for a memory, would change the secret
        raise InputError("The value is not text. Encode it first, with base64 for instance.")
    validation.text(value, "The value")
    if stored := read_decrypted(workspace, Filter(Store.VAULT, None, ids=[record_id])):
        # Without its source, a secret that was moved here is the user's own, and outlives its row.
        record = replace(reworded(stored[0], value, now, origin), state=State.LIVE, source=None)
    else:
        record = Record(record_id, value, now, origin=origin, updated_at=now)
    batch = Batch(workspace)
    batch.write(record)
    batch.commit()
    return Written("stored", record_id)


def fetch_vault(workspace: Workspace, key: str) -> str:
    if found := read_decrypted(workspace, replace(_LIVE, ids=[_id(key)])):
        return found[0].content
    raise NotFoundError(f"The vault has no key {key!r}. `fetch-vault` lists the names.")


def vault_keys(workspace: Workspace) -> list[str]:
    return sorted(map(_key, workspace.read(_LIVE)))


def vault_values(workspace: Workspace) -> dict[str, str]:
    return dict(sorted((_key(row), row.content) for row in read_decrypted(workspace, _LIVE)))


def _id(key: str) -> str:
    """Takes a key, or its id as printed."""
    name = validation.text(
        key.removeprefix(Store.VAULT.prefix), "The key", validation.LONGEST_LABEL
    )
    return Store.VAULT.prefix + name


def _key(record: Record) -> str:
    return record.id.removeprefix(Store.VAULT.prefix)
