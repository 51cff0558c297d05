"""Every document's entry, without its text: enough to find a document or to see it has gone."""

from collections import defaultdict
from pathlib import Path

from omni_recall.backends.engine import Filter, Read
from omni_recall.documents.locations import is_url, url_location
from omni_recall.records import Record, Store
from omni_recall.scopes import project_names
from omni_recall.storage.workspace import Workspace
from omni_recall.stores.documents.places import Place, Places, machine_id, project_key
from omni_recall.stores.documents.stored import sync_of


def read_entries(workspace: Workspace) -> list[Record]:
    where = Filter(Store.MEMORIES, None, only="documents")
    return workspace.engine.read(Read(where, order="stored", text=False))[0]


def location_of(entry: Record) -> str:
    location = entry.location or ""
    # Format 1 kept a URL's tokens.
    return url_location(location) if not sync_of(entry).digest and is_url(location) else location


def key_of(entry: Record) -> str:
    """Unlike `document`, this is also right for a document that was last synced in format 1."""
    sync = sync_of(entry)
    return project_key(sync.project, sync.relative) if sync.project else location_of(entry)


class Catalog:
    def __init__(self, workspace: Workspace) -> None:
        storage = workspace.settings.storage
        self.machine = machine_id(storage)
        self.places = Places()
        self.entries = read_entries(workspace)
        self._shared = storage.shareable
        self._by_key: dict[str, list[Record]] = defaultdict(list)
        for entry in self.entries:
            self._by_key[key := key_of(entry)].append(entry)
            if sync_of(entry).machine == self.machine and location_of(entry) != key:
                self._by_key[location_of(entry)].append(entry)

    def find(self, place: Place) -> list[Record]:
        """The entries of this file or page, in every scope."""
        found = {entry.id: entry for key in place.keys for entry in self._by_key.get(key, ())}
        return list(found.values())

    def is_local(self, entry: Record) -> bool:
        """Whether this machine synced it. Format 1 did not record that."""
        if machine := sync_of(entry).machine:
            return machine == self.machine
        if not self._shared and not entry.arrived_at:
            return True
        return self.places.checkout(location_of(entry)) is not None


def is_in_scope(entry: Record, scope: str, place: Place) -> bool:
    """A project's scope is one scope under all of its names, and after its checkout is renamed."""
    if entry.scope == scope:
        return True
    if scope not in place.projects or not entry.scope:
        return False
    names = {sync_of(entry).project, *place.projects}
    if not sync_of(entry).project:  # format 1 left only the path to tell what it was called
        names.update(project_names(Path(location_of(entry).removesuffix(place.relative))))
    return entry.scope in names
