"""AES-256-GCM under a key that scrypt derives from a passphrase or a key file.

An envelope is `omni1:SALT:CHECK:BODY`. `SALT:CHECK` names the key, and the body is the nonce and
ciphertext in URL-safe base64. The row's id, whose prefix names its store, is the associated data.
"""

import base64
import hashlib
import hmac
import re
import secrets
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.fernet import Fernet, InvalidToken
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from omni_recall.errors import EncryptionError
from omni_recall.feedback import notice
from omni_recall.files import decode, private_folder, write_atomically

_VERSION = 1
_PREFIX = f"omni{_VERSION}"
_ANY_ENVELOPE = re.compile(r"omni([0-9]{1,9}):")
_ENVELOPE = re.compile(rf"{_PREFIX}:([0-9a-f]{{32}}:[0-9a-f]{{16}}):([\w=-]+)", re.ASCII)
_FERNET_TOKEN = re.compile(r"gAAAA[\w-]{90,}={0,2}", re.ASCII)
_NONCE_BYTES = 12


class Cipher:
    def __init__(self, passphrase: str, salt: str | None = None) -> None:
        salt = salt or secrets.token_hex(16)
        derived = hashlib.scrypt(
            passphrase.encode(errors="surrogateescape"),
            salt=bytes.fromhex(salt),
            n=1 << 16,
            r=8,
            p=1,
            maxmem=1 << 27,
            dklen=40,
        )
        self._aes = AESGCM(derived[:32])
        self.name = f"{salt}:{derived[32:].hex()}"

    def encrypt(self, row_id: str, plain: bytes) -> str:
        nonce = secrets.token_bytes(_NONCE_BYTES)
        body = nonce + self._aes.encrypt(nonce, plain, f"{_PREFIX}:{row_id}".encode())
        return f"{_PREFIX}:{self.name}:{base64.urlsafe_b64encode(body).decode()}"

    def decrypt(self, row_id: str, envelope: str) -> bytes:
        try:
            if (parts := _parse(envelope)) and parts[1] == self.name:
                body = base64.urlsafe_b64decode(parts[2])
                nonce, encrypted = body[:_NONCE_BYTES], body[_NONCE_BYTES:]
                return self._aes.decrypt(nonce, encrypted, f"{_PREFIX}:{row_id}".encode())
        except InvalidTag, ValueError:
            pass
        raise EncryptionError(
            f"{row_id} does not decrypt: it was altered or copied from another row. "
            f"Restore it from a backup, or remove it with `forget --purge {row_id}`."
        )


def key_name(envelope: str) -> str | None:
    parts = _parse(envelope)
    return parts[1] if parts else None


def _parse(envelope: str) -> re.Match[str] | None:
    if (found := _ANY_ENVELOPE.match(envelope)) and int(found[1]) > _VERSION:
        raise EncryptionError(
            "A vault value or sensitive memory was encrypted by a newer omni-recall. "
            "Upgrade omni-recall."
        )
    return _ENVELOPE.fullmatch(envelope)


class Keyring:
    """The keys that one caller holds: a passphrase if given, and otherwise the key file's lines."""

    def __init__(self, passphrase: str | None, key_file: Path) -> None:
        self._passphrase = passphrase
        self._key_file = key_file
        self._derived: dict[tuple[str, str], Cipher] = {}

    def cipher(self, name: str, *, foreign: bool = False) -> Cipher:
        """The key with this name. For `foreign` rows, such as an import's, any key held will do."""
        held = [self._passphrase] if self._passphrase else []
        if foreign or not held:
            held += self._file_keys()
        salt = name.partition(":")[0]
        for passphrase in held:
            if (passphrase, salt) not in self._derived:
                self._derived[passphrase, salt] = Cipher(passphrase, salt)
            if hmac.compare_digest((cipher := self._derived[passphrase, salt]).name, name):
                return cipher
        given = "the passphrase given" if self._passphrase else f"the key in {self._key_file}"
        raise EncryptionError(
            f"The encrypted rows need key {name[-8:]}, and "
            f"{f'{given} is the wrong key' if held else 'the key is missing'}.\n"
            f"Set OMNI_RECALL_KEY to their passphrase, or restore their key to {self._key_file}."
        )

    def first_cipher(self, remote: bool) -> Cipher:
        """The key for a store that has none yet."""
        if self._passphrase:
            return self._remember(self._passphrase)
        if remote:
            raise EncryptionError(
                "This database is on another host and would outlive a key file here. "
                "Set OMNI_RECALL_KEY to a passphrase, and keep it safe."
            )
        return self._remember((self._file_keys() or [self._add_file_key(only_first=True)])[0])

    def adoptable(self, foreign: Cipher, remote: bool) -> Cipher:
        """The first key for a store that imports rows: theirs, if it is this caller's own too."""
        try:
            return self.cipher(foreign.name)
        except EncryptionError:
            return self.first_cipher(remote)

    def next_cipher(self, passphrase: str | None) -> Cipher:
        """A key to rotate to. Earlier lines stay in the key file, for older backups."""
        return self._remember(passphrase or self._add_file_key(only_first=False))

    def _remember(self, passphrase: str) -> Cipher:
        cipher = Cipher(passphrase)
        self._derived[passphrase, cipher.name.partition(":")[0]] = cipher
        return cipher

    def _file_keys(self) -> list[str]:
        try:
            text = decode(self._key_file.read_bytes(), str(self._key_file), fix="Save it as UTF-8.")
        except FileNotFoundError:
            return []
        except OSError as error:
            raise EncryptionError(f"Cannot read {self._key_file}: {error.strerror}.") from None
        return [line.strip() for line in text.splitlines() if line.strip()]

    def _add_file_key(self, only_first: bool) -> str:
        from filelock import FileLock

        try:
            with FileLock(private_folder(self._key_file.parent) / ".key.lock", mode=0o600):
                keys = self._file_keys()
                if keys and only_first:
                    return keys[0]
                key = secrets.token_urlsafe(32)
                write_atomically(self._key_file, [f"{line}\n" for line in (key, *keys)])
        except OSError as error:
            raise EncryptionError(
                f"Cannot write {self._key_file}: {error.strerror}. Set OMNI_RECALL_KEY instead."
            ) from None
        notice(
            f"Created an encryption key in {self._key_file}. Back it up: "
            "without it, vault values and sensitive memories cannot be read."
        )
        return key


class OriginalCipher:
    """Reads what the original omni-recall script stored: Fernet tokens, or plain values."""

    def __init__(self, salt: str | None) -> None:
        self._fernet = None
        if salt:
            key = hashlib.pbkdf2_hmac("sha256", salt.encode(), b"omni-recall-fixed-salt", 100_000)
            self._fernet = Fernet(base64.urlsafe_b64encode(key))

    def decrypt(self, stored: str) -> str:
        if not _FERNET_TOKEN.fullmatch(stored):
            return stored
        if self._fernet is None:
            raise EncryptionError(
                "Rows encrypted by the original script need SUPABASE_SALT, which is not set. "
                "Nothing was changed; set it and run `omni-recall init`."
            )
        try:
            return self._fernet.decrypt(stored).decode()
        except InvalidToken:
            raise EncryptionError(
                "SUPABASE_SALT is wrong: it does not open the rows encrypted by the original "
                "script. Nothing was changed; correct it and run `omni-recall init`."
            ) from None
