"""Reads the two encrypted stores, takes in rows that came by plain SQL, and rotates the key."""

from dataclasses import replace
from typing import TYPE_CHECKING

from omni_recall.backends.engine import Filter, Read
from omni_recall.errors import ConflictError, EncryptionError
from omni_recall.records import ENCRYPTED_STORES, Record, Store
from omni_recall.storage.batch import Batch
from omni_recall.storage.encryption import decrypt, keyring, store_cipher
from omni_recall.storage.workspace import Workspace

if TYPE_CHECKING:
    from omni_recall.crypto import Cipher


def read_encrypted(workspace: Workspace, where: Filter, limit: int | None = None) -> list[Record]:
    rows, loose = workspace.engine.read(Read(where, limit), Read(_not_encrypted(where.store), 1))
    if loose:
        encrypt_plain_rows(workspace)
        raise ConflictError("Rows were encrypted meanwhile.")
    return rows


def read_decrypted(workspace: Workspace, where: Filter, limit: int | None = None) -> list[Record]:
    """Needs the store's key, if it has one, even when nothing matches."""
    rows = read_encrypted(workspace, where, limit)
    if name := workspace.engine.facts().key:
        return _decrypted(workspace, rows, keyring(workspace).cipher(name))
    if rows:
        raise EncryptionError("This store has lost the name of its key. Restore it from a backup.")
    return []


def encrypt_plain_rows(workspace: Workspace) -> int:
    """Encrypts what the original script or plain SQL left: Fernet tokens and plain values."""
    from omni_recall.crypto import OriginalCipher, key_name

    rows = [row for store in ENCRYPTED_STORES for row in workspace.scan(_not_encrypted(store))]
    if rows:
        original = OriginalCipher(workspace.settings.legacy_salt)
        batch = Batch(workspace)
        for row in rows:
            if key_name(row.content):  # already an envelope, whose terms were nulled
                batch.write_encrypted(row)
            else:
                batch.write(replace(row, content=original.decrypt(row.content)))
        batch.changes.scrub = True
        batch.commit()
    return len(rows)


def rotate_key(workspace: Workspace, passphrase: str | None) -> int:
    """Re-encrypts every row in one transaction, under the passphrase or a new key file line."""
    if not passphrase and (workspace.settings.passphrase or workspace.engine.remote):
        raise EncryptionError(
            "Give the new passphrase: `omni-recall rotate-key -` reads it from stdin."
        )
    encrypted = {
        store: read_encrypted(workspace, Filter(store, None)) for store in ENCRYPTED_STORES
    }
    stored_key = workspace.engine.facts().key
    batch = Batch(workspace)
    for store, rows in encrypted.items():
        # With no rows left there is nothing to open, so a lost key does not block a fresh start.
        if rows:
            batch.write(*_decrypted(workspace, rows, store_cipher(workspace)))
        batch.require_none(Filter(store, None).added_since(rows))
    batch.use_key(keyring(workspace).next_cipher(passphrase), stored_key)
    batch.changes.scrub = True
    batch.commit()
    return sum(map(len, encrypted.values()))


def _decrypted(workspace: Workspace, rows: list[Record], own: Cipher) -> list[Record]:
    """Two machines that share a folder may each have made a first key, even of one passphrase."""
    from omni_recall.crypto import key_name

    def cipher_of(row: Record) -> Cipher:
        if (name := key_name(row.content)) is None or name == own.name:
            return own
        try:
            return keyring(workspace).cipher(name, foreign=True)
        except EncryptionError:
            raise EncryptionError(
                f"{row.id} was altered, or encrypted under another machine's key ({name[-8:]}). "
                f"Add that key or passphrase as a line of {workspace.settings.key_file}."
            ) from None

    return [decrypt(row, cipher_of(row)) for row in rows]


def _not_encrypted(store: Store) -> Filter:
    return Filter(store, None, only="unindexed")
