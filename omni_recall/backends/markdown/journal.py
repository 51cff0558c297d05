"""Writes several files as one: after a crash, all of the changes are there or none.

Every new version is first written beside its file, so a full disk or a read-only folder changes
nothing. Then the edits go to the journal, and the files are renamed into place. The journal holds
edits and not whole files, so that finishing it later keeps what was changed by hand meanwhile.
"""

import os
import stat
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import orjson

from omni_recall.backends.markdown.blocks import Edit, edited
from omni_recall.backends.markdown.marker import MARKER
from omni_recall.backends.markdown.text_files import LARGEST_FILE, digest_of, text_of
from omni_recall.errors import InputError, StorageError
from omni_recall.files import encoded_like, flush_folder, storage_error

Edits = Mapping[str, Sequence[Edit]]  # by path within the folder


class Digests(NamedTuple):
    before: str | None  # digests; None for no file
    after: str | None


class Journal:
    """Only the holder of the folder's lock may write."""

    def __init__(self, root: Path, path: Path, temporary_suffix: str) -> None:
        self._root = root
        self._path = path
        self._draft = path.with_suffix(".draft")
        self._suffix = temporary_suffix

    @property
    def unfinished(self) -> bool:
        return os.path.exists(self._path)

    def finish(self, leftovers: Sequence[str]) -> None:
        """Completes or clears away what a writer that died had begun."""
        for leftover in (self._draft, *(self._root / path for path in leftovers)):
            with suppress(OSError):  # a read-only folder can still be read
                leftover.unlink()
        if self.unfinished:
            stored = orjson.loads(self._path.read_bytes())
            self.write({path: [Edit(*edit) for edit in edits] for path, edits in stored}, True)

    def write(self, edits: Edits, again: bool = False) -> dict[str, Digests]:
        staged: dict[str, tuple[bytes | None, Digests]] = {}
        path, journalled = "", again or len(edits) > 1
        try:
            for path in edits:
                staged[path] = self._stage(path, edits[path], again)
            if journalled and not again:
                self._record(edits)
            for path in edits:
                # Someone may have saved the file since it was read.
                while _read(self._root / path) != staged[path][0]:
                    staged[path] = self._stage(path, edits[path], again)
                if staged[path][1].after:
                    os.replace(self._temporary(path), self._root / path)
                else:
                    (self._root / path).unlink(missing_ok=True)
            for folder in {(self._root / path).parent for path in edits}:
                flush_folder(folder)
            if journalled:
                self._path.unlink()
                flush_folder(self._path.parent)
        except OSError as error:
            raise storage_error(
                error,
                f"Cannot write {self._root / path}: {error.strerror}. "
                "Check that it and its folder are writable, and that the disk has room.",
            ) from None
        except InputError as error:
            raise StorageError(str(error)) from None
        finally:
            for path in edits:
                with suppress(OSError):
                    self._temporary(path).unlink()
        return {path: rewrite for path, (_, rewrite) in staged.items()}

    def _stage(self, path: str, edits: Sequence[Edit], again: bool) -> tuple[bytes | None, Digests]:
        target = self._root / path
        self._make_folders(path)
        before = _read(target)
        if path == MARKER:
            text = edits[0].new or ""
        else:
            text = edited(text_of(before or b"", target), edits, again)
        after = encoded_like(before or b"", text)
        if len(after) > LARGEST_FILE:
            raise StorageError(
                f"{target} would pass the limit of {LARGEST_FILE >> 20} MB. "
                "Split the file, or store less."
            )
        mode = 0o600 if before is None else stat.S_IMODE(target.stat().st_mode)
        _create(self._temporary(path), after, mode)
        old = None if before is None else digest_of(before)
        return before, Digests(old, digest_of(after) if text else None)

    def _record(self, edits: Edits) -> None:
        listed = [(path, [tuple(edit) for edit in own]) for path, own in edits.items()]
        _create(self._draft, orjson.dumps(listed), 0o600)
        os.replace(self._draft, self._path)
        flush_folder(self._path.parent)

    def _temporary(self, path: str) -> Path:
        target = self._root / path
        return target.with_name(f".{digest_of(target.name.encode())}{self._suffix}")

    def _make_folders(self, path: str) -> None:
        folder = self._root
        for name in path.split("/"):
            if not folder.is_dir():
                folder.mkdir(0o700, parents=True, exist_ok=True)
                flush_folder(folder.parent)
            if (folder := folder / name).is_symlink():
                raise StorageError(f"{folder} is a link. Put the real file or folder there.")


def _read(path: Path) -> bytes | None:
    try:
        # Opened for writing, since a rename would pay no heed to a read-only file.
        with path.open("r+b") as file:
            return file.read()
    except FileNotFoundError:
        return None


def _create(path: Path, data: bytes, mode: int) -> None:
    path.unlink(missing_ok=True)
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(data)
        file.flush()
        os.chmod(path, mode)
        os.fsync(file.fileno())
