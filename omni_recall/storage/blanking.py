"""Erases text from a file that cannot be opened as a database."""

import mmap
import re
from collections.abc import Iterable
from pathlib import Path

import orjson

from omni_recall.backends.engine import Filter
from omni_recall.records import Record, Store
from omni_recall.storage.workspace import Workspace

_PIECE = 24  # bytes; a long text is split across pages
_WORD = re.compile(r"\w+")


def pieces_of(workspace: Workspace, records: list[Record]) -> list[bytes]:
    """Stretches of the records' text, and their words as an index has them. Those that other rows
    have too are left out, so that the rest of the file can still be salvaged."""
    going = {record.id for record in records}
    rows = (row for store in Store for row in workspace.scan(Filter(store, None)))
    staying = "\n".join(_texts(row for row in rows if row.id not in going)).encode().lower()
    pieces = set()
    for text in _texts(records):
        data = text.encode()
        pieces |= {data[at : at + _PIECE] for at in range(0, len(data), _PIECE // 2)}
        pieces |= {word.encode() for word in _WORD.findall(f"{text} {text.lower()}")}
    own = (piece for piece in pieces if len(piece) > 3 and piece.lower() not in staying)
    return sorted(own, key=len, reverse=True)


def blank(path: Path, pieces: list[bytes]) -> None:
    if not (path.exists() and path.stat().st_size):
        return
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as data:
        found = []
        for piece in pieces:
            at = -1
            while (at := data.find(piece, at + 1)) >= 0:
                found.append((at, len(piece)))
        for at, length in found:  # afterwards, since the pieces overlap
            data[at : at + length] = b" " * length
        data.flush()


def _texts(records: Iterable[Record]) -> Iterable[str]:
    for record in records:
        yield record.text
        if record.metadata:
            yield orjson.dumps(record.metadata).decode()
        for earlier in record.history:
            yield " ".join((earlier.content, earlier.title or "", *earlier.keywords))
