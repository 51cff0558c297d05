"""Plain text: one turn by the user, or a dialogue of "User:" and "Assistant:" lines."""

import re

from omni_recall.capture.transcripts.injected import without_injected
from omni_recall.capture.transcripts.turns import Turn, turns_of
from omni_recall.errors import InputError
from omni_recall.files import is_binary

_ROLES = {
    **dict.fromkeys(("user", "human", "用户"), "user"),
    **dict.fromkeys(("assistant", "ai", "助手"), "assistant"),
    **dict.fromkeys(("system", "tool", "系统"), "other"),
}
_SPEAKER = re.compile(
    rf"^(?:\*\*)?({'|'.join(_ROLES)})(?:\*\*)?[:：](?:\*\*)?",
    re.IGNORECASE | re.MULTILINE | re.ASCII,
)


def text_turns(text: str, name: str, origin: str) -> list[Turn]:
    if text.startswith("%PDF-") or is_binary(text):
        raise InputError(
            f"{name} is binary, or text in an unmarked encoding. "
            "Give a transcript, or name the encoding, such as --encoding utf-16-le."
        )
    opening, *rest = _SPEAKER.split(text := without_injected(text))
    speeches = [("user", text)] if opening else zip(rest[::2], rest[1::2], strict=True)
    return [
        turn
        for place, (speaker, speech) in enumerate(speeches)
        for turn in turns_of(_ROLES[speaker.lower()], speech, None, f"text:{origin}", place)
    ]
