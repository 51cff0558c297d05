"""Encrypts and decrypts records with their store's key."""

from typing import TYPE_CHECKING

from omni_recall.records import Record
from omni_recall.storage.packing import pack, unpack, with_opaque_content
from omni_recall.storage.workspace import Workspace

if TYPE_CHECKING:
    from omni_recall.crypto import Cipher, Keyring


def keyring(workspace: Workspace) -> Keyring:
    from omni_recall.crypto import Keyring

    settings = workspace.settings
    return workspace.keep(Keyring, lambda: Keyring(settings.passphrase, settings.key_file))


def store_cipher(workspace: Workspace) -> Cipher:
    """The store's key, or a first one for a store that has none."""
    if name := workspace.engine.facts().key:
        return keyring(workspace).cipher(name)
    return keyring(workspace).first_cipher(workspace.engine.remote)


def encrypt(record: Record, cipher: Cipher) -> Record:
    return with_opaque_content(record, cipher.encrypt(record.id, pack(record)))


def decrypt(record: Record, cipher: Cipher) -> Record:
    return unpack(record, cipher.decrypt(record.id, record.content))
