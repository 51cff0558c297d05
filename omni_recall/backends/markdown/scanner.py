"""Tells what the folder holds now, for about one `stat` a file."""

import os
import threading
import time
from pathlib import Path
from typing import NamedTuple

from omni_recall.backends.markdown.marker import MARKER
from omni_recall.backends.markdown.text_files import LARGEST_FILE, digest_of
from omni_recall.backends.markdown.tombstones import is_tombstone_file
from omni_recall.errors import InputError, StorageError
from omni_recall.files import read_bytes
from omni_recall.records import storable

_SECOND = 10**9
Signature = tuple[int, int, int, int]


class Scan(NamedTuple):
    digests: dict[str, str]  # by path within the folder
    leftovers: list[str]  # this writer's temporary files
    skipped: list[str]  # links, and names that are not text


class _Listing(NamedTuple):
    signature: Signature | None  # None while it cannot be trusted
    folders: list[str]
    files: list[str]
    leftovers: list[str]
    skipped: list[str]


class Scanner:
    def __init__(self, root: Path, temporary_suffix: str) -> None:
        self._root = f"{root}{os.sep}"
        self._temporary_suffix = temporary_suffix
        self._listings: dict[str, _Listing] = {}
        self._files: dict[str, tuple[Signature | None, str]] = {}
        self._lock = threading.Lock()

    def scan(self) -> Scan:
        with self._lock:
            found, listings, folders = Scan({}, [], []), {}, [""]
            for folder in folders:
                if listing := self._listing(folder):
                    listings[folder] = listing
                    folders += listing.folders
                    found.leftovers.extend(listing.leftovers)
                    found.skipped.extend(listing.skipped)
                    self._add_digests(listing.files, found.digests)
            self._listings = listings
            if len(self._files) > len(found.digests):
                self._files = {path: self._files[path] for path in found.digests}
            return found

    def _add_digests(self, paths: list[str], digests: dict[str, str]) -> None:
        root, files = self._root, self._files
        for path in paths:
            try:
                status = os.stat(root + path)
            except FileNotFoundError:
                continue
            except OSError as error:
                raise _unreadable(root + path, error) from None
            known = files.get(path)
            if not known or known[0] != _signature(status):
                known = files[path] = _trusted(status), self._digest(path, status)
            digests[path] = known[1]

    def _digest(self, path: str, status: os.stat_result) -> str:
        try:
            return digest_of(read_bytes(Path(self._root + path), LARGEST_FILE))
        except InputError:
            return f"unreadable {_signature(status)}"  # whoever parses it says why

    def _listing(self, folder: str) -> _Listing | None:
        try:
            status = os.stat(self._root + folder)
            if (known := self._listings.get(folder)) and known.signature == _signature(status):
                return known
            listing = _Listing(_trusted(status), [], [], [], [])
            with os.scandir(self._root + folder) as entries:
                for entry in entries:
                    self._sort(entry, folder + entry.name, listing)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise _unreadable(self._root + folder, error) from None
        return listing

    def _sort(self, entry: os.DirEntry[str], path: str, listing: _Listing) -> None:
        if entry.name.startswith("."):
            if path.endswith(self._temporary_suffix):
                listing.leftovers.append(path)
        elif path.lower().endswith(".md") or _is_own(path) or entry.is_dir():
            # A link that came by `git pull` could lead reads and writes anywhere.
            if entry.is_symlink() or not (path.isascii() or storable(path) == path):
                listing.skipped.append(path)
            elif entry.is_dir():
                listing.folders.append(f"{path}/")
            elif entry.is_file():
                listing.files.append(path)


def _is_own(path: str) -> bool:
    return path == MARKER or is_tombstone_file(path)


def _signature(status: os.stat_result) -> Signature:
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


def _trusted(status: os.stat_result) -> Signature | None:
    """Until the file system's clock ticks, another change could leave the same signature."""
    tick = _SECOND // 30 if status.st_ctime_ns % _SECOND else 3 * _SECOND
    now = time.time_ns()
    fresh = abs(now - status.st_mtime_ns) < tick or abs(now - status.st_ctime_ns) < tick
    return None if fresh else _signature(status)


def _unreadable(path: str, error: OSError) -> StorageError:
    return StorageError(
        f"Cannot read {path}: {error.strerror}. "
        "Check its permissions, and the path in [memory.markdown]."
    )
