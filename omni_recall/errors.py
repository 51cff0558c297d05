"""Every error the package raises on purpose. A message names the cause and the fix."""


class RecallError(Exception):
    """The root of the package's errors; the shell prints it and exits 1."""


class UsageError(RecallError):
    """An argument is missing or out of range; the shell exits 2."""


class SettingsError(RecallError):
    """config.toml, .env or the environment holds something unusable."""


class InputError(RecallError):
    """A file, page or text cannot be read as it is."""


class NotFoundError(RecallError):
    """No row has this id or key."""


class StorageError(RecallError):
    """The database or data folder refused or is out of reach."""


class ConflictError(StorageError):
    """Another writer changed what this call had read. Nothing was written, so it can run again."""


class ReadOnlyError(StorageError):
    """The store can be read, but not written."""


class DamagedStoreError(StorageError):
    """The SQLite file is corrupt, or is not a database."""


class MissingStoreError(StorageError):
    """The store's file or folder was there before, and is not now."""


class ModelError(RecallError):
    """An embedding, reranking or chat model is out of reach or answered wrongly."""


class InputRejectedError(ModelError):
    """The service is up but refused this input, so other input may succeed."""


class EncryptionError(RecallError):
    """The key is wrong or missing, or a encrypted value was altered."""
