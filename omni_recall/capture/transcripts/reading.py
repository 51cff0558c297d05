"""Opens a transcript and hands it to the reader of its format."""

from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from omni_recall.capture.transcripts import unpacking
from omni_recall.capture.transcripts.json_lines import is_json_lines, read_lines
from omni_recall.capture.transcripts.turns import Transcript, Turn, as_object, parse_json
from omni_recall.capture.transcripts.whole_files import document_turns, unread
from omni_recall.files import decode, marked_codec, read_whole, reading, require_within_limit
from omni_recall.records import Json, digest

_STDIN = "standard input"


def read_transcript(
    path: Path, bookmark: str | None = None, encoding: str | None = None
) -> Transcript:
    """The turns of a file; with the bookmark of an earlier read, only the new ones."""
    name, mark = str(path), as_object(parse_json(bookmark or ""))
    with reading(path), path.open("rb") as file:
        stream = file if file.seekable() else BytesIO(read_whole(file, name, unpacking.MAX_BYTES))
        return _read(stream, name, digest(str(path.resolve()))[:16], mark, encoding)


def parse_transcript(data: bytes, encoding: str | None = None) -> list[Turn]:
    require_within_limit(len(data), _STDIN, unpacking.MAX_BYTES)
    turns = _read(BytesIO(data), _STDIN, _STDIN, {}, encoding).turns
    # With no path, a conversation that has no id of its own is named after its first turn.
    return [
        replace(turn, conversation=turn.conversation.replace(_STDIN, turns[0].key[:16]))
        for turn in turns
    ]


def _read(
    stream: BinaryIO, name: str, origin: str, bookmark: Json, encoding: str | None
) -> Transcript:
    if _head(stream).startswith(unpacking.ZIP_MARKS):
        texts = (decode(file, name, encoding) for file in unpacking.export_files(stream, name))
        turns = [turn for text in texts for turn in document_turns(text, name, origin)]
        return unread(turns, bookmark)
    if _head(stream).startswith(unpacking.ZSTD_MARK):
        stream = BytesIO(unpacking.decompress(stream, name))
    if encoding or marked_codec(_head(stream)):
        stream = BytesIO(_whole_text(stream, name, encoding).encode(errors="ignore"))
    named_as_lines = name.endswith((".jsonl", ".jsonl.zst")) and not _head(stream).startswith(b"[")
    if named_as_lines or is_json_lines(stream, name):
        return read_lines(stream, name, origin, bookmark)
    return unread(document_turns(_whole_text(stream, name), name, origin), bookmark)


def _head(stream: BinaryIO) -> bytes:
    head = stream.read(4)
    stream.seek(0)
    return head


def _whole_text(stream: BinaryIO, name: str, encoding: str | None = None) -> str:
    require_within_limit(stream.seek(0, 2), name, unpacking.MAX_BYTES)
    stream.seek(0)
    return decode(read_whole(stream, name, unpacking.MAX_BYTES), name, encoding)
