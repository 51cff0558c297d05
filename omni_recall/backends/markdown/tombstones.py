"""Tombstones as lines of text: a key's hash, and how many times it has been recorded or lifted.

Each installation only adds lines, to files of its own. A key's highest count decides, and an odd
one means recorded. So the files merge in any order, and an old copy of one changes nothing.
Each salt is such a line too, in a file named after it, so two that are made at once both arrive.
"""

import re
from urllib.parse import quote, unquote

from omni_recall.backends.rows import time_text
from omni_recall.backends.salts import DELETED
from omni_recall.records import Record, Store, digest

FOLDER = "tombstones/"
SUFFIX = ".txt"
SALT = "salt:"  # starts a line that gives one
_LINE = re.compile(r"^(\S+) ([0-9]{1,15})\r?$", re.MULTILINE)


def is_tombstone_file(path: str) -> bool:
    return path.startswith(FOLDER) and path.endswith(SUFFIX)


def salt_file(line_key: str) -> str:
    return f"{FOLDER}salt-{digest(line_key)[:8]}{SUFFIX}"


def to_line(key: str, count: int) -> str:
    return f"{quote(key, safe=':/')} {count}"


def counts_in(text: str) -> dict[str, int]:
    counts: dict[str, int] = {}
    for written, count in _LINE.findall(text):
        key = unquote(written)
        counts[key] = max(int(count), counts.get(key, 0))
    return counts


def deletion_key(record: Record) -> str:
    """Stands for a bullet that omni-recall took out, so that no copy of it counts. A vault key is
    a name that may be used again, so its time is part of this."""
    if record.store is Store.VAULT:
        return f"{DELETED}{record.id}\n{time_text(record.created_at)}"
    return DELETED + record.id
