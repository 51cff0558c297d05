"""Checks a store's set-up."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from omni_recall.api.catching_up import catch_up
from omni_recall.backends.engine import Filter
from omni_recall.backends.sqlite.diagnosis import check_library
from omni_recall.embeddings.providers import is_configured, make_embedder
from omni_recall.errors import ModelError, ReadOnlyError, RecallError, StorageError
from omni_recall.records import ENCRYPTED_STORES, Store
from omni_recall.results import Check
from omni_recall.storage.backlog import count_waiting
from omni_recall.storage.encryption import keyring
from omni_recall.storage.vectorizer import measure_space
from omni_recall.storage.workspace import Workspace, retrying


def attempt(name: str, test: Callable[[], str]) -> Check:
    try:
        return Check(name, True, retrying(test))
    except RecallError as error:
        return Check(name, False, " ".join(str(error).split("\n")))


def check_store(workspace: Workspace) -> Iterator[Check]:
    yield attempt("folders", partial(_folders, workspace))
    yield attempt("sqlite library", check_library)  # sensitive memories use it on every back end
    yield (database := attempt("database", partial(_database, workspace)))
    if database.ok:
        yield Check("schema", True, f"format {workspace.source.format}")
        if not (writing := attempt("writing", partial(_writing, workspace))).ok:
            yield writing
        for name, test in (("model", _model), ("key", _key), ("pending embeddings", _pending)):
            yield attempt(name, partial(test, workspace))


def _folders(workspace: Workspace) -> str:
    settings = workspace.settings
    for folder in (settings.config_folder, settings.storage.data_folder):
        existing = next(path for path in (folder, *folder.parents) if os.path.exists(path))
        if not (existing.is_dir() and os.access(existing, os.W_OK)):
            raise StorageError(
                f"{existing} is not a writable folder. Mend it, or set OMNI_RECALL_HOME."
            )
    return f"config in {settings.config_folder}, data in {settings.storage.data_folder}"


def _database(workspace: Workspace) -> str:
    catch_up(workspace)
    workspace.read(Filter(Store.MEMORIES), 1)
    storage = workspace.settings.storage
    volatile = "" if storage.persistent else "; nothing is kept on disk"
    return f"{storage.backend} at {workspace.engine.location}{volatile}"


def _writing(workspace: Workspace) -> str:
    try:
        workspace.engine.require_writable()
    except ReadOnlyError as error:
        raise ReadOnlyError(f"The store is read-only, and can still be read. {error}") from None
    return "allowed"


def _model(workspace: Workspace) -> str:
    settings, stored = workspace.settings.embeddings, workspace.engine.facts().vector_space
    if settings.provider == "none":
        return "none; search uses keywords"
    if stored and settings.chosen and not is_configured(stored, settings):
        raise ModelError(f"The store has the {stored}, not the configured one. Run `reembed`.")
    try:
        answering = measure_space(make_embedder(settings, stored))
    except ModelError as error:
        raise ModelError(f"{error}. Check the embedding settings.") from None
    if stored and answering != stored:
        raise ModelError(f"The store has the {stored}, but {answering} answers. Run `reembed`.")
    return str(answering)


def _key(workspace: Workspace) -> str:
    settings = workspace.settings
    if any(workspace.read(Filter(s, None, only="unindexed"), 1) for s in ENCRYPTED_STORES):
        raise StorageError(
            "Some vault or sensitive rows are not encrypted yet. Run `omni-recall init`."
        )
    if not (name := workspace.engine.facts().key):
        return "none yet; nothing is encrypted"
    keyring(workspace).cipher(name)
    if settings.passphrase:
        return "the passphrase opens this store"
    if _readable_by_others(settings.key_file):
        raise StorageError(f"Others can read the key. Run `chmod 600 {settings.key_file}`.")
    return f"{settings.key_file} opens this store; keep a backup of it"


def _readable_by_others(path: Path) -> bool:
    return os.name == "posix" and bool(path.stat().st_mode & 0o077)


def _pending(workspace: Workspace) -> str:
    if workspace.settings.embeddings.provider != "none" and (waiting := count_waiting(workspace)):
        raise ModelError(f"{waiting:,} waiting, found by keywords only. Run `omni-recall reembed`.")
    return "none"
