"""The end of a transcript that the client is still writing."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from omni_recall.capture.privacy.screening import Discretion
from omni_recall.capture.transcripts import Turn, parse_transcript
from omni_recall.capture.transcripts.injected import without_injected
from omni_recall.errors import InputError
from omni_recall.text.private import without_private

_TAIL_BYTES = 1 << 18
_BORROWED = 200  # characters of the user's turn


def tail(path: Path) -> bytes:
    """Whole lines only, since the last may be half written."""
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        start = file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
        lines = file.read().replace(b"\r", b"\n").rpartition(b"\n")[0]
    return lines.partition(b"\n")[2] if start else lines


def last_turns(path: Path) -> list[Turn]:
    """They serve only as context, so a file that cannot be read has none."""
    try:
        return parse_transcript(tail(path) + b"\n")
    except InputError, OSError:
        return []


def turns_at(path: Path, offsets: Iterable[int]) -> list[Turn]:
    """Those of the lines that start there. They too serve only as context."""
    turns: list[Turn] = []
    for offset in offsets:
        with suppress(InputError, OSError), path.open("rb") as file:
            file.seek(offset)
            turns += parse_transcript(file.readline(_TAIL_BYTES))
    return turns


def exchange_before(prompt: str, path: Path) -> str:
    """The user's last turn and the last word of the reply, unless they were off the record."""
    turns = last_turns(path)
    if turns and turns[-1].role == "user" and turns[-1].text == without_injected(prompt):
        turns.pop()
    discretion, said, reply = Discretion(), "", ""
    for turn in turns:
        if turn.role == "user":
            said, reply = discretion.hear(turn.text, turn.mid_work)[0], ""
        else:
            discretion.answered, reply = True, without_private(turn.text)
    return "" if discretion.withholding else f"{said[:_BORROWED]} {reply}".strip()
