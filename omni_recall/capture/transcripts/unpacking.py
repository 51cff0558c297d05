"""Compressed transcripts, and the limits on what is held in memory."""

import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

import zstandard

from omni_recall.errors import InputError
from omni_recall.files import require_within_limit

MAX_BYTES = 256 << 20  # a file that is read whole, or one line of JSON Lines
MAX_EXPORT_BYTES = 1 << 30  # all the conversation files in a zip
ZIP_MARKS = (b"PK\x03\x04", b"PK\x05\x06")
ZSTD_MARK = b"\x28\xb5\x2f\xfd"
_ZSTD_BLOCK = 1024  # unpacks to 32 MB at most
_CONVERSATIONS = re.compile(r"(?:^|/)conversations(?:-\d+)?\.json$")
# zipfile reports passwords and unknown compression methods as RuntimeError.
_ZIP_FAULTS = (
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError),
    *(EOFError, OSError, OverflowError, RuntimeError, ValueError),
)


def decompress(stream: BinaryIO, name: str) -> bytes:
    # Frame by frame, because the library's stream reader takes a cut-off file for a whole one.
    decompressor = zstandard.ZstdDecompressor()
    frame, unpacked = decompressor.decompressobj(), bytearray()
    with suppress(zstandard.ZstdError):
        while block := frame.unused_data or stream.read(_ZSTD_BLOCK):
            frame = decompressor.decompressobj() if frame.eof else frame
            unpacked += frame.decompress(block)
            require_within_limit(len(unpacked), f"{name}, unpacked,", MAX_BYTES)
    if not frame.eof:
        raise InputError(f"{name} is a damaged Zstandard file. Copy it again.")
    return bytes(unpacked)


def export_files(stream: BinaryIO, name: str) -> Iterator[bytes]:
    """The conversation files of a ChatGPT export, one at a time."""
    try:
        with zipfile.ZipFile(stream) as archive:
            files = [file for file in archive.infolist() if _CONVERSATIONS.search(file.filename)]
            if not files:
                raise InputError(f"{name} has no conversations.json. Give a ChatGPT export.")
            sizes = [file.file_size for file in files]
            require_within_limit(max(sizes), f"A file in {name}", MAX_BYTES)
            require_within_limit(sum(sizes), f"{name}, unpacked,", MAX_EXPORT_BYTES)
            for file in sorted(files, key=lambda file: file.filename):
                with archive.open(file) as member:
                    yield member.read(file.file_size)
    except _ZIP_FAULTS:
        raise InputError(f"{name} is a damaged or locked zip. Download it again.") from None
