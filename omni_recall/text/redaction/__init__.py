"""Finds keys, tokens, passwords and card numbers in a text, in linear time."""

import re
from collections.abc import Callable

from omni_recall.text.redaction.cards import card_numbers
from omni_recall.text.redaction.commands import command_arguments
from omni_recall.text.redaction.named import named_values
from omni_recall.text.redaction.scanning import MASK, Scan, Secret
from omni_recall.text.redaction.shapes import known_shapes

__all__ = ["MARK", "Secret", "find_secrets", "redact", "replace_secrets"]

MARK = "[redacted]"
_OWN_MARKS = r"\[redacted(?:-\w{1,16})?\]|\[vault:[^\[\]\n]{1,200}\]"
_FINDERS = (known_shapes, command_arguments, card_numbers, named_values)  # most telling first


def find_secrets(text: str) -> list[Secret]:
    """In order, and not overlapping. A span is the value alone, without its quotes."""
    if "[" in text:
        text = re.sub(_OWN_MARKS, lambda mark: MASK * len(mark[0]), text)
    scan = Scan(text)
    found = [secret for finder in _FINDERS for secret in finder(scan)]
    apart: list[Secret] = []
    for secret in sorted(found, key=lambda secret: secret.start):
        if apart and secret.start < apart[-1].end:
            apart[-1] = apart[-1]._replace(end=max(secret.end, apart[-1].end))
        else:
            apart.append(secret)
    return apart


def replace_secrets(text: str, stand_in: Callable[[str, str], str]) -> str:
    """`stand_in` is given each secret's value and kind."""
    parts: list[str] = []
    position = 0
    for start, end, kind in find_secrets(text):
        parts += text[position:start], stand_in(text[start:end], kind)
        position = end
    return "".join(parts) + text[position:]


def redact(text: str) -> str:
    return replace_secrets(text, lambda value, kind: MARK)
