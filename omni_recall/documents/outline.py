"""The form that every format is read into: headings and blocks, in reading order."""

from collections.abc import Iterable
from dataclasses import dataclass

DEEPEST_HEADING = 5


@dataclass(frozen=True, slots=True)
class Heading:
    level: int
    text: str


@dataclass(frozen=True, slots=True)
class Block:
    """Text that stays in one chunk if it fits."""

    text: str
    gap: str = "\n\n"  # between this block and the next
    opener: str = ""  # repeated after a cut: a fence's first line or a table's header
    closer: str = ""  # added before a cut
    attached: bool = False  # best kept with the block before it


type Part = Heading | Block


@dataclass(frozen=True, slots=True)
class Outline:
    parts: Iterable[Part]
    title: str = ""  # only where the document declares one


class LimitError(Exception):
    """A document is past a limit. The message continues a sentence that starts with its name."""
