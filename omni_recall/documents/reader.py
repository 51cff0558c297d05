"""Files, folders and URLs to documents."""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from omni_recall import feedback, files
from omni_recall.documents.chunks import Document
from omni_recall.documents.formats import MAX_DOCUMENT_BYTES, parse_document
from omni_recall.errors import InputError
from omni_recall.records import storable

_TASK = "Reading documents"
_SECRET_NAME = re.compile(
    r"\.env(\.(?!example$|sample$).*)?|.*\.(env|key|pem|p12|pfx|ppk)"
    r"|id_(rsa|dsa|ecdsa|ed25519)(_\w+)?|credentials|\.(netrc|pgpass|git-credentials)",
    re.IGNORECASE,
)
_PRIVATE_KEY = re.compile(rb"\s*-----BEGIN [A-Z ]{0,20}PRIVATE KEY")


def is_url(text: str) -> bool:
    return text.lstrip().lower().startswith(("http://", "https://"))


def read_documents(
    target: Path | str,
    *,
    cookie: str | None = None,
    encoding: str | None = None,
    within: Path | None = None,
) -> Iterator[Document]:
    """Reads a file or folder (an absolute Path) or a URL (a str), one document at a time.

    A path that leads outside `within` is refused. An empty file is a document with no chunks.
    """
    feedback.checkpoint()
    if isinstance(target, str):
        yield _read_page(target, cookie, encoding)
    elif os.path.isdir(path := _resolve(target, within)):
        yield from _read_folder(path, encoding)
        return
    else:
        yield _read_file(path, encoding)
    feedback.progress(_TASK, 1, 1)


def _resolve(target: Path, within: Path | None) -> Path:
    if "\0" in str(target):
        raise InputError("A path cannot hold a NUL character. Check the name.")
    path = Path(os.path.realpath(target))
    if within and not path.is_relative_to(os.path.realpath(within)):
        raise InputError(f"{target} leads outside {within}. Name a file or folder inside it.")
    return path


def _read_folder(folder: Path, encoding: str | None) -> Iterator[Document]:
    from omni_recall.documents.folders import list_documents

    paths = list_documents(folder)
    for done, path in enumerate(paths, 1):
        try:
            document = _read_member(path, encoding)
        except InputError as error:
            feedback.notice(f"Skipped: {error}")
        else:
            yield document
        feedback.progress(_TASK, done, len(paths))


def _read_member(path: Path, encoding: str | None) -> Document:
    """A folder may mix encodings, and most legacy ones would read a UTF-8 file as garbage."""
    if encoding:
        with suppress(InputError):
            return _read_file(path, None)
    return _read_file(path, encoding)


def _read_file(path: Path, encoding: str | None) -> Document:
    location = str(path)
    if storable(location) != location:
        raise InputError(f"The name {location!a} is not valid Unicode. Rename the file.")
    with files.reading(path):
        mode = path.stat().st_mode
    if not stat.S_ISREG(mode):  # opening a pipe would wait for ever
        raise InputError(f"{path} is a pipe, socket or device. Save its text to a file first.")
    data = files.read_bytes(path, MAX_DOCUMENT_BYTES)
    if _SECRET_NAME.fullmatch(path.name) or _PRIVATE_KEY.match(data):
        raise InputError(f"{path} looks like a file of secrets. Store those with sync-vault.")
    return parse_document(data, location, path.name, encoding=encoding)


def _read_page(url: str, cookie: str | None, encoding: str | None) -> Document:
    from omni_recall.documents.web import download

    page = download(url, cookie)
    document = parse_document(
        page.data,
        page.location,
        page.file_name,
        encoding=encoding,
        media_type=page.media_type,
        charset=page.charset,
    )
    if not document.chunks:
        raise InputError(
            f"{page.location} has no text. If scripts draw it, sync a copy saved from a browser."
        )
    return document
