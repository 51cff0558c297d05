"""Transcripts that grow a line at a time. Their bookmark is an offset to seek to."""

import hashlib
import json
from collections.abc import Iterator
from typing import BinaryIO

from omni_recall import feedback
from omni_recall.capture.transcripts import coding_agents, unpacking
from omni_recall.capture.transcripts.turns import Transcript, Turn, as_object, parse_json
from omni_recall.capture.transcripts.whole_files import KNOWN_FORMATS, message_turns
from omni_recall.errors import InputError
from omni_recall.files import decode, require_within_limit
from omni_recall.records import Json

_CHECKED_BYTES = _BLOCK_BYTES = 1 << 16
_LINE_ENDS = (b"\n", b"\r")
_KNOWN_FIELDS = {"type", "role", "messages"}


def is_json_lines(stream: BinaryIO, name: str) -> bool:
    lines = _lines(stream, 0, name)
    _, first = next(lines, (0, b""))
    if not first.lstrip().startswith(b"{") or not (line := as_object(parse_json(first))):
        return False
    return not line.keys() & {"messages", "mapping"} or next(lines, None) is not None


def read_lines(stream: BinaryIO, name: str, origin: str, bookmark: Json) -> Transcript:
    first_line = as_object(parse_json(next(_lines(stream, 0, name), (0, b""))[1]))
    # Reading starts at the last turn already read, which is the context of the next one.
    match bookmark:
        case {"last_turn": int(start), "end": int(read), "check": check} if (
            0 <= start <= read <= stream.seek(0, 2) and check == _check(stream, read)
        ):
            pass
        case _:
            start = read = 0
    spoken: list[tuple[int, Turn]] = []
    model_input: list[tuple[int, Turn]] = []
    end, damaged, recognised = start, 0, False
    for offset, data in _lines(stream, start, name):
        finished = data.endswith(_LINE_ENDS)
        if not finished and not data.rstrip().endswith(b"}"):
            break  # still being written, perhaps in the middle of a character
        line = parse_json(decode(data, name))
        if line is None and not finished:
            break
        end = offset + len(data)
        if not isinstance(line, dict):
            if offset >= read:
                damaged += 1
            continue
        recognised = recognised or bool(line.keys() & _KNOWN_FIELDS)
        found = model_input if coding_agents.is_model_input(line) else spoken
        found += [(offset, turn) for turn in _line_turns(line, first_line, origin, offset)]
    if end and not read and not recognised:
        raise InputError(f"{name} is not a transcript. {KNOWN_FORMATS}")
    if damaged:
        feedback.notice(f"Skipped {damaged} damaged line(s) of {name}.")
    spoken = spoken or model_input
    mark = {"last_turn": spoken[-1][0] if spoken else end, "end": end, "check": _check(stream, end)}
    new = [turn for offset, turn in spoken if offset >= read]
    earlier = [turn for offset, turn in spoken if offset < read]
    return Transcript(new, json.dumps(mark), earlier[-1:] if new else [])


def _line_turns(line: Json, first_line: Json, origin: str, offset: int) -> list[Turn]:
    if "payload" in line:
        return coding_agents.codex_turns(line, first_line, origin, offset)
    if "role" in line:
        return message_turns([line], origin, offset)
    if isinstance(line.get("messages"), list):
        return message_turns(line["messages"], f"{origin}-{offset}")
    return coding_agents.claude_code_turns(line, origin, offset)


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
