"""Finds the stored document that a file at a new path used to be."""

import os
from collections import defaultdict
from functools import cached_property
from itertools import islice
from pathlib import Path

from omni_recall.documents.chunks import Document
from omni_recall.documents.locations import is_url
from omni_recall.records import Record, State
from omni_recall.storage.workspace import Workspace
from omni_recall.stores.documents.catalog import Catalog, location_of
from omni_recall.stores.documents.likeness import share_of_lines, share_of_words
from omni_recall.stores.documents.places import Place
from omni_recall.stores.documents.retiring import digest_on_disk
from omni_recall.stores.documents.revising import digest_of
from omni_recall.stores.documents.stored import Name, load_documents, name_of, sync_of

_MOST_COMPARED = 20  # of each kind of candidate, so that a sync of many new files stays linear
_ALIKE = 0.6


class Moves:
    def __init__(self, workspace: Workspace, catalog: Catalog) -> None:
        self._workspace, self._catalog = workspace, catalog
        self._texts: dict[Name, str] = {}
        self._claimed: set[str] = set()

    def earlier(self, document: Document, place: Place) -> list[Record]:
        """Its entries under the path that it had, in every scope."""
        if is_url(place.location) or not document.chunks:
            return []
        name, digest = os.path.basename(place.location), digest_of(document)
        candidates: dict[str, Record] = {}
        for clue in (digest, _tail(place.location), name, document.title, State.FORGOTTEN, ""):
            newest_first = reversed(self._gone.get(clue, ()))
            free = (entry for entry in newest_first if entry.location not in self._claimed)
            candidates |= {entry.id: entry for entry in islice(free, _MOST_COMPARED)}
            if candidates and clue == digest:  # the very same text needs no other clue
                break
        unread = [e.document or "" for e in candidates.values() if name_of(e) not in self._texts]
        for key, stored in load_documents(self._workspace, unread).items():
            self._texts[key] = "\n\n".join(row.content for row in stored.rows)

        text = "\n\n".join(chunk.text for chunk in document.chunks)
        scored = [
            (self._likeness(e, document, place, digest, text), e) for e in candidates.values()
        ]
        alike = [(score, entry) for score, entry in scored if score >= _ALIKE]
        if not alike:
            return []
        best = location_of(max(alike, key=lambda pair: pair[0])[1])
        # Format 1 kept a copy for each clone, and several of those may have gone.
        found = [
            entry
            for _, entry in alike
            if location_of(entry) == best or _is_same_in_clone(entry, place)
        ]
        self._claimed.update(map(location_of, found))
        return found

    def left_forgotten(self, document: Document) -> bool:
        """Whether this is a forgotten file whose old name another file has taken."""
        digest = digest_of(document)
        locations = self._forgotten.get(digest, ())
        return any(digest_on_disk(Path(old)) not in (digest, None) for old in locations)

    def _likeness(
        self, entry: Record, document: Document, place: Place, digest: str, text: str
    ) -> float:
        """A little higher where the paths end alike, so that identical files find their own."""
        old, location, sync = (
            self._texts.get(name_of(entry), ""),
            location_of(entry),
            sync_of(entry),
        )
        pairs = zip(
            reversed(Path(location).parts), reversed(Path(place.location).parts), strict=False
        )
        bonus = sum(was == now for was, now in pairs) / 1000
        if sync.digest == digest or old == text:
            return 2 + bonus
        # Only a hosted project's name has a slash, and only that name outlasts a move.
        if "/" in sync.project and "/" in place.project and sync.project not in place.projects:
            return 0
        same_name = os.path.basename(location) == os.path.basename(place.location)
        same_title = entry.metadata.get("title") == document.title
        is_ours = self._catalog.is_local(entry) or entry.scope in place.projects
        if same_name and same_title and (is_ours or _was_nearby(location, place.location)):
            return max(share_of_words(old, text), share_of_words(text, old) - 0.2) + bonus
        return share_of_lines(old, text) if len(text) < 4 * len(old) + 200 else 0

    @cached_property
    def _gone(self) -> dict[str, list[Record]]:
        """The documents whose files have gone, by each clue that may lead to them."""
        catalog = self._catalog
        by_clue: dict[str, list[Record]] = defaultdict(list)
        for entry in catalog.entries:
            sync, location = sync_of(entry), location_of(entry)
            if sync.machine in ("", catalog.machine) and catalog.places.is_gone(location):
                names = (_tail(location), os.path.basename(location), entry.metadata.get("title"))
                clues = {*map(str, names), sync.digest, entry.state}
                for clue in clues | ({""} if entry.state is State.LIVE else set()):
                    by_clue[clue].append(entry)
        return by_clue

    @cached_property
    def _forgotten(self) -> dict[str, list[str]]:
        by_digest: dict[str, list[str]] = defaultdict(list)
        for entry in self._catalog.entries:
            if entry.state is State.FORGOTTEN and sync_of(entry).machine == self._catalog.machine:
                by_digest[sync_of(entry).digest].append(location_of(entry))
        return by_digest


def _was_nearby(old: str, new: str) -> bool:
    """Whether what is left of the old path leads to the new one, as after a rename."""
    left = next((folder for folder in Path(old).parents if os.path.isdir(folder)), None)
    return left is not None and len(left.parts) > 2 and Path(new).is_relative_to(left)


def _tail(location: str) -> str:
    return os.sep.join(location.split(os.sep)[-2:])


def _is_same_in_clone(entry: Record, place: Place) -> bool:
    if sync_of(entry).machine or not place.relative:
        return False
    return location_of(entry).endswith(os.sep + place.relative.replace("/", os.sep))
