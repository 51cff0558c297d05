"""One file's bytes and text."""

import hashlib
import os
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from omni_recall.errors import InputError
from omni_recall.files import decode, read_bytes, reading

LARGEST_FILE = 64 << 20
_FIX = "Save it as UTF-8."


class TextFile(NamedTuple):
    digest: str
    text: str
    saved_at: datetime


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def read_text_file(path: Path) -> TextFile:
    data = read_bytes(path, LARGEST_FILE)
    with reading(path):
        saved_at = datetime.fromtimestamp(os.stat(path).st_mtime, UTC)
    return TextFile(digest_of(data), text_of(data, path), saved_at)


def text_of(data: bytes, path: Path) -> str:
    # Stricter than `files.is_binary`, because the file is written back: one NUL is too many.
    if "\0" in (text := decode(data, str(path), fix=_FIX)):
        raise InputError(f"{path} is binary, or UTF-16 without a byte-order mark. {_FIX}")
    return text
