"""Files, folders and URLs to documents."""

import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from omni_recall import feedback, files
from omni_recall.documents.chunks import Document
from omni_recall.documents.credentials import holds_only_credentials, is_credential_name
from omni_recall.documents.formats import MAX_DOCUMENT_BYTES, parse_document
from omni_recall.documents.git import is_ignored
from omni_recall.documents.locations import is_url
from omni_recall.errors import InputError
from omni_recall.records import storable

__all__ = ["ReadOptions", "Skipped", "is_url", "read_documents"]

_TASK = "Reading documents"


@dataclass(frozen=True)
class ReadOptions:
    cookie: str | None = field(default=None, repr=False)
    encoding: str | None = None
    within: Path | None = None  # a path that leads outside it is refused
    keep_text: bool = False  # what looks like a secret is none
    environment: Mapping[str, str] = field(default_factory=lambda: os.environ, repr=False)  # git's


@dataclass(slots=True)
class Skipped:
    """The files and folders that a read left out on purpose."""

    ignored: set[Path] = field(default_factory=set)
    credentials: set[Path] = field(default_factory=set)


def read_documents(
    target: Path | str, skipped: Skipped | None = None, **given: Any
) -> Iterator[Document]:
    """Reads a file or folder (an absolute Path) or a URL (a str), one document at a time.

    `given` are fields of ReadOptions. An empty file is a document with no chunks.
    """
    options, skipped = ReadOptions(**given), skipped or Skipped()
    feedback.checkpoint()
    if isinstance(target, str):
        yield _read_page(target, options)
    elif os.path.isdir(path := _resolve(target, options.within)):
        yield from _read_folder(path, options, skipped)
        return
    else:
        document = read_file(path, options, skipped, named_as=target)
        yield replace(document, ignored=is_ignored(path, options.environment))
    feedback.progress(_TASK, 1, 1)


def read_file(
    path: Path, options: ReadOptions, skipped: Skipped, named_as: Path | None = None
) -> Document:
    """`named_as` may be a link, whose name can tell what its target's does not."""
    location = str(path)
    if storable(location) != location:
        raise InputError(f"The name {location!a} is not valid Unicode. Rename the file.")
    with files.reading(path):
        mode = path.stat().st_mode
    if not stat.S_ISREG(mode):  # opening a pipe would wait for ever
        raise InputError(f"{path} is a pipe, socket or device. Save its text to a file first.")
    data = files.read_bytes(path, MAX_DOCUMENT_BYTES)
    names = {path, named_as or path}
    # --keep-text answers for one named file. It does not open every credential in a folder.
    vouched_for = options.keep_text and named_as is not None
    if any(map(is_credential_name, names)) or (
        not vouched_for and any(holds_only_credentials(name, data) for name in names)
    ):
        skipped.credentials.add(path)
        raise InputError(f"{path} looks like a file of secrets. Store those with sync-vault.")
    return parse_document(
        data, location, path.name, encoding=options.encoding, keep_text=options.keep_text
    )


def _resolve(target: Path, within: Path | None) -> Path:
    if "\0" in str(target):
        raise InputError("A path cannot hold a NUL character. Check the name.")
    path = Path(os.path.realpath(target))
    if within and not path.is_relative_to(os.path.realpath(within)):
        raise InputError(f"{target} leads outside {within}. Name a file or folder inside it.")
    return path


def _read_folder(folder: Path, options: ReadOptions, skipped: Skipped) -> Iterator[Document]:
    from omni_recall.documents.folders import list_documents

    listing = list_documents(folder, options.environment)
    skipped.ignored.update(listing.ignored)
    for done, path in enumerate(listing.documents, 1):
        try:
            document = _read_member(path, options, skipped)
        except InputError as error:
            feedback.notice(f"Skipped: {error}")
        else:
            yield replace(document, ignored=listing.is_ignored)
        feedback.progress(_TASK, done, len(listing.documents))


def _read_member(path: Path, options: ReadOptions, skipped: Skipped) -> Document:
    """A folder may mix encodings, and most legacy ones would read a UTF-8 file as garbage."""
    if options.encoding:
        with suppress(InputError):
            return read_file(path, replace(options, encoding=None), skipped)
    return read_file(path, options, skipped)


def _read_page(url: str, options: ReadOptions) -> Document:
    from omni_recall.documents.web import download

    page = download(url, options.cookie)
    document = parse_document(
        page.data,
        page.location,
        page.file_name,
        encoding=options.encoding,
        media_type=page.media_type,
        charset=page.charset,
        keep_text=options.keep_text,
    )
    if not document.chunks:
        raise InputError(
            f"{page.location} has no text. If scripts draw it, sync a copy saved from a browser."
        )
    return document
