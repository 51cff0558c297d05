"""Opens a transcript and hands it to the reader of its format."""

from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from omni_recall.capture.transcripts import unpacking
from omni_recall.capture.transcripts.json_lines import is_json_lines, read_lines
from omni_recall.capture.transcripts.turns import Transcript, Turn, as_object, parse_json
from omni_recall.capture.transcripts.whole_files import document_turns, unread
from omni_recall.errors import InputError
from omni_recall.files import decode, marked_codec
from omni_recall.records import Json, digest

_STDIN = "standard input"


def read_transcript(
    path: Path, bookmark: str | None = None, encoding: str | None = None
) -> Transcript:
    """The turns of a file; with the bookmark of an earlier read, only the new ones."""
    try:
        with path.open("rb") as file:
            name = str(path)
            stream = file if file.seekable() else BytesIO(unpacking.read_whole(file, name))
            mark = as_object(parse_json(bookmark or ""))
            return _read(stream, name, digest(str(path.resolve()))[:16], mark, encoding)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def parse_transcript(data: bytes, encoding: str | None = None) -> list[Turn]:
    unpacking.require_within_limit(len(data), _STDIN)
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
    if name.endswith((".jsonl", ".jsonl.zst")) or is_json_lines(stream, name):
        return read_lines(stream, name, origin, bookmark)
    return unread(document_turns(_whole_text(stream, name), name, origin), bookmark)


def _head(stream: BinaryIO) -> bytes:
    head = stream.read(4)
    stream.seek(0)
    return head


def _whole_text(stream: BinaryIO, name: str, encoding: str | None = None) -> str:
    unpacking.require_within_limit(stream.seek(0, 2), name)
    stream.seek(0)
    return decode(unpacking.read_whole(stream, name), name, encoding)
