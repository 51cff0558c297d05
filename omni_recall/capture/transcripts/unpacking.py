"""Compressed transcripts, and the limits on what is held in memory."""

import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from compression import zstd
from typing import BinaryIO

from omni_recall.errors import InputError
from omni_recall.files import require_within_limit

MAX_BYTES = 256 << 20  # a file that is read whole, or one line of JSON Lines
MAX_EXPORT_BYTES = 1 << 30  # all the conversation files in a zip
_MAX_INNER_BYTES = 16 << 30  # zips in a zip, which hold pictures too and are read in place
ZIP_MARKS = (b"PK\x03\x04", b"PK\x05\x06")
ZSTD_MARK = b"\x28\xb5\x2f\xfd"
_CONVERSATIONS = re.compile(r"(?:^|/)conversations(?:-\d+)?\.json$")
_INNER_ZIP = re.compile(r"(?:^|/)conversations[^/]*\.zip$", re.IGNORECASE)
# zipfile reports passwords and unknown compression methods as RuntimeError.
_ZIP_FAULTS = (
    *(zipfile.BadZipFile, zlib.error, zstd.ZstdError, lzma.LZMAError),
    *(EOFError, OSError, OverflowError, RuntimeError, ValueError),
)


def decompress(stream: BinaryIO, name: str) -> bytes:
    try:
        with zstd.open(stream) as unpacking:
            unpacked = unpacking.read(MAX_BYTES + 1)
    except zstd.ZstdError, EOFError:
        raise InputError(f"{name} is a damaged Zstandard file. Copy it again.") from None
    require_within_limit(len(unpacked), f"{name}, unpacked,", MAX_BYTES)
    return unpacked


def export_files(stream: BinaryIO, name: str) -> Iterator[bytes]:
    """The conversation files of a ChatGPT or Claude.ai export, one at a time."""
    total = count = 0
    try:
        for archive in _archives(stream, name):
            files = [file for file in archive.infolist() if _CONVERSATIONS.search(file.filename)]
            sizes = [file.file_size for file in files]
            total, count = total + sum(sizes), count + len(files)
            require_within_limit(max(sizes, default=0), f"A file in {name}", MAX_BYTES)
            require_within_limit(total, f"{name}, unpacked,", MAX_EXPORT_BYTES)
            for file in sorted(files, key=lambda file: file.filename):
                with archive.open(file) as member:
                    yield member.read(file.file_size)
    except _ZIP_FAULTS:
        raise InputError(f"{name} is a damaged or locked zip. Download it again.") from None
    if not count:
        raise InputError(f"{name} has no conversations.json. Give a ChatGPT or Claude.ai export.")


def _archives(stream: BinaryIO, name: str) -> Iterator[zipfile.ZipFile]:
    """The zip itself, and those that ChatGPT's Privacy Portal puts inside it."""
    with zipfile.ZipFile(stream) as outer:
        yield outer
        inner = [file for file in outer.infolist() if _INNER_ZIP.search(file.filename)]
        size = sum(file.file_size for file in inner)
        require_within_limit(size, f"{name}, unpacked,", _MAX_INNER_BYTES)
        for file in sorted(inner, key=lambda file: file.filename):
            with outer.open(file) as member, zipfile.ZipFile(member) as archive:
                yield archive
