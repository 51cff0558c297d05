"""Lets a path or a URL stand for the documents at or under it."""

import os
from pathlib import Path

from omni_recall.documents.locations import is_url, url_location
from omni_recall.errors import NotFoundError
from omni_recall.files import absolute
from omni_recall.records import Record, Store, storable
from omni_recall.scopes import project_names, project_root
from omni_recall.storage.lookup import existing
from omni_recall.storage.workspace import Workspace
from omni_recall.stores.documents.catalog import key_of, location_of, read_entries
from omni_recall.stores.documents.places import is_under, project_key


def ids_named(workspace: Workspace, given: str | os.PathLike[str], cwd: Path) -> list[str]:
    """An id or a vault key is itself. So a folder with the name of a key is written `./name`."""
    name = storable(os.fspath(given))
    if isinstance(given, str):
        key = Store.VAULT.prefix + name
        if not name.strip() or Store.of(name) or existing(workspace, [key], opened=False):
            return [name]
    entries = read_entries(workspace)
    if is_url(name):
        name = url_location(name)
        found = [entry for entry in entries if location_of(entry) == name]
        found = found or [entry for entry in entries if is_under(location_of(entry), name, "/")]
    else:
        found = _under(entries, absolute(name, cwd)) if entries else []
    if not found and ("/" in name or os.path.lexists(cwd / name)):
        raise NotFoundError(
            f"No document was synced from {name[:200]}, no conversation was captured from it, "
            "and no vault key has that name. "
            "Give the `document` or the id that `fetch` prints."
        )
    return [entry.id for entry in found] or [name]


def _under(entries: list[Record], given: Path) -> list[Record]:
    path = Path(os.path.realpath(given))
    locations = {str(path), os.path.normpath(given)}
    keys = []
    if root := project_root(path):  # another clone may have been the last to sync them
        relative = "" if path == root else path.relative_to(root).as_posix()
        keys = [project_key(name, relative) for name in project_names(root)]
    return [
        entry
        for entry in entries
        if any(is_under(location_of(entry), location) for location in locations)
        or any(_is_under_key(key_of(entry), key) for key in keys)
    ]


def _is_under_key(key: str, folder: str) -> bool:
    return key.startswith(folder) if folder.endswith("//") else is_under(key, folder, "/")
