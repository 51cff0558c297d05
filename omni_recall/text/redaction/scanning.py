"""Cheap views of a text, which tell each finder whether and where to try its patterns."""

import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

MASK = "\0"  # stands in for a mark that is already in the text; no value holds it
_LETTERS_ONLY = bytes(byte if 97 <= byte <= 122 else 32 for byte in range(256))


class Secret(NamedTuple):
    start: int
    end: int
    kind: str  # lower-case letters and underscores, such as "github_token"


class Scan:
    __slots__ = ("ascii", "lower", "text", "words")

    def __init__(self, text: str) -> None:
        self.text = text
        # One byte for each character, so that offsets hold. `str.lower` can change a length.
        self.ascii = text.encode("ascii", "replace").lower()
        self.lower = self.ascii.decode()
        self.words = set(self.ascii.translate(_LETTERS_ONLY).split())


def places(text: str, needles: Iterable[str]) -> list[int]:
    """Where any of them starts. Far quicker than a pattern's own search."""
    found = []
    for needle in needles:
        if needle in text:
            place = -1
            while (place := text.find(needle, place + 1)) >= 0:
                found.append(place)
    return sorted(found)


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """On first use. ASCII, so that a Chinese character beside a key is a word boundary."""
    return re.compile(pattern, re.ASCII | re.VERBOSE)
