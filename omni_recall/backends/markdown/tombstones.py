"""Tombstones as lines of text: a key, and how many times it has been recorded or lifted.

Each installation only adds lines, to files of its own. A key's highest count decides, and an odd
one means recorded. So the files merge in any order, and an old copy of one changes nothing.
"""

import re
from urllib.parse import quote, unquote

FOLDER = "tombstones/"
SUFFIX = ".txt"
_LINE = re.compile(r"^(\S+) ([0-9]{1,15})\r?$", re.MULTILINE)


def is_tombstone_file(path: str) -> bool:
    return path.startswith(FOLDER) and path.endswith(SUFFIX)


def to_line(key: str, count: int) -> str:
    return f"{quote(key, safe=':/')} {count}"


def counts_in(text: str) -> dict[str, int]:
    counts: dict[str, int] = {}
    for written, count in _LINE.findall(text):
        key = unquote(written)
        counts[key] = max(int(count), counts.get(key, 0))
    return counts
