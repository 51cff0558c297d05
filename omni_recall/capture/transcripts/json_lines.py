"""Transcripts that grow a line at a time. Their bookmark is an offset to seek to."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import BinaryIO

from omni_recall import feedback
from omni_recall.capture.transcripts import editors, unpacking
from omni_recall.capture.transcripts.chat_exports import EXPORT_FIELDS, export_turns
from omni_recall.capture.transcripts.claude_code import ClaudeCode, is_claude_code
from omni_recall.capture.transcripts.codex import Codex, checkout_of, is_codex
from omni_recall.capture.transcripts.dialogue import (
    Dialogue,
    Entry,
    add_api_message,
    blocks_of,
    is_message,
)
from omni_recall.capture.transcripts.turns import Transcript, as_object, parse_json
from omni_recall.capture.transcripts.whole_files import KNOWN_FORMATS
from omni_recall.errors import InputError
from omni_recall.files import decode, require_within_limit
from omni_recall.records import Json

_CHECKED_BYTES = _BLOCK_BYTES = 1 << 16
_LINE_ENDS = (b"\n", b"\r")


def is_json_lines(stream: BinaryIO, name: str) -> bool:
    lines = _lines(stream, 0, name)
    _, first = next(lines, (0, b""))
    if not first.lstrip().startswith(b"{") or not (line := as_object(parse_json(first))):
        return False
    return not line.keys() & {"messages", *EXPORT_FIELDS} or next(lines, None) is not None


def read_lines(stream: BinaryIO, name: str, origin: str, bookmark: Json) -> Transcript:
    first_line = as_object(parse_json(next(_lines(stream, 0, name), (0, b""))[1]))
    # Reading starts where the last turn's reply began, which is the context of the next turn.
    match bookmark:
        case {"last_turn": int(start), "end": int(read), "check": check} if (
            0 <= start <= read <= stream.seek(0, 2) and check == _check(stream, read)
        ):
            pass
        case _:
            start = read = 0
    reader = _LineReader(first_line, origin, start)
    end, damaged = start, 0
    for offset, data in _lines(stream, start, name):
        finished = data.endswith(_LINE_ENDS)
        if not finished and not data.rstrip().endswith(b"}"):
            break  # still being written, perhaps in the middle of a character
        line = _parsed(data, name)
        if line is None and not finished:
            break
        end = offset + len(data)
        if not isinstance(line, dict):
            if offset >= read:
                damaged += 1
            continue
        reader.read(line, offset)
    entries = _without_repeats(reader.entries)
    if end and not read and not entries and not reader.knows_format:
        raise InputError(f"{name} is not a transcript in a known format. {KNOWN_FORMATS}")
    if damaged:
        feedback.notice(f"Skipped {damaged} damaged line(s) of {name}.")
    resume = entries[-1].reply_offset if entries else reader.reply_offset
    mark = {"last_turn": resume, "end": end, "check": _check(stream, end)}
    new = [replace(entry.turn, offset=entry.offset) for entry in entries if entry.offset >= read]
    earlier = [entry.turn for entry in entries if entry.offset < read]
    return Transcript(new, json.dumps(mark), earlier[-1:] if new else [], checkout_of(first_line))


def _without_repeats(entries: list[Entry]) -> list[Entry]:
    """A client may write its earlier lines again, with the same ids and times."""
    first: dict[tuple[str, datetime | None], Entry] = {}
    for entry in entries:
        first.setdefault((entry.turn.key, entry.turn.time), entry)
    return list(first.values())


class _LineReader:
    """Hands each line to the reader of its format."""

    def __init__(self, first_line: Json, origin: str, start: int) -> None:
        self._first_line, self._origin = first_line, origin
        self._dialogue = Dialogue(start)
        self._claude_code = ClaudeCode(self._dialogue, origin)
        self._codex = Codex(self._dialogue, first_line, origin)
        self._recognised = self._missed_speech = False

    @property
    def entries(self) -> list[Entry]:
        if self._codex.has_events:
            return self._dialogue.entries
        return self._codex.model_input.entries or self._dialogue.entries

    @property
    def reply_offset(self) -> int:
        return self._dialogue.reply_offset

    @property
    def knows_format(self) -> bool:
        # Other clients copy Claude Code's bookkeeping lines, but keep the text elsewhere.
        return self._recognised and not self._missed_speech

    def read(self, line: Json, offset: int) -> None:
        dialogue, origin = self._dialogue, self._origin
        dialogue.offset = offset
        if is_codex(line):
            self._codex.read(line)
        elif editors.is_cursor(line):
            editors.read_cursor(dialogue, line, origin)
        elif is_message(line):
            add_api_message(dialogue, line, origin, offset)
        elif any(map(is_message, messages := blocks_of(line.get("messages")))):
            for place, message in enumerate(messages):
                add_api_message(dialogue, message, f"{origin}-{offset}", place)
        elif line.keys() & EXPORT_FIELDS:
            dialogue.begin_reply()
            for turn in export_turns(line):
                dialogue.add([turn], turn.mid_work)
        elif editors.is_vs_code(line):
            editors.read_vs_code(dialogue, line, self._first_line, origin)
        elif is_claude_code(line):
            self._claude_code.read(line)
        else:
            self._missed_speech |= "user" in (line.get("type"), line.get("role"))
            return
        self._recognised = True


def _parsed(data: bytes, name: str) -> object:
    """None for a damaged line. A crash may cut one in the middle of a character, whereas a line
    in another encoding is whole, and an error."""
    try:
        return parse_json(decode(data, name))
    except InputError:
        if parse_json(data.decode(errors="replace")) is None:
            return None
        raise


def _lines(stream: BinaryIO, offset: int, name: str) -> Iterator[tuple[int, bytes]]:
    stream.seek(offset)
    line = bytearray()
    while block := stream.read(_BLOCK_BYTES):
        feedback.checkpoint()
        for piece in block.splitlines(keepends=True):
            line += piece
            require_within_limit(len(line), f"A line of {name}", unpacking.MAX_BYTES)
            if piece.endswith(_LINE_ENDS):
                if not line.isspace():
                    yield offset, bytes(line)
                offset += len(line)
                line.clear()
    if line.strip():
        yield offset, bytes(line)


def _check(stream: BinaryIO, end: int) -> str:
    """Tells a grown file from a rewritten one by both ends of what was read."""
    check = hashlib.blake2b(digest_size=16)
    size = min(end, _CHECKED_BYTES)
    for start in (0, end - size):
        stream.seek(start)
        check.update(stream.read(size))
    return check.hexdigest()
