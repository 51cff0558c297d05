"""The small file that holds the folder's format and the name of its key."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import orjson

from omni_recall.backends.migrations import Format, Migration
from omni_recall.errors import InputError, StorageError
from omni_recall.files import decode, read_bytes

MARKER = "omni-recall.json"

FORMAT = Format(Migration(), Migration())


class Marker(NamedTuple):
    pending: Sequence[Migration] = ()
    key: str | None = None


def marker_text(key: str | None) -> str:
    fields = {"format": FORMAT.version} | ({"key": key} if key else {})
    return orjson.dumps(fields, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE).decode()


def read_marker(root: Path) -> Marker:
    """Refuses a folder of a newer format."""
    path = root / MARKER
    try:
        fields = orjson.loads(decode(read_bytes(path, 1 << 20), str(path), fix="Save it as UTF-8."))
    except InputError as error:
        raise StorageError(str(error)) from None
    except orjson.JSONDecodeError:
        fields = None
    if isinstance(fields, dict) and isinstance(fields.get("format"), int):
        pending = FORMAT.pending(max(1, fields["format"]), str(root))
        if isinstance(key := fields.get("key"), str | None):
            return Marker(pending, key)
    raise StorageError(f"{path} is damaged or has a merge conflict. Mend it, or restore it.")
